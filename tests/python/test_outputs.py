"""Whatever forward returns comes back once for each example, in the input's order."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from transformers.utils import ModelOutput

from quadriga import EvalPrediction, Trainer
from tests.support.own_models import NO_LABEL, Tagger, chunks, pad, token_rows
from tests.support.plain_loop import arguments, outputs_of, train_both

pytestmark = pytest.mark.usefixtures("sim_by_name")

ROWS = token_rows()


@dataclass
class Tagged(ModelOutput):
    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    attentions: torch.Tensor | None = None
    kept: list | None = None
    text: list | None = None
    note: list | None = None


FORMS = {
    "tuple": lambda **fields: tuple(fields.values()),
    "list": lambda **fields: list(fields.values()),
    "dict": dict,
    "ModelOutput": Tagged,
}


def extras(ids):
    """Of one example: a list that may be empty, a string, and a value that may be None."""
    return ids[5:], f"starts with {ids[0]}", None if len(ids) % 3 else {"last": ids[-1]}


class Talkative(Tagger):
    def __init__(self, form):
        super().__init__()
        self.form = form

    def forward(self, input_ids, attention_mask, labels):
        lengths = attention_mask.sum(1).tolist()
        rows = [extras(ids[:n]) for ids, n in zip(input_ids.tolist(), lengths, strict=True)]
        kept, text, note = map(list, zip(*rows, strict=True))
        result = super().forward(input_ids, attention_mask, labels)
        return self.form(**result, kept=kept, text=text, note=note)


def padded_logits(model):
    """As evaluation joins them: batches of 2, each filled up to the longest of all."""
    longest = max(len(row["input_ids"]) for row in ROWS)
    parts = [model.scores(pad(rows)["input_ids"]).detach() for rows in chunks(ROWS, 2)]
    gaps = [(0, 0, 0, longest - part.shape[1]) for part in parts]
    filled = zip(parts, gaps, strict=True)
    return torch.cat([torch.nn.functional.pad(*one, value=NO_LABEL) for one in filled]).numpy()


@pytest.mark.parametrize(
    ("form", "devices"),
    [
        ("tuple", "cpu"),
        ("list", "cpu,cpu"),
        ("dict", "sim:0,sim:1"),
        ("ModelOutput", "cpu,cpu,cpu"),
    ],
)
def test_several_outputs(tmp_path, form, devices):
    model = Talkative(FORMS[form])
    predicted = train_both(tmp_path, model, ROWS, devices=devices).predict(ROWS)
    assert isinstance(predicted.predictions, tuple)
    logits, *others = predicted.predictions
    assert isinstance(logits, np.ndarray)
    np.testing.assert_allclose(logits, padded_logits(model), atol=1e-5)
    expected = zip(*(extras(row["input_ids"]) for row in ROWS), strict=True)
    assert others == list(map(list, expected))
    assert predicted.label_ids.tolist() == pad(ROWS)["labels"].tolist()


def test_a_loss_alone(tmp_path):
    model = Talkative(lambda loss, **_: loss)
    metrics = train_both(tmp_path, model, ROWS, devices="cpu,cpu").evaluate(ROWS)
    assert metrics["eval_loss"] == pytest.approx(outputs_of(model, pad(ROWS)).item(), rel=1e-5)


def test_lists_of_equal_lengths_stay_lists(tmp_path):
    """Two lists of two look like a table, which might be cut along either side."""
    model = Talkative(lambda loss, text, **_: (loss, [[one, one.upper()] for one in text]))
    trainer = Trainer(model=model, args=arguments(tmp_path, devices="cpu,cpu"), data_collator=pad)
    assert trainer.predict(ROWS[:4]).predictions == outputs_of(model, pad(ROWS[:4]))[1]


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu,cpu"])
def test_metrics_see_all_examples_once(tmp_path, devices):
    model, calls = Tagger(), []

    def compute_metrics(prediction):
        calls.append(prediction)
        return {"rows": len(prediction.predictions)}

    trainer = Trainer(
        model=model,
        args=arguments(tmp_path, devices=devices),
        eval_dataset=ROWS,
        data_collator=pad,
        compute_metrics=compute_metrics,
        preprocess_logits_for_metrics=lambda logits, labels: logits.argmax(-1),
    )
    metrics = trainer.evaluate(metric_key_prefix="dev")
    (prediction,) = calls
    assert isinstance(prediction, EvalPrediction)
    batch = pad(ROWS)
    expected, mask = outputs_of(model, batch), batch["attention_mask"].bool()
    assert prediction.predictions[mask].tolist() == expected["logits"].argmax(-1)[mask].tolist()
    assert prediction.label_ids.tolist() == batch["labels"].tolist()
    assert metrics["dev_rows"] == len(ROWS)
    assert metrics["dev_loss"] == pytest.approx(expected["loss"].item(), rel=1e-5)
