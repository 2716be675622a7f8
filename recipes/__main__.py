"""Rebuilds the shipped weights. Each step reads the files that the steps before it wrote."""

import argparse
from pathlib import Path

from recipes import day_one, draws, matcher, ngrams, spaces, speech, tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds open/")
    parser.add_argument(
        "--leave-out", action="store_true", help="write nothing, and test on each set left out"
    )
    arguments = parser.parse_args()
    folder = arguments.data / "open"
    if arguments.leave_out:
        print(f"{'left out':20} static transformer")
        for name, static, transformer in day_one.leave_out(folder):
            print(f"{name:20} {static:6.3f} {transformer:11.3f}", flush=True)
        return
    draws.build()
    for step in (tokens, ngrams, speech, spaces, matcher, day_one):
        print(step.__name__, flush=True)
        step.build(folder)


if __name__ == "__main__":
    main()
