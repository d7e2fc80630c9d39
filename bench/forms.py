"""Times LayoutLM on FUNSD's entities, in Quadriga and in the Trainer, over one epoch of some pages.

The Trainer pads each batch to its longest page, and not to 512 tokens as is usual for this model.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from PIL import Image
from transformers import AutoTokenizer

from bench import process, tasks, training
from bench.records import Record

# The Trainer would cut a longer page short, where Quadriga reads all of it.
MOST_TOKENS = 512


def pages_that_fit(folder: Path, model: str) -> list[Record]:
    """As XFUND has them, each with its size."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    pages = []
    for image in sorted(folder.glob("images/*.png")):
        entities = process.read_json(folder / "annotations" / f"{image.stem}.json")["form"]
        words = [word["text"] for entity in entities for word in entity["words"]]
        if (
            len(tokenizer(words, is_split_into_words=True, verbose=False)["input_ids"])
            <= MOST_TOKENS
        ):
            width, height = Image.open(image).size
            pages.append({"document": entities, "img": {"width": width, "height": height}})
    random.Random(0).shuffle(pages)
    return pages


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--model", default="microsoft/layoutlm-base-uncased", help="a LayoutLM")
    parser.add_argument(
        "--folder", type=Path, default=tasks.DATA / "funsd/training_data", help="in FUNSD's format"
    )
    parser.add_argument("--batch", type=process.positive, default=8, help="pages a step")
    training.add_timing_options(parser, steps=4, warmup=1, repeats=1)
    process.add_quadriga_options(parser)
    parser.set_defaults(task=tasks.TAGGING)
    return training.parse_timing(parser)


def main() -> None:
    args = parse_arguments()
    count = args.steps * args.batch
    pages = pages_that_fit(args.folder, args.model)
    if len(pages) < count:
        sys.exit(f"error: {args.folder} has {len(pages)} pages that fit, and {count} are needed")
    trainer = process.peer_command("forms", args)
    commands = {training.QUADRIGA: process.quadriga_command(args), training.BASELINE: trainer}
    commands[training.GROUPED] = [*trainer, training.GROUPING_FLAG]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "pages.json"
        file.write_text(json.dumps({"documents": pages[:count]}), encoding="utf-8")
        options = {"model_name_or_path": args.model, "train_file": file, "save_strategy": "no"}
        flags = process.flags(options | {"max_steps": args.steps, "logging_steps": 1})
        repeats = training.race(commands, flags, args)
    print(
        f"\n{args.model}, {args.steps} steps of {args.batch} pages "
        f"({repeats[0][training.BASELINE].tokens[-1]:,} tokens), {process.conditions(args)}\n"
    )
    training.report(repeats, args.warmup, workers=len(args.devices.split(",")))


if __name__ == "__main__":
    main()
