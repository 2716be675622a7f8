"""The help desk in Spanish and Japanese, learned from a log of random play with each encoder.

python -m benchmarks.worlds.languages [--seeds 3] [--dialogues 1000]
"""

import argparse

import torch

from benchmarks.intervals import estimate
from benchmarks.worlds import help_desk_japanese, help_desk_spanish
from benchmarks.worlds.exam import Exam
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.training import TrainingConfig
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import World, at_random, play

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_FIRST_SEED = 100
_EXAM_DIALOGUES = 200


class Spanish(HelpDesk):
    lines = help_desk_spanish
    replies = help_desk_spanish.REPLIES


class Japanese(HelpDesk):
    lines = help_desk_japanese
    replies = help_desk_japanese.REPLIES


def share_of_best(kind: type[World], encoder: str | None, dialogues: int, seed: int) -> float:
    world = kind(seed)
    log = [play(world, at_random)[0] for _ in range(dialogues)]
    scorer = completed(train(log, TrainingConfig(encoder=encoder, seed=seed), None)).scorer
    return Exam(kind, seed, _EXAM_DIALOGUES).sit_together(scorer, dialogues)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--dialogues", type=int, default=1000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    seeds = range(_FIRST_SEED, _FIRST_SEED + arguments.seeds)
    for encoder in (None, MULTILINGUAL):
        for kind in (HelpDesk, Spanish, Japanese):
            shares = [share_of_best(kind, encoder, arguments.dialogues, seed) for seed in seeds]
            print(f"{kind.__name__:10} {estimate(shares):.2f}  {encoder or 'static'}", flush=True)


if __name__ == "__main__":
    main()
