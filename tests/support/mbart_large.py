"""facebook/mbart-large-cc25, or a model of its size and vocabulary with random weights."""

import shutil

import torch
from huggingface_hub import hf_hub_download
from transformers import GenerationConfig, MBartConfig, MBartForConditionalGeneration

from tests.support.samples import CHECKPOINTS

NAME = "facebook/mbart-large-cc25"
PARAMETERS = 610_851_840
FIRST_LANGUAGE = 250_001
TOKENS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "forced_eos_token_id": 2}
SIZES = {"vocab_size": 250_027, "d_model": 1024, "max_position_embeddings": 1024}
SIZES |= {"encoder_layers": 12, "encoder_attention_heads": 16, "encoder_ffn_dim": 4096}
SIZES |= {"decoder_layers": 12, "decoder_attention_heads": 16, "decoder_ffn_dim": 4096}


def random_mbart_large(folder):
    """Saves 2.4 GB. XLM-RoBERTa's SentencePiece model is also mBART's."""
    config = MBartConfig(**SIZES, **TOKENS, scale_embedding=True)
    torch.manual_seed(0)
    model = MBartForConditionalGeneration(config)
    assert model.num_parameters() == PARAMETERS
    # With tied random weights a token predicts itself, so an output would be its language's code
    # over and over, which decodes to nothing.
    model.get_input_embeddings().weight.data[FIRST_LANGUAGE:] = 0
    model.generation_config = GenerationConfig(**TOKENS, num_beams=5, max_length=1024)
    model.save_pretrained(folder)
    pieces = "sentencepiece.bpe.model"
    shutil.copy(hf_hub_download(CHECKPOINTS["xlm-roberta"], pieces), folder / pieces)
    return folder


def mbart_large(folder):
    """The published model's name if the hub serves it, or else `folder`, with a random one."""
    try:
        hf_hub_download(NAME, "config.json")
    except OSError:
        return random_mbart_large(folder)
    return NAME
