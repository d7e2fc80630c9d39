"""Public tagging sets, where they are at hand, against a reader that knows each one's layout."""

import json
import subprocess
from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.parametrize(
    ("name", "count", "word", "tag"),
    [
        ("wnut17/train.conll", 3394, 0, 1),
        ("wnut17/dev.conll", 1009, 0, 1),
        ("wnut17/test.conll", 1287, 0, 1),
        ("uner-ewt/en_ewt-ud-dev.iob2", 2001, 1, 2),
        ("uner-ewt/en_ewt-ud-test.iob2", 2077, 1, 2),
        ("uner-ewt/draft-2022/en_ewt-ud-train.iob2", 12543, 1, 2),
        ("uner-ewt/draft-2022/en_ewt-ud-dev.iob2", 2001, 1, 2),
        ("uner-ewt/draft-2022/en_ewt-ud-test.iob2", 2077, 1, 2),
        ("ud-ewt/en_ewt-ud-dev.conllu", 2001, 1, 3),
    ],
)
def test_public_set_loads_without_flags(build, name, count, word, tag):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"{name} is not here")
    output = subprocess.check_output([build / "tests" / "tagged_text_probe", path])
    sentences = [json.loads(line) for line in output.splitlines()]
    rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if line.strip()]
    expected = [(row[word], row[tag]) for row in rows if word == 0 or row[0].isdigit()]

    assert len(sentences) == count
    assert [pair for s in sentences for pair in zip(s["words"], s["tags"], strict=True)] == expected
