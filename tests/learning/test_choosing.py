import json

import pytest

from trotline import Page
from trotline.learning.study import study


def page(html):
    return Page("https://site.example/a", html.encode(), headers={"content-type": "text/html; charset=utf-8"})


def learn(html, **examples):
    return {each.name: each for each in study(page(html), examples, lambda _: None).fields}


@pytest.mark.parametrize(
    ("name", "shown", "typed", "type", "transform"),
    [
        ("price", "£5.50", "£5.50", "Decimal", 'amount_in("£")'),
        ("price", "£5.50", "5.50", "Decimal", 'amount_in("£")'),
        ("price", "1.234,50 €", "1.234,50 €", "Decimal", 'amount_in("€", decimal=",")'),
        ("price", "1.234 €", "1.234 €", "str", ""),
        ("views", "1,234", "1234", "int", ""),
        ("rating", "4", "4", "float", ""),
        ("weight", "1.234", "1.234", "str", ""),
        ("zip", "10115", "10115", "str", ""),
        ("agent", "007", "007", "str", ""),
        ("when", "3 May 2020", "2020-05-03", "date", ""),
        ("when", "01/02/2024", "01/02/2024", "str", ""),
    ],
)
def test_a_type_is_chosen_only_where_it_is_plain(name, shown, typed, type, transform):
    found = learn(f'<h1>Oar</h1><p class="it">{shown}</p>', **{name: typed})[name]
    assert (found.type, found.transform) == (type, transform)


def test_fields_are_read_from_the_record_that_has_them_all():
    def post(headline, name):
        card = f'<h2 class="kit-name">{name}</h2><p class="kit-summary">Light</p><ul class="kit-parts"><li>a<li>b</ul>'
        return f'<h1 class="entry-title">{headline}</h1><p>{"Some story. " * 50}</p><div>{card}</div>'

    fields = learn(post("Oar", "Oar"), title="Oar", summary="Light", parts=["a", "b"])
    assert fields["title"].rule.read(page(post("Ten reasons to sail", "Sail"))) == "Sail"


def test_a_list_may_have_headings_among_its_items():
    def guide(*groups):
        inner = "".join(f"<h4>{name}</h4><ol><li>{name} 1<li>{name} 2</ol>" for name in groups)
        return f'<h1>Guide</h1><h4>Share</h4><div class="tasks">{inner}</div>'

    rule = learn(guide("Hull"), tasks=["Hull", "Hull 1", "Hull 2"])["tasks"].rule
    assert rule.read(page(guide("A", "B"))) == ["A", "A 1", "A 2", "B", "B 1", "B 2"]


def test_json_ld_is_read_however_the_other_page_writes_it():
    def ld(author, steps, *more):
        graph = [{"@type": "HowTo", "author": author, "step": steps}, *more]
        return f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'

    fields = learn(ld({"name": "Ann"}, [{"text": "Cut"}, {"text": "Dry"}]), author="Ann", steps=["Cut", "Dry"])
    section = {"name": "Hull", "itemListElement": [{"name": "1", "text": "<p>Glue &amp; wait</p>"}]}
    other = page(ld({"@id": "#b"}, [section, "Sail"], {"@type": "Person", "@id": "#b", "name": "Bo"}))
    assert fields["author"].rule.read(other) == "Bo"
    assert fields["steps"].rule.read(other) == ["Hull", "Glue & wait", "Sail"]
    assert fields["author"].rule.read(page(ld("Cy", []))) == "Cy"


def test_an_article_is_not_a_listing_of_its_paragraphs():
    prose = "".join(f"<p>Paragraph {n} of the story.</p>" for n in range(9))
    html = f'<h1>Oar</h1><article><p class="by">Ann</p><p class="lead">A light oar.</p>{prose}</article>'
    assert study(page(html), {"title": "Oar", "author": "Ann", "lead": "A light oar."}, lambda _: None).is_whole_site
