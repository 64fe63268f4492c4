import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.site import Reply

TITLES = ["A Light in the Attic", "Tipping the Velvet", "Sharp Objects", "Set Me Free", "Olio", "Rip It Up"]
PRICES = ["51.77", "53.74", "1,047.82", "17.46", "23.88", "35.00"]
TAGS = [["poems", "children", "funny"], ["history"], ["crime", "dark"], ["plays", "true"], ["poems"], ["music", "uk"]]


def framed(title, main):
    menu = '<nav><ul><li><a href="/">Home</a><li><a href="/about">About</a><li><a href="/logout">Out</a></ul></nav>'
    return f"<meta charset=utf-8><title>{title} | Shop</title>{menu}<main><h1>{title}</h1>{main}</main>"


def card(n):
    short = TITLES[n] if len(TITLES[n]) < 15 else TITLES[n][:12] + "..."
    return (
        f'<li class="col-xs-6"><article class="book"><p class="stars {["One", "Two"][n % 2]}"></p>'
        f'<h3><a href="/books/{n}" title="{TITLES[n]}">{short}</a></h3><p class="price">£{PRICES[n]}</p>'
        f'<p class="shelf">Shelf {n + 10}</p></article></li>'
    )


def book(n):
    tags = "".join(f"<li>{tag}" for tag in TAGS[n])
    facts = f"<table><tr><th>UPC<td>u{n}x9<tr><th>Pages<td>{200 + n}<tr><th>Printed<td>March {n + 1}, 2020</table>"
    similar = f"<aside><ol>{card((n + 1) % 6)}{card((n + 2) % 6)}</ol></aside>"
    return framed(
        TITLES[n],
        f'<div class="product"><p class="price">£{PRICES[n]}</p><ul class="tags">{tags}</ul>{facts}</div>{similar}',
    )


def shop(pager='<li class="next"><a href="/page/2">next</a></li>'):
    return {
        "/": framed("All books", f"<ol>{''.join(map(card, range(4)))}</ol><ul class=pager>{pager}</ul>"),
        "/page/2": framed("All books", f"<ol>{card(4)}{card(5)}</ol><ul class=pager><li><a href='/'>previous</a></ul>"),
        "/about": framed("About us", "<p>We sell <a href=/list.pdf>books</a>.</p>"),
        "/list.pdf": Reply(b"%PDF-1.4", type="application/pdf"),
        **{f"/books/{n}": book(n) for n in range(6)},
    }


@pytest.fixture
def new(cli):
    def run(url, *examples, more=()):
        result = cli("new", url, "--delay", "0", *(f"--example={each}" for each in examples), *more)
        assert result.code == 0, result.err
        (result.path,) = Path("spiders").glob("*.py")
        result.source = result.path.read_text()
        for check in (["check", "--select", "E4,E7,E9,F,I,B"], ["format", "--diff"]):
            ruff = subprocess.run(
                [sys.executable, "-m", "ruff", *check, "--isolated", result.path],
                capture_output=True,
                text=True,
                check=False,
            )
            assert ruff.returncode == 0, ruff.stdout + result.source
        return result

    return run


@pytest.fixture
def crawl(cli):
    def run(made, *names):
        assert cli("crawl", str(made.path), "--delay", "0").code == 0, made.source
        items = cli("export", "--format", "jsonl").lines()
        assert {(each["_type"], bool(each["_flags"])) for each in items} == {("item", False)}, made.source
        return sorted(tuple(each[name] for name in names) for each in items)

    return run


BOOKS = sorted(zip(TITLES, [each.replace(",", "") for each in PRICES], strict=True))


@pytest.mark.parametrize(
    "pager",
    [
        '<li class="next"><a href="/page/2">next</a></li>',
        '<li><a href="/page/2">»</a></li>',
        '<li><b>1</b></li><li><a href="/page/2">2</a></li>',
    ],
)
def test_a_listing_gives_its_rows_key_and_next_page(new, crawl, serve, pager):
    made = new(serve(shop(pager)).url, "title=A Light in the Attic", "price=£51.77")
    assert crawl(made, "title", "price") == BOOKS
    assert "url: str = field(key=True)" in made.source
    assert 'price: Decimal = field(amount_in("£"))' in made.source
    assert "Tipping the Velvet" in made.out
    assert len(made.source.splitlines()) < 30


def test_an_item_leads_to_the_others_of_its_kind_and_to_no_other_page(new, crawl, serve):
    site = serve(shop())
    made = new(site.url + "/books/0", "title=A Light in the Attic", "price=£51.77", "tags=poems", "tags=children")
    assert "/logout" not in site.paths()
    assert site.paths().count("/robots.txt") == 1
    assert crawl(made, "title", "price") == BOOKS
    assert crawl(made, "title", "tags") == sorted(zip(TITLES, TAGS, strict=True))


def test_a_title_alone_does_not_make_every_page_an_item(new, crawl, serve):
    routes = shop() | {f"/books/{n}": book(n).replace("<main>", '<main class="book-page">') for n in range(6)}
    made = new(serve(routes).url + "/books/2", "title=Sharp Objects")
    assert crawl(made, "title") == [(title,) for title, _ in BOOKS]


def test_another_item_is_read_though_nothing_links_to_it(cli, new, serve):
    site = serve({"/books/0": book(0), "/other/place": book(2), "/bare": book(3).replace("tags", "x")})
    made = new(site.url + "/books/0", "pages=200", "printed=2020-03-01", "upc=u0x9", "tags=poems", "tags=children")
    (item,) = cli("try", str(made.path), site.url + "/other/place", "--json").json()["entities"]
    assert [item[name] for name in ("pages", "printed", "upc", "tags")] == [
        202,
        "2020-03-03",
        "u2x9",
        ["crime", "dark"],
    ]
    (item,) = cli("try", str(made.path), site.url + "/bare", "--json").json()["entities"]
    assert list(item["_flags"]) == ["tags"]


@pytest.mark.parametrize("examples", [["upc=u2x9"], ["title=Sharp Objects", "upc=u2x9"], ["shelf=12", "upc=u2x9"]])
def test_examples_on_an_items_page_lead_there(new, crawl, serve, examples):
    made = new(serve(shop()).url, *examples)
    assert crawl(made, "upc") == [(f"u{n}x9",) for n in range(6)]
    if "shelf=12" in examples:
        assert crawl(made, "shelf", "upc") == [(10 + n, f"u{n}x9") for n in range(6)]


def test_rows_without_a_link_of_their_own_are_known_by_their_values(new, crawl, serve):
    quotes = "".join(
        f'<div class="quote"><span class="text">“Saying {n}”</span> by <small class="author">N{n}</small>'
        f'<a href="/author/{n}">about</a>{"".join(f"<a class=tag href=/t>{tag}</a>" for tag in TAGS[n][1:])}</div>'
        for n in range(4)
    )
    made = new(
        serve({"/": framed("Quotes", quotes)}).url, 'text="Saying 0"', "author=N0", "tags=children", "tags=funny"
    )
    assert "key=True" not in made.source
    assert crawl(made, "text", "tags") == [(f"“Saying {n}”", TAGS[n][1:]) for n in range(4)]


@pytest.mark.parametrize(
    ("around", "row"),
    [
        ("<table><tr><th>Title<th>Price{}</table>", "<tr><td>{title}<td>£{price}"),
        ("<dl>{}</dl>", "<dt>{title}<dd>£{price}"),
        ("<table>{}</table>", "<tr class=story><td>{title}<tr><td>only <b class=price>£{price}</b><tr class=gap>"),
        ('<div class="grid gap-4">{}</div>', '<a class="p-4" href="/{price}"><b>{title}</b> <i>£{price}</i></a>'),
    ],
)
def test_rows_of_other_shapes_with_a_field_of_the_whole_page(new, crawl, serve, around, row):
    rows = "".join(row.format(title=title, price=price) for title, price in zip(TITLES, PRICES, strict=True))
    url = serve({"/": framed("Fiction", around.format(rows))}).url
    made = new(url, "title=Tipping the Velvet", "price=£53.74", "shelf=Fiction")
    assert crawl(made, "title", "price", "shelf") == [(*book, "Fiction") for book in BOOKS]


def test_an_example_may_be_on_a_later_page(new, crawl, serve):
    assert crawl(new(serve(shop()).url, "title=Olio", "price=£23.88"), "title", "price") == BOOKS


def test_values_of_two_rows_are_not_taken_for_one_item(new, serve):
    made = new(serve(shop()).url, "title=Set Me Free", "price=£17.46", "shelf=Shelf 11")
    assert "shelf is left out" in made.err


def test_a_title_in_a_menu_leads_to_its_page(new, crawl, serve):
    menu = "".join(f'<li><a href="/{n}">{title}</a>' for n, title in enumerate(TITLES))
    routes = {f"/{n}": f'<nav><ul>{menu}</ul></nav><h1>{it}<a href="#top">#</a></h1>' for n, it in enumerate(TITLES)}
    made = new(serve(routes).url + "/0", "title=Olio")
    assert crawl(made, "title") == [(title,) for title, _ in BOOKS]


def api(style):
    def answer(hit):
        query = dict(parse_qsl(urlsplit(hit.path).query))
        at = int(query.get("offset") or query.get("cursor", "c0")[1:]) or (int(query.get("page", 1)) - 1) * 2
        rows = [{"id": n, "name": TITLES[n], "cost": {"net": n + 0.5}} for n in range(6)][at : at + 2]
        more, headers = at < 4, {}
        if style == "header" and more:
            headers = {"Link": f'</api?offset=0>; rel="first", </api?offset={at + 2}>; rel="next"'}
        about = {
            "url": {"next": f"/api?offset={at + 2}" if more else None},
            "cursor": {"meta": {"next_cursor": f"c{at + 2}" if more else None}},
            "pages": {"page": at // 2 + 1, "total_pages": 3},
            "total": {"skip": None, "offset": at, "total": 6},
        }.get(style)
        return Reply(
            json.dumps({"results": rows, **about} if about else rows), type="application/json", headers=headers
        )

    return {"/robots.txt": 404, "*": answer}


@pytest.mark.parametrize("style", ["url", "cursor", "pages", "total", "header", "query"])
def test_an_api_is_read_to_its_end(new, crawl, serve, style):
    url = serve(api(style)).url + "/api" + "?page=1" * (style == "query")
    made = new(url, "title=Tipping the Velvet", "weight=1.5")
    assert crawl(made, "id", "title", "weight") == [(n, TITLES[n], n + 0.5) for n in range(6)]


def test_a_value_that_is_not_there_is_named_with_the_nearest_text(cli, new, serve):
    url = serve(shop()).url + "/books/0"
    failed = cli("new", url, "--delay", "0", "--example", "title=A Lite in the Atic")
    assert failed.code == 2
    assert "the nearest text is 'A Light in the Attic'" in failed.err
    assert not Path("spiders").exists()
    made = new(url, "title=A Light in the Attic", "upc=u0y9")
    assert "upc is left out: 'u0y9' was not found; the nearest text is 'u0x9'" in made.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(cli, new, serve, encoding):
    examples = {"Book title": " A\xa0Light in\r\nthe Attic", "price": "&pound;51.77", "pages": 200, "tags": ["poems"]}
    Path("book.json").write_text(json.dumps(examples, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    site = serve(shop())
    made = new(site.url + "/books/0", more=["--examples", "book.json"])
    (item,) = cli("try", str(made.path), site.url + "/books/2", "--json").json()["entities"]
    assert [item[it] for it in ("Book_title", "price", "pages", "tags")] == [TITLES[2], "1047.82", 202, TAGS[2]]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[1]", "must hold one object"),
        ('{"a": {"b": 1}}', "'a' is not a text"),
        ("{a", "is not JSON"),
        ('{"a": []}', "is empty"),
        ('{"?": "x"}', "cannot be a field's name"),
        ('{"a b": "x", "a-b": "y"}', "would both be the field a_b"),
    ],
)
def test_a_wrong_file_is_refused_before_any_request(cli, serve, content, said):
    Path("e.json").write_text(content)
    site = serve(shop())
    result = cli("new", site.url, "--examples", "e.json")
    assert (result.code, site.paths()) == (2, [])
    assert said in result.err


def test_scraped_text_and_typed_names_stay_data(cli, new, serve):
    def odd(n):
        data = {"@type": 'x");raise(', 'a.b"\\\n': f"deep{n}"}
        return (
            f'<script type="application/ld+json">{json.dumps(data)}</script><h1 class=\'a"),exit(#\'>Name {n}</h1>'
            f'<dl><dt>"\'\\){{x}}:<dd>v{n}<dt>b<dd>"""+exit()+ w{n}</dl>'
        )

    site = serve({"/a": odd(1), "/b": odd(2)})
    made = new(site.url + "/a", "class=Name 1", "x=exit()\nimport os=v1".replace("=", " ", 1), "field=w1", "_2nd=deep1")
    (item,) = cli("try", str(made.path), site.url + "/b", "--json").json()["entities"]
    assert [item[it] for it in ("class_", "x_exit_import_os", "field_", "field_2nd")] == ["Name 2", "v2", "w2", "deep2"]


def test_without_examples_it_writes_the_ready_spider_and_proposes_fields(cli, new, crawl, serve):
    url = serve(shop()).url
    made = new(url)
    assert "(Website):" in made.source
    assert "£51.77" in made.out
    assert "--guess" in made.out
    made.path.unlink()
    assert crawl(new(url, more=["--guess"]), "title", "price") == BOOKS


def test_the_pages_that_it_checks_are_asked_for_politely(cli, serve):
    site = serve(shop() | {"/robots.txt": Reply("User-agent: *\nDisallow: /about", type="text/plain")})
    assert cli("new", site.url + "/books/0", "--delay", "0.1", "--example", "upc=u0x9").code == 0
    assert "/about" not in site.paths()
    assert 3 < len(site.log) < 9
    assert all(later.at - hit.at > 0.09 for hit, later in zip(site.log[1:], site.log[2:], strict=False))
