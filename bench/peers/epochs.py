"""The Trainer, timed by epoch with nothing added to its steps.

After its first epoch it prints a line and waits for one, so that many can compile and warm up at
once and then be timed in turn.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainerCallback

from bench.gpu_speed import READY
from bench.peers.setup import Setup


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class Stopwatch(TrainerCallback):
    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.start = 0.0

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        if len(self.seconds) == 1:
            torch.cuda.empty_cache()
            print(f"\n{READY}", flush=True)
            sys.stdin.readline()
        self.start = now()

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        self.seconds.append(now() - self.start)


def main() -> None:
    setup, stopwatch = Setup(), Stopwatch()
    collator, examples = setup.collator(), setup.train
    if hasattr(setup.model.config, "use_cache"):
        setup.model.config.use_cache = False
    trainer = Trainer(setup.model, setup.args, collator, examples, callbacks=[stopwatch])
    trainer.train()
    losses = [row["loss"] for row in trainer.state.log_history if "loss" in row]
    results: dict[str, object] = {"seconds": stopwatch.seconds, "losses": losses}
    results["peak_bytes"] = torch.cuda.max_memory_allocated() if torch.cuda.is_available() else 0
    (Path(setup.args.output_dir or ".") / "epochs.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
