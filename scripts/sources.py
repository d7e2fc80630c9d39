"""The project's C++ files, and what they include."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("src", "cli", "tests", "bench", "python/bindings", "examples")
SUFFIXES = (".h", ".cpp", ".cu")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


class Include(NamedTuple):
    line: int
    name: str
    file: Path | None  # None for a header from outside the project


def cxx_files(paths: Iterable[Path]) -> list[Path]:
    found = {file.resolve() for path in paths for file in (path, *path.rglob("*"))}
    return sorted(file for file in found if file.suffix in SUFFIXES)


def includes(file: Path, root: Path = ROOT) -> Iterator[Include]:
    for line, text in enumerate(file.read_text(encoding="utf-8").split("\n"), start=1):
        if match := INCLUDE.match(text):
            places = (folder / match[1] for folder in (file.parent, root / "src", root))
            yield Include(line, match[1], next((p.resolve() for p in places if p.is_file()), None))


def with_headers(file: Path) -> set[Path]:
    """The file, and every project header that it reaches."""
    reached, waiting = set(), [file]
    while waiting:
        if (current := waiting.pop()) not in reached:
            reached.add(current)
            waiting += [include.file for include in includes(current) if include.file]
    return reached
