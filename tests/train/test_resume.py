"""A run that is stopped, at any moment, goes on to the unbroken run's result."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.runs import assert_same_tensors, determined


def stop_at(run, step, folder):
    """A folder as a run leaves it that is killed just after saving `step`."""
    shutil.copytree(run.folder / f"checkpoint-{step}", folder / f"checkpoint-{step}")
    return folder


@pytest.fixture
def flags(tagging):
    # Steps of 6 on 3 devices: 4 an epoch. Step 6 is in the second epoch, and between two logs.
    changes = {"global_batch_size": None, "per_device_train_batch_size": 2, "logging_steps": 4}
    return tagging | changes | {"crf": True, "num_train_epochs": 3, "save_steps": 3}


@pytest.mark.parametrize("devices", ["cpu,cpu,cpu", "cpu,cpu", "cpu"])
def test_on_any_devices(quadriga, flags, tmp_path, devices):
    unbroken = quadriga("train", **flags, devices="cpu,cpu,cpu")
    folder = stop_at(unbroken, 6, tmp_path / "stopped")
    resumed = quadriga("train", **flags, devices=devices, output_dir=folder)
    assert "Resuming from" in resumed.log
    assert resumed.results["global_batch_size"] == 6
    assert resumed.history("step") == [4, 8, 12]
    tolerance = 0 if devices == "cpu,cpu,cpu" else 1e-4
    assert resumed.history("loss") == pytest.approx(unbroken.history("loss"), tolerance, 0)
    assert_same_tensors(determined(resumed.weights), determined(unbroken.weights), tolerance)


def test_overwrite_still_resumes_and_false_starts_again(quadriga, flags, tmp_path):
    unbroken = quadriga("train", **flags)
    for name, extra, resumes in [
        ("a", {"overwrite_output_dir": True}, True),
        ("b", {"resume_from_checkpoint": "true"}, True),
        ("c", {"resume_from_checkpoint": "false"}, False),
    ]:
        run = quadriga("train", **flags, **extra, output_dir=stop_at(unbroken, 6, tmp_path / name))
        assert ("Resuming from" in run.log) == resumes
        assert_same_tensors(run.weights, unbroken.weights, 0)


def test_a_named_checkpoint_may_be_trained_for_longer(quadriga, flags, tmp_path):
    flags |= {"lr_scheduler_type": "constant"}
    long = quadriga("train", **flags, max_steps=12)
    short = quadriga("train", **flags, max_steps=6)
    flags |= {"resume_from_checkpoint": short.folder / "checkpoint-6", "output_dir": short.folder}
    extended = quadriga("train", **flags, max_steps=12)
    assert "--max_steps (was 6, now 12)" in extended.log
    assert_same_tensors(extended.weights, long.weights, 0)
    assert "--seed (was 42, now 1)" in quadriga("train", 2, **flags, seed=1).log
    assert (
        "past the end"
        in quadriga("train", 2, **flags | {"output_dir": tmp_path / "a"}, max_steps=5).log
    )


def test_a_requeued_command_with_a_named_checkpoint_keeps_its_progress(quadriga, flags, tmp_path):
    named = quadriga("train", **flags, max_steps=3).folder / "checkpoint-3"
    flags |= {"resume_from_checkpoint": named}
    unbroken = quadriga("train", **flags)
    again = quadriga("train", **flags, output_dir=stop_at(unbroken, 9, tmp_path / "stopped"))
    assert f"Resuming from {again.folder}/checkpoint-9" in again.log
    assert_same_tensors(again.weights, unbroken.weights, 0)


@pytest.mark.parametrize("name", ["optimizer.safetensors", "trainer_state.json", "quadriga.json"])
def test_a_damaged_checkpoint_is_skipped_by_name(quadriga, flags, tmp_path, name):
    unbroken = quadriga("train", **flags)
    folder = stop_at(unbroken, 3, stop_at(unbroken, 6, tmp_path / "stopped"))
    file = folder / "checkpoint-6" / name
    file.write_bytes(file.read_bytes()[:-2] + b"!!")
    resumed = quadriga("train", **flags, output_dir=folder)
    assert name in resumed.log
    assert f"Resuming from {folder}/checkpoint-3" in resumed.log
    assert_same_tensors(resumed.weights, unbroken.weights, 0)


def test_a_later_format_is_never_replaced(quadriga, flags, tmp_path):
    folder = stop_at(quadriga("train", **flags), 6, tmp_path / "stopped")
    manifest = folder / "checkpoint-6" / "quadriga.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    assert "format 2" in quadriga("train", 2, **flags, output_dir=folder).log


def test_a_kill_at_each_change_to_the_folder(quadriga, build, tagging, tmp_path):
    """The run takes over another run's folder, so every kind of write and removal happens."""
    flags = tagging | {"max_steps": 2, "save_steps": 1, "save_total_limit": 1}
    flags |= {"overwrite_output_dir": True}
    unbroken = quadriga("train", **flags)
    other = quadriga("train", **flags, seed=1, crf=True)
    killer = {"LD_PRELOAD": str(build / "tests" / "libkill_at_change.so")}
    had_checkpoint = False
    for change in range(1, 200):
        folder = Path(shutil.copytree(other.folder, tmp_path / "killed"))
        words = quadriga.words("train", **flags, output_dir=folder)
        env = os.environ | killer | {"KILL_AT_CHANGE": str(change)}
        status = subprocess.run(words, env=env, capture_output=True, check=False).returncode
        if status == 0:
            break
        assert status == -signal.SIGKILL
        resumed = quadriga("train", **flags, output_dir=folder)
        assert "Resuming from" in resumed.log or not had_checkpoint, change
        had_checkpoint = "Resuming from" in resumed.log
        assert_same_tensors(resumed.weights, unbroken.weights, 0)
        assert sorted(os.listdir(folder)) == sorted(os.listdir(unbroken.folder)), change  # noqa: PTH208
        shutil.rmtree(folder)
    assert status == 0
    assert change > 30


def test_a_write_that_fails_leaves_the_last_checkpoint(quadriga, flags, tmp_path):
    unbroken = quadriga("train", **flags)
    folder = stop_at(unbroken, 3, tmp_path / "stopped")
    room = (folder / "checkpoint-3" / "optimizer.safetensors").stat().st_size - 1

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    words = quadriga.words("train", **flags, save_total_limit=1, output_dir=folder)
    failed = subprocess.run(words, preexec_fn=limit_files, capture_output=True, check=False)
    assert failed.returncode == 1
    assert b"cannot write" in failed.stderr
    assert [path.name for path in folder.iterdir()] == ["checkpoint-3"]
    assert_same_tensors(quadriga("train", **flags, output_dir=folder).weights, unbroken.weights, 0)
