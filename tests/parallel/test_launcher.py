"""Quadriga's own launcher, on one machine."""

import os
import pty
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.runs import assert_gone, assert_same_tensors


@pytest.fixture
def running(quadriga, tagging):
    """A launcher and its two workers, in the middle of a long run."""
    flags = tagging | {"max_steps": 10**7, "logging_steps": 10**6, "devices": "cpu,cpu"}
    return quadriga.start("train", **flags, save_strategy="no").wait_for("step 1/")


@pytest.mark.parametrize("victim", [0, 1])
def test_a_dead_worker_ends_the_run_and_is_named(running, victim):
    family = running.family
    running.worker(victim).kill()
    log = running.finish(128 + signal.SIGKILL, timeout=10).log
    assert f"worker {victim} was stopped by signal 9" in log
    assert log.count("error:") == 1
    assert_gone(family)


def test_no_worker_outlives_the_launcher(running):
    family = running.family
    running.process.kill()
    assert_gone(family)


def test_a_worker_that_is_slow_but_alive_is_waited_for(running):
    worker = running.worker(1)
    worker.suspend()
    time.sleep(9)  # longer than a machine may be silent
    worker.resume()
    running.process.terminate()
    assert "Saved" in running.finish(128 + signal.SIGTERM).log


def test_all_sockets_are_on_loopback(running):
    addresses = {link.laddr.ip for one in running.family for link in one.net_connections()}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert addresses


def test_workers_divide_the_cores(quadriga, tagging):
    cores = sorted(os.sched_getaffinity(0))[:2]
    before = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    assert f"cpu ({len(cores)} thread" in quadriga("train", **tagging, before=before).log
    two = quadriga("train", **tagging, before=before, devices="cpu,cpu")
    assert two.log.count("cpu (1 thread") == 2


def test_a_port_in_use_is_named(quadriga, tagging):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        log = quadriga("train", 2, **tagging, devices="cpu,cpu", master_port=port).log
    assert f"cannot listen on port {port}" in log


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_max_restarts_resumes_unattended(quadriga, tagging, devices):
    flags = tagging | {"max_steps": 150, "save_steps": 20, "devices": devices}
    flags |= {"resume_from_checkpoint": "false", "save_total_limit": 2}
    running = quadriga.start("train", **flags, max_restarts=2)
    for step in (20, 80):
        running.wait_for(f"checkpoint-{step}\n").worker(0).kill()
    run = running.finish()
    assert "restart 2 of 2" in run.log
    assert run.log.count("Resuming from") == 2
    assert_same_tensors(run.weights, quadriga("train", **flags).weights, 0)


def test_a_fault_of_the_input_is_not_restarted(quadriga, tagging):
    log = quadriga("train", 2, **tagging | {"train_file": "absent"}, max_restarts=3).log
    assert log.count("absent") == 1


def launch(quadriga, *words):
    command = [quadriga.program, "launch", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_launch_runs_a_torch_distributed_program(quadriga):
    program = """if True:
        import os, sys, torch, torch.distributed as dist
        dist.init_process_group("gloo")
        total = torch.tensor(dist.get_rank() + 1)
        dist.all_reduce(total)
        os.write(1, f"{os.environ['LOCAL_RANK']} {int(total)} {sys.argv[1:]}\\n".encode())
        dist.destroy_process_group()
    """
    done = launch(quadriga, "--nproc_per_node", 2, sys.executable, "-c", program, "--help", "a; b")
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == [f"{rank} 3 ['--help', 'a; b']" for rank in (0, 1)]


def test_launch_names_the_first_failure_and_leaves_nothing(quadriga, tmp_path):
    script = 'if [ $RANK = 0 ]; then sleep 600 & echo $! > "$0"; wait; fi'
    script += '; until [ -s "$0" ]; do sleep 0.1; done; exit 7'
    done = launch(quadriga, "--nproc_per_node=2", "sh", "-c", script, tmp_path / "pid")
    assert done.returncode == 7
    assert done.stderr == "error: worker 1 ended with status 7\n"
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("words", [[], ["--nproc_per_node", 2, "absent-program"], [__file__]])
def test_launch_needs_a_program(quadriga, words):
    done = launch(quadriga, *words)
    assert done.returncode == 2
    assert "expected a program" in done.stderr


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
