"""Small tokenizers, trained here and laid out as the published repositories are."""

import functools
import io
import json

import sentencepiece
from tokenizers import ByteLevelBPETokenizer
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_CODES
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

from tests.text.tokenizer_oracle import generated_texts


@functools.cache
def piece_model(seed=7, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(generated_texts(600, seed)),
        model_writer=model,
        vocab_size=3000,
        hard_vocab_limit=False,
        character_coverage=0.98,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def numbered(first, *models, last=()):
    """A vocab.json that lacks some of the models' pieces, as the published ones do."""
    tokens = dict.fromkeys(first)
    for model in models:
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        tokens |= dict.fromkeys(processor.id_to_piece(i) for i in range(3, len(processor)) if i % 9)
    return {token: i for i, token in enumerate([*tokens, *last])}


def files(model_type, tokenizer_class, settings):
    named = {"tokenizer_class": tokenizer_class} if tokenizer_class else {}
    return {
        "config.json": {"model_type": model_type},
        "tokenizer_config.json": named | settings,
    }


def mbart(**settings):
    return files("mbart", None, settings) | {"sentencepiece.bpe.model": piece_model()}


def mbart50(**settings):
    return mbart(tokenizer_class="MBart50Tokenizer", **settings) | {
        "special_tokens_map.json": {"additional_special_tokens": MBART_CODES}
    }


def nllb(**settings):
    settings = {"additional_special_tokens": NLLB_CODES} | settings
    return files("m2m_100", "NllbTokenizer", settings) | {
        "sentencepiece.bpe.model": piece_model(model_type="bpe")
    }


def m2m100(**settings):
    model = piece_model(model_type="bpe")
    codes = M2M_CODES.get(settings.get("language_codes"), M2M_CODES["m2m100"])
    return files("m2m_100", None, settings) | {
        "sentencepiece.bpe.model": model,
        "vocab.json": numbered(["<s>", "<pad>", "</s>", "<unk>"], model),
        "special_tokens_map.json": {"additional_special_tokens": [f"__{c}__" for c in codes]},
    }


def marian(**settings):
    source, target = piece_model(), piece_model(seed=8)
    return files("marian", None, {"source_lang": "en", "target_lang": "de"} | settings) | {
        "source.spm": source,
        "target.spm": target,
        "vocab.json": numbered(["</s>", "<unk>", ">>fra<<"], source, target, last=["<pad>"]),
    }


def mt5(**settings):
    model = piece_model(pad_id=0, eos_id=1, unk_id=2, bos_id=-1, byte_fallback=True)
    return files("mt5", "T5Tokenizer", {"extra_ids": 0} | settings) | {"spiece.model": model}


def llama(model_type="llama", **settings):
    model = piece_model(
        model_type="bpe",
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        control_symbols="[INST]",
        user_defined_symbols="[REF]",
    )
    settings = {"add_bos_token": True, "add_eos_token": False} | settings
    return files(model_type, "LlamaTokenizer", settings) | {"tokenizer.model": model}


def mistral(**settings):
    return llama("mistral", **settings)


def generic_unigram(**settings):
    return files("llama", None, settings) | {"tokenizer.model": piece_model()}


@functools.cache
def byte_level_model():
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(generated_texts(1500, 7), vocab_size=1000, show_progress=False)
    return json.loads(tokenizer.to_str())["model"]


def qwen(model_type="qwen2", **settings):
    model = byte_level_model()
    added = {"<|endoftext|>": True, "<|im_start|>": True, "<|im_end|>": True, "<think>": False}
    listed = {
        str(len(model["vocab"]) + i): {"content": token, "special": special, "normalized": False}
        for i, (token, special) in enumerate(added.items())
    }
    settings = {"added_tokens_decoder": listed, "eos_token": "<|im_end|>"} | settings
    merges = ["#version: 0.2", *map(" ".join, model["merges"]), ""]
    return files(
        model_type, "Qwen2Tokenizer", {"bos_token": None, "unk_token": None} | settings
    ) | {
        "vocab.json": model["vocab"],
        "merges.txt": "\n".join(merges).encode(),
    }


def write(folder, contents):
    folder.mkdir()
    for name, content in contents.items():
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / name).write_bytes(data)
    return folder
