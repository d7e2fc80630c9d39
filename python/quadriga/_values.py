"""Between the user's objects and the lists and dicts in which C++ finds tensors.

Any other container becomes a dict of its parts, with the way back under the empty key.
"""

import copy
import types
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_NEVER_ENTERED = (torch.nn.Module, type, types.ModuleType, types.FunctionType, np.ndarray)


@dataclass
class _Shell:
    """A container without its parts."""

    form: str
    empty: Any
    names: list[Any]  # of the parts, in their order

    def keys(self) -> list[str]:
        if all(type(name) is str and name.isidentifier() for name in self.names):
            return self.names
        return [str(place) for place in range(len(self.names))]

    def filled(self, parts: list[Any]) -> Any:
        if self.form == "sequence":
            return self.empty._make(parts) if hasattr(self.empty, "_make") else self.empty(parts)
        whole = copy.copy(self.empty)
        for name, part in zip(self.names, parts, strict=True):
            if self.form == "mapping":
                whole[name] = part
            else:
                object.__setattr__(whole, name, part)
        return whole


def encode(value: Any, *, arrays: bool = False) -> Any:
    """With `arrays`, NumPy's become tensors."""
    return _Encoder(arrays).encode(value)


def decode(value: Any, tensor: Callable[[torch.Tensor], Any] = lambda same: same) -> Any:
    if isinstance(value, torch.Tensor):
        return tensor(value)
    if type(value) is list:
        return [item if type(item) in _ATOMS else decode(item, tensor) for item in value]
    if type(value) is not dict:
        return value
    shell = value[""]
    if shell == "tuple":
        return tuple(decode(value["items"], tensor))
    return shell.filled([decode(value[key], tensor) for key in shell.keys()])  # noqa: SIM118


def to_numpy(tensor: torch.Tensor) -> Any:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


class _Encoder:
    def __init__(self, arrays: bool) -> None:
        self.arrays = arrays
        self.tensors = 0
        self.passed_over: set[int] = set()  # objects that are being entered, or hold no tensor

    def encode(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if self.arrays and isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            value = torch.tensor(value.copy())
        if isinstance(value, torch.Tensor):
            self.tensors += 1
            return value
        if type(value) is list:
            return [item if type(item) in _ATOMS else self.encode(item) for item in value]
        if type(value) is tuple:
            return {"": "tuple", "items": self.encode(list(value))}
        if isinstance(value, Mapping):
            is_own_kind = type(value) is not dict and isinstance(value, MutableMapping)
            return self._parts(_Shell("mapping", value if is_own_kind else {}, list(value)), value)
        if isinstance(value, _NEVER_ENTERED) or id(value) in self.passed_over:
            return value
        return self._record(value)

    def _parts(self, shell: _Shell, parts: Any) -> dict[str, Any]:
        pairs = zip(shell.keys(), shell.names, strict=True)
        return {"": shell, **{key: self.encode(parts[name]) for key, name in pairs}}

    def _record(self, value: Any) -> Any:
        """One without a tensor stays the very object, and so does each such part of one."""
        self.passed_over.add(id(value))
        before = self.tensors
        if isinstance(value, list | tuple | set | frozenset):
            whole = self._parts(_Shell("sequence", type(value), [*range(len(value))]), [*value])
        else:
            parts = {}
            for name, part in _attributes(value).items():
                so_far = self.tensors
                encoded = self.encode(part)
                if self.tensors > so_far:
                    parts[name] = encoded
            shell = _Shell("attributes", value, list(parts))
            whole = {"": shell, **dict(zip(shell.keys(), parts.values(), strict=True))}
            if parts:
                shell.empty = shell.filled([None] * len(parts))
        if self.tensors == before:
            return value
        self.passed_over.remove(id(value))
        return whole


def _attributes(value: Any) -> dict[str, Any]:
    found = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, member in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(member, types.MemberDescriptorType) and hasattr(value, name):
                found[name] = getattr(value, name)
    return found
