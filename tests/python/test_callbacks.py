"""transformers' callbacks: their events, once whatever the devices, and their control flags."""

import copy

import pytest
import torch
from transformers import EarlyStoppingCallback, TrainerCallback

from quadriga import Trainer
from tests.support.own_models import Tagger, pad, token_rows
from tests.support.plain_loop import arguments, history
from tests.support.stock_models import stock_model

ROWS = token_rows(8)
EVENTS = "init_end train_begin epoch_begin step_begin step_end epoch_end train_end".split()
EVENTS += "log evaluate save predict".split()


class Recorder(TrainerCallback):
    """Notes each event with its step, and sets the flags that `requests` has for a step's end."""

    def __init__(self, requests=None):
        self.events, self.logs, self.requests = [], [], requests or {}
        for name in EVENTS:
            setattr(self, f"on_{name}", self.handler(name))

    def handler(self, name):
        def handle(args, state, control, **given):
            self.events.append(f"{name} {state.global_step}")
            if name == "log":
                self.logs.append(dict(given["logs"]))
            if name == "step_end" and state.global_step in self.requests:
                setattr(control, self.requests[state.global_step], True)

        return handle

    def steps_of(self, name):
        return [int(event.split()[1]) for event in self.events if event.split()[0] == name]


def trainer_for(folder, callbacks, model=None, compute_metrics=None, **settings):
    return Trainer(
        model=model or Tagger(),
        args=arguments(folder, **{"global_batch_size": 4, "devices": "cpu,cpu"} | settings),
        train_dataset=ROWS,
        eval_dataset=ROWS,
        data_collator=pad,
        compute_metrics=compute_metrics,
        callbacks=callbacks,
    )


@pytest.mark.parametrize("make", [Tagger, stock_model])
def test_events_in_the_order_of_transformers(tmp_path, make):
    recorder = Recorder()
    each_epoch = {"eval_strategy": "epoch", "save_strategy": "epoch", "logging_steps": 2}
    trainer = trainer_for(tmp_path, [recorder], make(), num_train_epochs=2, **each_epoch)
    trainer.train()
    trainer.predict(ROWS)

    expected = ["init_end 0", "train_begin 0"]
    for start, middle, end in [(0, 1, 2), (2, 3, 4)]:
        expected += [f"epoch_begin {start}", f"step_begin {start}", f"step_end {middle}"]
        expected += [f"step_begin {middle}"]
        expected += [f"{name} {end}" for name in "step_end log epoch_end log evaluate save".split()]
    assert recorder.events == [*expected, "log 4", "train_end 4", "predict 4"]
    assert [row["loss"] for row in recorder.logs if "loss" in row] == history(trainer)["loss"]
    assert [row["epoch"] for row in recorder.logs if "eval_loss" in row] == [1, 2]
    assert "train_runtime" in recorder.logs[-1]
    assert (trainer.state.max_steps, trainer.state.epoch) == (4, 2)


def test_control_flags(tmp_path):
    flags = ["should_log", "should_evaluate", "should_save", "should_training_stop"]
    recorder = Recorder(dict(enumerate(flags, start=1)))
    trainer = trainer_for(tmp_path, [recorder], max_steps=20, logging_steps=100)
    assert trainer.train().global_step == 4
    log = trainer.state.log_history
    assert [row["step"] for row in log if "loss" in row][0] == 1
    assert [row["step"] for row in log if "eval_loss" in row] == [2]
    assert recorder.steps_of("save") == [3]
    assert [path.name for path in tmp_path.glob("checkpoint-*")] == ["checkpoint-3"]


def test_an_epoch_cut_short(tmp_path):
    recorder = Recorder({1: "should_epoch_stop"})
    trainer_for(tmp_path, [recorder], num_train_epochs=2).train()
    assert recorder.steps_of("epoch_end")[:2] == [1, 3]


@pytest.mark.parametrize("make", [Tagger, stock_model])
def test_early_stopping_and_the_best_model(tmp_path, make):
    """A callback is given the model with the weights of the moment, on the tuned path too."""
    scores, weights = iter([0.2, 0.7, 0.6, 0.5, 0.9]), []

    class Snapshots(TrainerCallback):
        def on_evaluate(self, args, state, control, model, **_):
            weights.append(copy.deepcopy(model.state_dict()))

    trainer = trainer_for(
        tmp_path,
        [EarlyStoppingCallback(early_stopping_patience=2), Snapshots],
        make(),
        lambda _: {"score": next(scores)},
        num_train_epochs=5,
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
        metric_for_best_model="score",
    )
    assert trainer.train().global_step == 8
    assert trainer.state.best_metric == 0.7
    assert trainer.state.best_model_checkpoint == str(tmp_path / "checkpoint-4")
    torch.testing.assert_close(trainer.model.state_dict(), weights[1], rtol=0, atol=0)
    assert not any(torch.equal(weights[1][key], weights[3][key]) for key in list(weights[1])[-2:])
