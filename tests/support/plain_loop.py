"""The oracle of the Python package: plain PyTorch, on each step's examples in one batch."""

import copy

import pytest
import torch
from transformers import get_scheduler

from quadriga import Trainer, TrainingArguments
from tests.support.own_models import pad
from tests.support.runs import assert_same_tensors, determined

RATE, DECAY, STEPS = 3e-3, 0.1, 3
LOGGED = ("loss", "grad_norm", "learning_rate")


def arguments(folder, **changes):
    """Every step is logged, and nothing is saved."""
    settings = {"devices": "cpu", "learning_rate": RATE, "weight_decay": DECAY, "logging_steps": 1}
    settings |= {"per_device_train_batch_size": 2, "per_device_eval_batch_size": 2}
    return TrainingArguments(str(folder), **settings | {"save_strategy": "no"} | changes)


def whole_set(folder, rows, **changes):
    """Each step is all of the rows, so that their order does not matter."""
    settings = {"global_batch_size": len(rows), "num_train_epochs": STEPS}
    return arguments(folder, **settings | changes)


def history(trainer):
    rows = [row for row in trainer.state.log_history if "loss" in row]
    return {key: [row[key] for row in rows] for key in LOGGED}


def own_loss(model, batch):
    result = model(**batch)
    if isinstance(result, dict):
        return result["loss"]
    return result if torch.is_tensor(result) else result[0]


def default_optimizer(model):
    groups = [{"params": [], "weight_decay": DECAY}, {"params": [], "weight_decay": 0}]
    for name, parameter in model.named_parameters():
        owner = model.get_submodule(name.rpartition(".")[0])
        groups["bias" in name or "Norm" in type(owner).__name__]["params"].append(parameter)
    return torch.optim.AdamW(groups, lr=RATE)


def plain_loop(model, batches, loss_of=own_loss, optimizers=(None, None), clip=1.0, kind="linear"):
    """Trains `model` for a step on each batch. Gives what `history` gives."""
    optimizer = optimizers[0] or default_optimizer(model)
    schedule = optimizers[1] or get_scheduler(kind, optimizer, 0, len(batches))
    rows = []
    model.train()
    for batch in batches:
        model.zero_grad()
        loss = loss_of(model, batch)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), clip)
        rows.append((loss.item(), norm.item(), optimizer.param_groups[0]["lr"]))
        optimizer.step()
        schedule.step()
    model.eval()
    return dict(zip(LOGGED, map(list, zip(*rows, strict=True)), strict=True))


def assert_same_history(found, expected, tolerance=1e-4):
    """With the gradients' norms, because Adam hides an error of scale from the losses."""
    for key in LOGGED:
        assert found[key] == pytest.approx(expected[key], rel=tolerance), key


def assert_same_weights(model, reference):
    """An update moves a tensor by some 1e-2 of its norm, and Adam magnifies rounding."""
    found, expected = (
        {name: tensor.double() for name, tensor in determined(one.state_dict()).items()}
        for one in (model, reference)
    )
    assert_same_tensors(found, expected, 3e-4)


def train_both(folder, model, rows, collator=pad, **settings):
    """Trains `model` with the trainer and a copy with the loop, and holds them to one result."""
    reference = copy.deepcopy(model)
    clip = settings.get("max_grad_norm", 1.0)
    expected = plain_loop(reference, [collator(rows)] * STEPS, clip=clip)
    args = whole_set(folder, rows, **settings)
    trainer = Trainer(model=model, args=args, train_dataset=rows, data_collator=collator)
    trainer.train()
    assert_same_history(history(trainer), expected)
    assert_same_weights(model, reference)
    return trainer


@torch.no_grad()
def outputs_of(model, batch):
    return model.eval()(**batch)


def assert_same_logits(predictions, logits, mask):
    """Where `mask` is set: what stands at the padding is of no use to anyone."""
    assert predictions.shape == logits.shape
    torch.testing.assert_close(torch.tensor(predictions)[mask], logits[mask], rtol=1e-4, atol=1e-4)
