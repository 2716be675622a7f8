"""Estimates the uniform policy from a Thompson-sampling log, and checks it against a uniform log.

The data are from the Open Bandit Dataset (Saito et al., 2021): clicks by ZOZOTOWN's shoppers.
"""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from benchmarks.server import COMMAND, environment


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def _document(number: int, row: dict[str, Any], items: int) -> str:
    context = {f"user {place}": value for place, value in enumerate(row["context"])}
    shown = {
        "role": "assistant",
        "candidates": [{"source": f"item {item}"} for item in range(items)],
        "sent": row["action"],
        "probability": row["propensity"],
        "reward": row["reward"],
        "features": context | {"position": str(row["position"])},
    }
    return json.dumps({"id": number, "messages": [shown]})


def _nextact(folder: str, *words: str) -> Any:
    command, settings = [*COMMAND, *words, "--json"], environment(data_dir=folder)
    return json.loads(subprocess.check_output(command, env=settings, cwd=folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the open-bandit folder")
    folder = parser.parse_args().data
    uniform, logged = _rows(folder / "random-men.jsonl"), _rows(folder / "bts-men.jsonl")
    items = 1 + max(row["action"] for row in uniform)
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch) / "log.jsonl"
        log.write_text("\n".join(_document(n, row, items) for n, row in enumerate(logged)))
        _nextact(scratch, "import", str(log))
        report = _nextact(scratch, "evaluate", "random")["report"]["random"]
    real = binomtest(sum(row["reward"] for row in uniform), len(uniform))
    rate, (least, most) = real.statistic, real.proportion_ci()
    print(f"The uniform log's click rate is {rate:.2%} ({least:.2%} to {most:.2%}).\n")
    print(f"| estimator | estimate | difference | effective sample |\n{'|---' * 4}|")
    for name, each in report["estimators"].items():
        value, gap = each["value"], each["value"] - rate
        low = gap - math.hypot(value - each["low"], most - rate)
        high = gap + math.hypot(each["high"] - value, rate - least)
        print(
            f"| {name} | {value:.2%} ({each['low']:.2%} to {each['high']:.2%}) "
            f"| {gap:+.2%} ({low:+.2%} to {high:+.2%}) | {each['effective_sample_size']:.0f} |"
        )


if __name__ == "__main__":
    main()
