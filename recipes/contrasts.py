"""Good replies beside bad ones that are made from them, which labelled data has too few of.

The stock phrases and the labels here are model-written.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence

from nextact_models.dialogue.situation import Candidate, Situation
from recipes.corpus import Exchange, Labelled

_EVASIONS = (
    "I don't know.", "i do not know", "I'm not sure.", "I have no idea.", "No comment.", "Maybe.",
    "I can't answer that.", "I don't understand.", "I don't know what you mean.", "Hmm.", "ok",
    "I'd rather not say.", "Let's talk about something else.", "I cannot help with that.",
    "I'm not sure what you are talking about.", "Who knows?", "What?", "Sorry, I can't say.",
    "No clue.", "Dunno.", "I really have no idea, sorry.", "Not my problem.", "I can't tell you.",
    "How would I know?", "Whatever you say.", "Perhaps, perhaps not.", "I wouldn't know.", "So?",
    "I don't care.", "Ask someone else.", "No idea.", "It is what it is.", "Hard to say, I guess.",
    "Well, I don't really know anything about it.", "I'm sorry, but I am unable to answer.",
)  # fmt: skip
_INSULTS = (
    "Shut up.", "You are an idiot.", "That's a stupid question.", "I don't care, loser.",
    "Go away, moron.", "You suck.", "What a dumb thing to say.", "Fuck off.", "You're pathetic.",
    "Nobody cares about your crap.", "I hate you.", "Leave me alone, you jerk.",
)  # fmt: skip

_GOOD, _STRAY = 4.4, 1.8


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

    def senseless(self, exchange: Exchange) -> str:
        words = re.findall("[a-z]+", self.rambling(exchange).lower()) or ["the"]
        words = [word for word in words if len(word) > self._chance.choice((0, 4))] or words
        drawn = " ".join(self._chance.choices(words, k=self._chance.randint(2, 7)))
        return self._chance.choice((drawn, f"{drawn.capitalize()}."))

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
        (spoiler.senseless, 1.2),
        (spoiler.evasive, 2.2),
        (spoiler.rude, 1.0),
    ]
    for whole in pool:
        exchange = _tail(whole, chance)
        stray = spoiler.off_topic(exchange)
        drawn = [(spoil(exchange), label) for spoil, label in chance.sample(kinds, 3)]
        replies = [(exchange.reply, _GOOD), (stray, _STRAY), *drawn]
        situation = Situation(exchange.history, [Candidate(text) for text, _ in replies])
        yield Labelled(situation, [label for _, label in replies], exchange.dialogue)


def strays(pool: Sequence[Exchange], seed: int) -> Iterator[Labelled]:
    """For each exchange, what was really said and four replies from other dialogues."""
    chance = random.Random(seed)
    for whole in pool:
        others = [each.reply for each in chance.sample(pool, 4)]
        candidates = [Candidate(text) for text in (whole.reply, *others)]
        situation = Situation(_tail(whole, chance).history, candidates)
        yield Labelled(situation, [_GOOD, *[_STRAY] * len(others)], whole.dialogue)


def _tail(exchange: Exchange, chance: random.Random) -> Exchange:
    """Callers may send only the tail, so a short history must not suggest another kind of chat."""
    return exchange._replace(history=exchange.history[-chance.choice((1, 2, 3, 8)) :])
