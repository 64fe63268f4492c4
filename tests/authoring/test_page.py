import pytest

from trotline import Page, SpiderError

SITE = "https://site.example"


def page(body, type="text/html"):
    return Page(SITE + "/a/b", body.encode() if isinstance(body, str) else body, headers={"Content-Type": type})


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>one</p><p>two<br>three", "one two three"),
        ("<table><tr><td>1<td>2<tr><td>3</table>", "1 2 3"),
        ("<p>un<b>break</b>able", "unbreakable"),
        ("<p> a\n\t b&nbsp;c &amp;amp; ", "a b c &amp;"),
        ("<title>t</title><p>a<script>x()</script><style>p{}</style><!-- c --><template>t</template>b", "ab"),
        ("<p>a</p><noframes><p>Upgrade</p></noframes><video>No video here</video>", "a"),
        ("<select><option>S<option>M</select><textarea>note</textarea>end", "S M note end"),
        ("<div>" * 3000 + "deep", "deep"),
        ("", ""),
    ],
    ids=lambda value: value[:30],
)
def test_text_is_what_a_reader_sees_on_one_line(html, text):
    assert page(html).text() == text


def test_reading_text_leaves_the_page_as_it_was():
    found = page("<div><p>a</p><script>b</script></div>")
    assert found.text("div") == "a"
    assert found.html("div") == "<p>a</p><script>b</script>"
    assert found.text("script") == "b"


def test_a_selector_that_finds_nothing_gives_something_empty():
    found = page("<p>a")
    assert (found.text("h1"), found.html("h1"), found.first("h1"), found.attr("id", of="h1")) == ("", "", None, None)
    assert found.all("h1") == found.texts("h1") == found.links("h1") == found.attrs("id", of="h1") == []


def test_a_selector_looks_inside_its_element_and_gives_each_match_once():
    outer = page('<div class="a">x<div class="a">y</div></div><div>z</div>').first("div")
    assert outer.texts(".a, div") == ["y"]


def test_attributes_come_from_the_first_match_that_has_them():
    found = page('<img><img src="a" hidden><img src="b">')
    assert found.attr("src", of="img") == "a"
    assert found.attrs("src", of="img") == ["a", "b"]
    assert found.all("img")[1]["hidden"] == ""
    with pytest.raises(KeyError, match="<img> has no attribute src"):
        found.first("img")["src"]


@pytest.mark.parametrize("selector", ["p/b", "p[", ""])
def test_a_wrong_selector_is_an_error_and_not_an_empty_result(selector):
    with pytest.raises(SpiderError, match="is not a CSS selector"):
        page("<p>a").all(selector)


@pytest.mark.parametrize(
    "attribute",
    [
        "href=\"http://[URL='x'][IMG]\"",
        'href="http://"',
        "href",
        'href=" "',
        'href="#"',
        'href="javascript:go()"',
        'href="mailto:a@site.example"',
        'name="top"',
    ],
)
def test_a_link_that_leads_to_no_page_is_left_out(attribute):
    assert page(f'<a {attribute}>x</a><a href="c">y</a>').links() == [SITE + "/a/c"]


@pytest.mark.parametrize(
    ("html", "path"),
    [
        ('<base href="/"><a href="c">', "/c"),
        ('<base href="/p.html"><a href="?x=1">', "/p.html?x=1"),
        ('<base href="p.html"><a href="?x=1">', "/a/p.html?x=1"),
        ('<base target="_top"><base href="/z/"><a href="c">', "/z/c"),
        ('<base href="http://"><a href="c">', "/a/c"),
        ('<a href="?&amp;p=2&copy=1">', "/a/b?&p=2&copy=1"),
        ('<a href=" \n./../x y\n">', "/x%20y"),
        ('<a href="c#one"></a><map><area href="c#two"></map>', "/a/c"),
        ('<a href="//me:secret@SITE.example:443/c">', "/c"),
    ],
)
def test_links_are_resolved_as_a_browser_does(html, path):
    assert page(html).links() == [SITE + path]


@pytest.mark.parametrize(("encoding", "query"), [("utf-8", "%D1%8F%E2%98%83"), ("windows-1251", "%FF%26%239731%3B")])
def test_a_links_query_is_escaped_in_the_encoding_of_its_page(encoding, query):
    html = f'<meta charset="{encoding}"><a href="/я?q=я&#9731;">'
    assert page(html.encode(encoding)).links() == [f"{SITE}/%D1%8F?q={query}"]


@pytest.mark.parametrize(
    ("body", "type", "text"),
    [
        ('<meta charset="windows-1251">Привет'.encode("cp1251"), "text/html", "Привет"),
        ('<meta charset="Shift_JIS">日本語①'.encode("cp932"), "text/html", "日本語①"),
        (b"\x93quoted\x94", "text/html; charset=iso-8859-1", "“quoted”"),
        ("café".encode("utf-8-sig"), "text/html; charset=iso-8859-1", "café"),
        ("café".encode("utf-16"), "text/html", "café"),
        ('<meta charset="koi8-r">café'.encode(), 'text/html; charset="UTF-8"', "café"),
        ("café".encode(), "text/html; charset=nonsense", "café"),
        (b"a\xffb", "text/html; charset=utf-8", "a\ufffdb"),
    ],
)
def test_bytes_become_the_text_that_a_browser_shows(body, type, text):
    assert page(body, type).text() == text


@pytest.mark.parametrize(
    ("body", "type", "expected"),
    [
        ("", "TEXT/HTML; charset=utf-8", True),
        ("", "application/xhtml+xml", True),
        ("<html>", "text/plain", False),
        ("\ufeff\n<!-- saved\nfrom -->\n<!DOCTYPE html>", "", True),
        ("<!-- drawn --><svg>", "", False),
        ("%PDF-1.7", "application/octet-stream", False),
    ],
)
def test_the_body_decides_what_is_html_only_where_the_server_does_not_say(body, type, expected):
    assert page(body, type).is_html is expected


@pytest.mark.parametrize(
    ("encoding", "type"),
    [("utf-8", "application/json"), ("utf-8-sig", "text/html"), ("latin-1", "application/json; charset=ISO-8859-1")],
)
def test_markup_inside_json_does_not_choose_its_encoding(encoding, type):
    assert page('["<meta charset=koi8-r>é"]'.encode(encoding), type).json() == ["<meta charset=koi8-r>é"]


def json_ld(*blocks):
    return page("".join(f'<script type="application/ld+json">{block}</script>' for block in blocks))


@pytest.mark.parametrize(
    ("block", "objects"),
    [
        ('{"a": "one\ntwo"}', [{"a": "one\ntwo"}]),
        ('{"a": 1};', [{"a": 1}]),
        ('//<![CDATA[\n{"a": 1}\n//]]>', [{"a": 1}]),
        ('/*<![CDATA[*/ {"a": 1} /*]]>*/', [{"a": 1}]),
        ('<!-- {"a": 1} -->', [{"a": 1}]),
        ('{"a": 1},\n{"a": 2} {"a": 3}', [{"a": 1}, {"a": 2}, {"a": 3}]),
        ('[{"@graph": [{"a": 1}]}, {"a": 2}, null]', [{"a": 1}, {"a": 2}]),
        (" ", []),
    ],
)
def test_json_ld_is_read_as_sites_write_it(block, objects):
    found = json_ld(block)
    assert (found.json_ld(), found.oddities) == (objects, [])


@pytest.mark.parametrize("broken", ["{'a': 1}", '{"@type": "Other"}, "offers": []}'])
def test_a_broken_json_ld_block_is_noted_and_costs_no_other(broken):
    found = json_ld(broken, '{"@type": ["Thing", "https://schema.org/Book"]}', '{"@type": "Person"}')
    assert found.json_ld("Book") == [{"@type": ["Thing", "https://schema.org/Book"]}]
    assert len(found.oddities) == 1


def test_a_selector_may_begin_with_is():
    page = Page("http://a.test/", b'<div class="a"><ul><li><a>x</a></ul></div><p class="b"><a title=" :is(">y</a>')
    assert (page.texts(":is(.a, .b) a"), page.text('[title=" :is("]')) == (["x", "y"], "y")


def test_a_self_closed_iframe_does_not_swallow_the_page():
    assert Page("http://a.test/", b'<body><noscript><iframe src="/t"/></noscript><p>text').text("p") == "text"


def test_reading_text_changes_nothing_that_a_step_can_see():
    inner = "<div>a<p>b</p>c<script>x</script>d<noscript><i>n</i><iframe>f</iframe></noscript><b></b></div><a>e</a>"

    def looks(page):
        block = page.first("div")
        found = [each.tag for each in page.all("a, p, script")], page.texts("noscript i"), len(page.all("b:empty"))
        return page.html("body"), block.without("p").text(), page.first("p").next.tag, page.text("script"), found

    fresh, read = (Page("https://a.example/", f"<body>{inner}".encode()) for _ in range(2))
    assert [read.text(), read.text(), read.text("div")] == ["a b cd e", "a b cd e", "a b cd"]
    assert looks(read) == looks(fresh) == (inner, "a cd", "script", "x", (["p", "script", "a"], ["n"], 1))
    assert [each.tag for each in read.all("html, video")] == ["html"]


@pytest.mark.parametrize("repeats", [1, 100], ids=["short", "long"])
def test_every_kind_of_white_space_becomes_one_space(repeats):
    spaces = [chr(code) for code in range(0x10000) if chr(code).isspace()]
    body = "".join(f"{space}<b>w</b>{space}{space}" for space in spaces) * repeats
    page = Page("https://a.example/", body.encode(), headers={"content-type": "text/html; charset=utf-8"})
    assert page.text() == " ".join(["w"] * len(spaces) * repeats)
    assert len(page.all("b")) == len(spaces) * repeats
