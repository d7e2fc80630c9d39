"""Times Quadriga and the Trainer, tuned in several ways, on one GPU. It needs no network."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

from bench import gpu_cases, process, tasks
from bench.gpu_cases import CASES, Case
from bench.training import LOSS_TOLERANCE

READY = "Warmed up"
EPOCHS = 4  # the first is not timed
GROUPED: dict[str, object] = {"train_sampling_strategy": "group_by_length"}
GROUPED |= {"logging_nan_inf_filter": False, "dataloader_num_workers": 1}
GROUPED |= {"dataloader_persistent_workers": True, "pad_to_multiple_of": 8}
COMPILED = GROUPED | {"torch_compile": True}
PEERS: dict[str, Mapping[str, object]] = {
    "defaults": {},
    "grouped": GROUPED,
    "compiled": COMPILED,
    # CUDA graphs, of which there is one for each padded shape.
    "graphs": COMPILED | {"torch_compile_mode": "reduce-overhead", "pad_to_multiple_of": 32},
}


@dataclass
class Timing:
    seconds: list[float]  # of each epoch
    losses: list[float]
    peak_bytes: int

    def epoch(self) -> float:
        return median(self.seconds[1:])

    def text(self, steps: int) -> str:
        low, high = min(self.seconds[1:]), max(self.seconds[1:])
        return "{:.1f} ({:.1f} to {:.1f})".format(
            *(1e3 * s / steps for s in (self.epoch(), low, high))
        )


class Job:
    def __init__(self, name: str, scratch: Path, model: Path, weights: int) -> None:
        self.name, self.case, self.weights = name, CASES[name], weights
        self.folder = scratch / name
        self.folder.mkdir()
        self.options: dict[str, object] = {"task": self.case.task, "model_name_or_path": model}
        self.options |= {"train_file": self.case.write_data(self.folder / "train")}
        self.options |= {"per_device_train_batch_size": self.case.batch, "learning_rate": 1e-5}
        self.options |= {"num_train_epochs": EPOCHS, "logging_strategy": "epoch"}
        self.options |= {"save_strategy": "no", "disable_tqdm": True, **self.case.flags}
        self.tokens = 0  # in an epoch
        self.timings: dict[str, Timing] = {}

    def time_quadriga(self, executable: Path, device: str) -> None:
        folder = self.folder / "quadriga"
        flags = process.flags(self.options | {"devices": device})
        process.run([str(executable), "train", *flags], folder)
        rows = process.read_json(folder / "trainer_state.json")["log_history"]
        (memory, *_) = process.read_json(folder / "all_results.json")["device_memory"]
        self.tokens = rows[0]["num_input_tokens_seen"]
        ends = [0, *(row["train_runtime"] for row in rows)]
        seconds = [end - start for start, end in pairwise(ends)]
        self.timings["Quadriga"] = Timing(
            seconds, [row["loss"] for row in rows], memory["peak_bytes"]
        )

    def start_peer(self, peer: str, device: str, stack: ExitStack) -> "subprocess.Popen[str]":
        options = self.options | dict(PEERS[peer]) | {"output_dir": self.folder / peer}
        command = ["env", f"CUDA_VISIBLE_DEVICES={device.removeprefix('cuda:')}"]
        command += ["OMP_NUM_THREADS=2", "TORCHINDUCTOR_COMPILE_THREADS=2", sys.executable]
        command += ["-m", "bench.peers.epochs", *process.flags(options)]
        log = stack.enter_context((self.folder / f"{peer}.log").open("w"))
        pipe = subprocess.PIPE
        started = subprocess.Popen(
            command, cwd=process.ROOT, stdin=pipe, stdout=pipe, stderr=log, text=True
        )
        stack.callback(started.kill)
        return started

    def time_peer(self, peer: str, started: "subprocess.Popen[str]") -> None:
        started.communicate("\n")
        if started.returncode != 0:
            log = (self.folder / f"{peer}.log").read_text(encoding="utf-8")
            print(f"{self.name}, {peer} failed:\n{log[-1500:]}", file=sys.stderr)
            return
        self.timings[peer] = Timing(**process.read_json(self.folder / peer / "epochs.json"))
        print(f"{self.name}, {peer}: {self.timings[peer].text(self.case.steps)}", file=sys.stderr)

    def agrees(self, peer: Timing) -> bool:
        ours = self.timings["Quadriga"].losses
        tolerance = LOSS_TOLERANCE * ours[0] * (2 if self.case.task == tasks.TAGGING else 1)
        return abs(peer.losses[-1] - ours[-1]) <= tolerance

    def rows(self) -> list[list[str]]:
        ours = self.timings["Quadriga"].epoch()
        return [
            [
                self.name,
                name,
                timing.text(self.case.steps),
                f"{self.tokens / timing.epoch():,.0f}",
                f"{timing.epoch() / ours:.2f}x" if self.agrees(timing) else "losses DISAGREE",
                rate_of(self.case, 6 * self.weights * self.tokens / timing.epoch()),
                f"{timing.peak_bytes / 1e9:.1f} GB",
                f"{timing.losses[-1]:.3f}",
            ]
            for name, timing in self.timings.items()
        ]


def rate_of(case: Case, flops: float) -> str:
    """Only where every token meets every weight, forward and twice backward."""
    is_plain = case.task != tasks.TRANSLATION and "lora_r" not in case.flags
    return f"{flops / 1e12:.0f}" if is_plain else ""


def prepare(names: Sequence[str], scratch: Path) -> list[Job]:
    """The models are made in another process, which leaves the GPU empty when it ends."""
    models = {CASES[name].model: CASES[name].task for name in names}
    with ProcessPoolExecutor(1) as pool:
        counts = pool.map(
            gpu_cases.write_model, models, models.values(), [scratch / m for m in models]
        )
        weights = dict(zip(models, counts, strict=True))
    return [Job(n, scratch, scratch / CASES[n].model, weights[CASES[n].model]) for n in names]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    process.add_executable_option(parser)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        jobs = prepare(args.cases, Path(scratch))
        for job in jobs:
            job.time_quadriga(args.quadriga, args.device)
            print(f"{job.name}: {job.timings['Quadriga'].text(job.case.steps)}", file=sys.stderr)
        wanted = [(job, peer) for job in jobs for peer in job.case.peers if peer in args.peers]
        peers = [job.start_peer(peer, args.device, stack) for job, peer in wanted]
        for started in peers:
            next((line for line in started.stdout or () if line.strip() == READY), None)
        for (job, peer), started in zip(wanted, peers, strict=True):
            job.time_peer(peer, started)

    heading = ["Case", "", "ms a step", "Real tokens/s", "Quadriga's speed", "TFLOP/s"]
    process.print_table(
        [[*heading, "Peak memory", "Loss"], *(r for job in jobs for r in job.rows())]
    )
    return not all(p in job.timings and job.agrees(job.timings[p]) for job, p in wanted)


if __name__ == "__main__":
    sys.exit(main())
