"""Trains the starter's Q network on people's labels and on contrasts.

It reads only cues. Given sentence vectors too, it did worse on every set that was left out.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from nextact_models.algorithms.supervised import jittered, label_loss
from nextact_models.policy.builtin import FILES
from nextact_models.policy.network import FIRST, QNetwork
from nextact_models.policy.scorer import Scorer
from nextact_models.text.arrays import Floats, select_runs
from nextact_models.text.features import Batch, Featuriser
from nextact_models.text.words import TRAITS
from recipes.contrasts import contrasts
from recipes.corpus import Labelled, exchanges, is_held_out, labelled, rated

BLOCKS = ("state_cues", "reply_cues")
SHARES = {
    "contrasts": 3.0,
    "dbdc3": 1.0,
    "conture": 0.5,
    "dstc7-nohistory": 0.5,
    "ji-live-chat": 0.5,
    "oasst1-val": 0.2,
}
"""How much each set counts."""

_STEPS, _LABELS_A_STEP = 800, 200
_NOISE = 0.3
_TEACHERS = 4
_CONSENSUS = 0.6
"""Set on the left-out sets that have rivals. Contrasts share their words, so cannot teach it."""


@dataclass(frozen=True)
class LabelledSet:
    batch: Batch
    targets: Floats

    @classmethod
    def of(cls, contexts: Sequence[Labelled]) -> "LabelledSet":
        labels = np.array([label for each in contexts for label in each.labels], np.float32)
        return cls(
            Featuriser([*BLOCKS, "reply_consensus"])([each.situation for each in contexts]),
            (labels - 3) / 2,
        )

    @property
    def has_rivals(self) -> bool:
        """Whether labels can be compared within a context. If not, they are within the set."""
        return len(self.targets) >= len(self.batch.offsets)

    def loss(
        self, network: QNetwork, teachers: Sequence[QNetwork], random: np.random.Generator
    ) -> torch.Tensor:
        """On a random part: against the labels, or against the teachers' mean if there are any."""
        contexts = len(self.batch.offsets) - 1
        drawn = random.integers(contexts, size=_LABELS_A_STEP * contexts // len(self.targets))
        part = jittered(self.batch.take(drawn), _NOISE, random)
        targets = torch.from_numpy(self.targets[select_runs(self.batch.offsets, drawn)[0]])
        if teachers:
            targets = torch.stack([teacher(part).values for teacher in teachers]).mean(0)
        return label_loss(network(part), targets, torch.from_numpy(part.owner * self.has_rivals))

    def correlation(self, network: QNetwork) -> float:
        groups = self.batch.owner * self.has_rivals
        centred = [
            each - (np.bincount(groups, each) / np.bincount(groups))[groups]
            for each in (network(self.batch).values.detach().numpy(), self.targets)
        ]
        return float(np.corrcoef(centred)[0, 1])


def read_sets(folder: Path) -> dict[str, LabelledSet]:
    unseen = [each for each in exchanges(folder) if is_held_out(each.dialogue)]
    made = {
        "contrasts": [each for seed in range(3) for each in contrasts(unseen, seed)],
        "ji-live-chat": [
            each for each in rated(folder, "ji-live-chat") if is_held_out(each.dialogue)
        ],
    }
    return {name: LabelledSet.of(made.get(name) or list(labelled(folder, name))) for name in SHARES}


def train(sets: Mapping[str, LabelledSet]) -> QNetwork:
    """Networks from different seeds often pick different replies, so one learns their mean."""
    teachers = [_descend(sets, (), seed) for seed in range(_TEACHERS)]
    network = _descend(sets, teachers, _TEACHERS).grown(["reply_consensus"])
    network.blocks["reply_consensus"].data[0, FIRST] = _CONSENSUS
    return network


def _descend(sets: Mapping[str, LabelledSet], teachers: Sequence[QNetwork], seed: int) -> QNetwork:
    network = QNetwork(BLOCKS, torch.Generator().manual_seed(seed))
    layers = [each for each in network.parameters() if each is not network.theta]
    groups = [
        {"params": [each for each in layers if each.dim() == 2], "weight_decay": 1.0},
        {"params": [each for each in layers if each.dim() == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=1e-2, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, _STEPS)
    random = np.random.default_rng(seed)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        sum(
            SHARES[name] * each.loss(network, teachers, random) for name, each in sets.items()
        ).backward()
        optimiser.step()
        schedule.step()
        # In these sets capitals tell which bot wrote a reply, which is nothing to generalise.
        for weights in network.blocks.values():
            weights.data[TRAITS.index("capital")] = 0.0
    return network.requires_grad_(False)


def build(folder: Path) -> None:
    weights, manifest = Scorer(train(read_sets(folder))).to_files()
    (FILES / "starter.safetensors").write_bytes(weights)
    (FILES / "starter.json").write_text(json.dumps(manifest, indent=2) + "\n")


def leave_out(folder: Path) -> dict[str, float]:
    """For each set, how well a starter that never saw its labels agrees with them."""
    sets = read_sets(folder)
    return {
        name: held.correlation(train({each: sets[each] for each in sets if each != name}))
        for name, held in sets.items()
    }
