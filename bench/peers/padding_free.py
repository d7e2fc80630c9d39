"""A plain PyTorch loop without padding.

A step's sentences are packed into one row, which goes through the `transformers` model as it is.
Only attention is replaced, by one that looks at each sentence in turn.
"""

import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.data import DataLoader

from bench.peers.recipes import Example
from bench.peers.setup import Setup

Batch = dict[str, Any]
Step = Callable[[Batch], tuple[float, int]]  # trains, and gives the loss and the number of tokens


def attention_by_sentence(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    lengths: list[int],
    dropout: float,
    scaling: float,
    **_: object,
) -> tuple[Tensor, None]:
    """query, key, value: [1, heads, tokens, head size]. Gives [1, tokens, heads, head size]."""
    sentences = zip(*(x.split(lengths, dim=2) for x in (query, key, value)), strict=True)
    contexts = [
        scaled_dot_product_attention(q, k, v, dropout_p=dropout, scale=scaling).transpose(1, 2)
        for q, k, v in sentences
    ]
    return torch.cat(contexts, dim=1), None


def pack(examples: list[Example], first_position: int) -> Batch:
    lengths = [len(example["input_ids"]) for example in examples]
    rows = {name: torch.tensor([[x for e in examples for x in e[name]]]) for name in examples[0]}
    del rows["attention_mask"]
    rows.setdefault("token_type_ids", torch.zeros_like(rows["input_ids"]))
    positions = torch.cat([torch.arange(length) for length in lengths]) + first_position
    return {**rows, "position_ids": positions[None], "lengths": lengths}


def remove_padding(setup: Setup) -> Callable[[list[Example]], Batch]:
    """Makes the model take packed batches, and gives the function that packs one."""
    model = setup.model
    # RoBERTa's positions start after its padding index.
    first_position = getattr(model.base_model.embeddings, "padding_idx", -1) + 1
    with torch.no_grad():
        few = setup.train[:4]
        padded = model(**setup.recipe.collator()(few))
        transformers.AttentionInterface.register("by_sentence", attention_by_sentence)
        model.set_attn_implementation("by_sentence")
        torch.testing.assert_close(model(**pack(few, first_position)).loss, padded.loss)
    return partial(pack, first_position=first_position)


def adamw_settings(args: Any) -> dict[str, Any]:
    return {"lr": args.learning_rate, "weight_decay": args.weight_decay, "fused": True}


def plain_step(model: Any, optimizer: torch.optim.Optimizer, args: Any) -> Step:
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 0, args.max_steps)

    def step(batch: Batch) -> tuple[float, int]:
        loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), args.max_grad_norm, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        return loss.item(), sum(batch["lengths"])

    return step


def train(step: Step, batches: Iterable[Batch], steps: int) -> dict[str, Any]:
    """Gives the contents of trainer_state.json."""
    history, seen, start = [], 0, time.perf_counter()
    for number, batch in enumerate(islice(batches, steps), start=1):
        loss, tokens = step(batch)
        seen += tokens
        history.append(
            {
                "step": number,
                "loss": loss,
                "num_input_tokens_seen": seen,
                "train_runtime": time.perf_counter() - start,
            }
        )
    return {"log_history": history}


def write_json(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def main() -> None:
    setup = Setup()
    model, args = setup.model, setup.args
    examples: Any = setup.train
    batches = DataLoader(
        examples, args.per_device_train_batch_size, shuffle=True, collate_fn=remove_padding(setup)
    )
    model.train()
    step = plain_step(model, torch.optim.AdamW(model.parameters(), **adamw_settings(args)), args)
    write_json(Path(args.output_dir) / "trainer_state.json", train(step, batches, args.max_steps))


if __name__ == "__main__":
    main()
