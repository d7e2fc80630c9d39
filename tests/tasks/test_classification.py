"""Text classification: parity of each head and loss, and how labels are read."""

import pytest
from scipy.stats import pearsonr
from transformers import AutoModelForSequenceClassification

from tests.support.class_reference import ClassReference
from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors
from tests.support.samples import small_model
from tests.support.texts import pairs, small_writer, write_records

PAIRS = pairs(6, seed=5)
NAMES = ["bad", "fair", "good"]
# A row's label in the file, and as transformers takes it.
PROBLEMS = {
    "one": lambda i: (NAMES[i % 3], i % 3),
    "several": lambda i: (NAMES[: i % 4], [float(j < i % 4) for j in range(3)]),
    "number": lambda i: (i / 4, i / 4),
}


@pytest.mark.parametrize(
    ("family", "problem", "texts"),
    [
        ("bert", "one", 2),
        ("bert", "several", 1),
        ("roberta", "number", 2),
        ("distilbert", "one", 1),
        ("gpt2", "one", 2),
        ("llama", "several", 1),
        ("bart", "one", 2),
    ],
)
def test_parity(quadriga, tmp_path, family, problem, texts):
    if family in ("gpt2", "llama", "bart"):
        model = small_writer(tmp_path / "m", family, 0.0)
    else:
        model = small_model(tmp_path / "m", family, 0.0, seq_classif_dropout=0.0)
    labels = [PROBLEMS[problem](i) for i in range(len(PAIRS))]
    keys = ["sentence1", "sentence2"] if texts == 2 else ["text"]
    records = [
        dict(zip(keys, pair, strict=False), label=label[0])
        for pair, label in zip(PAIRS, labels, strict=True)
    ]
    rows = [(*pair[:texts], label[1]) for pair, label in zip(PAIRS, labels, strict=True)]
    data = write_records(tmp_path / "a.jsonl", records)
    flags = {"train_file": data, "test_file": data, "return_logits": True}
    first = quadriga(
        "train",
        task="text-classification",
        model_name_or_path=model,
        max_seq_length=21,
        learning_rate=0.01,
        **flags,
    )

    reference = ClassReference(first.folder, truncation=True, max_length=21)
    reference.assert_logits(first, rows)
    assert first.results["predict_loss"] == pytest.approx(reference.loss(rows).item(), 1e-4)
    again = quadriga("train", model_name_or_path=first.folder, **flags, **GRADIENT_FLAGS)
    assert "Keeping the model's head" in again.log
    assert_same_tensors(again.gradients(), reference.gradients(rows), 1e-4)

    found = [line["label"] for line in first.predictions]
    gold = [label[0] for label in labels]
    if problem == "number":
        assert first.results["predict_pearson"] == pytest.approx(pearsonr(found, gold)[0], 1e-5)
    else:
        right = sum(a == b for a, b in zip(found, gold, strict=True))
        assert first.results["predict_accuracy"] == pytest.approx(right / len(gold))


@pytest.fixture
def train(quadriga, small_bert, tmp_path):
    def run(content, status=0, **flags):
        (tmp_path / "a.csv").write_text(content)
        flags = {"model_name_or_path": small_bert, "task": "text-classification"} | flags
        return quadriga("train", status, train_file=tmp_path / "a.csv", max_steps=1, **flags)

    return run


@pytest.mark.parametrize(
    ("cells", "flags", "names", "problem"),
    [
        (["10", "9", "2.0"], {}, ["2", "9", "10"], "single"),
        (["1", "0", "1"], {"labels": "no,yes,maybe"}, ["no", "yes", "maybe"], "single"),
        (["-1", "0", "1"], {"labels": "0,1"}, ["0", "1"], "single"),
        (["-1", "0", "1"], {"labels": "-1,0,1"}, ["-1", "0", "1"], "single"),
        (["NA", "null", ""], {}, ["NA", "null"], "single"),
        (["1.5", "2", "3"], {}, ["LABEL_0"], "regression"),
        (["1.5", "2", "3"], {"do_regression": False}, ["1.5", "2", "3"], "single"),
        (["a|b", "", "c"], {"label_delimiter": "|"}, ["a", "b", "c"], "multi"),
        (["\"['a', 'b']\"", "[]", "['b']"], {}, ["a", "b"], "multi"),
    ],
)
def test_labels_in_a_table(train, cells, flags, names, problem):
    config = train("query,label\n" + "".join(f"hi,{cell}\n" for cell in cells), **flags).json(
        "config.json"
    )
    assert [config["id2label"][str(i)] for i in range(len(config["id2label"]))] == names
    assert config["problem_type"].startswith(problem)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("text,label\na,x\nb,x\n", {}, "has 1 label"),
        ("text,label\na,x\nb,y\n", {"labels": "x,z"}, 'a.csv:3: "y" is not one of the labels'),
        ("text,label\na,1\nb,y\n", {"do_regression": True}, "a.csv:3: expected a number"),
        ('text,label\na,"[0, 1, 0]"\n', {}, "a row of flags"),
        ('text,label\na,"[0, 1]"\nb,"[1, 0]"\n', {}, "a row of flags"),
        ("text,label\na,-1\nb,0\nc,1\n", {}, "--labels=0,1"),
        ("text,label\na,0.5\nb,NA\n", {}, 'a.csv:3: "NA" is a label among numbers'),
        ("mood,post\nsad,a\nglad,b\n", {}, "--text_column_names"),
        ("a,b,c\nx,y,z\n", {}, "--text_column_names"),
    ],
)
def test_refusals(train, content, flags, message):
    assert message in train(content, 2, **flags).log


def test_a_label_that_only_evaluation_has_counts_against_the_score(train, tmp_path):
    (tmp_path / "b.csv").write_text("text,label\na,x\na,y\na,z\na,z\n")
    run = train("text,label\na,x\nb,y\n", validation_file=tmp_path / "b.csv")
    assert run.results["eval_accuracy"] == 0.25
    assert '2 rows with the label "z", which the model lacks' in run.log


def test_numbers_follow_the_order_of_the_labels_flag(quadriga, train, tmp_path):
    (tmp_path / "b.csv").write_text("text,label\na,neg\nb,pos\nc,pos\n")
    first = train("text,label\na,neg\nb,pos\n", validation_file=tmp_path / "b.csv")
    (tmp_path / "b.csv").write_text("text,label\na,1\nb,0\nc,0\n")
    flags = {"model_name_or_path": first.folder, "validation_file": tmp_path / "b.csv"}
    assert (
        quadriga("evaluate", **flags, labels="pos,neg").results["eval_loss"]
        == first.results["eval_loss"]
    )


def test_a_new_head_forgets_the_old_problem(train):
    for old in (
        train("text,label\na,0.5\n"),
        train("text,label\na,0|1\nb,1\n", label_delimiter="|"),
    ):
        new = train(
            "text,label\na,0\nb,1\n", model_name_or_path=old.folder, ignore_mismatched_sizes=True
        )
        assert new.json("config.json")["problem_type"] == "single_label_classification"


def test_another_head_is_replaced_only_on_request(train):
    first = train("text,label\na,x\nb,y\n")
    other = "text,label\na,p\nb,q\nc,r\n"
    assert "--ignore_mismatched_sizes" in train(other, 2, model_name_or_path=first.folder).log
    second = train(other, model_name_or_path=first.folder, ignore_mismatched_sizes=True)
    assert AutoModelForSequenceClassification.from_pretrained(second.folder).num_labels == 3
