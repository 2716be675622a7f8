"""The one kind of trained policy. Every algorithm returns a Scorer, and the service serves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from nextact_models.dialogue.situation import Choice, Situation
from nextact_models.policy.exploration import spread
from nextact_models.policy.network import QNetwork
from nextact_models.text.arrays import Floats
from nextact_models.text.encoder import static_encoder
from nextact_models.text.features import Batch, Featuriser
from nextact_models.text.reading import Reading

_LARGEST = 1e100
_EXPLORATION = 0.1


class CorruptWeights(Exception):
    """Stored weights cannot be read, are not finite, or need features that are not here."""


class Abstraction(Protocol):
    """What a Scorer needs of the abstraction that it was trained with."""

    @property
    def blocks(self) -> Sequence[str]:
        """The blocks of features that `describe` reads."""
        ...

    def describe(self, reading: Reading, batch: Batch) -> Sequence[str]:
        """The name of each situation's abstract state."""
        ...

    def to_files(self) -> tuple[Mapping[str, NDArray[Any]], dict[str, Any]]: ...


def _load_abstraction(arrays: Mapping[str, NDArray[Any]], manifest: dict[str, Any]) -> Abstraction:
    raise KeyError(manifest["kind"])


class Scored(NamedTuple):
    """One forward pass. The arrays have a row for each candidate."""

    reading: Reading
    batch: Batch
    phi: Floats
    q: Floats
    """θ · φ, in the network's units and before cost."""


@dataclass(frozen=True, eq=False)
class Scorer:
    """value = scale · Q − cost_weight · cost. The network must not be trained afterwards."""

    network: QNetwork
    scale: float = 1.0
    """Units of reward for each unit of Q."""
    cost_weight: float = 1.0
    abstraction: Abstraction | None = None

    @cached_property
    def featuriser(self) -> Featuriser:
        extra = self.abstraction.blocks if self.abstraction else ()
        return Featuriser(dict.fromkeys([*self.network.blocks, *extra]))

    def score(self, situations: Sequence[Situation]) -> Scored:
        reading = Reading(situations, self.featuriser.encoder)
        batch = self.featuriser.of_reading(reading)
        with torch.inference_mode():
            output = self.network.forward(batch)
        return Scored(reading, batch, output.phi.numpy(), output.values.numpy())

    def choose(self, situations: Sequence[Situation], exploration: Sequence[float]) -> list[Choice]:
        reading, batch, _, q = self.score(situations)
        costs = np.array([each.cost or 0.0 for each in reading.candidates])
        costs = self.cost_weight * costs.clip(-_LARGEST, _LARGEST)
        values = (self.scale * q.astype(np.float64) - costs).tolist()
        states = self.abstraction.describe(reading, batch) if self.abstraction else None
        bounds = batch.offsets.tolist()
        choices = []
        for index, situation in enumerate(situations):
            own = values[bounds[index] : bounds[index + 1]]
            chances = spread(situation.candidates, own, min(exploration[index], _EXPLORATION))
            choices.append(
                Choice(own, [0.0] * len(own), chances, states[index] if states else None)
            )
        return choices

    def with_online(self, published: bytes) -> "Scorer":
        """The same version with the online learner's head."""
        raise CorruptWeights("this version has no online head")

    def to_files(self) -> tuple[bytes, dict[str, Any]]:
        """The weights as safetensors, and JSON that pins how to read them."""
        tensors = self.network.to_tensors()
        arrays, abstraction = self.abstraction.to_files() if self.abstraction else ({}, None)
        tensors |= {f"abstraction.{name}": torch.tensor(each) for name, each in arrays.items()}
        return safetensors.torch.save(tensors), {
            "encoder": self.featuriser.encoder.name,
            "features": list(self.network.blocks),
            "scale": self.scale,
            "cost_weight": self.cost_weight,
            "abstraction": abstraction,
        }

    @classmethod
    def from_files(cls, weights: bytes, manifest: dict[str, Any]) -> "Scorer":
        try:
            tensors = safetensors.torch.load(weights)
            scale, cost_weight = float(manifest["scale"]), float(manifest["cost_weight"])
            numbers = [torch.tensor([scale, cost_weight], dtype=torch.float64), *tensors.values()]
            if not all(each.isfinite().all() for each in numbers):
                raise CorruptWeights("the weights are not all finite")
            if manifest["encoder"] != static_encoder().name:
                raise CorruptWeights(f"the weights need the encoder {manifest['encoder']!r}")
            network = QNetwork.from_tensors(manifest["features"], tensors)
            arrays = {
                name.removeprefix("abstraction."): each.numpy()
                for name, each in tensors.items()
                if name.startswith("abstraction.")
            }
            pinned = manifest["abstraction"]
            abstraction = _load_abstraction(arrays, pinned) if pinned else None
        except (SafetensorError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise CorruptWeights(f"the weights cannot be read: {error!r}") from error
        return cls(network.requires_grad_(False), scale, cost_weight, abstraction)
