"""Runs clang-tidy on each source that has changed, or whose headers have, since it last passed."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.sources import FOLDERS, ROOT, cxx_files, includes, with_headers

CONFIG = ROOT / ".clang-tidy"

# With -fopenmp, Clang would need an omp.h of its own.
GCC_ONLY = ("-W", "-Xclang", "-include-pch", "-fopenmp")


def clang_flags(command: str) -> list[str]:
    """A compiler's flags without its files, its warnings or its precompiled header.

    Clang cannot read GCC's precompiled headers, so a source must include all that it uses.
    """
    words = iter(shlex.split(command)[1:])
    flags = ["-w"]
    for word in words:
        if word in ("-o", "-c", "-include"):
            next(words)
        elif not word.startswith(GCC_ONLY) and not word.endswith(".pch"):
            flags.append(word)
    return flags


def flags_by_source(build: Path) -> dict[Path, list[str]]:
    """A kernel is compiled once for each instruction set; it is checked as the last of them."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    return {Path(entry["file"]).resolve(): clang_flags(entry["command"]) for entry in entries}


def groups_by_source(compiled: Iterable[Path]) -> dict[Path, Path]:
    """Files that CMake compiles together are checked together, through the file that joins them."""
    groups = (file for file in compiled if file.parent.name == "Unity")
    return {one.file: group for group in groups for one in includes(group) if one.file}


class Tidy:
    def __init__(self, program: str, build: Path) -> None:
        self.command = [program, "--quiet", f"--config-file={CONFIG}"]
        self.version = subprocess.check_output([program, "--version"], text=True).split("\n")[0]
        self.flags = flags_by_source(build)
        self.passed = build / "tidy-passed"
        self.passed.mkdir(exist_ok=True)

    def check(self, source: Path) -> bool:
        name = os.path.relpath(source, ROOT)
        if source not in self.flags:
            print(f"{name}: no CMake target compiles this file", flush=True)
            return False
        command = [*self.command, str(source), "--", *self.flags[source]]
        inputs = [file.read_text("utf-8") for file in (CONFIG, *sorted(with_headers(source)))]
        key = hashlib.sha256(json.dumps([self.version, command, inputs]).encode()).hexdigest()
        if (self.passed / key).exists():
            return True

        start = time.monotonic()
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(f"{name}: failed\n{result.stdout or result.stderr}", flush=True)
            return False
        print(f"{name}: clean ({time.monotonic() - start:.0f} s)", flush=True)
        (self.passed / key).touch()
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / f for f in FOLDERS])
    parser.add_argument("--program", default="clang-tidy")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    if absent := [str(path) for path in args.paths if not path.exists()]:
        parser.error(f"no such file or folder: {', '.join(absent)}")

    # A header is checked through a source that includes it: a named one if there is any.
    named = set(cxx_files(args.paths))
    everything = cxx_files(ROOT / folder for folder in FOLDERS)
    sources, covered = [], set[Path]()
    for file in sorted(everything, key=lambda file: file not in named):
        if file.suffix == ".cpp" and (reached := with_headers(file)) & (named - covered):
            sources.append(file)
            covered |= reached

    tidy = Tidy(args.program, args.build)
    groups = groups_by_source(tidy.flags)
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(tidy.check, dict.fromkeys(groups.get(s, s) for s in sources)))
    print(f"clang-tidy: {sum(results)} of {len(results)} sources are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
