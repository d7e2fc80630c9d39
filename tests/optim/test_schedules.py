import math

import pytest
import torch
from transformers import get_scheduler

STEPS = 12
PEAK = 1e-3


@pytest.mark.parametrize("warmup", [{}, {"warmup_ratio": 0.2}, {"warmup_steps": 4}])
@pytest.mark.parametrize(
    "kind", ["linear", "cosine", "polynomial", "constant", "constant_with_warmup", "inverse_sqrt"]
)
def test_rates_are_those_of_transformers(quadriga, tagging, kind, warmup):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=PEAK)
    warmup_steps = warmup.get("warmup_steps", math.ceil(STEPS * warmup.get("warmup_ratio", 0)))
    schedule = get_scheduler(kind, optimizer, warmup_steps, STEPS)
    expected = []
    for _ in range(STEPS):
        expected.append(schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()

    flags = tagging | {"learning_rate": PEAK, "max_steps": STEPS, "save_strategy": "no"}
    run = quadriga("train", **flags, lr_scheduler_type=kind, **warmup)
    assert run.history("learning_rate") == pytest.approx(expected, rel=1e-12, abs=1e-18)


# The rates of 8 updates as shares of the peak, read from the schedulers of DeepSpeed 0.20.4.
@pytest.mark.parametrize(
    ("kind", "shape", "shares"),
    [
        ("WarmupLR", {}, [0, 0, 1, 1, 1, 1, 1, 1]),
        (
            "WarmupLR",
            {"warmup_steps": 4, "warmup_min_lr": 2e-4},
            [0.2, 0.2, 0.6, 0.833985, 1, 1, 1, 1],
        ),
        (
            "WarmupDecayLR",
            {"warmup_ratio": 0.3, "warmup_min_lr": 1e-4, "warmup_type": "linear"},
            [0.1, 0.1, 0.4, 0.7, 1, 0.82, 0.64, 0.46],
        ),
        (
            "WarmupCosineLR",
            {"warmup_steps": 3, "warmup_min_lr": 2e-4, "cos_min_ratio": 0.1},
            [0, 0.2, 0.704744, 1, 0.914058, 0.689058, 0.410942, 0.185942],
        ),
    ],
)
def test_rates_are_those_of_deepspeed(quadriga, tagging, kind, shape, shares):
    flags = tagging | {"learning_rate": PEAK, "max_steps": len(shares), "save_strategy": "no"}
    run = quadriga("train", **flags, lr_scheduler_type=kind, **shape)
    assert [rate / PEAK for rate in run.history("learning_rate")] == pytest.approx(shares, abs=1e-6)
