"""Serves an invented forum on loopback, with the faults of a real site."""

import colorsys
import struct
import threading
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from trotline.cli.demo.forum import Forum
from trotline.cli.demo.pages import Pages
from trotline.sites.forums.phpbb.urls import place_of
from trotline.sites.forums.urls import Place

_PORT = 8765
_FAULTS = {"/viewtopic.php?t=3": [503, 503], "/viewforum.php?f=4": [429]}
_STYLE = b".headerbar { background-image: url(banner.png); }"


def _answer(pages: Pages, path: str) -> tuple[str, bytes] | None:
    match place_of(path):
        case Place("board", id, start):
            return "text/html", pages.board(id, start).encode()
        case Place("thread", id, start):
            return "text/html", pages.thread(id, start).encode()
        case Place("user", id):
            return "text/html", pages.profile(id).encode()
        case Place("members"):
            return "text/html", pages.members().encode()
        case Place("attachment"):
            return "image/png", _picture(0.03, 480, 270)
    if path == "/":
        return "text/html", pages.index().encode()
    if path.endswith(".css"):
        return "text/css", _STYLE
    if path.endswith("banner.png"):
        return "image/png", _picture(0.5, 960, 120)
    if path.endswith(".png") and "lost" not in path:
        side = 80 if "avatar" in path else 16
        return "image/png", _picture(zlib.crc32(path.encode()) / 2**32, side, side)
    return None


def _picture(hue: float, width: int, height: int) -> bytes:
    """A PNG of a sky that fades."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    colours = (colorsys.hls_to_rgb((hue + 0.1 * y / height) % 1, 0.35 + 0.35 * y / height, 0.55) for y in range(height))
    rows = b"".join(b"\0" + bytes(int(255 * part) for part in colour) * width for colour in colours)
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@contextmanager
def serving(forum: Forum, *, faults: bool = True) -> Iterator[str]:
    """Serve a forum for the length of a block, and yield the URL of its index."""
    pages, asked = Pages(forum), Counter[str]()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            due = _FAULTS.get(self.path, [])[asked[self.path] :] if faults else []
            asked[self.path] += bool(due)
            found = None if due else _answer(pages, self.path)
            kind, body = found or ("text/plain", b"Not now, or not here")
            self.send_response(due[0] if due else 200 if found else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        # The same port each time if it is free, so that a second demo is a recrawl of the same URLs.
        server = ThreadingHTTPServer(("127.0.0.1", _PORT), Handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
