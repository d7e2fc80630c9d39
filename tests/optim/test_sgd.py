"""--optim sgd against PyTorch's."""

import pytest
import torch
from safetensors.torch import load_file

from tests.support.reference import Reference
from tests.support.runs import assert_same_tensors, sim
from tests.support.samples import LABELS, sentences, small_model, write_conll

ROWS = sentences(8, seed=3)
SETTINGS = {"learning_rate": 0.1, "weight_decay": 0.1, "warmup_steps": 2}


@pytest.mark.parametrize(
    ("momentum", "layout"), [(0, {}), (0.9, {"env": sim(2), "strategy": "zero2", "offload": True})]
)
def test_ten_steps_are_those_of_pytorch(quadriga, tmp_path, monkeypatch, momentum, layout):
    model = small_model(tmp_path / "model", "bert", 0.0, LABELS)
    reference = Reference(model)
    made = []

    def sgd(groups, lr):
        made.append(torch.optim.SGD(groups, lr=lr, momentum=momentum))
        return made[-1]

    monkeypatch.setattr(torch.optim, "AdamW", sgd)
    losses, _ = reference.train(ROWS, 10, **SETTINGS)
    flags = {"model_name_or_path": model, "train_file": write_conll(tmp_path / "data.conll", ROWS)}
    flags |= {"global_batch_size": len(ROWS), "max_steps": 10, "logging_steps": 1}
    run = quadriga("train", optim="sgd", sgd_momentum=momentum, **flags, **SETTINGS, **layout)
    assert losses[-1] < 0.9 * losses[0]
    assert run.history("loss") == pytest.approx(losses, 1e-4)
    weights = {name: value.detach() for name, value in reference.parameters.items()}
    assert_same_tensors(run.weights, weights, 1e-4)
    state = load_file(run.folder / "checkpoint-10/optimizer.safetensors")
    assert {name: int(state.pop(f"step/{name}")) for name in weights} == dict.fromkeys(weights, 10)
    buffers = {
        f"momentum_buffer/{name}": made[0].state[parameter]["momentum_buffer"]
        for name, parameter in reference.parameters.items()
        if momentum
    }
    assert_same_tensors(state, buffers, 1e-4)
