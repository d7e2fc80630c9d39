"""Times Quadriga and Seq2SeqTrainer, in turn, as they generate text for the same examples.

The time is each side's predict_runtime: generating, the loss and the scores, without loading. The
Trainer cannot give a causal model's loss and texts in one pass, so there it only generates.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from sacrebleu.metrics.bleu import BLEU

from bench import process, tasks
from bench.records import Record, read_records, write_records


@dataclass
class Run:
    texts: list[str]
    seconds: float
    peak_bytes: int


def measure(command: list[str], args: argparse.Namespace, records: Sequence[Record]) -> Run:
    options = tasks.model_options(args)
    options |= {"predict_with_generate": True, "num_beams": args.num_beams}
    limit = "max_new_tokens" if args.task == tasks.CAUSAL else "generation_max_length"
    options[limit] = getattr(args, limit)
    with tempfile.TemporaryDirectory() as scratch:
        options["test_file"] = write_records(Path(scratch) / args.validation_file.name, records)
        output = Path(scratch) / "output"
        peak_bytes = process.run([*command, *process.flags(options)], output)
        texts = [row["text"].strip() for row in read_records(output / "predictions.jsonl")]
        seconds = process.read_json(output / "all_results.json")["predict_runtime"]
    if len(texts) != len(records):
        sys.exit(f"error: {len(texts)} texts for {len(records)} examples from {' '.join(command)}")
    return Run(texts, seconds, peak_bytes)


def compare(args: argparse.Namespace, records: Sequence[Record]) -> None:
    batch = f"--per_device_eval_batch_size={args.eval_batch}"
    commands = {
        "Quadriga": process.quadriga_command(args, "predict"),
        f"Seq2SeqTrainer, batch {args.eval_batch}": [
            *process.peer_command("trainer", args, "predict"),
            batch,
        ],
    }
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for repeat in range(1, args.repeats + 1):
        for name, command in commands.items():
            print(f"{repeat}/{args.repeats} {name}", file=sys.stderr)
            runs[name].append(measure(command, args, records))

    column = args.completion_column if args.task == tasks.CAUSAL else "target"
    references = [record[column] for record in records]
    ours, theirs = runs.values()
    rows = [["", "Seconds", "Spread", "Quadriga's speed", "Peak memory", "BLEU"]]
    for name, own in runs.items():
        seconds = [run.seconds for run in own]
        rows.append(
            [
                name,
                f"{median(seconds):.1f}",
                f"{min(seconds):.1f} to {max(seconds):.1f}",
                f"{median(seconds) / median(run.seconds for run in ours):.2f}x",
                f"{max(run.peak_bytes for run in own) / 1e9:.2f} GB",
                f"{BLEU().corpus_score(own[0].texts, [references]).score:.2f}",
            ]
        )
    process.print_table(rows)
    same = sum(a == b for a, b in zip(ours[0].texts, theirs[0].texts, strict=True))
    print(f"\n{same} of {len(records)} texts are identical. Times: the median of {args.repeats}.")


def show_memory(args: argparse.Namespace, records: Sequence[Record]) -> None:
    rows = [["Rows", "Quadriga's peak memory"]]
    for count in args.memory or [100, 1200]:
        repeated = list(islice(cycle(records), count))
        run = measure(process.quadriga_command(args, "predict"), args, repeated)
        rows.append([f"{count:,}", f"{run.peak_bytes / 1e6:,.0f} MB"])
    process.print_table(rows)


def parse_arguments() -> argparse.Namespace:
    parser = tasks.parser_for(__doc__, [tasks.TRANSLATION, tasks.CAUSAL], ["validation_file"])
    for flag, default, meaning in (
        ("--max_eval_samples", 200, "the first examples of the file"),
        ("--num_beams", 4, "1 is greedy search"),
        ("--generation_max_length", 128, "the limit for translation"),
        ("--max_new_tokens", 64, "the limit for causal-lm"),
        ("--eval_batch", 8, "the Trainer's; Quadriga chooses its own"),
        ("--repeats", 3, "runs of each"),
    ):
        parser.add_argument(flag, type=process.positive, default=default, help=meaning)
    parser.add_argument(
        "--memory",
        type=process.positive,
        nargs="*",
        metavar="ROWS",
        help="show only Quadriga's peak memory, at 100 and 1,200 rows or those given; a shorter "
        "file is repeated",
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    is_race = args.memory is None
    most = args.max_eval_samples if is_race else None
    records = tasks.some_records(args.task, args.validation_file, most)
    print(
        f"{args.model}, {args.validation_file.name}, num_beams {args.num_beams}, "
        f"{process.conditions(args)}\n"
    )
    (compare if is_race else show_memory)(args, records)


if __name__ == "__main__":
    main()
