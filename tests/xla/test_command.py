"""The quadriga command on XLA, and what is refused there."""

import json
import signal
import subprocess

import pytest

from examples.table_qa.make_tables import write_split
from quadriga import UserError
from tests.support import forms
from tests.support.layout_models import small_layout_model
from tests.support.samples import sentences


def test_a_stopped_run_is_saved_and_goes_on(quadriga, tagging):
    flags = tagging | {"tpu_num_cores": 8, "num_train_epochs": 40, "strategy": "zero3"}
    running = quadriga.start("train", **flags).wait_for("step 2/", timeout=300)
    running.process.send_signal(signal.SIGTERM)
    stopped = running.finish(128 + signal.SIGTERM)
    assert "Asked for 8 workers, with 4 devices" in stopped.log
    assert "4 workers over XLA" in stopped.log
    assert "On XLA each device holds the whole model" in stopped.log
    assert "error: stopped by SIGTERM" in stopped.log

    flags |= {"tpu_num_cores": None, "devices": "cpu"}
    resumed = quadriga("train", **flags, output_dir=stopped.folder)
    assert "Resuming from" in resumed.log
    expected = quadriga("train", **flags).history("loss")
    assert resumed.history("loss")[:20] == pytest.approx(expected[:20], rel=1e-3)


def test_a_pipe_has_no_length(quadriga, tagging):
    lines = [json.dumps({"tokens": words, "tags": tags}) for words, tags in sentences(10)]
    writer = subprocess.Popen(["printf", "%s\\n", *lines], stdout=subprocess.PIPE)
    flags = tagging | {"train_file": "-", "num_train_epochs": None, "tpu_num_cores": 1}
    with writer:
        run = quadriga("train", **flags, labels="O,B-LOC,I-LOC,B-PER,I-PER", stdin=writer.stdout)
    assert run.history("step") == [1, 2, 3]


def test_a_plan(quadriga, tagging):
    words = quadriga.words("plan", **tagging, devices="xla", json=True)
    plan = json.loads(subprocess.check_output(words))
    assert [one["device"] for one in plan["devices"]] == [f"xla:{i}" for i in range(4)]


def test_another_launcher_is_refused(quadriga, tagging):
    launcher = [quadriga.program, "launch", "--nproc_per_node=1"]
    run = quadriga("train", **tagging, devices="xla", before=launcher, status=2)
    assert "XLA's workers are threads or those of torch_xla.launch" in run.log


@pytest.mark.parametrize(
    ("devices", "cause"),
    [("xla:4", "no device .xla:4.. Present: xla:0, xla:1"), ("xla:1,xla:1", "a second .xla:1.")],
)
def test_devices_that_are_not_there(train, tagging, devices, cause):
    with pytest.raises(UserError, match=cause):
        train(**tagging, devices=devices)


@pytest.mark.parametrize("case", ["tables", "links", "pictures"])
def test_what_has_no_fixed_shapes_is_refused(train, tmp_path, monkeypatch, case):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if case == "tables":
        flags = {"task": "table-qa", "train_file": write_split(tmp_path, "train", 2)}
    else:
        family = "layoutlm" if case == "links" else "layoutlmv2"
        flags = {"task": "relation-extraction" if case == "links" else "token-classification"}
        flags["model_name_or_path"] = small_layout_model(tmp_path / "m", family)
        flags["train_file"] = forms.write_funsd(tmp_path / "data", forms.pages(2))
    with pytest.raises(UserError, match="XLA needs fixed shapes"):
        train(**flags, devices="xla")
