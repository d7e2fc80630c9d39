"""Starts Quadriga or a peer in a process of its own, and watches it from outside."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}; name another")
    return Path(text).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def add_executable_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--quadriga", type=existing_file, default="build/quadriga", help="the executable"
    )


def add_quadriga_options(parser: argparse.ArgumentParser) -> None:
    add_executable_option(parser)
    parser.add_argument("--devices", default="cpu", help="the peers get as many, under torchrun")
    parser.add_argument("--precision", choices=["fp32", "bf16", "fp16"], default="fp32")
    parser.add_argument("--crf", action="store_true", help="Quadriga's; the peers have no CRF")


def quadriga_command(args: argparse.Namespace, verb: str = "train") -> list[str]:
    options = {"task": args.task, "devices": args.devices, **precision_flags(args)}
    if verb == "train":
        options["global_batch_size"] = args.batch
    if args.crf:
        options["crf"] = True
    return [str(args.quadriga), verb, *flags(options)]


def precision_flags(args: argparse.Namespace) -> dict[str, bool]:
    return {} if args.precision == "fp32" else {args.precision: True}


def peer_command(name: str, args: argparse.Namespace, verb: str = "train") -> list[str]:
    """A peer does whatever it is given files for."""
    devices = args.devices.split(",")
    on_cpu = devices[0] == "cpu"
    options = {"task": args.task, "use_cpu": on_cpu}
    if verb == "train":
        if args.batch % len(devices) != 0:
            sys.exit(f"error: the Trainer cannot divide a batch of {args.batch} among {devices}")
        options["per_device_train_batch_size"] = args.batch // len(devices)
    words = ["-m", f"bench.peers.{name}", *flags(options | precision_flags(args))]
    environment = ["env", f"OMP_NUM_THREADS={max(len(os.sched_getaffinity(0)) // len(devices), 1)}"]
    if devices[0].startswith("xla"):
        words.append("--optim=adamw_torch")  # its default, the fused one, refuses XLA's tensors
    elif not on_cpu:
        environment.append(f"CUDA_VISIBLE_DEVICES={args.devices.replace('cuda:', '')}")
    if len(devices) > 1:
        words = ["-m", "torch.distributed.run", f"--nproc_per_node={len(devices)}", *words]
        words.append(f"--ddp_backend={'gloo' if on_cpu else 'nccl'}")
    return [*environment, sys.executable, *words]


def flags(options: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def run(command: Sequence[str], output: Path) -> int:
    """Runs a trainer into `output`. Gives the peak resident bytes of its largest process."""
    command = [*command, f"--output_dir={output}"]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        log = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{log}\nerror: status {process.returncode} from {shlex.join(command)}")
    return usage.ru_maxrss * 1024


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def conditions(args: argparse.Namespace) -> str:
    return f"{args.precision}, {len(os.sched_getaffinity(0))} cores, on {args.devices}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
