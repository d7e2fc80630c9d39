"""Fine-tunes DistilBERT on WNUT-17 with Quadriga and with the Trainer, and compares span F1."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from bench import process

BATCH = 16
SETTINGS = {"learning_rate": 5e-5, "num_train_epochs": 2, "save_strategy": "no"}


def f1(command: list[str], result: Path) -> float:
    """In points. `result` keeps the run's all_results.json, and is used if it is there."""
    if result.exists():
        print(f"reusing {result}", file=sys.stderr)
    else:
        print(f"training for {result}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            process.run(command, Path(folder))
            shutil.copy(Path(folder) / "all_results.json", result)
    return 100 * float(json.loads(result.read_text(encoding="utf-8"))["eval_f1"])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--model", default="distilbert/distilbert-base-uncased", help="name or full path"
    )
    for flag, name in (("--train_file", "train.conll"), ("--validation_file", "dev.conll")):
        parser.add_argument(
            flag, type=process.existing_file, default=f"{process.WNUT}/{name}", help="CoNLL"
        )
    parser.add_argument("--seeds", type=int, nargs="+", default=[42, 1, 2], help="a run for each")
    parser.add_argument(
        "--results",
        type=Path,
        help="a folder that keeps quadriga-SEED.json and trainer-SEED.json, for one model and "
        "data set; a run whose file is there is not repeated",
    )
    process.add_quadriga_options(parser)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    options = {
        "model_name_or_path": args.model,
        "train_file": args.train_file,
        "validation_file": args.validation_file,
        **SETTINGS,
    }
    commands = {
        "quadriga-crf" if args.crf else "quadriga": process.quadriga_command(args, BATCH),
        "trainer": process.peer_command("trainer", args, BATCH),
    }

    scores: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as scratch:
        results = args.results or Path(scratch)
        results.mkdir(parents=True, exist_ok=True)
        for seed in args.seeds:
            for name, command in commands.items():
                flags = process.flags({**options, "seed": seed})
                scores[name].append(f1([*command, *flags], results / f"{name}-{seed}.json"))

    print(f"\nF1 of {args.model} on {args.validation_file.name}\n")
    rows = [["", *(f"Seed {seed}" for seed in args.seeds), "Mean"]]
    rows += [[name, *(f"{x:.1f}" for x in (*row, fmean(row)))] for name, row in scores.items()]
    process.print_table(rows)
    ours, theirs = map(fmean, scores.values())
    print(f"\nQuadriga's mean less the Trainer's: {ours - theirs:+.1f} points")


if __name__ == "__main__":
    main()
