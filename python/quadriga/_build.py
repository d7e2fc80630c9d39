"""Checks that the torch which is installed is the one that Quadriga was built for."""

import importlib.util
import re
import sys
from pathlib import Path
from types import TracebackType

PACKAGE = Path(__file__).parent
REBUILD = (
    "build Quadriga again (pip install --force-reinstall --no-deps --no-cache-dir SOURCE,"
    " or make build in a checkout)"
)


def check_torch() -> Path:
    """Returns the folder of the torch that `import torch` gives, without importing it.

    LibTorch has no stable C++ ABI, so any torch but that of the build is an ImportError.
    """
    record = PACKAGE / "_torch_version.txt"
    if not record.is_file():
        raise _refusal(f"{PACKAGE} has not been built: run make build, or pip install it")
    wanted = record.read_text(encoding="utf-8").strip()

    spec = importlib.util.find_spec("torch")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    found = _version_in(folder) if folder else None
    if folder and found == wanted:
        return folder

    start = f"Quadriga was built for torch {wanted}, and found"
    # PyPI's wheels are named without the variant that they report, such as +cu130.
    release = wanted.partition("+")[0]
    if not found:
        raise _refusal(f"{start} none: pip install torch=={release}")
    other = "" if found.partition("+")[0] == release else f", or pip install torch=={release}"
    raise _refusal(f"{start} {found} in {folder}: {REBUILD}{other}")


def _version_in(torch: Path) -> str | None:
    file = torch / "version.py"
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    match = re.search(r"""^__version__.*['"](.+)['"]""", text, re.MULTILINE)
    return match[1] if match else None


def _refusal(message: str) -> ImportError:
    """An error that is printed as one line if nobody catches it.

    The command cannot catch it: the package is imported before any of the command's code runs.
    """
    refusal, usual = ImportError(message), sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if error is refusal:
            print(f"error: {message}", file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report
    return refusal
