"""Data without a length is taken in its own order, and no example is lost to the first trial."""

import itertools

import datasets
import pytest

from quadriga import Trainer
from tests.support.own_models import InOrder, Tagger, chunks, pad, token_rows
from tests.support.plain_loop import (
    arguments,
    assert_same_history,
    assert_same_logits,
    history,
    outputs_of,
    plain_loop,
)
from tests.support.stock_models import stock_model

ROWS = token_rows(10)
PASS = [pad(rows) for rows in chunks(ROWS, 4)]
SOURCES = {
    "torch": lambda: InOrder(ROWS),
    "datasets": lambda: datasets.Dataset.from_list(ROWS).to_iterable_dataset(),
    "generator": lambda: (row for row in ROWS),
}


def trained(folder, model, data, **settings):
    args = arguments(folder, global_batch_size=4, devices="cpu,cpu", **settings)
    trainer = Trainer(model=model, args=args, train_dataset=data, data_collator=pad)
    trainer.train()
    return trainer


@pytest.mark.parametrize(
    ("source", "make"),
    [("torch", Tagger), ("datasets", Tagger), ("generator", Tagger), ("generator", stock_model)],
)
def test_one_pass_without_max_steps(tmp_path, source, make):
    settings = {"num_train_epochs": 1, "lr_scheduler_type": "constant"}
    trainer = trained(tmp_path, make(), SOURCES[source](), **settings)
    assert_same_history(history(trainer), plain_loop(make(), PASS, kind="constant"))
    assert trainer.on_tuned_path == (make is stock_model)


def test_a_generator_with_the_default_schedule_and_epochs(tmp_path):
    """It can be neither counted nor read again, so it is one pass at a constant rate."""
    trainer = trained(tmp_path, Tagger(), SOURCES["generator"]())
    assert_same_history(history(trainer), plain_loop(Tagger(), PASS, kind="constant"))


@pytest.mark.parametrize("source", ["torch", "datasets"])
def test_read_again_until_max_steps(tmp_path, source):
    trainer = trained(tmp_path, Tagger(), SOURCES[source](), max_steps=7)
    assert_same_history(history(trainer), plain_loop(Tagger(), (PASS * 3)[:7]))


def test_a_generator_without_end(tmp_path):
    trainer = trained(tmp_path, Tagger(), (row for row in itertools.cycle(ROWS)), max_steps=5)
    batches = [pad(rows) for rows in chunks(ROWS * 2, 4)]
    assert_same_history(history(trainer), plain_loop(Tagger(), batches))


@pytest.mark.parametrize("source", ["torch", "generator"])
def test_predictions(tmp_path, source):
    model, batch = Tagger(), pad(ROWS)
    args = arguments(tmp_path, devices="cpu,cpu,cpu")
    predicted = Trainer(model=model, args=args, data_collator=pad).predict(SOURCES[source]())
    expected = outputs_of(model, batch)
    assert_same_logits(predicted.predictions, expected["logits"], batch["attention_mask"].bool())
    assert predicted.metrics["test_loss"] == pytest.approx(expected["loss"].item(), rel=1e-5)
