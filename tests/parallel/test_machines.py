"""Two machines: network namespaces on one link, each with a working folder of its own."""

import os
import shutil
import signal
import subprocess

import pytest
from safetensors.torch import load_file, save_file

from tests.support.runs import assert_gone, assert_same_tensors, determined, free_port, sim
from tests.support.samples import sentences, small_model, write_conll

ADDRESSES = ["10.77.0.1", "10.77.0.2"]


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


class Cluster:
    def __init__(self, quadriga, tagging, names):
        self.quadriga, self.names = quadriga, names
        self.disks = [quadriga.scratch / name for name in names]
        for disk in self.disks:
            shutil.copytree(tagging["model_name_or_path"], disk / "model")
            shutil.copy(tagging["train_file"], disk / "train.conll")
        self.flags = tagging | {"model_name_or_path": "model", "train_file": "train.conll"}
        self.flags |= {"output_dir": "out", "nnodes": 2, "master_addr": ADDRESSES[0]}

    def start(self, node, devices=1, **flags):
        return self.quadriga.start(
            "train",
            **self.flags | {"node_rank": node} | flags,
            before=["ip", "netns", "exec", self.names[node]],
            cwd=self.disks[node],
            env=sim(devices, OMP_NUM_THREADS="1"),
        )

    def set_link(self, state):
        ip(f"-n {self.names[1]} link set link1 {state}")


@pytest.fixture
def cluster(quadriga, tagging):
    if os.geteuid() != 0:
        pytest.skip("making network namespaces needs root")
    names = [f"quadriga-{os.getpid()}-{node}" for node in (0, 1)]
    try:
        for name in names:
            ip(f"netns add {name}")
        ip(f"link add link0 netns {names[0]} type veth peer name link1 netns {names[1]}")
        for node, name in enumerate(names):
            ip(f"-n {name} address add {ADDRESSES[node]}/24 dev link{node}")
            ip(f"-n {name} link set lo up")
            ip(f"-n {name} link set link{node} up")
        yield Cluster(quadriga, tagging, names)
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def test_two_machines_match_one(quadriga, tagging, cluster):
    flags = {"global_batch_size": None, "per_device_train_batch_size": 2, "crf": True}
    flags |= {"eval_strategy": "epoch", "load_best_model_at_end": True, "greater_is_better": True}
    files = {"validation_file": tagging["train_file"], "test_file": tagging["train_file"]}
    one = quadriga("train", **tagging | flags | files, nproc_per_node=3)
    # Machine 1 comes first, and machine 0 knows itself by a loopback address, as on Debian.
    second = cluster.start(1, devices=2, **flags, **files).wait_for("Waiting")
    two = cluster.start(0, **flags, **files, master_addr="127.0.1.1").finish()
    assert not second.finish().folder.exists()
    assert "3 workers on 2 machines" in two.log
    assert "Taking the best model" in two.log
    assert two.history("loss") == pytest.approx(one.history("loss"), 1e-4)
    assert two.predictions == one.predictions


@pytest.mark.parametrize("restarts", [0, 1])
def test_a_cut_link_ends_both_and_the_run_resumes(quadriga, tagging, cluster, restarts):
    flags = {"max_steps": 60, "save_steps": 5, "learning_rate": 1e-3}
    nodes = [cluster.start(node, devices=0, **flags, max_restarts=restarts) for node in (0, 1)]
    nodes[0].wait_for("checkpoint-5\n")
    workers = nodes[0].family[1:] + nodes[1].family[1:]
    cluster.set_link("down")
    assert_gone(workers, timeout=10)
    for node, running in enumerate(nodes):
        log = running.wait_for("Starting again").log if restarts else running.finish(1, 3).log
        assert f"lost contact with machine {1 - node}" in log

    cluster.set_link("up")
    if not restarts:
        nodes = [cluster.start(node, devices=0, **flags) for node in (0, 1)]
    resumed, _ = (running.finish(timeout=60) for running in nodes)
    assert "Resuming from out/checkpoint-" in resumed.log
    unbroken = quadriga("train", **tagging | flags, devices="cpu,cpu")
    assert_same_tensors(resumed.weights, unbroken.weights, 0)


@pytest.mark.parametrize(("victim", "cause"), [("worker", "signal 9"), ("launcher", "machine 1")])
def test_a_death_on_one_machine_is_named_on_the_other(cluster, victim, cause):
    nodes = [cluster.start(node, max_steps=10**6, save_strategy="no") for node in (0, 1)]
    family = nodes[0].wait_for("step 1/").family + nodes[1].family
    (nodes[1].worker(1) if victim == "worker" else nodes[1].process).kill()
    assert_gone(family, timeout=10)
    assert nodes[0].process.wait() != 0
    assert cause in nodes[0].log.split("error:")[1]


def test_a_signal_on_one_machine_saves_and_stops_both(quadriga, tagging, cluster):
    nodes = [cluster.start(node, max_steps=40, learning_rate=1e-3) for node in (0, 1)]
    nodes[0].wait_for("step 2/")
    nodes[1].process.terminate()
    stopped, _ = (running.finish(128 + signal.SIGTERM, timeout=20) for running in nodes)
    flags = tagging | {"max_steps": 40, "learning_rate": 1e-3}
    resumed = quadriga("train", **flags, output_dir=stopped.folder)
    assert "Resuming from" in resumed.log
    expected = quadriga("train", **flags).weights
    assert_same_tensors(determined(resumed.weights), determined(expected), 1e-4)


def with_other_weights(folder):
    path = small_model(folder) / "model.safetensors"
    save_file({name: tensor + 1 for name, tensor in load_file(path).items()}, path)
    return folder


@pytest.mark.parametrize("difference", ["--learning_rate", "training data", "starting weights"])
def test_machines_that_disagree_are_stopped_at_the_start(quadriga, tagging, tmp_path, difference):
    other = {
        "--learning_rate": lambda: {"learning_rate": 0.1},
        "training data": lambda: {"train_file": write_conll(tmp_path / "b", sentences(20, 1))},
        "starting weights": lambda: {"model_name_or_path": with_other_weights(tmp_path / "m")},
    }[difference]()
    flags = tagging | {"nnodes": 2, "master_addr": "127.0.0.1", "master_port": free_port()}
    nodes = [
        quadriga.start("train", **flags | changes, node_rank=node)
        for node, changes in enumerate([{}, other])
    ]
    for running in nodes:
        log = running.finish(2, timeout=30).log
        assert difference in log.split("workers 0 and 1 disagree on:")[1]
        assert "step 1" not in log


@pytest.mark.parametrize(
    ("node", "cause"),
    [(0, "machine 1 did not come"), (1, "the first machine or rank did not come")],
)
def test_a_machine_that_waits_in_vain_says_for_what(quadriga, tagging, node, cause):
    flags = tagging | {"nnodes": 2, "master_addr": "127.0.0.1", "master_port": free_port()}
    assert cause in quadriga("train", 2, **flags, node_rank=node, ddp_timeout=1).log
