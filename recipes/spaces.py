"""Maps the vectors of known transformers into one space, so that they can share a starter."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import Ridge

from nextact_models.text.arrays import Floats
from nextact_models.text.meaning import PROBES, SPACES, WIDTH
from nextact_models.text.transformer import Transformer
from recipes.corpus import utterances

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_EVERY = 16


def build(folder: Path) -> None:
    """The multilingual model puts translations together, so a map fitted on English fits them."""
    texts = [*PROBES, *utterances(folder)[::_EVERY]]
    vectors = Transformer(MINILM).embed(texts)
    centred = vectors - vectors.mean(0)
    components = np.linalg.svd(centred, full_matrices=False).Vh[:WIDTH].T
    _save(MINILM, vectors, components)
    others = Transformer(MULTILINGUAL).embed(texts)
    _save(MULTILINGUAL, others, Ridge(0.1).fit(others, centred @ components).coef_.T)


def _save(model: str, vectors: Floats, onto: Floats) -> None:
    stored = {"probed": vectors[: len(PROBES)], "centre": vectors.mean(0), "map": onto}
    halves = {name: np.ascontiguousarray(each, np.float16) for name, each in stored.items()}
    SPACES.mkdir(exist_ok=True)
    save_file(halves, SPACES / f"{Path(model).name}.safetensors")
