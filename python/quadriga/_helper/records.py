"""Writes a source's rows as JSON Lines, with names in place of the numbers of classes."""

import datetime
import decimal
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from typing import IO

from quadriga._helper.refusal import Refusal
from quadriga._helper.sources import Source, leaves

Keys = tuple[str, ...]  # that lead to a value in a record

BLOCK_BYTES = 64 << 10
BLOCK_SECONDS = 0.2
UNLABELLED = -1


def classes_of(source: Source, labels: list[str]) -> dict[Keys, list[str]]:
    """The names of each ClassLabel. The user's `labels` replace as many other names."""
    classes = {}
    for path, leaf in leaves(source.features):
        if names := [str(name).strip() for name in getattr(leaf, "names", [])]:
            renames = len(labels) == len(names) and set(labels) != set(names)
            classes[path] = labels if renames else names
    return classes


def plain(value: object) -> object:
    """What JSON cannot hold becomes null, which is refused only if the run reads that column."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | decimal.Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if hasattr(value, "tolist"):  # an array, a tensor, or one of numpy's numbers
        return plain(value.tolist())
    return None


def named(value: object, path: Keys, names: list[str]) -> object:
    if isinstance(value, list):
        if not path and value and all(item == UNLABELLED for item in value):
            return None
        return [named(item, path, names) for item in value]
    if path:
        if isinstance(value, dict) and path[0] in value:
            value[path[0]] = named(value[path[0]], path[1:], names)
        return value
    if isinstance(value, int) and 0 <= value < len(names):
        return names[value]
    return None if value == UNLABELLED else value


def encoded(value: object, errors: str = "backslashreplace") -> bytes:
    """By default half a surrogate pair becomes its escape, which the reader refuses by its row."""
    return json.dumps(value, ensure_ascii=False).encode(errors=errors)


def blocks_of(source: Source, classes: Mapping[Keys, list[str]]) -> Iterator[bytes]:
    """Whole lines, so that a line's number is its row's."""
    block, since = bytearray(), time.monotonic()
    for number, row in enumerate(source.rows, 1):
        if not isinstance(row, Mapping):
            raise Refusal(
                f"{source.name}:{number}: expected a record, found a value of type "
                + type(row).__name__,
                'Give a dict for each row, such as {"text": "..."}. Of a pandas table, give '
                'to_dict("records").',
            )
        record = plain(row)
        for path, names in classes.items():
            named(record, path, names)
        block += encoded(record) + b"\n"
        if len(block) >= BLOCK_BYTES or time.monotonic() > since + BLOCK_SECONDS:
            yield bytes(block)
            block, since = bytearray(), time.monotonic()
    if block:
        yield bytes(block)


class Stream:
    """A source's lines, for one reader or for a file. The trainer can stop between steps."""

    def __init__(self, name: str, blocks: Iterator[bytes]) -> None:
        self._name = name
        self._blocks = blocks
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def read(self) -> bytes:
        return next(self._blocks, b"")

    def store(self) -> str | None:
        """Once the file is whole, the path by which any worker on this machine can open it."""
        block = rest = self.read()
        try:
            # It has no name, so no way of ending can leave it behind.
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            while rest:
                rest = rest[os.write(self._file.fileno(), rest) :]
        except OSError as error:
            raise Refusal(
                f"{self._name}: cannot write its records to a temporary file: {error.strerror}",
                "Name a folder with more room in TMPDIR.",
            ) from error
        return None if block else f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
