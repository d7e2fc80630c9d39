"""What a user changes about a stock model or its trainer is honoured, on whichever path."""

import copy
from functools import partial

import peft
import pytest
import torch
from torch import nn

from quadriga import Trainer, UserError
from tests.support.own_models import CLASSES, VOCABULARY, Tagger, pad, token_rows
from tests.support.plain_loop import (
    STEPS,
    assert_same_history,
    assert_same_weights,
    history,
    outputs_of,
    plain_loop,
    train_both,
    whole_set,
)
from tests.support.stock_models import rows_for, stock_model

pytestmark = pytest.mark.usefixtures("sim_by_name")

ROWS = rows_for("tags")
BATCHES = [pad(ROWS)] * STEPS


def trained(model, folder, kind=Trainer, devices="cpu,cpu", **more):
    args = whole_set(folder, ROWS, devices=devices)
    trainer = kind(model=model, args=args, train_dataset=ROWS, data_collator=pad, **more)
    trainer.train()
    return trainer


def smoothed(logits, labels, reduction="mean"):
    return nn.functional.cross_entropy(
        logits.flatten(0, 1), labels.flatten(), label_smoothing=0.3, reduction=reduction
    )


def smoothed_loss(model, batch):
    return smoothed(model(**batch).logits, batch["labels"])


class Smoothing(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        loss = smoothed(outputs.logits, labels)
        return (loss, outputs) if return_outputs else loss


def test_compute_loss(tmp_path):
    model, reference = stock_model(), stock_model()
    trainer = trained(model, tmp_path, Smoothing)
    assert not trainer.on_tuned_path
    assert_same_history(history(trainer), plain_loop(reference, BATCHES, smoothed_loss))
    predicted = trainer.predict(ROWS)
    expected = smoothed_loss(reference, BATCHES[0]).item()
    assert predicted.metrics["test_loss"] == pytest.approx(expected, rel=1e-4)
    assert predicted.label_ids.tolist() == BATCHES[0]["labels"].tolist()


def test_compute_loss_func(tmp_path):
    def loss(outputs, labels, num_items_in_batch=None):
        if num_items_in_batch is None:
            return smoothed(outputs.logits, labels)
        return smoothed(outputs.logits, labels, "sum") / num_items_in_batch

    trainer = trained(stock_model(), tmp_path, compute_loss_func=loss)
    assert_same_history(history(trainer), plain_loop(stock_model(), BATCHES, smoothed_loss))


@pytest.mark.parametrize(
    ("scheduled", "devices"), [(False, "cpu"), (True, "cpu,cpu"), (True, "sim:0,sim:1")]
)
def test_optimizers(tmp_path, scheduled, devices):
    """Without a scheduler, the arguments' linear decay applies to each group's own rate."""

    def optimizers(model):
        groups = [{"params": model.bert.parameters()}]
        groups += [{"params": model.classifier.parameters(), "lr": 0.3}]
        optimizer = torch.optim.SGD(groups, lr=0.05, momentum=0.9)
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5) if scheduled else None
        return optimizer, schedule

    model, reference = stock_model(), stock_model()
    trainer = trained(model, tmp_path, devices=devices, optimizers=optimizers(model))
    expected = plain_loop(reference, BATCHES, optimizers=optimizers(reference))
    assert_same_history(history(trainer), expected)
    assert_same_weights(model, reference)


def forward_hook(model):
    model.bert.embeddings.register_forward_hook(lambda _, __, states: 2 * states)


def forward_pre_hook(model):
    model.classifier.register_forward_pre_hook(lambda _, inputs: (inputs[0].tanh(),))


def frozen_parts(model):
    model.bert.embeddings.requires_grad_(False)
    model.bert.encoder.layer[1].attention.self.query.weight.requires_grad_(False)


def linear_head(model):
    model.classifier = nn.Linear(24, CLASSES)


def deeper_head(model):
    model.classifier = nn.Sequential(nn.Linear(24, 8), nn.Tanh(), nn.Linear(8, CLASSES))


def fewer_layers(model):
    del model.bert.encoder.layer[1]


def other_activation(model):
    model.bert.encoder.layer[0].intermediate.intermediate_act_fn = nn.Tanh()


@pytest.mark.parametrize(
    "change",
    [
        forward_hook,
        forward_pre_hook,
        frozen_parts,
        linear_head,
        deeper_head,
        fewer_layers,
        other_activation,
    ],
)
def test_a_changed_model(tmp_path, change):
    model = stock_model()
    change(model)
    frozen = {name: p.clone() for name, p in model.named_parameters() if not p.requires_grad}
    train_both(tmp_path, model, ROWS, devices="cpu,cpu")
    assert {name for name, p in model.named_parameters() if not p.requires_grad} == set(frozen)
    assert all(torch.equal(model.get_parameter(name), value) for name, value in frozen.items())


def test_a_hook_on_a_gradient(tmp_path):
    """A copy of a tensor has none of its hooks."""
    model, reference = stock_model(), stock_model()
    for one in (model, reference):
        one.classifier.weight.register_hook(lambda gradient: 5 * gradient)
    assert_same_history(history(trained(model, tmp_path)), plain_loop(reference, BATCHES))


def test_resized_embeddings(tmp_path):
    model, rows = stock_model("gpt2", "causal"), rows_for("causal")
    model.resize_token_embeddings(VOCABULARY + 3, mean_resizing=False)
    for row in rows:
        row["input_ids"][-1] = row["labels"][-1] = VOCABULARY + 2
    train_both(tmp_path, model, rows).save_model()
    assert model.lm_head.weight is model.transformer.wte.weight
    assert len(type(model).from_pretrained(tmp_path).lm_head.weight) == VOCABULARY + 3


def set_dropout(model, probability):
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = probability
    return model


def test_dropout_turned_off_against_the_config(tmp_path):
    trainer = trained(set_dropout(stock_model(dropout=0.5), 0.0), tmp_path)
    assert_same_history(history(trainer), plain_loop(stock_model(), BATCHES))


def test_dropout_turned_on_against_the_config(tmp_path):
    trainer = trained(set_dropout(stock_model(), 0.5).eval(), tmp_path)
    without = plain_loop(stock_model(), BATCHES)
    assert history(trainer)["loss"] != pytest.approx(without["loss"], rel=1e-2)


def test_peft(tmp_path):
    rows = rows_for("causal")
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=2, init_lora_weights=False)
    model = peft.get_peft_model(stock_model("llama", "causal"), config)
    train_both(tmp_path, model, rows, devices="cpu,cpu").save_model()
    reloaded = peft.PeftModel.from_pretrained(stock_model("llama", "causal"), tmp_path)
    found, expected = (outputs_of(one, pad(rows)).logits for one in (reloaded, model))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("family", "head"), [("bert", "tags"), ("gpt2", "causal")])
def test_left_padding(tmp_path, family, head):
    """It moves the tokens' positions. One width keeps them the same in any piece."""
    model, rows = stock_model(family, head), rows_for(head)
    collator = partial(pad, width=20, left=True)
    metrics = train_both(tmp_path, model, rows, collator).evaluate(rows)
    expected = outputs_of(model, collator(rows)).loss.item()
    assert metrics["eval_loss"] == pytest.approx(expected, rel=1e-4)


def test_a_model_in_bf16(tmp_path):
    model = stock_model().to(torch.bfloat16)
    reference = copy.deepcopy(model).float()
    expected = plain_loop(reference, BATCHES)["loss"]
    trainer = trained(model, tmp_path)
    assert history(trainer)["loss"] == pytest.approx(expected, rel=1e-2)
    assert {parameter.dtype for parameter in model.parameters()} == {torch.bfloat16}
    final = outputs_of(reference, BATCHES[0]).loss.item()
    assert outputs_of(model, BATCHES[0]).loss.item() == pytest.approx(final, rel=1e-2)
    assert trainer.predict(ROWS).predictions.shape[::2] == (len(ROWS), CLASSES)


def test_a_copy_that_would_use_the_originals_weights_is_refused(tmp_path):
    model = Tagger()
    model.norm.register_forward_hook(lambda _, __, result: result * model.norm.weight)
    with pytest.raises(UserError, match="the original's norm.weight"):
        train_both(tmp_path, model, token_rows(), devices="cpu,cpu")
