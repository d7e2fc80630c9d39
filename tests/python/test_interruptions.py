"""Training among other things: threads, Ctrl-C and the user's own exceptions."""

import os
import signal
import threading
import time
import traceback

import pytest
from transformers import TrainerCallback

from quadriga import Trainer
from tests.support.own_models import Tagger, pad, token_rows
from tests.support.plain_loop import arguments, assert_same_history, history, train_both
from tests.support.stock_models import stock_model

pytestmark = pytest.mark.usefixtures("sim_by_name")

ROWS = token_rows(10)


class AfterStep(TrainerCallback):
    def __init__(self, step, action):
        self.step, self.action = step, action

    def on_step_end(self, args, state, control, **_):
        if state.global_step == self.step:
            self.action()


def trainer_for(folder, model, devices="cpu,cpu", **more):
    args = arguments(folder, global_batch_size=4, max_steps=8, devices=devices)
    return Trainer(model=model, args=args, train_dataset=ROWS, **{"data_collator": pad} | more)


def test_another_thread_runs_during_a_step(tmp_path):
    """A step on the tuned path is some 0.2 s of C++, with Python for a moment at either end."""
    ticks, marks, done = [], [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    class Marks(TrainerCallback):
        def on_step_begin(self, args, state, control, **_):
            marks.append(len(ticks))

        on_step_end = on_step_begin

    model = stock_model(hidden_size=256, intermediate_size=1024)
    rows = [{"input_ids": [5] * 128, "attention_mask": [1] * 128, "labels": [0] * 128}] * 16
    args = arguments(tmp_path, per_device_train_batch_size=16, max_steps=1)
    trainer = Trainer(
        model=model, args=args, train_dataset=rows, data_collator=pad, callbacks=[Marks]
    )
    thread = threading.Thread(target=tick)
    thread.start()
    try:
        trainer.train()
    finally:
        done.set()
        thread.join()
    assert trainer.on_tuned_path
    assert marks[1] - marks[0] >= 10


@pytest.fixture
def ctrl_c():
    """With Python's usual handler, which a process started in the background lacks."""

    def press():
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.2)  # or the remaining steps might be over before anything looks

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield press
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(("make", "devices"), [(Tagger, "cpu,cpu"), (stock_model, "cpu")])
def test_ctrl_c_saves_and_raises(tmp_path, ctrl_c, make, devices):
    unbroken = trainer_for(tmp_path / "unbroken", make(), devices)
    unbroken.train()
    stopped = trainer_for(tmp_path / "out", make(), devices, callbacks=[AfterStep(4, ctrl_c)])
    with pytest.raises(KeyboardInterrupt):
        stopped.train()
    (saved,) = (tmp_path / "out").glob("checkpoint-*")
    assert saved.name in ("checkpoint-4", "checkpoint-5")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

    resumed = trainer_for(tmp_path / "out", make(), devices)
    try:
        resumed.train(resume_from_checkpoint=True)
    except KeyboardInterrupt:  # which would end the whole of pytest
        pytest.fail("the Ctrl-C of one run stopped the next")
    assert_same_history(history(resumed), history(unbroken))


class Mistake(Exception):
    pass


def faulty_line():
    raise Mistake("the user's own words")


def assert_reaches_the_caller(call):
    with pytest.raises(Mistake, match="the user's own words") as caught:
        call()
    assert "faulty_line" in [frame.name for frame in traceback.extract_tb(caught.tb)]


def test_an_exception_on_the_second_worker(tmp_path):
    model, armed = Tagger(), threading.Event()

    def hook(module, inputs):
        if armed.is_set() and str(module.weight.device) == "sim:1":
            faulty_line()

    model.head.register_forward_pre_hook(hook)
    callbacks = [AfterStep(1, armed.set)]
    trainer = trainer_for(tmp_path / "failed", model, "sim:0,sim:1", callbacks=callbacks)
    assert_reaches_the_caller(trainer.train)

    armed.clear()
    assert {parameter.device.type for parameter in model.parameters()} == {"cpu"}
    train_both(tmp_path / "again", model, ROWS, devices="sim:0,sim:1")


def test_an_exception_in_a_callback_on_the_tuned_path(tmp_path):
    model = stock_model()
    trainer = trainer_for(tmp_path / "failed", model, callbacks=[AfterStep(2, faulty_line)])
    assert_reaches_the_caller(trainer.train)
    assert train_both(tmp_path / "again", model, ROWS).on_tuned_path


def test_an_exception_in_a_stream(tmp_path):
    def stream():
        yield from ROWS * 5
        faulty_line()

    args = arguments(tmp_path, global_batch_size=8, devices="cpu,cpu")
    trainer = Trainer(model=Tagger(), args=args, train_dataset=stream(), data_collator=pad)
    assert_reaches_the_caller(trainer.train)


def test_an_exception_in_the_metrics(tmp_path):
    trainer = trainer_for(tmp_path, Tagger(), compute_metrics=lambda _: faulty_line())
    assert_reaches_the_caller(lambda: trainer.evaluate(ROWS))
