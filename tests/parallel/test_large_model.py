"""mBART-large on simulated devices that cannot each hold it with its gradients and moments.

The text is generated, unless QUADRIGA_MULTI30K names a folder with train, val and test, each
.source and .target.
"""

import math
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.mbart_large import mbart_large
from tests.support.runs import sim
from tests.support.texts import pairs

pytestmark = pytest.mark.large

GIB = 2**30
SENTENCES = 2
TIMEOUT = 900
SIDES = ("source", "target")

FLAGS = {"output_dir": "output", "data_dir": "data", "overwrite_output_dir": True}
FLAGS |= {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1}
FLAGS |= {"tgt_lang": "en", "learning_rate": 3e-5, "fp16": True}
FLAGS |= {"do_train": True, "do_eval": True, "do_predict": True}
FLAGS |= {"evaluation_strategy": "steps", "predict_with_generate": True, "n_val": 1000}
# Simulated devices are slow.
FLAGS |= {"max_steps": 2, "logging_steps": 1, "eval_steps": 2, "max_new_tokens": 4}


def lines_of(stem, side):
    if folder := os.environ.get("QUADRIGA_MULTI30K"):
        return (Path(folder) / f"{stem}.{side}").read_bytes().splitlines(keepends=True)
    return [f"{row[SIDES.index(side)].strip()}\n".encode() for row in pairs(16, seed=stem)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mbart-large")
    yield mbart_large(folder)
    shutil.rmtree(folder)  # pytest would keep these gigabytes for three sessions


@pytest.fixture
def train(quadriga, model, tmp_path):
    """Starts a run on `devices` simulated ones of `gib` each."""
    (tmp_path / "data").mkdir()
    for stem, most in {"train": None, "val": SENTENCES, "test": SENTENCES}.items():
        for side in SIDES:
            text = b"".join(lines_of(stem, side)[:most])
            (tmp_path / "data" / f"{stem}.{side}").write_bytes(text)

    def start(devices, gib, **more):
        flags = FLAGS | {"model_name_or_path": model, "device_memory": f"{gib}GiB"} | more
        return quadriga.start("train", env=sim(devices), cwd=tmp_path, **flags)

    yield start
    for weights in list(tmp_path.rglob("*.safetensors")):
        weights.unlink()


def assert_trained(running, devices, gib):
    run = running.finish(timeout=TIMEOUT)
    losses = run.history("loss")
    assert len(losses) == FLAGS["max_steps"]
    assert all(map(math.isfinite, [*losses, run.results["eval_loss"]]))
    assert len(run.predictions) == SENTENCES
    assert all(row["text"] for row in run.predictions)
    assert 0 <= run.results["eval_bleu"] <= 100
    assert 0 <= run.results["predict_bleu"] <= 100

    memory = run.results["device_memory"]
    assert [one["device"] for one in memory] == [f"sim:{number}" for number in range(devices)]
    for one in memory:
        assert 0 < one["peak_bytes"] <= one["planned_bytes"] <= gib * GIB, one


@pytest.mark.parametrize("model_parallel", [True, None], ids=["model_parallel", "auto"])
def test_frozen_parts_on_two_cards(train, model_parallel):
    running = train(2, 11, model_parallel=model_parallel, freeze_encoder=True, freeze_embeds=True)
    assert_trained(running, 2, 11)


@pytest.mark.parametrize("no_offload", [None, True], ids=["auto", "no_offload"])
def test_the_planner_splits_what_no_device_holds(train, no_offload):
    """Weights, gradients and moments are 9.1 GiB."""
    assert_trained(train(2, 6, no_offload=no_offload, save_strategy="no"), 2, 6)


def test_one_small_device_trains_or_is_refused_with_the_figures(train):
    running = train(1, 2, save_strategy="no")
    if running.process.wait(TIMEOUT) == 0:
        assert_trained(running, 1, 2)
        return
    log = running.finish(status=2).log
    sizes = [float(size) for size in re.findall(r"([\d.]+) GiB", log)]
    assert 2 in sizes and max(sizes) > 2, log  # what the device has, and what the model needs
