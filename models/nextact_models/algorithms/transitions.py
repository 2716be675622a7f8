"""Logged dialogues as the simulator's arrays, in the units of the objective."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from nextact_models.abstraction.acts import Acts
from nextact_models.abstraction.families import find_families
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Yardstick
from nextact_models.dialogue.situation import Situation
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.simulator.reader import Reader
from nextact_models.text.arrays import Floats, Ints, offsets_of
from nextact_models.text.reading import Reading

_MOST_TURNS, _MOST_CANDIDATES, _MOST_CHARACTERS = 100_000, 800_000, 100_000_000
"""Outcomes are learned from the newest dialogues that fit these, which bound the memory."""

_SAMPLED_TURNS, _TURNS_FOR_FAMILIES = 4000, 8000
_CHUNK_TEXTS = 6000
_SURPRISING = np.log(1e-3)


@dataclass(frozen=True)
class Log:
    """Turns that line up with the states of an `Experience`, holding only what could be chosen."""

    turns: Sequence[Turn]
    experience: Experience
    reader: Reader
    liking: Floats
    """Each action's expected label."""
    acts: Ints
    """Each turn's state in the paper's abstraction."""


def newest(dialogues: Sequence[Dialogue]) -> Sequence[Dialogue]:
    turns = candidates = characters = 0
    for count, dialogue in enumerate(reversed(dialogues), 1):
        turns += len(dialogue.turns)
        candidates += sum(len(turn.situation.candidates) for turn in dialogue.turns)
        for turn in dialogue.turns:
            characters += sum(len(each.content) for each in turn.situation.messages)
            characters += sum(len(each.text or "") for each in turn.situation.candidates)
        if turns >= _MOST_TURNS or candidates >= _MOST_CANDIDATES or characters >= _MOST_CHARACTERS:
            return dialogues[-count:]
    return dialogues


def chunks(situations: Sequence[Situation]) -> list[Sequence[Situation]]:
    """Runs of situations that are small enough to read at once."""
    if not situations:
        return []
    texts = np.cumsum([len(each.messages) + len(each.candidates) for each in situations])
    starts = np.unique(texts // _CHUNK_TEXTS, return_index=True)[1].tolist()
    return [situations[a:b] for a, b in zip(starts, [*starts[1:], len(situations)], strict=True)]


def read_log(
    dialogues: Sequence[Dialogue], labels: Scorer, yardstick: Yardstick, rng: np.random.Generator
) -> Generator[float, None, Log]:
    """`labels` predicts labels. Yields the fraction done."""
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    situations = [_choosable(turn).situation for turn in turns[:: 1 + len(turns) // _SAMPLED_TURNS]]
    # Earlier messages come up as later ones of other turns, so the sample needs only the last few.
    sample = [
        structs.replace(each, messages=each.messages[-6:], candidates=each.candidates[:12])
        for each in situations
    ]
    reader = Reader.of(Reading(sample, labels.weights.encoder))
    if not yardstick.discount:
        return (yield from _read(dialogues, reader, labels, yardstick, (0.0, 1.0)))
    # A state says which of each family came last, so the families are found in a first reading.
    some = dialogues[:: 1 + len(turns) // _TURNS_FOR_FAMILIES]
    first = yield from _read(some, reader, labels, yardstick, (0.0, 0.3))
    reader = structs.replace(reader, families=find_families(first.experience, reader.terms, rng))
    return (yield from _read(dialogues, reader, labels, yardstick, (0.3, 1.0)))


def _read(
    dialogues: Sequence[Dialogue],
    reader: Reader,
    labels: Scorer,
    yardstick: Yardstick,
    progress: tuple[float, float],
) -> Generator[float, None, Log]:
    places = [(dialogue, index) for dialogue in dialogues for index in range(len(dialogue.turns))]
    turns = [_choosable(dialogue.turns[index]) for dialogue, index in places]
    situations = [turn.situation for turn in turns]
    parts, likings, acts, done = [], [], [], 0
    for chunk in chunks(situations):
        scored = labels.score(chunk)
        parts.append(reader.read(scored.reading, scored.liking))
        likings.append(scored.liking)
        acts.append(Acts().classify(scored.reading))
        yield float(np.interp(done := done + len(chunk), (0, len(turns)), progress))
    states, actions = (Inputs.concatenate(side) for side in zip(*parts, strict=True))

    offsets = offsets_of([len(each.candidates) for each in situations])
    sent = np.array([-1 if turn.sent is None else turn.sent for turn in turns])
    taken = np.where(sent >= 0, offsets[:-1] + sent, -1)
    prices = [each.cost or 0.0 for situation in situations for each in situation.candidates]
    costs = np.array([yardstick.of_worth(yardstick.objective.cost * each) for each in prices])
    # A candidate's cost is known when it is offered, so only what differs from it is modelled.
    rewards = (np.array([yardstick.of_turn(turn) for turn in turns]) + costs[taken]).round(5)
    rewards[(sent < 0) | _awaited(turns)] = np.nan
    steps = np.array(
        [(turn.successor or index) - index for turn, (_, index) in zip(turns, places, strict=True)]
    )
    successors = np.where((steps > 0) & (sent >= 0), np.arange(len(turns)) + steps, -1)
    ended = np.array([dialogue.is_terminal(index) for dialogue, index in places])
    ratings = [
        yardstick.of_rating(dialogue.rating) if end and dialogue.rating is not None else np.nan
        for (dialogue, _), end in zip(places, ended, strict=True)
    ]
    experience = Experience(
        states=states,
        observed=reader.observed(states),
        actions=actions,
        offsets=offsets,
        costs=costs.astype(np.float32),
        taken=taken,
        rewards=rewards.astype(np.float32),
        ratings=np.array(ratings, np.float32),
        successors=successors,
        # Where nothing ever follows anything, each decision stands alone, even if it is still open.
        ended=(ended | (successors < 0).all()) & (sent >= 0),
        episodes=np.arange(len(dialogues)).repeat([len(each.turns) for each in dialogues]),
        families=reader.family_columns(states, actions),
    )
    return Log(turns, experience, reader, np.concatenate(likings), np.concatenate(acts))


def _choosable(turn: Turn) -> Turn:
    """Without the candidates that no policy may choose, unless one of them was sent."""
    candidates = turn.situation.candidates
    kept = [index for index, each in enumerate(candidates) if each.eligible or index == turn.sent]
    if not kept or len(kept) == len(candidates):
        return turn
    return structs.replace(
        turn,
        situation=structs.replace(turn.situation, candidates=[candidates[each] for each in kept]),
        sent=None if turn.sent is None else kept.index(turn.sent),
        labels={kept.index(each): label for each, label in turn.labels.items() if each in kept},
    )


def _awaited(turns: Sequence[Turn]) -> np.typing.NDArray[np.bool_]:
    """Turns whose reward is probably still on its way, and so is unknown and not zero.

    These are a source's newest turns, when it has been silent for longer than chance explains.
    """
    by_source: dict[str | None, list[int]] = {}
    for position, turn in enumerate(turns):
        if turn.sent is not None:
            by_source.setdefault(turn.situation.candidates[turn.sent].source, []).append(position)
    awaited = np.zeros(len(turns), np.bool_)
    for positions in by_source.values():
        heard = [place for place, each in enumerate(positions) if turns[each].reward is not None]
        if heard:
            rate, silent = len(heard) / (heard[-1] + 2), positions[heard[-1] + 1 :]
            if len(silent) * np.log1p(-rate) < _SURPRISING:
                awaited[silent] = True
    return awaited
