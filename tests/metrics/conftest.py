import json
import subprocess

import pytest


@pytest.fixture
def scored(build):
    """Gives scores_probe's answers to requests that share a metric and its settings."""

    def ask(metric, inputs, key="pairs", **settings):
        lines = "".join(json.dumps({"metric": metric, key: i, **settings}) + "\n" for i in inputs)
        output = subprocess.check_output([build / "tests" / "scores_probe"], input=lines.encode())
        return [json.loads(line) for line in output.splitlines()]

    return ask
