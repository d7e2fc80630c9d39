"""A callback may read and change the model, wherever its weights are."""

import copy

import pytest
import torch

from quadriga import Trainer, TrainerCallback, UserError
from tests.support.own_models import Tagger, pad, token_rows
from tests.support.plain_loop import assert_same_history, assert_same_weights, history, whole_set
from tests.support.stock_models import stock_model

pytestmark = pytest.mark.usefixtures("sim_by_name")

ROWS = token_rows()
SPREAD = [
    {"devices": "cpu,cpu"},
    {"devices": "cpu,cpu", "strategy": "zero3"},
    {"devices": "sim:0,sim:1", "strategy": "pipeline"},
]


class Scaled(Tagger):
    scale = 1.0

    def scores(self, input_ids):
        return super().scores(input_ids) * self.scale


class Meddler(TrainerCallback):
    """Halves a matrix after each step, and evaluates after each epoch."""

    def __init__(self):
        self.losses = []

    def on_step_end(self, args, state, control, model, **_):
        next(model.parameters()).data.mul_(0.5)
        if isinstance(model, Scaled):
            model.scale = 1 + state.global_step

    def on_epoch_end(self, args, state, control, **_):
        self.losses.append(self.trainer.evaluate(ROWS)["eval_loss"])


def meddled(folder, model, **settings):
    meddler = Meddler()
    meddler.trainer = Trainer(
        model, whole_set(folder, ROWS, **settings), pad, ROWS, callbacks=[meddler]
    )
    meddler.trainer.train()
    return meddler


@pytest.mark.parametrize(
    ("make", "spread"), [(Scaled, SPREAD[0]), *((stock_model, s) for s in SPREAD)]
)
def test_what_a_callback_sees_and_writes_is_as_on_one_device(tmp_path, make, spread):
    model = make()
    twin = copy.deepcopy(model)
    alone, together = meddled(tmp_path, twin), meddled(tmp_path, model, **spread)
    assert len(set(alone.losses)) == 3
    assert together.losses == pytest.approx(alone.losses, rel=1e-4)
    assert_same_history(history(together.trainer), history(alone.trainer))
    assert_same_weights(model, twin)


def test_the_steps_so_far_outlive_a_callbacks_exception(tmp_path):
    class Failing(TrainerCallback):
        def on_step_end(self, *_, **__):
            raise ZeroDivisionError

    model = stock_model()
    first = model.classifier.weight.detach().clone()
    with pytest.raises(ZeroDivisionError):
        Trainer(
            model, whole_set(tmp_path, ROWS, **SPREAD[1]), pad, ROWS, callbacks=[Failing]
        ).train()
    assert not torch.equal(model.classifier.weight, first)


def test_a_setting_that_the_tuned_path_would_miss_is_refused(tmp_path):
    class Annealer(TrainerCallback):
        def on_step_end(self, *_, model, **__):
            model.dropout.p = 0.3

    trainer = Trainer(stock_model(), whole_set(tmp_path, ROWS), pad, ROWS, callbacks=[Annealer])
    with pytest.raises(UserError, match="dropout.p"):
        trainer.train()
