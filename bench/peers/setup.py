"""The flags, model and examples of a peer, prepared as the `run_ner.py` example prepares them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from bench.conll import Sentence, read_conll

NO_LABEL = -100
Example = dict[str, list[int]]


@dataclass
class Inputs:
    model_name_or_path: str
    train_file: str
    validation_file: str | None = None


class Setup:
    """Everything that the command line describes."""

    def __init__(self) -> None:
        flags: Any = (Inputs, transformers.TrainingArguments)
        inputs, self.args = transformers.HfArgumentParser(flags).parse_args_into_dataclasses()
        train = read_conll(Path(inputs.train_file))
        validation = read_conll(Path(inputs.validation_file)) if inputs.validation_file else []
        self.labels = sorted({tag for sentence in train + validation for tag in sentence.tags})

        transformers.set_seed(self.args.seed)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            inputs.model_name_or_path, add_prefix_space=True
        )
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            inputs.model_name_or_path, num_labels=len(self.labels)
        )
        self.train = [self._encode(sentence) for sentence in train]
        self.validation = [self._encode(sentence) for sentence in validation]

    def _encode(self, sentence: Sentence) -> Example:
        """Only the first piece of a word carries its tag."""
        encoding = self.tokenizer(sentence.words, is_split_into_words=True, truncation=True)
        words = encoding.word_ids()
        labels = [
            NO_LABEL if word in (None, before) else self.labels.index(sentence.tags[word])
            for before, word in zip([None, *words], words, strict=False)
        ]
        return {**encoding, "labels": labels}
