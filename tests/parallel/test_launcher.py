import os
import pty
import signal
import subprocess

import psutil
import pytest


@pytest.fixture
def running(quadriga, tagging, tmp_path):
    """A launcher and its two workers, in the middle of a long run."""
    flags = tagging | {"max_steps": 10**7, "logging_steps": 10**6, "devices": "cpu,cpu"}
    words = quadriga.words("train", **flags, save_strategy="no", output_dir=tmp_path / "out")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as launcher:
        assert any(line.startswith("step 1/") for line in launcher.stderr)
        yield launcher, psutil.Process(launcher.pid).children()
        launcher.kill()


def assert_gone(workers):
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize("victim", [0, 1])
def test_a_dead_worker_ends_the_run_and_is_named(running, victim):
    launcher, workers = running
    rank = workers[victim].environ()["QUADRIGA_WORKER"].split()[0]
    workers[victim].kill()
    assert launcher.wait(timeout=10) == 128 + signal.SIGKILL
    log = launcher.stderr.read()
    assert f"worker {rank} was stopped by signal 9" in log
    assert log.count("error:") == 1
    assert_gone(workers)


def test_no_worker_outlives_the_launcher(running):
    launcher, workers = running
    launcher.kill()
    assert_gone(workers)


def test_workers_listen_on_loopback_only(running):
    _, workers = running
    addresses = {link.laddr.ip for worker in workers for link in worker.net_connections()}
    assert addresses == {"127.0.0.1"}


def test_another_launcher_is_refused(quadriga, tagging):
    assert "WORLD_SIZE" in quadriga("train", 2, env={"WORLD_SIZE": "2"}, **tagging).log


def test_a_terminal_gets_a_bar_and_a_log_gets_plain_lines(quadriga, tagging, tmp_path):
    log = quadriga("train", **tagging).log
    assert "tokens/s" in log
    assert "\r" not in log
    assert "\033" not in log

    ours, theirs = pty.openpty()
    flags = tagging | {"logging_steps": 500, "devices": "cpu,cpu", "output_dir": tmp_path / "tty"}
    subprocess.run(quadriga.words("train", **flags), stderr=theirs, timeout=60, check=True)
    shown = os.read(ours, 1 << 16).decode()
    assert "\r\033[K[==========>         ] step 5/10  loss " in shown
    assert " left" in shown


def test_closed_standard_streams(quadriga, tagging, tmp_path):
    words = quadriga.words("train", **tagging, devices="cpu,cpu", output_dir=tmp_path / "out")
    subprocess.run(words, preexec_fn=lambda: os.closerange(0, 3), timeout=60, check=True)
    assert (tmp_path / "out" / "model.safetensors").exists()
