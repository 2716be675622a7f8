"""Finds what is new in a request's messages, so that each is stored once.

Bots send the whole history, or a sliding tail of it, perhaps under a system prompt that changes.
A request is laid against the one before it: they share a start, and somewhere near the end of
the new one the old one stops. A wrong guess costs space, never text, since only equal messages
are ever shared.
"""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import takewhile

import msgspec
from msgspec import Struct

from nextact_models.dialogue.situation import Message
from nextact_storage.log.events import Span

_DIGEST = 8
_MOST_NEW = 64
_ONE_EXCHANGE = 2
_pack = msgspec.msgpack.Encoder().encode


class Seen(Struct, array_like=True, gc=False):
    """The last context of a dialogue: no text, and no longer than that request was."""

    stored: int = 0
    """How many messages the dialogue holds."""
    digests: bytes = b""
    spans: list[Span] = []

    @classmethod
    def whole(cls, messages: Sequence[Message]) -> Seen:
        return cls(len(messages), b"".join(_digests(messages)), [(0, len(messages))])

    def to_bytes(self) -> bytes:
        return _pack(self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Seen:
        return _unpack(packed)


_unpack = msgspec.msgpack.Decoder(Seen).decode


class Alignment(Struct, gc=False):
    new: list[Message]
    aside: int
    seen: Seen


def align(seen: Seen, messages: list[Message], *, regenerated: bool) -> Alignment:
    if not seen.stored:
        return Alignment(messages, 0, Seen.whole(messages))
    now = _digests(messages)
    before = [seen.digests[at : at + _DIGEST] for at in range(0, len(seen.digests), _DIGEST)]
    start = _shared(before, now)
    if start == len(now) <= _ONE_EXCHANGE and not regenerated:
        start = 0  # Far more often a user who says "yes" twice than a second look at the first.
    length, end = (0, start) if start == len(before) else _overlap(before, now, start, regenerated)
    aside = end - length - start
    new = messages[start : start + aside] + messages[end:]
    numbers = [number for span in seen.spans for number in range(*span)]
    stored = seen.stored + len(new)
    context = [
        *numbers[:start],
        *range(seen.stored, seen.stored + aside),
        *numbers[len(numbers) - length :],
        *range(seen.stored + aside, stored),
    ]
    return Alignment(new, aside, Seen(stored, b"".join(now), _spans(context)))


def _digests(messages: Sequence[Message]) -> list[bytes]:
    return [blake2b(_pack(message), digest_size=_DIGEST).digest() for message in messages]


def _shared(left: list[bytes], right: list[bytes]) -> int:
    return sum(takewhile(bool, map(bytes.__eq__, left, right, strict=False)))


def _overlap(
    before: list[bytes], now: list[bytes], start: int, regenerated: bool
) -> tuple[int, int]:
    """The longest run that ends the old context, and where it ends in the new one."""
    best = (0, start)
    backwards = before[start:][::-1]
    last = len(now) if regenerated else len(now) - 1
    for end in range(last, max(start, last - _MOST_NEW), -1):
        if now[end - 1] == before[-1]:
            best = max(best, (_shared(backwards, now[start:end][::-1]), end))
    return best


def _spans(numbers: list[int]) -> list[Span]:
    spans: list[Span] = []
    for number in numbers:
        if spans and spans[-1][1] == number:
            spans[-1] = (spans[-1][0], number + 1)
        else:
            spans.append((number, number + 1))
    return spans
