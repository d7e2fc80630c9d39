"""From another tool's settings to a run. tests/base/sharding_flags_test.cpp covers each key."""

import json

import pytest

from tests.support.layouts import plan
from tests.support.runs import sim

CONFIG = {
    "zero_optimization": {"stage": 3, "offload_optimizer": {"device": "cpu"}, "overlap_comm": True},
    "train_batch_size": 8,
    "gradient_clipping": 0.5,
    "fp16": {"enabled": "auto"},
    "optimizer": {"type": "AdamW", "params": {"lr": "auto", "betas": [0.8, 0.99]}},
    "scheduler": {
        "type": "WarmupDecayLR",
        "params": {"warmup_max_lr": "auto", "warmup_num_steps": 3, "total_num_steps": "auto"},
    },
}
CONFIG_AS_FLAGS = {
    "strategy": "zero3",
    "offload": True,
    "global_batch_size": 8,
    "max_grad_norm": 0.5,
    "adam_beta1": 0.8,
    "adam_beta2": 0.99,
    "lr_scheduler_type": "WarmupDecayLR",
    "warmup_steps": 3,
}


@pytest.fixture
def flags(tagging):
    return tagging | {"global_batch_size": None}


def test_a_config_gives_the_run_of_its_flags(quadriga, flags, tmp_path):
    config = tmp_path / "ds_config.json"
    config.write_text(json.dumps(CONFIG))
    mapped = quadriga("train", **flags, deepspeed=config, env=sim(2))
    assert "zero_optimization.overlap_comm has no effect" in mapped.log
    direct = quadriga("train", **flags | CONFIG_AS_FLAGS, env=sim(2))
    assert mapped.history("loss") == direct.history("loss")

    # The two have one identity, of which the file's path is no part.
    again = quadriga(
        "train", **flags | CONFIG_AS_FLAGS, output_dir=mapped.folder, env=sim(2), status=2
    )
    assert "this run, finished" in again.log


def test_its_optimiser_decays_norms_too(quadriga, flags):
    name = "bert.embeddings.LayerNorm.weight"
    flags |= {"max_steps": 1, "weight_decay": 10}
    config = {"optimizer": {"type": "AdamW", "params": {"lr": "auto", "weight_decay": "auto"}}}
    decayed = quadriga("train", **flags, deepspeed=json.dumps(config)).weights[name]
    assert (decayed / quadriga("train", **flags).weights[name]).mean() == pytest.approx(0.97, 1e-3)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"deepspeed": json.dumps(CONFIG)},
            {"strategy": "zero3", "offload": True, "global_batch_size": 8},
        ),
        (
            {"fsdp": "shard_grad_op", "fsdp_config": '{"activation_checkpointing": true}'},
            {"strategy": "zero2", "gradient_checkpointing": True},
        ),
        ({"sharded_ddp": "zero_dp_3 offload"}, {"strategy": "zero3", "offload": True}),
    ],
    ids=["deepspeed", "fsdp", "sharded_ddp"],
)
def test_the_plan_has_the_layout_asked_for(quadriga, flags, given, expected):
    found = plan(quadriga, **flags, **given, env=sim(2))
    assert {key: found[key] for key in expected} == expected
