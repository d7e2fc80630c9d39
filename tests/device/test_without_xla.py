"""Asking for XLA where torch_xla is absent. tests/xla has the rest."""

import pytest

from quadriga import Trainer, TrainingArguments, UserError
from tests.support.own_models import Tagger, pad, token_rows

INSTALL = "pip install 'torch==2.9.0' 'torch_xla[tpu]==2.9.0'"


def test_the_command_says_what_to_install(quadriga, tagging):
    run = quadriga("train", **tagging, devices="xla", status=2)
    assert run.log.startswith("error: XLA needs torch_xla")
    assert INSTALL in run.log
    assert not run.folder.exists()


def test_the_trainer_says_what_to_install(tmp_path):
    args = TrainingArguments(tmp_path, tpu_num_cores=8)
    with pytest.raises(UserError) as refusal:
        Trainer(Tagger(), args, pad, token_rows()).train()
    assert INSTALL in str(refusal.value)


def test_a_python_that_is_not_there(quadriga, tagging, tmp_path):
    env = {"QUADRIGA_PYTHON": str(tmp_path / "python")}
    run = quadriga("train", **tagging, tpu_num_cores=8, env=env, status=2)
    assert f"XLA needs Python, and {tmp_path}/python cannot be run" in run.log


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"devices": "xla,cpu"}, "work only with each other"),
        ({"devices": "cpu", "tpu_num_cores": 1}, "--tpu_num_cores is given, and --devices has cpu"),
        ({"tpu_num_cores": 8, "nproc_per_node": 4}, "--tpu_num_cores and --nproc_per_node differ"),
    ],
)
def test_options_that_disagree(tmp_path, options, cause):
    with pytest.raises(UserError, match=cause):
        Trainer(Tagger(), TrainingArguments(tmp_path, **options), pad, token_rows()).train()
