"""Takes one run's requests to the modules that answer them."""

import json
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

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
        self._streams: list[records.Stream] = []

    def close(self) -> None:
        for stream in self._streams:
            stream.close()

    def answer(self, text: str) -> str:
        """Any thread may call."""
        request = json.loads(text)
        handlers = {
            "open": self._open,
            "read": self._read,
            "store": self._store,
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
                self._opened[key] = self._reply(self._start, request)
            return self._opened[key]

    def _start(self, request: Message) -> Message:
        source = sources.find(request, self.held)
        if source is None:
            return {}
        classes = records.classes_of(source, request["labels"])
        self._streams.append(records.Stream(source.name, records.blocks_of(source, classes)))
        return {
            "stream": len(self._streams) - 1,
            "name": source.name,
            "classes": {".".join(path): names for path, names in classes.items()},
            "media": source.media,
            "may_be_endless": source.may_be_endless,
        }

    def _read(self, request: Message) -> Message:
        with self._lock:
            return {"text": self._streams[request["stream"]].read().decode()}

    def _store(self, request: Message) -> Message:
        with self._lock:
            file = self._streams[request["stream"]].store()
        return {"file": file} if file else {}
