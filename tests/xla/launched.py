"""A script that starts its own workers, and trains on a loader without a length."""

import json
import sys
import threading
from functools import partial
from pathlib import Path

import torch
import torch_xla

from quadriga import Trainer
from tests.support.own_models import InOrder, Tagger, pad, token_rows
from tests.support.plain_loop import arguments, history

SEEDING = threading.Lock()  # these workers are threads, and share torch's generator


def work(_index, folder):
    with SEEDING:
        model = Tagger()
    rows = token_rows(9)
    args = arguments(folder / "out", devices=None, num_train_epochs=2)
    trainer = Trainer(model, args, partial(pad, width=17), InOrder(rows))
    found = {"steps": trainer.train().global_step, "history": history(trainer)}
    found |= {"workers": args.world_size, "evaluated": trainer.evaluate(rows)["eval_samples"]}
    (folder / f"{args.process_index}.json").write_text(json.dumps(found))
    torch.save(model.state_dict(), folder / f"{args.process_index}.pt")


if __name__ == "__main__":
    torch_xla.launch(work, (Path(sys.argv[1]),), debug_single_process=sys.argv[2] == "1")
