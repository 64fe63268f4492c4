"""HTTP on loopback, for the holder of one link.

The link's token travels in a header. A cookie would be sent to every other port of this machine, and with requests
that other sites make. What a browser loads without that header, such as an image, has a signed address of its own.
"""

import hmac
import json
import re
import secrets
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

import msgspec

from trotline.authoring.errors import TrotlineError
from trotline.dashboard.api import Api, Media, Question
from trotline.dashboard.places import Place
from trotline.engine.storage.store import StoreError

T = TypeVar("T")

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?")  # any port, for a tunnel
_LARGEST_REQUEST = 1024 * 1024
_LARGEST_RANGE = 4 * 1024 * 1024
_ALWAYS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_FOR_OUR_OWN = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; media-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_FOR_SCRAPED = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'",
    "Accept-Ranges": "bytes",
}


class Refused(Exception):
    def __init__(self, status: HTTPStatus, why: str) -> None:
        super().__init__(why)
        self.status = status


class Dashboard(ThreadingHTTPServer):
    request_queue_size = 64
    allow_reuse_address = sys.platform != "win32"  # where it would let another user take the port

    def __init__(self, place: Place, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise TrotlineError(f"port {port} cannot be used ({error}); give another with --port") from None
        self.place = place
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.server_port}/#token={self.token}"
        self.api = Api(place, self._link)
        self.static = {f"/{path.name}": path for path in _STATIC.iterdir()} | {"/": _STATIC / "index.html"}

    def signature(self, address: str) -> str:
        return hmac.new(self.token.encode(), address.encode(), "sha256").hexdigest()[:32]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a browser hangs up on a video when it seeks
            super().handle_error(request, client_address)

    def _link(self, route: str, **parameters: object) -> str:
        address = f"/media/{route}?{urlencode(parameters, errors='replace')}"
        return f"{address}&signature={self.signature(address)}"


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def do_GET(self) -> None:
        try:
            with self.server.place.explained():
                self._answer()
        except Refused as error:
            self._fail(error.status, str(error))
        except StoreError as error:
            self._fail(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except (TrotlineError, msgspec.DecodeError, UnicodeError) as error:
            self._fail(HTTPStatus.BAD_REQUEST, str(error))
        except (ConnectionError, TimeoutError):
            raise
        except Exception as error:
            traceback.print_exc()
            self._fail(HTTPStatus.INTERNAL_SERVER_ERROR, f"{type(error).__name__}; see the dashboard's terminal")

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _answer(self) -> None:
        host, api, is_post = self.headers.get("Host", ""), self.server.api, self.command == "POST"
        if not _OWN_HOST.fullmatch(host):  # another site's name that has been pointed at this machine
            raise Refused(HTTPStatus.FORBIDDEN, "the dashboard answers only as 127.0.0.1 or localhost")
        path, _, query = self.path.partition("?")
        if not is_post and (file := self.server.static.get(path)):
            return self._send(f"{_TYPES[file.suffix]}; charset=utf-8", file.read_bytes(), _FOR_OUR_OWN)
        origin, site = self.headers.get("Origin"), self.headers.get("Sec-Fetch-Site")
        if origin not in (None, f"http://{host}") or site not in (None, "none", "same-origin"):
            raise Refused(HTTPStatus.FORBIDDEN, "another site may not use the dashboard")
        if not is_post and path.startswith("/media/"):
            address, _, signature = self.path.rpartition("&signature=")
            _check(signature, self.server.signature(address))
            asked = _question(address.partition("?")[2])
            with closing(_route(api.media, path, "/media/")(asked)) as media:
                return self._send_media(media, is_file=bool(asked.sha256))
        _check(self.headers.get("Authorization", ""), f"Bearer {self.server.token}")
        route = _route(api.writes if is_post else api.reads, path, "/api/")
        answer = route(msgspec.json.decode(self._body(), type=Question) if is_post else _question(query))
        return self._send("application/json", json.dumps(answer).encode(), _FOR_OUR_OWN)

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _LARGEST_REQUEST:
            raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "a request may have 1 MB at most")
        return self.rfile.read(int(length))

    def _send_media(self, media: Media, *, is_file: bool) -> None:
        kind, headers = media.type, dict(_FOR_SCRAPED)
        if is_file:
            # In an <img>, even an SVG runs and loads nothing. Asked for in any other way, a file is only saved.
            is_shown = self.headers.get("Sec-Fetch-Dest") == "image" and re.fullmatch(r"image/[\w.+-]+", kind, re.ASCII)
            kind = kind if is_shown else "application/octet-stream"
            headers |= {"Content-Disposition": "attachment", "Vary": "Sec-Fetch-Dest"}
            headers["Cache-Control"] = "private, max-age=86400"
        span = re.fullmatch(r"bytes=([0-9]{0,15})-([0-9]{0,15})", self.headers.get("Range", ""))
        if not span or not any(span.groups()):
            return self._send_whole(kind, media, headers)
        start = int(span[1]) if span[1] else max(media.size - int(span[2]), 0)
        end = min(int(span[2]) + 1 if span[1] and span[2] else media.size, media.size, start + _LARGEST_RANGE)
        if start >= end:
            headers["Content-Range"] = f"bytes */{media.size}"
            return self._send(kind, b"", headers, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{media.size}"
        return self._send(kind, media.read(start, end - start), headers, HTTPStatus.PARTIAL_CONTENT)

    def _send_whole(self, kind: str, media: Media, headers: Mapping[str, str]) -> None:
        pieces = (media.read(at, min(_LARGEST_RANGE, media.size - at)) for at in range(0, media.size, _LARGEST_RANGE))
        self._send(kind, next(pieces, b""), headers, size=media.size)
        try:
            for piece in pieces:
                self.wfile.write(piece)
        except Exception as error:  # an error's text would now pass for a part of the file
            raise ConnectionAbortedError from error

    def _fail(self, status: HTTPStatus, why: str) -> None:
        # The request's body may be unread, and must not be taken for the next request.
        self._send(
            "application/json", json.dumps({"error": why}).encode(), _FOR_OUR_OWN | {"Connection": "close"}, status
        )

    def _send(
        self, kind: str, body: bytes, headers: Mapping[str, str], status: HTTPStatus = HTTPStatus.OK, size: int = 0
    ) -> None:
        """Send a response. With `size`, the caller sends the rest of a body of that length."""
        self.send_response(status)
        for name, value in {
            **_ALWAYS,
            **headers,
            "Content-Type": kind,
            "Content-Length": str(size or len(body)),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _check(given: str, right: str) -> None:
    if not hmac.compare_digest(given.encode(), right.encode()):
        raise Refused(HTTPStatus.UNAUTHORIZED, "open the link that `trotline dashboard` printed")


def _question(query: str) -> Question:
    return msgspec.convert(dict(parse_qsl(query)), Question, strict=False)


def _route(routes: Mapping[str, Callable[[Question], T]], path: str, prefix: str) -> Callable[[Question], T]:
    if route := routes.get(path.removeprefix(prefix)):
        return route
    raise Refused(HTTPStatus.NOT_FOUND, "there is no such page")
