"""Parquet and data sets, which come through Python. Each run is compared with that of a file."""

import datetime
import json
import math
import sys

import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Image, List, Value

from tests.hub.mock_hub import Reply, Server
from tests.support.samples import sentences, small_model, write_conll
from tests.support.texts import pairs, small_writer, write_records

TAGS = ["I-PER", "O", "B-LOC", "B-PER", "I-LOC", "B-UNSEEN"]
MOODS = ["sad", "glad", "cross"]
TEXTS = [source for source, _ in pairs(12)]
SHORT = {"global_batch_size": 4, "learning_rate": 3e-3, "max_steps": 3, "logging_steps": 1}

README = """---
configs:
- config_name: tags
  data_files:
  - {split: train, path: tags/train.parquet}
  - {split: dev, path: tags/dev.parquet}
  - {split: test, path: tags/test.parquet}
- config_name: texts
  data_files:
  - {split: train, path: texts/train.parquet}
  - {split: extra, path: texts/train.parquet}
---
"""


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path_factory.getbasetemp() / "data-sets"))
    monkeypatch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")


def tagged(rows, labelled=True):
    columns = {
        "tokens": [words for words, _ in rows],
        "pos_tags": [[0] * len(tags) for _, tags in rows],
        "ner_tags": [[TAGS.index(tag) if labelled else -1 for tag in tags] for _, tags in rows],
    }
    kinds = [Value("string"), ClassLabel(names=["X", "Y"]), ClassLabel(names=TAGS)]
    return Dataset.from_dict(columns, Features(zip(columns, map(List, kinds), strict=True)))


def moods():
    """With a row that has no label, and columns that JSON cannot hold."""
    count = len(TEXTS)
    table = Dataset.from_dict(
        {
            "text": TEXTS,
            "label": [-1] + [number % 3 for number in range(1, count)],
            "picture": [{"bytes": b"\xff not a picture", "path": None}] * count,
            "raw": [b"\xff\x00"] * count,
            "day": [datetime.datetime(2020, 2, 29)] * count,
            "weight": [math.nan] * count,
        }
    )
    return table.cast_column("label", ClassLabel(names=MOODS)).cast_column("picture", Image())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Laid out as a data set on the hub is."""
    root = tmp_path_factory.mktemp("data") / "corpus"
    tagged(sentences(20)).to_parquet(root / "tags/train.parquet")
    tagged(sentences(5, 1)).to_parquet(root / "tags/dev.parquet")
    tagged(sentences(3, 2), labelled=False).to_parquet(root / "tags/test.parquet")
    moods().to_parquet(root / "texts/train.parquet")
    (root / "README.md").write_text(README)
    return root


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return small_writer(tmp_path_factory.mktemp("llama") / "m", "llama")


def labels_of(run):
    return list(run.json("config.json")["id2label"].values())


def test_a_tagger_on_two_workers(quadriga, small_bert, folder, tmp_path):
    flags = {"task": "token-classification", "model_name_or_path": small_bert, **SHORT}
    files = quadriga(
        "train",
        train_file=write_conll(tmp_path / "train.conll", sentences(20)),
        validation_file=write_conll(tmp_path / "dev.conll", sentences(5, 1)),
        labels=",".join(TAGS),
        env={"QUADRIGA_PYTHON": "/absent"},  # which files do without
        **flags,
    )
    flags |= {"dataset_name": folder, "dataset_config_name": "tags", "cache_dir": tmp_path / "c"}
    run = quadriga("train", do_predict=True, devices="cpu,cpu", **flags)
    assert labels_of(run) == TAGS
    assert run.history("loss") == pytest.approx(files.history("loss"), 1e-5)
    assert run.results["eval_loss"] == pytest.approx(files.results["eval_loss"], 1e-5)
    assert [line["tokens"] for line in run.predictions] == [words for words, _ in sentences(3, 2)]
    assert "predict_f1" not in run.results
    assert f"{folder}[dev]: 5 sentences" in run.log
    assert any((tmp_path / "c").rglob("*.arrow"))


def test_a_classifier_from_parquet(quadriga, small_bert, tmp_path):
    file = tmp_path / "moods [1].parquet"
    moods().to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.parquet").rename(file)
    flags = {"task": "text-classification", "model_name_or_path": small_bert, **SHORT}
    run = quadriga("train", train_file=file, **flags)
    assert labels_of(run) == MOODS
    assert f"{file}: 1 row skipped for having no label (first at line 1)" in run.log
    assert "not reading the media in picture" in run.log
    rows = [{"text": text, "label": MOODS[i % 3]} for i, text in enumerate(TEXTS)][1:]
    plain = write_records(tmp_path / "a.jsonl", rows)
    same = quadriga("train", train_file=plain, labels=",".join(MOODS), **flags)
    assert run.history("loss") == same.history("loss")

    renamed = quadriga("train", train_file=file, labels="a,b,c", **flags)
    assert labels_of(renamed) == ["a", "b", "c"]
    assert renamed.history("loss") == same.history("loss")


def test_classes_name_a_head_that_has_no_names(quadriga, folder, tmp_path):
    (tmp_path / "m").mkdir()
    model = small_model(tmp_path / "m", labels=[f"LABEL_{i}" for i in range(len(TAGS))])
    flags = {"dataset_name": folder, "dataset_config_name": "tags", "test_split_name": "dev[:2]"}
    run = quadriga("predict", model_name_or_path=model, **flags)
    assert run.results["predict_samples"] == 2
    assert {tag for line in run.predictions for tag in line["tags"]} <= set(TAGS)


def test_a_streamed_data_set_is_a_pipe_with_its_labels(quadriga, small_bert, folder):
    flags = {"task": "token-classification", "model_name_or_path": small_bert, **SHORT}
    flags |= {"streaming": True}
    file = quadriga("train", train_file=folder / "tags/train.parquet", **flags)
    flags |= {"dataset_name": folder, "dataset_config_name": "tags", "devices": "cpu,cpu"}
    run = quadriga("train", **flags)
    assert labels_of(run) == TAGS
    assert run.history("loss") == pytest.approx(file.history("loss"), 1e-5)
    assert run.results["eval_samples"] == 5


def test_a_share_is_held_out_where_there_is_no_validation_split(quadriga, llama, folder):
    flags = {"dataset_name": folder, "dataset_config_name": "texts", "do_eval": True, **SHORT}
    refused = quadriga("train", 2, model_name_or_path=llama, **flags)
    assert 'has no split "validation"; it has train, extra' in refused.log
    run = quadriga("train", model_name_or_path=llama, validation_split_percentage=25, **flags)
    assert "holding out the first 3 rows" in run.log


def test_a_saved_data_set_of_translations_is_planned_for(quadriga, tmp_path):
    table = Dataset.from_list([{"translation": {"en": a, "de": b}} for a, b in pairs(6)])
    DatasetDict(train=table).save_to_disk(tmp_path / "saved")
    flags = {"dataset_name": tmp_path / "saved", "source_lang": "en", "target_lang": "de"}
    run = quadriga("plan", model_name_or_path=small_writer(tmp_path / "m", "t5"), **flags)
    assert "saved[train]: 6 rows" in run.log and '"translation.de"' in run.log


def test_a_run_on_parquet_knows_its_data(quadriga, llama, tmp_path):
    file = tmp_path / "a.parquet"
    Dataset.from_dict({"text": TEXTS}).to_parquet(file)
    flags = {"model_name_or_path": llama, "train_file": file, "streaming": True, **SHORT}
    flags |= {"block_size": 16, "save_strategy": "steps", "save_steps": 1}
    whole = quadriga("train", **flags)
    flags |= {"resume_from_checkpoint": whole.folder / "checkpoint-1"}
    assert quadriga("train", **flags).history("loss") == whole.history("loss")
    Dataset.from_dict({"text": TEXTS[:-1]}).to_parquet(file)
    assert "training data" in quadriga("train", 2, **flags).log


def test_the_token_goes_to_the_hub_and_nowhere_else(quadriga, llama, tmp_path):
    token = "hf_madeUpForThisTest"
    hub = Server(lambda request: Reply(400, {"X-Error-Message": f"Odd token {token}"}))
    try:
        flags = {"model_name_or_path": llama, "dataset_name": "acme/private", "token": token}
        env = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path)}
        log = quadriga("train", 2, env=env, **flags).log
    finally:
        hub.shutdown()
        hub.server_close()
    assert "cannot load the data set acme/private" in log and token not in log
    assert hub.requests[-1].headers["authorization"] == f"Bearer {token}"


def test_bad_data_is_refused(quadriga, llama, folder, tmp_path):
    log = quadriga("train", 2, model_name_or_path=llama, dataset_name=folder).log
    assert "--dataset_config_name" in log and "['tags', 'texts']" in log
    (tmp_path / "a.parquet").write_text(json.dumps({"text": "a"}))
    log = quadriga("train", 2, model_name_or_path=llama, train_file=tmp_path / "a.parquet").log
    assert "a.parquet: cannot read it as Parquet" in log and "Traceback" not in log


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"train_file": "absent.parquet"}, "cannot open absent.parquet"),
        ({"train_file": "a", "dataset_config_name": "b"}, "and --dataset_name is not"),
        ({"train_file": "a", "test_split_name": "b"}, "and --dataset_name is not"),
        ({"dataset_name": "a", "train_file": "b", "train_split_name": "c"}, "so is --train_file"),
        ({"dataset_name": "a", "data_dir": "b"}, "are both given"),
    ],
)
def test_options_are_refused_without_python(quadriga, llama, flags, message):
    env = {"QUADRIGA_PYTHON": "/absent"}
    assert message in quadriga("train", 2, model_name_or_path=llama, env=env, **flags).log


WITHOUT_DATASETS = (
    "import runpy, sys; sys.modules['datasets'] = None; "
    "runpy.run_module('quadriga._helper', run_name='__main__')"
)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (None, "cannot be run: No such file"),
        ("-I -S", "cannot run the package quadriga"),  # with no installed package, nor PYTHONPATH
        (f'-c "{WITHOUT_DATASETS}"', "-m pip install datasets"),
    ],
    ids=["python", "quadriga", "datasets"],
)
def test_what_is_missing_is_named(quadriga, llama, folder, tmp_path, words, message):
    python = tmp_path / "python"
    if words:
        python.write_text(f'#!/bin/sh\nexec {sys.executable} {words} "$@"\n')
        python.chmod(0o755)
    env = {"QUADRIGA_PYTHON": str(python)}
    flags = {"model_name_or_path": llama, "train_file": folder / "texts/train.parquet"}
    log = quadriga("train", 2, env=env, **flags).log
    assert message in log and "pip install" in log
