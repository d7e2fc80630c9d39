"""Trains a classifier on a stream whose length nobody knows: a generator of made-up log lines.

python examples/stream/stream.py google-bert/bert-base-cased out --devices cpu,cpu
"""

import argparse
import random
from collections.abc import Iterator
from itertools import islice
from typing import Any

from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    EvalPrediction,
    set_seed,
)

from quadriga import Trainer, TrainingArguments

PARTS = ["disk", "the fan", "link 2", "a pump"]
EVENTS = {"fine": ["is up", "is ok"], "fault": ["broke down", "has overheated"]}


def log_lines(tokenizer: Any, seed: int) -> Iterator[dict[str, Any]]:
    """Stands for a queue or a socket: it can be read once, and ends without notice."""
    generator = random.Random(seed)
    for _ in range(generator.randrange(600, 800)):
        label, events = generator.choice(list(enumerate(EVENTS.values())))
        line = f"{generator.choice(PARTS)} {generator.choice(events)}"
        yield {**tokenizer(line), "label": label}


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    logits: Any = prediction.predictions
    return {"accuracy": float((logits.argmax(-1) == prediction.label_ids).mean())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an encoder's name on the hub, or its folder")
    parser.add_argument("output_dir")
    parser.add_argument("--devices", default="auto")
    parser.add_argument("--learning_rate", type=float, default=5e-5)
    args = parser.parse_args()

    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSequenceClassification.from_pretrained(
        args.model, id2label=dict(enumerate(EVENTS))
    )
    trainer = Trainer(
        model=model,
        # Without max_steps the run ends when the stream does, so the rate has no end to fall to.
        args=TrainingArguments(
            args.output_dir,
            devices=args.devices,
            global_batch_size=16,
            learning_rate=args.learning_rate,
            lr_scheduler_type="constant",
            num_train_epochs=1,
            logging_steps=10,
            save_strategy="no",
        ),
        train_dataset=log_lines(tokenizer, seed=0),
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    steps = trainer.train().global_step
    trainer.save_model()

    metrics = trainer.evaluate(list(islice(log_lines(tokenizer, seed=1), 40)))
    print(f"The stream lasted for {steps} steps. Accuracy: {metrics['eval_accuracy']:.3f}")


if __name__ == "__main__":
    main()
