"""The requests about chat templates."""

import itertools
import json
import os.path
from collections.abc import Mapping
from typing import Any

from quadriga._helper.conversation import Conversation, Message
from quadriga._helper.refusal import Refusal
from quadriga._helper.turns import Turn, TurnFinder, mark


def closing(request: Mapping[str, Any]) -> Message:
    """In the last turn and in an earlier one. Empty if the template refuses these messages."""
    asked = {"role": "user", "content": "Hello"}
    messages = [asked, {"role": "assistant", "content": mark(0)}]
    conversation = Conversation(request["template"], {"messages": messages}, "messages", "")
    return {
        "last": conversation.attempt(messages).partition(mark(0))[2],
        "earlier": conversation.attempt([*messages, asked]).partition(mark(0))[2],
    }


def render(request: Mapping[str, Any]) -> Message:
    template, record = request["template"], json.loads(request["record"])
    conversation = Conversation(template, record, request["column"], request["place"])
    finder = TurnFinder(conversation, template["ends"])
    text, turns = finder.text, finder.turns()
    reply = {
        "text": text,
        "turns": [in_bytes(text, turn) for turn in turns],
        "has_unclosed_turn": not all(turn.closing for turn in turns),
    }
    return reply | (question(conversation, text, turns) if request["with_prompt"] else {})


def in_bytes(text: str, turn: Turn) -> list[int]:
    parts = text[: turn.start], text[turn.start : turn.end]
    return list(itertools.accumulate(len(part.encode(errors="replace")) for part in parts))


def question(conversation: Conversation, text: str, turns: list[Turn]) -> Message:
    """A last message of the assistant's is the answer to those before it."""
    *earlier, last = conversation.messages
    if last["role"] != "assistant":
        return {"prompt": conversation.render(conversation.messages, prompts=True)}
    if not earlier:
        raise Refusal(
            f"{conversation.place}: the only message is the assistant's, so there is no prompt",
            "Put the user's message before it.",
        )
    prompt = conversation.render(earlier, prompts=True)
    if not turns:
        return {"prompt": prompt}
    # A generation tag may take in the turn's header, which is the prompt's.
    start = max(turns[-1].start, len(os.path.commonprefix([prompt, text])))
    return {"prompt": prompt, "answer": text[start : turns[-1].end].removesuffix(turns[-1].closing)}
