"""Each example holds a list of records, such as a grammar's rules, with a tensor inside some."""

from collections import namedtuple
from dataclasses import dataclass

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from tests.support.plain_loop import outputs_of, train_both

pytestmark = pytest.mark.usefixtures("sim_by_name")

Named = namedtuple("Named", ["name", "vector"])


@dataclass(frozen=True)
class Frozen:
    name: str
    vector: torch.Tensor | None


class Plain:
    def __init__(self, name, vector):
        self.name, self.vector = name, vector


KINDS = {kind.__name__: kind for kind in (Named, Frozen, Plain, dict)}


def fields(rule):
    return (rule["name"], rule["vector"]) if isinstance(rule, dict) else (rule.name, rule.vector)


def examples():
    """A rule's name starts with that of its type. Every third rule has no tensor."""
    torch.manual_seed(1)
    rows = []
    for index in range(7):
        rules = []
        for place in range(2 + index % 4):
            kind = list(KINDS)[(index + place) % len(KINDS)]
            vector = None if place % 3 == 1 else torch.randn(4)
            rules.append(KINDS[kind](name=f"{kind} {index}.{place}", vector=vector))
        rows.append({"question": torch.randn(4), "rules": rules, "labels": index % 2})
    return rows


def collate(rows):
    return {
        "question": torch.stack([row["question"] for row in rows]),
        "rules": [row["rules"] for row in rows],
        "labels": torch.tensor([row["labels"] for row in rows]),
    }


class Parser(nn.Module):
    def __init__(self, seen):
        super().__init__()
        torch.manual_seed(0)
        self.encoder = nn.Linear(4, 4)
        self.fallback = nn.Parameter(torch.randn(4))
        self.note = lambda device: seen.add(str(device))  # a copy of the model shares a function

    def vector_of(self, rule):
        name, vector = fields(rule)
        assert type(rule) is KINDS[name.split()[0]]
        if vector is None:
            return self.fallback
        assert vector.device == self.fallback.device
        self.note(vector.device)
        return vector

    def forward(self, question, rules, labels):
        losses, chosen = [], []
        for state, own, label in zip(self.encoder(question), rules, labels, strict=True):
            scores = torch.stack([self.vector_of(rule) for rule in own]) @ state
            losses.append(nn.functional.cross_entropy(scores, label))
            chosen.append(fields(own[int(scores.argmax())])[0])
        return {"loss": torch.stack(losses).mean(), "chosen": chosen}


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu,cpu", "sim:0,sim:1", "sim:0,sim:1,sim:2"])
def test_each_tensor_is_on_the_workers_device(tmp_path, devices):
    rows, seen = examples(), set()
    model = Parser(seen)
    trainer = train_both(tmp_path, model, rows, collate, devices=devices)
    assert seen >= set(devices.split(","))

    trainer.save_model()
    reloaded = Parser(seen)
    reloaded.load_state_dict(load_file(tmp_path / "model.safetensors"))
    assert trainer.predict(rows).predictions == outputs_of(reloaded, collate(rows))["chosen"]

    vectors = [fields(rule)[1] for row in rows for rule in row["rules"]]
    assert {vector.device.type for vector in vectors if vector is not None} == {"cpu"}
