"""A hub on loopback, with the redirects and headers of the real one or the silence of a mirror."""

import hashlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Request:
    method: str
    path: str
    headers: dict

    @property
    def file(self):
        return self.path.rsplit("/", 1)[-1]


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None  # the connection drops after this much of the body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        request = Request(self.command, self.path, {k.lower(): v for k, v in self.headers.items()})
        self.server.requests.append(request)
        reply = self.server.answer(request)
        reply = self.server.tamper(request, reply) or reply
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body[: reply.cut_after])
            self.close_connection = reply.cut_after is not None

    do_GET = do_HEAD = respond

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Records its requests. `tamper(request, reply)` may change a reply, or return another."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.tamper = lambda request, reply: None
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass  # a client that hangs up is part of several tests


def content(request, body, headers):
    if "range" not in request.headers:
        return Reply(200, headers, body)
    start = int(request.headers["range"].removeprefix("bytes=").rstrip("-"))
    span = f"bytes {start}-{len(body) - 1}/{len(body)}"
    return Reply(206, {**headers, "Content-Range": span}, body[start:])


class MockHub:
    """Serves one model. Weights come from `cdn`, and small files through a relative redirect."""

    model = "acme/tiny"

    def __init__(self):
        self.commits = {}
        self.refs = {}
        self.blobs = {}
        self.mirror = False
        self.api = Server(self.answer)
        self.cdn = Server(lambda request: content(request, self.blob(request), {"ETag": '"cdn"'}))

    def close(self):
        for server in (self.api, self.cdn):
            server.shutdown()
            server.server_close()

    def push(self, files, ref="main"):
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit] = files
        self.refs[ref] = commit
        self.blobs.update({self.etag(body): body for body in files.values()})
        return commit

    @staticmethod
    def etag(body):
        return hashlib.sha256(body).hexdigest()

    def blob(self, request):
        return self.blobs[request.path.split("/")[2]]

    def downloads(self):
        """The names of the files whose contents were sent."""
        requests = self.api.requests + self.cdn.requests
        direct = [r for r in requests if self.mirror or r.path.startswith("/blobs/")]
        return sorted(request.file for request in direct if request.method == "GET")

    def forget_requests(self):
        self.api.requests.clear()
        self.cdn.requests.clear()

    def error(self, status, code, commit=None):
        headers = {"X-Error-Code": code, "X-Repo-Commit": commit}
        return Reply(status, {} if self.mirror else headers)

    def answer(self, request):
        if request.path.startswith("/blobs/"):
            body = self.blob(request)
            return content(request, body, {"ETag": f'W/"{self.etag(body)}"'})
        model, rest = request.path[1:].split("/resolve/")
        if model == "tiny":  # the name from before the model had an owner
            return Reply(307, {"Location": f"/{self.model}/resolve/{rest}"})
        if model != self.model:
            return self.error(401, "RepoNotFound")
        revision, name = map(unquote, rest.split("/", 1))
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return self.error(404, "RevisionNotFound")
        if name not in self.commits[commit]:
            return self.error(404, "EntryNotFound", commit)
        body = self.commits[commit][name]
        etag = self.etag(body)
        if self.mirror:
            return content(request, body, {"X-Repo-Commit": commit, "ETag": f'"{etag}"'})
        headers = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{etag}"'}
        path = f"/blobs/{etag}/{request.file}"
        if name.endswith(".safetensors"):
            stored = {"Location": self.cdn.url + path, "X-Linked-Size": len(body)}
            return Reply(302, headers | stored, b"Found")
        return Reply(307, headers | {"Location": path}, b"Moved")
