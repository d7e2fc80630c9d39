"""Which torch a wheel is built for. pip's isolation is imitated, as pip would use the network."""

import json
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from installing import CHECKOUT, run

ASK = """
import json, sys
import build_backend as backend
needs = [one for one in backend.get_requires_for_build_wheel() if one.startswith("torch")]
print(json.dumps(needs or backend.prepare_metadata_for_build_wheel(sys.argv[1])))
"""


def environment_with(folder, torch):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    if torch:
        (site / "torch").mkdir()
        (site / "torch" / "__init__.py").touch()
        (record := site / f"torch-{torch}.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: torch\nVersion: {torch}\n")
    return folder / "bin" / "python"


def ask(python, folder, status=0, **variables):
    """What the backend asks pip to fetch, or else the wheel's requirements."""
    (isolated := folder / "isolated").mkdir()
    (isolated / "sitecustomize.py").write_text(
        "import sys\nsys.path[:] = [p for p in sys.path if not p.endswith('site-packages')]"
    )
    for name in ("scikit_build_core", "packaging", "pathspec"):
        (isolated / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    for record in Path(sysconfig.get_path("purelib")).glob("scikit_build_core-*"):
        (isolated / record.name).symlink_to(record)
    variables |= {"PYTHONPATH": f"{isolated}:scripts", "PYTHONNOUSERSITE": "1"}
    text = run(python, "-c", ASK, folder, cwd=CHECKOUT, status=status, **variables)
    if status:
        return text
    answer = json.loads(text.splitlines()[-1])
    return answer if isinstance(answer, list) else (folder / answer / "METADATA").read_text()


@pytest.fixture(autouse=True)
def unchosen(monkeypatch):
    monkeypatch.delenv("TORCH_PYTHON", raising=False)


def test_the_installed_torch_is_pinned_and_no_other_is_fetched(tmp_path):
    python = environment_with(tmp_path / "target", "2.11.0+cpu")
    assert "Requires-Dist: torch==2.11.0+cpu\n" in ask(python, tmp_path)


def test_torch_is_fetched_where_there_is_none(tmp_path):
    assert ask(environment_with(tmp_path / "target", None), tmp_path) == ["torch>=2.9"]


def test_torch_python_chooses_the_torch(tmp_path):
    chosen = environment_with(tmp_path / "chosen", "2.12.1")
    metadata = ask(sys.executable, tmp_path, TORCH_PYTHON=str(chosen))
    assert "Requires-Dist: torch==2.12.1\n" in metadata


def test_a_torch_python_without_torch_is_refused(tmp_path):
    chosen = environment_with(tmp_path / "chosen", None)
    text = ask(sys.executable, tmp_path, status=1, TORCH_PYTHON=str(chosen))
    assert text.startswith(f"error: TORCH_PYTHON is {chosen}, which has no torch")
