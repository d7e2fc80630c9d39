"""Finds the assistant's turns in a rendered conversation.

A turn is what the model would write there: it starts where the generation prompt ends, and ends
with its end token. A template is code, so both are found by rendering variants of the conversation.
The text of the first messages need not be the start of the text of all: some templates drop earlier
reasoning, or move the system message to the last question.
"""

import os.path
import re
from dataclasses import dataclass

from quadriga._helper.conversation import Conversation, Message
from quadriga._helper.refusal import Refusal

# A mark is all digits, which no filter changes: not a change of case, nor an escape for JSON.
MARK = "830571946208375149"
MARKS = re.compile(MARK + r"(\d{7})")
OPEN_TAG = re.compile(r"<[^<>\s]*\Z")


@dataclass
class Turn:
    start: int
    end: int
    closing: str  # its last characters, which end it; empty if nothing does


def mark(number: int) -> str:
    return f"{MARK}{number:07}"


def places_of_marks(marked: str, text: str) -> list[tuple[int, int]] | None:
    """Each mark's number and its place in `text`. None if the marks have changed anything else."""
    if MARKS.sub("", marked) != text:
        return None
    found = enumerate(MARKS.finditer(marked))
    return [(int(one[1]), one.start() - before * len(one[0])) for before, one in found]


def with_mark(content: object, number: int) -> object:
    """After the last word, so that a template which trims white space still does."""
    if isinstance(content, str) and (words := content.rstrip()):
        return words + mark(number) + content[len(words) :]
    if isinstance(content, list) and content and isinstance(last := content[-1], dict):
        marked = {"text": with_mark(last["text"], number)} if "text" in last else {}
        return [*content[:-1], last | marked]
    return content


class TurnFinder:
    """`ends` are the texts that can close a turn."""

    def __init__(self, conversation: Conversation, ends: list[str]) -> None:
        self.conversation = conversation
        self.text = conversation.render(conversation.messages)
        self.ends = [end.strip() for end in ends if end.strip()]

    def turns(self) -> list[Turn]:
        found = self._tagged() if self.conversation.marks_generation else None
        return self._inferred() if found is None else found

    def _tagged(self) -> list[Turn] | None:
        """Templates differ on whether the tag takes in the end token, and the line break after."""
        tags = {"generation_opens": mark(0), "generation_closes": mark(1)}
        marked = self.conversation.render(self.conversation.messages, False, **tags)
        places = places_of_marks(marked, self.text)
        if places is None:
            return None
        turns = []
        for (_, start), (_, end) in zip(places[::2], places[1::2], strict=False):
            inside, after = self.text[start:end].rstrip(), self.text[end:].lstrip()
            if closing := next(filter(inside.endswith, self.ends), ""):
                end = start + len(inside)
            elif closing := next(filter(after.startswith, self.ends), ""):
                end = len(self.text) - len(after) + len(closing)
            turns.append(Turn(start, end, closing))
        return turns

    def _inferred(self) -> list[Turn]:
        messages = self.conversation.messages
        marked = [
            message | {"content": with_mark(message["content"], index)}
            if "content" in message
            else message
            for index, message in enumerate(messages)
        ]
        # Where each message's words end, if the text shows them.
        word_ends = dict(places_of_marks(self.conversation.attempt(marked), self.text) or [])
        turns: list[Turn] = []
        for index, message in enumerate(messages):
            if message["role"] != "assistant":
                continue
            is_dropped = word_ends and index not in word_ends and marked[index] != message
            if is_dropped and "tool_calls" not in message:
                continue
            start = self._start(index, marked, word_ends)
            later = [place for other, place in word_ends.items() if other > index and place > start]
            limit = min(later, default=len(self.text))
            turns.append(self._close(start, max(start, word_ends.get(index, 0)), limit))
        return turns

    def _start(self, index: int, marked: list[Message], word_ends: dict[int, int]) -> int:
        messages = self.conversation.messages
        prompt = self.conversation.attempt(messages[:index], prompts=True)
        if prompt and self.text.startswith(prompt):
            return len(prompt)
        # The part of the prompt that follows the message before, as far as the text has it.
        prompt = self.conversation.attempt(marked[:index], prompts=True)
        _, found, header = prompt.rpartition(mark(index - 1))
        if found and index - 1 in word_ends:
            after = word_ends[index - 1]
            shared = os.path.commonprefix([header, self.text[after:]])
            # <think> in the prompt shares nothing with <tool_call> in the turn.
            return after + len(shared if shared == header else OPEN_TAG.sub("", shared))
        words = str(messages[index].get("content")).strip()
        if index in word_ends and self.text.endswith(words, 0, word_ends[index]):
            return word_ends[index] - len(words)
        raise Refusal(
            f"{self.conversation.place}: cannot tell where message {index + 1} starts in the text "
            "that the chat template makes",
            "Put {% generation %} and {% endgeneration %} round the assistant's turns in a copy of "
            "the template, and name it with --chat_template.",
        )

    def _close(self, start: int, words_end: int, limit: int) -> Turn:
        """Tool calls may lie between the words and the end token."""
        found = [(self.text.find(end, words_end, limit), end) for end in self.ends]
        place, closing = min((one for one in found if one[0] >= 0), default=(words_end, ""))
        return Turn(start, place + len(closing), closing)
