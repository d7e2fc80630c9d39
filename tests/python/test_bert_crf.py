"""A BERT + CRF as users write it, which returns [loss, ragged lists of tags]."""

import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torchcrf import CRF
from transformers import BertForTokenClassification, default_data_collator

from quadriga import Trainer, TrainingArguments
from tests.support.own_models import CLASSES, Tagger, pad, token_rows
from tests.support.plain_loop import (
    DECAY,
    RATE,
    STEPS,
    assert_same_history,
    assert_same_weights,
    history,
    outputs_of,
    plain_loop,
    train_both,
)
from tests.support.stock_models import bert_checkpoint

pytestmark = pytest.mark.usefixtures("sim_by_name")

CPUS = ["cpu", "cpu,cpu", "cpu,cpu,cpu"]
SIMS = ["sim:0", "sim:0,sim:1", "sim:0,sim:1,sim:2"]


class BertCrf(nn.Module):
    def __init__(self, checkpoint, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.bert = BertForTokenClassification.from_pretrained(checkpoint, num_labels=CLASSES)
        self.bert.config.output_hidden_states = True
        self.classifier = nn.Linear(self.bert.config.hidden_size, CLASSES)
        self.crf = CRF(CLASSES, batch_first=True)

    def forward(self, input_ids, attention_mask, labels=None, token_type_ids=None):
        outputs = self.bert(input_ids, attention_mask=attention_mask)
        emissions = self.classifier(torch.stack(outputs[1][-4:]).mean(dim=0))
        mask = attention_mask.bool()
        tags = self.crf.decode(emissions, mask=mask)
        if labels is None:
            return tags
        labels = labels.reshape(attention_mask.shape)
        loss = -self.crf(emissions.log_softmax(2), labels, mask=mask, reduction="mean")
        return [loss, tags]


def padded_rows(count, seed):
    """Of one length L, with labels of shape [1, L]."""
    rows = []
    for row in token_rows(count, seed):
        batch = pad([row], width=17)
        ids, mask = batch["input_ids"], batch["attention_mask"]
        rows.append({"input_ids": ids[0], "attention_mask": mask[0], "labels": ids % CLASSES})
    return rows


TRAIN, TEST = padded_rows(5, seed=0), padded_rows(7, seed=1)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return bert_checkpoint(tmp_path_factory.mktemp("bert"), dropout=0.0, num_hidden_layers=4)


@pytest.fixture(scope="module")
def reference(checkpoint):
    model = BertCrf(checkpoint)
    return model, plain_loop(model, [default_data_collator(TRAIN)] * STEPS)


@pytest.fixture(scope="module")
def sim_is_named(tmp_path_factory):
    """torch knows the name `sim` once a run has asked for such a device."""
    train_both(tmp_path_factory.mktemp("sim"), Tagger(), token_rows(), devices="sim:0")


def trainer_for(model, folder, devices, **settings):
    model.to(devices.split(",")[0])
    args = TrainingArguments(
        str(folder),
        devices=devices,
        global_batch_size=len(TRAIN),
        per_device_eval_batch_size=3,
        num_train_epochs=STEPS,
        learning_rate=RATE,
        weight_decay=DECAY,
        logging_steps=1,
        **settings,
    )
    return Trainer(model=model, args=args, train_dataset=TRAIN, eval_dataset=TEST)


@pytest.mark.usefixtures("sim_is_named")
@pytest.mark.parametrize("devices", CPUS + SIMS)
def test_trains_saves_reloads_and_predicts(checkpoint, reference, tmp_path, devices):
    expected_model, expected_history = reference
    model = BertCrf(checkpoint)
    unused = model.bert.classifier.weight.detach().clone()
    trainer = trainer_for(model, tmp_path / "out", devices)
    output = trainer.train()
    assert_same_history(history(trainer), expected_history)
    assert output.global_step == STEPS
    assert output.training_loss == pytest.approx(sum(expected_history["loss"]) / STEPS, rel=1e-4)
    assert trainer.loss_reduction in ("examples", "labels")  # each example has as many labels
    assert not trainer.on_tuned_path
    assert {str(p.device) for p in model.parameters()} == {devices.split(",")[0]}
    assert torch.equal(model.bert.classifier.weight.cpu(), unused)  # not even decayed

    trainer.save_model()
    reloaded = BertCrf(checkpoint, seed=1)
    reloaded.load_state_dict(load_file(tmp_path / "out" / "model.safetensors"))
    assert_same_weights(reloaded, expected_model)

    loss, tags = outputs_of(reloaded, default_data_collator(TEST))
    predicted = trainer_for(reloaded, tmp_path / "again", devices).predict(TEST)
    assert predicted.predictions == tags
    assert predicted.label_ids.tolist() == [row["labels"].tolist() for row in TEST]
    assert predicted.metrics["test_loss"] == pytest.approx(loss.item(), rel=1e-4)


@pytest.mark.usefixtures("sim_is_named")
@pytest.mark.parametrize(("devices", "tolerance"), [("cpu,cpu", 1e-4), ("sim:0,sim:1", 1e-2)])
def test_fp16(checkpoint, reference, tmp_path, devices, tolerance):
    """The CPU computes in fp32 whatever is asked."""
    model, types = BertCrf(checkpoint), set()
    model.classifier.register_forward_hook(lambda _, __, result: types.add(result.dtype))
    trainer = trainer_for(model, tmp_path, devices, fp16=True)
    trainer.train()
    assert_same_history(history(trainer), reference[1], tolerance)
    assert (torch.float16 in types) == devices.startswith("sim")
    assert {p.dtype for p in model.parameters()} == {torch.float32}


def test_predicts_without_labels(reference, tmp_path):
    model = reference[0]
    rows = [{key: row[key] for key in ("input_ids", "attention_mask")} for row in TEST]
    predicted = trainer_for(model, tmp_path, "cpu,cpu").predict(rows)
    assert predicted.predictions == outputs_of(model, default_data_collator(rows))
    assert predicted.label_ids is None
