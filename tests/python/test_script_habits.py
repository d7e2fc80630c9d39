"""Things that scripts for transformers' Trainer do, and rely on."""

import copy
import json

import numpy as np
import pytest
import torch
import transformers
from quadriga._data import default_collator
from torch import nn

from quadriga import Trainer, TrainingArguments, UserError
from tests.support.own_models import VOCABULARY, InOrder, Tagger, pad, token_rows
from tests.support.plain_loop import (
    STEPS,
    arguments,
    assert_same_history,
    history,
    plain_loop,
    train_both,
    whole_set,
)

ROWS = token_rows()


def tiny_llama(kind=transformers.LlamaForCausalLM, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    return kind(
        transformers.LlamaConfig(vocab_size=VOCABULARY, num_hidden_layers=1, **sizes, **settings)
    )


def test_a_users_loss_sees_the_batches_that_were_asked_for(tmp_path):
    """Unless grouping is asked for: a term may be switched on after the trial."""
    rows = [{key: row[key] * (1 if i % 2 else 40) for key in row} for i, row in enumerate(ROWS)]
    sizes = {}
    for groups in (False, True):
        model, seen = Tagger(), []
        model.embedding.register_forward_pre_hook(
            lambda _, ids, seen=seen: seen.append(len(ids[0]))
        )
        args = arguments(
            tmp_path, per_device_train_batch_size=7, max_steps=1, group_by_length=groups
        )
        Trainer(model, args, pad, InOrder(rows)).train()
        sizes[groups] = seen[-1]
    assert sizes[False] == 7 > sizes[True]


def test_a_second_train_keeps_the_firsts_checkpoints(tmp_path):
    trainer = Trainer(Tagger(), whole_set(tmp_path, ROWS, save_strategy="epoch"), pad, ROWS)
    trainer.train()
    first = (tmp_path / "checkpoint-3" / "model.safetensors").read_bytes()
    trainer.train()
    assert (tmp_path / "earlier-1" / "checkpoint-3" / "model.safetensors").read_bytes() == first
    assert (tmp_path / "checkpoint-3" / "model.safetensors").read_bytes() != first


def test_logits_are_not_taken_for_a_loss(tmp_path):
    class Scorer(Tagger):
        def forward(self, input_ids, attention_mask, labels):
            return self.scores(input_ids)

    with pytest.raises(UserError, match="no loss"):
        Trainer(Scorer(), arguments(tmp_path), pad, ROWS).train()


def test_empty_texts_and_a_pad_token_given_after_loading_stay_on_the_tuned_path(tmp_path):
    model = tiny_llama()
    model.config.pad_token_id = ROWS[0]["input_ids"][0]
    rows = [row | {"labels": row["input_ids"]} for row in ROWS]
    rows += [dict.fromkeys(rows[0], [])] * 2
    assert train_both(tmp_path, model, rows, micro_batch_tokens=1).on_tuned_path


def test_the_kind_of_classification_is_saved(tmp_path):
    model = tiny_llama(transformers.LlamaForSequenceClassification, pad_token_id=1)
    rows = [row | {"labels": (1.0, 0.0)} for row in ROWS]
    trainer = Trainer(model, whole_set(tmp_path, rows, save_strategy="steps"), pad, rows)
    trainer.train()
    config = json.loads((tmp_path / "checkpoint-3" / "config.json").read_text())
    assert trainer.on_tuned_path
    assert config["problem_type"] == "multi_label_classification"
    assert config["architectures"] == ["LlamaForSequenceClassification"]


def test_overrides_that_build_on_the_base(tmp_path):
    class Arguments(TrainingArguments):
        def __init__(self, *args, alpha, **keywords):
            super().__init__(*args, **keywords)
            self.alpha = alpha

    class Custom(Trainer):
        def create_optimizer(self):
            super().create_optimizer()
            self.optimizer.register_step_post_hook(lambda *_: steps.append(self.args.alpha))

        def save_model(self, output_dir=None, _internal_call=False):
            super().save_model(output_dir, _internal_call)
            torch.save(self.args.alpha, f"{output_dir}/alpha.pt")

    model, steps = Tagger(), []
    expected = plain_loop(copy.deepcopy(model), [pad(ROWS)] * STEPS)
    settings = json.loads(whole_set(tmp_path, ROWS, save_strategy="epoch").keywords())
    trainer = Custom(model, Arguments(alpha=0.5, **settings), pad, ROWS)
    trainer.train()
    trainer.train(resume_from_checkpoint=tmp_path / "checkpoint-2")
    assert_same_history(history(trainer), expected)
    assert steps == [0.5] * (STEPS + 1)
    assert torch.load(tmp_path / "checkpoint-3" / "alpha.pt") == 0.5


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weight_norm_on_two_devices(tmp_path):
    histories = []
    for devices in ("cpu", "cpu,cpu"):
        model = Tagger()
        nn.utils.weight_norm(model.head)
        trainer = Trainer(model, whole_set(tmp_path, ROWS, devices=devices), pad, ROWS)
        trainer.train()
        histories.append(history(trainer))
    assert_same_history(*histories)


@pytest.mark.parametrize(
    ("label", "dtype"),
    [(np.int32(1), torch.long), (True, torch.long), (np.float64(1), torch.float)],
)
def test_labels_get_the_types_that_losses_take(label, dtype):
    assert default_collator([{"label": label}] * 2)["labels"].dtype == dtype
