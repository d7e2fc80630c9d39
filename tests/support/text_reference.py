"""The oracle for models that write text: transformers, on one example at a time."""

import torch
from transformers import AutoConfig, AutoTokenizer

from tests.support.reference import Oracle
from tests.support.texts import class_for


class TextReference(Oracle):
    def __init__(self, folder, smoothing=0.0, model=None, **tokenizer_settings):
        if model is None:
            model, report = class_for(AutoConfig.from_pretrained(folder)).from_pretrained(
                folder, attn_implementation="eager", dtype=torch.float32, output_loading_info=True
            )
            assert not report["missing_keys"] and not report["mismatched_keys"], report
        for name, parameter in model.named_parameters():  # loading thaws what is never saved
            if model.config.model_type == "marian" and "embed_positions" in name:
                parameter.requires_grad_(False)
        self.model = model
        self.tokenizer = AutoTokenizer.from_pretrained(folder, **tokenizer_settings)
        self.smoothing = smoothing

    @property
    def parameters(self):
        named = self.model.named_parameters()
        return {name: value for name, value in named if value.requires_grad}

    def scored(self, source, target):
        """The logits of the tokens that are in the loss, and those tokens."""
        if self.model.config.is_encoder_decoder:
            batch = self.tokenizer(source, text_target=target, return_tensors="pt")
            return self.model(**batch).logits[0], batch["labels"][0]
        both = self.tokenizer(source + target, return_offsets_mapping=True)
        ids = torch.tensor([*both.input_ids, self.tokenizer.eos_token_id])
        first = sum(end <= len(source) for _, end in both.offset_mapping)
        return self.model(input_ids=ids[None, :-1]).logits[0, first - 1 :], ids[first:]

    def loss(self, rows):
        logits, targets = map(torch.cat, zip(*(self.scored(*row) for row in rows), strict=True))
        # In double precision: PyTorch's fp32 softmax over a real vocabulary puts gradients off
        # by over 1e-4.
        logits = logits.double()
        return torch.nn.functional.cross_entropy(logits, targets, label_smoothing=self.smoothing)

    @torch.no_grad()
    def log_probabilities(self, rows):
        scored = [self.scored(*row) for row in rows]
        return torch.cat([x.log_softmax(1).gather(1, ids[:, None])[:, 0] for x, ids in scored])

    def generate(self, sources, batch=1, **settings):
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        seq2seq = self.model.config.is_encoder_decoder
        self.tokenizer.padding_side = "right" if seq2seq else "left"
        texts = []
        for first in range(0, len(sources), batch):
            inputs = self.tokenizer(
                sources[first : first + batch], return_tensors="pt", padding=True
            )
            outputs = self.model.generate(**inputs, **settings)
            start = 1 if seq2seq else inputs.input_ids.shape[1]
            start += hasattr(self.tokenizer, "tgt_lang") and bool(
                self.model.generation_config.forced_bos_token_id
            )
            texts += self.tokenizer.batch_decode(outputs[:, start:], skip_special_tokens=True)
        return texts


def log_probabilities_of(run):
    return torch.tensor([x for line in run.predictions for x in line["log_probabilities"]])


def texts_of(run):
    return [line["text"] for line in run.predictions]
