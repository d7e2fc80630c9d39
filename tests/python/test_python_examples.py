"""The scripts of examples/, on a tiny checkpoint."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification

from tests.support.stock_models import bert_checkpoint

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def accuracy_of(tmp_path, monkeypatch, capsys):
    """A model of random weights needs a far higher rate than a pretrained one."""

    def run(name, rate):
        script = str(EXAMPLES / name / f"{name}.py")
        words = [bert_checkpoint(tmp_path / "bert"), tmp_path / "out", f"--learning_rate={rate}"]
        monkeypatch.setattr(sys, "argv", [script, *map(str, words), "--devices=cpu,cpu"])
        runpy.run_path(script, run_name="__main__")
        return float(re.search(r"Accuracy: ([\d.]+)", capsys.readouterr().out)[1])

    return run


def test_bert_crf(accuracy_of, tmp_path):
    assert accuracy_of("bert_crf", 3e-2) > 0.8
    assert "crf.transitions" in load_file(tmp_path / "out" / "model.safetensors")


def test_stream(accuracy_of, tmp_path):
    assert accuracy_of("stream", 1e-2) > 0.8
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path / "out")
    assert model.config.id2label == {0: "fine", 1: "fault"}
