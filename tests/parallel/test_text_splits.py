"""Models that write text give the same losses and the same text on any split, with dropout on."""

import pytest

from tests.support.runs import sim
from tests.support.text_reference import texts_of
from tests.support.texts import pairs, small_writer, task_flags, write_pairs

SPLITS = [
    {"devices": "cpu,cpu,cpu"},
    {"micro_batch_tokens": 30},
    {"env": sim(2), "micro_batch_tokens": 100},
]


@pytest.mark.parametrize(
    ("family", "changes", "extra"),
    [
        ("t5-1.1", {}, {"num_beams": 3, "adafactor": True}),
        ("m2m100", {"encoder_layerdrop": 0.3, "decoder_layerdrop": 0.3}, {"freeze_embeds": True}),
        ("qwen2", {}, {"do_sample": True, "lora_r": 2, "lora_dropout": 0.1}),
    ],
)
def test_any_split(quadriga, tmp_path, family, changes, extra):
    data = write_pairs(tmp_path / "a.jsonl", pairs(7))
    flags = task_flags(small_writer(tmp_path / "m", family, **changes)) | extra
    flags |= {"train_file": data, "test_file": data, "global_batch_size": 5, "max_steps": 6}
    flags |= {
        "learning_rate": 3e-3,
        "logging_steps": 1,
        "max_new_tokens": 12,
        "save_strategy": "no",
    }
    one = quadriga("train", **flags)
    assert len(set(texts_of(one))) > 1 or family == "m2m100"
    for split in SPLITS:
        run = quadriga("train", **flags, **split)
        assert run.history("loss") == pytest.approx(one.history("loss"), 1e-4)
        assert run.results["predict_loss"] == pytest.approx(one.results["predict_loss"], 1e-4)
        assert texts_of(run) == texts_of(one)


@pytest.mark.parametrize(
    ("family", "used"), [("t5", "bf16"), ("marian", "fp16"), ("qwen3", "fp16")]
)
def test_sixteen_bits(quadriga, tmp_path, family, used):
    data = write_pairs(tmp_path / "a.jsonl", pairs(4))
    flags = task_flags(small_writer(tmp_path / "m", family))
    flags |= {"train_file": data, "test_file": data, "logging_steps": 1, "max_new_tokens": 4}
    half = quadriga("train", **flags, fp16=True, env=sim(1))
    assert f", {used})" in half.log
    assert ("overflows in fp16" in half.log) == (family == "t5")
    assert half.history("loss") == pytest.approx(quadriga("train", **flags).history("loss"), 1e-2)
