"""For each task: the model, examples, batches and scores, as transformers' example scripts have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import transformers

from bench import tasks
from bench.records import Record

NO_LABEL = -100
Example = dict[str, Any]


@dataclass
class Inputs:
    """Quadriga's flags that are not the Trainer's own."""

    task: str
    model_name_or_path: str
    train_file: str | None = None
    validation_file: str | None = None
    test_file: str | None = None
    source_prefix: str = ""
    prompt_column: str = "prompt"
    completion_column: str = "completion"
    text_column_name: str = "text"
    label_column_name: str = "label"
    lora_r: int | None = None
    num_beams: int | None = None
    max_new_tokens: int | None = None
    strategy: str | None = None
    pad_to_multiple_of: int | None = None


class Recipe(ABC):
    peft_task: str
    model: Any

    def __init__(self, inputs: Inputs, **tokenizer_options: Any) -> None:
        self.inputs = inputs
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            inputs.model_name_or_path, **tokenizer_options
        )

    @abstractmethod
    def encode(self, record: Record) -> Example: ...

    @abstractmethod
    def collator(self) -> Any: ...

    def score(self, outputs: Any, gold: Any) -> dict[str, float]:
        """outputs: logits or generated ids; gold: the examples' labels. Both are padded."""
        return {}

    def texts(self, rows: Any) -> list[str]:
        ids = [row[row != NO_LABEL] for row in rows]
        return [self.tokenizer.decode(row, skip_special_tokens=True).strip() for row in ids]


class Tagging(Recipe):
    peft_task = "TOKEN_CLS"

    def __init__(self, inputs: Inputs, records: Sequence[Record]) -> None:
        super().__init__(inputs, add_prefix_space=True)
        self.labels = sorted({tag for record in records for tag in record["tags"]})
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            inputs.model_name_or_path, num_labels=len(self.labels), dtype="float32"
        )

    def encode(self, record: Record) -> Example:
        """Only the first piece of a word carries its tag."""
        encoding = self.tokenizer(record["words"], is_split_into_words=True, truncation=True)
        words = encoding.word_ids()
        labels = [
            NO_LABEL if word in (None, before) else self.labels.index(record["tags"][word])
            for before, word in zip([None, *words], words, strict=False)
        ]
        return {**encoding, "labels": labels}

    def collator(self) -> Any:
        return transformers.DataCollatorForTokenClassification(self.tokenizer)

    def score(self, outputs: Any, gold: Any) -> dict[str, float]:
        from seqeval.metrics import f1_score  # `make gpu-check` may run without it

        def tags(ids: Any) -> list[list[str]]:
            rows = zip(ids, gold != NO_LABEL, strict=True)
            return [[self.labels[i] for i in row[scored]] for row, scored in rows]

        return {"f1": float(f1_score(tags(gold), tags(outputs.argmax(-1))))}


class Classification(Recipe):
    peft_task = "SEQ_CLS"

    def __init__(self, inputs: Inputs, records: Sequence[Record]) -> None:
        super().__init__(inputs)
        self.labels = sorted({record[inputs.label_column_name] for record in records})
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            inputs.model_name_or_path, num_labels=len(self.labels), dtype="float32"
        )

    def encode(self, record: Record) -> Example:
        encoding = self.tokenizer(record[self.inputs.text_column_name], truncation=True)
        return {**encoding, "labels": self.labels.index(record[self.inputs.label_column_name])}

    def collator(self) -> Any:
        return transformers.DataCollatorWithPadding(self.tokenizer)

    def score(self, outputs: Any, gold: Any) -> dict[str, float]:
        return {"accuracy": float((outputs.argmax(-1) == gold).mean())}


class Translation(Recipe):
    peft_task = "SEQ_2_SEQ_LM"

    def __init__(self, inputs: Inputs, records: Sequence[Record]) -> None:
        super().__init__(inputs)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            inputs.model_name_or_path, dtype="float32"
        )
        self.references = [record["target"] for record in records]

    def encode(self, record: Record) -> Example:
        source = self.inputs.source_prefix + record["source"]
        return dict(self.tokenizer(source, text_target=record["target"], truncation=True))

    def collator(self) -> Any:
        return transformers.DataCollatorForSeq2Seq(self.tokenizer, self.model)

    def score(self, outputs: Any, gold: Any) -> dict[str, float]:
        """Against the file's own text, which a round trip through the tokenizer can change."""
        from sacrebleu.metrics.bleu import BLEU  # `make gpu-check` may run without it

        references = self.references[-len(outputs) :]
        return {"bleu": BLEU().corpus_score(self.texts(outputs), [references]).score}


class Causal(Recipe):
    """With a test file, the examples are the prompts alone."""

    peft_task = "CAUSAL_LM"

    def __init__(self, inputs: Inputs, records: Sequence[Record]) -> None:
        super().__init__(inputs, padding_side="left" if inputs.test_file else "right")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            inputs.model_name_or_path, dtype="float32"
        )

    def encode(self, record: Record) -> Example:
        prompt = record[self.inputs.prompt_column]
        if self.inputs.test_file:
            return dict(self.tokenizer(prompt))
        text = prompt + record[self.inputs.completion_column]
        encoding = self.tokenizer(text, return_offsets_mapping=True)
        ids = [*encoding["input_ids"], self.tokenizer.eos_token_id]
        learnt = [*(end > len(prompt) for _, end in encoding["offset_mapping"]), True]
        labels = [token if keep else NO_LABEL for token, keep in zip(ids, learnt, strict=True)]
        return {"input_ids": ids, "attention_mask": [1] * len(ids), "labels": labels}

    def collator(self) -> Any:
        if self.inputs.test_file:
            return transformers.DataCollatorWithPadding(self.tokenizer)
        return transformers.DataCollatorForSeq2Seq(self.tokenizer)


# Each takes the records of every file, with those to be scored last.
RECIPES: dict[str, Callable[[Inputs, Sequence[Record]], Recipe]] = {
    tasks.TAGGING: Tagging,
    tasks.CLASSIFICATION: Classification,
    tasks.TRANSLATION: Translation,
    tasks.CAUSAL: Causal,
}
