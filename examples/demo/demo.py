"""Fine-tunes a small model with a CRF on a generated sample, then tags new sentences with it."""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

from sample import sentences

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def write_sample(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, sample in [
        ("train.conll", sentences(480, seed=1, unseen_share=0)),
        ("validation.conll", sentences(80, seed=2, unseen_share=0.5)),
    ]:
        blocks = ("".join(f"{word}\t{tag}\n" for word, tag in sentence) for sentence in sample)
        (folder / name).write_text("\n".join(blocks), encoding="utf-8")
    lines = (" ".join(word for word, _ in s) + "\n" for s in sentences(8, seed=3, unseen_share=1))
    (folder / "sentences.txt").write_text("".join(lines), encoding="utf-8")


def run(program: Path, command: str, **options: object) -> None:
    flags = [[f"--{k}"] if v is True else [f"--{k}", str(v)] for k, v in options.items()]
    lines = [[str(program), command], *flags]
    print("\n$ " + " \\\n    ".join(map(shlex.join, lines)), flush=True)
    if status := subprocess.call([word for line in lines for word in line]):
        sys.exit(status)


def bracketed(tokens: list[str], tags: list[str]) -> str:
    """For example: [PER Anna Berg] lives in [LOC Oslo] ."""
    words = []
    for token, tag, following in zip(tokens, tags, [*tags[1:], "O"], strict=True):
        opening = f"[{tag[2:]} " if tag.startswith("B-") else ""
        closing = "]" if tag != "O" and not following.startswith("I-") else ""
        words.append(opening + token + closing)
    return " ".join(words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the quadriga executable")
    parser.add_argument("folder", type=Path, help="for the sample, the model and the predictions")
    args = parser.parse_args()
    folder: Path = args.folder

    write_sample(folder)
    run(
        args.program,
        "train",
        task="token-classification",
        crf=True,
        model_name_or_path=MODEL,
        train_file=folder / "train.conll",
        validation_file=folder / "validation.conll",
        per_device_train_batch_size=16,
        learning_rate=2e-4,
        num_train_epochs=3,
        eval_strategy="epoch",
        logging_steps=10,
        output_dir=folder / "model",
        overwrite_output_dir=True,
    )
    run(
        args.program,
        "predict",
        model_name_or_path=folder / "model",
        test_file=folder / "sentences.txt",
        output_dir=folder / "predictions",
    )

    predictions = folder / "predictions" / "predictions.jsonl"
    print(f"\n{predictions}, on names that the training file does not hold:\n")
    with predictions.open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            print("  " + bracketed(record["tokens"], record["tags"]))


if __name__ == "__main__":
    main()
