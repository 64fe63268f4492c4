"""Finds the plainest ways to read known values from known pages. It makes no request.

`find_rules`, `find_links` and `find_rows` return `Rule`s, best first. A rule reads any other page, and prints itself as
the Python that a person would write.

    best = find_rules([(page, "£51.77"), (other, "£12.00")], name="price")[0]
    best.code()       # page.text("p.price")
    best.read(third)  # "£8.50"
"""

from trotline.learning.matching import Value, agrees
from trotline.learning.rows import find_rows
from trotline.learning.rules import Rule, Scope, literal
from trotline.learning.search import find_links, find_rules, nearest_text

__all__ = ["Rule", "Scope", "Value", "agrees", "find_links", "find_rows", "find_rules", "literal", "nearest_text"]
