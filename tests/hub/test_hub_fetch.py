"""fetch_model against a mock hub, with huggingface_hub as the oracle of the cache."""

import json
import os
import random
import socket
import ssl
import subprocess
import threading
from pathlib import Path

import huggingface_hub
import pytest
from filelock import FileLock
from huggingface_hub import constants
from mock_hub import MockHub, Reply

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


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    hub = MockHub()
    hub.push(FILES)
    yield hub
    hub.close()


@pytest.fixture(params=["hub", "mirror"])
def any_hub(request, hub):
    hub.mirror = request.param == "mirror"
    return hub


@pytest.fixture
def client(build, tmp_path, hub):
    return Client(build / "tests/fetch_probe", tmp_path, hub)


@pytest.fixture
def dead_endpoint():
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}"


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


class TestWithoutNetwork:
    @pytest.mark.parametrize("pinned", [False, True])
    def test_a_cache_that_python_filled_serves(self, hub, client, dead_endpoint, pinned):
        for name in FILES:
            client.python_fetch(name)
        client.env["HF_ENDPOINT"] = dead_endpoint
        assert contents(client.fetch(revision=hub.refs["main"] if pinned else "main")) == FILES
        assert "using the cached commit" in client.log
        assert "tokenizer.json" in client.log
        assert "trying again" not in client.log

    def test_a_silent_hub_is_given_up_on(self, hub, client):
        folder = client.fetch()
        done = threading.Event()
        hub.api.tamper = lambda request, reply: done.wait(60) and None
        client.env["HF_HUB_ETAG_TIMEOUT"] = "1"
        assert client.fetch() == folder
        done.set()
        assert "Timeout" in client.log

    def test_offline_mode_sends_nothing(self, hub, client):
        client.fetch(weights=False)
        hub.forget_requests()
        client.env["HF_HUB_OFFLINE"] = "true"
        assert "config.json" in contents(client.fetch(weights=False))
        assert "the cache has no model.safetensors" in client.error()
        assert hub.api.requests == []

    def test_without_a_copy_it_retries_and_says_what_to_do(self, client, dead_endpoint):
        client.env["HF_ENDPOINT"] = dead_endpoint
        assert "Check the connection" in client.error()
        assert client.log.count("trying again") == 4


class TestTransfer:
    def test_a_dropped_download_resumes_for_as_long_as_it_advances(self, hub, client):
        def drop(request, reply):
            reply.cut_after = 500_000

        hub.cdn.tamper = drop
        assert contents(client.fetch()) == FILES
        ranges = [request.headers.get("range") for request in hub.cdn.requests]
        assert ranges == [None] + [f"bytes={i * 500_000}-" for i in range(1, 6)]

    @pytest.mark.parametrize("ignores_ranges", [False, True])
    @pytest.mark.parametrize("left", [WEIGHTS[:1000], WEIGHTS, WEIGHTS + b"x"], ids=len)
    def test_what_an_earlier_run_left_is_used(self, hub, client, left, ignores_ranges):
        (client.store / "blobs").mkdir(parents=True)
        (client.store / "blobs" / f"{hub.etag(WEIGHTS)}.incomplete").write_bytes(left)
        if ignores_ranges:
            hub.cdn.tamper = lambda request, reply: Reply(200, {}, WEIGHTS)
        assert contents(client.fetch()) == FILES
        asked = {1000: ["bytes=1000-"], len(WEIGHTS): [], len(WEIGHTS) + 1: [None]}[len(left)]
        assert [request.headers.get("range") for request in hub.cdn.requests] == asked
        assert not list(client.store.rglob("*.incomplete"))

    def test_a_body_of_unstated_length_that_ends_early_is_resumed(self, hub, client):
        replies = [Reply(200, {"Content-Length": None}, WEIGHTS, cut_after=10)]
        hub.cdn.tamper = lambda request, reply: replies and replies.pop()
        assert contents(client.fetch()) == FILES
        assert "ended early" in client.log

    def test_a_busy_hub_is_retried(self, hub, client):
        replies = [Reply(503), Reply(429, {"Retry-After": 1})]
        hub.api.tamper = lambda request, reply: replies and replies.pop()
        assert contents(client.fetch()) == FILES
        assert "HTTP status 429; trying again in 1 s" in client.log

    @pytest.mark.parametrize(
        "reply",
        [
            Reply(200, {}, b"<html>Log in to the network</html>"),
            Reply(200, {"Content-Length": None}, WEIGHTS * 2, cut_after=len(WEIGHTS) * 2),
            Reply(206, {"Content-Range": f"bytes 5-9/{len(WEIGHTS)}"}, WEIGHTS[5:10]),
        ],
        ids=["short", "long", "range"],
    )
    def test_other_bytes_are_not_stored(self, hub, client, reply):
        hub.cdn.tamper = lambda *_: reply
        assert "other bytes" in client.error()
        assert not (client.store / "blobs" / hub.etag(WEIGHTS)).exists()

    def test_a_terminal_gets_a_bar(self, client):
        screen, terminal = os.openpty()
        process = client.start(stderr=terminal)
        client.finish(process)
        shown = os.read(screen, 65536).decode()
        os.close(screen)
        os.close(terminal)
        assert " of 3.0 MB, " in shown
        assert shown.endswith("\r\033[K")

    def test_a_timeout_that_stands_for_never(self, client):
        client.env |= {"HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_DOWNLOAD_TIMEOUT": "9" * 30}
        assert contents(client.fetch()) == FILES

    def test_a_private_certificate_authority(self, hub, client):
        pem = client.home / "hub.pem"
        make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=hub"]
        make += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
        subprocess.run(make, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        hub.api.socket = context.wrap_socket(hub.api.socket, server_side=True)
        client.env["HF_ENDPOINT"] = hub.api.url.replace("http", "https")
        assert "SSL_CERT_FILE" in client.error()
        client.env["REQUESTS_CA_BUNDLE"] = str(pem)
        assert contents(client.fetch()) == FILES


class TestGuards:
    @pytest.mark.parametrize("source", ["option", "variable", "file"])
    def test_the_token_goes_to_the_hub_alone(self, hub, client, source):
        client.cache.mkdir(parents=True)
        (client.cache.parent / "token").write_text(f"{TOKEN}\n" if source == "file" else "stale")
        if source != "file":
            client.env["HF_TOKEN"] = TOKEN if source == "variable" else "stale"
        client.fetch(token=TOKEN if source == "option" else "")
        assert {r.headers.get("authorization") for r in hub.api.requests} == {f"Bearer {TOKEN}"}
        assert {r.headers.get("authorization") for r in hub.cdn.requests} == {None}
        assert TOKEN not in client.log + client.error(model="acme/other", token=TOKEN)

    @pytest.mark.parametrize("header", ["X-Linked-Etag", "X-Repo-Commit"])
    @pytest.mark.parametrize("value", ["../../../outside", "{home}/outside", "..", ""])
    def test_headers_cannot_lead_outside_the_cache(self, hub, client, header, value):
        hub.api.tamper = lambda _, r: r.headers.update({header: value.format(home=client.home)})
        assert "names a hub" in client.error()
        assert list(client.home.iterdir()) == []

    @pytest.mark.parametrize("shard", ["../../../../outside", "{home}/outside"])
    def test_shard_names_cannot_lead_outside_the_cache(self, hub, client, shard):
        hub.push(sharded(shard.format(home=client.home)))
        assert "inside the model's folder" in client.error()
        assert not any("outside" in request.path for request in hub.api.requests)

    def test_a_file_of_another_commit_is_refused(self, hub, client):
        def swap(request, reply):
            if request.file == "vocab.txt":
                reply.headers["X-Repo-Commit"] = "0" * 40

        hub.api.tamper = swap
        assert "gave the commit" in client.error()

    @pytest.mark.parametrize(
        ("target", "message"), [("file://{home}/own", "not to a web address"), ("{path}", "end")]
    )
    def test_bad_redirects(self, hub, client, target, message):
        def redirect(request, reply):
            if is_weights_download(request):
                reply.headers["Location"] = target.format(home=client.home, path=request.path)

        (client.home / "own").write_bytes(WEIGHTS)
        hub.api.tamper = redirect
        assert message in client.error()


class TestMistakes:
    def test_a_folder_is_taken_as_it_is(self, hub, client):
        (client.home / "acme/tiny").mkdir(parents=True)
        assert client.fetch(revision="v2") == Path("acme/tiny")
        assert "--model_revision has no effect" in client.log
        assert hub.api.requests == []

    @pytest.mark.parametrize("path", ["./out", "out/run/best", "out/", "../out", "a--b", "a b", ""])
    def test_a_mistyped_path_is_not_sent_to_the_hub(self, hub, client, path):
        assert "no such folder" in client.error(model=path)
        assert hub.api.requests == []

    def test_a_file_in_place_of_a_folder(self, client):
        (client.home / "model.safetensors").touch()
        assert "found a file" in client.error(model="model.safetensors")

    def test_an_unknown_model(self, any_hub, client):
        assert "no such folder here, and no such model" in client.error(model="out/best")
        assert list(client.home.iterdir()) == []

    def test_a_gated_model(self, hub, client):
        hub.api.tamper = lambda *_: hub.error(401, "GatedRepo")
        assert f"Ask for access at {hub.api.url}/acme/tiny, and set HF_TOKEN" in client.error()

    @pytest.mark.parametrize("revision", ["v9", "0" * 40, "../../x", ""])
    def test_a_bad_revision(self, any_hub, client, revision):
        assert "--model_revision" in client.error(revision=revision)

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            ({"config.json": b"{}"}, "neither model.safetensors"),
            ({"model.safetensors": b"x"}, "no config.json"),
            (sharded("lost.safetensors"), '"lost.safetensors", which is absent'),
        ],
    )
    def test_a_model_that_lacks_a_file(self, hub, client, files, message):
        hub.push(files)
        assert message in client.error()

    def test_a_cache_that_cannot_be_written(self, client):
        (client.home / "file").touch()
        assert "--cache_dir" in client.error(cache_dir="file/cache")

    @pytest.mark.parametrize("name", ["HF_HUB_ETAG_TIMEOUT", "HF_ENDPOINT"])
    def test_a_bad_variable(self, client, name):
        client.env[name] = "?"
        assert name in client.error()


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
