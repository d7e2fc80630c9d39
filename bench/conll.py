"""CoNLL files with the word in the first column and the tag in the last."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple


class Sentence(NamedTuple):
    words: list[str]
    tags: list[str]


def read_conll(path: Path) -> list[Sentence]:
    rows = [line.split() for line in path.read_text(encoding="utf-8").split("\n")]
    rows = [row for row in rows if row[:1] != ["-DOCSTART-"]]
    blocks = [list(block) for filled, block in groupby(rows, key=bool) if filled]
    return [Sentence([row[0] for row in block], [row[-1] for row in block]) for block in blocks]


def write_conll(path: Path, sentences: Iterable[Sentence]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for words, tags in sentences:
            file.writelines(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
            file.write("\n")
