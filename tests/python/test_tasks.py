"""quadriga.train, evaluate and predict, on data that Python holds."""

import datetime
import itertools
import json
import math
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset, DatasetDict
from quadriga._helper.session import Session

from quadriga import UserError, evaluate, predict, train
from tests.support.chats import CHATML, CHATS, log_probabilities, untagged
from tests.support.runs import Run
from tests.support.samples import LABELS, sentences
from tests.support.text_reference import TextReference
from tests.support.texts import pairs, small_writer

TAGGED = [{"tokens": words, "tags": tags} for words, tags in sentences(20)]


@pytest.fixture(autouse=True)
def in_this_interpreter(monkeypatch):
    monkeypatch.setenv("QUADRIGA_PYTHON", "/absent")


@pytest.fixture
def options(tagging, tmp_path):
    return tagging | {"train_file": None, "output_dir": tmp_path / "out"}


def losses(folder):
    return Run(0, "", folder).history("loss")


def test_records_train_as_their_file_does(quadriga, tagging, options):
    command = quadriga("train", validation_file=tagging["train_file"], **tagging)
    odd = {"day": datetime.date.today(), "raw": b"\xff", "nan": math.nan, "any": object()}
    rows = [row | odd | {"tokens": np.array(row["tokens"])} for row in TAGGED]
    results = train(train_dataset=rows, eval_dataset=tagging["train_file"], **options)
    folder = options["output_dir"]
    assert results == json.loads((folder / "all_results.json").read_text())
    assert losses(folder) == pytest.approx(command.history("loss"), 1e-5)

    scores = evaluate(model_name_or_path=folder, validation_file=TAGGED)
    assert scores["eval_loss"] == pytest.approx(command.results["eval_loss"], 1e-5)
    expected = quadriga("predict", model_name_or_path=folder, test_file=tagging["train_file"])
    unlabelled = [{"tokens": row["tokens"]} for row in TAGGED]
    found = predict(model_name_or_path=folder, test_dataset=unlabelled)
    assert found["predictions"] == expected.predictions


def test_a_generator_serves_two_stages_on_two_devices(options):
    rows = (row for row in TAGGED)
    results = train(train_dataset=rows, eval_dataset=rows, devices="cpu,cpu", **options)
    assert (results["train_samples"], results["eval_samples"]) == (20, 20)


def test_a_source_is_converted_once_for_all_threads():
    session = Session({"<train_dataset>": iter(TAGGED * 200)})

    def convert(_):
        request = {"request": "open", "source": {"held": "<train_dataset>"}, "labels": []}
        stream = json.loads(session.answer(json.dumps(request)))["stream"]
        request = json.dumps({"request": "store", "stream": stream})
        while not (reply := json.loads(session.answer(request))):
            pass
        return reply["file"]

    with ThreadPoolExecutor(4) as pool:
        (file,) = set(pool.map(convert, range(8)))
    lines = Path(file).read_text().splitlines()
    session.close()
    assert list(map(json.loads, lines)) == TAGGED * 200


def test_ctrl_c_ends_the_reading_of_an_endless_generator(options):
    def rows():
        signal.raise_signal(signal.SIGINT)
        yield from itertools.cycle(TAGGED)

    with pytest.raises(KeyboardInterrupt):
        train(train_dataset=rows(), devices="cpu,cpu", **options)


def test_an_endless_generator_is_streamed(options):
    options |= {"streaming": True, "max_steps": 7, "shuffle_buffer_size": 8, "labels": LABELS}
    train(train_dataset=itertools.cycle(TAGGED), devices="cpu,cpu", **options)
    assert len(losses(options["output_dir"])) == 7


@pytest.mark.parametrize("form", ["torch", "iterable", "transformed"])
def test_a_dataset_keeps_its_classes(options, form):
    names = ["sad", "glad", "cross"]
    rows = [{"text": text, "label": i % 2} for i, (text, _) in enumerate(pairs(6))]
    table = Dataset.from_list(rows).cast_column("label", ClassLabel(names=names))
    data = {
        "torch": lambda: table.with_format("torch"),
        "iterable": table.to_iterable_dataset,
        "transformed": lambda: table.rename_column("text", "raw").with_transform(
            lambda batch: {"other": batch["raw"], "text": batch["raw"], "label": batch["label"]}
        ),
    }[form]()
    results = train(train_dataset=data, **options | {"task": "text-classification"})
    assert results["train_samples"] == 6
    config = json.loads((options["output_dir"] / "config.json").read_text())
    assert list(config["id2label"].values()) == names


def test_conversations_on_two_devices(tmp_path):
    model = small_writer(tmp_path / "m", "qwen3", max_position_embeddings=600)
    (model / "chat_template.jinja").write_text(untagged(CHATML))
    results = evaluate(model_name_or_path=model, eval_dataset=CHATS, devices="cpu,cpu")
    with torch.no_grad():
        expected = -log_probabilities(TextReference(model), CHATS, CHATML).mean().item()
    assert results["eval_loss"] == pytest.approx(expected, 1e-5)


def test_a_generators_exception_reaches_the_caller(options):
    def rows():
        yield TAGGED[0]
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine") as caught:
        train(train_dataset=rows(), devices="cpu,cpu", **options)
    assert caught.traceback[-1].name == "rows"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "<train_dataset>: expected rows, found none"),
        ([TAGGED[0], "text"], "<train_dataset>:2: expected a record"),
        ([TAGGED[0], {"tokens": ["a"], "tags": []}], "<train_dataset>:2: expected a tag for each"),
        ([{"tokens": ["\ud800"], "tags": ["O"]}], "<train_dataset>:1: the record"),
        (DatasetDict(train=Dataset.from_list(TAGGED)), "Give one split"),
        (7, "found a value of type int"),
    ],
)
def test_bad_data_is_refused(options, data, message):
    with pytest.raises(UserError, match=message):
        train(train_dataset=data, **options)


def test_bad_options_are_refused(options):
    with pytest.raises(UserError, match="Did you mean learning_rate"):
        train(train_dataset=TAGGED, lerning_rate=1, **options)
    with pytest.raises(TypeError, match="train_file and train_dataset are both given"):
        train(train_dataset=TAGGED, **options | {"train_file": "a"})
    with pytest.raises(TypeError, match="model_name_or_path: expected text"):
        train(train_dataset=TAGGED, **options | {"model_name_or_path": torch.nn.ReLU()})
