"""HTML that is safe to show."""

from trotline.authoring.parsing import check

# The words in these are code, or the choices of a form, and so no part of the text.
_DROPPED_WHOLE = {"script", "style", "title", "template", "noscript", "iframe", "select", "textarea", "button"}


def clean_html(html: str) -> str:
    """Return HTML without scripts, styles, handlers, frames or forms. Text, structure, links and images stay."""
    import nh3

    check(html)  # nh3's parser has no limits of its own
    return nh3.clean(html, clean_content_tags=_DROPPED_WHOLE).strip()
