"""Takes one run's requests to the modules that answer them."""

import json
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

from quadriga._helper import chat, records, sources
from quadriga._helper.refusal import Refusal

Message = dict[str, Any]


class Session:
    """`held` are a Python caller's own data, by the names that stand for them in the options."""

    def __init__(self, held: Mapping[str, object] | None = None) -> None:
        self.held = held or {}
        # The first that was no refusal, for a Python caller to get with its traceback.
        self.exception: BaseException | None = None
        self._lock = threading.Lock()
        self._opened: dict[object, Message] = {}
        self._files: list[IO[bytes]] = []
        self._streams: list[Iterator[bytes]] = []

    def close(self) -> None:
        for file in self._files:
            file.close()

    def answer(self, text: str) -> str:
        """Any thread may call."""
        request = json.loads(text)
        handlers = {
            "open": self._open,
            "read": self._read,
            "closing": chat.closing,
            "render": chat.render,
        }
        reply = self._reply(handlers[request["request"]], request)
        if token := request.get("token"):  # a library's message may quote it
            for key in {"cause", "failure"} & reply.keys():
                reply[key] = reply[key].replace(token.strip(), "<token>")
        return records.encoded(reply, errors="replace").decode()

    def _reply(self, handler: Callable[[Message], Message], request: Message) -> Message:
        try:
            return handler(request)
        except Refusal as refusal:
            return {"cause": refusal.cause, "remedy": refusal.remedy}
        except BaseException as exception:
            self.exception = self.exception or exception
            return {"failure": "in the Python helper: " + traceback.format_exc().rstrip()}

    def _open(self, request: Message) -> Message:
        """A source is read once, however many stages or workers ask: it may be a generator."""
        where = request["source"]
        held = self.held.get(where.get("held"))
        key = json.dumps(where) if held is None else id(held)
        with self._lock:
            if key not in self._opened:
                self._opened[key] = self._reply(self._convert, request)
            return self._opened[key]

    def _convert(self, request: Message) -> Message:
        source = sources.find(request, self.held)
        if source is None:
            return {}
        classes = records.classes_of(source, request["labels"])
        blocks = records.blocks_of(source, classes)
        reply: Message = {
            "name": source.name,
            "classes": {".".join(path): names for path, names in classes.items()},
            "media": source.media,
        }
        if request["streaming"] and source.may_be_endless:
            self._streams.append(blocks)
            return reply | {"stream": len(self._streams) - 1}
        self._files.append(records.stored(blocks, source.name))
        return reply | {"file": records.path_of(self._files[-1])}

    def _read(self, request: Message) -> Message:
        with self._lock:
            return {"text": next(self._streams[request["stream"]], b"").decode()}
