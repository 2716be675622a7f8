"""Splitting text of any script into words, and what a single word shows by itself."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from nextact_models.text.arrays import Ints
from nextact_models.text.compiled import compiled

LONGEST_TEXT = 1000
"""Characters read from one text. A longer one is read at its start and its end."""

START = "\x00"
"""The word that opens every text. It separates texts, and makes the first word a bigram."""

SALT = secrets.randbits(62) | 1
"""Multiplies the keys of hash tables, so that no text can be written to make them slow."""

_LONGEST_KEYED = 4096

_LETTER, _SPACE, _MARK = range(3)
_KINDS = np.full(256, _LETTER, np.uint8)
_KINDS[:33] = _SPACE
_KINDS[list(f'{START}.,?!:;"()[]{{}}<>-/*='.encode())] = _MARK
# Scripts that are written without spaces are read a character at a time, as are symbols.
_SINGLE = re.compile(
    "([\u00a1\u00ab\u00bb\u00bf\u060c\u0964\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
    "\u2010-\u9fff\uf900-\ufaff\U0001f000-\U0003ffff])"
)
_LOOSE_CLITIC = re.compile(r" (?:' ?(?=(?:s|t|m|d|re|ve|ll)\b)|n't\b)")
_may_hold_loose_clitic = re.compile("'(?:(?<= ')|(?<= n'))").search
"""Much quicker, since it stops only at apostrophes."""


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = _word_set(
    """a about above after again against ah all alright also am an and any anything are aren't as at
    be because been before being below between both but by can can't cannot could couldn't did
    didn't do does doesn't doing don't dont down during each else few for from further had hadn't
    has hasn't have haven't having he he'd he'll he's her here here's hers herself him himself his
    hmm how how's i i'd i'll i'm i've if im in into is isn't it it's its itself just know let's like
    maybe me more most much my myself no nope nor not nothing now of off oh ok okay on once one only
    or other our ours ourselves out over own really same she she'd she'll she's should shouldn't so
    some something such sure than that that's the their theirs them themselves then there there's
    these they they'd they'll they're they've thing think this those through to too u uh um under
    until up us very was wasn't we we'd we'll we're we've well were weren't what what's when where
    where's which while who who's whom why will with won't would wouldn't yeah yep yes you you'd
    you'll you're you've your yours yourself"""
)

_CLASSES = {
    "question": _word_set("?"),
    "exclamation": _word_set("!"),
    "period": _word_set(". 。"),
    "comma": _word_set(", 、"),
    "wh": _word_set("what what's who who's where where's when why which how how's whose"),
    "auxiliary": _word_set("do does did are is was were can could would will have has should"),
    "me": _word_set("i i'm i've i'll i'd im me my mine myself"),
    "you": _word_set("you you're you've you'll you'd u your yours yourself"),
    "it": _word_set("it it's that that's they they're them he he's she she's him her those"),
    "negation": _word_set("no not never don't dont can't cannot didn't doesn't isn't won't nope"),
    "assent": _word_set("yes yeah yep yup sure ok okay alright"),
    "greeting": _word_set("hi hello hey howdy greetings"),
    "farewell": _word_set("bye goodbye goodnight farewell"),
    "apology": _word_set("sorry apologize apologise apologies"),
    "thanks": _word_set("thank thanks"),
    "doubt": _word_set("know knows idea clue dunno whatever maybe perhaps understand comment care"),
    "courtesy": _word_set("please let let's help glad happy welcome certainly course moment"),
    "praise": _word_set(
        "cool nice great good awesome wow interesting fun amazing wonderful sounds"
    ),
    "link": _word_set("but because so too also though if"),
    "rude": _word_set(
        """ass asshole bastard bitch bullshit crap cunt damn dick dumb dumbass fuck fucked fucking
        idiot idiotic idiots imbecile jerk loser moron pathetic piss retard retarded shit shitty
        shut slut stfu stupid suck sucks whore worthless wtf"""
    ),
}

TRAITS = ("word", "content", "capital", "digit", "symbol", *_CLASSES)
"""What is counted for each word, in the order that `traits_of` gives."""
WORD, CONTENT, CAPITAL = range(3)

_CLASSES_OF = {
    word: [word in members for members in _CLASSES.values()]
    for word in frozenset().union(*_CLASSES.values())
}
_CLASSLESS = [False] * len(_CLASSES)


def joined(texts: Sequence[str]) -> bytes:
    """All the texts as one string of UTF-8, each opened by `START`."""
    plain = [
        text if len(text) <= LONGEST_TEXT and text.isascii() and START not in text else _tidy(text)
        for text in texts
    ]
    whole = START.join(["", *plain])
    if _may_hold_loose_clitic(whole):
        whole = _LOOSE_CLITIC.sub(lambda found: found[0].strip(), whole)
    return whole.encode()


@compiled
def locate(data: bytes, salt: int) -> Ints:
    """A row for each word: where it starts, where it ends, and a hash that depends on the salt."""
    found = np.empty((len(data), 3), np.int64)
    count = at = 0
    while at < len(data):
        start, kind, code = at, _KINDS[data[at]], (salt ^ data[at]) * salt
        at += 1
        if kind == _SPACE:
            continue
        while kind == _LETTER and at < len(data) and _KINDS[data[at]] == _LETTER:
            code = (code ^ (code >> 32) ^ data[at]) * salt
            at += 1
        found[count, 0], found[count, 1], found[count, 2] = start, at, code
        count += 1
    return found[:count]


def split(text: str) -> list[str]:
    data = joined([text])
    return [data[start:end].decode() for start, end, _ in locate(data, SALT)[1:].tolist()]


def _tidy(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT * 2 // 3]} {text[-LONGEST_TEXT // 3 :]}"
    text = unicodedata.normalize("NFKC", text.encode(errors="replace").decode())
    text = text.replace(START, " ").replace("’", "'").replace("؟", "?")
    return " ".join(_SINGLE.split(text[: 2 * LONGEST_TEXT]))


def traits_of(word: str) -> list[bool]:
    lower = word.lower()
    is_word = any(map(str.isalnum, word))
    return [
        is_word,
        is_word and lower not in STOP_WORDS,
        word[0].isupper(),
        word[0].isdigit(),
        not is_word and word not in f".,?!。、{START}",
        *_CLASSES_OF.get(lower, _CLASSLESS),
    ]


def key_of(text: str) -> int:
    """A 32-bit hash that is the same in every process. A huge text is known by its start."""
    return crc32(text[:_LONGEST_KEYED].encode("utf-8", "replace"))
