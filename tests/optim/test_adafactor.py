"""--optim adafactor against transformers' Adafactor, and as a part of a run's identity."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers.optimization import Adafactor

from tests.support.reference import Reference
from tests.support.runs import assert_same_tensors, determined
from tests.support.samples import LABELS, sentences, small_model, write_conll

TOLERANCE = 1e-4
ROWS = sentences(8, seed=3)
SETTINGS = {"learning_rate": 1e-2, "weight_decay": 0.1, "warmup_steps": 2}
STORED = Path(__file__).parents[1] / "train/stored/format-1"


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    """A model, and the losses, weights and statistics of ten steps from it."""
    model = small_model(tmp_path_factory.mktemp("tagger"), "bert", 0.0, LABELS)
    reference = Reference(model)
    made = []

    def as_the_trainer_builds_it(groups, lr):
        made.append(Adafactor(groups, lr=lr, scale_parameter=False, relative_step=False))
        return made[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.optim, "AdamW", as_the_trainer_builds_it)
        losses, _ = reference.train(ROWS, 10, **SETTINGS)
    weights = {name: value.detach() for name, value in reference.parameters.items()}
    statistics = {
        f"{key}/{name}": value
        for name, parameter in reference.parameters.items()
        for key, value in made[0].state[parameter].items()
        if key.startswith("exp_avg")
    }
    return model, losses, weights, statistics


@pytest.mark.parametrize(
    "env", [{}, {"ATEN_CPU_CAPABILITY": "avx2"}, {"ATEN_CPU_CAPABILITY": "default"}], ids=str
)
def test_ten_steps_are_those_of_transformers(quadriga, tmp_path, oracle, env):
    model, losses, weights, statistics = oracle
    flags = {"model_name_or_path": model, "train_file": write_conll(tmp_path / "data.conll", ROWS)}
    flags |= {"global_batch_size": len(ROWS), "max_steps": 10, "logging_steps": 1}
    run = quadriga("train", optim="adafactor", env=env, **flags, **SETTINGS)
    assert losses[-1] < 0.9 * losses[0]
    assert run.history("loss") == pytest.approx(losses, TOLERANCE)
    assert_same_tensors(determined(run.weights), determined(weights), TOLERANCE)
    state = load_file(run.folder / "checkpoint-10/optimizer.safetensors")
    assert {name: int(state.pop(f"step/{name}")) for name in weights} == dict.fromkeys(weights, 10)
    assert_same_tensors(state, statistics, TOLERANCE)


def test_it_resumes_exactly_under_either_flag(quadriga, tagging, tmp_path):
    flags = tagging | {"crf": True, "save_steps": 4, "weight_decay": 0.1, "adam_beta1": 0.8}
    unbroken = quadriga("train", **flags, optim="adafactor")
    assert "--adam_beta1 has no effect" in unbroken.log
    shutil.copytree(unbroken.folder / "checkpoint-4", tmp_path / "stopped/checkpoint-4")
    resumed = quadriga("train", **flags, adafactor=True, output_dir=tmp_path / "stopped")
    assert "Resuming from" in resumed.log
    assert resumed.history("loss") == unbroken.history("loss")
    assert_same_tensors(resumed.weights, unbroken.weights, 0)


def test_a_checkpoint_from_before_the_option_is_one_of_adamw(quadriga, tmp_path):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    flags = json.loads((stored / "flags.json").read_text()) | {"cwd": stored}
    named = {"resume_from_checkpoint": "stopped/checkpoint-2"}
    for place in (named, {"output_dir": "stopped"}):
        refused = quadriga("train", 2, **flags, **place, optim="adafactor")
        assert "--optim (was adamw_torch, now adafactor)" in refused.log
    resumed = quadriga("train", **flags, output_dir="stopped", optim="adamw_torch_fused")
    assert "Resuming from" in resumed.log


def test_another_optimiser_is_refused_with_the_list(quadriga, tagging):
    log = quadriga("train", 2, **tagging, optim="lion_32bit").log
    assert "adamw_torch, adamw_torch_fused, adamw_hf, adafactor" in log
