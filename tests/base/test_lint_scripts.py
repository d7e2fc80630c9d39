import pytest

from scripts.include_order import faults
from scripts.tidy import clang_flags


def check(root, name, text):
    files = {
        "src/quadriga/base/a.h": "",
        "src/quadriga/nn/a.h": "",
        "cli/a.h": "",
        name: f"#pragma once\n{text}\n",
    }
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    return list(faults(root))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("src/quadriga/nn/b.h", '#include "quadriga/base/a.h"\n#include "quadriga/nn/a.h"'),
        ("src/quadriga/data/b.h", "#include <ATen/ATen.h>"),
        ("src/quadriga/base/b.h", '// #include "quadriga/nn/a.h"'),
        ("tests/base/b_test.cpp", '#include "quadriga/nn/a.h"'),
    ],
)
def test_includes_that_point_the_right_way_pass(tmp_path, name, text):
    assert check(tmp_path, name, text) == []


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("src/quadriga/hub/b.h", '#include "quadriga/nn/a.h"', ":2: hub/ must not include"),
        ("src/quadriga/hub/b.h", "# include <quadriga/nn/a.h>", ":2: hub/ must not include"),
        ("src/quadriga/hub/b.cpp", '#include "../nn/a.h"', ":2: hub/ must not include"),
        ("src/quadriga/train/b.h", '#include "cli/a.h"', ":2: train/ must not include"),
        ("src/quadriga/metrics/b.h", "#include <c10/util/Half.h>", ":2: metrics/ must not"),
        ("cli/b.cpp", "#include <torch/torch.h>", ":2: <torch/torch.h>"),
        ("src/quadriga/extra/b.h", "", ": extra is not among the layers"),
    ],
)
def test_each_fault_is_placed(tmp_path, name, text, message):
    [fault] = check(tmp_path, name, text)
    assert fault.startswith(name + message)


def test_clang_gets_no_precompiled_header():
    command = (
        "c++ -DA=1 -isystem '/a b' -Werror -mavx2 -Winvalid-pch -include x/cmake_pch.hxx "
        "-o a.o -c a.cpp"
    )
    assert clang_flags(command) == ["-w", "-DA=1", "-isystem", "/a b", "-mavx2"]
