"""Generated pairs of texts, and small random models that write text."""

import json

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from tests.support.samples import sentences
from tests.text import made_up_tokenizers as made_up

T5 = {"d_model": 24, "d_kv": 10, "d_ff": 40, "num_layers": 2, "num_heads": 3}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
T5 |= {"decoder_start_token_id": 0}
BART = {"d_model": 24, "encoder_layers": 2, "decoder_layers": 2, "max_position_embeddings": 300}
BART |= {"encoder_ffn_dim": 40, "decoder_ffn_dim": 32, "encoder_layerdrop": 0.0}
BART |= {"encoder_attention_heads": 2, "decoder_attention_heads": 3, "decoder_layerdrop": 0.0}
GPT2 = {"n_embd": 24, "n_layer": 2, "n_head": 2, "n_positions": 300}
LLAMA = {"hidden_size": 32, "intermediate_size": 40, "num_hidden_layers": 2}
LLAMA |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 300}

# The model's type, its settings, and its tokenizer: a published one's name, or a maker.
FAMILIES = {
    "t5": ("t5", T5, made_up.mt5),
    "t5-1.1": (
        "t5",
        T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
        made_up.mt5,
    ),
    "mt5": ("mt5", T5, made_up.mt5),
    "bart": ("bart", BART, "facebook/bart-large-cnn"),
    "mbart": ("mbart", BART | {"scale_embedding": True}, made_up.mbart),
    "mbart-50": ("mbart", BART | {"decoder_start_token_id": 2}, made_up.mbart50),
    "marian": ("marian", BART | {"activation_function": "swish"}, made_up.marian),
    "m2m100": ("m2m_100", BART, made_up.m2m100),
    "nllb": ("m2m_100", BART, made_up.nllb),
    "gpt2": ("gpt2", GPT2, "distilbert/distilgpt2"),
    "llama": ("llama", LLAMA, made_up.llama),
    "mistral": ("mistral", LLAMA | {"sliding_window": 5}, made_up.mistral),
    "qwen2": (
        "qwen2",
        LLAMA | {"use_sliding_window": True, "sliding_window": 6, "max_window_layers": 1},
        made_up.qwen,
    ),
    "qwen3": (
        "qwen3",
        LLAMA | {"head_dim": 12, "tie_word_embeddings": True},
        lambda: made_up.qwen("qwen3"),
    ),
}
MULTILINGUAL = {"mbart", "mbart-50", "m2m100", "nllb"}
DROPOUTS = (
    "dropout dropout_rate attention_dropout activation_dropout attn_pdrop embd_pdrop resid_pdrop"
)


def with_dropout(config, probability):
    config.update({name: probability for name in DROPOUTS.split() if hasattr(config, name)})
    return config


def class_for(config):
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def small_writer(folder, family, dropout=0.1, model_class=None, **changes):
    """Saves a two-layer model of one of the FAMILIES."""
    model_type, settings, source = FAMILIES[family]
    if isinstance(source, str):
        AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    else:
        made_up.write(folder, source())
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens = {"vocab_size": len(tokenizer) + 120, "eos_token_id": tokenizer.eos_token_id}
    if model_type == "marian":
        tokens |= dict.fromkeys(["pad_token_id", "decoder_start_token_id"], tokenizer.pad_token_id)
    config = with_dropout(AutoConfig.for_model(model_type, **settings | tokens | changes), dropout)
    torch.manual_seed(0)
    model = (model_class or class_for(config)).from_config(config)
    if family in ("t5-1.1", "mt5"):
        model.lm_head.weight = torch.nn.Parameter(0.1 * torch.randn_like(model.lm_head.weight))
        model.all_tied_weights_keys.pop("lm_head.weight")
    with torch.no_grad():  # so that no bias is zero and no gain is one
        for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
            if tensor.requires_grad or name == "final_logits_bias":
                tensor.add_(0.1 * torch.randn_like(tensor))
    model.save_pretrained(folder)
    return folder


def pairs(count, seed=0, most_parts=6):
    """(source, target) pairs of uneven lengths."""
    rows = sentences(2 * count, seed, most_parts)
    return [
        (" ".join(a[0]), " " + " ".join(b[0])) for a, b in zip(rows[::2], rows[1::2], strict=True)
    ]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_pairs(path, rows):
    """Under names that both kinds of model find."""
    return write_records(
        path, [{"source": a, "target": b, "prompt": a, "completion": b} for a, b in rows]
    )


def task_flags(model):
    config = AutoConfig.from_pretrained(model)
    if not config.is_encoder_decoder:
        return {"model_name_or_path": model}
    return {"model_name_or_path": model, "source_lang": "en", "target_lang": "de"}
