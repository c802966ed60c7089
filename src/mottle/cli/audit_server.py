"""Serves an audit's page to this machine alone, under an address that other users and web pages cannot guess."""

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import msgspec

from mottle.api.audit_session import AuditSession
from mottle.core.errors import InputError
from mottle.report.audit_page import AuditPage

_MOST_BYTES = 1000


class Answer(msgspec.Struct):
    point: int
    label: int


class AuditServer(ThreadingHTTPServer):
    """It stops when the user clicks Finish; `farewell` is then what they were told."""

    def __init__(self, session: AuditSession, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.session, self.page, self.farewell = session, AuditPage(session.audit), ""
        self.prefix, self.lock = f"/{secrets.token_urlsafe(16)}/", threading.Lock()

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}{self.prefix}"

    def reply(self, action: str, content: bytes) -> dict[str, Any]:
        session = self.session
        if action == "finish":
            self.farewell = session.update()
            return {"message": f"{self.farewell} You can close this page.", "finished": True}
        if action == "undo":
            session.undo()
        elif action == "answer":
            answer = msgspec.json.decode(content, type=Answer)
            if answer.point != session.audit.record.points.index(session.point):
                return {"message": "That point was answered in another window.", **self.page.state()}
            session.answer(answer.label)
        return self.page.state()


class _Handler(BaseHTTPRequestHandler):
    server: AuditServer
    timeout = 60

    def do_GET(self) -> None:
        if self._action() != "":
            return self.send_error(HTTPStatus.NOT_FOUND, "Open the whole address that mottle audit printed")
        self._send(HTTPStatus.OK, "text/html", self.server.page.html().encode(errors="replace"))

    def do_POST(self) -> None:
        action, length = self._action(), self.headers.get("Content-Length", "0")
        if action not in ("state", "answer", "undo", "finish"):
            return self.send_error(HTTPStatus.NOT_FOUND)
        if not length.isdecimal() or int(length) > _MOST_BYTES:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        content = self.rfile.read(int(length))
        with self.server.lock:
            try:
                status, reply = HTTPStatus.OK, self.server.reply(action, content)
            except (InputError, OSError, msgspec.DecodeError) as error:
                status, reply = HTTPStatus.BAD_REQUEST, {"message": f"That did not work. {error}"}
        self._send(status, "application/json", json.dumps(reply).encode())
        if reply.get("finished"):
            self.server.shutdown()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _action(self) -> str | None:
        size = len(self.server.prefix)
        return (
            self.path[size:] if secrets.compare_digest(self.path[:size].encode(), self.server.prefix.encode()) else None
        )

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)
