"""The built-in tasks give the CPU's run on XLA, with dropout on."""

import shutil

import pytest
import torch
import transformers

from tests.support import forms
from tests.support.layout_models import small_layout_model
from tests.support.runs import assert_same_tensors, determined
from tests.support.samples import sentences, write_conll
from tests.support.stock_models import bert_checkpoint
from tests.support.texts import pairs, small_writer, task_flags, write_pairs, write_records

RUN = {"global_batch_size": 6, "max_steps": 8, "logging_steps": 1, "learning_rate": 3e-3}
RUN |= {"weight_decay": 0.1, "warmup_steps": 2, "save_strategy": "no"}


def tagging(folder, **more):
    """Each epoch ends with a step of two examples, in which two of four workers have none."""
    data = write_conll(folder / "a.conll", sentences(20, most_parts=6))
    flags = {"task": "token-classification", "model_name_or_path": bert_checkpoint(folder / "m")}
    return RUN | flags | {"train_file": data, "test_file": data} | more


def writing(folder, family, **more):
    data = write_pairs(folder / "a.jsonl", pairs(8, most_parts=4))
    flags = task_flags(small_writer(folder / "m", family)) | {"max_new_tokens": 6}
    return RUN | flags | {"train_file": data, "test_file": data} | more


def assert_same_run(found, expected, tolerance=1e-3):
    for key in ("loss", "grad_norm"):
        assert found.history(key) == pytest.approx(expected.history(key), rel=tolerance), key
    loss = expected.results["predict_loss"]
    assert found.results["predict_loss"] == pytest.approx(loss, rel=tolerance)


@pytest.mark.parametrize("case", ["bert", "bert-crf", "t5", "gpt2"])
def test_one_device_and_four_give_the_cpus_run(train, markers, tmp_path, case):
    if case.startswith("bert"):
        flags = tagging(tmp_path, crf=case == "bert-crf")
    else:
        flags = writing(tmp_path, case, num_beams=2 if case == "t5" else 1)
    expected = train(**flags, devices="cpu")
    for cores in (1, 4):
        run = train(**flags, tpu_num_cores=cores)
        assert f"xla:{cores - 1}" in run.log
        assert_same_run(run, expected)
        assert run.predictions == expected.predictions
        assert_same_tensors(determined(run.weights), determined(expected.weights), 1e-3)
    assert markers[-1]["on_host"] == {}


@pytest.mark.parametrize(
    ("family", "more"),
    [
        ("llama", {"lora_r": 2, "lora_dropout": 0.1, "micro_batch_tokens": 40}),
        ("t5-1.1", {"adafactor": True, "label_smoothing_factor": 0.1}),
        ("marian", {"optim": "sgd", "sgd_momentum": 0.9, "freeze_embeds": True}),
    ],
)
def test_other_models_and_rules_on_some_of_the_devices(train, markers, tmp_path, family, more):
    flags = writing(tmp_path, family, max_steps=4, **more)
    expected, run = (train(**flags, devices=devices) for devices in ("cpu", "xla:3,xla:1"))
    assert_same_run(run, expected)
    assert run.predictions == expected.predictions
    assert markers[-1]["on_host"] == {}


@pytest.mark.parametrize("label", [lambda i: "abc"[i % 3], lambda i: ["a", "b"][: i % 3], float])
def test_each_kind_of_classification(train, tmp_path, label):
    rows = [{"text": text, "label": label(i)} for i, (text, _) in enumerate(pairs(7))]
    data = write_records(tmp_path / "a.jsonl", rows)
    flags = tagging(tmp_path, task="text-classification", max_steps=3)
    flags |= {"train_file": data, "test_file": data}
    expected, run = (train(**flags, devices=devices) for devices in ("cpu", "xla:0"))
    assert_same_run(run, expected)
    assert len(run.predictions) == len(rows)


def test_pages_with_boxes(train, tmp_path):
    data = forms.write_funsd(tmp_path / "data", forms.pages(4))
    flags = tagging(tmp_path, max_steps=3) | {"train_file": data, "test_file": data}
    flags["model_name_or_path"] = small_layout_model(tmp_path / "layout", "layoutlm")
    assert_same_run(train(**flags, devices="xla:0"), train(**flags, devices="cpu"))


@pytest.mark.parametrize("flag", ["bf16", "fp16"])
def test_sixteen_bits(train, markers, tmp_path, flag):
    flags = writing(tmp_path, "gpt2") if flag == "bf16" else tagging(tmp_path, crf=True)
    expected, run = train(**flags, devices="cpu"), train(**flags, devices="xla", **{flag: True})
    assert ", bf16)" in run.log
    assert ("--fp16 computes in bf16" in run.log) == (flag == "fp16")
    assert run.history("loss") == pytest.approx(expected.history("loss"), rel=1e-2)
    assert run.history("loss") != pytest.approx(expected.history("loss"), rel=1e-6)
    assert markers[-1]["on_host"] == {}


@pytest.mark.parametrize(("first", "then"), [("xla", "cpu"), ("cpu", "xla")])
def test_a_run_resumes_on_the_other_kind(train, tmp_path, first, then):
    flags = writing(tmp_path, "gpt2", save_strategy="steps", save_steps=3)
    whole = train(**flags, devices=first)
    shutil.copytree(whole.folder / "checkpoint-3", tmp_path / "again/checkpoint-3")
    resumed = train(**flags, devices=then, output_dir=tmp_path / "again")
    assert "Resuming from" in resumed.log
    assert_same_run(resumed, whole)
    assert_same_tensors(determined(resumed.weights), determined(whole.weights), 1e-3)

    model = transformers.AutoModelForCausalLM.from_pretrained(resumed.folder)
    assert model.lm_head.weight is model.transformer.wte.weight
    assert torch.equal(model.lm_head.weight, resumed.weights["transformer.wte.weight"])


def test_a_step_that_is_not_finite_changes_nothing(train, tmp_path):
    """The square of one label is beyond fp32."""
    rows = [{"text": text, "label": i / 7} for i, (text, _) in enumerate(pairs(12))]
    rows[4]["label"] = 1e30
    flags = tagging(tmp_path, task="text-classification", test_file=None, max_steps=5)
    flags |= {"train_file": write_records(tmp_path / "a.jsonl", rows), "save_strategy": "epoch"}
    expected, run = (train(**flags, devices=devices) for devices in ("cpu", "xla"))
    assert run.results["train_skipped_steps"] == expected.results["train_skipped_steps"] >= 2
    found, wanted = ([loss or 0 for loss in one.history("loss")] for one in (run, expected))
    assert found == pytest.approx(wanted, rel=1e-3)
    assert_same_tensors(determined(run.weights), determined(expected.weights), 1e-3)
