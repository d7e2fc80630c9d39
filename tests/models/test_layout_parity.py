"""The layout models against a plain PyTorch loop over transformers, with dropout off."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from tests.support import forms
from tests.support.layout_models import SEEING, LinkReference, TagReference, small_layout_model
from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors
from tests.support.samples import dropout_settings, label_settings

TOLERANCE = 1e-4
PAGES = forms.pages(3)


def assert_same_logits(run, reference):
    found = [
        row
        for line in run.predictions
        for row in line.get("logits") or [pair["logits"] for pair in line["pairs"]]
    ]
    with torch.no_grad():
        expected = reference.logits(PAGES)
    assert_same_tensors({"logits": torch.tensor(found)}, {"logits": expected}, TOLERANCE)


def check_parity(quadriga, model, oracle=TagReference, learning_rate=1e-3, steps=4):
    data = forms.write_funsd(quadriga.scratch / "data", PAGES)
    reference = oracle(model)
    flags = {"model_name_or_path": model, "train_file": data, "global_batch_size": len(PAGES)}
    first_step = quadriga("train", **flags, **GRADIENT_FLAGS)
    assert "Not used from the checkpoint" not in first_step.log
    found = {name: value for name, value in first_step.gradients().items() if value.any()}
    assert_same_tensors(found, reference.gradients(PAGES), TOLERANCE)

    settings = {"learning_rate": learning_rate, "weight_decay": 0.1, "warmup_steps": 1}
    flags |= {"test_file": data, "return_logits": True, "save_strategy": "no"}
    trained = quadriga("train", max_steps=steps, logging_steps=1, **flags, **settings)
    losses, norms = reference.train(PAGES, steps, **settings)
    assert losses[-1] < losses[0]
    assert trained.history("loss") == pytest.approx(losses, TOLERANCE)
    assert trained.history("grad_norm") == pytest.approx(norms, TOLERANCE)
    # The export loads as it is, tokenizer included, and is the model that was trained.
    assert_same_logits(trained, oracle(trained.folder))


@pytest.mark.parametrize("family", ["layoutlm", "layoutlmv2", "layoutxlm"])
def test_entities(quadriga, tmp_path, family):
    check_parity(quadriga, small_layout_model(tmp_path / "m", family, 0.0, head=True))


def test_relations(quadriga, tmp_path):
    model = small_layout_model(tmp_path / "m", "layoutlm", 0.0, initializer_range=0.2)
    data = forms.write_funsd(tmp_path / "first", PAGES)
    flags = {"task": "relation-extraction", "link_geometry": False, "max_steps": 1}
    with_head = quadriga("train", model_name_or_path=model, train_file=data, **flags)
    check_parity(quadriga, with_head.folder, LinkReference)


def test_other_strides_and_a_grid_that_does_not_divide_the_image(quadriga, tmp_path):
    backbone = SEEING["detectron2_config_args"] | {"MODEL.RESNETS.STRIDE_IN_1X1": True}
    changes = {"detectron2_config_args": backbone, "image_feature_pool_shape": [3, 5, 8]}
    model = small_layout_model(tmp_path / "m", "layoutlmv2", head=True, **changes)
    data = forms.write_funsd(tmp_path / "data", PAGES)
    run = quadriga("predict", model_name_or_path=model, test_file=data, return_logits=True)
    assert_same_logits(run, TagReference(model))


def test_a_bert_with_new_layout_embeddings_is_a_layoutlm(quadriga, tmp_path):
    model = small_layout_model(tmp_path / "m", "bert", head=True)
    data = forms.write_funsd(tmp_path / "data", PAGES)
    flags = {"model_name_or_path": model, "train_file": data, "test_file": data}
    flags |= {"return_logits": True, "max_steps": 2}
    text_only = quadriga("train", **flags)
    assert_same_logits(text_only, TagReference(text_only.folder))

    run = quadriga("train", **flags, layout_embeddings=True)
    assert "New weights: layoutlm.embeddings.x_position_embeddings.weight" in run.log
    exported = TagReference(run.folder, lacks="pooler")
    assert type(exported.model).__name__ == "LayoutLMForTokenClassification"
    assert_same_logits(run, exported)


@pytest.mark.large
def test_published_layoutlm(quadriga, tmp_path):
    name = "microsoft/layoutlm-base-uncased"
    torch.manual_seed(0)
    settings = dropout_settings("layoutlm", 0.0) | label_settings(forms.TAGS)
    AutoModelForTokenClassification.from_pretrained(name, **settings).save_pretrained(
        tmp_path / "m"
    )
    AutoTokenizer.from_pretrained(name).save_pretrained(tmp_path / "m")
    check_parity(quadriga, tmp_path / "m", learning_rate=2e-5)


@pytest.mark.large
def test_the_whole_backbone(quadriga, tmp_path):
    """ResNeXt-101 32x8d with random weights.

    Rounding flips some of its many ReLUs, so that PyTorch's own fp32 gradients of the convolutions
    are over 1e-4 from those in fp64. Ours may be three times as far.
    """
    usual = AutoConfig.for_model("layoutlmv2")
    changes = {"detectron2_config_args": usual.detectron2_config_args}
    changes["image_feature_pool_shape"] = [7, 7, 256]
    model = small_layout_model(tmp_path / "m", "layoutlmv2", 0.0, head=True, **changes)
    data = forms.write_funsd(tmp_path / "data", PAGES)
    flags = {"train_file": data, "test_file": data, "return_logits": True, "learning_rate": 0}
    run = quadriga("train", model_name_or_path=model, **flags, **GRADIENT_FLAGS)
    reference = TagReference(model)
    assert_same_logits(run, reference)

    rounded = reference.gradients(PAGES)
    visual = reference.model.layoutlmv2.visual.double()
    visual.register_forward_pre_hook(lambda _, images: images[0].double())
    visual.register_forward_hook(lambda _, images, cells: cells.float())
    reference.parameters = {k: v for k, v in reference.model.named_parameters() if k in rounded}
    exact, found = reference.gradients(PAGES), run.gradients()
    deep = [name for name in exact if "bottom_up" in name]
    ours, theirs = (
        torch.stack([(gradients[name] - exact[name]).norm() for name in deep]).norm()
        for gradients in (found, rounded)
    )
    assert ours <= 3 * theirs
    rest = [name for name in exact if name not in deep]
    assert_same_tensors({k: found[k] for k in rest}, {k: exact[k] for k in rest}, TOLERANCE)
