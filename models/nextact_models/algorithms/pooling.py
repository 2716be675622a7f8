"""Comparisons of replies to one context are one piece of evidence, however many pairs they fill.

Left apart, ten replies make 45 pairs: each reply would count nine times, and would be found again
among the held-out labels, which would then reward learning by heart.

A comparison that is made again is fresh evidence, as when a bot's canned replies recur.
"""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

import msgspec
from msgspec.structs import replace

from nextact_models.dialogue.history import Turn
from nextact_models.dialogue.situation import Candidate

_key = msgspec.msgpack.Encoder(order="sorted").encode
_MOST_REPLIES = 64

_Votes = dict[bytes, tuple[Candidate, list[float]]]


def pool_comparisons(turns: Iterable[tuple[Turn, str]]) -> list[tuple[Turn, str]]:
    """Joins equal contexts in which nothing was sent and one or two replies are labelled.

    A reply's label is the mean of its own. The second occurrences of comparisons are joined apart
    from the first, and so on. Each turn comes with its dialogue's id; a joined one keeps the first.
    """
    found: list[tuple[Turn, str]] = []
    places: dict[tuple[bytes, int], int] = {}
    made: Counter[tuple[bytes, frozenset[bytes]]] = Counter()
    pools: dict[int, _Votes] = {}
    for turn, dialogue in turns:
        if turn.sent is not None or len(turn.labels) > 2:
            found.append((turn, dialogue))
            continue
        said = _key((turn.situation.messages, turn.situation.features))
        compared = frozenset(_key(turn.situation.candidates[index]) for index in turn.labels)
        made[said, compared] += 1
        context = said, made[said, compared]
        if context not in places or len(pools[places[context]]) >= _MOST_REPLIES:
            places[context], pools[len(found)] = len(found), {}
            found.append((turn, dialogue))
        for index, candidate in enumerate(turn.situation.candidates):
            _, labels = pools[places[context]].setdefault(_key(candidate), (candidate, []))
            if index in turn.labels:
                labels.append(turn.labels[index])
    for place, votes in pools.items():
        turn, dialogue = found[place]
        situation = replace(turn.situation, candidates=[each for each, _ in votes.values()])
        means = {index: fmean(labels) for index, (_, labels) in enumerate(votes.values()) if labels}
        found[place] = replace(turn, situation=situation, labels=means), dialogue
    return found
