"""Fine-tunes a model with Quadriga and with the Trainer, and compares their scores."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import fmean

from bench import process, tasks
from bench.records import write_records

# Each score's key in all_results.json, less "eval_", and the factor that it is shown by.
SCORES: dict[str, dict[str, float]] = {
    tasks.TAGGING: {"f1": 100},
    tasks.CLASSIFICATION: {"accuracy": 100},
    tasks.TRANSLATION: {"bleu": 1, "loss": 1},
    tasks.CAUSAL: {"loss": 1, "perplexity": 1},
}
# But for tagging, a run of the Trainer is about 11 TFLOP: 3 minutes at 60 GFLOP/s.
DEFAULTS: dict[str, dict[str, object]] = {
    tasks.TAGGING: {
        "model": "distilbert/distilbert-base-uncased",
        "batch": 16,
        "epochs": 2,
        "seeds": [42, 1, 2],
    },
    tasks.CLASSIFICATION: {"max_train_samples": 4992, "epochs": 2},
    tasks.TRANSLATION: {"max_train_samples": 1280, "max_eval_samples": 200},
    tasks.CAUSAL: {"max_train_samples": 128, "max_eval_samples": 48},
}
GENERATION = {"predict_with_generate": True, "num_beams": 1, "generation_max_length": 128}


def results_of(command: list[str], options: Mapping[str, object], kept: Path) -> dict[str, float]:
    """`kept` keeps the run's all_results.json, and is used if it is there."""
    if kept.exists():
        print(f"reusing {kept}", file=sys.stderr)
    else:
        print(f"running for {kept}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            process.run([*command, *process.flags(options)], Path(folder))
            shutil.copy(Path(folder) / "all_results.json", kept)
    return dict(process.read_json(kept))


def run_all(args: argparse.Namespace, scratch: Path) -> dict[str, list[dict[str, float]]]:
    """For each side, the results before training, and then after it with each seed."""

    def subset(name: str, path: Path, most: int | None) -> Path:
        records = tasks.some_records(args.task, path, most)
        return write_records(scratch / f"{name}{path.suffix}", records)

    scoring = tasks.model_options(args) | (GENERATION if args.task == tasks.TRANSLATION else {})
    scoring["validation_file"] = subset("validation", args.validation_file, args.max_eval_samples)
    training = scoring | tasks.training_options(args) | {"num_train_epochs": args.epochs}
    training["train_file"] = subset("train", args.train_file, args.max_train_samples)
    first_verb, untrained = "evaluate", scoring
    if args.task in (tasks.TAGGING, tasks.CLASSIFICATION):
        # Only training makes a new head.
        first_verb, untrained = "train", training | {"learning_rate": 0, "max_steps": 1}

    folder = args.results or scratch
    folder.mkdir(parents=True, exist_ok=True)
    prefix = "" if args.task == tasks.TAGGING else f"{args.task}-"
    lora = f"-lora{args.lora_r}" if args.lora_r else ""
    sides = {
        "quadriga-crf" if args.crf else "quadriga": partial(process.quadriga_command, args),
        "trainer": partial(process.peer_command, "trainer", args),
    }
    results = {}
    for name, command in sides.items():
        stem = f"{prefix}{name}"
        results[name] = [results_of(command(first_verb), untrained, folder / f"{stem}-before.json")]
        for seed in args.seeds:
            kept = folder / f"{stem}{lora}-{seed}.json"
            results[name].append(results_of(command(), training | {"seed": seed}, kept))
    return results


def report(args: argparse.Namespace, results: Mapping[str, list[dict[str, float]]]) -> None:
    for score, factor in SCORES[args.task].items():
        print(f"\n{score} of {args.model} on {args.validation_file.name}\n")
        rows = [["", "Before", *(f"Seed {seed}" for seed in args.seeds), "Mean"]]
        means = []
        for name, runs in results.items():
            before, *after = (factor * run[f"eval_{score}"] for run in runs)
            means.append(fmean(after))
            rows.append([name, *(f"{x:#.4g}" for x in (before, *after, means[-1]))])
        process.print_table(rows)
        print(f"\nQuadriga's mean less the Trainer's: {means[0] - means[1]:+.3f}")


def parse_arguments() -> argparse.Namespace:
    parser = tasks.parser_for(__doc__, list(tasks.TASKS), ["train_file", "validation_file"])
    for flag in ("--max_train_samples", "--max_eval_samples"):
        parser.add_argument(flag, type=process.positive, help="the same examples for both sides")
    parser.add_argument("--epochs", type=process.positive, default=1, help="passes over the data")
    parser.add_argument("--seeds", type=int, nargs="+", default=[42], help="a run for each")
    parser.add_argument(
        "--results",
        type=Path,
        help="a folder that keeps each run's results, for one model, data set and size a task; "
        "a run whose file is there is not repeated",
    )
    parser.set_defaults(**DEFAULTS[parser.get_default("task")])
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        report(args, run_all(args, Path(scratch)))


if __name__ == "__main__":
    main()
