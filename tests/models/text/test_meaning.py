import json
import shutil
import string

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from benchmarks.replies.everyday import win_rates
from benchmarks.server import train as train_on
from benchmarks.server import wait_settled
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import CorruptWeights, Scorer
from nextact_models.text import meaning, transformer
from nextact_models.text.meaning import SHARED_SPACE, WIDTH, TransformerEncoder, load_encoder
from nextact_models.text.transformer import EncoderUnavailable

SITUATION = Situation([Message("user", "Which one?")], [Candidate("Red."), Candidate("Blue.")])


def save_tiny_model(folder, seed):
    from transformers import BertConfig, BertModel

    letters = string.ascii_lowercase
    tokens = ["[UNK]", "[CLS]", *letters, *(f"##{each}" for each in letters)]
    tokenizer = Tokenizer(models.WordPiece({each: at for at, each in enumerate(tokens)}))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", None, [("[CLS]", 1)])
    sizes = {"hidden_size": 48, "intermediate_size": 48, "num_attention_heads": 2}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = BertModel(BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes))
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"), seed=0)


def test_a_folder_encodes_any_text_whatever_its_batch(tiny):
    texts = ["a much longer text than the others", "", "short", "荷物 \ud800", "long " * 100_000]
    together = load_encoder(tiny).encode(texts).vectors
    assert together.shape == (5, WIDTH)
    assert np.linalg.norm(together, axis=1) == pytest.approx([1, 0, 1, 1, 1], abs=1e-2)
    model = transformer.Transformer(tiny)
    for text, row in zip(texts, together, strict=True):
        alone = TransformerEncoder(tiny, model.embed, 0).encode([text]).vectors[0]
        np.testing.assert_allclose(alone, row, atol=1e-3)


def test_recent_texts_are_embedded_once_and_old_ones_forgotten(tiny, monkeypatch):
    monkeypatch.setattr(meaning, "_CACHED_TEXTS", 2)
    model, asked = transformer.Transformer(tiny), []
    encoder = TransformerEncoder(tiny, lambda texts: asked.append(texts) or model.embed(texts), 0)
    for texts in (["a", "b", "a"], ["a", "c"], ["a", "b"]):
        encoder.encode(texts)
    assert asked[1:] == [["a", "b"], ["c"], ["b"]]


def test_day_one_is_sound_even_with_an_encoder_of_random_weights(tiny):
    starter = load_starter(tiny)
    assert min(win_rates(lambda each: starter.score([each]).q).values()) >= 0.75


def test_a_version_pins_the_encoder_that_it_was_trained_with(tiny):
    turns = [
        Turn(decision_id=str(n), situation=SITUATION, sent=0, labels={0: 1, 1: 5})
        for n in range(20)
    ]
    log = [Dialogue(id=turn.decision_id, turns=[turn]) for turn in turns]
    scorer = completed(train(log, TrainingConfig(encoder=tiny), None)).scorer
    weights, manifest = scorer.to_files()
    assert manifest["encoder_setting"] == tiny
    red, blue = Scorer.from_files(weights, manifest).score([SITUATION]).q
    assert [red, blue] == scorer.score([SITUATION]).q.tolist()
    assert blue > red + 1


def test_a_version_refuses_an_encoder_that_changed_or_went_away(tmp_path):
    folder = save_tiny_model(tmp_path / "model", seed=1)
    files = load_starter(folder).to_files()
    load_encoder.cache_clear()
    shutil.rmtree(folder)
    (tmp_path / "model").mkdir()
    with pytest.raises(CorruptWeights, match=r"needs tokenizer\.json"):
        Scorer.from_files(*files)
    save_tiny_model(tmp_path / "model", seed=2)
    with pytest.raises(CorruptWeights, match="has changed"):
        Scorer.from_files(*files)


def test_a_mistyped_folder_is_named(tmp_path):
    with pytest.raises(EncoderUnavailable, match="missing' is not a folder or a hub model"):
        load_encoder(str(tmp_path / "missing"))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    with pytest.raises(EncoderUnavailable, match=r"\[transformer\]"):
        load_encoder("some/model")


def test_an_onnx_copy_of_minilm_from_the_hub_gets_the_shipped_starter():
    starter = load_starter("Xenova/all-MiniLM-L6-v2")
    assert starter.network.encoder.name.startswith(SHARED_SPACE)
    assert "reply_sequel" in starter.network.blocks
    assert min(win_rates(lambda each: starter.score([each]).q).values()) >= 0.85


def test_a_change_of_encoder_retrains_while_the_old_version_serves(tiny, start_server):
    candidates = [{"text": "Red.", "label": 1}, {"text": "Blue.", "label": 5}]
    asking = {"role": "user", "content": "Which one?"}
    messages = [asking, {"role": "assistant", "candidates": candidates}]
    log = "\n".join(json.dumps({"id": n, "messages": messages}) for n in range(10))
    request = {"messages": [asking], "candidates": ["Red.", "Blue."], "explore": False}

    def served(server):
        answer = server.client.post("/v1/select", json=request | {"dry_run": True}).json()
        assert (answer["index"], answer["fallback"]) == (1, None)
        return answer["policy"]["version"]

    first = start_server(deadline_ms=60_000)
    first.client.post("/v1/dialogues", content=log).raise_for_status()
    assert train_on(first.client)["status"] == "succeeded"
    wait_settled(first.client)
    old = served(first)
    first.stop()

    second = start_server(deadline_ms=60_000, encoder=tiny)
    assert served(second) == old > 0
    wait_settled(second.client)
    assert served(second) > old
