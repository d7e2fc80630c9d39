"""Running the quadriga command, and reading what it leaves."""

import contextlib
import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from safetensors.torch import load_file


@dataclass
class Run:
    status: int
    log: str
    folder: Path

    def json(self, name):
        return json.loads((self.folder / name).read_text())

    @property
    def results(self):
        return self.json("all_results.json")

    def history(self, key):
        return [row[key] for row in self.json("trainer_state.json")["log_history"] if key in row]

    @property
    def predictions(self):
        with (self.folder / "predictions.jsonl").open(encoding="utf-8", newline="\n") as lines:
            return [json.loads(line) for line in lines]

    @property
    def weights(self):
        files = set(self.folder.glob("*.safetensors")) - {self.folder / "optimizer.safetensors"}
        return {name: tensor for file in files for name, tensor in load_file(file).items()}

    @property
    def checkpoints(self):
        return sorted(int(path.name.split("-")[1]) for path in self.folder.glob("checkpoint-*"))

    def gradients(self):
        """Of a run with GRADIENT_FLAGS, where Adam's first moment is the gradient itself."""
        state = load_file(self.folder / "checkpoint-1" / "optimizer.safetensors")
        prefix = "exp_avg/"
        return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


@dataclass
class Running:
    process: subprocess.Popen
    log_file: Path
    folder: Path

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def family(self):
        """The process, and all that it has started."""
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def worker(self, rank):
        return next(one for one in self.family[1:] if one.environ().get("RANK") == str(rank))

    def wait_for(self, text, timeout=60):
        deadline = time.monotonic() + timeout
        while (alive := self.process.poll() is None) and text not in self.log:
            assert time.monotonic() < deadline, self.log
            time.sleep(0.005)
        assert alive, self.log
        return self

    def finish(self, status=0, timeout=900):
        self.process.wait(timeout)
        assert self.process.returncode == status, self.log
        return Run(status, self.log, self.folder)


def assert_gone(processes, timeout=10):
    deadline = time.monotonic() + timeout
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, process
                time.sleep(0.02)


def sim(count, **more):
    """The environment of a machine with simulated accelerators."""
    return {"QUADRIGA_SIM_DEVICES": str(count), **more}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


GRADIENT_FLAGS = {"max_steps": 1, "adam_beta1": 0, "max_grad_norm": 0, "save_strategy": "steps"}


class Quadriga:
    """quadriga("train", learning_rate=0.1) runs in a fresh folder, unless output_dir names one."""

    def __init__(self, program, scratch):
        self.program = program
        self.scratch = scratch
        self.count = 0
        self.started = []

    def words(self, command, **flags):
        given = {name: value for name, value in flags.items() if value is not None}
        return [self.program, command, *(f"--{name}={value}" for name, value in given.items())]

    def start(self, command, env=None, before=(), stdin=None, cwd=None, **flags):
        """`before` are the words of a launcher."""
        self.count += 1
        folder = Path(flags.setdefault("output_dir", self.scratch / f"out-{self.count}"))
        log = self.scratch / f"log-{self.count}.txt"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*before, *self.words(command, **flags)],
                stdin=stdin or subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | (env or {}),
                cwd=cwd,
            )
        self.started.append(Running(process, log, (cwd or Path()) / folder))
        return self.started[-1]

    def __call__(self, command, status=0, **flags):
        return self.start(command, **flags).finish(status)


def assert_same_tensors(found, expected, tolerance):
    """Each L2 error, against the larger of the tensor's norm and 1% of the global norm."""
    assert found.keys() == expected.keys()
    floor = 0.01 * sum(float(tensor.norm()) ** 2 for tensor in expected.values()) ** 0.5
    for name, tensor in expected.items():
        assert (found[name] - tensor).norm() <= tolerance * max(tensor.norm(), floor), name


def determined(weights):
    """Without the keys' biases. Softmax ignores them, so their gradient is rounding alone, which
    Adam scales up to whole steps."""
    return {
        k: v
        for k, v in weights.items()
        if not k.endswith((".key.bias", ".k_lin.bias", ".k_proj.bias", ".c_attn.bias"))
    }
