"""What a release stored still opens. The folders under stored/ are never written again.

Each holds a tiny model, its data, a checkpoint of step 2, and the export of the unbroken run.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.runs import Run, assert_same_tensors, determined

FORMATS = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


@pytest.mark.parametrize("has_template", [False, True])
def test_a_checkpoint_resumes(quadriga, stored, has_template):
    """A release that did not read chat templates stored the same with one as without."""
    if has_template:
        (stored / "model/chat_template.jinja").write_text("{{ messages[0].content }}")
    flags = json.loads((stored / "flags.json").read_text())
    resumed = quadriga("train", **flags, output_dir="stopped", cwd=stored)
    unbroken = Run(0, "", stored / "export")
    assert "Resuming from stopped/checkpoint-2" in resumed.log
    assert resumed.history("loss") == pytest.approx(unbroken.history("loss"), 1e-4)
    assert_same_tensors(determined(resumed.weights), determined(unbroken.weights), 1e-4)


def test_an_export_predicts(quadriga, stored):
    export = Run(0, "", stored / "export")
    run = quadriga("predict", model_name_or_path=export.folder, test_file=stored / "train.conll")
    assert run.predictions == export.predictions
    assert run.results["predict_loss"] == pytest.approx(export.results["predict_loss"], 1e-5)
