"""Takes a module to a device whose tensors are of another class than the host's, and back."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import torch

_FIRST_READ = threading.Lock()


def _trade(one: torch.Tensor, other: torch.Tensor) -> None:
    """Module.to would make new parameters, which unties them and leaves optimisers the old ones."""
    torch._C._swap_tensor_impl(one, other)


def _moved(tensor: torch.Tensor, device: str) -> torch.Tensor:
    return tensor.detach().to(device).requires_grad_(tensor.requires_grad)


@contextlib.contextmanager
def visit(tensors: Callable[[], list[torch.Tensor]], device: str) -> Iterator[None]:
    """Each tensor stays the Python object that it is. Those that are there already are left."""
    kind = torch.device(device).type
    # Many modules read a value, and torch_xla may crash if several threads are the first to.
    with _FIRST_READ:
        torch.ones(1).to(device).item()
    homes: dict[torch.Tensor, torch.Tensor] = {}
    try:
        for tensor in tensors():
            if tensor.device.type != kind:
                homes[tensor] = _moved(tensor, device)
                _trade(tensor, homes[tensor])
        yield
    finally:
        for tensor, home in homes.items():
            _trade(tensor, home)
            tensor.requires_grad_(home.requires_grad)
            if tensor.shape == home.shape:
                tensor.detach().copy_(home.detach())
            else:
                tensor.data = home.detach().to(tensor.device)
        for tensor in tensors() if homes else ():  # forward may have made new ones
            if tensor.device.type == kind:
                _trade(tensor, _moved(tensor, "cpu"))
