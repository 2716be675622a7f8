"""Rebuilds the shipped weights. Each step reads the files that the steps before it wrote."""

import argparse
from pathlib import Path

from recipes import draws, matcher, ngrams, spaces, speech, starter, tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds open/")
    parser.add_argument(
        "--leave-out", action="store_true", help="write nothing, and test on each set left out"
    )
    arguments = parser.parse_args()
    folder = arguments.data / "open"
    if arguments.leave_out:
        for encoder in (None, spaces.MINILM):
            for name, correlation in starter.leave_out(folder, encoder):
                print(f"{encoder or 'static':40} {name:20} {correlation:.2f}", flush=True)
        return
    draws.build()
    for step in (tokens, ngrams, matcher, speech, starter, spaces):
        print(step.__name__, flush=True)
        step.build(folder)
    for step in (matcher, starter):
        print(step.__name__, spaces.MINILM, flush=True)
        step.build(folder, spaces.MINILM)


if __name__ == "__main__":
    main()
