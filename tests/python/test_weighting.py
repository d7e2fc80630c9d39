"""A step is cut into pieces, whose losses must be weighted as the user's own loss implies."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from transformers import (
    AutoTokenizer,
    BertForMaskedLM,
    DataCollatorForLanguageModeling,
    TrainerCallback,
)

from quadriga import Trainer
from tests.support.own_models import NO_LABEL, InOrder, Tagger, chunks, pad, token_rows
from tests.support.plain_loop import (
    arguments,
    assert_same_history,
    assert_same_weights,
    history,
    plain_loop,
    train_both,
    whole_set,
)
from tests.support.samples import sentences
from tests.support.stock_models import bert_checkpoint


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu,cpu"])
@pytest.mark.parametrize("reduction", ["sum", "examples", "tokens", "labels", "shifted_labels"])
def test_found_with_no_flag(tmp_path, reduction, devices):
    trainer = train_both(tmp_path, Tagger(reduction), token_rows(), devices=devices)
    assert trainer.loss_reduction == reduction


def test_found_with_dropout_in_the_model(tmp_path):
    model, rows = Tagger("tokens"), token_rows()
    model.norm = nn.Sequential(model.norm, nn.Dropout(0.5))
    args = whole_set(tmp_path, rows)
    trainer = Trainer(model=model, args=args, train_dataset=rows, data_collator=pad)
    trainer.train()
    assert trainer.loss_reduction == "tokens"


def test_the_users_word_wins(tmp_path):
    """The model's loss is a mean over labels, so the sum of the examples' losses is another."""

    def summed(model, rows):
        return sum(model(**pad([row]))["loss"] for row in rows)

    rows = token_rows()
    args = whole_set(tmp_path, rows, loss_reduction="sum", per_device_train_batch_size=1)
    trainer = Trainer(model=Tagger(), args=args, train_dataset=rows, data_collator=pad)
    trainer.train()
    assert trainer.loss_reduction == "sum"
    assert_same_history(history(trainer), plain_loop(Tagger(), [rows] * 3, summed))


def test_a_piece_without_labels_adds_nothing(tmp_path):
    """Its own mean is 0 / 0."""
    rows = token_rows()
    rows[1]["labels"] = [NO_LABEL] * len(rows[1]["labels"])
    trainer = train_both(tmp_path, Tagger(), rows, per_device_train_batch_size=1)
    assert trainer.loss_reduction == "labels"


def test_more_workers_than_examples(tmp_path):
    trainer = train_both(tmp_path, Tagger(), token_rows(2), devices="cpu,cpu,cpu")
    assert len(trainer.predict(token_rows(1)).predictions) == 1


def test_no_piece_is_larger_than_asked(tmp_path):
    model, rows, sizes = Tagger(), token_rows(), []
    model.head.register_forward_hook(lambda _, __, logits: sizes.append(len(logits)))
    args = whole_set(tmp_path, rows, per_device_train_batch_size=3, loss_reduction="labels")
    Trainer(model=model, args=args, train_dataset=rows, data_collator=pad).train()
    assert max(sizes) <= 3


class Retriever(nn.Module):
    """The other passages of a batch are a query's negatives."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.encoder = nn.Linear(6, 4)

    def forward(self, query, passage):
        scores = self.encoder(query) @ self.encoder(passage).T
        return -scores.log_softmax(1).diagonal().mean()


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_in_batch_negatives_keep_their_batches(tmp_path, capsys, devices):
    def averaged(model, rows):
        return torch.stack([model(**pad(piece)) for piece in chunks(rows, 3)]).mean()

    torch.manual_seed(1)
    rows = [{"query": a, "passage": b} for a, b in torch.randn(27, 2, 6).tolist()]
    sizes = {"per_device_train_batch_size": 3, "global_batch_size": 9}
    args = arguments(tmp_path, **sizes, max_steps=3, devices=devices)
    trainer = Trainer(model=Retriever(), args=args, train_dataset=InOrder(rows), data_collator=pad)
    trainer.train()
    assert trainer.loss_reduction == "batch"
    assert "loss_reduction" in capsys.readouterr().err
    assert_same_history(history(trainer), plain_loop(Retriever(), chunks(rows, 9), averaged))


class Watcher(TrainerCallback):
    """Keeps the rows that a model on one device is given in each step."""

    def __init__(self, model):
        self.steps, self.current = [], []
        model.register_forward_pre_hook(lambda _, __, batch: self.see(batch), with_kwargs=True)

    def see(self, batch):
        keys = ("input_ids", "attention_mask", "labels")
        for index, length in enumerate(batch["attention_mask"].sum(1)):
            self.current.append({key: batch[key][index, :length].tolist() for key in keys})

    def on_step_begin(self, args, state, control, **_):
        self.current = []

    def on_step_end(self, args, state, control, **_):
        self.steps.append(list(self.current))


def test_random_masks_are_counted_as_they_fall(tmp_path):
    folder = bert_checkpoint(tmp_path / "bert", dropout=0.0)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    rows = [dict(tokenizer(" ".join(words))) for words, _ in sentences(6, most_parts=5)]
    model = BertForMaskedLM.from_pretrained(folder)
    reference = copy.deepcopy(model)
    watcher = Watcher(model)
    trainer = Trainer(
        model=model,
        args=whole_set(tmp_path / "out", rows),
        train_dataset=rows,
        data_collator=DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.4),
        callbacks=[watcher],
    )
    trainer.train()
    assert trainer.loss_reduction == "labels"
    assert [len(step) for step in watcher.steps] == [6, 6, 6]
    assert sorted(map(str, watcher.steps[0])) != sorted(map(str, watcher.steps[1]))
    assert_same_history(history(trainer), plain_loop(reference, list(map(pad, watcher.steps))))


def test_shuffled_epochs_are_the_same_on_any_devices(tmp_path):
    def train(model, name, **settings):
        args = arguments(tmp_path / name, num_train_epochs=2, **settings)
        return Trainer(model=model, args=args, train_dataset=rows, data_collator=pad)

    rows, watched = token_rows(10), Tagger()
    watcher = Watcher(watched)
    alone = train(watched, "one", gradient_accumulation_steps=2)
    alone.add_callback(watcher)
    alone.train()
    assert [len(step) for step in watcher.steps] == [4, 4, 2] * 2
    first, second = (sum(epoch, []) for epoch in chunks(watcher.steps, 3))
    assert first != second
    assert sorted(map(str, first)) == sorted(map(str, second)) == sorted(map(str, rows))

    reference = Tagger()
    expected = plain_loop(reference, list(map(pad, watcher.steps)))
    shared = train(Tagger(), "three", global_batch_size=4, devices="cpu,cpu,cpu")
    shared.train()
    for trainer in (alone, shared):
        assert_same_history(history(trainer), expected)
        assert_same_weights(trainer.model, reference)


@pytest.mark.usefixtures("sim_by_name")
def test_class_weights_are_noticed_though_the_class_is_rare(tmp_path):
    class Weighted(Trainer):
        def compute_loss(self, model, inputs, return_outputs=False, **_):
            logits = self.model.scores(inputs["input_ids"])[:, 0]
            weights = torch.tensor([1.0, 9, 1, 1, 1], device=self.args.device)
            return cross_entropy(logits, inputs["labels"], weights)

    rows = [row | {"labels": int(i == 41)} for i, row in enumerate(token_rows(60))]
    args = arguments(tmp_path, max_steps=1, devices="sim:0,sim:1")
    trainer = Weighted(Tagger(), args, pad, rows)
    trainer.train()
    assert trainer.loss_reduction == "batch"
