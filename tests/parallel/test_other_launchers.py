"""As a rank under launchers that are not Quadriga's."""

import os
import signal
import sys
import time

import pytest

from tests.support.runs import assert_gone, free_port, sim

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]


def torch_launcher(module, ranks):
    words = [sys.executable, "-m", f"torch.distributed.{module}", f"--nproc_per_node={ranks}"]
    return [*words, "--master_addr=127.0.0.1", f"--master_port={free_port()}"]


@pytest.fixture
def flags(tagging):
    return tagging | {"global_batch_size": None, "per_device_train_batch_size": 2, "crf": True}


@pytest.fixture
def losses(quadriga, flags):
    """Of four devices, with dropout on."""
    return pytest.approx(quadriga("train", **flags, env=sim(4)).history("loss"), 1e-4)


def srun(quadriga, flags, visible):
    """A rank for each entry, with the variables that srun --gpus-per-task gives them."""
    job = {"SLURM_JOB_ID": str(os.getpid()), "SLURM_STEP_ID": str(quadriga.count)}
    job |= {"SLURM_STEP_NUM_TASKS": str(len(visible)), "SLURM_STEP_NUM_NODES": "1"}
    flags = {"output_dir": quadriga.scratch / "srun"} | flags
    envs = [sim(4, SLURM_PROCID=str(i), CUDA_VISIBLE_DEVICES=v) for i, v in enumerate(visible)]
    return [quadriga.start("train", **flags, env=env | job) for env in envs]


@pytest.mark.parametrize("devices", [1, 4, 0])
def test_torchrun(quadriga, flags, losses, devices):
    before = [*torch_launcher("run", 4), "--no-python"]
    run = quadriga("train", **flags, before=before, env=sim(devices))
    assert run.history("loss") == losses
    assert run.log.count("Saved the model") == 1
    workers = devices or min(4, len(os.sched_getaffinity(0)))
    assert f"parameters, {workers} worker" in run.log
    assert ("Asked for 4 workers" in run.log) == (workers < 4)


def test_torch_distributed_launch_adds_a_flag(quadriga, flags, losses, tmp_path):
    script = tmp_path / "script.py"  # it gets --local-rank=N, the program, and the rest
    script.write_text("from sys import argv as a; import os; os.execv(a[2], [a[2], a[1], *a[3:]])")
    run = quadriga("train", **flags, before=[*torch_launcher("launch", 4), script], env=sim(1))
    assert run.history("loss") == losses


def test_torchrun_restarts_two_nodes(quadriga, flags):
    """Only the node whose rank died counts the restart, and the store is kept."""
    flags |= {"max_steps": 200, "save_steps": 10, "resume_from_checkpoint": "false"}
    before = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--max_restarts=2"]
    before += ["--rdzv_backend=c10d", f"--rdzv_endpoint=127.0.0.1:{free_port()}", "--rdzv_id=1"]
    before += ["--local_addr=127.0.0.1", "--no-python"]
    folder = quadriga.scratch / "out"
    nodes = [quadriga.start("train", **flags, before=before, output_dir=folder) for _ in range(2)]
    while not (folder / "checkpoint-10").exists():
        assert nodes[0].process.poll() is None, nodes[0].log
        time.sleep(0.01)
    nodes[1].family[1].kill()
    runs = [node.finish(timeout=90) for node in nodes]
    assert "Resuming from" in runs[0].log + runs[1].log
    assert runs[0].history("loss") == quadriga("train", **flags, devices="cpu,cpu").history("loss")


def test_devices_that_no_rank_takes_are_mentioned(quadriga, flags):
    first, _ = (rank.finish() for rank in srun(quadriga, flags, ["0,1,2", "0,1,3"]))
    assert "leaves 2 devices idle" in first.log


def test_mpirun(quadriga, flags, losses):
    run = quadriga("train", **flags, before=[*MPIRUN, "-n", "4"], env=sim(3))
    assert "Asked for 4 workers, with 3 devices" in run.log
    assert run.history("loss") == losses


@pytest.mark.parametrize(("visible", "workers"), [("3210", 4), ("0011", 2)])
def test_srun_binds_one_gpu_to_each_task(quadriga, flags, losses, visible, workers):
    first, *others = (rank.finish() for rank in srun(quadriga, flags, visible))
    assert f"{workers} workers over Gloo" in first.log
    assert first.history("loss") == losses
    assert [other.log for other in others] == ["", "", ""]


@pytest.mark.parametrize("shell", [{}, {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"}])
def test_a_batch_script_or_an_interactive_shell_is_not_a_rank(quadriga, flags, shell):
    env = sim(2, SLURM_PROCID="0", SLURM_NTASKS="4", SLURM_JOB_ID="1", **shell)
    assert "2 workers" in quadriga("train", **flags, env=env).log


@pytest.mark.parametrize("victim", [0, 2])
def test_ranks_end_when_one_dies_though_their_launcher_does_nothing(quadriga, flags, victim):
    ranks = srun(quadriga, flags | {"max_steps": 10**6, "save_strategy": "no"}, "012")
    ranks[0].wait_for("step 1/")
    ranks.pop(victim).process.kill()
    for rank in ranks:
        assert "lost contact" in rank.finish(1, timeout=10).log


def test_every_rank_names_the_first_cause(quadriga, flags, tmp_path):
    (tmp_path / "srun").write_text("a file, where only the first rank looks")
    for rank in srun(quadriga, flags, "012"):
        assert "error: rank 0: --output_dir: cannot write" in rank.finish(2, timeout=20).log


def test_ranks_end_when_torchrun_is_killed(quadriga, flags):
    flags |= {"max_steps": 10**6, "save_strategy": "no"}
    before = [*torch_launcher("run", 2), "--no-python"]
    running = quadriga.start("train", **flags, before=before, env=sim(2))
    family = running.wait_for("step 1/").family
    running.process.send_signal(signal.SIGKILL)
    assert_gone(family)


def test_half_of_a_launchers_variables(quadriga, flags):
    assert "unset WORLD_SIZE" in quadriga("train", 2, env={"WORLD_SIZE": "2"}, **flags).log
