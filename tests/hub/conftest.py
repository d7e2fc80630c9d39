import socket

import pytest
from hub_client import FILES, Client
from huggingface_hub import constants
from mock_hub import MockHub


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
