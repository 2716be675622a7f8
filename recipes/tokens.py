"""Distils all-MiniLM-L6-v2 into the static token table.

A token's row starts as the teacher's vector for that token alone, which covers the words that our
few dialogues lack. One linear map and a weight for each token then turn the sums of rows toward the
teacher's vectors for whole texts, and the rows that occur are corrected one by one.
"""

import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from tokenizers import Tokenizer
from torch.nn.functional import normalize

from nextact_models.text.arrays import Bags, Floats, offsets_of, unit_rows
from nextact_models.text.encoder import FILES, SPELLINGS, WIDTH, tokens_of
from nextact_models.text.transformer import Transformer
from nextact_models.text.words import split
from recipes.corpus import utterances
from recipes.spaces import MINILM

_STEPS = 400
_PIECE = 0.5
"""The first weight of a token that continues a word, and of a run of letters."""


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
    width = SPELLINGS + tokenizer.get_vocab_size()
    return Bags(columns, np.ones(len(columns), np.float32), offsets, width)


def _distil(start: Floats, bags: Bags, wanted: Floats) -> Floats:
    """Rows near `start`, whose sums point the way of the wanted vectors."""
    base, targets = torch.from_numpy(start), torch.from_numpy(wanted)
    turn = torch.eye(WIDTH, requires_grad=True)
    weights = torch.zeros(len(base), 1, requires_grad=True)
    corrections = torch.zeros_like(base, requires_grad=True)
    rates = ((turn, 2e-3), (weights, 3e-2), (corrections, 2e-3))
    groups = [{"params": [each], "lr": rate} for each, rate in rates]
    optimiser = torch.optim.Adam(groups, eps=1e-6, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, _STEPS)
    random = np.random.default_rng(0)
    for _ in range(_STEPS):
        rows = random.integers(len(targets), size=2048)
        vectors = normalize(bags[rows].times(base * weights.exp() + corrections) @ turn)
        optimiser.zero_grad()
        (1 - (vectors * targets[rows]).sum(1).mean()).backward()
        optimiser.step()
        schedule.step()
    return ((base * weights.exp() + corrections) @ turn).detach().numpy()


def build(folder: Path) -> None:
    teacher = Transformer(MINILM)
    tokenizer, texts = Tokenizer.from_str(teacher.tokenizer.to_str()), utterances(folder)
    vectors = teacher.embed(texts)
    vectors -= vectors.mean(0)
    components = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :WIDTH]

    tokens = [tokenizer.id_to_token(index) for index in range(tokenizer.get_vocab_size())]
    used = np.array([token.isascii() and not token.startswith("[unused") for token in tokens])
    alone = teacher.embed([token.removeprefix("##") for token in np.array(tokens)[used].tolist()])
    rows = np.zeros((len(tokens), WIDTH), np.float32)
    rows[used] = unit_rows((alone - alone.mean(0)) @ components)
    rows[[token.startswith("##") for token in tokens]] *= _PIECE
    drawn = np.random.default_rng(0).standard_normal((SPELLINGS, WIDTH), np.float32)
    start = np.vstack((_PIECE * unit_rows(drawn), rows))

    table = _distil(start, _token_bags(texts, tokenizer), unit_rows(vectors @ components))
    save_file(quantised(table), FILES / "tokens.safetensors")
    (FILES / "tokenizer.json.gz").write_bytes(gzip.compress(tokenizer.to_str().encode(), mtime=0))
