"""Small modules of a user's own, and rows of token ids. Only torch is imported."""

import random

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import IterableDataset

VOCABULARY, CLASSES = 40, 5
PAD, NO_LABEL = 1, -100


def token_rows(count=7, seed=0, classes=CLASSES):
    """No two of a row's counts (tokens, labels, labels but the first) are in proportion, so each
    way to weigh a loss gives another result."""
    generator = random.Random(seed)
    rows = []
    for index in range(count):
        size = 3 * index % 7
        length = 5 + 2 * size
        ids = [generator.randrange(4, VOCABULARY) for _ in range(length)]
        scored = {0, *generator.sample(range(1, length), 1 + size)}
        labels = [token % classes if i in scored else NO_LABEL for i, token in enumerate(ids)]
        rows.append({"input_ids": ids, "attention_mask": [1] * length, "labels": labels})
    return rows


def pad(rows, width=None, left=False):
    """A collator. Lists are padded to `width`, or else to the longest."""
    batch = {}
    for key in rows[0]:
        values = [row[key] for row in rows]
        if isinstance(values[0], list):
            filler = {"input_ids": PAD, "labels": NO_LABEL}.get(key, 0)
            longest = width or max(map(len, values))
            gaps = [[filler] * (longest - len(value)) for value in values]
            values = [g + v if left else v + g for v, g in zip(values, gaps, strict=True)]
        batch[key] = torch.tensor(values)
    return batch


def chunks(rows, size):
    return [rows[first : first + size] for first in range(0, len(rows), size)]


class InOrder(IterableDataset):
    """Has no length, and is never shuffled."""

    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


class Tagger(nn.Module):
    """Scores each token by itself. Every instance starts from the same weights."""

    def __init__(self, reduction="labels"):
        super().__init__()
        torch.manual_seed(0)
        self.reduction = reduction
        self.embedding = nn.Embedding(VOCABULARY, 8)
        self.norm = nn.LayerNorm(8)
        self.head = nn.Linear(8, CLASSES)

    def scores(self, input_ids):
        return self.head(self.norm(self.embedding(input_ids)).tanh())

    def loss(self, logits, attention_mask, labels):
        if self.reduction == "shifted_labels":
            return cross_entropy(logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten())
        if self.reduction == "labels":
            return cross_entropy(logits.flatten(0, 1), labels.flatten())
        total = cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum")
        count = {"sum": 1, "examples": len(labels), "tokens": attention_mask.sum()}
        return total / count[self.reduction]

    def forward(self, input_ids, attention_mask, labels):
        logits = self.scores(input_ids)
        return {"loss": self.loss(logits, attention_mask, labels), "logits": logits}
