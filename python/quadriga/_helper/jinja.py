"""The dialect of Jinja in which chat templates are written."""

import functools
import json
import re
from importlib.metadata import version
from typing import NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from quadriga._helper.refusal import Refusal, installing

# A template is a stranger's code, and the sandbox of earlier releases has known holes.
OLDEST_SAFE = (3, 1, 6)


class GenerationTag(Extension):
    """{% generation %} puts its body between the variables generation_opens and _closes."""

    tags = {"generation"}

    def parse(self, parser: Parser) -> nodes.Node:
        line = parser.stream.expect("name:generation").lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        opens, closes = (
            nodes.Output([nodes.Name(f"generation_{side}", "load")]) for side in ("opens", "closes")
        )
        return nodes.Scope([opens, *body, closes]).set_lineno(line)


def raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def to_json(
    value: object,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter is for web pages: it sorts keys and escapes < and >."""
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    return encoder.encode(value)


@functools.lru_cache(maxsize=8)
def compiled(source: str) -> jinja2.Template:
    release = version("jinja2")
    if tuple(map(int, re.findall(r"\d+", release))) < OLDEST_SAFE:
        oldest = ".".join(map(str, OLDEST_SAFE))
        raise Refusal(
            f"chat templates need jinja2 {oldest} or newer, and this is {release}",
            installing(f"'jinja2>={oldest}'"),
        )
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", GenerationTag]
    )
    environment.filters["tojson"] = to_json
    try:
        return environment.from_string(source, {"raise_exception": raise_exception})
    except jinja2.TemplateSyntaxError as error:
        raise Refusal(
            f"the chat template is not valid Jinja, at its line {error.lineno}: {error.message}",
            "Correct it, or name another with --chat_template.",
        ) from error
