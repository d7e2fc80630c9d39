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
