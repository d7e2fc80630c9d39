"""Times Quadriga's tokenizer and `tokenizers` in turn, on the lines of a file.

    python -m bench.tokenizer FILE [--threads N]

The ids are compared first. Both sides compute offsets; each figure is the best of the rounds.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

MODELS = ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
ROUNDS = 3


def run_quadriga(build: Path, folder: Path, lines: list[str], threads: int) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as request:
        json.dump({"inputs": lines, "threads": threads, "report": ["ids"]}, request)
        request.flush()
        command = [str(build / "tests" / "tokenizer_probe"), str(folder), request.name]
        return dict(json.loads(subprocess.check_output(command)))


def run_tokenizers(folder: Path, lines: list[str]) -> dict[str, Any]:
    start = time.perf_counter()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    loaded = time.perf_counter()
    encodings = tokenizer.encode_batch(lines)
    return {
        "load_seconds": loaded - start,
        "encode_seconds": time.perf_counter() - loaded,
        "ids": [each.ids for each in encodings],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--build", type=Path, default=Path("build"))
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(options.threads)
    lines = options.file.read_text(encoding="utf-8").split("\n")
    megabytes = options.file.stat().st_size / 1e6

    for model in MODELS:
        folder = Path(snapshot_download(model, allow_patterns=["config.json", "tokenizer*.json"]))
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(run_quadriga(options.build, folder, lines, options.threads))
            theirs.append(run_tokenizers(folder, lines))
            if ours[-1].pop("ids") != theirs[-1].pop("ids"):
                raise SystemExit(f"{model}: the ids differ")
        for name, runs in (("Quadriga", ours), ("tokenizers", theirs)):
            load = min(run["load_seconds"] for run in runs)
            speed = megabytes / min(run["encode_seconds"] for run in runs)
            print(f"{model:32} {name:11} loads in {load * 1000:4.0f} ms, {speed:5.1f} MB/s")


if __name__ == "__main__":
    main()
