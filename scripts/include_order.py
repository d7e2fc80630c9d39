"""Checks that includes point one way, and that LibTorch stays where it is needed."""

import sys
from collections.abc import Iterator
from pathlib import Path

from scripts.sources import FOLDERS, ROOT, Include, cxx_files, includes

# A folder of src/quadriga includes only itself and those before it.
WITHOUT_LIBTORCH = ["base", "text", "formats", "metrics", "tables"]
LAYERS = [
    *WITHOUT_LIBTORCH,
    *["data", "device", "hub", "kernels", "nn", "optim", "parallel", "models", "tasks", "train"],
    "library",
]
LIBTORCH = ("ATen/", "c10/", "caffe2/", "torch/")


def layer_of(file: Path, root: Path) -> str | None:
    library = root / "src" / "quadriga"
    return file.relative_to(library).parts[0] if library in file.parent.parents else None


def fault(layer: str | None, include: Include, root: Path) -> str | None:
    if include.name == "torch/torch.h":
        return "<torch/torch.h> is slow to compile; include the headers that are used"
    if layer in WITHOUT_LIBTORCH and include.name.startswith(LIBTORCH):
        return f"{layer}/ must not include LibTorch ({include.name})"
    if layer and include.file:
        allowed = LAYERS[: LAYERS.index(layer) + 1]
        if layer_of(include.file, root) not in allowed:
            return f"{layer}/ must not include {include.name}, only {', '.join(allowed)}"
    return None


def faults(root: Path) -> Iterator[str]:
    for file in cxx_files(root / folder for folder in FOLDERS):
        name, layer = file.relative_to(root), layer_of(file, root)
        if layer and layer not in LAYERS:
            yield f"{name}: {layer} is not among the layers in scripts/include_order.py"
            continue
        for include in includes(file, root):
            if message := fault(layer, include, root):
                yield f"{name}:{include.line}: {message}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(ROOT)) or 0)
