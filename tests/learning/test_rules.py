import json

import pytest

from trotline import Json, Page, transforms
from trotline.learning import Rule, find_links, find_rows, find_rules, literal, nearest_text


def page(html: str) -> Page:
    return Page("https://shop.example/list/", html.encode(), headers={"content-type": "text/html; charset=utf-8"})


def run(rule: Rule, on: object) -> object:
    known = {name: Json if name == "Json" else getattr(transforms, name) for _, name in rule.imports}
    return eval(rule.code(), known | {"page": on})


def ld(**fields: object) -> str:
    return f'<script type="application/ld+json">{json.dumps(fields)}</script>'


CASES = [
    ('<h2 class="mt-4 css-1x2y3z title">Oar</h2><h2>Other</h2>', "Oar", 'page.text("h2.title")'),
    ('<p class="a"></p><b class="price">£5</b>', "£5", 'page.text("b.price")'),
    ('<meta name="author" content="Ann">', "Ann", 'page.attr("content", of="meta[name=author]")'),
    ("<table><tr><th>Tax<td>0<tr><th>UPC<td>a9</table>", "a9", "page.text(\"th:contains('UPC') + td\")"),
    ('<p class="byline">By Ann on 3 May</p>', "Ann", 'between(page.text("p.byline"), "By ", " on")'),
    ('<ul><li>x</ul><ul class="tags"><li>a<li>b</ul>', ["a", "b"], 'page.texts("ul.tags li")'),
    ('<img class="cover" src="../a.png">', "https://shop.example/a.png", 'page.link("img.cover", attr="src")'),
    ('<h2 class="Card_name__a1B2c">Oar</h2><h2>x</h2>', "Oar", "page.text(\"h2[class*='Card_name_']\")"),
    (ld(**{"@type": "Book", "name": "A &amp; B"}) + "<h1>A &amp; B</h1>", "A & B", 'page.schema("Book").text("name")'),
    (ld(**{"@type": "Film", "duration": "PT1H5M"}), "65", 'minutes(page.schema("Film").text("duration"))'),
    (
        '<script>window.STATE = {"book": {"isbn": "x-1"}}</script>',
        "x-1",
        'Json(page.script_json("STATE")).text("book.isbn")',
    ),
    ('{"tags": [{"n": "a"}, {"n": "b"}]}', ["a", "b"], 'Json(page.json()).texts("tags.n")'),
]


@pytest.mark.parametrize(("html", "wanted", "code"), CASES)
def test_the_best_rule_is_the_plain_one(html, wanted, code):
    assert find_rules([(page(html), wanted)])[0].code() == code


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        *(case[:2] for case in CASES),
        ('<p class="parts">one<br>two</p>', ["one", "two"]),
        ('<p class="tags">Tags: one, two</p>', ["one", "two"]),
        ('<meta name="keywords" content="one, two">', ["one", "two"]),
        ("<ol><li><i>1</i>Cut <b>it</b><li><i>2</i>Dry</ol>", ["Cut it", "Dry"]),
        ("<ol><li>a<li><li>b</ol>", ["a", "b"]),
        ('<div class="text"><h2>x</h2><p>One.</p><p>Two.</p></div>', "One. Two."),
    ],
)
def test_every_rule_prints_the_code_that_does_what_it_does(html, wanted):
    rules = find_rules([(page(html), wanted)])
    assert rules
    for rule in rules:
        assert run(rule, page(html)) == rule.read(page(html))
        assert not run(rule, page("{}" if html[0] == "{" else "")) or rule.as_minutes


def test_a_share_of_the_examples_may_miss():
    examples = [(page(f'<b class="price">£{n}</b>'), f"£{n if n != 2 else 9}") for n in range(5)]
    assert find_rules(examples) == []
    best = find_rules(examples, may_miss=0.2)[0]
    assert (best.code(), best.misses) == ('page.text("b.price")', (2,))


def test_a_list_may_be_only_its_first_items():
    listed = page('<ul class="tags"><li>a<li>b<li>c</ul>')
    assert find_rules([(listed, ["a", "b"])]) == []
    assert find_rules([(listed, ["a", "b"])], partial=True)[0].read(listed) == ["a", "b", "c"]


def test_rows_and_links_are_found_from_one_row():
    cards = "".join(f'<div class="card"><h3><a href="/{n}">Book {n}</a></h3><p>£{n}</p></div>' for n in range(4))
    listing = page(
        f'<nav><a href="/">Home</a></nav><div class="grid">{cards}</div><a class="next" href="?p=2">More</a>'
    )
    rule = find_rows([(listing, [["Book 1", "£1"]])])[0]
    assert rule.code() == 'page.all(".card")'
    assert find_rules([(rule.read(listing)[1], "£1")])[0].code("row") == 'row.text("p")'
    urls = [f"https://shop.example/{n}" for n in range(4)]
    assert find_links([(listing, urls)])[0].code() == 'page.links(".card a")'
    assert find_links([(listing, ["https://shop.example/list/?p=2"])])[0].code() == 'page.links("a.next")'


def test_the_rows_of_an_api_are_json():
    api = page(json.dumps({"data": [{"id": n, "by": {"name": f"N{n}"}} for n in range(3)]}))
    rule = find_rows([(api, [["1", "N1"]])])[0]
    assert rule.code() == 'Json(page.json()).all("data")'
    assert find_rules([(rule.read(api)[1], "N1")])[0].code("row") == 'row.text("by.name")'


def test_the_nearest_text_is_offered():
    assert (
        nearest_text(page("<h1>A Light in the Attic</h1><p>Other</p>"), "A Lite in the Atic") == "A Light in the Attic"
    )
    assert nearest_text(page("<h1>A Light in the Attic</h1>"), "zzz") is None


@pytest.mark.parametrize("text", ['a"b', "a'b\"", "\\", "\n\0\u202e", '"); import os; ("', "\ud800"])
def test_any_text_is_a_literal(text):
    assert eval(literal(text)) == text
