"""Distils all-MiniLM-L6-v2 into the static token table.

The table starts from WordLlama's, which knows the tokens that our few dialogues lack. One linear
map turns every row toward the teacher, and the rows that occur are then corrected one by one.
"""

import gzip
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load, save_file
from tokenizers import Tokenizer
from torch.nn.functional import normalize

from nextact_models.text.arrays import Bags, Floats, offsets_of
from nextact_models.text.encoder import FILES, WIDTH, tokens_of
from nextact_models.text.transformer import Transformer
from nextact_models.text.words import split
from recipes.corpus import utterances
from recipes.spaces import MINILM


def quantised(table: Floats) -> dict[str, np.ndarray]:
    """A byte for each value, and a scale for each row."""
    scales = np.abs(table).max(1) / 127 + np.float32(1e-9)
    return {"rows": np.round(table / scales[:, None]).astype(np.int8), "scales": scales}


def _token_bags(texts: Sequence[str], tokenizer: Tokenizer) -> Bags:
    words = [split(text)[:64] for text in texts]
    known = {word: tokens_of(word, tokenizer) for word in {w for each in words for w in each}}
    rows = [[token for word in each for token in known[word]] for each in words]
    columns = np.array([token for row in rows for token in row])
    offsets = offsets_of([len(row) for row in rows])
    return Bags(columns, np.ones(len(columns), np.float32), offsets, tokenizer.get_vocab_size())


def distil(base: Floats, bags: Bags, targets: Floats, steps: int = 500) -> Floats:
    """Rows whose sums point the way of the targets' leading principal components."""
    centred = torch.from_numpy(targets - targets.mean(0))
    components = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, :WIDTH]
    wanted, start = normalize(centred @ components), torch.from_numpy(base / 10)
    sums = bags.times(start)
    turn = torch.linalg.lstsq(normalize(sums), wanted, driver="gelsd").solution.requires_grad_()
    corrections = torch.zeros(len(base), WIDTH, requires_grad=True)
    groups = [{"params": [turn], "lr": 2e-3}, {"params": [corrections], "lr": 4e-3}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    random = np.random.default_rng(0)
    for _ in range(steps):
        rows = random.integers(len(targets), size=2048)
        vectors = normalize(sums[rows] @ turn + bags[rows].times(corrections))
        optimiser.zero_grad()
        (1 - (vectors * wanted[rows]).sum(1).mean()).backward()
        optimiser.step()
        schedule.step()
    return (start @ turn + corrections).detach().numpy()


def build(folder: Path, wheel: Path) -> None:
    """The wheel is read as an archive, since importing WordLlama reconfigures logging."""
    with zipfile.ZipFile(wheel) as archive:
        weights = load(archive.read("wordllama/weights/l2_supercat_256.safetensors"))
        settings = json.loads(
            archive.read("wordllama/tokenizers/l2_supercat_tokenizer_config.json")
        )
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    vocabulary = {token[1:].lower() for token in tokenizer.get_vocab() if token[0] == "▁"}
    texts = utterances(folder) + sorted(word for word in vocabulary if word.isalpha())
    base = weights["embedding.weight"].astype(np.float32)
    table = distil(base, _token_bags(texts, tokenizer), Transformer(MINILM).embed(texts))
    save_file(quantised(table), FILES / "tokens.safetensors")
    (FILES / "tokenizer.json.gz").write_bytes(gzip.compress(json.dumps(settings).encode(), mtime=0))
