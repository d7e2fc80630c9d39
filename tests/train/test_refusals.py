"""A bad row, flag or checkpoint: status 2, the place and the remedy, before any step."""

import json
import shutil

import pytest
from safetensors.torch import load_file, save_file


def assert_refused(run, *parts):
    message = run.log[run.log.index("error: ") :].strip()
    assert message.split("\n")[-1].startswith("  ")  # the remedy
    assert run.log.count("error: ") == 1
    assert "step 1" not in run.log
    assert list(run.folder.glob("*")) == []
    for part in parts:
        assert part in message


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
@pytest.mark.parametrize("flag", ["train_file", "validation_file"])
def test_a_bad_row(quadriga, tagging, tmp_path, flag, devices):
    bad = tmp_path / "bad.conll"
    bad.write_text("Ada\tB-PER\nwent\tO\n\nto\tO\nBerlin\n.\tO\n")
    assert_refused(quadriga("train", 2, **tagging | {flag: bad}, devices=devices), "bad.conll:5")


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        ({"learning_rat": 1}, "--learning_rate"),
        ({"learning_rate": "fast"}, "fast"),
        ({"train_file": "absent.conll"}, "absent.conll"),
        ({"train_file": None}, "--train_file"),
        ({"model_name_or_path": "./absent"}, "absent"),
        ({"task": None}, "--task"),
        ({"task_name": "pos"}, "--label_column_name"),
        ({"devices": "cuda:99"}, "Present: cpu"),
        ({"device_memory": "11"}, "11GiB"),
        ({"bf16": True, "fp16": True}, "--bf16 and --fp16"),
        ({"nnodes": 2}, "--node_rank"),
        ({"nnodes": 2, "node_rank": 1}, "--master_addr"),
        ({"eval_strategy": "epoch"}, "--validation_file"),
        ({"load_best_model_at_end": True}, "--eval_strategy"),
        ({"metric_for_best_model": "bleu"}, "f1"),
        ({"max_seq_length": 513}, "512"),
        ({"max_seq_length": 10, "stride": 8}, "--stride"),
        ({"crf": True, "label_smoothing_factor": 0.1}, "--no_crf"),
        ({"labels": "O,B-PER"}, "train.conll:"),
        ({"resume_from_checkpoint": "absent"}, "absent"),
        ({"do_train": False, "do_eval": True}, "--validation_file"),
        ({"output_dir": "/dev/null/out"}, "--output_dir"),
    ],
)
def test_a_bad_flag(quadriga, tagging, flags, part):
    assert_refused(quadriga("train", 2, **tagging | flags), part)


@pytest.fixture
def model(tagging, tmp_path):
    folder = shutil.copytree(tagging["model_name_or_path"], tmp_path / "model")
    tagging["model_name_or_path"] = folder
    return folder


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"model_type": "mpnet"}, "mpnet"),
        ({"hidden_act": "mish"}, "mish"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"is_decoder": True}, "is_decoder"),
        ({"num_attention_heads": 5}, "5 heads"),
        ({"num_hidden_layers": 3}, "layer.2"),
        ({"intermediate_size": 41}, "intermediate.dense"),
        ({"intermediate_size": 2**31 - 1}, "intermediate.dense"),
        ({"vocab_size": 100}, "tokenizer"),
        ({"quadriga": {"format": 2}}, "Upgrade"),
        ({"quadriga": {"stride": "wide"}}, "quadriga.stride"),
        ({"notes": json.loads("[" * 200 + "]" * 200)}, "nested"),
    ],
)
def test_a_bad_config(quadriga, tagging, model, change, part):
    path = model / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert_refused(quadriga("train", 2, **tagging), part)


def rename_weights(model, rename):
    path = model / "model.safetensors"
    save_file({rename(name): value for name, value in load_file(path).items()}, path)


def test_weights_under_an_unknown_prefix(quadriga, tagging, model):
    rename_weights(model, lambda name: "module." + name)
    assert_refused(quadriga("train", 2, **tagging), "module.")


def test_old_names_are_no_fault(quadriga, tagging, model):
    expected = quadriga("train", **tagging).history("loss")
    rename_weights(model, lambda name: "bert." + name.replace("Norm.weight", "Norm.gamma"))
    rename_weights(model, lambda name: name.replace("Norm.bias", "Norm.beta"))
    run = quadriga("train", **tagging)
    assert run.history("loss") == expected
    assert "Not used from the checkpoint: bert.pooler.dense.bias" in run.log


def test_weights_cut_short(quadriga, tagging, model):
    path = model / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    assert_refused(quadriga("train", 2, **tagging), "model.safetensors")


def test_a_model_without_a_head_cannot_predict(quadriga, tagging):
    flags = {name: tagging[name] for name in ("task", "model_name_or_path")}
    assert_refused(quadriga("predict", 2, **flags, test_file=tagging["train_file"]), "Train it")


def test_a_model_that_has_lost_its_crf(quadriga, tagging):
    model = quadriga("train", **tagging, crf=True).folder
    (model / "crf.safetensors").unlink()
    flags = {"model_name_or_path": model, "test_file": tagging["train_file"]}
    assert_refused(quadriga("predict", 2, **flags), "crf.safetensors", "--no_crf")
    assert len(quadriga("predict", **flags, crf=False).predictions) == 20
