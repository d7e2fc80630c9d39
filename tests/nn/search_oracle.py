"""The stand-in model of search_probe.cpp, behind transformers' `generate`."""

import functools
import json
import subprocess

import numpy as np
import torch
from transformers import GenerationConfig, GenerationMixin, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput, CausalLMOutput

# With this many levels, two equal logits are rare, and each is exact in fp32.
MODEL = {"vocabulary": 24, "levels": 2**20, "spread": 8, "end_bias": 0}


def mix(x):
    x = (x + 0x9E3779B9) & 0xFFFFFFFF
    x = ((x ^ (x >> 16)) * 0x85EBCA6B) & 0xFFFFFFFF
    x = ((x ^ (x >> 13)) * 0xC2B2AE35) & 0xFFFFFFFF
    return x ^ (x >> 16)


def draw(key, counter):
    return mix(mix(counter) ^ key)


def logits_after(model, rows):
    """rows: lists of token ids. Tokens 2 and 3, the tests' end tokens, get a bias."""
    states = np.array([[functools.reduce(draw, row, 0)] for row in rows], dtype=np.uint64)
    levels = draw(states, np.arange(model["vocabulary"], dtype=np.uint64)) % model["levels"]
    logits = (levels / model["levels"] - 0.5) * model["spread"]
    logits[:, 2:4] += model["end_bias"]
    return torch.from_numpy(logits).float()


class Encoder(torch.nn.Module):
    main_input_name = "input_ids"

    def forward(self, input_ids, **_):
        return BaseModelOutput(last_hidden_state=input_ids[..., None])


class StandIn(PreTrainedModel, GenerationMixin):
    def __init__(self, model, has_encoder):
        config = PreTrainedConfig(vocab_size=model["vocabulary"], is_encoder_decoder=has_encoder)
        super().__init__(config)
        self.description, self.encoder = model, Encoder()
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def forward(
        self,
        input_ids=None,
        decoder_input_ids=None,
        encoder_outputs=None,
        attention_mask=None,
        **kwargs,
    ):
        if self.config.is_encoder_decoder:
            source = encoder_outputs.last_hidden_state[..., 0]
            input_ids = torch.cat([source, decoder_input_ids], dim=1)
        return CausalLMOutput(logits=logits_after(self.description, input_ids.tolist())[:, None])


def generate(case, prompt, copies=1):
    """The new tokens of each copy of the prompt."""
    settings = {"pad_token_id": 1, **case["settings"], "use_cache": False}
    settings |= {"max_length": None, "max_new_tokens": prompt["most_new_tokens"]}
    if prompt["source"]:
        (settings["decoder_start_token_id"],) = prompt["ids"]
    inputs = torch.tensor([prompt["source"] or prompt["ids"]] * copies)
    output = StandIn(case["model"], bool(prompt["source"])).generate(
        inputs, GenerationConfig(**settings), attention_mask=torch.ones_like(inputs)
    )
    return output[:, len(prompt["ids"]) :].tolist()


def search(build, cases):
    probe = build / "tests" / "search_probe"
    return json.loads(subprocess.check_output([probe], input=json.dumps(cases), text=True))
