"""Times Quadriga and its peers, in turn, over one epoch of the same examples.

On the CPU, all compute on the cores that this process may use (see taskset).
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from bench import process, tasks
from bench.records import write_records

QUADRIGA = "Quadriga"
ALONE = "Quadriga, one worker"
BASELINE = "Trainer, defaults"
GROUPED = "Trainer, grouped by length"
GROUPING_FLAG = "--train_sampling_strategy=group_by_length"

# Batches differ, so losses agree only to this share of the first loss. A tagger's loss falls
# steeply from a head that starts at random, and gets twice as much.
LOSS_TOLERANCE = 0.1


@dataclass
class Run:
    losses: list[float]
    tokens: list[int]  # real tokens, special ones included, up to the end of each step; 0 first
    seconds: list[float]  # likewise
    peak_bytes: int

    def speed(self, skipped_steps: int) -> float:
        tokens = self.tokens[-1] - self.tokens[skipped_steps]
        return tokens / (self.seconds[-1] - self.seconds[skipped_steps])

    def late_loss(self) -> float:
        return fmean(self.losses[len(self.losses) // 2 :])

    def fell(self) -> bool:
        return self.late_loss() < self.losses[0]


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        return measure_in(Path(folder), command)


def measure_in(folder: Path, command: list[str]) -> Run:
    peak_bytes = process.run(command, folder)
    state = process.read_json(folder / "trainer_state.json")
    steps = [row for row in state["log_history"] if "loss" in row]
    return Run(
        losses=[row["loss"] for row in steps],
        tokens=[0, *(row["num_input_tokens_seen"] for row in steps)],
        seconds=[0, *(row["train_runtime"] for row in steps)],
        peak_bytes=peak_bytes,
    )


def disagreements(runs: dict[str, Run], baseline: Run, args: argparse.Namespace) -> Iterator[str]:
    steps = args.steps
    tolerance = LOSS_TOLERANCE * baseline.losses[0] * (2 if args.task == tasks.TAGGING else 1)
    expected = fmean(baseline.losses)  # only the whole epoch is of the same examples
    # A model that already does its task may gain less than its batches differ.
    must_fall = baseline.losses[0] - baseline.late_loss() > tolerance
    for name, run in runs.items():
        if len(run.losses) != steps:
            yield f"{name} logged {len(run.losses)} steps of {steps}"
        elif run.tokens[-1] != baseline.tokens[-1]:
            yield f"{name} saw {run.tokens[-1]} tokens of {baseline.tokens[-1]}"
        elif not all(map(math.isfinite, run.losses)) or (must_fall and not run.fell()):
            yield f"{name}: the loss did not fall: {run.losses}"
        elif args.crf and name in (QUADRIGA, ALONE):
            continue  # a CRF's loss is by sentence, and has no peer
        elif abs((mean := fmean(run.losses)) - expected) > tolerance:
            yield f"{name}: the epoch's mean loss is {mean:.3f}, far from {expected:.3f}"


def report(repeats: list[dict[str, Run]], warmup: int, workers: int) -> None:
    runs = {name: [repeat[name] for repeat in repeats] for name in repeats[0]}
    speeds = {name: [run.speed(warmup) for run in runs[name]] for name in runs}
    peaks = {
        name: max(run.peak_bytes for run in runs[name]) * (1 if name == ALONE else workers)
        for name in runs
    }
    rows = [
        ["", "Real tokens/s", "Spread", "With warm-up", "Quadriga's speed"]
        + ["Peak memory", "Quadriga's memory", "First loss", "Late loss"]
    ]
    for name in runs:
        speed = median(speeds[name])
        rows.append(
            [
                name,
                f"{speed:,.0f}",
                f"{min(speeds[name]):,.0f} to {max(speeds[name]):,.0f}",
                f"{median(run.speed(0) for run in runs[name]):,.0f}",
                f"{median(speeds[QUADRIGA]) / speed:.2f}x",
                f"{peaks[name] / 1e9:.2f} GB",
                f"{peaks[QUADRIGA] / peaks[name]:.2f}x",
                f"{fmean(run.losses[0] for run in runs[name]):.3f}",
                f"{fmean(run.late_loss() for run in runs[name]):.3f}",
            ]
        )
    process.print_table(rows)
    print(f"\nSpeed is the median of {len(repeats)}, without the first {warmup} steps.")
    print("Late loss is the mean over the second half of the steps.")
    if workers > 1:
        print(f"Memory is an upper bound: {workers} times that of the largest worker.")


def contestants(args: argparse.Namespace) -> dict[str, list[str]]:
    ours = process.quadriga_command(args)
    trainer = process.peer_command("trainer", args)
    first, *others = args.devices.split(",")
    if others:
        return {QUADRIGA: ours, ALONE: [*ours, f"--devices={first}"], BASELINE: trainer}
    commands = {QUADRIGA: ours, BASELINE: trainer}
    if first.startswith("xla"):  # what counts there is the number of shapes
        padded = {"Trainer, padded to multiples of 32": [*trainer, "--pad_to_multiple_of=32"]}
        return commands | padded | {"Quadriga on the CPU": [*ours, "--devices=cpu"]}
    commands[GROUPED] = [*trainer, GROUPING_FLAG]
    if first == "cpu" and args.task == tasks.TAGGING and not args.lora_r:
        commands["PyTorch, padding-free"] = process.peer_command("padding_free", args)
    return commands


def flags_for_one_epoch(args: argparse.Namespace, scratch: Path) -> list[str]:
    """The sides shuffle differently, so only a whole epoch gives them the same examples."""
    count = args.steps * args.batch
    records = tasks.some_records(args.task, args.train_file, count)
    if len(records) < count:
        sys.exit(f"error: {args.train_file} has {len(records)} examples, and {count} are needed")
    options = tasks.model_options(args) | tasks.training_options(args)
    options["train_file"] = write_records(scratch / args.train_file.name, records)
    return process.flags(options | {"max_steps": args.steps, "logging_steps": 1})


def add_timing_options(
    parser: argparse.ArgumentParser, steps: int, warmup: int, repeats: int
) -> None:
    parser.add_argument("--steps", type=int, default=steps, help="the epoch's length")
    parser.add_argument("--warmup", type=int, default=warmup, help="steps left out of the timing")
    parser.add_argument("--repeats", type=process.positive, default=repeats, help="runs of each")
    parser.add_argument("--only_defaults", action="store_true", help="leave out the tuned peers")


def parse_timing(parser: argparse.ArgumentParser) -> argparse.Namespace:
    args = parser.parse_args()
    if args.steps < 2 or not 0 <= args.warmup < args.steps:
        parser.error("needs two steps, and fewer warm-up steps than steps")
    return args


def race(
    commands: dict[str, list[str]], flags: list[str], args: argparse.Namespace
) -> list[dict[str, Run]]:
    """Each repeat's runs. Exits if they disagree."""
    if args.only_defaults:
        commands = {name: commands[name] for name in (QUADRIGA, BASELINE)}
    repeats = []
    for repeat in range(1, args.repeats + 1):
        runs = {}
        for name, command in commands.items():
            print(f"{repeat}/{args.repeats} {name}", file=sys.stderr)
            runs[name] = measure([*command, *flags])
        if faults := list(disagreements(runs, runs[BASELINE], args)):
            sys.exit("\n  ".join(["error: the runs disagree, so none is timed", *faults]))
        repeats.append(runs)
    return repeats


def main() -> None:
    parser = tasks.parser_for(__doc__, list(tasks.TASKS), ["train_file"])
    add_timing_options(parser, steps=24, warmup=2, repeats=3)
    args = parse_timing(parser)
    with tempfile.TemporaryDirectory() as scratch:
        repeats = race(contestants(args), flags_for_one_epoch(args, Path(scratch)), args)

    print(
        f"\n{args.model}, {args.train_file.name}, {args.steps} steps of {args.batch} examples "
        f"({repeats[0][BASELINE].tokens[-1]:,} tokens), {process.conditions(args)}"
        f"{' with a CRF' if args.crf else ''}"
        f"{f' with a LoRA of rank {args.lora_r}' if args.lora_r else ''}\n"
    )
    report(repeats, args.warmup, workers=len(args.devices.split(",")))


if __name__ == "__main__":
    main()
