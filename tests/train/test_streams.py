"""Files that are not held in memory, and pipes."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.runs import assert_same_tensors
from tests.support.samples import LABELS, sentences, small_model, write_conll


@pytest.fixture
def flags(tagging):
    return tagging | {"labels": ",".join(LABELS), "save_strategy": "no", "shuffle_buffer_size": 50}


@pytest.fixture
def long_file(tmp_path):
    """Longer than the start that a stream is surveyed by."""
    return write_conll(tmp_path / "long.conll", sentences(3000))


def piped(quadriga, source, command="train", status=0, flag="train_file", **flags):
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as writer:
        return quadriga(command, status, **flags | {flag: "-"}, stdin=writer.stdout)


def test_a_file_is_counted_so_that_epochs_work(quadriga, flags, tmp_path):
    rows = [*sentences(1500), (["word"] * 5000, ["O"] * 5000), (["Nile"], ["B-RIVER"])]
    flags |= {"train_file": write_conll(tmp_path / "a.conll", rows), "labels": None}
    flags |= {"global_batch_size": 501, "validation_file": flags["train_file"]}
    held, streamed = (quadriga("train", **flags, streaming=on) for on in (False, True))
    for key in ("epoch", "learning_rate"):
        assert streamed.history(key) == held.history(key)
    for key in ("examples_seen", "num_input_tokens_seen"):
        assert streamed.json("trainer_state.json")[key] == held.json("trainer_state.json")[key]
    assert streamed.results["train_samples"] == 1503
    assert streamed.results["eval_samples"] == 1502
    assert streamed.json("config.json")["id2label"] == held.json("config.json")["id2label"]


def test_each_example_comes_once_a_pass(quadriga, flags, tmp_path):
    # Sentence i has 2^i words, so the tokens of a pass add up in only one way.
    rows = [(["a"] * 2**i, ["O"] * 2**i) for i in range(6)]
    flags |= {"train_file": write_conll(tmp_path / "a.conll", rows), "global_batch_size": 1}
    run = quadriga("train", **flags, streaming=True, devices="cpu,cpu")
    seen = [0, *run.history("num_input_tokens_seen")]
    words = [after - before - 2 for before, after in zip(seen, seen[1:], strict=False)]
    assert sorted(words[:6]) == sorted(words[6:]) == [1, 2, 4, 8, 16, 32]
    assert words[:6] != words[6:]


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu,cpu"])
def test_pipes_give_the_run_of_the_streamed_file(quadriga, flags, long_file, tmp_path, devices):
    flags |= {"train_file": long_file, "max_steps": 15, "global_batch_size": 190}
    expected = quadriga("train", **flags, streaming=True)
    assert "counting" not in expected.log
    os.mkfifo(tmp_path / "fifo")
    named = quadriga.start("train", **flags | {"train_file": tmp_path / "fifo"}, devices=devices)
    (tmp_path / "fifo").write_bytes(long_file.read_bytes())
    for run in (named.finish(), piped(quadriga, long_file, **flags, devices=devices)):
        assert run.history("loss") == pytest.approx(expected.history("loss"), 1e-4)
        assert run.history("learning_rate") == expected.history("learning_rate")


def test_json_lines_in_a_pipe(quadriga, flags, tmp_path):
    lines = [json.dumps({"tokens": words, "ner_tags": tags}) for words, tags in sentences(20)]
    (tmp_path / "a").write_text("\n".join(lines))
    expected = piped(quadriga, flags["train_file"], **flags).history("loss")
    assert piped(quadriga, tmp_path / "a", **flags).history("loss") == expected


def test_a_pipe_without_max_steps_trains_to_its_end(quadriga, flags, long_file):
    flags |= {"global_batch_size": 700, "warmup_steps": 2, "learning_rate": 0.01}
    run = piped(quadriga, long_file, **flags, devices="cpu,cpu")
    assert "its end, once, at a constant rate" in run.log
    assert "standard input: 3,000 sentences" in run.log
    assert run.history("learning_rate") == [0, 0.005, 0.01, 0.01, 0.01]
    assert run.results["train_samples"] == 3000
    assert (
        "whose length is unknown"
        in piped(quadriga, long_file, status=2, **flags | {"logging_steps": 0.1}).log
    )


def test_max_steps_beyond_the_end_of_a_pipe(quadriga, flags, long_file, tmp_path):
    four = write_conll(tmp_path / "four.conll", sentences(4))
    assert piped(quadriga, four, **flags, max_steps=20).history("step")[-1] == 20
    some = piped(quadriga, long_file, **flags, max_steps=20, max_train_samples=8)
    assert some.history("step")[-1] == 20
    run = piped(quadriga, long_file, **flags | {"global_batch_size": 1000}, max_steps=20)
    assert "the stream ended after 3 steps of 20" in run.log


def test_a_pipes_labels_come_from_the_model_or_the_flag(quadriga, flags, tmp_path):
    flags |= {"labels": None}
    assert "--labels" in piped(quadriga, flags["train_file"], status=2, **flags).log
    flags |= {"model_name_or_path": small_model(tmp_path / "tagger", labels=LABELS)}
    run = piped(quadriga, flags["train_file"], **flags)
    assert list(run.json("config.json")["id2label"].values()) == LABELS


@pytest.mark.parametrize(("row", "cause"), [("Berlin", "1 column"), ("Berlin\tB-CITY", "B-CITY")])
def test_a_bad_row_saves_and_the_mended_stream_resumes(quadriga, flags, long_file, row, cause):
    flags |= {"global_batch_size": 300, "devices": "cpu,cpu"}
    lines = long_file.read_text().split("\n")
    bad = long_file.with_name("bad")
    line = lines.index("", 20000) + 1
    bad.write_text("\n".join([*lines[:line], row, *lines[line:]]))
    failed = piped(quadriga, bad, status=2, **flags)
    assert f"standard input:{line + 1}:" in failed.log
    assert cause in failed.log
    assert failed.checkpoints[0] > 3

    other = long_file.with_name("other")
    other.write_text("\n".join([*lines[:15000], "extra\tO", *lines[15000:]]))
    refused = piped(quadriga, other, status=2, **flags, output_dir=failed.folder)
    assert "not the one that the checkpoint was trained on" in refused.log

    resumed = piped(quadriga, long_file, **flags, output_dir=failed.folder)
    assert "Resuming from" in resumed.log
    assert_same_tensors(resumed.weights, piped(quadriga, long_file, **flags).weights, 0)


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_a_signal_saves_while_the_pipe_is_silent(quadriga, flags, long_file, devices):
    flags |= {"train_file": "-", "global_batch_size": 900, "devices": devices}
    running = quadriga.start("train", **flags, stdin=subprocess.PIPE)
    with running.process.stdin as pipe:
        pipe.write(long_file.read_bytes())
        pipe.flush()
        running.wait_for("step 2 ").process.terminate()
        assert running.finish(128 + signal.SIGTERM, timeout=10).checkpoints == [3]


def test_a_writer_that_dies_leaves_a_checkpoint_for_the_whole_stream(quadriga, flags, long_file):
    flags |= {"global_batch_size": 100, "max_steps": 25, "shuffle_buffer_size": 1000}
    flags |= {"save_strategy": "steps", "save_steps": 3, "save_total_limit": 1}
    cut = write_conll(long_file.with_name("cut"), sentences(3000)[:2000])
    early = piped(quadriga, cut, **flags)
    assert early.checkpoints == [9, 20]
    resumed = piped(
        quadriga, long_file, **flags, resume_from_checkpoint=early.folder / "checkpoint-9"
    )
    assert_same_tensors(resumed.weights, piped(quadriga, long_file, **flags).weights, 0)


def test_what_comes_late_in_a_stream_is_read_as_in_a_held_file(quadriga, flags, tmp_path):
    flags |= {"global_batch_size": 5000, "num_train_epochs": 1}
    rows = [(["the", "longest", "sentence"], ["det", "adjective", "noun"])] * 3000
    rows += [(["#tea", "sentence"], ["hashtag", "noun"]), (["the", "tea"], ["det", "hashtag"])]
    file = write_conll(tmp_path / "plain.conll", rows)
    counted = quadriga("train", **flags | {"train_file": file, "labels": None}, streaming=True)
    for run in (counted, piped(quadriga, file, **flags | {"labels": "det,adjective,noun,hashtag"})):
        assert "9,004 words" in run.log

    late = write_conll(tmp_path / "late.conll", [(["a", "b"], ["O", "O"])] * 1200 + sentences(20))
    assert "labels (iob2)" in piped(quadriga, late, **flags).log


def test_scoring_and_predicting_from_a_pipe(quadriga, tagging, long_file):
    model = {"model_name_or_path": quadriga("train", **tagging).folder}
    expected = quadriga("predict", **model, test_file=long_file)
    model |= {"devices": "cpu,cpu,cpu"}
    found = piped(quadriga, long_file, "predict", flag="test_file", **model)
    assert found.predictions == expected.predictions
    scored = piped(quadriga, long_file, "evaluate", flag="validation_file", **model)
    assert scored.results["eval_f1"] == expected.results["predict_f1"]


def test_a_pipe_cannot_be_read_twice(quadriga, flags):
    source = flags["train_file"]
    assert "named twice" in piped(quadriga, source, status=2, **flags, test_file="-").log
    assert "--max_restarts" in piped(quadriga, source, status=2, **flags, max_restarts=1).log
