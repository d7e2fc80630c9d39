"""Data sets as example sources, and the collator for a user who gives none."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from quadriga._native import core, refusal

_READ_AT_ONCE = 32


@dataclass
class Held:
    """An example, which C++ carries without looking inside."""

    example: Any


class Source:
    """A map-style data set, an iterable, a generator, or a function that makes one."""

    def __init__(self, data: Any, columns: set[str] | None, measure: Callable[[Any], int]) -> None:
        """Of an example that is a mapping, only `columns` are kept, if it has any of them."""
        is_stream = isinstance(data, torch.utils.data.IterableDataset | Iterator)
        self.is_indexed = not is_stream and isinstance(data, Sized) and hasattr(data, "__getitem__")
        is_wrong = isinstance(data, str | Mapping | torch.utils.data.DataLoader)
        if is_wrong or not (self.is_indexed or isinstance(data, Iterable) or callable(data)):
            raise refusal(
                f"expected a data set, found a {type(data).__name__}",
                "Give a list, a Dataset (one split of it) or a generator, of single examples.",
            )
        self.data, self.columns, self.measure = data, columns, measure
        self.dropped: set[str] = set()
        if columns and self.is_indexed and _is_plain_table(data):
            unused = set(data.column_names) - columns
            if len(unused) < len(data.column_names):
                self._note_dropped(unused)
                self.data = data.remove_columns(sorted(unused))

    def shape(self) -> dict[str, Any]:
        return {
            "size": len(self.data) if isinstance(self.data, Sized) else None,
            "repeats": not isinstance(self.data, Iterator),
            "is_indexed": self.is_indexed,
        }

    def open(self, epoch: int | None, order: torch.Tensor | None) -> Iterator[list[list[Any]]]:
        """Yields lists of [id, tokens, example], and after the last of them empty ones."""
        if epoch is not None and hasattr(self.data, "set_epoch"):
            self.data.set_epoch(epoch)
        for chunk in self._in_order() if order is None else self._by_index(order):
            kept = [(index, self._trimmed(example)) for index, example in chunk]
            yield [[index, max(self.measure(one), 1), Held(one)] for index, one in kept]
        yield from itertools.repeat([])

    def _in_order(self) -> Iterator[Iterable[tuple[int, Any]]]:
        for pair in enumerate(self.data if isinstance(self.data, Iterable) else self.data()):
            yield [pair]

    def _by_index(self, order: torch.Tensor) -> Iterator[Iterable[tuple[int, Any]]]:
        for first in range(0, len(order), _READ_AT_ONCE):
            indices = order[first : first + _READ_AT_ONCE].tolist()
            if many := getattr(self.data, "__getitems__", None):
                yield zip(indices, many(indices), strict=True)
            else:
                yield [(index, self.data[index]) for index in indices]

    def _trimmed(self, example: Any) -> Any:
        if not isinstance(example, Mapping):
            return example
        if self.columns is None or self.columns.isdisjoint(example):
            return dict(example) if type(example) is dict else example
        self._note_dropped(example.keys() - self.columns)
        return {key: value for key, value in example.items() if key in self.columns}

    def _note_dropped(self, names: set[str]) -> None:
        if new := names - self.dropped:
            self.dropped |= new
            core.log(
                f"Columns that forward does not take: {', '.join(sorted(map(str, new)))}."
                " remove_unused_columns=False gives them to the collator"
            )


def _is_plain_table(data: Any) -> bool:
    """A datasets.Dataset without a transform, which might read any column."""
    return hasattr(data, "remove_columns") and data.format["type"] != "custom"


def count_tokens(example: Any, with_labels: bool) -> int | None:
    if not isinstance(example, Mapping) or "input_ids" not in example:
        return None
    mask = example.get("attention_mask")
    count = np.size(example["input_ids"]) if mask is None else _count_unequal(mask, 0)
    labels = example.get("labels") if with_labels else None
    return int(count + (0 if labels is None else _count_unequal(labels, -100)))


def _count_unequal(entries: Any, absent: int) -> int:
    if isinstance(entries, list):
        return len(entries) - entries.count(absent)
    return int(torch.as_tensor(entries).ne(absent).sum())


def default_collator(examples: list[Any]) -> Any:
    """Stacks each column that makes a tensor. The others stay lists, one entry an example."""
    first = examples[0]
    if isinstance(first, tuple | list):
        return [_stacked(list(column)) for column in zip(*examples, strict=True)]
    if isinstance(first, torch.Tensor | np.ndarray):
        return _stacked(examples)
    rows = [one if isinstance(one, Mapping) else vars(one) for one in examples]
    batch = {}
    for key in rows[0]:
        if all(row[key] is None for row in rows):
            continue
        column = _stacked([row[key] for row in rows])
        is_label = key in ("label", "label_ids")
        if is_label and isinstance(column, torch.Tensor):
            column = column.float() if column.is_floating_point() else column.long()
        batch["labels" if is_label else key] = column
    return batch


def _stacked(column: list[Any]) -> Any:
    if not all(_is_numbers(entry) for entry in column):
        return column
    try:
        if isinstance(column[0], torch.Tensor | np.ndarray):
            return torch.stack([torch.as_tensor(entry) for entry in column])
        return torch.tensor(column)
    except (RuntimeError, ValueError, TypeError) as error:
        raise refusal(
            f"the examples of a batch cannot be stacked: {error}",
            "Give a data_collator that pads them, or that keeps them as lists.",
        ) from None


def _is_numbers(entry: Any) -> bool:
    if type(entry) in (list, tuple):
        return len(entry) > 0 and not isinstance(entry[0], torch.Tensor) and _is_numbers(entry[0])
    if isinstance(entry, np.ndarray):
        return entry.dtype.kind in "biuf"
    return isinstance(entry, torch.Tensor | np.number | np.bool_ | int | float)
