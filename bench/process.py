"""Starts Quadriga or a peer in a process of its own, and watches it from outside."""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WNUT = Path("../shared/data/wnut17")


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}; name another")
    return Path(text).resolve()


def add_quadriga_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--quadriga", type=existing_file, default="build/quadriga", help="the executable"
    )
    parser.add_argument("--devices", default="cpu", help="Quadriga's; the peers use one process")
    parser.add_argument("--crf", action="store_true", help="Quadriga's; the peers have no CRF")


def quadriga_command(args: argparse.Namespace, batch: int) -> list[str]:
    options = {"devices": args.devices, "crf": args.crf, "global_batch_size": batch}
    return [str(args.quadriga), "train", "--task=token-classification", *flags(options)]


def peer_command(name: str, batch: int) -> list[str]:
    options = {"use_cpu": True, "per_device_train_batch_size": batch}
    return [sys.executable, "-m", f"bench.peers.{name}", *flags(options)]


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


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
