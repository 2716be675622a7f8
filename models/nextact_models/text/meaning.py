"""A transformer as the encoder: its vectors replace the static ones, and the words stay.

Features need vectors that are centred and of one width, with the most telling dimensions first.
The models that we ship a map for all land in one space, that of all-MiniLM-L6-v2's principal
components, and so share a starter. Any other is centred on a few sentences and projected at random.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import blake2b

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Floats, unit_rows
from nextact_models.text.encoder import FILES, Encoded, Encoder, static_encoder
from nextact_models.text.transformer import Transformer
from nextact_models.text.words import LONGEST_TEXT

WIDTH = 256
SHARED_SPACE = "minilm-1"
SPACES = FILES / "spaces"

PROBES = (
    "Hello, how are you today?", "My order has not arrived yet.", "Yes, that would be fine.",
    "¿A qué hora abre la tienda?", "I'm sorry, I don't understand.", "We went hiking last weekend.",
    "What kind of music do you like?", "Restart the router and try again.", "No thanks.",
    "The meeting was moved to Friday at 3.", "That's terrible, I hope she gets better soon!",
    "Can you book a table for two?", "Whales are mammals, not fish.", "ok cool", "Goodbye!",
    "Your refund of $20 is on its way.", "I work as a nurse and have two dogs.", "Why not?",
    "Which city are you flying from?", "It might rain, so take a coat.", "That film was so funny.",
    "Here is a function that sorts the list.", "Who won the game last night?",
    "ありがとうございます",
)  # fmt: skip
"""A model is recognised by its vectors for these, whatever its name and format."""

_CACHED_TEXTS = 100_000
_ALIKE = 0.97


class TransformerEncoder:
    """It remembers the vectors of recent texts, so a dialogue's history is embedded once."""

    def __init__(self, setting: str, embed: Callable[[Sequence[str]], Floats], checksum: int):
        space, self._centre, self._map = _space_of(embed(PROBES))
        self.name = f"{space}/{checksum:08x}"
        self.setting = setting
        self._embed = embed
        self._known: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Encoded:
        starts = [text[:LONGEST_TEXT].strip().encode(errors="replace") for text in texts]
        keys = [blake2b(start, digest_size=16).digest() for start in starts]
        with self._lock:
            pairs = zip(keys, starts, strict=True)
            new = {key: start.decode() for key, start in pairs if key not in self._known}
            if new:
                self._known.update(zip(new, self._rows(list(new.values())), strict=True))
            for key in keys:
                self._known.move_to_end(key)
            rows = b"".join(self._known[key] for key in keys)
            while len(self._known) > _CACHED_TEXTS:
                self._known.popitem(last=False)
        vectors = np.frombuffer(rows, np.float16).reshape(-1, WIDTH).astype(np.float32)
        return static_encoder().encode(texts)._replace(vectors=vectors)

    def _rows(self, texts: Sequence[str]) -> list[bytes]:
        vectors = unit_rows((self._embed(texts) - self._centre) @ self._map)
        vectors[[not text for text in texts]] = 0
        return [row.tobytes() for row in vectors.astype(np.float16)]


def _space_of(probed: Floats) -> tuple[str, Floats, Floats]:
    for path in sorted(SPACES.glob("*.safetensors")):
        stored = {name: each.astype(np.float32) for name, each in load_file(path).items()}
        known = stored["probed"]
        if known.shape == probed.shape and np.vecdot(known, probed).min() > _ALIKE:
            return SHARED_SPACE, stored["centre"], stored["map"]
    # NumPy promises that this older generator's numbers will never change.
    projection = np.random.RandomState(0).standard_normal((probed.shape[1], WIDTH))
    return "own-1", probed.mean(0), projection.astype(np.float32)


@cache
def load_encoder(setting: str | None) -> Encoder:
    """All of a process's policies share it. Raises `EncoderUnavailable`."""
    if setting is None:
        return static_encoder()
    model = Transformer(setting)
    return TransformerEncoder(setting, model.embed, model.checksum)
