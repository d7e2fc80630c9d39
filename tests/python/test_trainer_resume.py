"""A resumed run goes on as the unbroken one did. An epoch is 3 steps, and the break is after 4."""

import pytest
import torch
from transformers import TrainerCallback

from quadriga import Trainer, UserError
from tests.support.own_models import InOrder, Tagger, pad, token_rows
from tests.support.plain_loop import arguments, assert_same_history, assert_same_weights, history
from tests.support.stock_models import stock_model

pytestmark = pytest.mark.usefixtures("sim_by_name")

ROWS = token_rows(10)


def trainer_for(folder, model, data=ROWS, optimizers=lambda _: (None, None), **settings):
    saves = {"save_strategy": "steps", "save_steps": 4}
    args = arguments(folder, global_batch_size=4, max_steps=8, **saves | settings)
    return Trainer(
        model=model, args=args, train_dataset=data, data_collator=pad, optimizers=optimizers(model)
    )


def own_optimizers(model):
    optimizer = torch.optim.RMSprop(model.parameters(), lr=0.01, momentum=0.5)
    return optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 3, 0.5)


ZERO1 = {"strategy": "zero1", "devices": "cpu,cpu"}
OWN = {"optimizers": own_optimizers}
STREAM = {"data": InOrder(ROWS)}


@pytest.mark.parametrize(
    ("make", "before", "after"),
    [
        pytest.param(Tagger, {"devices": "cpu,cpu,cpu"}, {"devices": "sim:0,sim:1"}, id="devices"),
        pytest.param(Tagger, ZERO1, {}, id="from zero1"),
        pytest.param(Tagger, {}, ZERO1, id="to zero1"),
        pytest.param(Tagger, OWN, OWN | {"devices": "cpu,cpu"}, id="optimizers"),
        pytest.param(Tagger, STREAM, STREAM | {"devices": "cpu,cpu"}, id="iterable"),
        pytest.param(
            lambda: stock_model(dropout=0.1), {}, {"devices": "cpu,cpu"}, id="tuned, with dropout"
        ),
    ],
)
def test_from_a_named_checkpoint(tmp_path, make, before, after):
    unbroken = trainer_for(tmp_path / "first", make(), **before)
    unbroken.train()
    resumed, counter = trainer_for(tmp_path / "second", make(), **after), Steps()
    resumed.add_callback(counter)
    resumed.train(resume_from_checkpoint=str(tmp_path / "first" / "checkpoint-4"))
    assert counter.steps == [5, 6, 7, 8]
    assert_same_history(history(resumed), history(unbroken))
    assert_same_weights(resumed.model, unbroken.model)


class Steps(TrainerCallback):
    def __init__(self, stop_at=None):
        self.steps, self.stop_at = [], stop_at

    def on_step_end(self, args, state, control, **_):
        self.steps.append(state.global_step)
        control.should_training_stop |= state.global_step == self.stop_at


def test_from_the_latest_checkpoint_bit_for_bit(tmp_path):
    unbroken = trainer_for(tmp_path / "unbroken", Tagger())
    unbroken.train()
    stopped = trainer_for(tmp_path / "out", Tagger(), save_steps=2)
    stopped.add_callback(Steps(stop_at=4))
    stopped.train()

    resumed, counter = trainer_for(tmp_path / "out", Tagger(), save_steps=2), Steps()
    resumed.add_callback(counter)
    assert resumed.train(resume_from_checkpoint=True).global_step == 8
    assert counter.steps == [5, 6, 7, 8]
    assert history(resumed) == history(unbroken)
    found, expected = resumed.model.state_dict(), unbroken.model.state_dict()
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_only_when_asked(tmp_path):
    stopped = trainer_for(tmp_path, Tagger())
    stopped.add_callback(Steps(stop_at=4))
    stopped.train()
    with pytest.raises(UserError, match="overwrite_output_dir"):
        trainer_for(tmp_path, Tagger()).train()
    assert (tmp_path / "checkpoint-4").is_dir()

    again, counter = trainer_for(tmp_path, Tagger(), overwrite_output_dir=True), Steps()
    again.add_callback(counter)
    again.train()
    assert counter.steps == list(range(1, 9))


def test_nothing_to_resume(tmp_path):
    with pytest.raises(UserError, match="checkpoint"):
        trainer_for(tmp_path, Tagger()).train(resume_from_checkpoint=True)
