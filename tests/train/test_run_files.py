import json
import subprocess

import pytest

from tests.support.runs import Run


@pytest.mark.parametrize("name", ["run.json", "run.yaml"])
def test_a_run_file_gives_the_run_of_its_flags(quadriga, tagging, tmp_path, name):
    expected = quadriga("train", **tagging, crf=True).history("loss")
    settings = tagging | {"crf": True, "learning_rate": 1, "output_dir": tmp_path / "from-file"}
    as_yaml = "".join(f"{key}: {value}\n" for key, value in settings.items())
    (tmp_path / name).write_text(as_yaml if "yaml" in name else json.dumps(settings, default=str))
    override = ["--learning-rate", str(tagging["learning_rate"])]
    subprocess.run([quadriga.program, "train", tmp_path / name, *override], check=True)
    assert Run(0, "", tmp_path / "from-file").history("loss") == expected
