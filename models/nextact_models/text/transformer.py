"""Finds a sentence transformer by hub name or folder, and runs it from ONNX or safetensors."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from zlib import crc32

import numpy as np
from tokenizers import Tokenizer

from nextact_models.text.arrays import Floats, Ints, unit_rows

_MOST_TOKENS = 64
_TOKENS_A_BATCH = 1024
_EXTRA = ("huggingface_hub", "onnxruntime", "transformers")
_SETTINGS = ("tokenizer.json", "config.json", "1_Pooling/config.json")
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
"""ONNX comes first, because it loads and answers sooner."""


class EncoderUnavailable(Exception):
    """The message tells the user what to install or correct."""


class Transformer:
    """No code that comes with a model is run, and no pickle is read."""

    def __init__(self, setting: str) -> None:
        if not all(map(find_spec, _EXTRA)):
            raise EncoderUnavailable(
                f"the encoder {setting!r} needs the transformer extra: "
                'run pip install ".[transformer]" in a clone of nextact'
            )
        try:
            self._load(Path(setting) if Path(setting).is_dir() else _fetch(setting))
            self.embed(["Hello"])
        except Exception as error:  # Four libraries fail here, and some with a bare Exception.
            raise EncoderUnavailable(
                f"{setting!r} is not a folder or a hub model that can be loaded: {error}"
            ) from error

    def embed(self, texts: Sequence[str]) -> Floats:
        """A row of length 1 for each text. Texts of equal length run together, without padding."""
        tokens = [self.tokenizer.encode(text).ids or [0] for text in texts]
        order = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
        parts = []
        for length, run in groupby((tokens[index] for index in order), len):
            ids, step = np.array(list(run), np.int64), _TOKENS_A_BATCH // length
            for start in range(0, len(ids), step):
                states = self._run(ids[start : start + step])
                parts.append(states[:, 0].copy() if self._by_first_token else states.mean(1))
        return unit_rows(np.concatenate(parts, dtype=np.float32)[np.argsort(order)])

    def _load(self, folder: Path) -> None:
        weights = _weights_in(folder)
        if weights is None:
            raise FileNotFoundError(f"it needs tokenizer.json and one of {', '.join(_WEIGHTS)}")
        self.checksum = 0
        """Of the weights."""
        with weights.open("rb") as file:
            while block := file.read(1 << 20):
                self.checksum = crc32(block, self.checksum)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MOST_TOKENS)
        pooling = folder / "1_Pooling" / "config.json"
        stated = json.loads(pooling.read_bytes()) if pooling.exists() else {}
        self._by_first_token = bool(stated.get("pooling_mode_cls_token"))
        self._run = _with_onnx(weights) if weights.suffix == ".onnx" else _with_torch(folder)


def _weights_in(folder: Path) -> Path | None:
    found = (folder / name for name in _WEIGHTS if (folder / name).exists())
    return next(found, None) if (folder / "tokenizer.json").exists() else None


def _fetch(name: str) -> Path:
    """A model in the hub's cache is used as it is, so it neither changes nor needs a network."""
    from huggingface_hub import list_repo_files, snapshot_download

    with suppress(OSError):
        cached = Path(snapshot_download(name, local_files_only=True, allow_patterns=_SETTINGS[0]))
        if _weights_in(cached):
            return cached
    offered = list_repo_files(name)
    weights = [each for each in _WEIGHTS if each in offered][:1]
    return Path(snapshot_download(name, allow_patterns=[*_SETTINGS, *weights]))


def _with_onnx(weights: Path) -> Callable[[Ints], Floats]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)  # 0: every core.
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]

    def run(ids: Ints) -> Floats:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        states: Floats = session.run(None, {name: given[name] for name in wanted})[0]
        # Some exports pool by themselves.
        return states.reshape(len(ids), -1, states.shape[-1])

    return run


def _with_torch(folder: Path) -> Callable[[Ints], Floats]:
    import torch
    import transformers

    quieten: Callable[[], None] = transformers.logging.disable_progress_bar
    quieten()
    model = transformers.AutoModel.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
    ).eval()

    def run(ids: Ints) -> Floats:
        with torch.inference_mode():
            states: Floats = model(input_ids=torch.from_numpy(ids)).last_hidden_state.numpy()
        return states

    return run
