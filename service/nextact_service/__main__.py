"""Where the `nextact` command starts."""

import gc


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, now and at the exit, would
    # take a third of a short command's time.
    gc.disable()
    from nextact_service.cli import main as commands

    gc.freeze()
    gc.enable()
    commands.main()


if __name__ == "__main__":
    main()
