"""Python's safetensors writes, we read and write, and it reads again."""

import json
import subprocess

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

FLOATS = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
OTHERS = {
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}


def values(shape, dtype):
    return (torch.rand(shape, generator=torch.Generator().manual_seed(0)) * 100).to(dtype)


@pytest.fixture
def run(build, tmp_path):
    command = [build / "tests/safetensors_probe", tmp_path, tmp_path / "copy"]
    return lambda: subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def assert_copied(run, tmp_path):
    def check(expected):
        result = run()
        assert result.returncode == 0, result.stderr
        torch.testing.assert_close(load_file(tmp_path / "copy"), expected, rtol=0, atol=0)
        with safe_open(tmp_path / "copy", "pt") as copy:
            assert copy.metadata() == {"format": "pt"}

    return check


def test_every_type_and_shape_comes_back(tmp_path, assert_copied):
    tensors = {
        f'{name}.é"{shape}': values(shape, dtype)
        for name, dtype in (FLOATS | OTHERS).items()
        for shape in [(), (0,), (3, 0), (7,), (3, 5, 7)]
    }
    save_file(tensors, tmp_path / "model.safetensors", metadata={"note": "text"})
    assert_copied(tensors)


def test_floats_convert_across_shards(tmp_path, assert_copied):
    expected, weight_map = {}, {}
    for stored, dtype in FLOATS.items():
        shard = {f"{wanted}.from.{stored}": values((4, 9), dtype) for wanted in FLOATS}
        save_file(shard, tmp_path / f"{stored}.safetensors")
        weight_map |= dict.fromkeys(shard, f"{stored}.safetensors")
        expected |= {name: tensor.to(FLOATS[name.split(".")[0]]) for name, tensor in shard.items()}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    assert_copied(expected)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.float8_e4m3fn])
def test_quantised_values_are_not_read_as_weights(tmp_path, run, dtype):
    save_file({"weight": values((4,), dtype)}, tmp_path / "model.safetensors")
    result = run()
    assert result.returncode == 2
    assert "quantised" in result.stderr
