"""Steps of varied lengths make few programs, and nothing leaves the device inside one."""

import pytest

from tests.support.samples import sentences, write_conll
from tests.support.stock_models import bert_checkpoint
from tests.support.texts import pairs, small_writer, task_flags, write_pairs

STEPS = 60


@pytest.mark.parametrize(
    ("case", "cores", "more"),
    [
        ("bert", 1, {"crf": True}),
        ("bert", 4, {"micro_batch_tokens": 100}),
        ("t5", 1, {"adafactor": True}),
        ("gpt2", 1, {"bf16": True}),
    ],
)
def test_sixty_steps(train, markers, tmp_path, case, cores, more):
    """The models are of a width of their own, so that no other test has compiled for them."""
    if case == "bert":
        model = bert_checkpoint(tmp_path / "m", intermediate_size=41)
        flags = {"task": "token-classification", "model_name_or_path": model}
        flags["train_file"] = write_conll(tmp_path / "a.conll", sentences(235))
    else:
        flags = task_flags(small_writer(tmp_path / "m", case, d_ff=41, n_inner=41))
        flags["train_file"] = write_pairs(tmp_path / "a.jsonl", pairs(235, most_parts=12))
    flags |= {"global_batch_size": 8, "max_steps": STEPS, "logging_steps": 1, "warmup_steps": 5}
    run = train(**flags, **more, weight_decay=0.1, save_strategy="no", tpu_num_cores=cores)
    seen = [0, *run.history("num_input_tokens_seen")]
    assert len({seen[i + 1] - seen[i] for i in range(STEPS)}) > STEPS / 2

    # The first marker's program only puts the weights in place.
    first, last = markers[0], max(markers, key=lambda one: (one["programs"], one["reads"]))
    assert 2 <= last["compiled"] - first["compiled"] <= 6
    assert last["on_host"] == {}
    if cores == 1:  # A piece and the update, and then the loss and the norm are read together.
        assert last["programs"] - first["programs"] == 2 * STEPS
        assert last["reads"] - first["reads"] == STEPS - 1
