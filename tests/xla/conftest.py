"""These run under `make test-xla`, on four devices of XLA's CPU back end."""

import os
from pathlib import Path

import pytest

import quadriga
from tests.support.runs import Run

HERE = Path(__file__).parent


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == HERE:
            item.add_marker(pytest.mark.xla)


@pytest.fixture(scope="session", autouse=True)
def four_devices():
    """Models this small spend their time in LLVM, which is told to hurry. XLA's own passes run."""
    hurry = "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"
    os.environ.update(PJRT_DEVICE="CPU", CPU_NUM_DEVICES="4")
    os.environ.setdefault("XLA_FLAGS", hurry)


@pytest.fixture
def train(tmp_path_factory, capsys):
    """As the command does, but in this process, which has imported torch_xla already."""

    def run(**flags):
        folder = flags.setdefault("output_dir", tmp_path_factory.mktemp("out"))
        capsys.readouterr()
        quadriga.train(**flags)
        return Run(0, capsys.readouterr().err, folder)

    return run


@pytest.fixture
def markers(monkeypatch):
    """XLA's own counters, at each of the loop's markers."""
    from quadriga._xla import Xla

    Xla()  # it prepares the environment for this import
    from torch_xla.debug import metrics

    metrics.clear_all()
    seen, run = [], Xla.run

    def count(name):
        return (metrics.metric_data(name) or [0])[0]

    def noted(self, device):
        run(self, device)
        self.wait(device)
        operators = [name for name in metrics.counter_names() if name.startswith("aten::")]
        seen.append(
            {
                "compiled": count("CompileTime"),
                "programs": count("ExecuteTime"),
                "reads": count("TransferFromDeviceTime"),
                "on_host": {name: metrics.counter_value(name) for name in operators},
            }
        )

    monkeypatch.setattr(Xla, "run", noted)
    return seen
