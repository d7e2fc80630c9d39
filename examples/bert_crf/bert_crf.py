"""Trains a model of one's own, a BERT with a CRF, to find names in made-up sentences.

python examples/bert_crf/bert_crf.py google-bert/bert-base-cased out --devices cpu,cpu
"""

import argparse
import random
from typing import Any

from torch import Tensor, nn
from torchcrf import CRF
from transformers import (
    AutoModel,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    EvalPrediction,
    set_seed,
)

from quadriga import Trainer, TrainingArguments

TAGS = ["O", "PER", "LOC"]
NAMES = {"PER": ["Ada", "Jun Takahashi", "Okonkwo"], "LOC": ["Lyon", "New Zealand", "Oslo"]}
PATTERNS = ["PER went to LOC .", "PER met PER in LOC .", "LOC , PER saw", "the PER went"]


class BertCrf(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(name)
        self.classifier = nn.Linear(self.bert.config.hidden_size, len(TAGS))
        self.crf = CRF(len(TAGS), batch_first=True)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor
    ) -> tuple[Tensor, list[list[int]]]:
        """Each input is [sentences, tokens]. Gives the loss, and a list of tags a sentence."""
        states = self.bert(input_ids, attention_mask=attention_mask).last_hidden_state
        emissions, mask = self.classifier(states), attention_mask.bool()
        # The CRF looks up the padding's labels too, so they must be valid ones.
        loss = -self.crf(emissions, labels.clamp(min=0), mask, reduction="mean")
        return loss, self.crf.decode(emissions, mask)


def example(tokenizer: Any, generator: random.Random) -> dict[str, list[int]]:
    """Every piece of a name carries its tag."""
    words, tags = [], []
    for part in generator.choice(PATTERNS).split():
        words.append(generator.choice(NAMES[part]) if part in NAMES else part)
        tags.append(TAGS.index(part) if part in NAMES else 0)
    encoded = tokenizer(words, is_split_into_words=True, return_token_type_ids=False)
    return {**encoded, "labels": [0 if i is None else tags[i] for i in encoded.word_ids()]}


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """The share of sentences with every tag right. Labels are padded, and the lists are not."""
    rows = zip(prediction.predictions, prediction.label_ids, strict=True)
    right = [list(tags) == list(labels[: len(tags)]) for tags, labels in rows]
    return {"accuracy": sum(right) / len(right)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an encoder's name on the hub, or its folder")
    parser.add_argument("output_dir")
    parser.add_argument("--devices", default="auto")
    parser.add_argument("--learning_rate", type=float, default=1e-4)
    args = parser.parse_args()

    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(args.model, add_prefix_space=True)
    generator = random.Random(0)
    examples = [example(tokenizer, generator) for _ in range(360)]
    train, test = examples[:320], examples[320:]
    trainer = Trainer(
        model=BertCrf(args.model),
        args=TrainingArguments(
            args.output_dir,
            devices=args.devices,
            global_batch_size=16,
            learning_rate=args.learning_rate,
            num_train_epochs=3,
            logging_steps=10,
            save_strategy="no",
        ),
        train_dataset=train,
        processing_class=tokenizer,
        data_collator=DataCollatorForTokenClassification(tokenizer),
        compute_metrics=compute_metrics,
    )
    trainer.train()
    trainer.save_model()

    result = trainer.predict(test)
    for row, tags in zip(test[:3], result.predictions, strict=False):
        tokens = tokenizer.convert_ids_to_tokens(row["input_ids"])
        print(*(f"{token}/{TAGS[tag]}" for token, tag in zip(tokens, tags, strict=True)))
    print(f"Accuracy: {result.metrics['test_accuracy']:.3f}")


if __name__ == "__main__":
    main()
