"""Fine-tunes a tagger with the Hugging Face Trainer, and scores its spans with seqeval."""

from typing import Any

from seqeval.metrics import f1_score
from transformers import DataCollatorForTokenClassification, Trainer

from bench.peers.setup import NO_LABEL, Setup


def span_f1(labels: list[str], logits: Any, gold: Any) -> float:
    """logits: [sentences, longest, labels]; gold: [sentences, longest]."""
    scored = gold != NO_LABEL

    def tags(ids: Any) -> list[list[str]]:
        return [[labels[i] for i in row[keep]] for row, keep in zip(ids, scored, strict=True)]

    return float(f1_score(tags(gold), tags(logits.argmax(-1))))


def main() -> None:
    setup = Setup()
    setup.args.include_num_input_tokens_seen = "non_padding"  # its parser has no way to say so
    trainer = Trainer(
        model=setup.model,
        args=setup.args,
        train_dataset=setup.train,
        eval_dataset=setup.validation,
        processing_class=setup.tokenizer,
        data_collator=DataCollatorForTokenClassification(setup.tokenizer),
        compute_metrics=lambda out: {"f1": span_f1(setup.labels, out.predictions, out.label_ids)},
    )
    trainer.save_metrics("train", trainer.train().metrics)
    trainer.save_state()
    if setup.validation:
        trainer.save_metrics("eval", trainer.evaluate())


if __name__ == "__main__":
    main()
