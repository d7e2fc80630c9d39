"""--task table-qa, on the made-up tables of its example."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from examples.table_qa.make_tables import write_split
from tests.support.runs import Run, assert_same_tensors, sim

EXAMPLE = Path(__file__).parents[2] / "examples/table_qa/run.yaml"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def example(build, tmp_path_factory):
    """The example's run, as its file says to start it."""
    root = tmp_path_factory.mktemp("example")
    write_split(root / "build/table-qa", "train", 24)
    write_split(root / "build/table-qa", "dev", 6)
    env = os.environ | sim(0, XDG_CACHE_HOME=str(root), OMP_NUM_THREADS="1")
    subprocess.run([build / "quadriga", "train", EXAMPLE], cwd=root, env=env, check=True)
    return Run(0, "", root / "build/table-qa/parser")


@pytest.fixture
def short(tmp_path):
    """The flags of a short run with dropout."""
    flags = {
        "task": "table-qa",
        "train_file": write_split(tmp_path, "train", 5),
        "parser_width": 16,
    }
    flags |= {"test_file": write_split(tmp_path, "dev", 1), "global_batch_size": 32}
    return flags | {"max_steps": 5, "logging_steps": 1, "optim": "sgd", "learning_rate": 0.1}


def answers(run):
    return [row["answer"] for row in run.predictions]


def test_the_example_learns_and_reloads(quadriga, example, short):
    assert example.results["train_search_coverage"] == 1
    assert example.results["eval_accuracy"] >= 0.9
    dev = example.folder.parent / "dev.tsv"
    again = quadriga("evaluate", model_name_or_path=example.folder, validation_file=dev)
    assert again.results["eval_accuracy"] == example.results["eval_accuracy"]
    assert again.results["eval_loss"] == pytest.approx(example.results["eval_loss"], 1e-4)
    untrained = quadriga("train", **short | {"learning_rate": 0}, validation_file=dev)
    assert untrained.results["eval_accuracy"] < 0.4


def test_a_users_own_table_and_questions(quadriga, example, tmp_path):
    table = tmp_path / "herds.csv"
    table.write_text("Herds\n\nFarm;Area;Cows\nOakley;East;12\nÉlan;West;1.200,0\nMoss;East;30,5\n")
    questions = tmp_path / "questions.txt"
    questions.write_text("Which farm has the most cows?\n\nHow many farms are in the East area?\n")
    run = quadriga(
        "predict",
        model_name_or_path=example.folder,
        table_file=table,
        test_file=questions,
        return_programs=10,
    )
    most, _, count = run.predictions
    assert (most["answer"], count["answer"]) == (["Élan"], ["2"])
    assert most["program"] == 'select(argmax(rows, "Cows".number), "Farm")'
    agreeing = [parse["probability"] for parse in most["beam"] if parse["answer"] == ["Élan"]]
    assert most["probability"] == pytest.approx(sum(agreeing))
    assert "1 row with no question" in run.log
    assert "on a table with a title row (skipped)" in run.log


def test_two_devices_from_a_config_file_give_the_losses_of_one(quadriga, short, tmp_path):
    one = quadriga("train", **short)

    def from_file(name, **more):
        settings = short | {"cuda_device": [1, 2], "output_dir": tmp_path / name} | more
        (tmp_path / "run.json").write_text(json.dumps(settings, default=str))
        words = [quadriga.program, "plan", tmp_path / "run.json", "--json"]
        plan = json.loads(subprocess.check_output(words, env=os.environ | sim(3)))
        subprocess.run([quadriga.program, "train", words[2]], env=os.environ | sim(3), check=True)
        run = Run(0, "", tmp_path / name)
        assert run.history("loss") == pytest.approx(one.history("loss"), 1e-4)
        assert_same_tensors(run.weights, one.weights, 1e-4)
        assert answers(run) == answers(one)
        assert [row["device"] for row in run.results["device_memory"]][:1] == ["sim:1"]
        return plan, max(
            row["peak_bytes"] for row in run.results["device_memory"] if "sim" in row["device"]
        )

    roomy, peak = from_file("roomy")
    tight, tight_peak = from_file("tight", device_memory=f"{peak // 2048}KiB", strategy="data")
    assert tight_peak <= peak // 2
    assert tight["micro_batch_tokens"] < roomy["micro_batch_tokens"]


@pytest.mark.parametrize(
    "layout",
    [{"strategy": "zero3", "gradient_checkpointing": True}, {"model_parallel": True}],
    ids=str,
)
def test_other_layouts_give_the_same_run(quadriga, short, layout):
    flags = short | {"max_steps": 2, "validation_file": short["test_file"]}
    one, other = quadriga("train", **flags), quadriga("train", **flags, **layout, env=sim(2))
    assert other.history("loss") == pytest.approx(one.history("loss"), 1e-4)
    assert other.results["eval_loss"] == pytest.approx(one.results["eval_loss"], 1e-4)
    assert answers(other) == answers(one)


def test_a_resumed_run_is_the_unbroken_one(quadriga, short, tmp_path):
    flags = short | {"sgd_momentum": 0.9, "save_steps": 3}
    whole = quadriga("train", **flags)
    assert "; 0 questions from the cache" in whole.log
    resumed = quadriga("train", **flags, resume_from_checkpoint=whole.folder / "checkpoint-3")
    assert "; 50 questions from the cache" in resumed.log
    assert resumed.history("loss") == whole.history("loss")
    assert_same_tensors(resumed.weights, whole.weights, 0)

    with (tmp_path / "tables/train-0.csv").open("a") as table:
        table.write("Kestrel,North,11\n")
    assert "training data" in quadriga("train", 2, **flags, output_dir=whole.folder).log


def test_the_layout_of_wikitablequestions(quadriga, tmp_path):
    (tmp_path / "csv").mkdir()
    (tmp_path / "csv/0.csv").write_text(
        '"Song","Year"\n"\\"A|B\\"\nlive","1990"\n"C\\\\D","1990"\n"E","2001"\n'
    )
    (tmp_path / "data").mkdir()
    rows = [
        "id\tutterance\tcontext\ttargetValue",
        'nt-0\twhich songs are from 1990?\tcsv/0.csv\t"A\\pB"\\nlive|C\\\\D',
        "nt-1\twho sang e?\tcsv/0.csv\tNobody",
        "nt-2\twhich song is last?\tcsv/0.csv\t",
    ]
    (tmp_path / "data/train.tsv").write_text("\n".join(rows) + "\n")
    flags = {"task": "table-qa", "train_file": tmp_path / "data/train.tsv", "learning_rate": 0.02}
    assert "--data_dir" in quadriga("train", 2, **flags).log
    run = quadriga("train", **flags, max_steps=20, data_dir=tmp_path, test_file=flags["train_file"])
    assert (run.results["train_search_coverage"], run.results["predict_accuracy"]) == (0.5, 0.5)
    assert answers(run)[0] == ['"A|B"\nlive', "C\\D"]
    assert [row.get("correct") for row in run.predictions] == [True, False, None]
    assert re.search(r"1 row whose answer no program gives, skipped \(first at line 3", run.log)
    assert re.search(r"1 row with no answer, skipped \(first at line 4", run.log)


@pytest.mark.parametrize(
    ("flags", "row", "message"),
    [
        ({"lora_r": 2}, {}, "--lora_r is not an option of table-qa"),
        ({"parser_width": 8}, {}, "the trained parser's is"),
        ({"task": "translation"}, {}, "cannot do translation"),
        (
            {"task": "table-qa", "model_name_or_path": None, "do_train": False},
            {},
            "--model_name_or_path is required",
        ),
        ({}, {"question": "why " * 200}, "rows.jsonl:1: a question may have up to 127 words"),
        ({}, {"answer": [["x"]]}, "rows.jsonl:1: expected an answer"),
        ({}, {"table": ""}, "rows.jsonl:1: the question has no table"),
    ],
)
def test_refusals(quadriga, example, tmp_path, flags, row, message):
    usual = {
        "question": "Who?",
        "table": str(example.folder.parent / "tables/dev-0.csv"),
        "answer": 1,
    }
    (tmp_path / "rows.jsonl").write_text(json.dumps(usual | row) + "\n")
    flags = {"model_name_or_path": example.folder, "train_file": tmp_path / "rows.jsonl"} | flags
    assert message in quadriga("train", 2, **flags).log
