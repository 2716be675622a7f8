"""The one kind of trained policy. Every algorithm returns a Scorer, and the service serves it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nextact_models.dialogue.objective import Yardstick
from nextact_models.dialogue.situation import Candidate, Choice, Situation
from nextact_models.policy.basis import Basis, basis_of
from nextact_models.policy.head import Head
from nextact_models.policy.packing import unpack
from nextact_models.policy.weights import Pass, Weights
from nextact_models.simulator.lookahead import Foresight, Lookahead, Sight
from nextact_models.text.arrays import Floats
from nextact_models.text.reading import Reading
from nextact_models.text.transformer import EncoderUnavailable

if TYPE_CHECKING:
    from nextact_models.policy.network import QNetwork


class CorruptWeights(Exception):
    """Stored weights cannot be read, are not finite, or need features that are not here."""


class Scored(NamedTuple):
    """One forward pass. The arrays have a row for each candidate."""

    reading: Reading
    labels: Pass
    """The label network's."""
    sight: Sight

    @property
    def phi(self) -> Floats:
        return self.labels.phi

    @property
    def liking(self) -> Floats:
        """The label network's θ · φ. It is Q, unless the version looks ahead."""
        return self.labels.q

    @property
    def q(self) -> Floats:
        """In the yardstick's units, and before cost."""
        return self.sight.q


@dataclass(frozen=True, eq=False)
class Scorer:
    """value = scale · Q − cost, plus the online head."""

    weights: Weights
    yardstick: Yardstick = field(default_factory=Yardstick)
    """The units of Q."""
    lookahead: Lookahead | None = None
    online: Head | None = None

    @cached_property
    def head(self) -> Head:
        if self.online:
            return self.online
        sample = self.basis(self.score([Situation((), (Candidate("?"),))]))
        return Head.untaught(sample.dense.shape[1], self.yardstick)

    @cached_property
    def network(self) -> QNetwork:
        """The weights on tensors, for training to start from. It loads torch."""
        from nextact_models.policy.network import QNetwork

        return QNetwork.thawed(self.weights)

    def score(self, situations: Sequence[Situation]) -> Scored:
        reading = Reading(situations, self.weights.encoder)
        labels = self.weights(reading)
        sight = self.lookahead.look(reading, labels.q) if self.lookahead else Sight(labels.q)
        return Scored(reading, labels, sight)

    def foresee(self, situations: Sequence[Situation]) -> Foresight | None:
        """A row for each candidate, in reward units. None if the version has no simulator."""
        scored, scale = self.score(situations), self.yardstick.scale
        seen = self.lookahead.foresee(scored.reading, scored.liking) if self.lookahead else None
        if seen is None:
            return None
        return Foresight(scale * seen[0], scale * seen[1], scale * seen[2], *seen[3:])

    def basis(self, scored: Scored) -> Basis:
        """The features of the linear head."""
        return basis_of(*scored)

    def choose(self, situations: Sequence[Situation], exploration: Sequence[float]) -> list[Choice]:
        scored = self.score(situations)
        basis = self.basis(scored)
        return self.head.choose(situations, exploration, basis, scored.q, scored.sight.prospects)

    def with_online(self, published: bytes) -> Scorer:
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
        tensors = self.weights.to_arrays()
        arrays, lookahead = self.lookahead.to_files() if self.lookahead else ({}, None)
        tensors |= {f"lookahead.{name}": each for name, each in arrays.items()}
        return safetensors.numpy.save(tensors), {
            "encoder": self.weights.encoder.name,
            "encoder_setting": self.weights.encoder_setting,
            "features": list(self.weights.blocks),
            "yardstick": msgspec.to_builtins(self.yardstick),
            "lookahead": lookahead,
        }

    @classmethod
    def from_files(cls, weights: bytes, manifest: dict[str, Any]) -> Scorer:
        try:
            tensors = safetensors.numpy.load(weights)
            yardstick = msgspec.convert(manifest.get("yardstick", {}), Yardstick)
            units = [yardstick.scale, yardstick.limit, yardstick.objective.cost]
            if not all(np.isfinite(each).all() for each in (np.array(units), *tensors.values())):
                raise CorruptWeights("the weights are not all finite")
            setting = manifest["encoder_setting"]
            network = Weights.from_arrays(manifest["features"], tensors, setting)
            if manifest["encoder"] != network.encoder.name:
                raise CorruptWeights(f"the encoder {setting!r} has changed since the training")
            arrays = {
                name.removeprefix("lookahead."): each
                for name, each in tensors.items()
                if name.startswith("lookahead.")
            }
            pinned = manifest.get("lookahead")
            lookahead = Lookahead.from_files(arrays, pinned) if pinned else None
        except EncoderUnavailable as error:
            raise CorruptWeights(str(error)) from error
        except (SafetensorError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise CorruptWeights(f"the weights cannot be read: {error!r}") from error
        return cls(network, yardstick, lookahead)
