"""A record's messages, checked, and the template that renders them."""

import datetime
import json
import re
from collections.abc import Mapping
from typing import Any

from quadriga._helper.refusal import Refusal, require

Message = dict[str, Any]

EXAMPLE = '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]'


class Conversation:
    """`template` holds the Jinja "sources" by name, and the tokenizer's named "tokens"."""

    def __init__(
        self, template: Mapping[str, Any], record: Mapping[str, Any], column: str, place: str
    ) -> None:
        require("jinja2", "a chat template", "jinja2")
        from quadriga._helper.jinja import compiled

        self.place = place
        self.messages = [self._message(one) for one in self._list(record, column) or []]
        if not self.messages:
            raise Refusal(f'{place}: "{column}" has no messages', "Remove the record.")
        tools = self._list(record, "tools")
        source = source_for(template["sources"], tools is not None)
        self.marks_generation = bool(re.search(r"{%[-+]?\s*generation\s*[-+]?%}", source))
        self._template = compiled(source)
        settings = parsed(record.get("chat_template_kwargs")) or {}
        if not isinstance(settings, dict):
            raise Refusal(
                f'{place}: expected an object under "chat_template_kwargs"',
                'Write it as {"enable_thinking": false}.',
            )
        self._variables = {
            **template["tokens"],
            "tools": tools,
            "documents": parsed(record.get("documents")),
            # One moment for all renderings, which are compared.
            "strftime_now": datetime.datetime.now().strftime,
            # A table gives each row the keys of all, as null.
            **{name: value for name, value in settings.items() if value is not None},
        }

    def render(self, messages: list[Message], prompts: bool = False, **variables: str) -> str:
        given = {"messages": messages, "add_generation_prompt": prompts, **variables}
        try:
            return self._template.render(self._variables | given)
        except Exception as error:  # a template's expressions can raise anything
            raise Refusal(
                f"{self.place}: the chat template refuses this conversation: {error}",
                "Correct or remove the record, or name another template with --chat_template.",
            ) from error

    def attempt(self, messages: list[Message], prompts: bool = False) -> str:
        """Empty if the template refuses these messages, which are not the user's own."""
        try:
            return self.render(messages, prompts) if messages else ""
        except Refusal:
            return ""

    def _list(self, record: Mapping[str, Any], column: str) -> list[Any] | None:
        value = record[column] if column in record else nested(record, column)
        value = parsed(value)
        if value is None or isinstance(value, list):
            return value
        raise Refusal(
            f'{self.place}: expected a list under "{column}", found {shown(value)}',
            "Write a list of objects." if column == "tools" else f"Write it as {EXAMPLE}.",
        )

    def _message(self, given: object) -> Message:
        """Templates test whether a key is there, and a table fills the missing ones with null."""
        fields = given.items() if isinstance(given, dict) else []
        message = {key: value for key, value in fields if value is not None}
        if not isinstance(message.get("role"), str) or len(message) < 2:
            raise Refusal(
                f"{self.place}: expected a message with a role and content, found {shown(given)}",
                f"Write the messages as {EXAMPLE}.",
            )
        # Templates read an assistant's reasoning under the first two of these names.
        for key in ("reasoning_content", "thinking", "reasoning"):
            if key in message:
                return {"thinking": message[key]} | message | {"reasoning_content": message[key]}
        return message


def source_for(sources: Mapping[str, object], has_tools: bool) -> str:
    source = sources.get("tool_use" if has_tools and "tool_use" in sources else "default")
    if isinstance(source, str):
        return source
    raise Refusal(
        f"none of the chat templates {', '.join(sources)} is the default",
        "Name a Jinja file with --chat_template.",
    )


def nested(record: Mapping[str, Any], column: str) -> object:
    value: Any = record
    for key in column.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def parsed(value: object) -> object:
    """Data sets often hold such a column as JSON in a string, since its shape varies by row."""
    try:
        return json.loads(value or "null") if isinstance(value, str) else value
    except ValueError:
        return value


def shown(value: object, most: int = 80) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= most else text[:most] + "..."
