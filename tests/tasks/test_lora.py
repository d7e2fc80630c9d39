"""LoRA against peft."""

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from tests.support.class_reference import ClassReference
from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors, sim
from tests.support.samples import LABELS, sentences, small_model
from tests.support.text_reference import TextReference, log_probabilities_of, texts_of
from tests.support.texts import pairs, small_writer, task_flags, write_pairs, write_records

ROWS = pairs(5, seed=2)
LORA = {"lora_r": 3, "lora_alpha": 12, "learning_rate": 0.02, "max_steps": 4}


@pytest.fixture
def data(tmp_path):
    return write_pairs(tmp_path / "a.jsonl", ROWS)


@pytest.mark.parametrize(
    ("family", "targets"),
    [("gpt2", None), ("t5-1.1", None), ("marian", "k_proj,fc2"), ("qwen3", "all-linear")],
)
def test_adapter_and_merged_weights(quadriga, tmp_path, data, family, targets):
    model = small_writer(tmp_path / "m", family, 0.0)
    flags = {"train_file": data, "test_file": data, "return_logits": True, "max_new_tokens": 6}
    new = task_flags(model) | LORA | {"lora_target_modules": targets}
    trained = quadriga("train", **flags, **new)
    assert all(".lora_" in name for name in trained.weights)

    adapted = PeftModel.from_pretrained(
        TextReference(model).model, trained.folder, is_trainable=True
    )
    reference = TextReference(trained.folder, model=adapted.eval())
    expected = reference.log_probabilities(ROWS)
    assert not torch.allclose(expected, TextReference(model).log_probabilities(ROWS), atol=0.01)
    torch.testing.assert_close(log_probabilities_of(trained), expected, rtol=1e-4, atol=1e-4)
    assert texts_of(trained) == reference.generate([row[0] for row in ROWS], max_new_tokens=6)

    further = quadriga(
        "train", model_name_or_path=trained.folder, train_file=data, **GRADIENT_FLAGS
    )
    gradients = {k.replace(".default", ""): v for k, v in reference.gradients(ROWS).items()}
    assert_same_tensors(further.gradients(), gradients, 1e-4)

    merged = quadriga("train", **flags, **new, merge_lora=True)
    assert not (merged.folder / "adapter_config.json").exists()
    found = TextReference(merged.folder).log_probabilities(ROWS)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_an_adapter_that_peft_wrote(quadriga, tmp_path, data):
    model = small_writer(tmp_path / "m", "llama", 0.0)
    settings = {"r": 4, "use_rslora": True, "init_lora_weights": False, "task_type": "CAUSAL_LM"}
    adapted = get_peft_model(
        TextReference(model).model, LoraConfig(target_modules=r".*1\.mlp\..*_proj", **settings)
    )
    adapted.save_pretrained(tmp_path / "adapter")
    run = quadriga("evaluate", model_name_or_path=tmp_path / "adapter", validation_file=data)
    expected = TextReference(model, model=adapted).loss(ROWS).item()
    assert run.results["eval_loss"] == pytest.approx(expected, 1e-5)

    for name, settings in {
        "use_dora": {"use_dora": True},
        "embed_tokens": {"target_modules": ["embed_tokens"]},
    }.items():
        get_peft_model(TextReference(model).model, LoraConfig(**settings)).save_pretrained(
            tmp_path / name
        )
        assert (
            name
            in quadriga("evaluate", 2, model_name_or_path=tmp_path / name, validation_file=data).log
        )


def test_tables_that_an_adapter_brings_are_kept_or_refused(quadriga, tmp_path, data):
    def adapter_on(family):
        base = TextReference(small_writer(tmp_path / family, family)).model
        base.get_input_embeddings().weight.data.mul_(3)
        folder = tmp_path / f"on-{family}"
        get_peft_model(base, LoraConfig()).save_pretrained(folder, save_embedding_layers=True)
        return folder

    flags = {"train_file": data, "validation_file": data, "max_steps": 1}
    trained = quadriga("train", model_name_or_path=adapter_on("llama"), **flags)
    again = quadriga("evaluate", model_name_or_path=trained.folder, validation_file=data)
    assert again.results["eval_loss"] == trained.results["eval_loss"]
    assert "tied" in quadriga("train", 2, model_name_or_path=adapter_on("qwen3"), **flags).log


@pytest.mark.parametrize("family", ["bert", "bert-tagger", "distilbert", "roberta"])
def test_a_new_head_is_in_the_adapter(quadriga, tmp_path, family):
    """A tagger's checkpoint has no pooler, so that is new too."""
    model = small_model(
        tmp_path / "m", family.split("-")[0], labels=LABELS if "-" in family else None
    )
    rows = [(source, i % 2) for i, (source, _) in enumerate(ROWS)]
    data = write_records(
        tmp_path / "a.jsonl", [{"text": text, "label": label} for text, label in rows]
    )
    flags = {"test_file": data, "return_logits": True}
    run = quadriga(
        "train",
        task="text-classification",
        model_name_or_path=model,
        train_file=data,
        **flags,
        **LORA,
    )
    base = AutoModelForSequenceClassification.from_pretrained(
        model, num_labels=2, ignore_mismatched_sizes=True
    )
    ClassReference(run.folder, PeftModel.from_pretrained(base, run.folder)).assert_logits(run, rows)
    assert (
        quadriga("predict", model_name_or_path=run.folder, **flags).predictions == run.predictions
    )


def test_a_tagger_with_a_crf(quadriga, tagging):
    flags = {"test_file": tagging["train_file"], "return_logits": True}
    run = quadriga("train", **tagging | LORA, crf=True, **flags)
    assert (
        quadriga("predict", model_name_or_path=run.folder, **flags).predictions == run.predictions
    )
    base = AutoModelForTokenClassification.from_pretrained(
        tagging["model_name_or_path"], num_labels=len(LABELS)
    )
    tokenizer = ClassReference(run.folder, base).tokenizer
    inputs = tokenizer(sentences(20)[0][0], is_split_into_words=True, return_tensors="pt")
    expected = PeftModel.from_pretrained(base, run.folder)(**inputs).logits[0, 1].tolist()
    assert run.predictions[0]["logits"][0] == pytest.approx(expected, abs=1e-4)


def test_resuming_is_exact_and_a_changed_base_is_refused(quadriga, tmp_path, data):
    model = small_writer(tmp_path / "m", "llama")
    flags = {
        "model_name_or_path": model,
        "train_file": data,
        "lora_dropout": 0.2,
        "save_steps": 2,
    } | LORA
    whole = quadriga("train", **flags)
    resumed = quadriga("train", **flags, resume_from_checkpoint=whole.folder / "checkpoint-2")
    assert_same_tensors(resumed.weights, whole.weights, 0)

    last = whole.folder / "checkpoint-4"
    merged = quadriga("train", **flags, resume_from_checkpoint=last, merge_lora=True)
    assert "model.norm.weight" in merged.weights

    other = small_writer(tmp_path / "other", "llama", initializer_range=0.5)
    (other / "model.safetensors").replace(model / "model.safetensors")
    refused = quadriga("evaluate", 2, model_name_or_path=whole.folder, validation_file=data)
    assert "was trained on other weights" in refused.log
    assert "adapter's base" in quadriga("train", 2, **flags, resume_from_checkpoint=last).log


def test_the_base_is_held_in_16_bits_and_merged_from_its_file(quadriga, tmp_path, data):
    model = small_writer(tmp_path / "m", "gpt2")
    flags = {
        "model_name_or_path": model,
        "train_file": data,
        "logging_steps": 1,
        "merge_lora": True,
    } | LORA
    full = quadriga("train", **flags, env=sim(1))
    half = quadriga("train", **flags, env=sim(1), bf16=True)
    assert half.history("loss") == pytest.approx(full.history("loss"), 1e-2)
    assert half.weights["transformer.wte.weight"].equal(full.weights["transformer.wte.weight"])
    held = [run.results["device_memory"][0]["resting_bytes"] for run in (half, full)]
    assert held[0] / held[1] == pytest.approx(0.5, 0.02)


def test_a_target_that_matches_nothing(quadriga, tmp_path, data):
    flags = {"model_name_or_path": small_writer(tmp_path / "m", "llama"), "train_file": data}
    log = quadriga("train", 2, **flags, lora_target_modules="q_proj,query").log
    assert '"query"' in log and "gate_proj" in log
