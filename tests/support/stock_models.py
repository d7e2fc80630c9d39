"""Tiny transformers models, made without the hub, with rows for each kind of head."""

import string

import torch
import transformers

from tests.support import texts
from tests.support.own_models import CLASSES, PAD, VOCABULARY, token_rows
from tests.support.samples import FILLER, dropout_settings

HEADS = {
    "tags": transformers.AutoModelForTokenClassification,
    "class": transformers.AutoModelForSequenceClassification,
    "seq2seq": transformers.AutoModelForSeq2SeqLM,
    "causal": transformers.AutoModelForCausalLM,
}
BERT = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
BERT |= {"intermediate_size": 40, "max_position_embeddings": 160}
SETTINGS = {
    "bert": BERT,
    "roberta": BERT,
    "distilbert": {"dim": 24, "n_layers": 2, "n_heads": 2, "hidden_dim": 40},
    "t5": texts.T5 | {"decoder_start_token_id": PAD},
    "bart": texts.BART,
    "gpt2": texts.GPT2,
    "llama": texts.LLAMA,
}


def perturbed(model):
    """So that no bias is zero and no gain is one."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model


def stock_model(family="bert", head="tags", dropout=0.0, **changes):
    """The same arguments give the same weights."""
    settings = {"vocab_size": VOCABULARY, "num_labels": CLASSES}
    settings |= {"bos_token_id": 0, "pad_token_id": PAD, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(family, **settings | SETTINGS[family] | changes)
    texts.with_dropout(config, dropout)
    if family == "distilbert":
        config.seq_classif_dropout = dropout
    elif not config.is_encoder_decoder and head != "causal":
        config.update(dropout_settings(family, dropout))
    torch.manual_seed(0)
    return perturbed(HEADS[head].from_config(config))


def rows_for(head, count=7):
    rows = token_rows(count)
    match head:
        case "class":
            return [row | {"labels": row["labels"][0]} for row in rows]
        case "seq2seq":
            targets = [row["input_ids"][2:] + [2] for row in reversed(token_rows(count, seed=1))]
            return [row | {"labels": ids} for row, ids in zip(rows, targets, strict=True)]
        case "causal":
            return token_rows(count, classes=VOCABULARY)
    return rows


def bert_checkpoint(folder, dropout=0.1, **changes):
    """Saves an encoder without a head, and a tokenizer that spells out all but a few words."""
    characters = string.ascii_lowercase + string.digits + ".,'"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    tokens += [f"##{character}" for character in characters]
    tokens += [word for word in FILLER if word not in tokens]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    settings = BERT | dropout_settings("bert", dropout) | changes
    torch.manual_seed(0)
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **settings))
    perturbed(model).save_pretrained(folder)
    return folder
