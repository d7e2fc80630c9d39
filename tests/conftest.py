import contextlib
import os
from pathlib import Path

import psutil
import pytest
from huggingface_hub import constants

from tests.support.runs import Quadriga
from tests.support.samples import sentences, small_model, write_conll


@pytest.fixture(scope="session", autouse=True)
def bounded_wait_for_the_hub():
    """huggingface_hub's sockets overflow on a timeout of weeks, which some machines set."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 600)
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(constants.HF_HUB_ETAG_TIMEOUT)


@pytest.fixture(autouse=True)
def without_gpus(monkeypatch):
    """These tests are of the CPU and of simulated devices. `make gpu-check` is for GPUs."""
    monkeypatch.setenv("QUADRIGA_SIM_DEVICES", "0")


@pytest.fixture
def sim_by_name(without_gpus, monkeypatch):
    """Where their number is not set, there are as many simulated devices as a run names."""
    monkeypatch.delenv("QUADRIGA_SIM_DEVICES")


@pytest.fixture(autouse=True)
def on_shared_cores(monkeypatch):
    """Tests run side by side, and a thread that spins takes the core of the one it waits for."""
    monkeypatch.setenv("GOMP_SPINCOUNT", "1000")


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("QUADRIGA_BUILD", Path(__file__).parents[1] / "build"))


@pytest.fixture
def quadriga(build, tmp_path):
    runner = Quadriga(build / "quadriga", tmp_path)
    yield runner
    for running in runner.started:
        if running.process.poll() is None:
            for process in running.family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            running.process.wait()


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """With dropout and without a head. Tests only read it."""
    return small_model(tmp_path_factory.mktemp("small-bert"))


@pytest.fixture
def tagging(small_bert, tmp_path):
    """The flags of a short run on 20 generated sentences, in steps of 4."""
    return {
        "task": "token-classification",
        "model_name_or_path": small_bert,
        "train_file": write_conll(tmp_path / "train.conll", sentences(20)),
        "global_batch_size": 4,
        "learning_rate": 3e-3,
        "num_train_epochs": 2,
        "logging_steps": 1,
    }
