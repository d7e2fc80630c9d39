"""Calling a user's forward, and telling its loss from its other outputs."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch

from quadriga._module import is_peft

IGNORED = -100
_NOT_FOR_GENERATION = ("labels", "decoder_input_ids", "decoder_attention_mask")


def inputs_of(model: Any) -> list[str]:
    model = getattr(model, "_orig_mod", model)  # torch.compile's wrapper
    model = model.get_base_model() if is_peft(model) else model
    return list(inspect.signature(model.forward).parameters)


def label_names_of(model: torch.nn.Module) -> list[str]:
    spans = ("start_positions", "end_positions")
    return [name for name in inputs_of(model) if "label" in name or name in spans]


def call(model: torch.nn.Module, inputs: Any) -> Any:
    if isinstance(inputs, Mapping):
        return model(**inputs)
    return model(*inputs) if isinstance(inputs, list | tuple) else model(inputs)


def loss_in(outputs: Any, is_expected: bool) -> Any:
    """Unless one `is_expected`, a tensor of one element is not the loss: only a scalar is."""
    if isinstance(outputs, Mapping):
        return outputs.get("loss")
    is_sequence = isinstance(outputs, list | tuple)
    first = (outputs[0] if len(outputs) else None) if is_sequence else outputs
    if not isinstance(first, torch.Tensor) or not first.is_floating_point():
        return None
    return first if first.dim() == 0 or (is_expected and first.numel() == 1) else None


def predictions_in(outputs: Any, ignored: list[str], has_own_loss: bool) -> Any:
    """All but the loss: a tuple of several, or the only one."""
    if isinstance(outputs, Mapping):
        rest = [value for key, value in outputs.items() if key != "loss" and key not in ignored]
    elif isinstance(outputs, list | tuple):
        is_first_loss = has_own_loss or loss_in(outputs, False) is not None
        # A bare list without a loss, as of tags, has an entry for each example.
        if not is_first_loss and isinstance(outputs, list) and _is_by_example(outputs):
            return outputs
        rest = list(outputs[1:] if is_first_loss or outputs[0] is None else outputs)
    else:
        rest = [] if loss_in(outputs, False) is not None else [outputs]
    return None if not rest else rest[0] if len(rest) == 1 else tuple(rest)


def _is_by_example(outputs: list[Any]) -> bool:
    return not outputs or (outputs[0] is not None and not isinstance(outputs[0], torch.Tensor))


def smoothed_loss(model: Any, outputs: Any, labels: torch.Tensor, smoothing: float) -> torch.Tensor:
    logits = outputs["logits"] if isinstance(outputs, Mapping) else outputs[0]
    name = type(model.get_base_model() if is_peft(model) else model).__name__
    if name.endswith(("ForCausalLM", "LMHeadModel")):
        logits, labels = logits[..., :-1, :], labels[..., 1:]
    return torch.nn.functional.cross_entropy(
        logits.flatten(0, -2).float(), labels.flatten(), label_smoothing=smoothing
    )


def generate(model: Any, inputs: dict[str, Any], config: Any) -> torch.Tensor:
    """Padded to the limit, so that batches join without the -100 that a tokenizer cannot decode."""
    wanted = {key: value for key, value in inputs.items() if key not in _NOT_FOR_GENERATION}
    ids: torch.Tensor = model.generate(**wanted, generation_config=config)
    limit = config.max_new_tokens + 1 if config.max_new_tokens else config.max_length or 21
    missing = max(limit - ids.size(1), 0)
    return torch.nn.functional.pad(ids, (0, missing), value=config.pad_token_id or 0)
