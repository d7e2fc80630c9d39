"""Calls quadriga.train with its flags, each --name=value, as keywords."""

import ast
import sys
from typing import Any


def value_of(text: str) -> Any:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return value if isinstance(value, int | float) else text


def keywords() -> dict[str, Any]:
    pairs = (word.removeprefix("--").split("=", 1) for word in sys.argv[1:])
    return {name: value_of(text) for name, text in pairs}


if __name__ == "__main__":
    import quadriga  # only here, so that the Trainer's runs are without it

    quadriga.train(**keywords())
