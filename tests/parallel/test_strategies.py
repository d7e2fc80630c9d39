"""Whole runs under each strategy. strategies_test.cpp has every family's gradients."""

import itertools
import json
import sys

import pytest
from safetensors.torch import load_file

from tests.support.layouts import LAYOUTS, job, on
from tests.support.runs import assert_same_tensors, determined, free_port, sim
from tests.support.samples import sentences
from tests.support.text_reference import texts_of


def assert_same_run(run, expected):
    for key in ("loss", "grad_norm"):
        assert run.history(key) == pytest.approx(expected.history(key), 1e-4)
    assert_same_tensors(determined(run.weights), determined(expected.weights), 1e-4)


@pytest.mark.parametrize(
    ("family", "extra"),
    [
        ("mbart", {"num_beams": 3, "freeze_encoder": True, "freeze_embeds": True}),
        ("t5", {"adafactor": True}),
        ("qwen3", {"lora_r": 2, "lora_dropout": 0.1, "merge_lora": True}),
        ("bert", {"lora_r": 2}),
    ],
)
def test_the_same_run_export_and_predictions(quadriga, tmp_path, family, extra):
    """Outputs differ in length, and 5 examples on 3 workers leave rounds idle."""
    flags = job(tmp_path, family, rows=5) | extra | {"max_steps": 3, "micro_batch_tokens": 60}
    flags |= {"test_file": flags["train_file"]} | ({} if "crf" in flags else {"max_new_tokens": 6})
    expected = quadriga("train", **flags)
    for layout in ("lean", "pipeline", "two pipelines"):
        run = quadriga("train", **flags, **on(layout, 3))
        assert ("--pipeline_stages" in run.log) == ("pipeline" in layout)
        assert_same_run(run, expected)
        assert run.results["predict_loss"] == pytest.approx(expected.results["predict_loss"], 1e-4)
        assert run.predictions == expected.predictions


def test_a_checkpoint_resumes_under_any_other_strategy(quadriga, tmp_path):
    """Each step is a run of its own. Every strategy follows every other once."""
    names = ["data", "zero1", "zero2", "zero3", "pipeline"]
    tour = [names[i * stride % 5] for stride in range(1, 5) for i in range(5)] + names[:1]
    assert set(itertools.pairwise(tour)) == set(itertools.permutations(names, 2))
    flags = job(tmp_path, "marian") | {"lr_scheduler_type": "constant", "save_strategy": "steps"}
    expected = quadriga("train", **flags, max_steps=len(tour))
    last = None
    for step, layout in enumerate(tour, 1):
        more = {"max_steps": step, "resume_from_checkpoint": last, "offload": step % 2 == 0}
        run = quadriga("train", **flags, **more, **on(layout, 2 + step % 3))
        assert f"--strategy {layout}" in run.log
        last = run.folder / f"checkpoint-{step}"
    assert_same_run(run, expected)
    state = [load_file(one.folder / last.name / "optimizer.safetensors") for one in (run, expected)]
    assert_same_tensors(
        *({k: v.float() for k, v in one.items() if "exp" in k} for one in state), 1e-4
    )


def test_the_best_model_comes_back_into_shards(quadriga, tmp_path):
    flags = job(tmp_path, "gpt2", rows=5) | {"max_steps": 3, "eval_strategy": "steps"}
    flags |= {"validation_file": flags["train_file"], "load_best_model_at_end": True}
    flags |= {"greater_is_better": True, "metric_for_best_model": "loss"}
    run = quadriga("train", **flags, strategy="zero3", devices="cpu,cpu")
    assert "Taking the best model" in run.log
    assert run.results["eval_loss"] == pytest.approx(run.history("eval_loss")[0])
    assert_same_run(run, quadriga("train", **flags))


@pytest.mark.parametrize("layout", ["zero3", "pipeline"])
def test_sixteen_bits_with_a_narrow_base(quadriga, tmp_path, layout):
    flags = job(tmp_path, "llama") | {"lora_r": 2, "merge_lora": True, "fp16": True, "max_steps": 3}
    expected = quadriga("train", **flags, env=sim(1))
    run = quadriga("train", **flags, **on(layout, 2))
    assert run.history("loss") == pytest.approx(expected.history("loss"), 1e-3)
    assert_same_tensors(run.weights, expected.weights, 1e-2)


@pytest.mark.parametrize("layout", ["zero3", "pipeline"])
def test_predicting_with_a_split_model(quadriga, tmp_path, layout):
    flags = job(tmp_path, "t5", rows=4)
    data = {"test_file": flags["train_file"], "max_new_tokens": 6}
    model = quadriga("train", **flags, max_steps=1).folder
    run = quadriga("predict", model_name_or_path=model, **data, **on(layout, 3))
    assert f"--strategy {layout}" in run.log
    assert texts_of(run) == texts_of(quadriga("predict", model_name_or_path=model, **data))


def test_a_pipeline_over_a_device_and_the_cpu(quadriga, tmp_path):
    flags = job(tmp_path, "t5") | {"max_steps": 3}
    run = quadriga("train", **flags, model_parallel=True, devices="sim:0,cpu", env=sim(1))
    assert [one["device"] for one in run.results["device_memory"]] == ["sim:0", "cpu"]
    assert_same_run(run, quadriga("train", **flags))


def test_ranks_of_torchrun_hand_their_devices_to_a_pipeline(quadriga, tagging):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--no-python", "--nproc_per_node=4"]
    launcher += ["--master_addr=127.0.0.1", f"--master_port={free_port()}"]
    run = quadriga("train", **tagging, pipeline_stages=2, before=launcher, env=sim(4))
    assert "2 workers" in run.log
    assert run.history("loss") == pytest.approx(quadriga("train", **tagging).history("loss"), 1e-4)


def test_only_model_parallel_changes_the_default_batch(quadriga, tagging):
    flags = tagging | {"global_batch_size": None, "per_device_train_batch_size": 3, "max_steps": 1}
    for asked, batch in [({"model_parallel": True}, 3), ({"strategy": "pipeline"}, 6)]:
        run = quadriga("train", **flags, **asked, env=sim(2))
        assert "1 worker: sim:0" in run.log
        assert run.results["global_batch_size"] == batch


@pytest.mark.parametrize(
    ("asked", "devices", "line"),
    [
        ({"model_parallel": True}, 1, "There is no pipeline: the run has 1 device"),
        ({"pipeline_stages": 3}, 4, "A pipeline has 2 stages: the run has 4 devices"),
        ({"strategy": "zero3"}, 1, "--strategy zero3 has nothing to share out with one worker"),
        ({"offload": True}, 0, "--offload has no effect on the CPU"),
        ({"offload": True, "adafactor": True}, 1, "--offload has no effect on Adafactor"),
    ],
)
def test_what_cannot_be_had_is_named_and_done_without(quadriga, tagging, asked, devices, line):
    assert line in quadriga("train", **tagging, **asked, max_steps=1, env=sim(devices)).log


def test_options_that_contradict_each_other(quadriga, tagging):
    log = quadriga("train", 2, **tagging, strategy="zero3", model_parallel=True).log
    assert "--strategy zero3 cannot be combined with --model_parallel" in log


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "lean"])
def test_a_step_that_outgrows_the_plan_is_done_again(quadriga, tmp_path, layout):
    """The plan knows a stream's start. Its sentences have one word, and the last few are long."""
    rows = [(["Ada"], ["B-PER"])] * 1000 + [
        (words * 9, tags * 9) for words, tags in sentences(60, 1) if 3 < len(words) < 9
    ]
    data = tmp_path / "stream.jsonl"
    data.write_text("".join(json.dumps({"tokens": w, "tags": t}) + "\n" for w, t in rows))
    flags = job(tmp_path, "bert") | {"train_file": data, "streaming": True, "max_steps": 3}
    flags |= {"shuffle_buffer_size": 1, "global_batch_size": 500, "gradient_checkpointing": False}
    flags |= {"labels": "O,B-LOC,I-LOC,B-PER,I-PER", "freeze_embeds": True, "offload": False}
    run = quadriga("train", **flags, **on(layout, 2), device_memory="11MiB")
    assert "Step 3 ran out of device memory" in run.log
    assert_same_run(run, quadriga("train", **flags))
