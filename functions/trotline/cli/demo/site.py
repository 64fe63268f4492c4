"""An invented bookshop with the faults of a real site."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_BOOKS = [
    ("Knots for Cold Hands", "12.50", "2019-03-14"),
    ("The Patient River", "9.99", "2021-07-02"),
    ("A Field Guide to Mud", "24.00", "5 May 2016"),
    ("Catfish Weather", "14.25", "2023-01-30"),
    ("Lanterns on the Levee Road", "18.00", "sometime in spring"),
    ("Small Boats, Long Nights", "11.40", "October 9, 2020"),
    ("What the Heron Saw", "7.95", "2018-12-01"),
    ("Bait", "5.00", "2024-06-21"),
]
_PER_PAGE = 3
_PORT = 8765

Answer = tuple[int, str, dict[str, str]]


def _answer(path: str, times: int) -> Answer:
    kind, _, number = path.rpartition("/")
    if path == "/robots.txt":
        return 200, "User-agent: *\nDisallow: /staff\n", {"Content-Type": "text/plain"}
    if path == "/books/4" and times <= 2:
        return 503, "Back in a moment", {}
    if path == "/shelf/2" and times == 1:
        return 429, "Slow down", {"Retry-After": "1"}
    if path == "/books" or path in ("/shelf/1", "/shelf/2"):
        return 200, _listing(0 if path == "/books" else int(number)), {}
    if number.isdecimal() and 1 <= int(number) <= len(_BOOKS):
        title, _, published = _BOOKS[int(number) - 1]
        if kind == "/books":
            return (
                200,
                f'<h1>{title}</h1><p class="date">Published {published}<img class="cover" src="/covers/{number}">',
                {},
            )
        if kind == "/covers" and number != "7":
            svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 300"><text y="40">{title}</text></svg>'
            return 200, svg, {"Content-Type": "image/svg+xml"}
    return 404, "No such page", {}


def _listing(shelf: int) -> str:
    books = list(enumerate(_BOOKS, 1))[shelf * _PER_PAGE : (shelf + 1) * _PER_PAGE]
    rows = "".join(
        f'<li class="book" data-id="{id}"><a href="/books/{id}">{title}</a> <span class="price">${price}</span>'
        for id, (title, price, _) in books
    )
    onward = (
        f'<a href="/shelf/{shelf + 1}">Next</a>' if shelf < 2 else '<a href="/sale">Sale</a><a href="/staff">Staff</a>'
    )
    return f"<title>Books</title><ul>{rows}</ul><nav>{onward}</nav>"


@contextmanager
def serving() -> Iterator[str]:
    """Serve the shop on loopback, and give the URL of its first page."""
    asked = Counter[str]()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked[self.path] += 1
            status, body, headers = _answer(self.path, asked[self.path])
            self.send_response(status)
            for name, value in {"Content-Type": "text/html", "Content-Length": str(len(body)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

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
            yield f"http://127.0.0.1:{server.server_port}/books"
        finally:
            server.shutdown()
