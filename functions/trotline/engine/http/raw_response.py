"""The response class for `http.client`: it keeps the deadline, and mends a head that a browser would accept."""

import http.client
import io
import re
import socket
from collections.abc import Callable
from typing import Any, cast

_LARGEST_HEAD = 256 * 1024
_LONGEST_HEADER = 64 * 1024
_STATUS = re.compile(rb"[ \t]*HTTP/?([\d.]*)[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE)
_FOLD_OR_CONTROL = re.compile(r"\r?\n[ \t]+|\r(?!\n)|\0")
_HEADER = re.compile(r"^[ \t]*([!-9;-~]+)[ \t]*:[ \t]*([^\r\n]*)", re.MULTILINE)
_FRAMING = {"content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection"}


class TransportError(Exception):
    """No whole response came. The message is the cause."""


class _TimedReader(io.RawIOBase):
    """A socket's reader with a deadline. A timeout starts afresh with each read, so dripping bytes never meet it."""

    def __init__(self, sock: socket.socket, time_left: Callable[[], float]) -> None:
        self._raw = sock.makefile("rb", buffering=0)
        self._sock = sock
        self._time_left = time_left

    def makefile(self, mode: str) -> io.BufferedReader:
        """Return the buffered reader, which is all that an `HTTPResponse` asks of its socket."""
        return io.BufferedReader(self, 65536)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._time_left()) < (self._sock.gettimeout() or 0) - 0.05:
            self._sock.settimeout(left)
        return self._raw.readinto(buffer)

    def readall(self) -> bytes:
        """Refuse a read that would get round the size cap. `http.client` makes one for a chunk of size -1."""
        raise http.client.IncompleteRead(b"")

    def close(self) -> None:
        self._raw.close()
        super().close()


class RawResponse(http.client.HTTPResponse):
    def __init__(self, time_left: Callable[[], float], sock: socket.socket, method: str | None = None) -> None:
        super().__init__(cast(socket.socket, _TimedReader(sock, time_left)), method=method)

    def begin(self) -> None:
        """Have `http.client` read the framing from the final head, and keep all of that head's well-formed headers.

        Left alone, it takes 103 Early Hints for the answer, loses each header after a malformed one, and refuses 100.
        """
        status = 100
        while status < 200 and status != 101:
            version, status = self._read_status_line()
            pairs = self._read_headers()
        headers, framing = http.client.HTTPMessage(), dict[str, str]()
        for name, value in pairs:
            if len(name) + len(value) > _LONGEST_HEADER:
                raise http.client.LineTooLong(name)
            headers.set_raw(name, value)
            if (name := name.lower()) in _FRAMING:
                framing.setdefault(name, f"{name}: {value}\n")
        head = f"HTTP/{version} {status}\n{''.join(framing.values())}"
        body, self.fp = self.fp, cast(io.BufferedReader, io.BytesIO(head.encode("latin-1")))
        try:
            super().begin()
        finally:
            self.fp = body
        self.headers = self.msg = headers
        # It would also wait for the chunks of a 304, and miss chunks that are announced in any but the plainest way.
        codings = "".join(headers.get_all("transfer-encoding", [])).lower() if "transfer-encoding" in framing else ""
        self.chunked = "chunked" in codings and status not in (101, 204, 304)
        if self.chunked:
            self.length = self.chunk_left = None
        elif status == 304:
            self.close()  # it is whole, so its connection may be used again without a read

    def _read_status_line(self) -> tuple[str, int]:
        while (line := self.fp.readline(_LARGEST_HEAD)) in (b"\r\n", b"\n"):
            pass  # left over from the answer before
        if not line:
            raise http.client.RemoteDisconnected("before the status")
        if not (found := _STATUS.match(line)):
            raise TransportError("the answer is not HTTP")
        return "1.1" if found[1] == b"1.1" else "1.0", int(found[2])

    def _read_headers(self) -> list[tuple[str, str]]:
        head = bytearray()
        while (line := self.fp.readline(_LARGEST_HEAD - len(head))) not in (b"\r\n", b"\n"):
            head += line
            if len(head) == _LARGEST_HEAD:
                raise TransportError(f"the headers are larger than {_LARGEST_HEAD // 1024} kilobytes")
            if not line:  # which http.client would take for the end of the head
                raise http.client.RemoteDisconnected("in the headers")
        return _HEADER.findall(_FOLD_OR_CONTROL.sub(" ", head.decode("latin-1")))
