"""Models with random weights, and sentences for them. They need no network and only torch."""

import ctypes
import json
import random
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch

from bench.conll import Sentence

WORDS = [f"w{number}" for number in range(20000)]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
LABELS = ["O", "B-A", "I-A", "B-B", "I-B"]


def sentences(
    count: int, seed: int = 0, words: tuple[int, int, int] = (5, 25, 100)
) -> Iterator[Sentence]:
    """`words`: the fewest, the mean above that, and the most. A word's tag follows from it."""
    generator = random.Random(seed)
    for _ in range(count):
        length = min(words[0] + int(generator.expovariate(1 / words[1])), words[2])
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


def write_tokenizer(folder: Path) -> None:
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", encoding="utf-8")
    settings = {"tokenizer_class": "BertTokenizer", "eos_token": "[SEP]"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings), encoding="utf-8")


def write_model(
    folder: Path, config: Mapping[str, object], tensors: dict[str, torch.Tensor]
) -> Path:
    folder.mkdir()
    write_tokenizer(folder)
    text = json.dumps({"vocab_size": len(VOCABULARY), **config})
    (folder / "config.json").write_text(text, encoding="utf-8")
    write_safetensors(folder / "model.safetensors", tensors)
    return folder


def random_weights(modules: Mapping[str, list[int]]) -> dict[str, torch.Tensor]:
    """A norm's are near 1."""
    torch.manual_seed(0)
    return {
        f"{name}.weight": torch.randn(shape) * 0.02 + (len(shape) == 1)
        for name, shape in modules.items()
    }


def write_bert(folder: Path, width: int, layers: int) -> Path:
    config = {"model_type": "bert", "hidden_size": width}
    config |= {"num_hidden_layers": layers, "num_attention_heads": max(width // 64, 1)}
    config |= {"intermediate_size": 4 * width}
    modules = dict(shapes(width, layers, len(VOCABULARY)))
    tensors = random_weights(modules)
    for name, shape in modules.items():
        if not name.endswith("embeddings"):
            tensors[f"{name}.bias"] = torch.zeros(shape[0])
    return write_model(folder, config, tensors)


def write_t5(folder: Path) -> Path:
    """One layer in each stack, of width 128."""
    config = {"model_type": "t5", "d_model": 128, "d_ff": 256, "num_layers": 1, "num_heads": 2}
    config |= {"decoder_start_token_id": 0, "eos_token_id": VOCABULARY.index("[SEP]")}
    modules = {"shared": [len(VOCABULARY), 128]}
    for stack, kinds in {"encoder": ["Self"], "decoder": ["Self", "EncDec"]}.items():
        layer = f"{stack}.block.0.layer"
        modules[f"{layer}.0.SelfAttention.relative_attention_bias"] = [32, 2]
        for number, kind in enumerate(kinds):
            modules |= {f"{layer}.{number}.{kind}Attention.{name}": [128, 128] for name in "qkvo"}
        modules |= {f"{layer}.{number}.layer_norm": [128] for number in range(len(kinds) + 1)}
        dense = f"{layer}.{len(kinds)}.DenseReluDense"
        modules |= {f"{dense}.wi": [256, 128], f"{dense}.wo": [128, 256]}
        modules[f"{stack}.final_layer_norm"] = [128]
    return write_model(folder, config, random_weights(modules))


def write_llama(folder: Path) -> Path:
    """Two layers of width 128, whose two heads share their keys."""
    config = {"model_type": "llama", "hidden_size": 128, "intermediate_size": 256}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1}
    config |= {"tie_word_embeddings": True, "eos_token_id": VOCABULARY.index("[SEP]")}
    modules = {"embed_tokens": [len(VOCABULARY), 128], "norm": [128]}
    for layer in ("layers.0", "layers.1"):
        for name, rows in {"q": 128, "k": 64, "v": 64, "o": 128}.items():
            modules[f"{layer}.self_attn.{name}_proj"] = [rows, 128]
        for name, shape in {"gate": [256, 128], "up": [256, 128], "down": [128, 256]}.items():
            modules[f"{layer}.mlp.{name}_proj"] = shape
        modules |= {f"{layer}.{name}_layernorm": [128] for name in ("input", "post_attention")}
    return write_model(folder, config, random_weights(modules))


def write_pairs(path: Path, count: int) -> Path:
    """Each target is its source's first words."""
    lines = []
    for sentence in sentences(count):
        source, target = " ".join(sentence.words), " " + " ".join(sentence.words[:9])
        record = {"source": source, "target": target, "prompt": source, "completion": target}
        lines.append(json.dumps(record) + "\n")
    path.write_text("".join(lines), encoding="utf-8")
    return path
