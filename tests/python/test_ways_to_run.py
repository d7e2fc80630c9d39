"""One script, in a notebook and under launchers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests.support.own_models import Tagger, pad, token_rows
from tests.support.plain_loop import (
    DECAY,
    LOGGED,
    RATE,
    STEPS,
    assert_same_history,
    outputs_of,
    plain_loop,
)
from tests.support.runs import free_port

ROOT = Path(__file__).parents[2]

# A class of __main__ cannot be imported by another process. A step is all 8 rows on 2 workers.
DEFINITIONS = """
import json, os, pathlib
from quadriga import Trainer, TrainingArguments
from tests.support.own_models import Tagger, pad, token_rows

class Mine(Tagger):
    def forward(self, input_ids, attention_mask, labels):
        result = super().forward(input_ids, attention_mask, labels)
        return result["loss"], [f"row of {n}" for n in attention_mask.sum(1).tolist()]

model, rows = Mine(), token_rows(8)
"""
TRAINING = f"""
args = TrainingArguments(
    "out", per_device_train_batch_size=4, per_device_eval_batch_size=3, logging_steps=1,
    num_train_epochs={STEPS}, learning_rate={RATE}, weight_decay={DECAY}, **settings
)
trainer = Trainer(model=model, args=args, train_dataset=rows, data_collator=pad)
trainer.train()
trainer.save_model()
result = dict(
    log=trainer.state.log_history,
    predictions=trainer.predict(rows).predictions,
    loss=model(**pad(rows))[0].item(),
)
pathlib.Path("rank-" + os.environ.get("RANK", "0") + ".json").write_text(json.dumps(result))
"""


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'python'}{os.pathsep}{ROOT}")
    monkeypatch.chdir(tmp_path)


def assert_each_rank_has_the_result(ranks):
    reference, rows = Tagger(), token_rows(8)
    expected = plain_loop(reference, [pad(rows)] * STEPS)
    final = outputs_of(reference, pad(rows))["loss"].item()
    for rank in range(ranks):
        result = json.loads(Path(f"rank-{rank}.json").read_text())
        steps = [row for row in result["log"] if "loss" in row]
        assert_same_history({key: [row[key] for row in steps] for key in LOGGED}, expected)
        assert result["predictions"] == [f"row of {len(row['input_ids'])}" for row in rows]
        assert result["loss"] == pytest.approx(final, rel=1e-4)
    assert Path("out/model.safetensors").is_file()


def test_a_notebook_on_two_devices(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    sources = [DEFINITIONS, "settings = dict(devices='cpu,cpu')", TRAINING]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    assert_each_rank_has_the_result(1)
    streams = [one for one in notebook.cells[-1].outputs if one.output_type == "stream"]
    assert "loss" in "".join(one.text for one in streams if one.name == "stderr")


@pytest.mark.parametrize("launcher", ["torchrun", "quadriga launch"])
def test_under_a_launcher(build, launcher):
    Path("script.py").write_text(DEFINITIONS + "settings = {}" + TRAINING)
    flags = ["--nproc_per_node=2", "--master_addr=127.0.0.1", f"--master_port={free_port()}"]
    if launcher == "torchrun":
        command = [sys.executable, "-m", "torch.distributed.run", *flags, "script.py"]
    else:
        command = [build / "quadriga", "launch", *flags, sys.executable, "script.py"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=180, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert_each_rank_has_the_result(2)
