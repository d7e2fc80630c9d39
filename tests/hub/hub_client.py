"""fetch_model as a program, and the model that the mock hub serves to it."""

import json
import random
import subprocess
from pathlib import Path

import huggingface_hub
from mock_hub import MockHub

WEIGHTS = random.Random(0).randbytes(3_000_000)
FILES = {"config.json": b"{}", "model.safetensors": WEIGHTS, "vocab.txt": b"a\nb\n"}
OPTIONAL = ["tokenizer.json", "vocab.txt"]
TOKEN = "hf_made_up_for_this_test"


def sharded(*shards, stem="model.safetensors"):
    index = {"weight_map": {f"tensor{i}": shard for i, shard in enumerate(shards)}}
    return {"config.json": b"{}", f"{stem}.index.json": json.dumps(index).encode()}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def is_weights_download(request):
    return request.method == "GET" and request.file == "model.safetensors"


class Client:
    """Runs the probe in a home of its own, against the mock."""

    def __init__(self, probe, home, hub):
        self.probe = probe
        self.home = home
        self.cache = home / ".cache/huggingface/hub"
        self.store = self.cache / "models--acme--tiny"
        self.env = {"HOME": str(home), "HF_ENDPOINT": hub.api.url}
        self.log = ""

    def start(self, model=MockHub.model, stderr=subprocess.PIPE, **request):
        command = [self.probe, json.dumps({"model": model, "optional": OPTIONAL, **request})]
        return subprocess.Popen(
            command, env=self.env, cwd=self.home, stdout=subprocess.PIPE, stderr=stderr, text=True
        )

    def finish(self, process, status=0):
        try:
            folder, self.log = process.communicate(timeout=300)
        finally:
            process.kill()
        assert process.returncode == status, self.log
        return Path(folder)

    def fetch(self, **request):
        return self.finish(self.start(**request))

    def error(self, **request):
        self.finish(self.start(**request), status=2)
        return self.log

    def python_fetch(self, name, **options):
        return huggingface_hub.hf_hub_download(
            MockHub.model,
            name,
            cache_dir=self.cache,
            endpoint=self.env["HF_ENDPOINT"],
            token=False,
            **options,
        )
