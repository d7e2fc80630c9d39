"""Python's torch.save writes, and we read."""

import collections
import io
import json
import os
import pickle
import random
import subprocess
import zipfile

import pytest
import torch
from safetensors.torch import load_file, save_file

TYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}
NAME = "pytorch_model.bin"


def values(*shape):
    return 100 * torch.rand(shape, generator=torch.Generator().manual_seed(sum(shape)))


def views():
    base = values(6, 8)
    tagged = torch.nn.Parameter(values(3))
    tagged.note = "an attribute"
    state = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.LayerNorm(2)).state_dict()
    assert state._metadata
    state |= {"base": base, "tied": base, "rows": base[2:4], "columns": base[:, 3:5]}
    state |= {"transposed": base.t(), "stepped": base[1::2, ::3], "last": base[5, 7]}
    state |= {"none": base[6:], "expanded": base[1].expand(300, 8), "half": base.half().t()}
    state |= {"parameter": torch.nn.Parameter(values(2, 2)), "tagged": tagged}
    return state


@pytest.fixture(params=[True, False], ids=["zip", "before-zip"])
def save(request):
    def write(content, path, protocol=2):
        zipped = request.param
        torch.save(content, path, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
        return path

    return write


@pytest.fixture
def copied(build, tmp_path):
    def read():
        subprocess.run([build / "tests/safetensors_probe", tmp_path, tmp_path / "copy"], check=True)
        return load_file(tmp_path / "copy")

    return read


@pytest.fixture
def outcomes(build, tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{i}.bin" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        lines = subprocess.check_output([build / "tests/damage_probe", *paths]).split(b"\n")[:-1]
        assert len(lines) == len(paths)
        return [line.decode(errors="replace") for line in lines]

    return read


def test_every_type_view_and_protocol_comes_back_from_shards(tmp_path, save, copied):
    expected, weight_map = {}, {}
    for protocol in range(2, 6):
        shard = views()
        for name in list(shard):
            shard[f"{protocol}.{name}"] = shard.pop(name)
        expected |= {name: tensor.detach().float() for name, tensor in shard.items()}
        typed = {
            f"{name}.é{protocol}{shape}": values(*shape).to(dtype)
            for name, dtype in TYPES.items()
            for shape in [(), (0,), (3, 0), (7,), (3, 5, 7)]
        }
        shard |= typed
        expected |= typed
        weight_map |= dict.fromkeys(shard, save(shard, tmp_path / f"{protocol}.bin", protocol).name)
    (tmp_path / f"{NAME}.index.json").write_text(json.dumps({"weight_map": weight_map}))
    torch.testing.assert_close(copied(), expected, rtol=0, atol=0)


def test_one_file_is_read_unless_there_are_safetensors(tmp_path, copied):
    torch.save({"old": values(70_000), "epoch": 3, "loss": 0.5, "note": None}, tmp_path / NAME)
    torch.testing.assert_close(copied(), {"old": values(70_000)}, rtol=0, atol=0)
    save_file({"new": values(2)}, tmp_path / "model.safetensors")
    assert list(copied()) == ["new"]


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def view(offset, shape, strides):
    """Of a storage of 4 elements."""
    function, (storage, _, _, _, *rest) = values(4).__reduce_ex__(2)
    return Calls(function, storage, offset, shape, strides, *rest)


def test_what_is_no_plain_state_dict_is_refused(tmp_path, save, outcomes):
    made = tmp_path / "made"
    cases = [
        (Calls(collections.OrderedDict, [["a", view(1, (3,), (1,))]]), "read"),  # as in Python 2
        ({"a": Calls(os.mkdir, str(made))}, 'needs "posix.mkdir"'),
        (torch.nn.Linear(2, 2), 'needs "torch.nn.modules.linear.Linear"'),
        ({"a": values(2, 2).to_sparse()}, 'needs "torch._utils._rebuild_sparse_tensor"'),
        ({"a": values(2).to(torch.float8_e4m3fn)}, "is F8_E4M3, expected F32"),
        ({"a": torch._neg_view(values(2))}, "negated"),
        ({"model": {"a": values(2)}}, '"model" is not a tensor'),
        ({1: values(2)}, "a key is not a string"),
        ([values(2)], "expected a dict"),
        ({"a": view(2, (3,), (1,))}, "does not fit its storage of 4"),
        ({"a": view(0, (2, 2), (3, 1))}, "does not fit"),
        ({"a": view(2**63 - 1, (), ())}, "does not fit"),
        ({"a": view(0, (2**40,), (0,))}, "does not fit"),
        ({"a": view(0, (0, 2**40, 2**40), (1, 1, 1))}, "impossibly large"),
        ({"a": view(3, (2,), (-1,))}, "negative"),
        ({"a": view(0, (2,), ())}, "strides"),
    ]
    files = [save(content, tmp_path / NAME, p).read_bytes() for content, _ in cases for p in (2, 4)]
    for i, line in enumerate(outcomes(*files)):
        assert cases[i // 2][1] in line
    assert not made.exists()


def test_other_files_are_refused(tmp_path, outcomes):
    torch.save({"a": values(100)}, tmp_path / NAME)

    def repacked(method, **changes):
        packed = io.BytesIO()
        with zipfile.ZipFile(tmp_path / NAME) as old, zipfile.ZipFile(packed, "w", method) as new:
            for name in old.namelist():
                new.writestr(name, changes.get(name.split("/")[-1], old.read(name)))
        return packed.getvalue()

    cases = [
        (repacked(zipfile.ZIP_STORED), "read"),
        (repacked(zipfile.ZIP_DEFLATED), "is compressed"),
        (repacked(zipfile.ZIP_STORED, byteorder=b"big"), "big-endian"),
        (b"version https://git-lfs.github.com/spec/v1\n", "found a Git LFS pointer"),
        (b"", "expected a zip archive"),
        (pickle.dumps({"a": 1}), "magic number"),
        (b"\x80\x02)" + b"\x85" * 200_000 + b".", "magic number"),  # deeply nested
        (b"\x80\x02]q\x00h\x00a.", "magic number"),  # a list that holds itself
        (b"\x80\x02" + b"(" * 5_000_000, "over 4,194,304 operations"),
        (b"\x80\x02X\xff\xff\xff\xff", "a string of 4294967295 bytes"),
    ]
    for line, (_, message) in zip(outcomes(*(file for file, _ in cases)), cases, strict=True):
        assert message in line


@pytest.mark.parametrize("protocol", [2, 4])
def test_damage_is_a_user_error(tmp_path, save, outcomes, protocol):
    whole = save(views(), tmp_path / NAME, protocol).read_bytes()
    generator = random.Random(protocol)
    cut = [whole[:length] for length in generator.sample(range(len(whole)), 150)]
    flipped = [bytearray(whole) for _ in range(600)]
    for content in flipped:
        for _ in range(generator.choice([1, 1, 3])):
            content[generator.randrange(len(whole))] ^= generator.randrange(1, 256)
    first, *lines = outcomes(whole, *cut, *flipped)
    assert first == "read"
    assert "read" not in lines[: len(cut)]
    assert 0 < lines.count("read") < 0.8 * len(flipped)  # a changed value cannot be told
