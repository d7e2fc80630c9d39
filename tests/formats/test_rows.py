"""Tables that Python writes, and public sets where they are at hand, against Python's readers."""

import csv
import json
import random
import subprocess
from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture
def rows(build):
    def read(*arguments):
        output = subprocess.check_output([build / "tests" / "rows_probe", *arguments])
        return [json.loads(line) for line in output.splitlines()]

    return read


def public(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not here")
    return DATA / name


def lines(path):
    return path.read_bytes().decode().removesuffix("\n").split("\n")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
@pytest.mark.parametrize("header", [["text", "label"], ["query", "intent"]])
def test_written_table_reads_back(rows, tmp_path, header, name, separator, quoting):
    rng = random.Random(0)
    pieces = ["a", "é", "NA", "007", " ", '"', ",", ";", "\t", "\n", "\\", "\u2028", "#"]
    for _ in range(15):
        written = [
            ["".join(rng.choices(pieces, k=rng.randint(0, 6))), f"label{rng.randrange(3)}"]
            for _ in range(rng.choice([1, 3, 30]))
        ]
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator, quoting=quoting).writerows([header, *written])
        assert rows(tmp_path / name, "text", "label") == written


@pytest.mark.parametrize(("split", "count"), [("train", 10_003), ("test", 3_080)])
def test_banking77(rows, split, count):
    path = public(f"banking77/{split}.csv")
    with path.open(encoding="utf-8") as file:
        expected = list(csv.reader(file))[1:]
    assert len(expected) == count
    assert rows(path, "text", "label") == expected


@pytest.mark.parametrize(("split", "count"), [("train", 29_000), ("val", 1_014), ("test", 1_000)])
def test_multi30k(rows, split, count):
    paths = [public(f"multi30k/{split}.{side}") for side in ["source", "target"]]
    expected = [list(pair) for pair in zip(*map(lines, paths), strict=True)]
    assert len(expected) == count
    assert rows("--parallel", *paths) == expected


@pytest.mark.parametrize(("split", "count"), [("train", 2_000), ("test", 300)])
def test_gsm8k(rows, split, count):
    path = public(f"gsm8k/{split}.jsonl")
    expected = [[r["question"], r["answer"]] for r in map(json.loads, lines(path))]
    assert len(expected) == count
    assert rows(path, "prompt", "completion") == expected
