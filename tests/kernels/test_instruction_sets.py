import platform
import subprocess

import pytest


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has vector kernels")
@pytest.mark.parametrize("isa", ["AVX2", "AVX512"])
def test_vector_objects_share_no_function_with_other_code(build, isa):
    """The linker keeps one copy of a shared function: it must not be one that needs AVX."""
    objects = list(build.glob(f"src/quadriga/CMakeFiles/quadriga_{isa}.dir/kernels/*.o"))
    assert objects
    table = subprocess.check_output(["nm", "-C", "--defined-only", *objects], text=True)
    rows = [line.split(" ", 2) for line in table.splitlines() if line.count(" ") >= 2]
    functions = [name for _, kind, name in rows if kind in "TW"]
    own_marks = (f"::{isa}::", f"Isa){1 if isa == 'AVX2' else 2}>")
    assert functions
    assert [name for name in functions if not any(mark in name for mark in own_marks)] == []
