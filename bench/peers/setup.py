"""The flags, model and examples of a peer."""

from pathlib import Path
from typing import Any

import torch
import transformers

from bench.peers.recipes import RECIPES, Inputs
from bench.records import read_records


class Setup:
    """Everything that the command line describes."""

    def __init__(self) -> None:
        flags: Any = (Inputs, transformers.Seq2SeqTrainingArguments)
        inputs, self.args = transformers.HfArgumentParser(flags).parse_args_into_dataclasses()
        self.inputs: Inputs = inputs
        files = (inputs.train_file, inputs.test_file or inputs.validation_file)
        train, scored = (read_records(Path(file)) if file else [] for file in files)

        transformers.set_seed(self.args.seed)
        self.recipe = RECIPES[inputs.task](inputs, train + scored)
        self.train = [self.recipe.encode(record) for record in train]
        self.scored = [self.recipe.encode(record) for record in scored]
        self.model = self.recipe.model
        if self.args.device.type == "xla":  # on which transformers' choice of kernels fails
            vars(self.model)["_kernels_device"] = torch.device("cpu")
        if inputs.lora_r:
            import peft  # only here, so that the other runs' memory is without it

            lora = peft.LoraConfig(task_type=self.recipe.peft_task, r=inputs.lora_r)
            self.model = peft.get_peft_model(self.model, lora)

    def collator(self) -> Any:
        collator = self.recipe.collator()
        collator.pad_to_multiple_of = self.inputs.pad_to_multiple_of
        return collator
