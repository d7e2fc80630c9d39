"""A BERT with random weights, and sentences for it. They need no network and only torch."""

import ctypes
import json
import random
from collections.abc import Iterator
from pathlib import Path

import torch

from bench.conll import Sentence

WORDS = [f"w{number}" for number in range(20000)]
LABELS = ["O", "B-A", "I-A", "B-B", "I-B"]


def sentences(count: int, seed: int = 0) -> Iterator[Sentence]:
    """Of 5 to 100 words, most of them short. A word's tag follows from the word."""
    generator = random.Random(seed)
    for _ in range(count):
        length = min(5 + int(generator.expovariate(1 / 25)), 100)
        numbers = [generator.randrange(len(WORDS)) for _ in range(length)]
        tags = [{0: "B-A", 1: "B-B"}.get(number % 10, "O") for number in numbers]
        yield Sentence([WORDS[number] for number in numbers], tags)


def shapes(width: int, layers: int, vocabulary: int) -> Iterator[tuple[str, list[int]]]:
    """Each module's name and the shape of its weight."""
    for name, rows in [("word", vocabulary), ("position", 512), ("token_type", 2)]:
        yield f"embeddings.{name}_embeddings", [rows, width]
    yield "embeddings.LayerNorm", [width]
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            yield f"{layer}.attention.{name}", [width, width]
        yield f"{layer}.intermediate.dense", [4 * width, width]
        yield f"{layer}.output.dense", [width, 4 * width]
        for name in ("attention.output", "output"):
            yield f"{layer}.{name}.LayerNorm", [width]


def write_safetensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, tensor in tensors.items():
        offsets = [end, end := end + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": list(tensor.shape), "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            file.write(ctypes.string_at(tensor.data_ptr(), tensor.nbytes))


def write_bert(folder: Path, width: int, layers: int, attention_dropout: float = 0.1) -> Path:
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = {"model_type": "bert", "vocab_size": len(vocabulary), "hidden_size": width}
    config |= {"num_hidden_layers": layers, "num_attention_heads": max(width // 64, 1)}
    config |= {"intermediate_size": 4 * width, "attention_probs_dropout_prob": attention_dropout}
    torch.manual_seed(0)
    tensors = {}
    for name, shape in shapes(width, layers, len(vocabulary)):
        tensors[f"{name}.weight"] = torch.randn(shape) * 0.02 + name.endswith("LayerNorm")
        if not name.endswith("embeddings"):
            tensors[f"{name}.bias"] = torch.zeros(shape[0])
    folder.mkdir()
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    write_safetensors(folder / "model.safetensors", tensors)
    return folder
