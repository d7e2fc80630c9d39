"""Generated sentences, and small random models with real tokenizers."""

import random
import shutil

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification

LABELS = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
NAMES = {
    "PER": ["Ada", "Okonkwo Ibekwe", "Mirosława", "Jun Takahashi", "Þórunn van der Wal"],
    "LOC": ["Ouagadougou", "New Zealand", "São Tomé", "Lyon", "Lake Titicaca"],
}
FILLER = "the a went saw unbelievably to in , . met near 1984 don't 🙂 antidisestablishment".split()

CHECKPOINTS = {
    "bert": "google-bert/bert-base-cased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}


def sentences(count, seed=0, most_parts=12):
    """(words, IOB2 tags) pairs of uneven lengths."""
    generator = random.Random(seed)
    result = []
    for _ in range(count):
        words, tags = [], []
        for _ in range(generator.randint(1, most_parts)):
            if generator.random() < 0.3:
                kind = generator.choice(list(NAMES))
                name = generator.choice(NAMES[kind]).split()
                words += name
                tags += [f"B-{kind}"] + [f"I-{kind}"] * (len(name) - 1)
            else:
                words.append(generator.choice(FILLER))
                tags.append("O")
        result.append((words, tags))
    return result


def write_conll(path, rows):
    blocks = ["".join(f"{w}\t{t}\n" for w, t in zip(*row, strict=True)) for row in rows]
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def dropout_settings(model_type, probability):
    if model_type == "distilbert":
        return {"dropout": probability, "attention_dropout": probability}
    return {"hidden_dropout_prob": probability, "attention_probs_dropout_prob": probability}


def label_settings(labels):
    return {"id2label": dict(enumerate(labels)), "label2id": {n: i for i, n in enumerate(labels)}}


def copy_tokenizer(checkpoint, folder):
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hf_hub_download(checkpoint, name), folder / name)


def small_model(folder, family="bert", dropout=0.1, labels=None, **settings):
    """Saves a two-layer model of `family`, with a head if it is given labels."""
    config = AutoConfig.from_pretrained(CHECKPOINTS[family])
    inner = "hidden_dim" if family == "distilbert" else "intermediate_size"
    config.update(
        {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, inner: 40}
        | dropout_settings(family, dropout)
        | (label_settings(labels) if labels else {})
        | settings
    )
    torch.manual_seed(0)
    model = (AutoModelForTokenClassification if labels else AutoModel).from_config(config)
    with torch.no_grad():  # so that no bias is zero and no gain is one
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    model.save_pretrained(folder)
    copy_tokenizer(CHECKPOINTS[family], folder)
    return folder
