"""The one kind of trained policy. Every algorithm returns a Scorer, and the service serves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import msgspec
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from nextact_models.dialogue.objective import Yardstick
from nextact_models.dialogue.situation import Candidate, Choice, Situation
from nextact_models.policy.basis import Basis, basis_of
from nextact_models.policy.head import Head
from nextact_models.policy.network import QNetwork
from nextact_models.policy.packing import unpack
from nextact_models.text.arrays import Floats
from nextact_models.text.encoder import static_encoder
from nextact_models.text.features import Batch, Featuriser
from nextact_models.text.reading import Reading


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
    """value = scale · Q − cost, plus the online head. The network must not be trained further."""

    network: QNetwork
    yardstick: Yardstick = field(default_factory=Yardstick)
    """The units of Q."""
    abstraction: Abstraction | None = None
    online: Head | None = None

    @cached_property
    def featuriser(self) -> Featuriser:
        extra = self.abstraction.blocks if self.abstraction else ()
        return Featuriser(dict.fromkeys([*self.network.blocks, *extra, "reply_cues"]))

    @cached_property
    def head(self) -> Head:
        if self.online:
            return self.online
        sample = self.basis(self.score([Situation((), (Candidate("?"),))]))
        return Head.untaught(sample.dense.shape[1], self.yardstick)

    def score(self, situations: Sequence[Situation]) -> Scored:
        reading = Reading(situations, self.featuriser.encoder)
        batch = self.featuriser.of_reading(reading)
        with torch.inference_mode():
            output = self.network.forward(batch)
        return Scored(reading, batch, output.phi.numpy(), output.values.numpy())

    def basis(self, scored: Scored) -> Basis:
        """The features of the linear head."""
        reading, batch = scored.reading, scored.batch
        states = self.abstraction.describe(reading, batch) if self.abstraction else None
        return basis_of(reading, batch, scored.phi, scored.q, states)

    def choose(self, situations: Sequence[Situation], exploration: Sequence[float]) -> list[Choice]:
        scored = self.score(situations)
        return self.head.choose(situations, exploration, self.basis(scored), scored.q)

    def with_online(self, published: bytes) -> "Scorer":
        """The same version with the online learner's head."""
        try:
            head = unpack(published, Head)
        except ValueError as error:
            raise CorruptWeights(f"the online head cannot be read: {error}") from error
        if head.slots.first != self.head.slots.first:
            raise CorruptWeights("the online head belongs to another version")
        return replace(self, online=head)

    def to_files(self) -> tuple[bytes, dict[str, Any]]:
        """The weights as safetensors, and JSON that pins how to read them."""
        tensors = self.network.to_tensors()
        arrays, abstraction = self.abstraction.to_files() if self.abstraction else ({}, None)
        tensors |= {f"abstraction.{name}": torch.tensor(each) for name, each in arrays.items()}
        return safetensors.torch.save(tensors), {
            "encoder": self.featuriser.encoder.name,
            "features": list(self.network.blocks),
            "yardstick": msgspec.to_builtins(self.yardstick),
            "abstraction": abstraction,
        }

    @classmethod
    def from_files(cls, weights: bytes, manifest: dict[str, Any]) -> "Scorer":
        try:
            tensors = safetensors.torch.load(weights)
            yardstick = msgspec.convert(manifest.get("yardstick", {}), Yardstick)
            units = [yardstick.scale, yardstick.limit, yardstick.objective.cost]
            numbers = [torch.tensor(units, dtype=torch.float64), *tensors.values()]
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
        return cls(network.requires_grad_(False), yardstick, abstraction)
