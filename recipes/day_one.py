"""Builds the two starters and the static matcher, or tests their recipe on sets left out."""

import json
from collections.abc import Iterator
from pathlib import Path

from nextact_models.policy.builtin import FILES
from nextact_models.policy.network import QNetwork
from nextact_models.policy.scorer import Scorer
from nextact_models.policy.weights import FIRST
from nextact_models.text.matcher import STATIC
from recipes.corpus import DIALOGUE_SETS, labelled
from recipes.imitation import WORTH, Lessons, added
from recipes.spaces import MINILM
from recipes.starter import MATCHED, read_sets, train

_ENCODERS = (MINILM, None)


def build(folder: Path) -> None:
    teacher, pupil = (train(read_sets(folder, each), each) for each in _ENCODERS)
    Lessons(folder).teach(teacher, pupil).save(STATIC)
    pupil.blocks["reply_cues"][MATCHED, FIRST] = WORTH
    _save(teacher, "transformer-starter")
    _save(pupil, "starter")


def leave_out(folder: Path) -> Iterator[tuple[str, float, float]]:
    """For each set with labelled replies, how well starters that never saw it agree with it.

    The static starter's correlation comes first, and then the transformer starter's.
    """
    sets, lessons = {each: read_sets(folder, each) for each in _ENCODERS}, Lessons(folder)
    for name in DIALOGUE_SETS:
        if not (situations := [each.situation for each in labelled(folder, name)]):
            continue
        teacher, pupil = (
            train({key: each for key, each in known.items() if key != name}, encoder)
            for encoder, known in sets.items()
        )
        rich, plain = (sets[each][name] for each in _ENCODERS)
        taught = added(lessons.teach(teacher, pupil), situations)
        yield (
            name,
            plain.correlation(pupil(plain.batch).values.numpy() + taught),
            rich.correlation(teacher(rich.batch).values.numpy()),
        )


def _save(network: QNetwork, name: str) -> None:
    weights, manifest = Scorer(network.frozen()).to_files()
    (FILES / f"{name}.safetensors").write_bytes(weights)
    # The encoder is whichever one the starter is loaded for.
    del manifest["encoder"], manifest["encoder_setting"]
    (FILES / f"{name}.json").write_text(json.dumps(manifest, indent=2) + "\n")
