"""Which of a reply's words and bigrams were said before: by the user, by the bot, or in itself."""

import numpy as np

from nextact_models.text.arrays import Floats
from nextact_models.text.reading import LAST, Reading
from nextact_models.text.words import TRAITS

OVERLAPS = 8

_CONTENT = TRAITS.index("content")
_IN_LAST, _IN_EARLIER, _IN_OWN, _IN_ITSELF = _PLACES = np.array([1, 2, 4, 8], np.uint8)


def overlaps(reading: Reading) -> Floats:
    """For each candidate, the shares of its content words and of its bigrams that occur in:

    the user's last message, the user's earlier ones, the bot's own, and earlier in itself.
    """
    encoded, size, lengths = reading.encoded, reading.size, reading.lengths
    places = np.zeros(len(lengths), np.uint8)
    places[size:-1] = np.where(reading.own, _IN_OWN, _IN_EARLIER)
    places[reading.recent[:, LAST]] = _IN_LAST
    situations = np.concatenate((reading.owner, reading.message_owner, [-1])).repeat(lengths)

    # One sort brings a situation's equal grams together. The low bits carry their positions.
    content = encoded.traits[:, _CONTENT].nonzero()[0]
    words = np.concatenate((content, np.arange(len(situations))))
    grams = np.concatenate((encoded.words[content], reading.bigrams)) + (situations[words] << 32)
    bits = len(grams).bit_length()
    ordered = ((grams * 0x5851F42D4C957F2D) >> bits << bits) | np.arange(len(grams))
    ordered.sort()
    positions, ordered = ordered & ((1 << bits) - 1), ordered >> bits
    texts = reading.text_of[words[positions]]
    opens = np.concatenate(([True], ordered[1:] != ordered[:-1]))
    found = np.bitwise_or.reduceat(places[texts], opens.nonzero()[0])[opens.cumsum() - 1]
    found[1:] |= (~opens[1:] & (texts[1:] == texts[:-1])) * _IN_ITSELF

    # Counting each text's combinations of places, and then unpacking them, is one pass.
    combinations = texts * 32 + (positions >= len(content)) * 16 + found
    counts = np.bincount(combinations, minlength=len(lengths) * 32)[: size * 32]
    shares: Floats = counts.astype(np.float32).reshape(size, 32) @ _UNPACK
    shares[:, :4] /= encoded.counts[:size, _CONTENT, None] + 1
    shares[:, 4:] /= lengths[:size, None]
    return shares


_UNPACK = np.kron(np.eye(2), np.arange(16)[:, None] & _PLACES > 0).astype(np.float32)
