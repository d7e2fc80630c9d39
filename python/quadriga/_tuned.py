"""Whether a model object is still what its class and config make, so that blocks can stand in."""

import copy
import json
from typing import Any

import torch

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
# Settings that do not change the maths, or that the tensors' shapes settle.
_FREE = {"training", "name_or_path", "gradient_checkpointing", "vocab_size"}


def is_stock(model: torch.nn.Module) -> bool:
    return type(model).__module__.startswith("transformers.models.")


def change_in(model: Any) -> str | None:
    """The first way in which a stock model differs from a fresh one."""
    if model.config.output_hidden_states or model.config.output_attentions:
        return "the config asks for hidden states or attentions"
    if any(getattr(torch.nn.modules.module, f"_global{hooks}") for hooks in _HOOKS):
        return "there is a hook on all modules"
    try:
        with torch.device("meta"):
            fresh = dict(type(model)(copy.deepcopy(model.config)).named_modules())
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        return f"its config alone does not build it ({error})"
    own = dict(model.named_modules())
    # Scripts give a decoder its pad token after loading. RoBERTa counts positions from that token.
    free = _FREE if "roberta" in model.config.model_type else _FREE | {"padding_idx"}
    for name in [*own, *fresh]:
        if change := _change_between(own.get(name), fresh.get(name), free):
            return f"{name or 'the model'} {change}"
    for name, parameter in model.named_parameters():
        if parameter._backward_hooks or parameter._post_accumulate_grad_hooks:
            return f"{name} has a hook"
    return None


def _change_between(module: Any, fresh: Any, free: set[str]) -> str | None:
    if type(module) is not type(fresh):
        return "was added, removed or replaced"
    if any(_is_users(hook) for hooks in _HOOKS for hook in getattr(module, hooks).values()):
        return "has a hook"
    # transformers itself lends some layers the forward of a faster class.
    is_lent = hasattr(module, "kernel_layer_name") and _is_method(module.forward)
    is_own = "forward" in vars(module) or _is_users(module.forward)
    if (is_own and not is_lent) or "_loss_function" in vars(module):
        return "has another forward or loss"
    for name, value in vars(fresh).items():
        is_setting = isinstance(value, int | float | str) and not name.startswith("_")
        if is_setting and name not in free and getattr(module, name, None) != value:
            return f"has another {name} than its config gives"
    return None


def _is_method(function: Any) -> bool:
    name = getattr(function, "__qualname__", "")
    return (
        name.endswith(".forward") and "<locals>" not in name and function.__module__ != "__main__"
    )


def _is_users(function: Any) -> bool:
    return not str(getattr(function, "__module__", "")).startswith(("transformers.", "torch."))


def config_of(model: Any, labels: Any) -> str:
    """As the model's forward would, this settles the kind of classification by a batch's labels."""
    config = model.config
    classifies = type(model).__name__.endswith("ForSequenceClassification")
    if classifies and not config.problem_type and isinstance(labels, torch.Tensor):
        kind = "multi" if labels.is_floating_point() else "single"
        config.problem_type = (
            "regression" if config.num_labels == 1 else f"{kind}_label_classification"
        )
    padding = model.get_input_embeddings().padding_idx
    return json.dumps(
        config.to_dict() | {"padding_idx": -1 if padding is None else padding}, default=str
    )
