"""A request that Chromium wants to make, and waits for Trotline to answer."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any

from playwright.async_api import CDPSession

from trotline.engine.model.response import Response

# Bodies are whole and unpacked by the time that Chromium gets them, and none is saved as a download.
OF_THE_TRANSFER = ("content-encoding", "content-length", "transfer-encoding", "content-disposition")


class Paused:
    def __init__(self, session: CDPSession, event: dict[str, Any]) -> None:
        request = event["request"]
        self._session = session
        self._id = {"requestId": event["requestId"]}
        self.url: str = request["url"]
        self.method: str = request["method"]
        self.headers: dict[str, str] = {name.lower(): value for name, value in request["headers"].items()}
        self.kind: str = event["resourceType"]
        self.frame: str = event.get("frameId", "")
        sent = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
        self.body = sent.decode(errors="surrogateescape") if sent or self.method in ("POST", "PUT") else None

    async def give(self, response: Response, cookies: Iterable[str] = ()) -> None:
        headers = [pair for pair in response.headers.items() if pair[0] not in OF_THE_TRANSFER]
        lines = [f"{name}: {value}" for name, value in (*headers, *(("set-cookie", each) for each in cookies))]
        answer = {"responseCode": response.status, "responsePhrase": "-", "body": b64encode(response.body).decode()}
        # As bytes, which is how they came.
        raw = b64encode("\0".join(lines).encode("latin-1", "replace")).decode()
        await self._session.send("Fetch.fulfillRequest", self._id | answer | {"binaryResponseHeaders": raw})

    async def refuse(self) -> None:
        """Abort the request. An aborted navigation leaves the page as it was."""
        await self._session.send("Fetch.failRequest", self._id | {"errorReason": "Aborted"})
