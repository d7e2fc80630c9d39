"""Writes a source's rows as JSON Lines, with names in place of the numbers of classes."""

import datetime
import decimal
import json
import math
import os
import tempfile
from collections.abc import Iterator, Mapping
from typing import IO

from quadriga._helper.refusal import Refusal
from quadriga._helper.sources import Source, leaves

Keys = tuple[str, ...]  # that lead to a value in a record

BLOCK_BYTES = 64 << 10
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
    block = bytearray()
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
        if len(block) >= BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    if block:
        yield bytes(block)


def stored(blocks: Iterator[bytes], name: str) -> IO[bytes]:
    """In a file without a name, which no way of ending can leave behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    try:
        for block in blocks:
            write(file, block, name)
    except BaseException:
        file.close()
        raise
    return file


def write(file: IO[bytes], block: bytes, name: str) -> None:
    try:
        while block:
            block = block[os.write(file.fileno(), block) :]
    except OSError as error:
        raise Refusal(
            f"{name}: cannot write its records in {tempfile.gettempdir()}: {error.strerror}",
            "Name a folder with more room in TMPDIR.",
        ) from error


def path_of(file: IO[bytes]) -> str:
    """By which any worker on this machine can open it."""
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"
