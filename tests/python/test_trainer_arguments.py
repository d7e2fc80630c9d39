"""Each argument works, is reported to have no effect, or is refused by name."""

import pytest

from quadriga import Trainer, UserError
from tests.support.own_models import Tagger, pad, token_rows
from tests.support.plain_loop import RATE, arguments, history


def train(folder, kind=Trainer, model=None, rows=None, **settings):
    trainer = kind(
        model=model or Tagger(),
        args=arguments(folder, **{"num_train_epochs": 1} | settings),
        train_dataset=token_rows(8) if rows is None else rows,
        data_collator=pad,
    )
    trainer.train()
    return trainer


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"learning_rat": 0.1}, "learning_rate"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"loss_reduction": "mean"}, "shifted_labels"),
        ({"dataloader_drop_last": True}, "dataloader_drop_last"),
        ({"neftune_noise_alpha": 5}, "neftune_noise_alpha"),
        ({"devices": "cuda:7"}, "cuda:7"),
        ({"eval_strategy": "epoch"}, "eval_dataset"),
    ],
    ids=str,
)
def test_refused(tmp_path, settings, named):
    with pytest.raises(UserError, match=named):
        train(tmp_path, **settings)


def test_without_effect(tmp_path, capsys):
    train(tmp_path, dataloader_num_workers=4)
    assert "dataloader_num_workers" in capsys.readouterr().err


def test_a_module_is_not_split(tmp_path, capsys):
    assert train(tmp_path, strategy="pipeline", devices="cpu,cpu").state.global_step > 0
    assert "This module is one block" in capsys.readouterr().err


def test_the_batch_is_that_of_transformers(tmp_path):
    trainer = train(tmp_path, rows=token_rows(17), gradient_accumulation_steps=2, devices="cpu,cpu")
    assert trainer.state.global_step == 3


def test_a_name_of_version_4(tmp_path):
    rates = history(train(tmp_path, warmup_ratio=0.5))["learning_rate"]
    assert rates == pytest.approx([0, RATE / 2, RATE, RATE / 2])


@pytest.mark.parametrize("method", ["training_step", "get_train_dataloader", "prediction_step"])
def test_an_override_that_would_never_be_called(tmp_path, method):
    kind = type("Custom", (Trainer,), {method: lambda *_, **__: None})
    with pytest.raises(UserError, match=method):
        train(tmp_path, kind)


def test_a_model_without_a_loss(tmp_path):
    class Scorer(Tagger):
        def forward(self, input_ids, attention_mask, labels):
            return {"logits": self.scores(input_ids)}

    with pytest.raises(UserError, match="loss"):
        train(tmp_path, model=Scorer())


def test_no_examples(tmp_path):
    with pytest.raises(UserError, match="no examples"):
        train(tmp_path, rows=[])
