"""The oracle for text classification."""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tests.support.reference import Oracle


class ClassReference(Oracle):
    """A row is its texts, then its label as transformers takes it."""

    def __init__(self, folder, model=None, **truncation):
        self.model = model or AutoModelForSequenceClassification.from_pretrained(folder)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.parameters = dict(self.model.named_parameters())
        self.truncation = truncation

    def run(self, row, labelled=True):
        inputs = self.tokenizer(*row[:-1], return_tensors="pt", **self.truncation)
        return self.model(**inputs, labels=torch.tensor([row[-1]]) if labelled else None)

    def loss(self, rows):
        return torch.stack([self.run(row).loss for row in rows]).mean()

    def assert_logits(self, run, rows):
        with torch.no_grad():
            expected = torch.cat([self.run(row, labelled=False).logits for row in rows])
        found = torch.tensor([line["logits"] for line in run.predictions])
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
