"""The quadriga command's train, evaluate and predict, as functions."""

import contextlib
import enum
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from quadriga._helper.session import Session
from quadriga._native import core


class Indexed(Protocol):
    """Such as torch's Dataset."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Mapping[str, Any]: ...


# A file's path, a datasets.Dataset or IterableDataset, or any other collection of records.
Data: TypeAlias = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Indexed
Results: TypeAlias = dict[str, Any]

DATA_KEYWORDS = {
    "train_file": "train_dataset",
    "validation_file": "eval_dataset",
    "test_file": "test_dataset",
}


def train(
    *,
    train_dataset: Data | None = None,
    eval_dataset: Data | None = None,
    test_dataset: Data | None = None,
    **options: object,
) -> Results:
    """Fine-tunes a model, and returns what is in all_results.json.

    `options` are those of `quadriga train`, such as task, model_name_or_path and output_dir.
    """
    data = {
        "train_dataset": train_dataset,
        "eval_dataset": eval_dataset,
        "test_dataset": test_dataset,
    }
    return _run("train", options | data)


def evaluate(*, eval_dataset: Data | None = None, **options: object) -> Results:
    """Scores a trained model. `options` are those of `quadriga evaluate`."""
    return _run("evaluate", options | {"eval_dataset": eval_dataset})


def predict(*, test_dataset: Data | None = None, **options: object) -> Results:
    """Returns the results, with a record for each input, in order, under "predictions".

    `options` are those of `quadriga predict`. Without output_dir, no file is kept.
    """
    with contextlib.ExitStack() as stack:
        folder = options.get("output_dir") or stack.enter_context(tempfile.TemporaryDirectory())
        results = _run("predict", options | {"test_dataset": test_dataset, "output_dir": folder})
        file = Path(str(_plain(folder)), "predictions.jsonl")
        if file.exists():  # under a launcher, only the first worker has them
            with file.open(encoding="utf-8", newline="\n") as lines:
                results["predictions"] = [json.loads(line) for line in lines]
        return results


def _plain(value: object) -> object:
    """An option's value as a run file would hold it."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"expected text, a number, a path or a list, found {type(value).__name__}")


def _run(command: str, options: dict[str, object]) -> Results:
    held = {}
    for option, keyword in DATA_KEYWORDS.items():
        given = [options.pop(name, None) for name in (option, keyword)]
        given = [data for data in given if data is not None]
        if len(given) > 1:
            raise TypeError(f"{option} and {keyword} are both given; leave one out")
        if given and isinstance(given[0], str | os.PathLike):
            options[option] = given[0]
        elif given:
            options[option] = f"<{keyword}>"
            held[f"<{keyword}>"] = given[0]
    for name, value in options.items():
        try:
            options[name] = _plain(value)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None

    with contextlib.closing(Session(held)) as session:
        try:
            results: Results = json.loads(core.run(command, json.dumps(options), session.answer))
        except Exception:
            if session.exception is None:
                raise
            raise session.exception from session.exception.__cause__
    return results
