"""Checks Quadriga on this machine's GPUs against its CPU, and prints one table.

With QUADRIGA_SIM_DEVICES set it rehearses the checks.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from bench import generated, process, tasks
from bench.conll import write_conll

STEPS = 10
FELL_BACK = "LibTorch's kernels are used instead"


class Failed(Exception):
    pass


def output_of(words: list[str]) -> str:
    done = subprocess.run(words, capture_output=True, text=True, timeout=240, check=False)
    if done.returncode != 0 or FELL_BACK in done.stderr:
        raise Failed(done.stdout + done.stderr)
    return done.stdout + done.stderr


def compared(losses: list[float], on_cpu: list[float], flags: dict[str, object]) -> str:
    error = max(abs(found / expected - 1) for found, expected in zip(losses, on_cpu, strict=True))
    if not error <= (1e-2 if "bf16" in flags or "fp16" in flags else 1e-4):
        raise Failed(f"losses differ by {error:.1e}: {losses}, and on the CPU {on_cpu}")
    return f"losses within {error:.1e} of the CPU's"


def package_of(build: Path, scratch: Path) -> str:
    """A PYTHONPATH with the package of this build."""
    package = shutil.copytree(
        process.ROOT / "python/quadriga", scratch / "site/quadriga", ignore_dangling_symlinks=True
    )
    for file in [*build.glob("python/_core*.so"), build / "python/_torch_version.txt"]:
        shutil.copy(file, package)
    return os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))


class Checks:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build, self.scratch = build, scratch
        self.data = scratch / "train.conll"
        write_conll(self.data, list(generated.sentences(400)))
        self.small = generated.write_bert(scratch / "small", 128, 2)
        self.t5, self.llama = (
            generated.write_t5(scratch / "t5"),
            generated.write_llama(scratch / "llama"),
        )
        pairs = generated.write_pairs(scratch / "pairs.jsonl", 240)
        text: dict[str, object] = {"train_file": pairs, "validation_file": pairs}
        text |= {"predict_with_generate": True, "num_beams": 2, "max_new_tokens": 8}
        self.tasks = {self.t5: text | {"task": "translation"}, self.llama: text | {"lora_r": 8}}
        self.python_path = package_of(build, scratch)
        self.on_cpu = cache(lambda model: self.train(model, {"devices": "cpu"}))

    def train(
        self, model: Path, flags: dict[str, object], *env: str
    ) -> tuple[list[float], Path, str]:
        tagging: dict[str, object] = {"task": tasks.TAGGING, "crf": True}
        tagging |= {"train_file": self.data, "validation_file": self.data}
        options = self.tasks.get(model, tagging) | {"model_name_or_path": model}
        options |= {"global_batch_size": 24, "max_steps": STEPS, "max_eval_samples": 100}
        options |= {"logging_steps": 1, "save_steps": STEPS // 2, "learning_rate": 1e-3}
        options |= {"output_dir": tempfile.mkdtemp(dir=self.scratch)} | flags
        log = output_of(
            [
                "env",
                "OMP_NUM_THREADS=2",
                *env,
                f"{self.build}/quadriga",
                "train",
                *process.flags(options),
            ]
        )
        folder = Path(str(options["output_dir"]))
        rows = process.read_json(folder / "trainer_state.json")["log_history"]
        results = process.read_json(folder / "all_results.json")
        return [*(row["loss"] for row in rows), results["eval_loss"]], folder, log

    def unit_tests(self, program: str, pattern: str, *env: str) -> str:
        command = [f"{self.build}/tests/{program}", f"--gtest_filter={pattern}"]
        output = output_of(["env", "OMP_NUM_THREADS=2", *env, *command])
        counts = re.findall(r"\[ +(PASSED|SKIPPED) +\] (\d+) test", output)
        return ", ".join(f"{count} {outcome.lower()}" for outcome, count in counts)

    def matches_cpu(
        self, flags: dict[str, object], *env: str, says: str = "", model: Path | None = None
    ) -> str:
        model = model or self.small
        losses, _, log = self.train(model, flags, *env)
        if says not in log:
            raise Failed(f"{log}\nthe log should have {says!r}")
        return compared(losses, self.on_cpu(model)[0], flags)

    def resumes(self, first: str, then: str) -> str:
        half = f"checkpoint-{STEPS // 2}"
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        shutil.copytree(self.train(self.small, {"devices": first})[1] / half, folder / half)
        return self.matches_cpu({"devices": then, "output_dir": folder}, says="Resuming")

    def plan_holds(self, device: str, precision: str) -> str:
        _, folder, log = self.train(self.small, {"devices": device, "bf16": precision == "bf16"})
        (memory,) = process.read_json(folder / "all_results.json")["device_memory"]
        if memory["planned_bytes"] < memory["peak_bytes"]:
            raise Failed(f"{log}\n{memory}")
        return f"{memory['planned_bytes'] / memory['peak_bytes']:.2f}x the measured peak"

    def from_python(self, device: str, flags: dict[str, object]) -> str:
        """Through quadriga.Trainer. With a --module, PyTorch computes all but the update."""

        def losses(own: dict[str, object]) -> list[float]:
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            options = {
                "task": tasks.TAGGING,
                "model_name_or_path": self.small,
                "output_dir": folder,
            }
            options |= {"train_file": self.data, "global_batch_size": 24, "max_steps": STEPS}
            options |= {"logging_steps": 1, "learning_rate": 1e-3, "save_steps": STEPS // 2}
            command = ["env", "OMP_NUM_THREADS=2", f"PYTHONPATH={self.python_path}", sys.executable]
            output_of([*command, "-m", "bench.peers.drop_in", *process.flags(options | own)])
            rows = process.read_json(folder / "trainer_state.json")["log_history"]
            return [row["loss"] for row in rows]

        wide = {name: value for name, value in flags.items() if name == "module"}
        found, expected = losses(flags | {"devices": device}), losses(wide | {"devices": "cpu"})
        return compared(found, expected, flags)

    def all(self, devices: list[str]) -> Iterator[tuple[str, Callable[[], str]]]:
        one, real = devices[0], devices[0].startswith("cuda")
        check = self.matches_cpu
        old = "QUADRIGA_GPU_CAPABILITY=75"
        for kind in ("Float", "Half", "BFloat16") if real else ():
            yield f"Kernels, {kind}", partial(self.unit_tests, "test_kernels", f"*Gpu*/{kind}")
        if real:
            rest = "*Gpu*Half:*GpuKernelInFp32*"
            yield "Kernels as on a T4", partial(self.unit_tests, "test_kernels", rest, old)
        yield "Device tests", partial(self.unit_tests, "test_device", "*")
        yield "fp32, dropout on", partial(check, {"devices": one})
        yield "Two workers on one card", partial(check, {"devices": f"{one},{one}"})
        yield "A card and the CPU", partial(check, {"devices": f"{one},cpu"})
        if len(devices) > 1:
            yield "Every card", partial(check, {"devices": "auto"}, says="NCCL" if real else "")
        for strategy in ("zero1", "zero2", "zero3"):
            twice: dict[str, object] = {"devices": f"{one},{one}", "strategy": strategy}
            yield f"{strategy}, two workers on one card", partial(check, twice)
        for strategy in ("zero1", "zero3", "pipeline") if len(devices) > 1 else ():
            yield f"{strategy} on every card", partial(check, {"strategy": strategy})
        split: dict[str, object] = {"devices": f"{one},cpu", "model_parallel": True}
        yield "T5 split over a card and the CPU", partial(check, split, model=self.t5)
        lean: dict[str, object] = {"devices": one, "offload": True, "gradient_checkpointing": True}
        yield "Offload and recomputation", partial(check, lean, says="--offload")
        for precision in ("fp32", "bf16"):
            yield f"Planned memory, {precision}", partial(self.plan_holds, one, precision)
        for precision in ("bf16", "fp16"):
            flags: dict[str, object] = {"devices": one, precision: True}
            yield precision, partial(check, flags)
            yield f"{precision} as on a T4", partial(check, flags, old)
            yield f"{precision} on the twins", partial(check, flags, "QUADRIGA_GPU_KERNELS=0")
        for name, model in {"T5": self.t5, "Llama with LoRA": self.llama}.items():
            for precision in ("fp32", "bf16", "fp16"):
                flags = {"devices": one} | ({} if precision == "fp32" else {precision: True})
                yield f"{name}, {precision}, with beams", partial(check, flags, model=model)
        yield "Resumed on the CPU", partial(self.resumes, one, "cpu")
        yield "Resumed from the CPU", partial(self.resumes, "cpu", one)
        if not all(map(importlib.util.find_spec, ("transformers", "torchcrf"))):
            return
        for name, own in {"a stock model": {}, "a module with a CRF": {"module": "crf"}}.items():
            python = self.from_python
            yield f"Python, {name}, two threads", partial(python, f"{one},{one}", {**own})
            yield f"Python, {name}, fp16", partial(python, one, {**own, "fp16": True})


def row_of(name: str, check: Callable[[], str]) -> list[str]:
    try:
        return [name, check()]
    except (Failed, subprocess.TimeoutExpired) as error:
        print(f"{name}:\n{error}\n", file=sys.stderr)
        return [name, "FAILED"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=process.ROOT / "build")
    build = parser.parse_args().build.resolve()
    listing = subprocess.run(
        [build / "quadriga", "devices"], stdout=subprocess.PIPE, text=True, check=False
    )
    print(listing.stdout)
    devices = re.findall(r"^(?:cuda|sim):\d+", listing.stdout, re.MULTILINE)
    if not devices:
        sys.exit("error: there is no GPU here\n  To rehearse, set QUADRIGA_SIM_DEVICES=2.")

    # Each check takes little of a card, and spends most of its time starting.
    at_once = min(max(len(os.sched_getaffinity(0)) // 2, 1), 8)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(at_once) as pool:
        checks = Checks(build, Path(scratch)).all(devices)
        rows = [["Check", "Result"], *pool.map(lambda named: row_of(*named), checks)]
    process.print_table(rows)
    return any(result == "FAILED" for _, result in rows)


if __name__ == "__main__":
    sys.exit(main())
