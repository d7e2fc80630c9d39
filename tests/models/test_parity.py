"""Each family against a plain PyTorch loop over transformers, with dropout off."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForTokenClassification

from tests.support.reference import Reference, add_random_crf
from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors, determined
from tests.support.samples import (
    CHECKPOINTS,
    LABELS,
    copy_tokenizer,
    dropout_settings,
    label_settings,
    sentences,
    small_model,
    write_conll,
)

TOLERANCE = 1e-4
ROWS = sentences(8, seed=3)


def assert_same_logits(run, reference):
    with torch.no_grad():
        expected = torch.cat(reference.logits(ROWS))
    found = torch.tensor([word for line in run.predictions for word in line["logits"]])
    assert_same_tensors({"logits": found}, {"logits": expected}, TOLERANCE)


def check_parity(quadriga, model, learning_rate, crf=False, smoothing=0.0, env=None):
    if crf:
        add_random_crf(model, len(LABELS))
    data = write_conll(quadriga.scratch / "data.conll", ROWS)
    byte_level = AutoConfig.from_pretrained(model).model_type == "roberta"
    spacing = {"add_prefix_space": True} if byte_level else {}
    reference = Reference(model, crf, smoothing, **spacing)
    common = {"model_name_or_path": model, "crf": crf, "env": env}
    common |= {"label_smoothing_factor": smoothing}

    outputs = quadriga("predict", test_file=data, return_logits=True, **common)
    assert_same_logits(outputs, reference)
    assert outputs.results["predict_loss"] == pytest.approx(reference.loss(ROWS).item(), TOLERANCE)

    common |= {"train_file": data, "global_batch_size": len(ROWS)}
    first_step = quadriga("train", **common, **GRADIENT_FLAGS)
    assert_same_tensors(first_step.gradients(), reference.gradients(ROWS), TOLERANCE)

    settings = {"learning_rate": learning_rate, "weight_decay": 0.1, "warmup_steps": 2}
    common |= {"test_file": data, "return_logits": True, "save_strategy": "no"}
    trained = quadriga("train", max_steps=10, logging_steps=1, **common, **settings)
    losses, norms = reference.train(ROWS, 10, **settings)
    assert losses[-1] < 0.9 * losses[0]
    assert trained.history("loss") == pytest.approx(losses, TOLERANCE)
    assert trained.history("grad_norm") == pytest.approx(norms, TOLERANCE)
    weights = {name: value.detach() for name, value in reference.parameters.items()}
    assert_same_tensors(determined(trained.weights), determined(weights), TOLERANCE)

    # The export loads as it is, tokenizer included, and is the model that was trained.
    exported = Reference(trained.folder, crf)
    assert list(exported.model.config.id2label.values()) == LABELS
    assert_same_logits(trained, exported)


@pytest.mark.parametrize("crf", [False, True], ids=["linear", "crf"])
@pytest.mark.parametrize("family", CHECKPOINTS)
def test_family(quadriga, tmp_path, family, crf):
    check_parity(quadriga, small_model(tmp_path / "m", family, 0.0, LABELS), 1e-2, crf)


@pytest.mark.parametrize("capability", ["avx2", "default"])
def test_other_kernels(quadriga, tmp_path, capability):
    model = small_model(tmp_path / "m", "bert", 0.0, LABELS)
    check_parity(quadriga, model, 1e-2, crf=True, env={"ATEN_CPU_CAPABILITY": capability})


@pytest.mark.parametrize("activation", ["gelu_new", "relu", "silu"])
def test_activations_and_label_smoothing(quadriga, tmp_path, activation):
    model = small_model(tmp_path / "m", "bert", 0.0, LABELS, hidden_act=activation)
    check_parity(quadriga, model, 1e-2, smoothing=0.1)


def test_sinusoidal_positions(quadriga, tmp_path):
    model = small_model(tmp_path / "m", "distilbert", 0.0, LABELS, sinusoidal_pos_embds=True)
    check_parity(quadriga, model, 1e-2)


@pytest.mark.parametrize(
    "checkpoint",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        *(pytest.param(name, marks=pytest.mark.large) for name in CHECKPOINTS.values()),
    ],
)
def test_published_weights(quadriga, tmp_path, checkpoint):
    torch.manual_seed(0)
    settings = dropout_settings(AutoConfig.from_pretrained(checkpoint).model_type, 0.0)
    model = AutoModelForTokenClassification.from_pretrained(
        checkpoint, **settings, **label_settings(LABELS)
    )
    model.save_pretrained(tmp_path / "m")
    copy_tokenizer(checkpoint, tmp_path / "m")
    check_parity(quadriga, tmp_path / "m", 2e-5, crf=True)
