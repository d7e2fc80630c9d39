"""The extension module, which needs torch's libraries loaded."""

import os
import types
from typing import Any

import torch

from quadriga import _core as core

__all__ = ["UserError", "core", "refusal", "surroundings"]

UserError = core.UserError
UserError.__module__ = "quadriga"


def refusal(cause: str, remedy: str) -> UserError:
    return UserError(f"{cause}\n  {remedy}")


def surroundings(keywords: str) -> dict[str, Any]:
    """The `devices` of a run, and this process's `rank` among so many `ranks`."""
    found = core.surroundings(keywords)
    if any(name.startswith("sim") for name in found["devices"]):
        _introduce_simulated_devices()
    return found


def _introduce_simulated_devices() -> None:
    """torch asks a module of the back end's name for these. The generator is the CPU's."""
    if hasattr(torch, "sim"):
        return
    module = types.ModuleType("torch.sim")
    vars(module).update(
        is_available=lambda: False,  # or torch would pick them for work that is not ours
        is_initialized=lambda: True,
        device_count=lambda: 0,
        current_device=lambda: 0,
        get_amp_supported_dtype=lambda: [torch.float16, torch.bfloat16],
        manual_seed_all=lambda seed: None,
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: None,
        _is_in_bad_fork=lambda: False,
    )
    torch._register_device_module("sim", module)


if os.environ.get("QUADRIGA_SIM_DEVICES", "0") not in ("", "0"):
    surroundings("{}")
