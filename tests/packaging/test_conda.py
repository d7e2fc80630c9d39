"""docs/install.md's route without root. It downloads torch and compiles everything."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from installing import CHECKOUT, flags, run

from tests.support.runs import Run

pytestmark = pytest.mark.conda

# They belong to the C library, which conda takes from the system.
GLIBC = ("ld-linux", "libc.", "libdl.", "libm.", "libpthread.", "libresolv.", "librt.", "libutil.")


@pytest.fixture
def home():
    """Not in tmp_path, which no other user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_conda_forge_and_pip_install_the_last_commit_without_root(home, tagging):
    micromamba = shutil.which("micromamba")
    assert micromamba, "this test needs micromamba"
    run("git", "clone", "--no-hardlinks", CHECKOUT, "source", cwd=home)
    tagging["model_name_or_path"] = shutil.copytree(tagging["model_name_or_path"], home / "model")
    tagging["train_file"] = shutil.copy(tagging["train_file"], home)
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        run("chown", "--recursive", user, home, cwd=home)
    how = {"cwd": home, "user": user, "HOME": str(home), "PATH": "/usr/bin:/bin"}
    prefix = home / "environment"

    def inside(*words):
        return run(micromamba, "run", "--prefix", prefix, *words, **how)

    run(micromamba, "create", "--yes", "--prefix", prefix, "-f", "source/environment.yml", **how)
    inside("pip", "install", "--no-cache-dir", f"git+file://{home}/source")
    shutil.rmtree(home / "source")

    # By its path: a batch job need not activate the environment.
    words = ["train", *flags(tagging), "--devices=cpu,cpu", "--output_dir=command"]
    command = Run(0, run(prefix / "bin/quadriga", *words, **how), home / "command")
    assert len(command.history("loss")) == 10

    [program] = {
        path.resolve() for path in prefix.glob("lib/*/site-packages/quadriga/quadriga-main")
    }
    listed = run("ldd", program, **how, LD_LIBRARY_PATH=str(program.parents[1] / "torch/lib"))
    libraries = [Path(word) for word in listed.split() if word.startswith("/")]
    assert any(library.name.startswith("libsentencepiece") for library in libraries)
    outside = [library.name for library in libraries if prefix not in library.parents]
    assert [name for name in outside if not name.startswith(GLIBC)] == []

    keywords = {name: str(value) for name, value in tagging.items()} | {"output_dir": "module"}
    script = f"import quadriga; quadriga.train(**{keywords})"
    module = Run(0, inside("python", "-c", script), home / "module")
    assert module.history("loss") == pytest.approx(command.history("loss"), abs=1e-4)
