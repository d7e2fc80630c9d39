"""Builds the wheel with scikit-build-core, against the torch that it will run with.

pip hides the target environment from a build. Had torch been a build requirement, pip would fetch
the newest, and the wheel would not work with the one that is installed.
"""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from scikit_build_core import build

Settings = dict[str, str | list[str]] | None

ANY_TORCH = "torch>=2.9"
PROBE = """
import importlib.metadata, importlib.util, json, sys, sysconfig
torch = importlib.metadata.version("torch") if importlib.util.find_spec("torch") else None
print(json.dumps([torch, sys.implementation.cache_tag, sysconfig.get_path("include")]))
"""

build_sdist = build.build_sdist
get_requires_for_build_sdist = build.get_requires_for_build_sdist


@dataclass(frozen=True)
class Target:
    """A Python that has torch."""

    python: str
    environment: Mapping[str, str]
    torch_version: str


def _probe(python: str, environment: Mapping[str, str]) -> Target | None:
    try:
        answer = subprocess.check_output([python, "-c", PROBE], env=environment)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: cannot ask {python} for its torch: {error}")
    torch_version, tag, headers = json.loads(answer.splitlines()[-1])
    if tag != sys.implementation.cache_tag:
        sys.exit(
            f"error: {python} is {tag}, and the wheel is for {sys.implementation.cache_tag}\n"
            f"  Build with that Python: {python} -m pip wheel --no-deps SOURCE"
        )
    if not Path(headers, "Python.h").is_file():
        sys.exit(
            f"error: Quadriga needs Python's headers, and {headers} has no Python.h\n"
            "  On Debian or Ubuntu: sudo apt-get install python3-dev\n"
            "  Without root:        conda install -c conda-forge python"
        )
    return Target(python, environment, torch_version) if torch_version else None


@functools.cache
def _target() -> Target | None:
    own = dict(os.environ)
    # pip isolates a build by these two variables, and runs it with the target's own Python.
    unhidden = {key: own[key] for key in own.keys() - {"PYTHONPATH", "PYTHONNOUSERSITE"}}
    python = own.get("TORCH_PYTHON") or sys.executable
    found = _probe(python, own) or _probe(python, unhidden)
    if not found and own.get("TORCH_PYTHON"):
        sys.exit(
            f"error: TORCH_PYTHON is {python}, which has no torch\n  Install one, or unset it."
        )
    return found


def _required_target() -> Target:
    return _target() or sys.exit(
        f"error: {sys.executable} has no torch to build against\n"
        f"  Install {ANY_TORCH}, or leave build isolation on."
    )


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    torch = [] if _target() else [ANY_TORCH]
    return [*build.get_requires_for_build_wheel(config_settings), *torch]


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    return build.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    target = _required_target()
    # CMake must see what the probe saw.
    for key in os.environ.keys() - target.environment.keys():
        del os.environ[key]
    # Ninja's own choice, two more than the cores, can use up a login node's memory.
    jobs = subprocess.check_output(["bash", "scripts/jobs.sh"], text=True).strip()
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", jobs)
    settings = {"cmake.define.QUADRIGA_PYTHON": target.python, **(config_settings or {})}
    return build.build_wheel(wheel_directory, settings, metadata_directory)


class Dependencies:
    """Gives project.dependencies: those that pyproject.toml lists, and the torch of the build."""

    is_source = False

    def build_state(self, state: str) -> None:
        self.is_source = state == "sdist"

    def dynamic_metadata(
        self, settings: Mapping[str, list[str]], _project: Mapping[str, object]
    ) -> dict[str, list[str]]:
        torch = ANY_TORCH if self.is_source else f"torch=={_required_target().torch_version}"
        return {"dependencies": [torch, *settings["besides-torch"]]}

    def dynamic_wheel(self, _settings: Mapping[str, object]) -> dict[str, bool]:
        return {"dependencies": True}
