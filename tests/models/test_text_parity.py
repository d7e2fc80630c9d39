"""Each family that writes text against transformers, with dropout off."""

import json

import pytest
import torch
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoTokenizer

from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors, determined
from tests.support.text_reference import TextReference, log_probabilities_of, texts_of
from tests.support.texts import (
    FAMILIES,
    class_for,
    pairs,
    small_writer,
    task_flags,
    with_dropout,
    write_pairs,
)

TOLERANCE = 1e-4
ROWS = pairs(5, seed=3)
SOURCES = [source for source, _ in ROWS]
CODES = {
    "mbart": {"src_lang": "en_XX", "tgt_lang": "de_DE"},
    "mbart-50": {"src_lang": "en_XX", "tgt_lang": "de_DE"},
    "m2m100": {"src_lang": "en", "tgt_lang": "de"},
    "nllb": {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"},
}


def assert_same_outputs(run, reference):
    expected = reference.log_probabilities(ROWS)
    torch.testing.assert_close(log_probabilities_of(run), expected, rtol=TOLERANCE, atol=TOLERANCE)


def check_outputs(quadriga, reference, common):
    data = write_pairs(quadriga.scratch / "data.jsonl", ROWS)
    run = quadriga("predict", test_file=data, return_logits=True, max_new_tokens=9, **common)
    assert_same_outputs(run, reference)
    assert run.results["predict_loss"] == pytest.approx(reference.loss(ROWS).item(), TOLERANCE)
    return run


def check_gradients(quadriga, reference, common):
    data = write_pairs(quadriga.scratch / "data.jsonl", ROWS)
    run = quadriga(
        "train", train_file=data, global_batch_size=len(ROWS), **common, **GRADIENT_FLAGS
    )
    assert_same_tensors(run.gradients(), reference.gradients(ROWS), TOLERANCE)


def check_parity(quadriga, model, learning_rate, codes=None, smoothing=0.0, env=None):
    reference = TextReference(model, smoothing, **codes or {})
    common = task_flags(model) | {"label_smoothing_factor": smoothing, "env": env}
    check_outputs(quadriga, reference, common)
    check_gradients(quadriga, reference, common)

    data = quadriga.scratch / "data.jsonl"
    settings = {"learning_rate": learning_rate, "weight_decay": 0.1, "warmup_steps": 2}
    common |= {"train_file": data, "global_batch_size": len(ROWS), "save_strategy": "no"}
    common |= {"test_file": data, "return_logits": True, "max_new_tokens": 9}
    trained = quadriga("train", max_steps=10, logging_steps=1, **common, **settings)
    losses, norms = reference.train(ROWS, 10, **settings)
    assert losses[-1] < 0.95 * losses[0]
    assert trained.history("loss") == pytest.approx(losses, TOLERANCE)
    assert trained.history("grad_norm") == pytest.approx(norms, TOLERANCE)
    weights = {name: value.detach() for name, value in reference.parameters.items()}
    found = {name: value for name, value in trained.weights.items() if name != "final_logits_bias"}
    assert_same_tensors(determined(found), determined(weights), TOLERANCE)

    # The export loads as it is, with its tokenizer, its languages and its settings for generation.
    exported = TextReference(trained.folder)
    assert_same_outputs(trained, exported)
    assert texts_of(trained) == exported.generate(SOURCES, max_new_tokens=9)
    search = {"max_new_tokens": 9, "num_beams": 3, "no_repeat_ngram_size": 2}
    beams = quadriga(
        "predict", model_name_or_path=trained.folder, test_file=data, env=env, **search
    )
    assert texts_of(beams) == exported.generate(SOURCES, **search)


@pytest.mark.parametrize("family", FAMILIES)
def test_family(quadriga, tmp_path, family):
    check_parity(quadriga, small_writer(tmp_path / "m", family, 0.0), 1e-2, CODES.get(family))


@pytest.mark.parametrize("family", ["t5-1.1", "marian", "qwen2"])
def test_the_twins_and_label_smoothing(quadriga, tmp_path, family):
    model = small_writer(tmp_path / "m", family, 0.0)
    check_parity(quadriga, model, 1e-2, smoothing=0.1, env={"ATEN_CPU_CAPABILITY": "default"})


def rope(kind, **settings):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 50.0, "factor": 4.0} | settings}


SHORT = {"original_max_position_embeddings": 75}


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("llama", rope("linear")),
        ("llama", rope("dynamic")),
        ("llama", rope("llama3", low_freq_factor=1.0, high_freq_factor=6.0, **SHORT)),
        ("llama", rope("yarn", beta_fast=8, **SHORT)),
        ("llama", {"attention_bias": True, "mlp_bias": True, "pad_token_id": 2}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "tie_word_embeddings": False}),
        ("gpt2", {"scale_attn_weights": False, "n_inner": 20}),
    ],
)
def test_settings_that_change_the_maths(quadriga, tmp_path, family, changes):
    model = small_writer(tmp_path / "m", family, 0.0, **changes)
    check_gradients(quadriga, TextReference(model), task_flags(model))


def test_rope_as_version_4_wrote_it(quadriga, tmp_path):
    model = small_writer(tmp_path / "m", "llama", 0.0)
    config = json.loads((model / "config.json").read_text())
    del config["rope_parameters"]
    config |= {"rope_theta": 70.0, "rope_scaling": {"type": "linear", "factor": 2.0}}
    (model / "config.json").write_text(json.dumps(config))
    check_outputs(quadriga, TextReference(model), task_flags(model))


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("llama", {"model_type": "mamba"}),
        ("llama", {"rope_scaling": {"rope_type": "longrope"}}),
        ("llama", {"partial_rotary_factor": 0.5}),
        ("llama", {"is_causal": False}),
        ("llama", {"hidden_act": "mish"}),
        ("marian", {"share_encoder_decoder_embeddings": False}),
        ("t5", {"dense_act_fn": "mish"}),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(quadriga, tmp_path, family, changes):
    model = small_writer(tmp_path / "m", family)
    flags = task_flags(model) | {"test_file": write_pairs(tmp_path / "data.jsonl", ROWS)}
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | changes))
    ((key, value),) = changes.items()
    log = quadriga("predict", status=2, **flags).log
    assert "is not implemented" in log
    assert key in log or str(value.get("rope_type") if isinstance(value, dict) else value) in log


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sixteen_bit_pickles_with_every_tied_copy(quadriga, tmp_path, dtype):
    model = small_writer(tmp_path / "m", "mbart", 0.0)
    torch.save(TextReference(model).model.to(dtype).state_dict(), model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()
    run = check_outputs(quadriga, TextReference(model, **CODES["mbart"]), task_flags(model))
    assert "Not used" not in run.log


@pytest.mark.large
@pytest.mark.parametrize(
    "checkpoint",
    [
        "google-t5/t5-small",
        "google/flan-t5-small",
        "distilbert/distilgpt2",
        "HuggingFaceTB/SmolLM2-135M",
    ],
)
def test_published_weights(quadriga, tmp_path, checkpoint):
    config = with_dropout(AutoConfig.from_pretrained(checkpoint), 0.0)
    class_for(config).from_pretrained(checkpoint, config=config).save_pretrained(tmp_path / "m")
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(tmp_path / "m")
    check_parity(quadriga, tmp_path / "m", 5e-5)


@pytest.mark.large
def test_outputs_of_bart_large_cnn(quadriga):
    model = snapshot_download("facebook/bart-large-cnn", allow_patterns=["*.json", "*.safetensors"])
    reference = TextReference(model)
    run = check_outputs(quadriga, reference, {"model_name_or_path": model})
    assert texts_of(run) == reference.generate(SOURCES, max_new_tokens=9)
