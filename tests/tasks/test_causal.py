"""Causal language models: blocks of plain text, and completions."""

import math
import subprocess

import pytest
import torch

from tests.support.text_reference import TextReference, log_probabilities_of
from tests.support.texts import pairs, small_writer, write_pairs, write_records

TEXTS = [source for source, _ in pairs(9)]


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    """Its padding token is its end token."""
    return small_writer(tmp_path_factory.mktemp("gpt2") / "m", "gpt2", pad_token_id=50256)


@torch.no_grad()
def log_probabilities(reference, sequences):
    each = []
    for ids in (torch.tensor(ids) for ids in sequences if len(ids) > 1):
        logits = reference.model(ids[None, :-1]).logits[0]
        each.append(logits.log_softmax(1).gather(1, ids[1:, None])[:, 0])
    return torch.cat(each)


def test_plain_text_is_cut_into_blocks(quadriga, gpt2, tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("\n".join(TEXTS) + "\n")
    reference = TextReference(gpt2)
    ids = reference.tokenizer(file.read_text()).input_ids
    blocks = [ids[at : at + 16] for at in range(0, len(ids), 16)]
    loss = -log_probabilities(reference, blocks).mean().item()
    results = quadriga(
        "evaluate", model_name_or_path=gpt2, validation_file=file, block_size=16
    ).results
    assert results["eval_samples"] == sum(len(block) > 1 for block in blocks)
    assert results["eval_loss"] == pytest.approx(loss, 1e-5)
    assert results["eval_perplexity"] == pytest.approx(math.exp(loss), 1e-4)


def test_documents_share_a_block_and_never_see_each_other(quadriga, gpt2, tmp_path):
    file = write_records(tmp_path / "a.jsonl", [{"text": text} for text in [*TEXTS, ""]])
    flags = {"predict_with_generate": False, "return_logits": True}
    run = quadriga("predict", model_name_or_path=gpt2, test_file=file, **flags)
    assert len(run.predictions) == 1
    assert "1 row skipped for having no text" in run.log
    reference = TextReference(gpt2)
    documents = [reference.tokenizer(text).input_ids + [50256] for text in TEXTS]
    torch.testing.assert_close(log_probabilities_of(run), log_probabilities(reference, documents))


def test_a_token_across_the_edge_and_the_end_token_are_in_the_loss(quadriga, gpt2, tmp_path):
    file = write_records(tmp_path / "a.jsonl", [{"q": "Colour: ", "a": "red"}])
    flags = {"prompt_column": "q", "completion_column": "a", "return_logits": True}
    run = quadriga("predict", model_name_or_path=gpt2, test_file=file, max_new_tokens=1, **flags)
    reference = TextReference(gpt2)
    ids = reference.tokenizer("Colour: red").input_ids + [50256]
    assert reference.tokenizer.decode(ids[-2]) == " red"
    torch.testing.assert_close(log_probabilities_of(run), log_probabilities(reference, [ids])[-2:])

    unnamed = quadriga("evaluate", 2, model_name_or_path=gpt2, validation_file=file)
    assert "--prompt_column" in unnamed.log


def test_a_prompts_last_space_goes_to_the_output(quadriga, gpt2, tmp_path):
    file = write_pairs(tmp_path / "a.jsonl", [("Grass: ", "green"), ("Snow: ", "white")])
    flags = {"train_file": file, "test_file": file, "max_steps": 100, "learning_rate": 0.02}
    run = quadriga("train", model_name_or_path=gpt2, max_new_tokens=4, save_strategy="no", **flags)
    assert [line["text"] for line in run.predictions] == ["green", "white"]


def test_long_rows_are_counted(quadriga, gpt2, tmp_path):
    file = write_pairs(tmp_path / "a.jsonl", [("a", " b"), ("a " * 30, "b"), ("a", " b" * 30)])
    run = quadriga(
        "train", model_name_or_path=gpt2, train_file=file, validation_file=file, block_size=20
    )
    assert (run.results["train_samples"], run.results["eval_samples"]) == (2, 3)
    assert "1 row not in the loss, since the prompt fills the --block_size of 20 tokens" in run.log
    assert "1 row cut to the --block_size of 20 tokens (first at line 3)" in run.log


def test_a_held_out_share_is_not_trained_on(quadriga, gpt2, tmp_path):
    rows = pairs(10)
    flags = {"model_name_or_path": gpt2, "learning_rate": 0.01, "num_train_epochs": 1}
    split = quadriga(
        "train",
        train_file=write_pairs(tmp_path / "a.jsonl", rows),
        validation_split_percentage=20,
        **flags,
    )
    flags |= {"train_file": write_pairs(tmp_path / "b.jsonl", rows[2:])}
    named = quadriga("train", validation_file=write_pairs(tmp_path / "c.jsonl", rows[:2]), **flags)
    assert split.results["eval_loss"] == named.results["eval_loss"]
    flags |= {"train_file": tmp_path / "a.jsonl", "do_train": False}
    assert quadriga("train", validation_split_percentage=20, **flags).results["eval_samples"] == 2


def test_a_pipe_trains_as_its_file_does_when_streamed(quadriga, gpt2, tmp_path):
    file = write_pairs(tmp_path / "a.jsonl", pairs(6))
    flags = {"model_name_or_path": gpt2, "max_steps": 5, "global_batch_size": 4, "logging_steps": 1}
    streamed = quadriga("train", train_file=file, streaming=True, **flags)
    with subprocess.Popen(["cat", file], stdout=subprocess.PIPE) as writer:
        piped = quadriga("train", train_file="-", stdin=writer.stdout, devices="cpu,cpu", **flags)
    assert len(piped.history("loss")) == 5
    assert piped.history("loss") == pytest.approx(streamed.history("loss"), 1e-5)


def test_the_lowest_perplexity_is_the_best(quadriga, gpt2, tmp_path):
    file = write_pairs(tmp_path / "a.jsonl", pairs(4))
    flags = {
        "train_file": file,
        "validation_file": file,
        "eval_strategy": "epoch",
        "learning_rate": 0.01,
    }
    run = quadriga("train", model_name_or_path=gpt2, metric_for_best_model="perplexity", **flags)
    assert run.json("trainer_state.json")["best_metric"] == min(run.history("eval_perplexity"))
