"""A torch module as the loop sees it: its tensors, its replicas and its modes."""

import contextlib
import copy
import functools
import re
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn import functional

from quadriga._native import refusal
from quadriga._values import decode, encode

# Given a module, a batch and whether outputs are wanted, the loss and those outputs.
Run = Callable[[torch.nn.Module, Any, bool], tuple[torch.Tensor | None, Any]]

_UNDECAYED = re.compile(r"bias|layernorm|rmsnorm|(^|[._])norm($|\.)")
_PLAIN = frozenset({bool, int, float, str})
_RUNNING = threading.local()
_CHANGING_MODE = threading.Lock()
_ONE_PROCESS_EACH = "Start a process for each device (quadriga launch python ...), or use one."


def is_peft(model: torch.nn.Module) -> bool:
    return hasattr(model, "peft_config") and hasattr(model, "get_base_model")


def decays(name: str, owner: torch.nn.Module) -> bool:
    return not isinstance(owner, torch.nn.LayerNorm) and not _UNDECAYED.search(name.lower())


def running_model() -> torch.nn.Module | None:
    """The original or the copy whose loss this thread is computing, if any."""
    return getattr(_RUNNING, "model", None)


def set_training(model: torch.nn.Module, trains: bool) -> None:
    """transformers then picks kernels by the kind of device, in tables that all threads share.

    It refuses a kind that it has no kernels for.
    """
    with _CHANGING_MODE:
        unknown = [
            vars(part)
            for part in model.modules()
            if getattr(part, "use_kernels", False) and str(part.device).startswith(("sim", "xla"))
        ]
        for attributes in unknown:
            attributes["_kernels_device"] = torch.device("cpu")
        model.train(trains)
        for attributes in unknown:
            del attributes["_kernels_device"]


def settings_of(model: torch.nn.Module) -> dict[tuple[str, str], Any]:
    """Plain attributes and requires_grad, by their owner's name and their own."""
    found = {}
    for prefix, owner in model.named_modules():
        for name, value in vars(owner).items():
            if type(value) in _PLAIN and name != "training" and not name.startswith("_"):
                found[prefix, name] = value
        for name, parameter in owner._parameters.items():
            if parameter is not None:
                found[f"{prefix}.{name}".lstrip("."), "requires_grad"] = parameter.requires_grad
    return found


class Module:
    def __init__(self, model: torch.nn.Module, run: Run, original: "Module | None" = None) -> None:
        self.model, self.run = model, run
        self.unchecked_against = original
        self.replicas: list[Module] = []
        self.is_training: bool | None = None

    def tensors(self) -> list[dict[str, Any]]:
        found = []
        stores_all = not is_peft(self.model)
        for prefix, owner in self.model.named_modules(remove_duplicate=False):
            for kind, own_name, tensor in _tensors_of(owner):
                name = f"{prefix}.{own_name}" if prefix else own_name
                # An adapter's base is stored elsewhere.
                is_base = kind == "parameter" and not tensor.requires_grad and not stores_all
                found.append(
                    {
                        "name": name,
                        "tensor": tensor,
                        "kind": kind,
                        "decays": kind == "parameter" and decays(name, owner),
                        "is_stored": kind != "constant" and not is_base,
                    }
                )
        # So that a tensor which is also kept in a plain attribute goes by its proper name.
        return sorted(found, key=lambda one: one["kind"] == "constant")

    def replicate(self) -> "Module":
        """No tensor is copied here. Objects that hooks belong to are shared."""
        memo: dict[int, Any] = {}
        for owner in self.model.modules():
            for hook in (*owner._forward_hooks.values(), *owner._forward_pre_hooks.values()):
                holder = getattr(hook, "__self__", hook)
                if not isinstance(holder, torch.nn.Module) and not _is_of_torch(holder):
                    memo[id(holder)] = holder
            for value in vars(owner).values():
                if isinstance(value, torch.Tensor) and not value.is_leaf:
                    memo[id(value)] = value.detach()
        for one in self.tensors():
            memo.setdefault(id(one["tensor"]), _twin_of(one["tensor"]))
        try:
            self.replicas.append(Module(copy.deepcopy(self.model, memo), self.run, self))
        except (TypeError, RuntimeError, copy.Error) as error:
            cause = f"the model cannot be copied for another device: {error}"
            raise refusal(cause, _ONE_PROCESS_EACH) from error
        return self.replicas[-1]

    def take_settings(self, settings: dict[tuple[str, str], Any]) -> None:
        for (prefix, name), value in settings.items():
            owner = functools.reduce(getattr, filter(None, prefix.split(".")), self.model)
            setattr(owner, name, value)

    def forward(self, batch: Any, mode: str) -> dict[str, Any]:
        trains = mode in ("train", "probe")
        if self.is_training != trains or self.model.training != trains:
            set_training(self.model, trains)
            self.is_training = trains
        with contextlib.ExitStack() as stack:
            stack.callback(setattr, _RUNNING, "model", running_model())
            _RUNNING.model = self.model
            if mode == "probe":
                stack.enter_context(_WithoutDropout())
            loss, values = self.run(self.model, decode(batch), mode == "outputs")
        if mode == "train" and loss is not None and self.unchecked_against:
            _check_is_apart(loss, self.unchecked_against.model)
            self.unchecked_against = None
        return {"loss": loss, "values": encode(values, arrays=True)}


def _tensors_of(owner: torch.nn.Module) -> Iterator[tuple[str, str, torch.Tensor]]:
    for name, parameter in owner.named_parameters(recurse=False, remove_duplicate=False):
        yield "parameter", name, parameter
    for name, buffer in owner.named_buffers(recurse=False, remove_duplicate=False):
        is_state = name not in owner._non_persistent_buffers_set
        if buffer.layout == torch.strided:
            yield "buffer" if is_state else "constant", name, buffer
    for name, value in vars(owner).items():
        if isinstance(value, torch.Tensor) and value.is_leaf and value.layout == torch.strided:
            yield "constant", name, value


def _is_of_torch(holder: object) -> bool:
    return not isinstance(holder, types.FunctionType) and type(holder).__module__.startswith(
        "torch"
    )


def _twin_of(tensor: torch.Tensor) -> torch.Tensor:
    if not isinstance(tensor, torch.nn.Parameter):
        return tensor.detach()
    twin = torch.nn.Parameter(tensor.detach(), tensor.requires_grad)
    vars(twin).update(vars(tensor))
    for hook in (tensor._backward_hooks or {}).values():
        twin.register_hook(hook)
    return twin


def _check_is_apart(loss: torch.Tensor, original: torch.nn.Module) -> None:
    """A closure or global that names the original would give gradients to the wrong worker."""
    names = {id(parameter): name for name, parameter in original.named_parameters()}
    seen, waiting = set(), [loss.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        if name := names.get(id(getattr(node, "variable", None))):
            cause = f"a copy of the model on another device uses the original's {name}"
            raise refusal(f"{cause}, through a closure or a global", _ONE_PROCESS_EACH)
        waiting.extend(after for after, _ in node.next_functions)


class _WithoutDropout(torch.overrides.TorchFunctionMode):
    """Leaves a model in training mode, where its loss may have more terms than in evaluation."""

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in (functional.dropout, functional.dropout1d, functional.dropout2d):
            return args[0]
        if func is functional.scaled_dot_product_attention and "dropout_p" in kwargs:
            kwargs = {**kwargs, "dropout_p": 0.0}
        return func(*args, **kwargs)
