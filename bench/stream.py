"""Trains a tiny model on a generated stream, and shows how soon it starts and what memory it takes.

A row is a JSON line with one sentence. They come through a pipe, or from a file with --streaming.
"""

import argparse
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import psutil

from bench import generated, process, tasks

CHUNK = 10_000
REPORTS = 5


def chunks(rows: int) -> Iterator[bytes]:
    """The same short sentences, over and over."""
    lines = (
        json.dumps({"tokens": sentence.words[:3], "tags": sentence.tags[:3]}) + "\n"
        for sentence in generated.sentences(CHUNK)
    )
    return islice(cycle(["".join(lines).encode()]), rows // CHUNK)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--batch", type=int, default=2000)
    parser.add_argument("--file", action="store_true", help="not a pipe; stops after 100 steps")
    process.add_quadriga_options(parser)
    parser.set_defaults(task=tasks.TAGGING)
    args = parser.parse_args()
    steps = 100 if args.file else args.rows // args.batch

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = {"model_name_or_path": generated.write_bert(folder / "model", 8, 1)}
        source = chunks(args.rows)
        if args.file:
            with (folder / "rows.jsonl").open("wb") as file:
                file.writelines(source)
        settings: dict[str, object] = {"streaming": True}
        settings |= {"train_file": folder / "rows.jsonl" if args.file else "-"}
        settings |= {"labels": ",".join(generated.LABELS), "max_steps": steps if args.file else -1}
        settings |= {"logging_steps": max(steps // REPORTS, 1), "logging_first_step": True}
        settings |= {"save_strategy": "no", "output_dir": folder / "out"}
        words = [*process.quadriga_command(args), *process.flags(options | settings)]

        table = [["Rows trained", "Seconds", "Resident memory"]]
        start = time.monotonic()
        with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as trainer:
            assert trainer.stdin and trainer.stderr
            pipe = trainer.stdin

            def feed() -> None:
                with pipe:
                    pipe.writelines(source)

            threading.Thread(target=feed).start()
            log = []
            for line in map(bytes.decode, trainer.stderr):
                log.append(line)
                if "grad_norm" in line:
                    rows = int(line.split()[1].split("/")[0]) * args.batch
                    resident = psutil.Process(trainer.pid).memory_info().rss
                    seconds = time.monotonic() - start
                    table.append([f"{rows:,}", f"{seconds:.1f}", f"{resident / 1e6:.0f} MB"])
        if trainer.returncode != 0:
            raise SystemExit("".join(log))
    process.print_table(table)


if __name__ == "__main__":
    main()
