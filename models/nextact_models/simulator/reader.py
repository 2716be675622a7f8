"""From text to the simulator's inputs. Training and serving both come here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from nextact_models.dialogue.situation import Features
from nextact_models.simulator.experience import Inputs
from nextact_models.simulator.terms import emphasis_of, terms_of
from nextact_models.simulator.vocabulary import Scales, Vocabulary
from nextact_models.text.arrays import Bags, Flags, Floats, Ints, offsets_of, select_runs
from nextact_models.text.reading import LAST, OWN, Reading
from nextact_models.text.words import key_of

MEANING = 32
"""How many leading dimensions of a sentence vector are shown."""

_FADING = 0.8
"""What a term keeps of its freshness with each later message."""
_DEPTHS = np.array([0, 2, 4, 6, 9, 13, 18, 26, 40, 64, 128], np.float32)
_LARGEST = 1e30


class _Named(NamedTuple):
    """Callers' features by row: strings and booleans as terms, the others as numbers."""

    term_rows: Ints
    terms: Ints
    rows: Ints
    names: Ints
    values: Floats


class Reader(Struct, frozen=True):
    """A state holds each term three ways: said just now, said lately, and said at all.

    Its dense part is the meaning of the last message, that of all the user's, and the depth.
    """

    words: Vocabulary
    facts: Vocabulary
    numbers: Scales

    @classmethod
    def of(cls, sample: Reading) -> "Reader":
        """Each logged message is counted when it was new, and not again as history."""
        texts = np.concatenate((np.arange(sample.size), sample.recent[:, LAST : OWN + 1].ravel()))
        rows, keys = terms_of(sample)
        fresh = np.isin(rows, texts)
        named = _named(sample)
        return cls(
            Vocabulary.of(rows[fresh], keys[fresh], emphasis_of),
            Vocabulary.of(named.term_rows, named.terms),
            Scales.of(named.names, named.values),
        )

    def observed(self, states: Inputs) -> Flags:
        """The columns that hold the user's last message and the request's features."""
        observed = np.zeros(states.width, np.bool_)
        observed[: self.facts.width + self.numbers.width + self.words.width] = True
        observed[states.sparse.width :][:MEANING] = True
        return observed

    def meaning(self, states: Inputs) -> Ints:
        """The columns that hold the vector of the user's last message."""
        return states.sparse.width + np.arange(MEANING)

    def read(self, reading: Reading, liking: Floats) -> tuple[Inputs, Inputs]:
        """The states and the actions. `liking` is each candidate's expected label."""
        size, count = reading.size, len(reading.situations)
        texts = self.words.count(*terms_of(reading), len(reading.keys))
        named = _named(reading)
        facts = self.facts.count(named.term_rows, named.terms, size + count)
        numbers = self.numbers.place(named.rows, named.names, named.values, size + count)
        offered, asked = np.arange(size), np.arange(size, size + count)
        said = texts[reading.recent[:, LAST]], texts[reading.recent[:, OWN]]
        states = _join(facts[asked], numbers[asked], *said, *_memories(reading, texts))
        actions = _join(facts[offered], numbers[offered], texts[offered])

        vectors = reading.encoded.vectors
        similar = np.vecdot(reading.recent_vectors[reading.owner], vectors[:size, None])
        cues = (vectors[:size, :MEANING], similar, np.tanh(liking[:, None]))
        gists = (reading.recent_vectors[:, LAST, :MEANING], _gist(reading), _depth(reading))
        return Inputs(states, np.hstack(gists)), Inputs(actions, np.hstack(cues))


def _gist(reading: Reading) -> Floats:
    theirs = np.flatnonzero(~reading.own)
    owners = reading.message_owner[theirs]
    sums = np.zeros((len(reading.situations), MEANING), np.float32)
    np.add.at(sums, owners, reading.encoded.vectors[reading.size + theirs, :MEANING])
    sums /= np.sqrt(np.bincount(owners, minlength=len(sums)) + 1)[:, None]
    return sums


def _depth(reading: Reading) -> Floats:
    depths = np.array(
        [each.earlier + len(each.messages) for each in reading.situations], np.float32
    )
    ramps: Floats = ((depths[:, None] - _DEPTHS[:-1]) / np.diff(_DEPTHS)).clip(0, 1)
    return ramps


def _memories(reading: Reading, texts: Bags) -> tuple[Bags, Bags]:
    """How lately each term was said, and whether it was at all."""
    entries, offsets = select_runs(texts.offsets, reading.size + np.arange(len(reading.messages)))
    lengths = np.diff(offsets)
    cells = reading.message_owner.repeat(lengths) * texts.width + texts.columns[entries]
    # Reversed, the first use of a term that `unique` finds is the latest.
    cells, latest, uses = np.unique(cells[::-1], return_index=True, return_counts=True)
    weights = texts.weights[entries][::-1][latest]
    lately = weights * _FADING ** reading.age.repeat(lengths)[::-1][latest]
    ever = weights * (1 + np.log(uses) / 2)
    counts = np.bincount(cells // texts.width, minlength=len(reading.situations))
    columns, offsets = cells % texts.width, offsets_of(counts)
    return (
        Bags(columns, lately.astype(np.float32), offsets, texts.width),
        Bags(columns, ever.astype(np.float32), offsets, texts.width),
    )


def _named(reading: Reading) -> _Named:
    """Rows are the candidates, then the situations."""
    terms: list[tuple[int, int]] = []
    numbers: list[tuple[int, int]] = []
    values: list[float] = []
    for row, features in enumerate(_features(reading)):
        for name, value in features.items() if features else ():
            side = row < reading.size
            if isinstance(value, str | bool):
                terms.append((row, key_of(f"{name}={value}") ^ side))
            else:
                numbers.append((row, key_of(name) ^ side))
                values.append(max(-_LARGEST, min(value, _LARGEST)))
    term_rows, keys = np.array(terms, np.int64).reshape(-1, 2).T
    rows, names = np.array(numbers, np.int64).reshape(-1, 2).T
    return _Named(term_rows, keys, rows, names, np.array(values, np.float32))


def _features(reading: Reading) -> Iterable[Features | None]:
    for each in reading.candidates:
        if each.confidence is None:
            yield each.features
        else:
            yield {"\0confidence": each.confidence, **(each.features or {})}
    for situation in reading.situations:
        yield situation.features


def _join(*parts: Bags) -> Bags:
    """The same rows of several matrices, side by side."""
    size = len(parts[0].offsets) - 1
    starts: Sequence[int] = offsets_of([part.width for part in parts]).tolist()
    rows = np.concatenate([np.arange(size).repeat(np.diff(part.offsets)) for part in parts])
    order = rows.argsort(kind="stable")
    columns = [part.columns + start for part, start in zip(parts, starts, strict=False)]
    return Bags(
        np.concatenate(columns)[order],
        np.concatenate([part.weights for part in parts])[order],
        offsets_of(np.bincount(rows, minlength=size)),
        starts[-1],
    )
