"""Trains the starter's Q network on people's labels and on contrasts.

With the static encoder it reads only cues: sentence vectors did not help on the sets left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from nextact_models.algorithms.retuning import jittered, label_loss, spreads
from nextact_models.policy.network import QNetwork
from nextact_models.policy.weights import FIRST
from nextact_models.text.arrays import Floats, select_runs
from nextact_models.text.dense import REPLY_CUES, SHAPES
from nextact_models.text.features import Batch, Featuriser
from nextact_models.text.meaning import load_encoder
from nextact_models.text.words import CAPITAL, TRAITS
from recipes.contrasts import contrasts, strays
from recipes.corpus import Labelled, exchanges, is_held_out, labelled, rated

BLOCKS = ("state_cues", "reply_cues")
TRANSFORMER_BLOCKS = (*BLOCKS, "reply_likeness", "reply_sequel", "reply_vectors")
MATCHED = REPLY_CUES - 1
"""The static matcher's cue. That matcher learns from these networks, so they must not read it."""
SHARES = {
    "dbdc3": 1.0,
    "conture": 0.5,
    "dstc7-nohistory": 0.5,
    "ji-live-chat": 0.15,
    "oasst1-val": 0.3,
    "contrasts": 1.0,
    "strays": 0.5,
    "errands": 0.3,
}
"""How much each set counts. People labelled the first five."""

_STEPS, _LABELS_A_STEP = 350, 200
_NOISE, _SHAPE_NOISE = 0.7, 2.0
"""In standard deviations. Length and kinds of word differ most between sets, so get the most."""
_TELLING = [TRAITS.index("doubt"), TRAITS.index("rude")]
"""These words mark evasions and insults in any set, so their counts get no noise."""
_DECAY = 8.0
_TEACHERS = 3
_CONSENSUS = 0.6
"""Set on the left-out set that has many rivals. Contrasts share their words, so cannot teach it."""


@dataclass(frozen=True)
class LabelledSet:
    batch: Batch
    targets: Floats

    @classmethod
    def of(cls, contexts: Sequence[Labelled], featuriser: Featuriser) -> LabelledSet:
        labels = np.array([label for each in contexts for label in each.labels], np.float32)
        return cls(featuriser([each.situation for each in contexts]), (labels - 3) / 2)

    @property
    def has_rivals(self) -> bool:
        """Whether labels can be compared within a context. If not, they are within the set."""
        return len(self.targets) >= len(self.batch.offsets)

    def loss(
        self,
        network: QNetwork,
        teachers: Sequence[QNetwork],
        noise: Mapping[str, Floats],
        random: np.random.Generator,
    ) -> torch.Tensor:
        """On a random part: against the labels, or against the teachers' mean if there are any."""
        contexts = len(self.batch.offsets) - 1
        drawn = random.integers(contexts, size=_LABELS_A_STEP * contexts // len(self.targets))
        part = jittered(self.batch.take(drawn), noise, random)
        targets = torch.from_numpy(self.targets[select_runs(self.batch.offsets, drawn)[0]])
        if teachers:
            targets = torch.stack([teacher(part).values for teacher in teachers]).mean(0)
        return label_loss(network(part), targets, torch.from_numpy(part.owner * self.has_rivals))

    def correlation(self, values: Floats) -> float:
        groups = self.batch.owner * self.has_rivals
        centred = [
            each - (np.bincount(groups, each) / np.bincount(groups))[groups]
            for each in (values, self.targets)
        ]
        return float(np.corrcoef(centred)[0, 1])


def read_sets(folder: Path, encoder: str | None) -> dict[str, LabelledSet]:
    unseen = [each for each in exchanges(folder) if is_held_out(each.dialogue)]
    errands = [each for each in unseen if each.dialogue.startswith("errand")]
    # Each spoiled reply is a new text, and a transformer takes long to read them.
    made = {
        "contrasts": contrasts(unseen[len(errands) :: 6 if encoder else 1], 0),
        "strays": strays(unseen, 0),
        "errands": contrasts(errands, 0),
        "ji-live-chat": (
            each for each in rated(folder, "ji-live-chat") if is_held_out(each.dialogue)
        ),
    }
    blocks = TRANSFORMER_BLOCKS if encoder else BLOCKS
    featuriser = Featuriser([*blocks, "reply_consensus"], load_encoder(encoder))
    return {
        name: LabelledSet.of(list(made.get(name) or labelled(folder, name)), featuriser)
        for name in SHARES
    }


def train(sets: Mapping[str, LabelledSet], encoder: str | None) -> QNetwork:
    """Networks from different seeds often pick different replies, so one learns their mean."""
    blocks = TRANSFORMER_BLOCKS if encoder else BLOCKS
    *teachers, student = (
        QNetwork(blocks, torch.Generator().manual_seed(seed), encoder)
        for seed in range(_TEACHERS + 1)
    )
    for seed, teacher in enumerate(teachers):
        _descend(teacher, sets, (), seed)
    _descend(student, sets, teachers, _TEACHERS)
    network = student.grown(["reply_consensus"]).requires_grad_(False)
    network.blocks["reply_consensus"][0, FIRST] = _CONSENSUS
    return network


def _descend(
    network: QNetwork, sets: Mapping[str, LabelledSet], teachers: Sequence[QNetwork], seed: int
) -> None:
    layers = [each for each in network.parameters() if each is not network.theta]
    decay = 0.0 if teachers else _DECAY
    groups = [
        {"params": [each for each in layers if each.dim() == 2], "weight_decay": decay},
        {"params": [each for each in layers if each.dim() == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=1.5e-2, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, _STEPS)
    random = np.random.default_rng(seed)
    noise = spreads(Batch.concatenate([each.batch for each in sets.values()]), _NOISE)
    noise["reply_cues"][:SHAPES] *= _SHAPE_NOISE / _NOISE
    noise["reply_cues"][_TELLING] = 0.0
    _blind(network)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        sum(
            SHARES[name] * each.loss(network, teachers, noise, random)
            for name, each in sets.items()
        ).backward()
        optimiser.step()
        schedule.step()
        _blind(network)
    network.requires_grad_(False)


def _blind(network: QNetwork) -> None:
    network.blocks["reply_cues"].data[MATCHED] = 0.0
    # In these sets capitals tell which bot wrote a reply, which is nothing to generalise.
    for name in BLOCKS:
        network.blocks[name].data[CAPITAL] = 0.0
