"""Times each of Quadriga's strategies and PyTorch's, in turn, as two CPU workers train a tagger.

The peers run without padding, as Quadriga does, so that the rows differ in how they share the work.
DeepSpeed's rows run by default only where Python can import it.
"""

import argparse
import importlib.util
import math
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from bench import generated, process, tasks, training
from bench.records import write_records

BASELINE = "data"
# By its name in --rows: the flags of each of Quadriga's rows, and the title of each peer's.
OURS = {name: [f"--strategy={name}"] for name in (BASELINE, "zero1", "zero2", "zero3", "pipeline")}
OURS["checkpointing"] = [*OURS[BASELINE], "--gradient_checkpointing=true"]
PYTORCH = {
    "ddp": "DDP",
    "ddp-zero": "DDP, ZeroRedundancyOptimizer",
    "fsdp-keep": "FSDP, no resharding after forward",
    "fsdp": "FSDP",
}
DEEPSPEED = {f"deepspeed{stage}": f"DeepSpeed, ZeRO-{stage}" for stage in (1, 2, 3)}
PEERS = PYTORCH | DEEPSPEED
TITLES = {name: f"Quadriga, {name}" for name in OURS} | PEERS

# The most time that a strategy should take, against the baseline's.
TARGETS = {"zero1": 1.05, "zero3": 1.25}
LOSS_TOLERANCE = 1e-4


@dataclass
class Measured:
    run: training.Run
    results: dict[str, Any]  # all_results.json


Repeat = dict[str, Measured]


def measure(name: str, args: argparse.Namespace, flags: list[str]) -> Measured:
    if name in OURS:
        command = [*process.quadriga_command(args), *OURS[name]]
    else:
        command = [*process.peer_command("parallel", args), f"--strategy={name}"]
    with tempfile.TemporaryDirectory() as folder:
        run = training.measure_in(Path(folder), [*command, *flags])
        return Measured(run, process.read_json(Path(folder) / "all_results.json"))


def disagreements(repeat: Repeat, args: argparse.Namespace) -> Iterator[str]:
    """The sides shuffle and drop out differently, so only a side's own rows agree step by step."""
    runs = {name: measured.run for name, measured in repeat.items()}
    yield from training.disagreements(runs, runs[BASELINE], args)
    for side in (OURS, PEERS):
        names = [name for name in runs if name in side]
        for name in names[1:]:
            found, expected = runs[name].losses, runs[names[0]].losses
            pairs = zip(found, expected, strict=False)
            if not all(math.isclose(a, b, rel_tol=LOSS_TOLERANCE) for a, b in pairs):
                yield f"{name} has the losses {found}, and {names[0]} {expected}"


def gigabytes(sizes: Iterable[float]) -> str:
    text = " + ".join(f"{size / 1e9:.2f}" for size in sizes)
    return text and f"{text} GB"


def memory_cells(runs: list[Measured]) -> list[str]:
    results = max((run.results for run in runs), key=lambda one: one["peak_memory_bytes"])
    devices = results.get("device_memory", [])
    return [
        gigabytes(device["peak_bytes"] for device in devices),
        gigabytes(device["planned_bytes"] for device in devices if "planned_bytes" in device),
        gigabytes([results["peak_memory_bytes"]]),
    ]


def report(repeats: list[Repeat], warmup: int) -> None:
    speeds = {name: [repeat[name].run.speed(warmup) for repeat in repeats] for name in repeats[0]}
    rows = [
        ["", "Real tokens/s", "Spread", f"Time against {BASELINE}", "Spread", "Target"]
        + ["Each worker's peak", "Planned", "Resident in all"]
    ]
    for name, own in speeds.items():
        costs = [base / speed for base, speed in zip(speeds[BASELINE], own, strict=True)]
        verdict = "met" if median(costs) <= TARGETS.get(name, 0) else "missed"
        rows.append(
            [
                TITLES[name],
                f"{median(own):,.0f}",
                f"{min(own):,.0f} to {max(own):,.0f}",
                f"{median(costs):.2f}x",
                f"{min(costs):.2f} to {max(costs):.2f}",
                f"{TARGETS[name]:.2f}x, {verdict}" if name in TARGETS else "",
                *memory_cells([repeat[name] for repeat in repeats]),
            ]
        )
    process.print_table(rows)
    print(f"\nSpeed is the median of {len(repeats)}, without the first {warmup} steps.")
    print(f"Each time is set against that of {BASELINE} in the same repeat.")
    print("Memory is that of the repeat which took the most.")
    print(f"The losses of each side's rows agree within {LOSS_TOLERANCE:.0e} at every step.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    process.add_executable_option(parser)
    parser.add_argument("--model", help="name or full path; default: BERT-base, at random")
    parser.add_argument(
        "--train_file", "--file", type=process.existing_file, help="CoNLL; default: generated"
    )
    for flag, kind, default, meaning in (
        ("--batch", process.positive, 32, "examples a step, over both workers"),
        ("--steps", process.positive, 6, "the epoch's length"),
        ("--warmup", int, 1, "steps left out of the timing"),
        ("--repeats", process.positive, 3, "runs of each"),
    ):
        parser.add_argument(flag, type=kind, default=default, help=f"{meaning}; default: {default}")
    has_deepspeed = importlib.util.find_spec("deepspeed") is not None
    parser.add_argument(
        "--rows",
        nargs="+",
        choices=list(TITLES),
        default=[name for name in TITLES if has_deepspeed or name not in DEEPSPEED],
        help=f"those to run beside {BASELINE}; default: all",
    )
    parser.set_defaults(task=tasks.TAGGING, devices="cpu,cpu", precision="fp32", crf=False)
    parser.set_defaults(lora_r=None, learning_rate=None)
    args = parser.parse_args()
    if args.steps < 2 or not 0 <= args.warmup < args.steps:
        parser.error("needs two steps, and fewer warm-up steps than steps")
    if args.batch % 2 != 0 and PEERS.keys() & args.rows:
        parser.error("the peers need an even --batch")
    if not has_deepspeed and DEEPSPEED.keys() & args.rows:
        parser.error("cannot import deepspeed; install it, or leave out its rows")
    return args


def shared_flags(args: argparse.Namespace, scratch: Path) -> list[str]:
    """For one epoch, which gives both sides the same examples."""
    count = args.steps * args.batch
    if args.train_file:
        records = tasks.some_records(args.task, args.train_file, count)
    else:
        records = [sentence._asdict() for sentence in generated.sentences(count)]
    if len(records) < count:
        sys.exit(f"error: {args.train_file} has {len(records)} examples, and {count} are needed")
    options = tasks.training_options(args) | {"max_steps": args.steps, "logging_steps": 1}
    options["train_file"] = write_records(scratch / "train.conll", records)
    options["model_name_or_path"] = args.model or generated.write_bert(scratch / "model", 768, 12)
    return process.flags(options)


def main() -> None:
    args = parse_arguments()
    names = [name for name in TITLES if name == BASELINE or name in args.rows]
    repeats: list[Repeat] = [{} for _ in range(args.repeats)]
    with tempfile.TemporaryDirectory() as scratch:
        flags = shared_flags(args, Path(scratch))
        for number, repeat in enumerate(repeats, start=1):
            for name in names:
                print(f"{number}/{args.repeats} {TITLES[name]}", file=sys.stderr)
                repeat[name] = measure(name, args, flags)
                if faults := list(disagreements(repeat, args)):
                    sys.exit("\n  ".join(["error: the runs disagree, so none is timed", *faults]))

    print(
        f"\n{args.model or 'BERT-base with random weights'}, "
        f"{args.train_file.name if args.train_file else 'generated sentences'}, "
        f"{args.steps} steps of {args.batch} examples "
        f"({repeats[0][BASELINE].run.tokens[-1]:,} tokens), {process.conditions(args)}\n"
    )
    report(repeats, args.warmup)


if __name__ == "__main__":
    main()
