"""A module's parameters, buffers and optimiser state, when several workers hold them."""

import pytest
import torch
from safetensors.torch import load_file, load_model
from torch import nn

from quadriga import Trainer
from tests.support.own_models import VOCABULARY, Tagger, pad, token_rows
from tests.support.plain_loop import (
    STEPS,
    assert_same_logits,
    assert_same_weights,
    outputs_of,
    train_both,
    whole_set,
)
from tests.support.stock_models import rows_for, stock_model

pytestmark = pytest.mark.usefixtures("sim_by_name")


def tied_tagger():
    model = Tagger()
    model.head = nn.Linear(8, VOCABULARY)
    model.head.weight = model.embedding.weight
    model.unused = nn.Linear(3, 3)
    return model


@pytest.mark.parametrize("devices", ["cpu,cpu", "sim:0,sim:1,sim:2"])
def test_zero1_with_tied_and_unused_weights(tmp_path, devices):
    model = tied_tagger()
    settings = {"strategy": "zero1", "max_grad_norm": 0.01, "devices": devices}
    train_both(tmp_path, model, token_rows(), **settings).save_model()
    assert model.head.weight is model.embedding.weight
    assert {parameter.device.type for parameter in model.parameters()} == {"cpu"}
    reloaded = tied_tagger()
    load_model(reloaded, tmp_path / "model.safetensors", strict=False)
    assert_same_weights(reloaded, model)


def test_zero1_on_the_tuned_path(tmp_path):
    model, rows = stock_model("gpt2", "causal"), rows_for("causal")
    assert train_both(tmp_path, model, rows, strategy="zero1", devices="cpu,cpu").on_tuned_path


class Branching(Tagger):
    """Only the longest row uses `extra`, so that most pieces give it no gradient."""

    def __init__(self):
        super().__init__()
        self.extra = nn.Parameter(torch.ones(5))

    def forward(self, input_ids, attention_mask, labels):
        logits, long = self.scores(input_ids), attention_mask.sum(1) == 17
        if long.any():
            logits = torch.where(long[:, None, None], logits * self.extra, logits)
        return self.loss(logits, attention_mask, labels)


def test_a_parameter_that_one_worker_uses(tmp_path):
    model = Branching()
    train_both(tmp_path, model, token_rows(), devices="cpu,cpu,cpu")
    assert (model.extra != 1).all()


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.norm = nn.BatchNorm1d(3)
        self.head = nn.Linear(3, 2)

    def forward(self, features, labels):
        logits = self.head(self.norm(features))
        return nn.functional.cross_entropy(logits, labels), logits


POINTS = [{"features": [i + 1.0, i * i / 9, (-1.0) ** i], "labels": i % 2} for i in range(8)]


def test_batch_norm_sees_the_training_steps_alone(tmp_path):
    """Not the trial that finds the loss's weighting."""
    model = Normalised()
    train_both(tmp_path, model, POINTS, per_device_train_batch_size=len(POINTS))
    assert model.norm.num_batches_tracked == STEPS


@pytest.mark.parametrize("devices", ["cpu,cpu", "sim:0,sim:1"])
def test_every_worker_evaluates_with_the_models_buffers(tmp_path, devices):
    model = Normalised()
    args = whole_set(tmp_path, POINTS, per_device_train_batch_size=4, devices=devices)
    trainer = Trainer(
        model=model, args=args, train_dataset=POINTS, eval_dataset=POINTS, data_collator=pad
    )
    trainer.train()
    assert model.norm.running_mean[0] > 0.5
    logits = outputs_of(model, pad(POINTS))[1]
    assert_same_logits(trainer.predict(POINTS).predictions, logits, torch.ones(8).bool())
    trainer.save_model()
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), dict(model.state_dict()))
