"""The model cache, with huggingface_hub as its oracle."""

import os
import threading
from pathlib import Path

import huggingface_hub
import pytest
from filelock import FileLock
from hub_client import FILES, WEIGHTS, contents, sharded
from huggingface_hub import constants
from mock_hub import MockHub, Reply


class TestCache:
    def test_python_finds_what_we_fetched(self, any_hub, client):
        folder = client.fetch()
        assert contents(folder) == FILES
        assert "Downloading model.safetensors of acme/tiny (3.0 MB)\n" in client.log
        for name in FILES:
            assert client.python_fetch(name, local_files_only=True) == str(folder / name)
        absent = huggingface_hub.try_to_load_from_cache("acme/tiny", "tokenizer.json", client.cache)
        assert absent is huggingface_hub._CACHED_NO_EXIST
        assert not huggingface_hub.scan_cache_dir(client.cache).warnings

    def test_links_are_those_that_python_makes(self, any_hub, client):
        ours = client.fetch(cache_dir="ours")
        for name in FILES:
            theirs = Path(client.python_fetch(name))
            assert (client.home / ours / name).readlink() == theirs.readlink()

    def test_nothing_that_python_has_is_fetched(self, any_hub, client):
        client.python_fetch("config.json")
        client.python_fetch("model.safetensors")
        any_hub.forget_requests()
        assert contents(client.fetch()) == FILES
        assert any_hub.downloads() == ["vocab.txt"]

    def test_a_cached_model_costs_one_request_and_a_commit_none(self, any_hub, client):
        folder = client.fetch()
        any_hub.forget_requests()
        assert client.fetch() == client.fetch(revision=folder.name) == folder
        assert len(any_hub.api.requests) == 1
        assert client.log == ""

    def test_a_new_commit_fetches_only_what_changed(self, hub, client):
        client.fetch()
        commit = hub.push(FILES | {"tokenizer.json": b"[]"})
        hub.forget_requests()
        assert client.fetch().name == commit == (client.store / "refs/main").read_text()
        assert hub.downloads() == ["tokenizer.json"]

    def test_files_come_from_one_commit_while_the_branch_moves(self, hub, client):
        def push(request, reply):
            hub.push(dict.fromkeys(FILES, b"newer"))

        hub.api.tamper = push
        assert contents(client.fetch()) == FILES

    def test_a_failed_update_leaves_the_old_commit_usable(self, hub, client):
        folder = client.fetch()
        hub.push(FILES | {"model.safetensors": b"newer"})
        hub.cdn.tamper = lambda request, reply: Reply(403)
        assert "cannot fetch model.safetensors" in client.error()
        client.env["HF_HUB_OFFLINE"] = "1"
        assert client.fetch() == folder

    def test_a_deleted_blob_is_fetched_again(self, hub, client):
        (client.fetch() / "model.safetensors").resolve().unlink()
        assert contents(client.fetch()) == FILES

    def test_shards(self, any_hub, client):
        files = sharded("a 1.safetensors", "b.safetensors", "b.safetensors")
        files |= {"a 1.safetensors": b"a", "b.safetensors": b"b"}
        any_hub.push(files)
        assert contents(client.fetch()) == files
        any_hub.forget_requests()
        client.fetch()
        assert len(any_hub.api.requests) == 1

    @pytest.mark.parametrize(
        "older",
        [
            {"config.json": b"{}", "pytorch_model.bin": b"x"},
            sharded("a.bin", "b.bin", stem="pytorch_model.bin") | {"a.bin": b"a", "b.bin": b"b"},
        ],
        ids=["whole", "shards"],
    )
    def test_older_weights_are_fetched_only_without_safetensors(self, hub, client, older):
        hub.push(older)
        assert contents(client.fetch()) == older
        hub.forget_requests()
        client.fetch()
        assert len(hub.api.requests) == 1
        for newer in (FILES, sharded("a.safetensors") | {"a.safetensors": b"a"}):
            hub.push(older | newer)
            assert contents(client.fetch()) == newer

    def test_weights_can_be_left_for_later(self, client):
        folder = client.fetch(weights=False)
        assert sorted(contents(folder)) == ["config.json", "vocab.txt"]
        assert contents(client.fetch(revision=folder.name)) == FILES

    def test_a_revision_with_slashes_and_a_renamed_model(self, hub, client):
        commit = hub.push(FILES, ref="refs/pr/1")
        assert client.fetch(model="tiny", revision="refs/pr/1").name == commit
        assert (client.cache / "models--tiny/refs/refs/pr/1").read_text() == commit

    @pytest.mark.parametrize(
        ("variables", "cache"),
        [
            ({"XDG_CACHE_HOME": "~/x"}, "x/huggingface/hub"),
            ({"XDG_CACHE_HOME": "~/x", "HF_HOME": "~/h"}, "h/hub"),
            ({"HF_HOME": "~/h", "HF_HUB_CACHE": "~/c"}, "c"),
        ],
    )
    def test_location(self, client, variables, cache):
        client.env |= variables
        assert client.fetch(weights=False).parents[2] == client.home / cache

    def test_waits_for_the_lock_that_python_holds(self, hub, client):
        lock = client.cache / ".locks/models--acme--tiny" / f"{hub.etag(b'{}')}.lock"
        with FileLock(lock):
            process = client.start()
            assert "Waiting for another process" in process.stderr.readline()
            assert hub.downloads() == []
        assert contents(client.finish(process)) == FILES

    def test_processes_that_start_together_share_each_download(self, hub, client):
        for process in [client.start() for _ in range(4)]:
            assert contents(client.finish(process)) == FILES
        assert hub.downloads() == sorted(FILES)

    def test_two_downloads_at_once_are_safe_where_locks_fail(self, hub, client):
        both_downloading = threading.Barrier(2, timeout=60)
        first_downloading = threading.Event()

        def meet(request, reply):
            first_downloading.set()
            both_downloading.wait()

        hub.cdn.tamper = meet
        first = client.start()
        assert first_downloading.wait(60)
        next(client.cache.glob(f".locks/*/{hub.etag(WEIGHTS)}.lock")).unlink()
        for process in [client.start(), first]:
            assert contents(client.finish(process)) == FILES


@pytest.mark.skipif(constants.HF_HUB_OFFLINE, reason="needs the hub")
def test_a_real_model(client):
    model = "sentence-transformers/all-MiniLM-L6-v2"
    client.env = os.environ | {"HF_HUB_CACHE": str(client.cache)}
    folder = client.fetch(model=model, optional=["tokenizer.json", "merges.txt"])
    names = sorted(path.name for path in folder.iterdir())
    assert names == ["config.json", "model.safetensors", "tokenizer.json"]
    for name in names:
        found = huggingface_hub.hf_hub_download(
            model, name, cache_dir=client.cache, local_files_only=True
        )
        assert found == str(folder / name)
    weights = folder / "model.safetensors"  # its blob is named after its SHA-256
    assert MockHub.etag(weights.read_bytes()) == weights.resolve().name
