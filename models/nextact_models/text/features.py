"""Features of (history, candidate), in named blocks. Training and serving both come here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from nextact_models.dialogue.situation import Situation
from nextact_models.text import dense, hashed
from nextact_models.text.arrays import Bags, Floats, Ints, offsets_of, owners_of, select_runs
from nextact_models.text.encoder import Encoder, static_encoder
from nextact_models.text.reading import Reading

Matrix = Floats | Bags


@dataclass(frozen=True)
class Block:
    """Once a release has shipped a block, a change to its meaning needs a new name."""

    compute: Callable[[Reading], Matrix]
    width: int
    per_candidate: bool
    """Otherwise it has a row for each situation, which its candidates share."""


BLOCKS: Mapping[str, Block] = {
    "state_vectors": Block(dense.state_vectors, 2 * dense.SHOWN, per_candidate=False),
    "state_cues": Block(dense.state_cues, dense.STATE_CUES, per_candidate=False),
    "last_words": Block(hashed.last_words, hashed.WORD_COLUMNS, per_candidate=False),
    "memory_words": Block(hashed.memory_words, hashed.WORD_COLUMNS, per_candidate=False),
    "state_features": Block(hashed.state_features, hashed.NAME_COLUMNS, per_candidate=False),
    "reply_vectors": Block(dense.reply_vectors, 2 * dense.SHOWN, per_candidate=True),
    "reply_details": Block(dense.reply_details, dense.DETAILS, per_candidate=True),
    "reply_cues": Block(dense.reply_cues, dense.REPLY_CUES, per_candidate=True),
    "reply_likeness": Block(dense.reply_likeness, dense.LIKENESSES, per_candidate=True),
    "reply_sequel": Block(dense.reply_sequel, 1, per_candidate=True),
    "reply_consensus": Block(dense.reply_consensus, 1, per_candidate=True),
    "reply_words": Block(hashed.reply_words, hashed.WORD_COLUMNS, per_candidate=True),
    "reply_style": Block(hashed.reply_style, hashed.STYLE_COLUMNS, per_candidate=True),
    "reply_identity": Block(hashed.reply_identity, hashed.NAME_COLUMNS, per_candidate=True),
    "reply_features": Block(hashed.reply_features, hashed.NAME_COLUMNS, per_candidate=True),
}

_CHUNK = 256


@dataclass(slots=True)
class Batch:
    """The features of several situations. Their candidates lie end to end."""

    blocks: dict[str, Matrix]
    offsets: Ints
    """Where each situation's candidates start, and where the last one's end."""
    owner: Ints
    """The situation of each candidate."""
    confidence: Floats
    """How far each candidate's confidence falls short of the best on offer: 0 or less."""

    def take(self, situations: Ints, candidates: Ints | None = None) -> Batch:
        """Some situations, with all their candidates or with the one at each given index."""
        if candidates is None:
            rows, offsets = select_runs(self.offsets, situations)
        else:
            rows, offsets = self.offsets[situations] + candidates, np.arange(len(situations) + 1)
        return self._of(situations, rows, offsets)

    def keep(self, rows: Ints) -> Batch:
        """Every situation, with only the candidates in these ascending rows."""
        situations = np.arange(len(self.offsets) - 1)
        return self._of(situations, rows, rows.searchsorted(self.offsets))

    def _of(self, situations: Ints, rows: Ints, offsets: Ints) -> Batch:
        blocks = {
            name: matrix[rows if BLOCKS[name].per_candidate else situations]
            for name, matrix in self.blocks.items()
        }
        return Batch(blocks, offsets, owners_of(offsets), self.confidence[rows])

    def to_scipy(self, names: Iterable[str]) -> csr_array:
        """Blocks of one side next to each other, for linear models and clustering."""
        matrices = [self.blocks[name] for name in names]
        parts = [
            each.to_scipy() if isinstance(each, Bags) else csr_array(each) for each in matrices
        ]
        return hstack(parts, format="csr")

    @property
    def nbytes(self) -> int:
        return sum(
            each.columns.nbytes + each.weights.nbytes if isinstance(each, Bags) else each.nbytes
            for each in self.blocks.values()
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Batch]) -> Batch:
        blocks: dict[str, Matrix] = {}
        for name in parts[0].blocks:
            matrices = [part.blocks[name] for part in parts]
            bags = [each for each in matrices if isinstance(each, Bags)]
            arrays = [each for each in matrices if not isinstance(each, Bags)]
            blocks[name] = Bags.concatenate(bags) if bags else np.concatenate(arrays)
        offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
        confidence = np.concatenate([part.confidence for part in parts])
        return cls(blocks, offsets, owners_of(offsets), confidence)


class Featuriser:
    """Computes the named blocks and no others. A situation's rows never depend on its batch."""

    def __init__(self, blocks: Iterable[str], encoder: Encoder | None = None) -> None:
        self.blocks = tuple(blocks)
        self.encoder = encoder or static_encoder()

    def __call__(self, situations: Sequence[Situation]) -> Batch:
        parts = [
            self._of_reading(Reading(situations[start : start + _CHUNK], self.encoder))
            for start in range(0, max(len(situations), 1), _CHUNK)
        ]
        return parts[0] if len(parts) == 1 else Batch.concatenate(parts)

    def _of_reading(self, reading: Reading) -> Batch:
        blocks = {name: BLOCKS[name].compute(reading) for name in self.blocks}
        return Batch(blocks, reading.offsets, reading.owner, confidence_gaps(reading))


def confidence_gaps(reading: Reading) -> Floats:
    """A missing confidence counts as a half. Scales past 1, such as percentages, are shrunk."""
    gaps = np.zeros(reading.size, np.float32)
    if reading.is_plain:
        return gaps
    for situation, start in zip(reading.situations, reading.offsets.tolist(), strict=False):
        given = [each.confidence if each.eligible else None for each in situation.candidates]
        known = [value for value in given if value is not None]
        if known:
            scale = max(1.0, *map(abs, known))
            values = [0.5 if value is None else value / scale for value in given]
            pairs = zip(values, situation.candidates, strict=True)
            best = max(value for value, each in pairs if each.eligible)
            gaps[start : start + len(values)] = [min(value - best, 0.0) for value in values]
    return gaps
