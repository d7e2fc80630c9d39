"""quadriga.Trainer on XLA, against a plain loop on the CPU."""

import copy
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from quadriga import Trainer, TrainerCallback
from tests.support.own_models import InOrder, Tagger, chunks, pad, token_rows
from tests.support.plain_loop import (
    RATE,
    STEPS,
    arguments,
    assert_same_history,
    assert_same_logits,
    assert_same_weights,
    history,
    outputs_of,
    plain_loop,
    train_both,
    whole_set,
)
from tests.support.stock_models import HEADS, rows_for, stock_model

PADDED = partial(pad, width=17)


class Tied(Tagger):
    """With a buffer that forward replaces, and a parameter that it never uses."""

    def __init__(self):
        super().__init__()
        self.back = torch.nn.Linear(8, self.embedding.num_embeddings, bias=False)
        self.back.weight = self.embedding.weight
        self.idle = torch.nn.Parameter(torch.ones(3))
        self.register_buffer("has_run", torch.zeros(1))

    def scores(self, input_ids):
        self.has_run = torch.ones_like(self.has_run)
        return self.back(self.norm(self.embedding(input_ids)).tanh())


@pytest.mark.parametrize("cores", [1, 4])
def test_a_module_with_tied_weights(tmp_path, cores):
    model, rows = Tied(), token_rows()
    parameters = list(model.parameters())
    trainer = train_both(tmp_path, model, rows, PADDED, devices="xla", tpu_num_cores=cores)
    assert model.back.weight is model.embedding.weight
    assert all(now is before for now, before in zip(model.parameters(), parameters, strict=True))
    assert all(tensor.is_cpu for tensor in model.state_dict().values())

    batch = PADDED(rows)
    logits = outputs_of(model, batch)["logits"]
    assert_same_logits(trainer.predict(rows).predictions, logits, batch["attention_mask"].bool())


@pytest.mark.parametrize(("family", "head"), [("bert", "tags"), ("t5", "seq2seq")])
@pytest.mark.parametrize("tuned", [True, False])
def test_a_stock_model(tmp_path, family, head, tuned):
    stock_model(family, head).save_pretrained(tmp_path / "m")
    model = HEADS[head].from_pretrained(tmp_path / "m")  # only a loaded one picks kernels by device
    trainer = train_both(
        tmp_path / "out", model, rows_for(head), PADDED, devices="xla", tuned_path=tuned
    )
    assert trainer.on_tuned_path == tuned
    assert family != "t5" or model.lm_head.weight is model.shared.weight


def test_workers_do_not_collide_over_the_modules_first_values(tmp_path):
    """Unguarded, their reads end the process in about one start in ten."""

    class Stop(TrainerCallback):
        def on_train_begin(self, *_, **__):
            raise InterruptedError

    rows = rows_for("tags")
    args = whole_set(tmp_path, rows, devices="xla", tuned_path=False, loss_reduction="labels")
    for _ in range(40):
        model = stock_model()
        with pytest.raises(InterruptedError):
            Trainer(model, args, PADDED, rows, callbacks=[Stop()]).train()
        assert_same_weights(model, stock_model())


def test_a_model_that_the_script_has_moved_is_tied_again(tmp_path):
    model, rows = stock_model("gpt2", "causal"), rows_for("causal")
    expected = plain_loop(copy.deepcopy(model), [pad(rows)] * STEPS)
    args = whole_set(tmp_path, rows, devices="xla:0,xla:1")
    assert args.device == torch.device("cpu")
    trainer = Trainer(model.to("xla:0"), args, pad, rows)
    trainer.train()
    assert_same_history(history(trainer), expected)
    assert model.lm_head.weight is model.transformer.wte.weight


def test_a_modules_batches_of_one_shape_compile_nothing_after_the_first_step(tmp_path, markers):
    class Note(TrainerCallback):
        def on_log(self, *_, **__):
            compiled.append(markers[-1]["compiled"])

    compiled, model = [], Tagger()
    model.norm = torch.nn.Sequential(model.norm, torch.nn.Dropout(0.2))
    args = arguments(tmp_path, devices="xla:0", gradient_accumulation_steps=2, max_steps=12)
    trainer = Trainer(model, args, PADDED, token_rows(28), callbacks=[Note()])
    trainer.train()
    assert len(compiled) >= 12
    assert compiled[-1] == compiled[0]
    assert markers[-1]["on_host"] == markers[0]["on_host"]


def test_many_shapes_are_named(tmp_path, capsys):
    rows = [{key: [1] * length for key in token_rows(1)[0]} for length in range(1, 14)]
    args = arguments(tmp_path, devices="xla:0", per_device_train_batch_size=1, num_train_epochs=1)
    Trainer(Tagger(), args, pad, rows).train()
    assert capsys.readouterr().err.count("batches have come in 12 shapes") == 1


def test_an_optimizer_and_a_callback_of_the_users(tmp_path):
    class Halve(TrainerCallback):
        def on_train_begin(self, args, state, control, model, **_):
            model.head.weight.data.mul_(0.5)

    model, reference, rows = Tagger(), Tagger(), token_rows()
    own, other = (torch.optim.SGD(one.parameters(), RATE, 0.9) for one in (model, reference))
    reference.head.weight.data.mul_(0.5)
    expected = plain_loop(reference, [PADDED(rows)] * STEPS, optimizers=(other, None))
    args = whole_set(tmp_path, rows, devices="xla:0,xla:1")
    trainer = Trainer(model, args, PADDED, rows, callbacks=[Halve()], optimizers=(own, None))
    trainer.train()
    assert_same_history(history(trainer), expected)
    assert_same_weights(model, reference)


def lengthless_reference(rows, batch):
    model = Tagger()
    return model, plain_loop(model, [*map(PADDED, chunks(rows, batch))] * 2, kind="constant")


def test_one_core_and_a_loader_without_a_length(tmp_path):
    model, rows = Tagger(), token_rows(7)
    args = arguments(tmp_path, devices=None, tpu_num_cores=1, num_train_epochs=2)
    trainer = Trainer(model, args, PADDED, InOrder(rows))
    assert trainer.train().global_step == 8
    reference, expected = lengthless_reference(rows, 2)
    assert_same_history(history(trainer), expected)
    assert_same_weights(model, reference)


@pytest.mark.parametrize(("workers", "steps"), [(1, 10), (4, 4)])
def test_under_the_launcher_of_torch_xla(tmp_path, workers, steps):
    command = [sys.executable, "-m", "tests.xla.launched", str(tmp_path), str(workers)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Steps of --global_batch_size") == 1
    reference, expected = lengthless_reference(token_rows(9), 2 * workers)
    for rank in range(workers):
        found = json.loads((tmp_path / f"{rank}.json").read_text())
        assert (found["steps"], found["workers"], found["evaluated"]) == (steps, workers, 9)
        assert_same_history(found["history"], expected)
        model = Tagger()
        model.load_state_dict(torch.load(tmp_path / f"{rank}.pt"))
        assert_same_weights(model, reference)
