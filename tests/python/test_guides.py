"""Scripts written for transformers' Trainer, in guides/, where only the import names Quadriga."""

import runpy
from pathlib import Path

import pytest
import torch
from transformers import AutoTokenizer, set_seed

from tests.support.plain_loop import assert_same_logits, outputs_of
from tests.support.samples import sentences
from tests.support.stock_models import bert_checkpoint
from tests.support.texts import pairs, small_writer, write_records

GUIDES = Path(__file__).parent / "guides"
INPUTS = ("input_ids", "attention_mask", "token_type_ids", "labels", "label")
SENTENCES = sentences(27, most_parts=6)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


class Guide:
    """Runs a script, and checks what all have in common against the model that it saved."""

    def __init__(self, name, records):
        write_records(Path("train.jsonl"), records[:20])
        write_records(Path("test.jsonl"), records[20:])
        set_seed(0)
        self.script = runpy.run_path(str(GUIDES / f"{name}.py"))
        trainer, test = self.script["trainer"], self.script["data"]["test"]
        assert trainer.on_tuned_path

        self.model = type(trainer.model).from_pretrained("out")
        torch.testing.assert_close(self.model.state_dict(), trainer.model.state_dict())
        saved = AutoTokenizer.from_pretrained("out")
        assert saved.get_vocab() == self.script["tokenizer"].get_vocab()
        self.batch = trainer.data_collator([{k: r[k] for k in INPUTS if k in r} for r in test])
        self.expected = outputs_of(self.model, self.batch)

        losses = [row["eval_loss"] for row in trainer.state.log_history if "eval_loss" in row]
        assert len(losses) == len(list(Path("out").glob("checkpoint-*"))) == 2
        assert losses[0] != losses[1]
        self.metrics, self.predicted = trainer.evaluate(), trainer.predict(test)
        for loss in (min(losses), self.metrics["eval_loss"], self.predicted.metrics["test_loss"]):
            assert loss == pytest.approx(self.expected.loss.item(), rel=1e-4)

    def assert_metric(self, name, value):
        assert self.metrics[f"eval_{name}"] == pytest.approx(float(value))
        assert self.predicted.metrics[f"test_{name}"] == pytest.approx(float(value))


def test_token_classification(tmp_path):
    bert_checkpoint(tmp_path / "checkpoint")
    guide = Guide("token_classification", [{"tokens": w, "tags": t} for w, t in SENTENCES])
    logits, labels = guide.expected.logits, guide.batch["labels"]
    assert_same_logits(guide.predicted.predictions, logits, guide.batch["attention_mask"].bool())
    assert guide.predicted.label_ids.tolist() == labels.tolist()
    guide.assert_metric("accuracy", (logits.argmax(2) == labels)[labels != -100].double().mean())


def test_text_classification(tmp_path):
    bert_checkpoint(tmp_path / "checkpoint")
    records = [{"text": " ".join(w), "label": int("B-PER" in t)} for w, t in SENTENCES]
    guide = Guide("text_classification", records)
    logits, labels = guide.expected.logits, guide.batch["labels"]
    assert_same_logits(guide.predicted.predictions, logits, labels >= 0)
    assert guide.predicted.label_ids.tolist() == labels.tolist()
    guide.assert_metric("accuracy", (logits.argmax(1) == labels).double().mean())


def test_translation(tmp_path):
    small_writer(tmp_path / "checkpoint", "t5-1.1")
    guide = Guide("translation", [{"translation": {"en": a, "de": b}} for a, b in pairs(27)])
    inputs = {key: guide.batch[key] for key in ("input_ids", "attention_mask")}
    generated = guide.model.generate(**inputs, max_length=10).numpy()
    expected = guide.script["decode"](generated)
    assert any(expected)
    assert guide.script["decode"](guide.predicted.predictions) == expected
    score = guide.script["compute_metrics"]((generated, guide.batch["labels"].numpy()))
    guide.assert_metric("chrf", score["chrf"])


def test_causal_lm(tmp_path):
    small_writer(tmp_path / "checkpoint", "llama")
    guide = Guide("causal_lm", [{"text": " ".join(words)} for words, _ in SENTENCES])
    chosen, labels = guide.expected.logits.argmax(2), guide.batch["labels"]
    assert guide.predicted.predictions.tolist() == chosen.tolist()
    guide.assert_metric("accuracy", (chosen[:, :-1] == labels[:, 1:]).double().mean())
