"""The planner: what it chooses, what it prints, and how near it comes."""

import itertools
import os
import re
import subprocess

import pytest

from tests.support import samples, texts
from tests.support.layouts import LAYOUTS, job, on, plan
from tests.support.runs import sim

LENGTHS = {"short": 3, "long": 40}
# The others are in `make test-large`.
ALWAYS = [
    ("bert", "pipeline", "long"),
    ("mbart", "zero3", "long"),
    ("t5", "two pipelines", "long"),
    ("t5-1.1", "zero2", "short"),
    ("qwen3", "lean", "long"),
    ("llama", "data", "long"),
    ("marian", "zero1", "short"),
    ("marian", "pipeline", "long"),
]
CASES = [
    pytest.param(*case, marks=() if case in ALWAYS else pytest.mark.large)
    for case in itertools.product([*samples.CHECKPOINTS, *texts.FAMILIES], LAYOUTS, LENGTHS)
]
# Eight layers that outweigh the embeddings.
DEEP = {"hidden_size": 128, "intermediate_size": 512, "num_hidden_layers": 8}


def ratios(run, stages):
    """Planned over measured. A plan holds for whichever worker gets the heaviest pieces."""
    devices = [one for one in run.results["device_memory"] if one["device"] != "cpu"]
    return [
        devices[stage]["planned_bytes"] / max(one["peak_bytes"] for one in devices[stage::stages])
        for stage in range(stages)
    ]


@pytest.mark.parametrize(("family", "layout", "lengths"), CASES)
def test_the_planned_peak_is_just_over_the_measured(
    quadriga, tmp_path, record_property, family, layout, lengths
):
    flags = job(tmp_path, family, rows=40, most_parts=LENGTHS[lengths])
    flags |= {"global_batch_size": 12, "max_steps": 3, "micro_batch_tokens": 6 * 12 * 8}
    flags |= {"fp16": lengths == "short", "save_strategy": "steps"}
    found = ratios(quadriga("train", **flags, **on(layout, 2)), 2 if "pipeline" in layout else 1)
    record_property("ratios", found)
    assert all(1 <= ratio <= 1.1 for ratio in found), found


@pytest.fixture
def deep(tmp_path):
    return job(tmp_path, "llama", rows=16, **DEEP) | {"global_batch_size": 8, "max_steps": 2}


def test_zero3_on_four_devices_never_holds_the_whole_model(quadriga, tmp_path):
    flags = job(tmp_path, "llama", rows=4, most_parts=1, **DEEP | {"num_hidden_layers": 16})
    flags |= {"max_steps": 1, "save_strategy": "steps", "gradient_checkpointing": True}
    (one,) = quadriga("train", **flags, env=sim(1)).results["device_memory"]
    weights = one["resting_bytes"] / 4  # the rest are their gradients and two moments
    for device in quadriga("train", **flags, **on("zero3", 4)).results["device_memory"]:
        assert device["resting_bytes"] <= 0.3 * one["resting_bytes"]
        assert device["peak_bytes"] - device["resting_bytes"] < weights / 2


def test_less_memory_brings_leaner_layouts_and_the_same_losses(quadriga, deep):
    expected = quadriga("train", **deep).history("loss")
    roomy = plan(quadriga, **deep, env=sim(2))
    assert (roomy["strategy"], roomy["offload"], roomy["gradient_checkpointing"]) == (
        "data",
        False,
        False,
    )
    state = sum(roomy["devices"][0][part] for part in ("weights", "gradients", "optimiser"))
    layouts = set()
    for devices, share, more in [(2, 1.3, {}), (2, 0.8, {"offload": False}), (1, 0.7, {})]:
        flags = deep | more | {"device_memory": f"{share * state / 1e6}MB", "env": sim(devices)}
        planned = plan(quadriga, **flags)
        run = quadriga("train", **flags)
        assert "ran out" not in run.log
        assert f"Layout: --strategy {planned['strategy']}" in run.log
        assert run.history("loss") == pytest.approx(expected, 1e-4)
        assert planned["global_batch_size"] == 8
        layouts.add(re.search(r"Layout: (.*)", run.log)[1])
    assert len(layouts) == 3
    assert planned["offload"]


def test_a_heavy_evaluation_does_not_cut_training_finer(quadriga, deep, tmp_path):
    flags = deep | {"env": sim(1)}
    (alone,) = plan(quadriga, **flags)["devices"]
    flags["device_memory"] = f"{1.01 * alone['peak'] / 1e6}MB"
    expected = plan(quadriga, **flags)
    rows = texts.pairs(300, most_parts=1) + [("Ada went " * 30, " to Lyon")]
    flags["validation_file"] = texts.write_pairs(tmp_path / "v.jsonl", rows)
    found = plan(quadriga, **flags, micro_batch_tokens=4096)
    assert found["micro_batch_tokens"] == expected["micro_batch_tokens"]
    assert not found["gradient_checkpointing"] and not found["offload"]


def test_the_host_has_room_to_save_its_shards(quadriga, tmp_path):
    """One table is nearly all of this model."""
    flags = job(tmp_path, "bert", hidden_size=768) | {"max_steps": 1, "save_strategy": "steps"}
    run = quadriga("train", **flags, devices="cpu,cpu", strategy="zero1")
    for memory in run.results["device_memory"]:
        assert 1 <= memory["planned_bytes"] / memory["peak_bytes"] <= 1.1


def test_a_plan_needs_no_weights_and_no_such_hardware(quadriga, deep):
    model = deep["model_name_or_path"]
    (model / "model.safetensors").unlink()
    config = texts.AutoConfig.from_pretrained(model)
    config.update({"hidden_size": 8192, "intermediate_size": 28672, "num_hidden_layers": 80})
    config.update({"num_attention_heads": 64, "num_key_value_heads": 8, "head_dim": 128})
    config.save_pretrained(model)
    flags = deep | {"bf16": True, "device_memory": "80GiB", "nnodes": 4, "offload": False}
    found = plan(quadriga, **flags, env=sim(8))
    assert found["parameters"] > 68e9
    assert len(found["devices"]) == 32
    assert all(0 <= one["headroom"] == 80 * 2**30 - one["peak"] for one in found["devices"])


def test_the_table(quadriga, tagging):
    words = quadriga.words("plan", **tagging, model_parallel=True, offload=True)
    text = subprocess.check_output(words, env=os.environ | sim(2), text=True)
    assert "Layout: --strategy pipeline --pipeline_stages 2 --offload" in text
    assert re.search(r"weights +gradients +optimiser +activations +reserve +headroom +blocks", text)
    assert re.findall(r"^  (\S+) .*iB  (.*)$", text, re.MULTILINE) == [
        ("sim:0", "0-1"),
        ("sim:1", "2-4"),
        ("cpu", "none"),
    ]


def test_a_refusal_says_what_is_missing_and_that_much_is_enough(quadriga, deep):
    flags = deep | {"strategy": "data", "offload": False, "env": sim(2)}
    refused = quadriga("train", 2, **flags, device_memory="16MiB")
    assert not refused.folder.exists()
    figures = r"sim:0 needs ([\d.]+) MiB and has 16.0 MiB, so ([\d.]+) MiB is missing"
    needed, missing = map(float, re.search(figures, refused.log).groups())
    assert needed - missing == pytest.approx(16, abs=0.11)
    for remedy in ("here with the layout left to the planner", "4 such devices", "--devices cpu"):
        assert remedy in refused.log
    assert "ran out" not in quadriga("train", **flags, device_memory=f"{needed + 0.1}MiB").log
    assert quadriga("plan", 2, **flags, device_memory=f"{needed - 0.1}MiB").log.count("missing")


@pytest.mark.skipif(os.geteuid() != 0, reason="standing in for a container's files needs root")
def test_a_containers_limit_is_respected(quadriga, deep):
    def within(mebibytes):
        script = 'cd /sys/fs/cgroup; mount -t tmpfs tmpfs "$PWD"; cd "$PWD"; mkdir memory; '
        script += 'echo "$0" | tee memory.max > memory/memory.limit_in_bytes; exec "$@"'
        return ["unshare", "--mount", "sh", "-ec", script, str(mebibytes * 2**20)]

    flags = deep | {"devices": "cpu,cpu"}
    assert "Layout: --strategy data" in quadriga("train", **flags, before=within(900)).log
    assert "Layout: --strategy zero" in quadriga("train", **flags, before=within(125)).log
    assert "cpu needs" in quadriga("train", 2, **flags, before=within(64)).log


def test_the_cpu_is_planned_too(quadriga, deep):
    roomy = plan(quadriga, **deep)
    limit = roomy["devices"][0]["peak"] - roomy["devices"][0]["activations"] // 2
    tight = plan(quadriga, **deep, device_memory=f"{limit / 1e6}MB")
    assert tight["micro_batch_tokens"] < roomy["micro_batch_tokens"]
    assert 0 <= tight["devices"][0]["headroom"] < limit / 10
    (memory,) = quadriga("train", **deep).results["device_memory"]
    assert 1 <= memory["planned_bytes"] / memory["peak_bytes"] <= 1.1
