"""Downloads over a network that is absent, slow or unreliable."""

import os
import ssl
import subprocess
import threading

import pytest
from hub_client import FILES, WEIGHTS, contents
from mock_hub import Reply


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
