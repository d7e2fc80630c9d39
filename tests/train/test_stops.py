"""Signals save and stop, and after a kill at any moment the same command gets the same weights."""

import contextlib
import fcntl
import os
import pty
import random
import shutil
import signal
import subprocess
import termios
import time

import psutil
import pytest

from tests.support.runs import assert_gone, assert_same_tensors, determined, sim
from tests.support.samples import sentences, write_conll

KILLS = int(os.environ.get("QUADRIGA_KILLS", "6"))


@pytest.fixture
def flags(tagging):
    return tagging | {"max_steps": 120, "crf": True, "learning_rate": 1e-3, "save_strategy": "no"}


@pytest.mark.parametrize(
    ("stop", "devices", "receiver"),
    [
        (signal.SIGTERM, "cpu", 0),
        (signal.SIGUSR1, "cpu,cpu", 0),
        (signal.SIGINT, "cpu,cpu", 0),
        (signal.SIGTERM, "cpu,cpu", -1),
    ],
)
def test_a_signal_saves_and_the_same_command_goes_on(quadriga, flags, stop, devices, receiver):
    running = quadriga.start("train", **flags, devices=devices, max_restarts=int(receiver < 0))
    running.wait_for("step 3/").family[receiver].send_signal(stop)
    stopped = running.finish(128 + stop, timeout=10)
    assert stopped.log.count(f"error: stopped by {stop.name}") == 1
    (step,) = stopped.checkpoints
    assert f"step {step}/" in stopped.log
    assert f"step {step + 1}/" not in stopped.log

    resumed = quadriga("train", **flags, devices=devices, output_dir=stopped.folder)
    unbroken = quadriga("train", **flags, devices=devices)
    assert f"checkpoint-{step}" in resumed.log
    assert resumed.history("loss") == unbroken.history("loss")
    assert_same_tensors(resumed.weights, unbroken.weights, 0)


@pytest.mark.parametrize("during", ["training", "the last evaluation"])
def test_a_signal_does_not_wait_for_a_long_evaluation(quadriga, flags, tmp_path, during):
    flags |= {"validation_file": write_conll(tmp_path / "long.conll", sentences(12000))}
    flags |= {"max_steps": 4, "devices": "cpu,cpu", "micro_batch_tokens": 64}
    sign = "Saved the model"
    if during == "training":
        flags |= {"eval_strategy": "steps", "eval_steps": 2, "load_best_model_at_end": True}
        flags |= {"greater_is_better": True}  # so that the interrupted one is the best
        sign = "step 2/4  epoch"
    running = quadriga.start("train", **flags)
    running.wait_for(sign).process.terminate()
    stopped = running.finish(128 + signal.SIGTERM)
    assert stopped.checkpoints == [2 if during == "training" else 4]
    assert "eval_loss" not in stopped.log
    assert "Evaluated" not in stopped.log

    resumed = quadriga("train", **flags, output_dir=stopped.folder)
    unbroken = quadriga("train", **flags)
    assert "step 1/" not in resumed.log
    assert resumed.history("eval_loss") == unbroken.history("eval_loss")
    assert resumed.results["eval_loss"] == unbroken.results["eval_loss"]
    assert_same_tensors(resumed.weights, unbroken.weights, 0)


def test_the_best_weights_are_never_saved_as_the_last(quadriga, flags, tmp_path):
    flags |= {"validation_file": flags["train_file"], "max_steps": 4, "eval_steps": 2}
    flags |= {"eval_strategy": "steps", "load_best_model_at_end": True, "greater_is_better": True}
    flags |= {"test_file": write_conll(tmp_path / "long.conll", sentences(12000))}
    running = quadriga.start("train", **flags, micro_batch_tokens=64)
    running.wait_for("Saved the model").process.terminate()
    assert running.finish(128 + signal.SIGTERM).checkpoints == [2]


def test_ctrl_c_on_a_terminal(quadriga, flags, tmp_path):
    ours, theirs = pty.openpty()
    flags |= {"max_steps": 10**6, "devices": "cpu,cpu", "output_dir": tmp_path / "out"}
    with subprocess.Popen(
        quadriga.words("train", **flags),
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY),
    ) as process:
        os.close(theirs)
        shown = b""
        while b"step 2/" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"\x03")
        with contextlib.suppress(OSError):  # the terminal closes
            while True:
                shown += os.read(ours, 4096)
    assert process.returncode == 128 + signal.SIGINT
    assert b"stopped by SIGINT" in shown
    assert len(list((tmp_path / "out").glob("checkpoint-*"))) == 1


def test_stopped_in_the_second_epoch_on_three_devices(quadriga, tagging, tmp_path):
    flags = tagging | {"global_batch_size": None, "per_device_train_batch_size": 1}
    flags |= {"num_train_epochs": 3, "crf": True}  # 7 steps each
    unbroken = quadriga("train", **flags, env=sim(3))
    running = quadriga.start("train", **flags, env=sim(3)).wait_for("step 8/")
    running.process.terminate()
    stopped = running.finish(128 + signal.SIGTERM)
    assert 8 <= stopped.checkpoints[0] < 14
    for devices in (3, 2, 1, 0):
        folder = shutil.copytree(stopped.folder, tmp_path / f"on-{devices}")
        resumed = quadriga("train", **flags, env=sim(devices), output_dir=folder)
        tolerance = 0 if devices == 3 else 1e-4
        assert resumed.history("loss") == pytest.approx(unbroken.history("loss"), tolerance, 0)
        assert_same_tensors(determined(resumed.weights), determined(unbroken.weights), tolerance)


def test_seeded_kills(quadriga, tagging):
    """Saves take most of this run's time. `make test-kills` tries 100."""
    flags = tagging | {"devices": "cpu,cpu", "crf": True, "max_steps": 12, "save_steps": 1}
    flags |= {"save_total_limit": 2, "overwrite_output_dir": True}
    start = time.monotonic()
    running = quadriga.start("train", **flags).wait_for("parameters")
    loading = time.monotonic() - start
    unbroken = running.finish()
    training = time.monotonic() - start - loading

    generator = random.Random(0)
    kills = resumes = 0
    while kills < KILLS:
        running = quadriga.start("train", **flags)
        early = generator.random() < 0.1
        if not early:
            running.wait_for("parameters")
        time.sleep(generator.uniform(0, loading if early else training))
        with contextlib.suppress(psutil.NoSuchProcess):
            family = running.family
            generator.choice(family).kill()
            assert_gone(family)
        if running.process.wait() != 0:
            kills += 1
            again = quadriga("train", **flags, output_dir=running.folder)
            assert_same_tensors(again.weights, unbroken.weights, 0)
            assert again.history("loss") == unbroken.history("loss")
            if "Saved" in running.log and "Saved the model" not in running.log:
                assert "Resuming from" in again.log
                resumes += 1
        shutil.rmtree(running.folder, ignore_errors=True)
    print(f"{kills} kills, {resumes} of them between the first save and the export")
    assert resumes > 0


@pytest.mark.parametrize(("size", "status"), [("6m", 2), ("16m", 1), ("64m", 0)])
def test_free_space_is_checked_before_training(quadriga, tagging, tmp_path, size, status):
    if os.geteuid() != 0:
        pytest.skip("mounting a small disk needs root")
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o "size=$0" tmpfs "$1" && shift && exec "$@"',
    ]
    flags = tagging | {"max_steps": 4, "save_steps": 1, "output_dir": disk}
    log = quadriga("train", status, **flags, before=[*mount, size, disk]).log
    before_training = log.split("step 1/")[0]
    assert ("and this run needs" in before_training) == (status != 0)
    assert ("step 1/" in log) == (status != 2)
