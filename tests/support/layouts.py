"""Each strategy as flags, and a short run of any family for them."""

import json
import os
import subprocess

from tests.support import samples, texts
from tests.support.runs import sim

LAYOUTS = {
    "data": {"strategy": "data"},
    "zero1": {"strategy": "zero1"},
    "zero2": {"strategy": "zero2"},
    "zero3": {"strategy": "zero3"},
    "pipeline": {"model_parallel": True},
    "two pipelines": {"pipeline_stages": 2, "strategy": "zero1"},
    "lean": {"strategy": "zero3", "gradient_checkpointing": True, "offload": True},
}


def on(layout, devices):
    return LAYOUTS[layout] | {"env": sim(4 if layout == "two pipelines" else devices)}


def job(folder, family, rows=9, most_parts=6, **changes):
    """The flags of a run with dropout: tagging for an encoder, and otherwise writing."""
    folder.mkdir(exist_ok=True)
    if family in samples.CHECKPOINTS:
        model = samples.small_model(folder / "model", family, **changes)
        data = samples.write_conll(folder / "a.conll", samples.sentences(rows, 0, most_parts))
        flags = {"task": "token-classification", "crf": True, "model_name_or_path": model}
    else:
        flags = texts.task_flags(texts.small_writer(folder / "model", family, **changes))
        data = texts.write_pairs(folder / "a.jsonl", texts.pairs(rows, 0, most_parts))
    flags |= {"train_file": data, "global_batch_size": 5, "learning_rate": 3e-3}
    return flags | {"logging_steps": 1, "save_strategy": "no"}


def plan(quadriga, env=None, **flags):
    words = [*quadriga.words("plan", **flags), "--json"]
    return json.loads(subprocess.check_output(words, env=os.environ | (env or {}), timeout=60))
