"""Times Quadriga and its peers, in turn, over one epoch of the same sentences.

On the CPU, all compute on the cores that this process may use (see taskset).
"""

import argparse
import json
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from bench import process
from bench.conll import read_conll, write_conll

QUADRIGA = "Quadriga"
ALONE = "Quadriga, one worker"
BASELINE = "Trainer, defaults"

# Heads start at random and batches differ, so losses agree only to this share of the first loss.
LOSS_TOLERANCE = 0.2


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


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        peak_bytes = process.run(command, Path(folder))
        state = json.loads((Path(folder) / "trainer_state.json").read_text(encoding="utf-8"))
    steps = [row for row in state["log_history"] if "loss" in row]
    return Run(
        losses=[row["loss"] for row in steps],
        tokens=[0, *(row["num_input_tokens_seen"] for row in steps)],
        seconds=[0, *(row["train_runtime"] for row in steps)],
        peak_bytes=peak_bytes,
    )


def disagreements(runs: dict[str, Run], steps: int, crf: bool) -> Iterator[str]:
    baseline = runs[BASELINE]
    for name, run in runs.items():
        if len(run.losses) != steps:
            yield f"{name} logged {len(run.losses)} steps of {steps}"
        elif run.tokens[-1] != baseline.tokens[-1]:
            yield f"{name} saw {run.tokens[-1]} tokens, and the Trainer {baseline.tokens[-1]}"
        elif not all(map(math.isfinite, run.losses)) or run.late_loss() >= run.losses[0]:
            yield f"{name}: the loss did not fall: {run.losses}"
        elif crf and name in (QUADRIGA, ALONE):
            continue  # a CRF's loss is by sentence, and has no peer
        elif abs(run.late_loss() - baseline.late_loss()) > LOSS_TOLERANCE * baseline.losses[0]:
            yield f"{name} ended at {run.late_loss():.3f}, far from {baseline.late_loss():.3f}"


def report(repeats: list[dict[str, Run]], warmup: int, workers: int) -> None:
    runs = {name: [repeat[name] for repeat in repeats] for name in repeats[0]}
    speeds = {name: [run.speed(warmup) for run in runs[name]] for name in runs}
    peaks = {
        name: max(run.peak_bytes for run in runs[name]) * (1 if name == ALONE else workers)
        for name in runs
    }
    rows = [
        ["", "Real tokens/s", "Spread", "With warm-up", "Quadriga's speed"]
        + ["Peak memory", "Quadriga's memory", "Late loss"]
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
                f"{fmean(run.late_loss() for run in runs[name]):.3f}",
            ]
        )
    process.print_table(rows)
    print(f"\nSpeed is the median of {len(repeats)}, without the first {warmup} steps.")
    print("Late loss is the mean over the second half of the steps.")
    if workers > 1:
        print(f"Memory is an upper bound: {workers} times that of the largest worker.")


def contestants(args: argparse.Namespace) -> dict[str, list[str]]:
    ours = process.quadriga_command(args, args.batch)
    trainer = process.peer_command("trainer", args, args.batch)
    first, *others = args.devices.split(",")
    if others:
        return {QUADRIGA: ours, ALONE: [*ours, f"--devices={first}"], BASELINE: trainer}
    commands = {QUADRIGA: ours, BASELINE: trainer}
    commands["Trainer, grouped by length"] = [*trainer, "--train_sampling_strategy=group_by_length"]
    if first == "cpu":
        commands["PyTorch, padding-free"] = process.peer_command("padding_free", args, args.batch)
    return commands


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--model", default="google-bert/bert-base-cased", help="name or full path")
    parser.add_argument(
        "--file", type=process.existing_file, default=f"{process.WNUT}/train.conll", help="CoNLL"
    )
    parser.add_argument("--batch", type=int, default=32, help="sentences a step")
    parser.add_argument("--steps", type=int, default=24, help="the epoch's length")
    parser.add_argument("--warmup", type=int, default=2, help="steps left out of the timing")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each")
    process.add_quadriga_options(parser)
    args = parser.parse_args()
    if args.batch < 1 or args.repeats < 1 or args.steps < 2 or not 0 <= args.warmup < args.steps:
        parser.error("needs a batch, a repeat, two steps, and fewer warm-up steps than steps")
    return args


def main() -> None:
    args = parse_arguments()
    count = args.steps * args.batch
    sentences = read_conll(args.file)[:count]
    if len(sentences) < count:
        sys.exit(f"error: {args.file} has {len(sentences)} sentences, and {count} are needed")
    commands = contestants(args)

    repeats = []
    with tempfile.NamedTemporaryFile(suffix=".conll") as file:
        write_conll(Path(file.name), sentences)
        options = {"model_name_or_path": args.model, "train_file": file.name}
        options |= {"max_steps": args.steps, "save_strategy": "no", "logging_steps": 1}
        for repeat in range(1, args.repeats + 1):
            runs = {}
            for name, command in commands.items():
                print(f"{repeat}/{args.repeats} {name}", file=sys.stderr)
                runs[name] = measure([*command, *process.flags(options)])
            if faults := list(disagreements(runs, args.steps, args.crf)):
                sys.exit("\n  ".join(["error: the runs disagree, so none is timed", *faults]))
            repeats.append(runs)

    print(
        f"\n{args.model}, {args.file.name}, {args.steps} steps of {args.batch} sentences "
        f"({repeats[0][BASELINE].tokens[-1]:,} tokens), {args.precision}, "
        f"{len(os.sched_getaffinity(0))} cores, on {args.devices}"
        f"{' with a CRF' if args.crf else ''}\n"
    )
    report(repeats, args.warmup, workers=len(args.devices.split(",")))


if __name__ == "__main__":
    main()
