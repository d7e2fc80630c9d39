"""A plain PyTorch loop without padding.

A step's sentences are packed into one row, which goes through the `transformers` model as it is.
Only attention is replaced, by one that looks at each sentence in turn.
"""

import json
import time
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


def pack(examples: list[Example], first_position: int) -> dict[str, Any]:
    lengths = [len(example["input_ids"]) for example in examples]
    rows = {name: torch.tensor([[x for e in examples for x in e[name]]]) for name in examples[0]}
    del rows["attention_mask"]
    rows.setdefault("token_type_ids", torch.zeros_like(rows["input_ids"]))
    positions = torch.cat([torch.arange(length) for length in lengths]) + first_position
    return {**rows, "position_ids": positions[None], "lengths": lengths}


def main() -> None:
    setup = Setup()
    model, args = setup.model, setup.args
    # RoBERTa's positions start after its padding index.
    first_position = getattr(model.base_model.embeddings, "padding_idx", -1) + 1

    with torch.no_grad():
        few = setup.train[:4]
        padded = model(**setup.recipe.collator()(few))
        transformers.AttentionInterface.register("by_sentence", attention_by_sentence)
        model.set_attn_implementation("by_sentence")
        torch.testing.assert_close(model(**pack(few, first_position)).loss, padded.loss)

    examples: Any = setup.train
    batches = DataLoader(
        examples,
        batch_size=args.per_device_train_batch_size,
        shuffle=True,
        collate_fn=lambda batch: pack(batch, first_position),
    )
    optimizer = torch.optim.AdamW(
        model.parameters(), args.learning_rate, weight_decay=args.weight_decay, fused=True
    )
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 0, args.max_steps)
    model.train()
    history, tokens, start = [], 0, time.perf_counter()
    for step, batch in enumerate(islice(batches, args.max_steps), start=1):
        loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), args.max_grad_norm, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        tokens += sum(batch["lengths"])
        history.append(
            {
                "step": step,
                "loss": loss.item(),
                "num_input_tokens_seen": tokens,
                "train_runtime": time.perf_counter() - start,
            }
        )

    output = Path(args.output_dir)
    output.mkdir(parents=True, exist_ok=True)
    (output / "trainer_state.json").write_text(json.dumps({"log_history": history}))


if __name__ == "__main__":
    main()
