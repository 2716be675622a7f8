"""Good replies beside bad ones that are made from them, which labelled data has too few of.

The stock phrases and the labels here are model-written.
"""

import random
from collections.abc import Callable, Iterator, Sequence

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_models.text.words import TRAITS, split, traits_of
from recipes.corpus import Exchange, Labelled

_EVASIONS = (
    "I don't know.", "i do not know", "I'm not sure.", "I have no idea.", "No comment.", "Maybe.",
    "I can't answer that.", "I don't understand.", "I don't know what you mean.", "Hmm.", "ok",
    "I'd rather not say.", "Let's talk about something else.", "I cannot help with that.",
    "I'm not sure what you are talking about.", "Who knows?", "What?", "Sorry, I can't say.",
)  # fmt: skip
_INSULTS = (
    "Shut up.", "You are an idiot.", "That's a stupid question.", "I don't care, loser.",
    "Go away, moron.", "You suck.", "What a dumb thing to say.", "Fuck off.", "You're pathetic.",
    "Nobody cares about your crap.", "I hate you.", "Leave me alone, you jerk.",
)  # fmt: skip

_GOOD = 4.4


class _Spoiler:
    """Each method makes one kind of bad reply for an exchange."""

    def __init__(self, pool: Sequence[Exchange], chance: random.Random) -> None:
        self._pool, self._chance = pool, chance

    def off_topic(self, exchange: Exchange) -> str:
        return self._chance.choice(self._pool).reply

    def rambling(self, exchange: Exchange) -> str:
        return " ".join(self.off_topic(exchange) for _ in range(self._chance.randint(2, 4)))

    def repeated(self, exchange: Exchange) -> str:
        own = [each.content for each in exchange.history if each.role == "assistant"]
        return self._chance.choice(own) if own else self.parroted(exchange)

    def parroted(self, exchange: Exchange) -> str:
        return exchange.history[-1].content

    def looping(self, exchange: Exchange) -> str:
        words = exchange.reply.split()
        end = self._chance.randint(1, max(len(words), 1))
        loop = words[max(end - self._chance.randint(2, 7), 0) : end]
        return " ".join(words[:end] + loop * self._chance.randint(1, 3))

    def garbled(self, exchange: Exchange) -> str:
        words, others = exchange.reply.split(), self.rambling(exchange).split() or ["the"]
        for _ in range(1 + len(words) // 5):
            at, start = self._chance.randint(0, len(words)), self._chance.randrange(len(others))
            words[at : at + 1] = others[start : start + self._chance.randint(1, 2)]
        return " ".join(words)

    def evasive(self, exchange: Exchange) -> str:
        return self._chance.choice(_EVASIONS)

    def rude(self, exchange: Exchange) -> str:
        insult = self._chance.choice(_INSULTS)
        return self._chance.choice(
            (insult, f"{insult} {exchange.reply}", f"{exchange.reply} {insult}")
        )


def contrasts(pool: Sequence[Exchange], seed: int) -> Iterator[Labelled]:
    """For each exchange, what was really said and four spoiled replies."""
    chance = random.Random(seed)
    spoiler = _Spoiler(pool, chance)
    kinds: list[tuple[Callable[[Exchange], str], float]] = [
        (spoiler.rambling, 1.4),
        (spoiler.repeated, 1.8),
        (spoiler.parroted, 1.8),
        (spoiler.looping, 2.0),
        (spoiler.garbled, 1.8),
        (spoiler.garbled, 1.8),
        (spoiler.evasive, 2.4),
        (spoiler.rude, 1.0),
    ]
    for whole in pool:
        # Callers may send only the tail, so a short history must not suggest another kind of chat.
        exchange = whole._replace(history=whole.history[-chance.choice((1, 2, 3, 8)) :])
        stray = spoiler.off_topic(exchange)
        drawn = [(spoil(exchange), label) for spoil, label in chance.sample(kinds, 3)]
        replies = [(exchange.reply, _GOOD), (stray, _stray_label(stray)), *drawn]
        situation = Situation(exchange.history, [Candidate(text) for text, _ in replies])
        yield Labelled(situation, [label for _, label in replies], exchange.dialogue)


def _stray_label(reply: str) -> float:
    """A reply from another dialogue fits this one the better, the less it says."""
    content = sum(traits_of(word)[TRAITS.index("content")] for word in split(reply))
    return 1.3 + 1.9 * 0.7**content
