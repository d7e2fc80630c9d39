"""Trains LayoutLM to tag an XFUND file's entities, with the Hugging Face Trainer."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from bench import process
from bench.peers.recipes import NO_LABEL, Inputs
from bench.records import Record

KINDS = ("answer", "header", "question")
Example = dict[str, torch.Tensor]


def encode(page: Record, tokenizer: Any) -> Example:
    """Label 0 is O, and each kind has the next two, for its first word and for the rest."""
    sizes = 2 * [page["img"]["width"], page["img"]["height"]]
    rows = [(tokenizer.cls_token_id, 4 * [0], NO_LABEL)]
    for entity in page["document"]:
        words = [word for word in entity["words"] if word["text"].strip()]
        for place, word in enumerate(words):
            kind = entity["label"]
            label = 1 + 2 * KINDS.index(kind) + min(place, 1) if kind in KINDS else 0
            box = [int(1000 * (x / size)) for x, size in zip(word["box"], sizes, strict=True)]
            ids = tokenizer.encode(word["text"], add_special_tokens=False)
            for piece, token in enumerate(ids or [tokenizer.unk_token_id]):
                rows.append((token, box, NO_LABEL if piece else label))
    rows.append((tokenizer.sep_token_id, 4 * [1000], NO_LABEL))
    columns = map(torch.tensor, zip(*rows, strict=True))
    example = dict(zip(("input_ids", "bbox", "labels"), columns, strict=True))
    return example | {"attention_mask": torch.ones(len(rows), dtype=torch.long)}


def collate(examples: list[Example]) -> Example:
    return {
        key: pad_sequence([one[key] for one in examples], True, NO_LABEL if key == "labels" else 0)
        for key in examples[0]
    }


def main() -> None:
    flags: Any = (Inputs, transformers.TrainingArguments)
    inputs, args = transformers.HfArgumentParser(flags).parse_args_into_dataclasses()
    args.include_num_input_tokens_seen = "non_padding"
    transformers.set_seed(args.seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(inputs.model_name_or_path)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        inputs.model_name_or_path, num_labels=1 + 2 * len(KINDS), dtype="float32"
    )
    pages = process.read_json(Path(inputs.train_file))["documents"]
    examples: Any = [encode(page, tokenizer) for page in pages]
    trainer = transformers.Trainer(model, args, data_collator=collate, train_dataset=examples)
    trainer.train()
    trainer.save_state()


if __name__ == "__main__":
    main()
