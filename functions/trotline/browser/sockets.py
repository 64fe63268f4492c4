"""The way out for a page's WebSockets, which cannot be answered request by request: a tunnel to vetted addresses."""

import asyncio
import http.client
import socket
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from trotline.browser.assets import in_daemon_thread
from trotline.engine.http import adapter
from trotline.engine.http.adapter import PrivateAddress

_TO_CONNECT = 10


class Tunnel:
    """An HTTP proxy on loopback that knows only CONNECT, and lets nothing through between pages."""

    def __init__(self) -> None:
        self.dial: Callable[[str], socket.socket] | None = None
        """The function that connects to a `host:port`. It is None between pages."""
        self.heard = 0.0
        """When the tunnel last had traffic."""
        self._open: set[asyncio.StreamWriter] = set()

    async def listen(self) -> int:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    def shut(self) -> None:
        self.dial = None
        while self._open:
            self._open.pop().close()

    def close(self) -> None:
        self.shut()
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open.add(writer)
        with suppress(OSError, EOFError, ValueError, PrivateAddress, http.client.HTTPException):
            method, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
            if method == "CONNECT" and (dial := self.dial):
                self.heard = asyncio.get_running_loop().time()
                from_site, to_site = await asyncio.open_connection(sock=await in_daemon_thread(lambda: dial(target)))
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await asyncio.gather(self._pour(reader, to_site), self._pour(from_site, writer))
        writer.close()

    async def _pour(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while chunk := await source.read(1 << 16):
                self.heard = asyncio.get_running_loop().time()
                sink.write(chunk)
                await sink.drain()
        sink.close()


def connect(target: str, proxy: str | None, *, guarded: bool) -> socket.socket:
    """Connect to `host:port`, directly or through a proxy. Raises `OSError` or `PrivateAddress`."""
    name, _, port = target.rpartition(":")
    if proxy is None:
        return adapter.connect(name, int(port), _TO_CONNECT, guarded=guarded)
    if guarded:
        adapter.vet_for_proxy(name)
    parts = urlsplit(proxy)
    if parts.scheme != "http":
        raise OSError("only an http proxy carries WebSockets")
    login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
    connection = http.client.HTTPConnection(parts.hostname or "", parts.port, timeout=_TO_CONNECT)
    connection.set_tunnel(target, headers={"Proxy-Authorization": f"Basic {login}"} if parts.username else {})
    connection.connect()
    return connection.sock
