"""Tables 2 and 4 of the Bottleneck Simulator paper, for its eight policies.

python -m benchmarks.papers labels DATA_FOLDER
python -m benchmarks.papers help-desk [--seeds N]
"""

import argparse
from pathlib import Path

import torch

from benchmarks.intervals import estimate
from benchmarks.papers.conversations import Figures, compare
from benchmarks.papers.labels import human_labels
from benchmarks.papers.policies import POLICIES
from benchmarks.worlds.retention import Retention
from benchmarks.worlds.showroom import Showroom
from benchmarks.worlds.tailor import Tailor
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import World

_WORLDS: dict[str, type[World]] = {
    "help-desk": HelpDesk,
    "retention": Retention,
    "showroom": Showroom,
    "tailor": Tailor,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("labels").add_argument("folder", type=Path)
    for name in _WORLDS:
        parts.add_parser(name).add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    if arguments.part == "labels":
        print("| policy | human label |\n|---|---|")
        for name, label in human_labels(arguments.folder).items():
            print(f"| {name} | {label:.2f} |")
        return
    runs = [compare(_WORLDS[arguments.part], seed) for seed in range(arguments.seeds)]
    columns = ["policy", *(field.replace("_", " ") for field in Figures._fields)]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in POLICIES:
        figures = map(estimate, zip(*(run[name] for run in runs), strict=True))
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in figures)} |")


if __name__ == "__main__":
    main()
