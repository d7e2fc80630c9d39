"""Taggers that Quadriga knows nothing of. Without dropout, two trainers give the same losses."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn
from torchcrf import CRF

from bench.peers.recipes import NO_LABEL


class BertCrf(nn.Module):
    """Large matrix products, and a loop in Python over the positions."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.encoder = stock.base_model
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        self.classifier = nn.Linear(stock.config.hidden_size, stock.config.num_labels)
        self.crf = CRF(stock.config.num_labels, batch_first=True)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> list[Any]:
        outputs = self.encoder(input_ids, attention_mask=attention_mask, output_hidden_states=True)
        emissions = self.classifier(torch.stack(outputs.hidden_states[-4:]).mean(0))
        mask = attention_mask.bool()
        loss = -self.crf(emissions, labels.clamp(min=0), mask, reduction="mean")
        return [loss, self.crf.decode(emissions, mask)]


class BiLstm(nn.Module):
    """Short steps of small operations, where a trainer's own work shows. It packs its input, and
    so gains nothing from pieces with less padding."""

    def __init__(self, stock: Any, width: int = 128) -> None:
        super().__init__()
        self.embedding = nn.Embedding(stock.config.vocab_size, width)
        self.lstm = nn.LSTM(width, width, num_layers=2, bidirectional=True)
        self.classifier = nn.Linear(2 * width, stock.config.num_labels)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor
    ) -> dict[str, Tensor]:
        lengths = attention_mask.sum(1).cpu()
        packed = rnn.pack_padded_sequence(
            self.embedding(input_ids), lengths, batch_first=True, enforce_sorted=False
        )
        states, _ = rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        logits = self.classifier(states)
        total = nn.functional.cross_entropy(
            logits.transpose(1, 2), labels, ignore_index=NO_LABEL, reduction="sum"
        )
        # By sentence: the Trainer weighs its processes alike, whatever their numbers of labels.
        return {"loss": total / len(labels), "logits": logits}


MODULES = {"crf": BertCrf, "lstm": BiLstm}
