import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("QUADRIGA_BUILD", Path(__file__).parents[1] / "build"))
