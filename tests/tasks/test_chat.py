"""Conversations through chat templates, against transformers."""

import json
import shutil
import signal
import subprocess

import pytest
import torch
from datasets import Dataset
from transformers import AutoTokenizer

from tests.support.chats import CHATML, CHATS, TEMPLATES, chat, log_probabilities, untagged
from tests.support.runs import GRADIENT_FLAGS, assert_gone, assert_same_tensors
from tests.support.text_reference import TextReference, log_probabilities_of, texts_of
from tests.support.texts import small_writer, write_records

SCORES = {"predict_with_generate": False, "return_logits": True}
PLAIN = untagged(CHATML)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Without a template."""
    folder = tmp_path_factory.mktemp("base") / "m"
    return small_writer(folder, "qwen3", dropout=0, max_position_embeddings=600)


@pytest.fixture
def model(base, tmp_path):
    folder = shutil.copytree(base, tmp_path / "model")
    (folder / "chat_template.jinja").write_text(PLAIN)
    return folder


@pytest.fixture
def chats(tmp_path):
    return write_records(tmp_path / "chats.jsonl", CHATS)


def configure(folder, **settings):
    file = folder / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def assert_scores(run, folder, records, template, **more):
    with torch.no_grad():
        expected = log_probabilities(TextReference(folder), records, template, **more)
    torch.testing.assert_close(log_probabilities_of(run), expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("kind", TEMPLATES)
def test_the_loss_is_on_the_assistants_turns_and_their_ends(quadriga, base, chats, tmp_path, kind):
    folder = base
    if kind == "instruct":  # SentencePiece, whose start token the template writes
        folder = small_writer(tmp_path / "llama", "llama", max_position_embeddings=600)
    file = tmp_path / "template.jinja"
    file.write_text(untagged(TEMPLATES[kind]))
    flags = {"test_file": chats, "chat_template": file, **SCORES}
    run = quadriga("predict", model_name_or_path=folder, **flags)
    assert_scores(run, folder, CHATS, TEMPLATES[kind])
    assert "warning" not in run.log


@pytest.mark.parametrize(
    "closing",
    ["<|im_end|>{% endgeneration %}{{ '\n' }}", "{% endgeneration %}<|im_end|>{{ '\n' }}"]
    + ["<|im_end|>{{ '\n' }}{% endgeneration %}"],
)
def test_generation_tags_choose_turns_which_end_at_the_end_token(quadriga, model, chats, closing):
    def template(closing):
        return (
            "{% for m in messages %}<|im_start|>{% if loop.last %}{% generation %}{{ m.content }}"
            + closing
            + "{% else %}{{ m.content }}<|im_end|>{% endif %}{% endfor %}"
        )

    (model / "chat_template.jinja").write_text(template(closing))
    run = quadriga("predict", model_name_or_path=model, test_file=chats, **SCORES)
    assert_scores(run, model, CHATS, template("<|im_end|>{% endgeneration %}"))


def test_a_published_model(quadriga, tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    records = [CHATS[1], chat("What is the capital of France?", "Paris.")]
    file = write_records(tmp_path / "a.jsonl", records)
    flags = {"return_logits": True, "max_new_tokens": 12}
    run = quadriga("predict", model_name_or_path=name, test_file=file, **flags)

    reference = TextReference(name)
    tokenizer, expected = reference.tokenizer, []
    for messages in (record["messages"] for record in records):
        ids = torch.tensor(tokenizer.apply_chat_template(messages).input_ids)
        with torch.no_grad():
            each = reference.model(ids[None]).logits[0, :-1].log_softmax(1).gather(1, ids[1:, None])
        for turn in (i for i, message in enumerate(messages) if message["role"] == "assistant"):
            prompt = tokenizer.apply_chat_template(messages[:turn], add_generation_prompt=True)
            start = len(prompt.input_ids)
            # A space that opens the answer shares a token with the prompt's line break.
            start -= ids[start - 1].item() != prompt.input_ids[-1]
            end = ids.tolist().index(tokenizer.eos_token_id, start)
            expected.append(each[start - 1 : end, 0])
    torch.testing.assert_close(log_probabilities_of(run), torch.cat(expected), atol=1e-3, rtol=0)
    output = reference.model.generate(torch.tensor([prompt.input_ids]), max_new_tokens=12)
    assert texts_of(run)[1] == tokenizer.decode(output[0, start:], skip_special_tokens=True)
    assert "Paris" in texts_of(run)[1]


def test_gradients_from_a_pipe_on_two_workers(quadriga, model, chats):
    flags = {"train_file": "-", "devices": "cpu,cpu", "global_batch_size": len(CHATS)}
    with subprocess.Popen(["cat", chats], stdout=subprocess.PIPE) as writer:
        run = quadriga(
            "train", model_name_or_path=model, stdin=writer.stdout, **flags, **GRADIENT_FLAGS
        )
    reference = TextReference(model)
    (-log_probabilities(reference, CHATS, CHATML).mean()).backward()
    expected = {name: tensor.grad for name, tensor in reference.parameters.items()}
    assert_same_tensors(run.gradients(), expected, 1e-4)


def test_parquet_with_tools_as_text_and_a_column_of_its_own(quadriga, model, tmp_path):
    rows = [{"talk": row["messages"], "tools": json.dumps(row.get("tools"))} for row in CHATS]
    table = Dataset.from_list(rows)
    table.to_parquet(tmp_path / "a.parquet")
    flags = {"test_file": tmp_path / "a.parquet", "messages_column": "talk", **SCORES}
    run = quadriga("predict", model_name_or_path=model, **flags)
    stored = [{"messages": row["talk"], "tools": json.loads(row["tools"])} for row in table]
    assert_scores(run, model, stored, CHATML)


def test_named_templates_are_used_and_exported(quadriga, model, chats):
    sources = {"default": PLAIN, "tool_use": "Tools!" + PLAIN}
    tokenizer = AutoTokenizer.from_pretrained(model, chat_template=sources)
    tokenizer.chat_template = sources
    tokenizer.save_pretrained(model)
    flags = {"test_file": chats, "max_steps": 1, "learning_rate": 0, **SCORES}
    run = quadriga("train", model_name_or_path=model, train_file=chats, **flags)
    assert_scores(run, model, CHATS, "{% if tools %}Tools!{% endif %}" + CHATML)
    assert AutoTokenizer.from_pretrained(run.folder).chat_template == sources
    again = quadriga("predict", model_name_or_path=run.folder, test_file=chats, **SCORES)
    assert again.predictions == run.predictions


def test_the_export_answers_and_stops_at_the_turns_end(quadriga, base, tmp_path):
    """As from a base model, whose end token is another than the template's."""
    folder = shutil.copytree(base, tmp_path / "model")
    configure(folder, eos_token="<|endoftext|>")
    (folder / "generation_config.json").write_text("{}")
    (tmp_path / "t.jinja").write_text(PLAIN)
    records = [chat("Grass?", "green"), chat("Snow?", "white", "Coal?", "black")]
    file = write_records(tmp_path / "a.jsonl", records)
    flags = {"max_steps": 150, "learning_rate": 0.01, "predict_with_generate": True}
    flags |= {"train_file": file, "validation_file": file, "chat_template": tmp_path / "t.jinja"}
    run = quadriga("train", model_name_or_path=folder, save_strategy="no", **flags)
    assert run.results["eval_exact_match"] == 1

    questions = write_records(tmp_path / "q.jsonl", [chat("Snow?"), chat("Grass?")])
    answers = quadriga("predict", model_name_or_path=run.folder, test_file=questions)
    assert texts_of(answers) == ["white", "green"]
    assert "warning" not in answers.log

    export = TextReference(run.folder)
    prompt = export.tokenizer.apply_chat_template(
        chat("Snow?")["messages"], add_generation_prompt=True, return_tensors="pt"
    )
    output = export.model.generate(**prompt, max_new_tokens=20)[0, prompt.input_ids.shape[1] :]
    assert export.tokenizer.decode(output) == "white<|im_end|>"


def test_rows_that_are_cut_or_teach_nothing_are_counted(quadriga, model, tmp_path):
    records = [chat("a", "b"), chat("a", "b " * 60), chat("a " * 60, "b"), chat("a")]
    file = write_records(tmp_path / "a.jsonl", records)
    flags = {"train_file": file, "test_file": file, "block_size": 60, "learning_rate": 0, **SCORES}
    run = quadriga("train", model_name_or_path=model, **flags)
    assert (run.results["train_samples"], run.results["predict_samples"]) == (2, 4)
    assert "1 row cut to the --block_size of 60 tokens (first at line 2)" in run.log
    assert "1 row not in the loss, since the prompt fills the --block_size" in run.log
    assert "1 row not in the loss, for having no assistant turn (first at line 4)" in run.log
    with torch.no_grad():
        expected = log_probabilities(TextReference(model), records, CHATML, block_size=60)
    found = [x for line in run.predictions for x in line.get("log_probabilities", [])]
    torch.testing.assert_close(torch.tensor(found), expected, atol=1e-4, rtol=1e-5)


def test_a_template_without_an_end_token_is_reported(quadriga, model, tmp_path):
    template = (
        "{{ strftime_now('%Y') }}{{ greeting }}{% for m in messages %}{{ m.role }}:"
        "{% if m.role == 'assistant' %}{% generation %} {{ m.content }}{% endgeneration %}"
        "{% else %} {{ m.content }}{% endif %}{{ '\n' }}{% endfor %}"
        "{% if add_generation_prompt %}assistant:{% endif %}"
    )
    (model / "chat_template.jinja").write_text(untagged(template))
    record = chat("a", "b", "c", "d") | {"chat_template_kwargs": {"greeting": "Hello"}}
    file = write_records(tmp_path / "a.jsonl", [record])
    run = quadriga("predict", model_name_or_path=model, test_file=file, **SCORES)
    assert_scores(run, model, [record], template.replace("{{ greeting }}", "Hello"))
    assert "generation will not stop there" in run.log
    assert "1 row with a turn that has no end token" in run.log


@pytest.mark.parametrize(
    ("template", "record", "message"),
    [
        (None, CHATS[0], "has no chat template"),
        ("\n{% if %}", CHATS[0], "not valid Jinja, at its line 2"),
        ("{{ raise_exception('Roles must alternate') }}", CHATS[0], "a.jsonl:1: the chat template"),
        ("{{ messages.__class__.__mro__ }}", CHATS[0], "is unsafe"),
        (PLAIN, {"messages": []}, 'a.jsonl:1: "messages" has no messages'),
        (PLAIN, {"messages": "Hi"}, 'a.jsonl:1: expected a list under "messages", found "Hi"'),
        (
            PLAIN,
            {"messages": [{"from": "gpt", "value": "Hi"}]},
            "a message with a role and content",
        ),
    ],
    ids="absent syntax raised sandbox empty text roles".split(),
)
def test_refusals(quadriga, model, tmp_path, template, record, message):
    (model / "chat_template.jinja").unlink()
    configure(model, chat_template=template)
    file = write_records(tmp_path / "a.jsonl", [record])
    assert message in quadriga("evaluate", 2, model_name_or_path=model, validation_file=file).log


def test_the_helper_outlasts_a_stop_signal_and_not_its_parent(quadriga, model, chats):
    flags = {"train_file": chats, "streaming": True, "max_steps": 10**6, "logging_steps": 1}
    flags |= {"model_name_or_path": model, "shuffle_buffer_size": 2}
    running = quadriga.start("train", **flags).wait_for("loss")
    family = running.family
    assert len(family) == 2
    for process in reversed(family):  # as from a terminal, or a scheduler
        process.send_signal(signal.SIGINT)
    stopped = running.finish(128 + signal.SIGINT)
    assert stopped.checkpoints and "Traceback" not in stopped.log
    assert_gone(family)

    resumed = quadriga.start("train", output_dir=stopped.folder, **flags).wait_for("loss")
    assert "Resuming" in resumed.log
    family = resumed.family
    resumed.process.kill()
    assert_gone(family)
