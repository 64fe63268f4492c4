"""A site on loopback whose answers a test scripts, and which keeps a log of what it was asked."""

import mimetypes
import socket
import struct
import sys
import threading
import time
import zlib
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

_SO_TIMESTAMP = 29

PNG = bytes.fromhex("89504e470d0a1a0a0000000d4948445200000001000000010806000000")


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html"


@dataclass
class Hit:
    at: float
    method: str
    path: str
    headers: dict
    body: bytes
    connection: object = field(repr=False)
    """The socket, for a route that answers by hand and gives None."""


def redirect(to, status=302, **headers):
    return Reply(status=status, headers={"Location": to, **{k.replace("_", "-"): v for k, v in headers.items()}})


def links(*paths):
    return "".join(f'<a href="{path}">link</a>' for path in paths)


class Site:
    """`routes` maps a path to text, a status, a Reply, a function of the Hit, or a list of these to give in turn.

    The route "*" answers every other path. Without it they are 404.
    """

    def __init__(self, routes=None, *, now=time.time, tls=None):
        self.routes = dict(routes or {})
        self.log = []
        self.sent = 0
        """Bytes of bodies."""
        self._now = now
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self._server.is_stamped = now is time.time and not tls and sys.platform == "linux"
        if self._server.is_stamped:
            self._server.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def paths(self):
        return [hit.path for hit in self.log]

    def hits(self, path):
        return [hit for hit in self.log if hit.path == path]

    def gaps(self):
        return [later - earlier for earlier, later in pairwise(sorted(hit.at for hit in self.log))]

    def _reply(self, handler):
        at, length = handler.arrived or self._now(), int(handler.headers.get("Content-Length", 0))
        headers = {name.lower(): value for name, value in handler.headers.items()}
        hit = Hit(at, handler.command, handler.path, headers, handler.rfile.read(length), handler.connection)
        with self._lock:
            self.log.append(hit)
            route = self.routes.get(hit.path, self.routes.get("*", 404))
            if isinstance(route, list):
                route = route.pop(0) if len(route) > 1 else route[0]
        if callable(route):
            route = route(hit)
        return Reply(status=route) if isinstance(route, int) else Reply(route) if isinstance(route, str) else route


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # crawlers hang up on purpose
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    arrived = None

    def handle_one_request(self):
        """The kernel says when a request came, since on a busy machine this thread may read it much later."""
        if self.server.is_stamped:
            _, stamps, *_ = self.connection.recvmsg(1, 64, socket.MSG_PEEK)
            seconds, micros = struct.unpack("ll", stamps[0][2]) if stamps else (0, 0)
            self.arrived = seconds + micros / 1e6
        super().handle_one_request()

    def do_GET(self):
        reply = self.server.site._reply(self)
        if reply is None:
            self.close_connection = True
            return
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response_only(reply.status)
        for name, value in {"Content-Type": reply.type, "Content-Length": len(body), **reply.headers}.items():
            for each in value if isinstance(value, list) else [] if value is None else [value]:
                self.send_header(name, str(each))
        self.end_headers()
        self.server.site.sent += len(body)
        self.wfile.write(body)

    do_POST = do_PUT = do_HEAD = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


def with_etags(routes):
    """Routes that answer as `routes` does at the time, and with 304 where that has not changed."""

    def answer(hit):
        reply = routes.get(hit.path, 404)
        if isinstance(reply, int):
            return reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        etag = f'"{zlib.crc32(repr(reply.body).encode())}"'
        if hit.headers.get("if-none-match") == etag:
            return 304
        return Reply(reply.body, reply.status, reply.headers | {"ETag": etag}, reply.type)

    return {"*": answer}


def folder_routes(folder):
    """Routes that serve a folder's files."""

    def answer(hit):
        path = folder / hit.path.lstrip("/")
        if not path.is_file():
            return 404
        modified = formatdate(path.stat().st_mtime, usegmt=True)
        if hit.headers.get("if-modified-since") == modified:
            return 304
        return Reply(path.read_bytes(), headers={"Last-Modified": modified}, type=mimetypes.guess_type(path)[0])

    return {"*": answer}
