"""Learning curves on whole conversations: a new server against Vowpal Wabbit.

python -m benchmarks.worlds [WORLD ...] [--seeds 3] [--results FILE] [--plot FILE]
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from benchmarks.intervals import estimate
from benchmarks.worlds.catalogue import WORLDS
from benchmarks.worlds.exam import Exam
from benchmarks.worlds.served import served_curve
from benchmarks.worlds.wabbit import Wabbit, grid

MARKS = {"nextact": (250, 500, 1000), "peer": (250, 500, 1000, 2000)}
_TUNING_SEED = 99
_TUNING_DIALOGUES = 600
_FIRST_SEED = 200

Run = dict[str, Any]


def best_wabbit(name: str) -> Wabbit:
    kind = WORLDS[name]
    exam = Exam(kind, _TUNING_SEED, 200)
    return max(
        grid(kind()),
        key=lambda each: next(each.curve(kind(_TUNING_SEED), exam, [_TUNING_DIALOGUES])),
    )


def measure(name: str, player: str, seeds: Iterable[int], dialogues: int) -> Iterable[Run]:
    kind, wabbit = WORLDS[name], None
    for seed in seeds:
        if player == "peer":
            wabbit = wabbit or best_wabbit(name)
        curve = wabbit.curve if wabbit else served_curve
        scores = list(curve(kind(seed), Exam(kind, seed, dialogues), MARKS[player]))
        settings = str(wabbit or "defaults")
        yield {
            "world": name,
            "player": player,
            "seed": seed,
            "settings": settings,
            "scores": scores,
        }


def curves(runs: list[Run], name: str, player: str) -> list[list[float]]:
    return [run["scores"] for run in runs if (run["world"], run["player"]) == (name, player)]


def show(runs: list[Run], names: list[str]) -> None:
    print("| world | player | seeds | 250 | 500 | 1,000 | 2,000 |\n" + "|---" * 7 + "|")
    for name in names:
        for player in MARKS:
            if seen := curves(runs, name, player):
                cells = [f"{estimate(mark):.2f}" for mark in zip(*seen, strict=True)]
                print(f"| {name} | {player} | {len(seen)} | {' | '.join(cells)} |")


def plot(runs: list[Run], names: list[str], path: Path) -> None:
    columns = min(len(names), 4)
    rows = -(-len(names) // columns)
    figure, axes = plt.subplots(
        rows, columns, figsize=(2.6 * columns, 2.6 * rows), sharey=True, squeeze=False
    )
    for axis, name in zip(axes.flat, names, strict=False):
        for player, label, colour in (
            ("nextact", "nextact", "C0"),
            ("peer", "Vowpal Wabbit", "C1"),
        ):
            if seen := curves(runs, name, player):
                means = [estimate(mark).mean for mark in zip(*seen, strict=True)]
                axis.plot(MARKS[player], means, "o-", color=colour, label=label)
                for scores in seen:
                    axis.plot(MARKS[player], scores, color=colour, alpha=0.25, linewidth=0.8)
        axis.axhline(0.85, color="grey", linestyle=":")
        axis.set(title=name, xlabel="dialogues", xlim=(0, 2100), ylim=(-0.4, 1.1))
    for axis in axes.flat[len(names) :]:
        axis.set_visible(False)
    for row in axes:
        row[0].set_ylabel("share of best")
    axes[0, 0].legend(frameon=False)
    figure.tight_layout()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", metavar="WORLD", help=", ".join(WORLDS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--players", nargs="+", choices=MARKS, default=list(MARKS))
    parser.add_argument("--exam", type=int, default=500, help="dialogues to score on")
    parser.add_argument("--results", type=Path, help="keeps each run, and skips those that it has")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    names, results = arguments.worlds or list(WORLDS), arguments.results
    if unknown := set(names) - set(WORLDS):
        parser.error(f"no such world: {', '.join(unknown)}")
    kept = results.read_text().splitlines() if results and results.exists() else []
    runs = [json.loads(line) for line in kept]
    for name in names:
        for player in arguments.players:
            done = len(curves(runs, name, player))
            seeds = range(_FIRST_SEED + done, _FIRST_SEED + arguments.seeds)
            for run in measure(name, player, seeds, arguments.exam):
                runs.append(run)
                print(json.dumps(run), flush=True)
                if results:
                    with results.open("a") as file:
                        print(json.dumps(run), file=file)
    show(runs, names)
    if arguments.plot:
        plot(runs, names, arguments.plot)


if __name__ == "__main__":
    main()
