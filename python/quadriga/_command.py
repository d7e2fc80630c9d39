"""The quadriga command. It becomes the C++ program, so torch is never imported."""

import os
import signal
import sys
from typing import NoReturn

from quadriga._build import PACKAGE, check_torch


def main() -> NoReturn:
    # conda's torch has only links here, and a library finds its dependencies by where it lies.
    libraries = (check_torch() / "lib" / "libtorch_cpu.so").resolve().parent
    # First, so that no other LibTorch on the path takes the place of the one that was checked.
    path = [str(libraries), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, path))
    os.environ.setdefault("QUADRIGA_PYTHON", sys.executable)

    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PACKAGE / "quadriga-main", ["quadriga", *sys.argv[1:]])
