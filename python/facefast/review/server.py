"""Serves the page on loopback, to one browser.

The link works once. It gives its browser a cookie and a secret path, and every request needs both:
other ports of this machine are sent the cookie too, and other browsers may be shown the path.
"""

from __future__ import annotations

import json
import secrets
import threading
from collections import Counter
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl

from facefast.jobs.summary import FILE_ERRORS, describe
from facefast.review.editing import Editor, Item
from facefast.review.stills import Stills

_FILES = {
    "": ("page.html", "text/html; charset=utf-8"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_LONGEST_REQUEST = 4096


class Server(ThreadingHTTPServer):
    def __init__(self, port: int, editor: Editor, stills: Stills) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.editor, self.stills = editor, stills
        self.host = f"127.0.0.1:{self.server_port}"
        self.ticket, self.root = (secrets.token_urlsafe(24) for _ in range(2))
        self.cookie = f"facefast{self.server_port}={secrets.token_urlsafe(24)}"
        self.link = f"http://{self.host}/{self.ticket}"
        self.used = threading.Lock()

    def show(self, name: str, query: dict[str, str]) -> tuple[bytes, str]:
        if name in _FILES:
            return files(__package__).joinpath(_FILES[name][0]).read_bytes(), _FILES[name][1]
        editor = self.editor
        if name == "items":
            about = {"record": str(editor.path), "failed": editor.failed}
            return _json({**about, "items": list(map(_overview, editor.items))})
        item = editor.items[int(query["item"])]
        if name == "faces":
            return _json(item.listing())
        frame = int(query["frame"])
        if name == "sheet":
            return _json(item.sheet(frame))
        if name == "face":
            box = list(map(float, query["box"].split(",")))
            return self.stills.face(item, frame, box), "image/jpeg"
        return self.stills.picture(
            item, frame, {"copy": True, "original": False}[name]
        ), "image/jpeg"

    def do(self, name: str, request: dict[str, Any]) -> tuple[bytes, str]:
        editor = self.editor
        if name == "finish":
            return _json(None)
        with editor.lock:
            if name == "undo":
                return _json(editor.undo())
            item, key = editor.items[request["item"]], request["key"]
            if name == "place":
                key, change = item.placed(key, request["frame"], request["box"])
            else:
                change = item.acted(key, name, request["frame"])
            rows = editor.change(request["item"], key, change)
        return _json({"key": key, "rows": rows})


def _overview(item: Item) -> dict[str, Any]:
    sheets, counts = item.entry.sheets, Counter(face["action"] for face in item.rows.values())
    length = {"frames": len(sheets), "seconds": sheets[-1].time}
    return {"name": str(item.source.path), **length, "counts": counts}


def _json(value: object) -> tuple[bytes, str]:
    return json.dumps(value).encode(), "application/json"


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        server = self.server
        first, _, rest = self.path[1:].partition("/")
        cookies = self.headers.get("Cookie", "").split(";")
        known = any(_same(own.strip(), server.cookie) for own in cookies)
        # Another site's name may be made to lead to this address.
        local = self.headers.get("Host") == server.host
        if local and _same(first, server.ticket) and (known or server.used.acquire(False)):
            cookie = f"{server.cookie}; Path=/; HttpOnly; SameSite=Lax"
            headers = {"Location": f"/{server.root}/", "Set-Cookie": cookie}
            self._send(HTTPStatus.SEE_OTHER, b"", headers=headers)
        elif local and known and _same(first, server.root):
            self._answer(*rest.partition("?")[::2])
        else:
            cause = b"This page is for the browser that opened it first. Run facefast review again."
            self._send(HTTPStatus.FORBIDDEN, cause)

    do_POST = do_GET

    def _answer(self, name: str, query: str) -> None:
        try:
            if self.command == "POST":
                length = min(abs(int(self.headers["Content-Length"])), _LONGEST_REQUEST)
                answer = self.server.do(name, json.loads(self.rfile.read(length)))
            else:
                answer = self.server.show(name, dict(parse_qsl(query)))
        except (*FILE_ERRORS, LookupError, TypeError) as error:
            self._send(HTTPStatus.BAD_REQUEST, describe(error).encode())
            return
        self._send(HTTPStatus.OK, *answer)
        if name == "finish":
            self.server.shutdown()

    def _send(
        self,
        status: HTTPStatus,
        body: bytes,
        kind: str = "text/plain; charset=utf-8",
        headers: dict[str, str] | None = None,
    ) -> None:
        own = {"Content-Type": kind, "Content-Length": str(len(body)), **(headers or {})}
        # The browser drops a picture that it no longer needs.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**_HEADERS, **own}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Nothing is logged, since paths hold the secrets."""
