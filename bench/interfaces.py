"""Times the Python package: against the command line, and on modules against the Trainer.

The contestants of each table run in turn, over one epoch of the same examples.
"""

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from bench import process, tasks, training
from bench.training import Run

COMMAND, FUNCTION = "quadriga train", "quadriga.train()"
OURS, THEIRS = "quadriga.Trainer", "transformers.Trainer"
TITLES = {"tuned": "The tuned path", "crf": "BERT + CRF", "lstm": "A BiLSTM tagger"}

# Between runs of the same steps from the same weights. Rounding grows over an epoch of Adam.
SAME_STEPS_TOLERANCE = {"fp32": 1e-3, "bf16": 5e-2, "fp16": 5e-2}


def contestants(table: str, args: argparse.Namespace) -> dict[str, list[str]]:
    """The first is the baseline."""
    command = process.quadriga_command(args)
    flags = command[2:]
    ours = [sys.executable, "-m", "bench.peers.drop_in", *flags]
    if table == "tuned":
        function = [sys.executable, "-m", "bench.peers.keywords", *flags]
        return {COMMAND: command, FUNCTION: function, OURS: ours}
    theirs = [*process.peer_command("drop_in", args), "--library=transformers"]
    # Quadriga's pieces may be as large as the Trainer's batches.
    ours.append(f"--per_device_train_batch_size={args.batch // len(args.devices.split(','))}")
    grouped = [*ours, "--group_by_length=true"]
    commands = {THEIRS: theirs, OURS: ours, f"{OURS}, group_by_length": grouped}
    return {name: [*command, f"--module={table}"] for name, command in commands.items()}


def disagreements(runs: dict[str, Run], args: argparse.Namespace) -> Iterator[str]:
    first, baseline = next(iter(runs.items()))
    # A new head is made by transformers for one, and by Quadriga for the others.
    apart = {OURS} if first == COMMAND else set()
    yield from training.disagreements({name: runs[name] for name in apart}, baseline, args)
    tolerance = SAME_STEPS_TOLERANCE[args.precision] * baseline.losses[0]
    for name in runs.keys() - apart:
        losses = runs[name].losses
        if len(losses) != args.steps or not all(
            math.isclose(*pair, abs_tol=tolerance)
            for pair in zip(losses, baseline.losses, strict=False)
        ):
            yield f"{name} has the losses {losses}, and {first} {baseline.losses}"


def report(repeats: list[dict[str, Run]], args: argparse.Namespace) -> None:
    first = next(iter(repeats[0]))
    baseline = median(repeat[first].speed(args.warmup) for repeat in repeats)
    rows = [["", "Real tokens/s", "Spread", "Against the first", "Peak memory", "Late loss"]]
    for name in repeats[0]:
        runs = [repeat[name] for repeat in repeats]
        speeds = [run.speed(args.warmup) for run in runs]
        processes = len(args.devices.split(",")) if name == first else 1
        rows.append(
            [
                name,
                f"{median(speeds):,.0f}",
                f"{min(speeds):,.0f} to {max(speeds):,.0f}",
                f"{median(speeds) / baseline:.3f}x",
                f"{processes * max(run.peak_bytes for run in runs) / 1e9:.2f} GB",
                f"{fmean(run.late_loss() for run in runs):.3f}",
            ]
        )
    process.print_table(rows)


def compare(table: str, flags: list[str], args: argparse.Namespace) -> list[dict[str, Run]]:
    repeats = []
    for repeat in range(1, args.repeats + 1):
        runs = {}
        for name, command in contestants(table, args).items():
            print(f"{TITLES[table]}, {repeat}/{args.repeats}: {name}", file=sys.stderr)
            runs[name] = training.measure([*command, *flags])
        if faults := list(disagreements(runs, args)):
            sys.exit("\n  ".join(["error: the runs disagree, so none is timed", *faults]))
        repeats.append(runs)
    return repeats


def parse_arguments() -> argparse.Namespace:
    parser = tasks.parser_for(__doc__, list(tasks.TASKS), ["train_file"])
    parser.add_argument("--steps", type=int, default=24, help="the epoch's length")
    parser.add_argument("--warmup", type=int, default=2, help="steps left out of the timing")
    parser.add_argument("--repeats", type=process.positive, default=3, help="runs of each")
    parser.add_argument("--tables", nargs="+", choices=TITLES, help="or all that the task has")
    args = parser.parse_args()
    if args.steps < 2 or not 1 <= args.warmup < args.steps:
        parser.error("needs a warm-up step, in which a trainer starts, and more steps than those")
    if args.crf or args.lora_r:
        parser.error("a stock model has neither --crf nor --lora_r")
    possible = list(TITLES) if args.task == tasks.TAGGING else ["tuned"]
    args.tables = args.tables or possible
    if not set(args.tables) <= set(possible):
        parser.error(f"the modules are taggers, and need --task {tasks.TAGGING}")
    return args


def main() -> None:
    args = parse_arguments()
    paths = [str(process.ROOT / "python"), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, reversed(paths)))

    print(
        f"{args.model}, {args.train_file.name}, {args.steps} steps of {args.batch} examples, "
        f"{process.conditions(args)}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        flags = training.flags_for_one_epoch(args, Path(scratch))
        for table in args.tables:
            repeats = compare(table, flags, args)
            print(f"\n{TITLES[table]}\n")
            report(repeats, args)
    print(f"\nSpeed is the median of {args.repeats}, without the first {args.warmup} steps.")
    print("Late loss is the mean over the second half of the steps. Modules have no dropout.")
    if "," in args.devices:
        print("A table's first row has a process a device, and its memory is an upper bound.")


if __name__ == "__main__":
    main()
