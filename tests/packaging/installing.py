"""Clean Python environments, and commands run as a user would: away from the checkout."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[2]


def run(*words, cwd, status=0, user=None, **variables):
    """Returns what it printed, on either stream."""
    inherited = os.environ.keys() - {"PYTHONPATH", "LD_LIBRARY_PATH", "QUADRIGA_PYTHON"}
    result = subprocess.run(
        words,
        cwd=cwd,
        user=user,
        env={name: os.environ[name] for name in inherited} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


def required_by(distribution):
    """The installed distributions that it needs, directly or not."""
    found, seen, waiting = {}, set(), [(distribution, "")]
    while waiting:
        current, extra = waiting.pop()
        for requirement in map(Requirement, current.requires or []):
            if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                continue
            needed = importlib.metadata.distribution(requirement.name)
            found[needed.name] = needed
            for one in {"", *requirement.extras}:
                if (needed.name, one) not in seen:
                    seen.add((needed.name, one))
                    waiting.append((needed, one))
    return found.values()


class Environment:
    """Has the wheel and what it requires, and nothing else.

    What it requires is linked in from the tests' own environment, as a second site folder.
    """

    def __init__(self, folder, wheel):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin" / "python"
        self.command = folder / "bin" / "quadriga"
        self.site = Path(sysconfig.get_path("platlib", "venv", {"platbase": folder}))
        self.other_site = folder / "other-site"
        self.other_site.mkdir()
        (self.site / "other.pth").write_text(str(self.other_site))

        [packed] = importlib.metadata.distributions(path=[str(wheel)])
        self.requirements = packed.requires
        for distribution in required_by(packed):
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (link := self.other_site / name).exists():
                    link.symlink_to(distribution.locate_file(name))
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        run(*pip, "install", "--no-index", wheel, cwd=folder)
