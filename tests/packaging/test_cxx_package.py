import json
import shutil
import sys
from pathlib import Path

import pytest
from installing import CHECKOUT, flags, run

from tests.support.runs import Run


@pytest.fixture
def prefix(build, tmp_path):
    """Installed in one place, and moved to another."""
    run("cmake", "--install", build, "--prefix", tmp_path / "staged", cwd=tmp_path)
    return Path(shutil.move(tmp_path / "staged", tmp_path / "prefix"))


def cmake(*words, **how):
    """Without the line breaks that CMake puts into a message."""
    return " ".join(run("cmake", "-G", "Ninja", *words, **how).split())


def test_the_installed_command_fine_tunes(prefix, tagging, tmp_path):
    words = [prefix / "bin/quadriga", "train", *flags(tagging), "--devices=cpu,cpu"]
    trained = Run(0, run(*words, "--output_dir=out", cwd=tmp_path), tmp_path / "out")
    assert len(trained.history("loss")) == 10


def test_the_example_builds_against_the_installed_package_and_learns(prefix, small_bert, tmp_path):
    shutil.copytree(CHECKOUT / "examples" / "bert_crf", tmp_path / "example")
    cmake("-S", "example", "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    commands = run("cmake", "--build", "built", "--verbose", cwd=tmp_path)
    assert f"{CHECKOUT}/src" not in commands
    assert f"{CHECKOUT}/build" not in commands

    options = {"output_dir": "out", "devices": "cpu,cpu", "global_batch_size": 8}
    options |= {"learning_rate": 3e-2, "num_train_epochs": 8}
    text = run("built/bert_crf", small_bert, *flags(options), cwd=tmp_path)
    assert json.loads(text.splitlines()[-1])["accuracy"] > 0.8
    assert "crf.transitions" in Run(0, text, tmp_path / "out").weights


def stand_in_torch(site, version):
    """Enough of a torch package to configure against, which a test may change."""
    package = site / "torch"
    for folder in ("lib", "include/ATen", "include/torch/csrc/api/include"):
        (package / folder).mkdir(parents=True, exist_ok=True)
    (package / "lib" / "libtorch_cpu.so").touch()
    (package / "__init__.py").write_text("from . import version")
    (package / "version.py").write_text(f"__version__ = '{version}'\ncuda = None\n")
    return package


def configure_quadriga(folder, *words, status=0):
    stand_in_torch(folder, "2.9.1+cpu")
    words = ["-S", CHECKOUT, "-B", "build", f"-DQUADRIGA_PYTHON={sys.executable}", *words]
    return cmake(*words, cwd=folder, status=status, PYTHONPATH=str(folder))


def test_a_torch_that_has_changed_or_gone_is_named(tmp_path):
    configure_quadriga(tmp_path)
    starter = CHECKOUT / "cli" / "starter.cpp"
    run("c++", "-std=c++23", "-Ibuild/generated", starter, "-o", "quadriga", cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(user CXX)\n"
        "find_package(Quadriga 0.1 REQUIRED)"
    )
    user = ["-S", ".", "-B", "user", f"-DQuadriga_DIR={tmp_path}/build/package"]
    cmake(*user, cwd=tmp_path)

    def assert_refused(found):
        message = (
            f"Quadriga was built for torch 2.9.1+cpu, and found {found} in {tmp_path}/torch."
            " Build and install Quadriga again, or put that torch back."
        )
        assert run("./quadriga", "--version", cwd=tmp_path, status=1) == f"error: {message}\n"
        assert message in cmake(*user, cwd=tmp_path, status=1)

    package = stand_in_torch(tmp_path, "2.10.0+cpu")
    assert_refused("2.10.0+cpu")
    shutil.rmtree(package)
    assert_refused("none")


def test_missing_libraries_are_named_at_once_with_both_remedies(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    text = configure_quadriga(tmp_path, *nowhere, status=1)
    assert text.count("CMake Error") == 1
    assert "apt-get install libcurl4-openssl-dev libicu-dev libturbojpeg0-dev " in text
    assert " libpcre2-dev libpng-dev " in text
    assert "conda install -c conda-forge libcurl icu libjpeg-turbo pcre2 libpng " in text
    assert "nlohmann" not in text  # which has only headers, and they are there


def test_a_python_without_headers_still_gives_the_command(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sysconfig; sysconfig.get_path = lambda *names: '{tmp_path}'"
    )
    text = configure_quadriga(tmp_path)
    assert "the Python package will not be built" in text
    commands = run("ninja", "-C", "build", "-t", "commands", "quadriga_all", cwd=tmp_path)
    assert "-o quadriga-main" in commands
    assert "bindings" not in commands
