"""What a browser would send for a form."""

from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import turbohtml

from trotline.authoring.errors import SpiderError
from trotline.authoring.follow import Request

if TYPE_CHECKING:
    from trotline.authoring.element import Element

_CONTROLS = "input, select, textarea, button"
_SUBMITS = 'input[type="submit" i], button:not([type="button" i], [type="reset" i])'


def request_for(form: "Element", values: Mapping[str, object], encoding: str) -> Request:
    """Return the request that submits a form, with `values` in place of its own. None leaves a field out."""
    page, controls = form._page, _controls(form)
    buttons = [each for each in controls.select(_SUBMITS) if each.attr("disabled") is None]
    named = (each for each in buttons if values.get(each.attr("name") or "") is not None)
    pressed = next(named, buttons[0] if buttons else turbohtml.Element("button"))
    own = controls.form_data() + [(name, pressed.attr("value") or "") for name in [pressed.attr("name")] if name]
    pairs: list[tuple[str, object]] = [pair for pair in own if pair[0] not in values]
    for name, value in values.items():
        pairs += [(name, each) for each in (value if isinstance(value, list | tuple) else [value]) if each is not None]
    if not encoding.startswith("utf"):  # an older site expects its own encoding back
        pairs = [(name, _encoded(value, encoding)) for name, value in pairs]
    action = (pressed.attr("formaction") or form.attr("action") or "").strip()
    if (url := page._locate(action) if action else page.url) is None:
        raise SpiderError(f"the form is sent by a script, and not to a URL: its action is {action[:80]!r}")
    if (pressed.attr("formmethod") or form.attr("method") or "").strip().lower() == "post":
        return Request(url, form=pairs)
    return Request(f"{url.partition('?')[0]}?{urlencode(pairs)}".removesuffix("?"))


def _controls(form: "Element") -> turbohtml.Element:
    """Return a form that holds the controls of this one, wherever they stand."""
    holder, id = form, form.attr("id")
    # The parser leaves a form empty if it stands between a table's rows, as on many an older page.
    while form.first(_CONTROLS) is None and holder.parent and holder.parent.tag in ("tr", "tbody", "table"):
        holder = holder.parent
    outside = [each for each in form._page.all(f":is({_CONTROLS})[form]") if each["form"] == id] if id else []
    html = "".join(each._node.html or "" for each in [holder.without("[form]"), *outside]).replace("\0", "")
    body = turbohtml.parse(html).find("body")
    return turbohtml.Element("form", children=list(body.strip_tags("form").children) if body else [])


def _encoded(value: object, encoding: str) -> object:
    return value.encode(encoding, "xmlcharrefreplace") if isinstance(value, str) and not value.isascii() else value
