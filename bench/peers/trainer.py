"""Trains, evaluates and generates with the Hugging Face Trainer."""

import math
from pathlib import Path
from typing import Any

import torch
from transformers import Seq2SeqTrainer

from bench import tasks
from bench.peers.recipes import NO_LABEL
from bench.peers.setup import Setup
from bench.records import write_records


class Peer(Seq2SeqTrainer):
    """Without predict_with_generate, a Seq2SeqTrainer is the plain Trainer."""

    def __init__(self, setup: Setup) -> None:
        self.task = setup.inputs.task
        setup.args.include_num_input_tokens_seen = "non_padding"  # its parser has no way to say so
        examples: Any = setup.train
        super().__init__(
            model=setup.model,
            args=setup.args,
            train_dataset=examples,
            processing_class=setup.recipe.tokenizer,
            data_collator=setup.collator(),
            compute_metrics=lambda out: setup.recipe.score(out.predictions, out.label_ids),
        )

    def training_step(self, model: Any, inputs: Any, *rest: Any, **named: Any) -> torch.Tensor:
        """Counts a decoder's tokens too."""
        if self.task == tasks.TRANSLATION:
            count = (inputs["labels"] != NO_LABEL).sum().to(self.args.device)
            self.state.num_input_tokens_seen += int(self.accelerator.gather(count).sum())
        return super().training_step(model, inputs, *rest, **named)

    def prediction_step(self, model: Any, inputs: Any, *rest: Any, **named: Any) -> Any:
        """Leaves out a causal model's prompts."""
        loss, outputs, labels = super().prediction_step(model, inputs, *rest, **named)
        if self.task == tasks.CAUSAL and outputs is not None:
            outputs = outputs[:, inputs["input_ids"].shape[1] :]
        return loss, outputs, labels

    @torch.no_grad()
    def loss_by_token(self, examples: Any) -> float:
        """The Trainer's own eval_loss is a mean of batches' means, and moves with their size."""
        model: Any = self.model
        model.eval()
        total, count, size = 0.0, 0, self.args.per_device_eval_batch_size
        for start in range(0, len(examples), size):
            batch = self._prepare_inputs(self.data_collator(examples[start : start + size]))
            labels = batch["labels"][:, 1:] if self.task == tasks.CAUSAL else batch["labels"]
            targets = int((labels != NO_LABEL).sum())
            total += float(model(**batch).loss) * targets
            count += targets
        return total / count


def main() -> None:
    setup = Setup()
    trainer, inputs = Peer(setup), setup.inputs
    scored: Any = setup.scored
    search: dict[str, Any] = {"num_beams": inputs.num_beams}
    if inputs.max_new_tokens:
        search["max_new_tokens"] = inputs.max_new_tokens

    if setup.train:
        trainer.save_metrics("train", trainer.train().metrics)
        trainer.save_state()
    if inputs.test_file:
        output = trainer.predict(scored, metric_key_prefix="predict", **search)
        trainer.save_metrics("predict", output.metrics)
        if trainer.is_world_process_zero():
            records = [{"text": text} for text in setup.recipe.texts(output.predictions)]
            write_records(Path(setup.args.output_dir) / "predictions.jsonl", records)
    elif scored:
        metrics = {} if inputs.task == tasks.CAUSAL else trainer.evaluate(scored, **search)
        if inputs.task in (tasks.TRANSLATION, tasks.CAUSAL):
            loss = trainer.loss_by_token(scored)
            metrics |= {"eval_loss": loss, "eval_perplexity": math.exp(loss)}
        trainer.save_metrics("eval", metrics)


if __name__ == "__main__":
    main()
