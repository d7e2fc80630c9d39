import importlib.metadata
import json
import os
import signal
import subprocess

import pytest
import torch
from installing import CHECKOUT, Environment, flags, run

from tests.support.runs import Run


@pytest.fixture(scope="module")
def wheel(build):
    if (build / "torch-python").read_text().strip():
        pytest.skip("the wheel is for TORCH_PYTHON, not for the Python of these tests")
    wheels = list(build.glob("dist/quadriga-*.whl"))
    assert len(wheels) == 1, "run make wheel first"
    return wheels[0]


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Tests only read it."""
    return Environment(tmp_path_factory.mktemp("environment"), wheel)


def other_torch(folder, version):
    """A site folder whose torch can be neither imported nor loaded."""
    package = folder / "torch"
    (package / "lib").mkdir(parents=True)
    (package / "__init__.py").write_text("raise SystemExit('torch was imported')")
    (package / "version.py").write_text(f"__version__ = '{version}'\n")
    (package / "lib" / "libtorch_cpu.so").write_text("not a library")
    return folder


def entrances(environment):
    return [
        [environment.command, "--version"],
        [environment.python, "-m", "quadriga", "--version"],
        [environment.python, "-c", "import quadriga"],
    ]


def test_the_command_and_the_module_fine_tune_from_another_folder(
    installed, quadriga, tagging, tmp_path
):
    expected = quadriga("train", **tagging).history("loss")
    call = "import json, sys, quadriga; quadriga.train(**json.loads(sys.argv[1]))"
    keywords = json.dumps(tagging | {"output_dir": "module"}, default=str)
    ways = {
        "command": [installed.command, "train", *flags(tagging), "--output_dir=command"],
        "module": [installed.python, "-c", call, keywords],
    }
    for name, words in ways.items():
        trained = Run(0, run(*words, cwd=tmp_path), tmp_path / name)
        assert trained.history("loss") == pytest.approx(expected, abs=1e-4), name
        assert "classifier.weight" in trained.weights


def test_workers_find_torch_too(installed, tagging, tmp_path):
    words = ["train", *flags(tagging), "--devices=cpu,cpu", "--output_dir=out"]
    trained = Run(
        0, run(installed.python, "-m", "quadriga", *words, cwd=tmp_path), tmp_path / "out"
    )
    assert len(trained.history("loss")) == 10


def test_the_wheel_pins_its_torch(installed):
    assert f"torch=={importlib.metadata.version('torch')}" in installed.requirements


def test_no_binary_looks_in_a_folder_of_the_build(installed, tmp_path):
    package = installed.site / "quadriga"
    binaries = [package / "quadriga-main", *package.glob("*.so")]
    assert len(binaries) == (3 if torch.version.cuda else 2)
    for binary in binaries:
        assert not binary.is_symlink()
        section = run("readelf", "--dynamic", binary, cwd=tmp_path)
        assert "path: [$ORIGIN" in section
        assert str(CHECKOUT) not in section
        assert "site-packages" not in section


def test_the_command_imports_no_torch_and_names_its_python(installed, tmp_path):
    words = [installed.command, "launch", "--nproc_per_node=1", "printenv", "QUADRIGA_PYTHON"]
    lines = run(*words, cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1").splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "quadriga._build" in imported
    assert not imported & {"torch", "numpy", "quadriga._core"}
    assert str(installed.python) in lines


def test_a_closed_pipe_ends_the_command_as_it_does_any_program(installed):
    reader, writer = os.pipe()
    os.close(reader)
    status = subprocess.call([installed.command, "--reference"], stdout=writer)
    os.close(writer)
    assert status == -signal.SIGPIPE


def test_a_libtorch_on_the_loaders_path_is_passed_over(installed, build, tmp_path):
    libraries = other_torch(tmp_path, "2.9.0") / "torch" / "lib"
    for command in (installed.command, build / "quadriga"):
        text = run(command, "--version", cwd=tmp_path, LD_LIBRARY_PATH=str(libraries))
        assert f"torch {torch.__version__}" in text


@pytest.mark.parametrize("version", ["2.9.0", torch.__version__.partition("+")[0] + "+other"])
def test_another_torch_is_one_line_with_the_remedy(installed, version, tmp_path):
    site = other_torch(tmp_path / "site", version)
    for words in entrances(installed):
        [line] = run(*words, cwd=tmp_path, status=1, PYTHONPATH=str(site)).splitlines()
        assert line.startswith(f"error: Quadriga was built for torch {torch.__version__}, ")
        assert f"found {version} in {site}" in line
        assert "pip install --force-reinstall" in line
        # Installing the same release again would not change its variant.
        assert ("pip install torch==" in line) == (version == "2.9.0")


def test_no_torch_is_one_line_with_the_remedy(wheel, tmp_path):
    environment = Environment(tmp_path / "environment", wheel)
    (environment.other_site / "torch").unlink()
    for words in entrances(environment):
        [line] = run(*words, cwd=tmp_path, status=1).splitlines()
        assert "found none: pip install torch==" in line


def test_a_mismatch_can_be_caught_and_hides_no_other_error(installed, tmp_path):
    script = "try:\n import quadriga\nexcept ImportError:\n 1 / 0"
    site = other_torch(tmp_path / "site", "2.9.0")
    text = run(installed.python, "-c", script, cwd=tmp_path, status=1, PYTHONPATH=str(site))
    assert text.endswith("ZeroDivisionError: division by zero\n")
