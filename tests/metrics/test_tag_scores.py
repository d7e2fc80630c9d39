"""Span scores against seqeval's default mode."""

import json
import random
import subprocess

import pytest
from seqeval.metrics import accuracy_score, classification_report

TYPES = ["PER", "LOC", "creative-work", "O"]
# Our scheme, and the prefixes of a span's first, inner and last word, and of a span of one word.
ENCODINGS = {
    "io": ("io", "IIII"),
    "iob1": ("iob1", "IIII"),
    "iob2": ("iob2", "BIIB"),
    "ioe": ("io", "IIEE"),
    "bioes": ("bioes", "BIES"),
    "bilou": ("bioes", "BILU"),
    "bmes": ("bioes", "BMES"),
}


def well_formed(rng, encoding):
    first, inner, last, single = ENCODINGS[encoding][1]
    tags = []
    for _ in range(rng.randint(1, 8)):
        if rng.random() < 0.4:
            tags.append("O")
            continue
        kind, length = rng.choice(TYPES), rng.randint(1, 4)
        prefixes = single if length == 1 else first + inner * (length - 2) + last
        if encoding == "iob1" and tags and tags[-1][2:] == kind:
            prefixes = "B" + prefixes[1:]
        tags += [f"{prefix}-{kind}" for prefix in prefixes]
    return tags


def damaged(rng, sentences, share):
    choices = sorted({tag for tags in sentences for tag in tags})
    return [[rng.choice(choices) if rng.random() < share else t for t in s] for s in sentences]


def in_bioes(sentences):
    """seqeval's default mode knows only the prefixes B, I, E and S."""
    same = str.maketrans("MLU", "IES")
    return [[tag[0].translate(same) + tag[1:] for tag in tags] for tags in sentences]


def score(build, scheme, gold, predicted):
    request = json.dumps({"scheme": scheme, "gold": gold, "predicted": predicted})
    probe = build / "tests" / "tag_scores_probe"
    return json.loads(subprocess.check_output([probe], input=request, text=True))


def assert_equals_seqeval(ours, gold, predicted):
    report = classification_report(gold, predicted, output_dict=True, zero_division=0)
    rows = {
        name: pytest.approx([row[k] for k in ("precision", "recall", "f1-score", "support")], 1e-12)
        for name, row in report.items()
    }
    assert ours["overall"] == rows["micro avg"]
    assert ours["by_type"] == {name: row for name, row in rows.items() if not name.endswith(" avg")}
    assert ours["accuracy"] == pytest.approx(accuracy_score(gold, predicted), 1e-12)


@pytest.mark.parametrize("gold_damage", [0, 0.02, 1])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_span_scores_equal_seqeval(build, encoding, gold_damage):
    rng = random.Random(f"{encoding} {gold_damage}")
    scheme = ENCODINGS[encoding][0]
    gold = damaged(rng, [well_formed(rng, encoding) for _ in range(400)], gold_damage)
    predicted = damaged(rng, gold, 0.2)

    ours = score(build, scheme, gold, predicted)

    assert_equals_seqeval(ours, in_bioes(gold), in_bioes(predicted))
    assert 0.1 < ours["overall"][2] < 0.9
    if gold_damage < 1:
        assert ours["detected"] == scheme


@pytest.mark.parametrize(
    ("scheme", "choices", "prefix"),
    [("plain", ["NOUN", "-LRB-", "PRP$", "O"], "S-"), ("bioes", list("BIESO"), "")],
)
def test_tags_without_types_equal_seqeval(build, scheme, choices, prefix):
    """A plain tag scores as a span of one word."""
    rng = random.Random(scheme)
    gold = [rng.choices(choices, k=rng.randint(1, 12)) for _ in range(400)]
    predicted = damaged(rng, gold, 0.2)

    def as_spans(sentences):
        return [[tag if tag == "O" else prefix + tag for tag in tags] for tags in sentences]

    ours = score(build, scheme, gold, predicted)
    assert_equals_seqeval(ours, as_spans(gold), as_spans(predicted))
