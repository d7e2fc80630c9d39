"""What a run keeps, replaces and refuses in its output folder."""

import fcntl
import os
import shutil

import pytest

from tests.support.runs import Run, assert_same_tensors
from tests.support.samples import sentences, write_conll


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(quadriga, folder, message, **flags):
    before = contents(folder)
    assert message in quadriga("train", 2, **flags, output_dir=folder).log
    assert contents(folder) == before


def test_another_run_is_refused_with_the_difference(quadriga, tagging, tmp_path):
    folder = quadriga("train", **tagging).folder
    assert_refused(quadriga, folder, "this run, finished", **tagging)
    assert_refused(quadriga, folder, "--seed (was 42, now 7)", **tagging, seed=7)
    assert_refused(quadriga, folder, "--crf (was false, now true)", **tagging, crf=True)
    other = write_conll(tmp_path / "other.conll", sentences(20, seed=5))
    assert_refused(quadriga, folder, "training data", **tagging | {"train_file": other})


def test_overwriting_replaces_only_our_own_files(quadriga, tagging):
    first = quadriga("train", **tagging, crf=True, save_steps=3, test_file=tagging["train_file"])
    mine = [first.folder / "notes.txt", first.folder / "checkpoint-3" / "notes.txt"]
    for file in mine:
        file.write_text("mine")
    flags = tagging | {"output_dir": first.folder, "overwrite_output_dir": True}
    second = quadriga("train", **flags, save_steps=3, max_steps=4)
    assert [file.read_text() for file in mine] == ["mine", "mine"]
    assert second.checkpoints == [3, 4]
    assert not any(name.startswith("crf.") for name in second.weights)
    assert not (second.folder / "predictions.jsonl").exists()
    assert "predict_f1" not in second.results


@pytest.mark.parametrize("place", [".", "checkpoint-500"])
def test_a_model_that_we_did_not_write_is_never_replaced(quadriga, tagging, tmp_path, place):
    folder = tmp_path / "theirs"
    shutil.copytree(tagging["model_name_or_path"], folder / place)
    assert_refused(
        quadriga, folder, "not written by Quadriga", **tagging, overwrite_output_dir=True
    )


@pytest.mark.parametrize("place", [".", "checkpoint-10"])
def test_an_input_is_never_replaced(quadriga, tagging, place):
    folder = quadriga("train", **tagging).folder
    flags = tagging | {"model_name_or_path": folder / place, "overwrite_output_dir": True}
    assert_refused(quadriga, folder, "its own input", **flags)


def test_predictions_never_replace_their_input(quadriga, tagging):
    run = quadriga("train", **tagging, test_file=tagging["train_file"])
    flags = {"model_name_or_path": run.folder, "test_file": run.folder / "predictions.jsonl"}
    assert "its own input" in quadriga("predict", 2, **flags, output_dir=run.folder).log
    again = tagging | {"validation_file": flags["test_file"], "overwrite_output_dir": True}
    assert_refused(quadriga, run.folder, "its own input", **again)


def test_resuming_from_a_folder_inside_does_not_adopt_the_run_around_it(quadriga, tagging):
    outer = quadriga("train", **tagging, seed=1).folder
    inner = quadriga("train", **tagging, output_dir=outer / "second").folder / "checkpoint-10"
    flags = tagging | {"max_steps": 12, "resume_from_checkpoint": inner}
    assert_refused(quadriga, outer, "--seed", **flags)


def test_a_linked_checkpoint_is_resumed_and_its_target_kept(quadriga, tagging, tmp_path):
    target = quadriga("train", **tagging, save_steps=4).folder / "checkpoint-4"
    before = contents(target)
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "checkpoint-4").symlink_to(target)
    run = quadriga("train", **tagging, save_total_limit=1, output_dir=tmp_path / "new")
    assert "Resuming" in run.log
    assert run.checkpoints == [10]
    assert contents(target) == before


def test_a_folder_in_use_is_refused(quadriga, tagging, tmp_path):
    folder = tmp_path / "busy"
    folder.mkdir()
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert_refused(quadriga, folder, "another run is writing", **tagging)
    os.close(descriptor)


@pytest.fixture
def worst_is_best(tagging):
    """The loss falls, so with this the best model is the first that is evaluated."""
    return tagging | {
        "validation_file": tagging["train_file"],
        "eval_strategy": "steps",
        "eval_steps": 3,
        "greater_is_better": True,
        "load_best_model_at_end": True,
    }


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_the_best_and_the_latest_both_survive(quadriga, worst_is_best, devices):
    run = quadriga("train", **worst_is_best, save_steps=4, save_total_limit=1, devices=devices)
    assert run.checkpoints == [3, 10]
    assert len(run.history("eval_loss")) == 4  # steps 3, 6 and 9, and the last
    assert run.results["eval_loss"] == run.history("eval_loss")[0] == max(run.history("eval_loss"))
    assert_same_tensors(run.weights, Run(0, "", run.folder / "checkpoint-3").weights, 0)


def test_the_best_model_follows_a_run_into_other_folders(quadriga, worst_is_best):
    first = quadriga("train", **worst_is_best)
    run = first
    for last, steps in [(10, 11), (11, 12)]:
        named = run.folder / f"checkpoint-{last}"
        run = quadriga("train", **worst_is_best, max_steps=steps, resume_from_checkpoint=named)
        assert_same_tensors(run.weights, first.weights, 0)


def test_another_runs_checkpoint_is_not_taken_for_the_best(quadriga, worst_is_best):
    ours = quadriga("train", **worst_is_best).folder / "checkpoint-10"
    moved = shutil.copytree(ours, quadriga("train", **worst_is_best, seed=7).folder / "kept")
    run = quadriga("train", 2, **worst_is_best, max_steps=12, resume_from_checkpoint=moved)
    assert "best model so far" in run.log
    assert "step 11" not in run.log


def test_evaluations_that_choose_the_model_are_part_of_the_run(quadriga, worst_is_best, tmp_path):
    folder = quadriga("train", **worst_is_best).folder
    assert_refused(quadriga, folder, "--eval_steps (was 3", **worst_is_best | {"eval_steps": 2})
    other = write_conll(tmp_path / "other.conll", sentences(20, seed=5))
    flags = {"validation_file": other, "resume_from_checkpoint": folder / "checkpoint-10"}
    assert_refused(quadriga, folder, "validation data", **worst_is_best | flags)


def test_early_stopping(quadriga, worst_is_best):
    run = quadriga("train", **worst_is_best, max_steps=100, early_stopping_patience=2)
    assert run.json("trainer_state.json")["global_step"] == 9
    assert "Stopped early" in run.log


@pytest.mark.parametrize(
    ("flags", "saved"),
    [
        ({"save_strategy": "epoch"}, [5, 10]),
        ({"save_steps": 0.3}, [3, 6, 9, 10]),
        ({"save_steps": 2, "save_total_limit": 2}, [8, 10]),
        ({"save_strategy": "epoch", "num_train_epochs": 1.5}, [5, 8]),
        ({"save_strategy": "no"}, []),
    ],
)
def test_when_checkpoints_are_saved(quadriga, tagging, flags, saved):
    assert quadriga("train", **tagging | flags).checkpoints == saved


def test_logs_hold_the_mean_since_the_last(quadriga, tagging):
    each = quadriga("train", **tagging).history("loss")
    run = quadriga("train", **tagging, logging_strategy="epoch")
    assert run.history("loss") == pytest.approx([sum(each[:5]) / 5, sum(each[5:]) / 5])
    assert run.history("epoch") == [1, 2]
    assert run.results["train_loss"] == pytest.approx(sum(each) / 10)
    assert run.results["train_samples"] == 20


def test_a_run_that_diverges_stops_and_exports_nothing(quadriga, tagging):
    run = quadriga("train", 1, **tagging | {"learning_rate": 1e30})
    assert "was not applied" in run.log
    assert "train.conll:" in run.log
    assert "diverged" in run.log
    assert run.weights == {}
