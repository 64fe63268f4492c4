"""The frames of a run's video. Secrets are painted over in the picture, so the page itself is not touched."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from playwright.async_api import Error, ViewportSize

from trotline.authoring.urls import shown_url
from trotline.browser.window import Window
from trotline.engine.privacy.session_ids import session_ids_in_urls
from trotline.engine.video.webm import HEIGHT, WIDTH

_BAR = 48
VIEWPORT: ViewportSize = {"width": WIDTH, "height": HEIGHT - _BAR}
_FRAME = Path(__file__).with_name("frame.js").read_text()
_MOST_BYTES = 100_000
_MOST_FRAMES = 4
_MOST_TRIES = 5
_SECRET_IN_URL = re.compile(
    r"([?&;#][\w.-]*(?:pass|pwd|token|secret|sess|auth|key|code|sig)[\w.-]*=)[^&;#]*", re.IGNORECASE
)

Box = list[float]


class Camera:
    def __init__(self, window: Window, secrets: Sequence[str]) -> None:
        self._window = window
        self._secrets = {each for secret in secrets for each in (secret, quote(secret, ""), quote_plus(secret)) if each}
        self.frames: list[bytes] = []

    async def shoot(self, url: str, doing: str = "") -> None:
        """Take a frame of the page, if that can be done. Only a page's first few frames and its latest are kept."""
        for _ in range(_MOST_TRIES):  # Chromium has no picture of a page that it has only just been given
            with suppress(Error):
                if frame := await self._frame(url, doing):
                    self.frames[_MOST_FRAMES - 1 :] = [b64decode(frame)]
                    return
            await asyncio.sleep(0.1)

    async def _frame(self, url: str, doing: str) -> str | None:
        cookies = await self._window.page.context.cookies()
        self._secrets |= {each["value"] for each in cookies if each["httpOnly"] and len(each["value"]) >= 12}
        self._secrets |= session_ids_in_urls(url)
        boxes = await self._boxes()
        shot = await self._window.session.send("Page.captureScreenshot", {"optimizeForSpeed": True})
        if boxes != await self._boxes():
            return None  # a secret moved while the picture was taken
        texts = caption(url, self._secrets), _starred(doing, self._secrets)
        frame: str | None = await self._window.run(
            _FRAME, shot["data"], boxes, *texts, WIDTH, HEIGHT, _BAR, _MOST_BYTES
        )
        return frame

    async def _boxes(self) -> list[Box]:
        """Return the viewport's boxes that show a secret. An iframe that has one, or cannot be read, counts whole."""
        secrets = set(filter(None, map(_bare, self._secrets)))
        if not secrets:
            return []
        snapshot = await self._window.session.send("DOMSnapshot.captureSnapshot", {"computedStyles": []})
        top = snapshot["documents"][0]
        left, up = top.get("scrollOffsetX", 0), top.get("scrollOffsetY", 0)
        return [[x - left, y - up, w, h] for x, y, w, h in _showing(snapshot, top, secrets)]


def caption(url: str, secrets: Collection[str]) -> str:
    address, hash_sign, route = url.partition("#")
    shown = _starred(_SECRET_IN_URL.sub(r"\1***", shown_url(address) + hash_sign + route), secrets)
    # There are many ways to escape a password, and one to undo them.
    return _starred(unquote(shown), [*secrets, *(secret.replace(" ", "+") for secret in secrets)])


def _starred(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = re.sub(re.escape(secret), "***", text, flags=re.IGNORECASE)
    return text


def _showing(snapshot: dict[str, Any], document: dict[str, Any], secrets: set[str]) -> Iterator[Box]:
    strings, nodes, layout = [*snapshot["strings"], ""], document["nodes"], document["layout"]  # -1 stands for none

    def rare(name: str) -> dict[int, int]:
        return dict(zip(nodes[name]["index"], nodes[name]["value"], strict=True))

    # All the text in one, since a secret may be spread over several elements.
    texts = [_bare(strings[index]) for index in layout["text"]]
    spans = [found.span() for secret in secrets for found in re.finditer(re.escape(secret), "".join(texts))]
    typed, inner, end = rare("inputValue") | rare("textValue"), rare("contentDocumentIndex"), 0
    for node, box, text in zip(layout["nodeIndex"], layout["bounds"], texts, strict=True):
        start, end = end, end + len(text)
        attributes = [strings[index] for index in nodes["attributes"][node]]
        labels = [
            value
            for name, value in zip(attributes[::2], attributes[1::2], strict=True)
            if name in ("alt", "placeholder")
        ]
        value = _bare(strings[typed.get(node, -1)])
        is_frame = strings[nodes["nodeName"][node]] in ("IFRAME", "FRAME")
        if (
            (text and any(start < last and first < end for first, last in spans))
            or any(
                secret in value + _bare("".join(labels)) or (len(value) > 3 and value in secret) for secret in secrets
            )
            or (
                is_frame and (node not in inner or any(_showing(snapshot, snapshot["documents"][inner[node]], secrets)))
            )
        ):
            yield box


def _bare(text: str) -> str:
    """Return text in lower case and without white space, since styles change both."""
    return "".join(text.casefold().split())
