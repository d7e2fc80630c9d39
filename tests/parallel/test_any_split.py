"""With dropout on, workers and piece sizes change nothing."""

import pytest

from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors
from tests.support.samples import sentences, write_conll

LAYOUTS = [
    {"devices": "cpu", "micro_batch_tokens": 1},
    {"devices": "cpu,cpu"},
    {"devices": "cpu,cpu,cpu", "micro_batch_tokens": 37},
]


@pytest.mark.parametrize("crf", [False, True], ids=["linear", "crf"])
@pytest.mark.parametrize(("examples", "batch"), [(7, 5), (7000, 384)])
def test_losses_and_predictions(quadriga, tagging, tmp_path, examples, batch, crf):
    rows = sentences(examples, seed=1)
    data = write_conll(tmp_path / "data.conll", rows)
    flags = tagging | {"train_file": data, "test_file": data, "global_batch_size": batch}
    flags |= {"crf": crf, "max_steps": 20, "max_seq_length": 24, "save_strategy": "no"}
    flags |= {"learning_rate": 2e-2}
    alone = quadriga("train", **flags)
    assert "overlapping windows" in alone.log
    assert [line["tokens"] for line in alone.predictions] == [words for words, _ in rows]
    assert len({tag for line in alone.predictions for tag in line["tags"]}) > 1

    for layout in LAYOUTS:
        split = quadriga("train", **flags, **layout)
        assert split.history("loss") == pytest.approx(alone.history("loss"), 1e-4)
        assert split.history("grad_norm") == pytest.approx(alone.history("grad_norm"), 1e-4)
        assert split.history("learning_rate") == alone.history("learning_rate")

        again = quadriga("predict", model_name_or_path=alone.folder, test_file=data, **layout)
        assert again.predictions == alone.predictions
        assert again.results["predict_samples"] == examples
        assert again.results["predict_f1"] == alone.results["predict_f1"]
        assert again.results["predict_loss"] == pytest.approx(alone.results["predict_loss"], 1e-5)


@pytest.mark.parametrize("layout", [*LAYOUTS, {"env": {"ATEN_CPU_CAPABILITY": "default"}}])
def test_gradients(quadriga, tagging, layout):
    flags = tagging | GRADIENT_FLAGS | {"crf": True}
    expected = quadriga("train", **flags).gradients()
    assert_same_tensors(quadriga("train", **flags, **layout).gradients(), expected, 1e-5)


def test_dropout_is_on_and_follows_the_seed(quadriga, tagging):
    flags = tagging | {"learning_rate": 0, "global_batch_size": 20, "num_train_epochs": 3}
    losses = quadriga("train", **flags).history("loss")
    assert min(abs(a - b) for a, b in [losses[:2], losses[1:]]) > 1e-4 * losses[0]
    assert quadriga("train", **flags, seed=1).history("loss") != losses


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu,cpu"])
def test_a_repeated_run_has_the_same_bits(quadriga, tagging, devices):
    first, second = (quadriga("train", **tagging, crf=True, devices=devices) for _ in range(2))
    assert_same_tensors(second.weights, first.weights, 0)


@pytest.mark.parametrize(
    "batch",
    [
        {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2},
        {"per_device_train_batch_size": 2, "devices": "cpu,cpu"},
        {"per_device_train_batch_size": 1, "nproc_per_node": 4},
    ],
)
def test_ways_to_spell_one_global_batch(quadriga, tagging, batch):
    expected = quadriga("train", **tagging).history("loss")
    run = quadriga("train", **tagging | {"global_batch_size": None}, **batch)
    assert "--global_batch_size 4" in run.log
    assert run.history("loss") == pytest.approx(expected, 1e-4)
