"""A model's files, as transformers and peft write them."""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from quadriga._module import is_peft
from quadriga._native import core


def save_beside_weights(model: Any, processor: Any, folder: Path) -> None:
    """Makes a checkpoint a folder that from_pretrained takes."""
    if is_peft(model):
        model.save_pretrained(folder)
    elif hasattr(model, "save_pretrained"):
        config = getattr(model, "config", None)
        if hasattr(config, "architectures"):
            model.config.architectures = [type(model).__name__]
        _save_parts(folder, config, vars(model).get("generation_config"))
    _save_parts(folder, processor)


def save_whole(model: Any, processor: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if hasattr(model, "save_pretrained"):
        model.save_pretrained(folder)
    else:
        safetensors.torch.save_file(_apart(model), folder / "model.safetensors", {"format": "pt"})
    _save_parts(folder, processor)


def set_checkpoints_aside(folder: Path) -> None:
    checkpoints = list(folder.glob("checkpoint-*"))
    if checkpoints:
        names = (folder / f"earlier-{number}" for number in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        aside.mkdir()
        for checkpoint in checkpoints:
            checkpoint.rename(aside / checkpoint.name)
        core.log(f"The checkpoints of the last train() are now in {aside}")


def save_metrics(folder: Path, split: str, metrics: Mapping[str, Any], combined: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files, both = {folder / f"{split}_results.json": dict(metrics)}, folder / "all_results.json"
    if combined:
        files[both] = (json.loads(both.read_bytes()) if both.exists() else {}) | dict(metrics)
    for file, content in files.items():
        file.write_text(json.dumps(content, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _save_parts(folder: Path, *parts: Any) -> None:
    for part in parts:
        if hasattr(part, "save_pretrained"):
            part.save_pretrained(folder)


def _apart(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """With a tied weight under each of its names, so that a strict load_state_dict takes it."""
    tensors, seen = {}, set()
    for name, tensor in model.state_dict().items():
        memory = tensor.untyped_storage().data_ptr()
        tensors[name] = tensor.to("cpu", copy=memory in seen).contiguous()
        seen.add(memory)
    return tensors
