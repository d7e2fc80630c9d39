"""The oracle: a plain PyTorch loop over a transformers model, on a whole padded batch."""

import torch
from safetensors.torch import load_file, save_file
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF
from transformers import AutoModelForTokenClassification, AutoTokenizer, get_scheduler


def add_random_crf(folder, labels):
    torch.manual_seed(1)
    weights = CRF(labels).state_dict()
    save_file({f"crf.{k}": 5 * v for k, v in weights.items()}, folder / "crf.safetensors")


class Oracle:
    """A subclass has `parameters` by name, and `loss(rows)`."""

    def gradients(self, rows):
        values = torch.autograd.grad(self.loss(rows), list(self.parameters.values()))
        return dict(zip(self.parameters, values, strict=True))

    def train(self, rows, steps, learning_rate, weight_decay, warmup_steps):
        """The losses and gradient norms."""
        groups = [{"params": [], "weight_decay": weight_decay}, {"params": [], "weight_decay": 0}]
        for name, parameter in self.parameters.items():
            groups["bias" in name or parameter.dim() == 1 and "crf" not in name]["params"].append(
                parameter
            )
        optimizer = torch.optim.AdamW(groups, lr=learning_rate)
        schedule = get_scheduler("linear", optimizer, warmup_steps, steps)
        losses, norms = [], []
        for _ in range(steps):
            optimizer.zero_grad()
            loss = self.loss(rows)
            loss.backward()
            # In double precision: PyTorch's own fp32 norm of a large table is off by over 1e-4.
            norm = torch.stack([p.grad.double().norm() for p in self.parameters.values()]).norm()
            torch.nn.utils.clip_grads_with_norm_(self.parameters.values(), 1.0, norm.float())
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
            norms.append(norm.item())
        return losses, norms


class Reference(Oracle):
    def __init__(self, folder, crf=False, label_smoothing=0.0, **tokenizer_settings):
        self.model, report = AutoModelForTokenClassification.from_pretrained(
            folder, attn_implementation="eager", output_loading_info=True
        )
        assert not any(report.values()), report
        self.tokenizer = AutoTokenizer.from_pretrained(folder, **tokenizer_settings)
        self.label_smoothing = label_smoothing
        self.parameters = dict(self.model.named_parameters())
        self.crf = CRF(self.model.config.num_labels, batch_first=True) if crf else None
        if crf:
            stored = load_file(folder / "crf.safetensors")
            self.crf.load_state_dict({k.removeprefix("crf."): v for k, v in stored.items()})
            self.parameters |= dict(self.crf.named_parameters(prefix="crf"))

    def logits(self, rows):
        """For each sentence, [words, labels] from each word's first piece."""
        batch = self.tokenizer(
            [words for words, _ in rows],
            is_split_into_words=True,
            padding=True,
            return_tensors="pt",
        )
        scores = self.model(**batch).logits
        return [
            scores[i, [batch.word_ids(i).index(word) for word in range(len(words))]]
            for i, (words, _) in enumerate(rows)
        ]

    def loss(self, rows):
        logits = self.logits(rows)
        ids = self.model.config.label2id
        gold = [torch.tensor([ids[tag] for tag in tags]) for _, tags in rows]
        if not self.crf:
            return torch.nn.functional.cross_entropy(
                torch.cat(logits), torch.cat(gold), label_smoothing=self.label_smoothing
            )
        mask = pad_sequence([torch.ones_like(tags) for tags in gold], batch_first=True).bool()
        padded = [pad_sequence(part, batch_first=True) for part in (logits, gold)]
        return -self.crf(*padded, mask, reduction="mean")
