"""Trains the table parser on WikiTableQuestions, and scores it beside an untrained one."""

import argparse
import tempfile
from pathlib import Path

from bench import process

TRAIN = "data/random-split-1-train.tsv"
DEV = "data/random-split-1-dev.tsv"
TEST = "tagged/data/pristine-unseen-tables.tagged"  # with its authors' canonical answers


def results_of(args: argparse.Namespace, folder: Path, **options: object) -> dict[str, float]:
    options |= {"task": "table-qa", "data_dir": args.data, "train_file": args.data / TRAIN}
    options |= {"file_format": "tsv", "save_strategy": "no", "search_cache_dir": folder / "cache"}
    output = Path(tempfile.mkdtemp(dir=folder))
    process.run([str(args.quadriga), "train", *process.flags(options)], output)
    return dict(process.read_json(output / "all_results.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data set's folder")
    parser.add_argument("--seeds", type=int, nargs="+", default=[42, 1, 2])
    parser.add_argument("--test", action="store_true", help="score the test split too")
    process.add_executable_option(parser)
    args = parser.parse_args()
    args.data = args.data.resolve()
    files = {"validation_file": args.data / DEV}
    if args.test:
        files["test_file"] = args.data / TEST

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        untouched = {"learning_rate": 0, "max_steps": 1}
        on_train = results_of(args, folder, validation_file=args.data / TRAIN, **untouched)
        print(f"Training questions with a right program: {on_train['train_search_coverage']:.1%}")
        print(f"With one in the untrained parser's beam: {on_train['eval_beam_accuracy']:.1%}")
        print("| Parser | Dev | Dev, in the beam | Test | Training |\n|---|---|---|---|---|")
        runs: dict[str, dict[str, int]] = {"Untrained": untouched}
        runs |= {f"Seed {seed}": {"seed": seed} for seed in args.seeds}
        for name, options in runs.items():
            found = results_of(args, folder, **files, **options)
            test = f"{found['predict_accuracy']:.1%}" if args.test else ""
            print(
                f"| {name} | {found['eval_accuracy']:.1%} | {found['eval_beam_accuracy']:.1%} "
                f"| {test} | {found['train_runtime']:.0f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
