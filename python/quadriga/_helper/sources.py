"""Finds the rows that a request names: a caller's own, a Parquet file's, or a data set's."""

import contextlib
import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from quadriga._helper.refusal import Refusal, require

# What data sets call the split of each stage, likeliest first.
USUAL_SPLITS = {
    "train": ["train"],
    "validation": ["validation", "validation_matched", "valid", "val", "dev"],
    "test": ["test", "test_matched"],
}


@dataclass
class Source:
    name: str  # for messages
    rows: Iterable[object]
    may_be_endless: bool
    features: Mapping[str, object] = field(default_factory=dict)
    media: list[str] = field(default_factory=list)  # columns that the rows are without


def find(request: Mapping[str, Any], held: Mapping[str, object]) -> Source | None:
    """None for an optional split that is not there."""
    where = request["source"]
    if "held" in where:
        return of_caller(where["held"], held)
    cache_dir = request["cache_dir"] or None
    if "parquet" in where:
        return of_parquet(where["parquet"], cache_dir)
    token = request["token"].strip() or None
    return of_dataset(where, cache_dir=cache_dir, token=token, streaming=request["streaming"])


def leaves(feature: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """The features inside one, each with the keys that lead to it. A list adds no key."""
    if isinstance(feature, Mapping):
        for key, inner in feature.items():
            yield from leaves(inner, (*path, key))
    elif isinstance(feature, list):
        yield from leaves(feature[0], path)
    elif hasattr(feature, "feature"):
        yield from leaves(feature.feature, path)
    else:
        yield path, feature


def is_media(leaf: object) -> bool:
    """Such as an image. Decoding it is slow and needs further packages, and no task reads it."""
    return hasattr(leaf, "decode") and type(leaf).__name__ != "Json"


def of_table(name: str, table: Any) -> Source:
    """`table` is a Dataset or an IterableDataset."""
    features = table.features or {}
    endless = not isinstance(table, Sized)
    if not endless and table.format["type"] == "custom":  # a transform may read any column
        return Source(name, table, endless, features)
    media = sorted({path[0] for path, leaf in leaves(features) if is_media(leaf)})
    table = table.with_format(None)
    if media:  # an IterableDataset would decode a column before it removes it
        table = (table.decode(False) if endless else table).remove_columns(media)
    return Source(name, table, endless, features, media)


def of_caller(name: str, held: Mapping[str, object]) -> Source:
    if name not in held:
        raise Refusal(f"{name} stands for data given in Python, and there is none", "Name a file.")
    data = held[name]
    datasets = sys.modules.get("datasets")
    if datasets and isinstance(data, datasets.Dataset | datasets.IterableDataset):
        return of_table(name, data)
    if isinstance(data, Mapping):
        raise Refusal(
            f"{name}: expected records, found a {type(data).__name__} with the keys "
            + ", ".join(map(str, data)),
            'Give one split, such as dataset["train"], or a list with a dict for each row.',
        )
    if isinstance(data, Iterable):
        return Source(name, data, not isinstance(data, Sized))
    if isinstance(data, Sized) and hasattr(data, "__getitem__"):  # as torch's Dataset
        return Source(name, map(data.__getitem__, range(len(data))), False)
    raise Refusal(
        f"{name}: expected records, found a value of type {type(data).__name__}",
        "Give a list of dicts, a datasets.Dataset or a file's path.",
    )


@contextlib.contextmanager
def refusing(cause: str, remedy: str) -> Iterator[None]:
    """datasets passes on the errors of many libraries, which share no class."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        reasons = [
            str(one).strip() or type(one).__name__ for one in (error, error.__cause__) if one
        ]
        reason = " ".join(": ".join(reasons).split())
        raise Refusal(f"{cause}: {reason}", remedy) from error


def read_refusing(source: Source, cause: str, remedy: str) -> Source:
    """Rows are read lazily, and so are their faults found."""

    def rows() -> Iterator[object]:
        with refusing(cause, remedy):
            yield from source.rows

    return replace(source, rows=rows())


def of_parquet(file: str, cache_dir: str | None) -> Source:
    require("datasets", f"{file}: reading Parquet", "datasets")
    from datasets.io.parquet import ParquetDatasetReader

    fault = f"{file}: cannot read it as Parquet", "Check that the file is whole, and is Parquet."
    with refusing(*fault):
        # Streamed, it leaves no second copy in the cache.
        pattern = glob.escape(os.fspath(Path(file).absolute()))
        table = ParquetDatasetReader(pattern, cache_dir=cache_dir, streaming=True).read()
        return replace(read_refusing(of_table(file, table), *fault), may_be_endless=False)


def of_dataset(where: Mapping[str, Any], **settings: Any) -> Source | None:
    name, config, split = where["dataset"], where["config"], where["split"]
    require("datasets", "--dataset_name", "datasets")
    import datasets

    if not os.isatty(2):
        datasets.disable_progress_bars()
    fault = (
        f"cannot load the data set {name}",
        "Check --dataset_name and --dataset_config_name. A private data set needs --token.",
    )
    with refusing(*fault):
        if Path(name, "dataset_dict.json").exists():
            splits = datasets.load_from_disk(name)
        elif Path(name, "state.json").exists() and Path(name, "dataset_info.json").exists():
            splits = {"train": datasets.load_from_disk(name)}
        else:
            splits = datasets.load_dataset(name, config or None, **settings)
            if split not in splits and re.search(r"[\[+]", split):  # such as train[:10%]
                splits[split] = datasets.load_dataset(name, config or None, split=split, **settings)
        chosen = choose_split(where, [str(key) for key in splits])
        if chosen is None:
            return None
        return read_refusing(of_table(f"{name}[{chosen}]", splits[chosen]), *fault)


def choose_split(where: Mapping[str, Any], splits: list[str]) -> str | None:
    stage = where["stage"]
    wanted = [where["split"]] if where["split"] else USUAL_SPLITS[stage]
    chosen = next((split for split in wanted if split in splits), None)
    if chosen or where["is_optional"]:
        return chosen
    remedy = f"Name one with --{stage}_split_name, or give --{stage}_file."
    if stage == "validation":
        remedy += " In training, a causal model also takes --validation_split_percentage 5."
    raise Refusal(
        f'{where["dataset"]} has no split "{wanted[0]}"; it has {", ".join(splits)}', remedy
    )
