"""A stock transformers model runs as Quadriga's own, and gets its weights back."""

import pytest
import torch

from tests.support.own_models import NO_LABEL, pad
from tests.support.plain_loop import assert_same_logits, outputs_of, train_both
from tests.support.stock_models import HEADS, rows_for, stock_model

pytestmark = pytest.mark.usefixtures("sim_by_name")


@pytest.mark.parametrize(
    ("family", "head", "devices"),
    [
        ("bert", "tags", "cpu"),
        ("roberta", "tags", "sim:0,sim:1"),
        ("bert", "class", "cpu,cpu,cpu"),
        ("distilbert", "class", "cpu"),
        ("t5", "seq2seq", "cpu,cpu"),
        ("bart", "seq2seq", "cpu"),
        ("gpt2", "causal", "cpu"),
        ("llama", "causal", "cpu,cpu"),
    ],
)
def test_against_the_loop(tmp_path, family, head, devices):
    model, rows = stock_model(family, head), rows_for(head)
    parameters = [id(parameter) for parameter in model.parameters()]
    trainer = train_both(tmp_path, model, rows, devices=devices)
    assert trainer.on_tuned_path
    assert trainer.model is model
    assert [id(parameter) for parameter in model.parameters()] == parameters  # ties included

    batch = pad(rows)
    expected, predicted = outputs_of(model, batch), trainer.predict(rows)
    logits = predicted.predictions
    masks = {"class": torch.ones(len(rows)), "seq2seq": batch["labels"] != NO_LABEL}
    mask = masks.get(head, batch["attention_mask"]).bool()
    assert_same_logits(logits[0] if isinstance(logits, tuple) else logits, expected.logits, mask)
    assert predicted.label_ids.tolist() == batch["labels"].tolist()
    assert predicted.metrics["test_loss"] == pytest.approx(expected.loss.item(), rel=1e-4)

    trainer.save_model()
    reloaded = HEADS[head].from_pretrained(tmp_path)
    torch.testing.assert_close(outputs_of(reloaded, batch).logits, expected.logits)


@pytest.mark.parametrize(
    ("labels", "label_of"),
    [(1, lambda i: i / 3), (3, lambda i: [float(i >> bit & 1) for bit in range(3)])],
    ids=["regression", "several labels"],
)
def test_the_labels_type_chooses_a_classifiers_loss(tmp_path, labels, label_of):
    rows = [row | {"labels": label_of(i)} for i, row in enumerate(rows_for("class"))]
    model = stock_model("bert", "class", num_labels=labels)
    assert train_both(tmp_path, model, rows).predict(rows).predictions.shape == (7, labels)


def test_pairs_keep_their_token_types(tmp_path):
    rows = rows_for("class")
    for row in rows:
        row["token_type_ids"] = [0] * 3 + [1] * (len(row["input_ids"]) - 3)
    assert train_both(tmp_path, stock_model("bert", "class"), rows).on_tuned_path


def test_can_be_turned_off(tmp_path):
    model, rows = stock_model("gpt2", "causal"), rows_for("causal")
    trainer = train_both(tmp_path, model, rows, tuned_path=False, devices="cpu,cpu")
    assert (trainer.on_tuned_path, trainer.loss_reduction) == (False, "shifted_labels")
