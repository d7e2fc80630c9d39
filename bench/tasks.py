"""The model, data and settings of each task's benchmarks, and the flags that change them."""

import argparse
import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench import process
from bench.records import Record, read_records

DATA = Path("../shared/data")
TAGGING, CLASSIFICATION = "token-classification", "text-classification"
TRANSLATION, CAUSAL = "translation", "causal-lm"

# A LoRA starts at zero and is scaled down, so it takes a higher rate to move as far.
LORA_RATE_FACTOR = 10


@dataclass(frozen=True)
class Task:
    model: str
    train_file: str
    validation_file: str
    batch: int
    learning_rate: float
    # Flags that say how to read a record, which both sides take, and their defaults.
    reading: Mapping[str, str] = field(default_factory=dict)


TASKS = {
    TAGGING: Task(
        "google-bert/bert-base-cased", "wnut17/train.conll", "wnut17/dev.conll", 32, 5e-5
    ),
    CLASSIFICATION: Task(
        "sentence-transformers/all-MiniLM-L6-v2",
        "banking77/train.csv",
        "banking77/test.csv",
        32,
        3e-4,
        {"text_column_name": "text", "label_column_name": "category"},
    ),
    TRANSLATION: Task(
        "google-t5/t5-small",
        "multi30k/train.source",
        "multi30k/val.source",
        32,
        3e-4,
        {"source_prefix": "translate English to German: "},
    ),
    CAUSAL: Task(
        "distilbert/distilgpt2",
        "gsm8k/train.jsonl",
        "gsm8k/test.jsonl",
        8,
        1e-4,
        {"prompt_column": "question", "completion_column": "answer"},
    ),
}


def parser_for(
    description: str | None, names: Sequence[str], files: Sequence[str]
) -> argparse.ArgumentParser:
    """With the flags and defaults of the task that the command line names, or of the first."""
    chooser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    chooser.add_argument(
        "--task", choices=names, default=names[0], help="with --help, shows that task's flags"
    )
    chosen = chooser.parse_known_args()[0].task
    task = TASKS[chosen]
    parser = argparse.ArgumentParser(
        description=description,
        parents=[chooser],
        allow_abbrev=False,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--model", default=task.model, help="name or full path")
    for name in files:
        parser.add_argument(
            f"--{name}",
            *(["--file"] if len(files) == 1 else []),
            type=process.existing_file,
            default=str(DATA / getattr(task, name)),
            help="X.source beside X.target, .jsonl, .csv or CoNLL",
        )
    for name, default in task.reading.items():
        parser.add_argument(f"--{name}", default=default, help="as Quadriga's")
    if "train_file" in files:
        parser.add_argument(
            "--batch", type=process.positive, default=task.batch, help="examples a step"
        )
        parser.add_argument(
            "--lora_r", type=process.positive, help="the rank of a LoRA; the peer's is peft's"
        )
        parser.add_argument(
            "--learning_rate", type=float, help=f"or {task.learning_rate}, more for a LoRA"
        )
    process.add_quadriga_options(parser)
    parser.set_defaults(task=chosen)
    return parser


def model_options(args: argparse.Namespace) -> dict[str, object]:
    """What every run of either side is told."""
    reading = {name: getattr(args, name) for name in TASKS[args.task].reading}
    return {"model_name_or_path": args.model, **reading}


def training_options(args: argparse.Namespace) -> dict[str, object]:
    usual = TASKS[args.task].learning_rate * (LORA_RATE_FACTOR if args.lora_r else 1)
    options: dict[str, object] = {"save_strategy": "no"}
    options["learning_rate"] = usual if args.learning_rate is None else args.learning_rate
    return options | ({"lora_r": args.lora_r} if args.lora_r else {})


def some_records(task: str, path: Path, most: int | None) -> list[Record]:
    """The first ones, or a fixed random choice where files tend to be sorted by label."""
    try:
        records = read_records(path)
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot read {path}: {error}\n  Correct the file, or name another.")
    if not records:
        sys.exit(f"error: {path} has no examples\n  Name another file.")
    if task == CLASSIFICATION:
        random.Random(0).shuffle(records)
    return records[:most]
