"""From text to the simulator's inputs. Training and serving both come here."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import csc_array

from nextact_models.dialogue.situation import Features
from nextact_models.simulator.experience import Inputs
from nextact_models.simulator.recognition import Kin
from nextact_models.simulator.terms import emphasis_of, terms_of
from nextact_models.simulator.vocabulary import Index, Scales, Vocabulary, count_terms
from nextact_models.text.arrays import Bags, Flags, Floats, Ints, Sparse
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.encoder import Encoded
from nextact_models.text.reading import LAST, OWN, Layout, Reading
from nextact_models.text.words import key_of

MEANING = 32
"""How many leading dimensions of a sentence vector are shown."""

_BLOCKS = 5
"""Of terms in a state: the user's last message, the bot's, lately, at all, and by family."""
_TIMES = 3
"""Of each family, a column says that it has come up twice, and others up to four times."""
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


_NONE, _NO_VALUES = np.zeros(0, np.int64), np.zeros(0, np.float32)


class Reader(Struct, frozen=True, dict=True):
    """A state holds each term four ways: said just now, lately, at all, and last of its family.

    Then come the `tallies` of the families. Its dense part is the meaning of the last message, that
    of all the user's, and the depth.
    """

    words: Vocabulary
    facts: Vocabulary
    numbers: Scales
    families: Ints
    """The family of each of `words`, or −1."""

    def __post_init__(self) -> None:
        if not self.families.max(initial=-1) < len(self.families) == self.words.width:
            raise ValueError("the families do not fit the vocabulary")

    @classmethod
    def of(cls, sample: Reading) -> Reader:
        """Each logged message is counted when it was new, and not again as history."""
        texts = np.concatenate((np.arange(sample.size), sample.recent[:, LAST : OWN + 1].ravel()))
        rows, keys = terms_of(sample.encoded, sample.layout)
        fresh = np.isin(rows, texts)
        named = _named(sample)
        words = Vocabulary.of(rows[fresh], keys[fresh], emphasis_of)
        return cls(
            words,
            Vocabulary.of(named.term_rows, named.terms),
            Scales.of(named.names, named.values),
            np.full(words.width, -1),
        )

    @property
    def terms(self) -> Ints:
        """The columns that hold the words of an action, and those of the user's last message."""
        return self.facts.width + self.numbers.width + np.arange(self.words.width)

    @property
    def latest(self) -> Ints:
        """The columns of a state that hold the last word of each family."""
        return self.terms + 4 * self.words.width

    @cached_property
    def tallies(self) -> Ints:
        """A row of columns for each family. A sum alone blurs the second time with the third."""
        first = self.facts.width + self.numbers.width + _BLOCKS * self.words.width
        count = int(self.families.max(initial=-1)) + 1
        return first + np.arange(count * _TIMES).reshape(count, _TIMES)

    @cached_property
    def kin(self) -> Kin:
        """For `recognise`."""
        ours = np.zeros(self.words.width, np.bool_)
        ours[self.words.columns] = self.words.keys & 1
        return self.facts.width + self.numbers.width, self.families, ours

    def family_columns(self, states: Inputs, actions: Inputs) -> tuple[csc_array, csc_array]:
        """For `Experience.families`. A faint term counts in its family as much as a clause."""
        members, words = np.flatnonzero(self.families >= 0), self.words
        shares = 1 / words.heights[members]
        count = int(self.families.max(initial=-1)) + 1

        def spread(width: int, blocks: int) -> csc_array:
            block = np.arange(blocks)[:, None]
            places = (
                self.terms[members] + block * words.width,
                self.families[members] + block * count,
            )
            entries = np.tile(shares, blocks), (places[0].ravel(), places[1].ravel())
            return csc_array(entries, shape=(width, blocks * count))

        return spread(states.width, _BLOCKS), spread(actions.width, 1)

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
        rows = reading.size + len(reading.situations)
        if reading.is_plain:
            facts = numbers = _NONE, _NO_VALUES, np.zeros(rows + 1, np.int64)
        else:
            named = _named(reading)
            facts = self.facts.count(named.term_rows, named.terms, rows).arrays
            numbers = self.numbers.place(named.rows, named.names, named.values, rows).arrays
        first_number, width = self.facts.width, self.words.width
        first = first_number + self.numbers.width
        given = facts, numbers, first_number, first, self.families
        states, actions, gists, cues = _read(
            reading.encoded, reading.layout, liking, self.words.index, *given
        )
        return (
            Inputs(Bags(*states, first + _BLOCKS * width + self.tallies.size), gists),
            Inputs(Bags(*actions, first + width), cues),
        )


@compiled
def _read(
    encoded: Encoded,
    layout: Layout,
    liking: Floats,
    words: Index,
    facts: Sparse,
    numbers: Sparse,
    first_number: int,
    first: int,
    families: Ints,
) -> tuple[Sparse, Sparse, Floats, Floats]:
    """The sparse parts of the states and the actions, and then their dense parts."""
    rows, keys = terms_of(encoded, layout)
    texts = count_terms(rows, keys, len(layout.keys), words)
    columns, weights, offsets = _gather(
        facts, numbers, texts, layout, first_number, first, families
    )
    size = len(liking)
    split, end, starts = offsets[size], offsets[-1], offsets[size:].copy()
    for at in range(len(starts)):
        starts[at] -= split
    states = columns[split:end], weights[split:end], starts
    actions = columns[:split], weights[:split], offsets[: size + 1]
    gists, cues = _summarise(encoded.vectors, layout, liking)
    return states, actions, gists, cues


@inlined
def _copy(source: Sparse, row: int, shift: int, target: Sparse, count: int) -> int:
    for at in range(source[2][row], source[2][row + 1]):
        target[0][count], target[1][count] = source[0][at] + shift, source[1][at]
        count += 1
    return count


@inlined
def _gather(
    facts: Sparse,
    numbers: Sparse,
    texts: Sparse,
    layout: Layout,
    first_number: int,
    first: int,
    families: Ints,
) -> Sparse:
    """A row for each candidate, and then one for each situation."""
    messages, recent, size, count = layout.message_offsets, layout.recent, len(layout.owner), 0
    room = len(facts[0]) + len(numbers[0]) + 5 * len(texts[0])
    columns, weights = np.empty(room, np.int64), np.empty(room, np.float32)
    offsets = np.zeros(size + len(recent) + 1, np.int64)
    rows = columns, weights, offsets
    width = len(families)
    uses, settled = np.zeros(width, np.int64), np.full(width, -1)
    times = np.zeros(width, np.int64)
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
            column, weight = columns[at] - first - 3 * width, weights[at]
            if uses[column] > 1:
                # Twice counts double, so that steps can be counted. Endless repeats level off.
                weights[at] *= 3 - 2 / uses[column]
            family = families[column]
            if family >= 0:
                if settled[family] != row:
                    columns[count], weights[count] = first + 4 * width + column, weight
                    settled[family], times[family], count = row, 0, count + 1
                before, times[family] = times[family], times[family] + uses[column]
                for again in range(max(before, 1) - 1, min(times[family] - 1, _TIMES)):
                    columns[count] = first + _BLOCKS * width + _TIMES * family + again
                    weights[count], count = 1.0, count + 1
            uses[column] = 0
        offsets[row + 1] = count
    return rows


@inlined
def _summarise(vectors: Floats, layout: Layout, liking: Floats) -> tuple[Floats, Floats]:
    """A candidate's cues are its meaning, how like each recent message it is, and its label."""
    candidates, messages = layout.offsets, layout.message_offsets
    own, recent = layout.own, layout.recent
    gists = np.zeros((len(recent), 2 * MEANING + len(_DEPTHS) - 1), np.float32)
    cues = np.empty((len(liking), MEANING + recent.shape[1] + 1), np.float32)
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
        depth = layout.depths[situation]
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
    return gists, cues


def _named(reading: Reading) -> _Named:
    """Rows are the candidates, then the situations."""
    terms: list[int] = []
    numbers: list[int] = []
    values: list[float] = []
    for row, features in enumerate(_features(reading)):
        for name, value in features.items() if features else ():
            side = row < reading.size
            if isinstance(value, (str, bool)):
                terms += row, key_of(f"{name}={value}") ^ side
            else:
                numbers += row, key_of(name) ^ side
                values.append(max(-_LARGEST, min(value, _LARGEST)))
    term_rows, keys = np.array(terms, np.int64).reshape(-1, 2).T.copy()
    rows, names = np.array(numbers, np.int64).reshape(-1, 2).T.copy()
    return _Named(term_rows, keys, rows, names, np.array(values, np.float32))


def _features(reading: Reading) -> Iterable[Features | None]:
    for each in reading.candidates:
        if each.confidence is None:
            yield each.features
        else:
            yield {"\0confidence": each.confidence, **(each.features or {})}
    for situation in reading.situations:
        yield situation.features
