"""One script for the Trainer of either --library, on a stock model or a --module."""

import importlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import transformers
from torch.utils.data import IterableDataset

from bench.peers.keywords import keywords
from bench.peers.modules import MODULES
from bench.peers.recipes import RECIPES, Example, Inputs
from bench.records import read_records


class InOrder(IterableDataset[Example]):
    """Quadriga shuffles any other kind of data."""

    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)


class Clock(transformers.TrainerCallback):
    """Time by the wall, so that no work between steps is left out."""

    def __init__(self) -> None:
        self.start = time.perf_counter()
        self.rows: list[dict[str, float]] = []

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if "loss" in given["logs"]:
            row = {"loss": given["logs"]["loss"], "train_runtime": time.perf_counter() - self.start}
            self.rows.append(row | {"num_input_tokens_seen": state.num_input_tokens_seen})


def main() -> None:
    options = keywords()
    library = importlib.import_module(options.pop("library", "quadriga"))
    module = options.pop("module", None)
    inputs = Inputs(**{f.name: options.pop(f.name) for f in fields(Inputs) if f.name in options})
    records = read_records(Path(str(inputs.train_file)))
    transformers.set_seed(0)
    recipe = RECIPES[inputs.task](inputs, records)
    examples = [recipe.encode(record) for record in records]

    data: Any = examples
    if module:
        recipe.model = MODULES[module](recipe.model)
        for example in examples:
            example.pop("token_type_ids", None)
        if library.__name__ == "transformers":
            options["train_sampling_strategy"] = "sequential"
        else:
            data = InOrder(examples)
    clock = Clock()
    trainer = library.Trainer(
        model=recipe.model,
        args=library.TrainingArguments(**options),
        train_dataset=data,
        data_collator=recipe.collator(),
        callbacks=[clock],
    )
    trainer.train()

    if module:
        batch = len(examples) // len(clock.rows)
        for step, row in enumerate(clock.rows, start=1):
            seen = examples[: step * batch]
            row["num_input_tokens_seen"] = sum(len(example["input_ids"]) for example in seen)
    elif not trainer.on_tuned_path:
        raise SystemExit(f"error: {inputs.model_name_or_path} did not run on the tuned path")
    if os.environ.get("RANK", "0") == "0":
        state = Path(options["output_dir"]) / "trainer_state.json"
        state.write_text(json.dumps({"log_history": clock.rows}), encoding="utf-8")


if __name__ == "__main__":
    main()
