"""Jobs for timing a GPU: well-known models' shapes with random weights, on generated text."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench import generated, tasks
from bench.conll import write_conll
from bench.records import write_records

LLAMA = {"model_type": "llama", "tie_word_embeddings": True, "max_position_embeddings": 4096}
MODELS: dict[str, dict[str, Any]] = {
    "BERT-base": {"model_type": "bert"},
    "MiniLM": {"model_type": "bert", "hidden_size": 384, "intermediate_size": 1536}
    | {"num_hidden_layers": 6},
    "T5-small": {"model_type": "t5", "decoder_start_token_id": 0},
    "GPT-2": {"model_type": "gpt2"},
    "SmolLM2-135M": LLAMA
    | {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30}
    | {"num_attention_heads": 9, "num_key_value_heads": 3, "vocab_size": 49152},
    "Llama-3.2-1B": LLAMA
    | {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16}
    | {"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256},
}


@dataclass(frozen=True)
class Case:
    model: str
    task: str
    batch: int
    words: tuple[int, int, int]  # in an example: the fewest, the mean above that, and the most
    steps: int  # in an epoch
    peers: tuple[str, ...]
    flags: Mapping[str, object] = field(default_factory=lambda: {"bf16": True})

    def write_data(self, stem: Path) -> Path:
        sentences = list(generated.sentences(self.batch * self.steps, words=self.words))
        if self.task == tasks.TAGGING:
            write_conll(stem.with_suffix(".conll"), sentences)
            return stem.with_suffix(".conll")
        records, generator = [], random.Random(0)
        for sentence in sentences:
            words, text = sentence.words, " ".join(sentence.words)
            target = " ".join(words[: round(len(words) * generator.uniform(0.7, 1))])
            by_task = {
                tasks.CLASSIFICATION: {"text": text, "label": sentence.tags[0]},
                tasks.TRANSLATION: {"source": text, "target": target},
                tasks.CAUSAL: {"prompt": words[0], "completion": text.removeprefix(words[0])},
            }
            records.append(by_task[self.task])
        return write_records(stem.with_suffix(".jsonl"), records)


SHORT, MEDIUM = (5, 25, 100), (80, 80, 400)
EAGER = ("defaults", "grouped")
COMPILED = (*EAGER, "compiled")
EVERY = (*COMPILED, "graphs")
LORA = {"bf16": True, "lora_r": 8}
CASES = {
    "tagging": Case("BERT-base", tasks.TAGGING, 32, SHORT, 50, EVERY),
    "tagging-fp32": Case("BERT-base", tasks.TAGGING, 32, SHORT, 50, EAGER[:1], {}),
    "tagging-long": Case("BERT-base", tasks.TAGGING, 32, (200, 200, 510), 12, COMPILED),
    "classification": Case("MiniLM", tasks.CLASSIFICATION, 16, (3, 10, 60), 50, EAGER),
    "translation": Case("T5-small", tasks.TRANSLATION, 32, (8, 12, 60), 50, EVERY),
    "causal": Case("GPT-2", tasks.CAUSAL, 8, MEDIUM, 50, EVERY),
    "lora": Case("SmolLM2-135M", tasks.CAUSAL, 8, MEDIUM, 20, EAGER, LORA),
    "causal-long": Case("Llama-3.2-1B", tasks.CAUSAL, 4, (1500, 500, 2040), 5, ()),
}


def write_model(name: str, task: str, folder: Path) -> int:
    """Gives the number of weights that each token is multiplied by."""
    import torch
    import transformers

    kinds: dict[str, Any] = {tasks.CAUSAL: transformers.AutoModelForCausalLM}
    kinds[tasks.TRANSLATION] = transformers.AutoModelForSeq2SeqLM
    end = generated.VOCABULARY.index("[SEP]")
    config = transformers.AutoConfig.for_model(**MODELS[name], eos_token_id=end)
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = kinds.get(task, transformers.AutoModel).from_config(config)
    model.save_pretrained(folder)
    generated.write_tokenizer(folder)
    products = (one for one in model.modules() if not isinstance(one, torch.nn.Embedding))
    return sum(w.numel() for one in products for w in one.parameters(False) if w.dim() == 2)
