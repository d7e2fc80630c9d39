"""Data files as lists of records. The format follows from the file's name, as in Quadriga."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.conll import Sentence, read_conll, write_conll

Record = dict[str, Any]
SIDES = ("source", "target")


def lines_of(path: Path) -> list[str]:
    """Only a line feed ends a line."""
    lines = path.read_bytes().decode().removesuffix("\n").split("\n")
    return [line.removesuffix("\r") for line in lines]


def read_records(path: Path) -> list[Record]:
    match path.suffix:
        case ".source":
            sides = [lines_of(path.with_suffix(f".{side}")) for side in SIDES]
            return [dict(zip(SIDES, pair, strict=True)) for pair in zip(*sides, strict=True)]
        case ".jsonl":
            return [json.loads(line) for line in lines_of(path) if line.strip()]
        case ".csv":
            with path.open(encoding="utf-8", newline="") as file:
                return list(csv.DictReader(file))
        case _:
            return [sentence._asdict() for sentence in read_conll(path)]


def write_records(path: Path, records: Sequence[Record]) -> Path:
    match path.suffix:
        case ".source":
            for side in SIDES:
                text = "".join(record[side] + "\n" for record in records)
                path.with_suffix(f".{side}").write_text(text, encoding="utf-8")
        case ".jsonl":
            path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
        case ".csv":
            with path.open("w", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, list(records[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows(records)
        case _:
            path = path.with_suffix(".conll")
            write_conll(path, [Sentence(**record) for record in records])
    return path
