"""What a hub may not make a fetch do, and what a user's mistakes are told."""

from pathlib import Path

import pytest
from hub_client import TOKEN, WEIGHTS, is_weights_download, sharded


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
