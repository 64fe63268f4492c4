"""Finding a page's own matter. docs/content.md has the rules in words."""

from turbohtml import Element

from trotline.authoring.content import markdown
from trotline.authoring.content.boxes import HEADINGS, Box, measure, size_of
from trotline.authoring.content.names import Doubt, doubt_of

P = dict(main=0.3, likely=0.5, sure=0.9, comm=0.85, slight=100, narrow=0.85, ld=0.6, h1=0.2, body=200)
_MAIN = "main,[role=main]"
_BODY = "[itemprop=articleBody],.entry-content,.post-content,.article-body,.article-content,.mw-parser-output"
_NEVER = (
    "script,style,template,svg,select,textarea,iframe,.headerlink,"
    "nav:not(:has(main,article,h1)),[role=navigation]:not(:has(main,article,h1))"
)
_FLOW = HEADINGS | {"p", "pre", "table", "ul", "ol", "dl", "blockquote", "figure"}


def main_content(body: Element) -> Element:
    """Cut a page's body down to its own matter, and return the element that holds it."""
    body.remove(_NEVER)
    _settle_noscript(body)
    body.remove(markdown.UNSEEN)
    top = measure(_landmark(body))
    _drop_named(top)
    _narrow(top)
    _drop_link_lists(top)
    return top.element


def _settle_noscript(body: Element) -> None:
    if sent := sum(size_of(each.text) for each in body.select("noscript:not(noscript *)")):
        shown = size_of(body.text) - sent
        if (sent > 200 and sent > shown) or shown < 20:
            body.strip_tags("noscript")


def _landmark(body: Element) -> Element:
    mains = body.select(_MAIN)[:5]
    if not mains:
        return body
    main = max(mains, key=lambda each: size_of(each.text))
    size = size_of(main.text)
    return main if size > 1000 or size >= P["main"] * size_of(body.text) else body


def _holders(root: Element, selector: str) -> set[object]:
    found: set[object] = set()
    for element in root.select(selector):
        found.add(element)
        for above in element.ancestors:
            if above in found:
                break
            found.add(above)
    return found


def _drop_named(top: Box) -> None:
    total, size = top.prose, top.size - top.links
    bodies, titles = _holders(top.element, f"{_MAIN},{_BODY}"), _holders(top.element, "h1")
    for box in top.walk():
        if not (doubt := doubt_of(box)):
            continue
        share = (box.prose + (box.size - box.links) / 10) / (total + size / 10 + 1)
        if box.element in bodies and (share > 0.1):
            continue
        if box.element in titles and (share > P["h1"] or (doubt == Doubt.IF_SLIGHT and box.links < box.size / 2)):
            continue
        if doubt == Doubt.IF_SLIGHT:
            drop = (box.prose < P["slight"] and share < 0.3) or (box.links > box.size / 2 and share < 0.1)
        else:
            drop = share < P[{Doubt.LIKELY: "likely", Doubt.SURE: "sure", Doubt.COMMENTS: "comm"}[doubt]]
        if drop:
            box.drop()


def _narrow(top: Box) -> None:
    box, total = top, top.prose
    titles = _holders(top.element, "h1")
    while box.children and total > P["body"]:
        best = max(box.children, key=lambda each: each.prose)
        if best.prose < P["narrow"] * total or best.tag in _FLOW or box.own > 60:
            return
        others = [each for each in box.children if each is not best and each.size]
        kind = best.tag, best.element.attr("class")
        if any(
            (each.tag in _FLOW and each.prose) or ((each.tag, each.element.attr("class")) == kind and each.prose)
            for each in others
        ):
            return
        for each in others:
            if each.element not in titles:
                each.drop()
        box = best


def _drop_link_lists(top: Box) -> None:
    if top.prose < top.size / 3:
        return
    for box in top.walk():
        if box.tag in ("div", "section") and not box.prose and box.links > P["ld"] * box.size:
            box.drop()
