"""Screenshots of archived pages. Such a page runs no script, and gets nothing but what the archive has."""

from collections.abc import Sequence
from html import escape

from trotline.browser.camera import Camera
from trotline.browser.paused import Paused
from trotline.browser.window import Window
from trotline.engine.model.render import Screenshot
from trotline.engine.model.response import Response, page_of

# A sandbox also keeps a page from refreshing itself.
_HEADERS = {"content-type": "text/html; charset=utf-8", "content-security-policy": "sandbox allow-same-origin"}
_AS_TEXT = '<pre style="margin: 24px; font-size: 15px; white-space: pre-wrap; overflow-wrap: anywhere">{}</pre>'
# Without its style sheets, a page's first screen is mostly its menus, which are the same on every page.
_TO_ITS_CONTENT = """() => {
    const style = document.createElement("style");
    style.textContent = "html { font: 15px/1.4 sans-serif; padding: 0 24px } svg, img { max-height: 160px }";
    document.head.prepend(style);
    document.querySelector("main, [role=main], article, #content, #main")?.scrollIntoView();
}"""


async def draw(window: Window, screenshot: Screenshot, secrets: Sequence[str]) -> bytes | None:
    page = page_of(screenshot.page)
    html = page.source if page.is_html else _AS_TEXT.format(escape(page.source[:20_000]))

    async def answer(request: Paused) -> None:
        if request.kind == "Document" and request.frame == window.frame:
            await request.give(Response(request.url, 200, _HEADERS, html.encode(errors="replace")))
        elif request.url in screenshot.assets and request.kind != "Document":
            kind, body = screenshot.assets[request.url]
            await request.give(Response(request.url, 200, {"content-type": kind}, body))
        else:
            await request.refuse()

    window.answer = answer
    await window.page.goto(page.url.partition("#")[0])
    if page.first('link[rel~="stylesheet" i]') and all(kind != "text/css" for kind, _ in screenshot.assets.values()):
        await window.run(_TO_ITS_CONTENT)
    camera = Camera(window, secrets)
    await camera.shoot(page.url, "from the archive")
    return next(iter(camera.frames), None)
