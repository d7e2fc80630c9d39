"""Running the quadriga command, and reading what it leaves."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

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
        files = [*self.folder.glob("model.safetensors"), *self.folder.glob("crf.safetensors")]
        return {name: tensor for file in files for name, tensor in load_file(file).items()}

    @property
    def checkpoints(self):
        return sorted(int(path.name.split("-")[1]) for path in self.folder.glob("checkpoint-*"))

    def gradients(self):
        """Of a run with GRADIENT_FLAGS, where Adam's first moment is the gradient itself."""
        state = load_file(self.folder / "checkpoint-1" / "optimizer.safetensors")
        prefix = "exp_avg/"
        return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


GRADIENT_FLAGS = {"max_steps": 1, "adam_beta1": 0, "max_grad_norm": 0, "save_strategy": "steps"}


class Quadriga:
    """quadriga("train", learning_rate=0.1) runs in a fresh folder, unless output_dir names one."""

    def __init__(self, program, scratch):
        self.program = program
        self.scratch = scratch
        self.count = 0

    def words(self, command, **flags):
        given = {name: value for name, value in flags.items() if value is not None}
        return [self.program, command, *(f"--{name}={value}" for name, value in given.items())]

    def __call__(self, command, status=0, env=None, **flags):
        self.count += 1
        folder = Path(flags.setdefault("output_dir", self.scratch / f"out-{self.count}"))
        done = subprocess.run(
            self.words(command, **flags),
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=900,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return Run(done.returncode, done.stderr, folder)


def assert_same_tensors(found, expected, tolerance):
    """Each L2 error, against the larger of the tensor's norm and 1% of the global norm."""
    assert found.keys() == expected.keys()
    floor = 0.01 * sum(float(tensor.norm()) ** 2 for tensor in expected.values()) ** 0.5
    for name, tensor in expected.items():
        assert (found[name] - tensor).norm() <= tolerance * max(tensor.norm(), floor), name


def determined(weights):
    """Without the keys' biases. Softmax ignores them, so their gradient is rounding alone, which
    Adam scales up to whole steps."""
    return {k: v for k, v in weights.items() if not k.endswith((".key.bias", ".k_lin.bias"))}
