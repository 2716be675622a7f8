"""From text to the simulator's inputs. Training and serving both come here."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from nextact_models.dialogue.situation import Features
from nextact_models.simulator.experience import Inputs
from nextact_models.simulator.terms import emphasis_of, terms_of
from nextact_models.simulator.vocabulary import Scales, Vocabulary
from nextact_models.text.arrays import Bags, Flags, Floats, Ints, Sparse
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.reading import LAST, OWN, Reading
from nextact_models.text.words import key_of

MEANING = 32
"""How many leading dimensions of a sentence vector are shown."""

_FADING = 0.8
"""What a term keeps of its freshness with each later message."""
_DEPTHS = (0, 2, 4, 6, 9, 13, 18, 26, 40, 64, 128)
_LARGEST = 1e30


class _Named(NamedTuple):
    """Callers' features by row: strings and booleans as terms, the others as numbers."""

    term_rows: Ints
    terms: Ints
    rows: Ints
    names: Ints
    values: Floats


_NONE = np.zeros(0, np.int64)
_UNNAMED = _Named(_NONE, _NONE, _NONE, _NONE, np.zeros(0, np.float32))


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
        first = facts.width + numbers.width
        room = len(facts.columns) + len(numbers.columns) + 3 * len(texts.columns)
        columns, weights = np.empty(room, np.int64), np.empty(room, np.float32)
        offsets = np.zeros(size + count + 1, np.int64)
        parts = [(each.columns, each.weights, each.offsets) for each in (facts, numbers, texts)]
        layout = reading.message_offsets, reading.recent, facts.width, first, texts.width
        _gather(parts[0], parts[1], parts[2], *layout, (columns, weights, offsets))
        split, end = offsets[size], offsets[-1]
        actions = Bags(columns[:split], weights[:split], offsets[: size + 1], first + texts.width)
        states = Bags(
            columns[split:end], weights[split:end], offsets[size:] - split, first + 4 * texts.width
        )

        gists = np.zeros((count, 2 * MEANING + len(_DEPTHS) - 1), np.float32)
        cues = np.empty((size, MEANING + reading.recent.shape[1] + 1), np.float32)
        earlier = np.array([each.earlier for each in reading.situations], np.int64)
        where = reading.offsets, reading.message_offsets, reading.own, reading.recent, earlier
        _summarise(reading.encoded.vectors, *where, liking, gists, cues)
        return Inputs(states, gists), Inputs(actions, cues)


@inlined
def _copy(source: Sparse, row: int, shift: int, target: Sparse, count: int) -> int:
    for at in range(source[2][row], source[2][row + 1]):
        target[0][count], target[1][count] = source[0][at] + shift, source[1][at]
        count += 1
    return count


@compiled
def _gather(
    facts: Sparse,
    numbers: Sparse,
    texts: Sparse,
    messages: Ints,
    recent: Ints,
    first_number: int,
    first: int,
    width: int,
    rows: Sparse,
) -> None:
    """Fills a row for each candidate, and then one for each situation."""
    columns, weights, offsets = rows
    size, count = len(offsets) - 1 - len(recent), 0
    uses = np.zeros(width, np.int64)
    for row in range(len(offsets) - 1):
        count = _copy(numbers, row, first_number, rows, _copy(facts, row, 0, rows, count))
        if row < size:
            offsets[row + 1] = count = _copy(texts, row, first, rows, count)
            continue
        count = _copy(texts, recent[row - size, LAST], first, rows, count)
        count = _copy(texts, recent[row - size, OWN], first + width, rows, count)
        remembered, freshness = count, 1.0
        for text in range(size + messages[row - size + 1] - 1, size + messages[row - size] - 1, -1):
            for at in range(texts[2][text], texts[2][text + 1]):
                column, weight = texts[0][at], texts[1][at]
                if not uses[column]:
                    columns[count], weights[count] = first + 2 * width + column, weight * freshness
                    columns[count + 1], weights[count + 1] = first + 3 * width + column, weight
                    count += 2
                uses[column] += 1
            freshness *= _FADING
        for at in range(remembered + 1, count, 2):
            column = columns[at] - first - 3 * width
            if uses[column] > 1:
                # Twice counts double, so that steps can be counted. Endless repeats level off.
                weights[at] *= 3 - 2 / uses[column]
            uses[column] = 0
        offsets[row + 1] = count


@compiled
def _summarise(
    vectors: Floats,
    candidates: Ints,
    messages: Ints,
    own: Flags,
    recent: Ints,
    earlier: Ints,
    liking: Floats,
    gists: Floats,
    cues: Floats,
) -> None:
    """A candidate's cues are its meaning, how like each recent message it is, and its label."""
    for situation in range(len(gists)):
        gist, theirs = gists[situation], 1
        for message in range(messages[situation], messages[situation + 1]):
            if not own[message]:
                theirs += 1
                for at in range(MEANING):
                    gist[MEANING + at] += vectors[len(cues) + message, at]
        for at in range(MEANING):
            gist[at] = vectors[recent[situation, LAST], at]
            gist[MEANING + at] /= np.sqrt(theirs)
        depth = earlier[situation] + messages[situation + 1] - messages[situation]
        for at in range(len(_DEPTHS) - 1):
            ramp = (depth - _DEPTHS[at]) / (_DEPTHS[at + 1] - _DEPTHS[at])
            gist[2 * MEANING + at] = min(max(ramp, 0.0), 1.0)
        for text in range(candidates[situation], candidates[situation + 1]):
            cues[text, -1] = np.tanh(liking[text])
            for at in range(MEANING):
                cues[text, at] = vectors[text, at]
            for place in range(recent.shape[1]):
                message, similarity = recent[situation, place], np.float32(0)
                for at in range(vectors.shape[1]):
                    similarity += vectors[text, at] * vectors[message, at]
                cues[text, MEANING + place] = similarity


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
    if not (terms or numbers):
        return _UNNAMED
    term_rows, keys = np.array(terms, np.int64).reshape(-1, 2).T.copy()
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
