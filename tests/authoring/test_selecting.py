"""XPath, Scrapy's additions to CSS, and XML."""

import pytest

from trotline import Page, SpiderError, TooLarge

URL = "https://a.example/dir/"
HTML = """<h1>The <b>big</b> shop</h1><template><p>unseen</p></template>
<table><tr><th>Unit <i>price</i><td class="x price">7<tr><th>Stock<td>12</table>
<ul><li><a href="1#top">One</a><!--note--><li><a href="/2" rel=next>Two\u00a0 more</a></ul><svg><path d="m0"/></svg>"""
FEED = """
<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE rss [<!ENTITY a "]>"><!ENTITY big "&a;&a;">]>
<rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><link>https://a.example/</link>
<item><title>Caf\xe9 &amp; R&D&nbsp;news &big;</title><link>https://a.example/1?a=1&b=2</link><video>v</video><script/>
<pubDate>Mon</pubDate><dc:creator>Ann</dc:creator><guid isPermaLink="false">g1</guid><media:thumbnail url="/t.png"/>
<description><![CDATA[<p>A <a href="x">link</a> &amp; more</p>]]></description></item>
<item><title>Second\x08</title><link>/2</link></item></channel></rss>cached in 3 ms"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry xml:lang="en"><title>T</title><link href="/e"/>
<content><div xmlns="http://www.w3.org/1999/xhtml"><p>un<b>believ</b>able</p></div></content></entry></feed>"""


def page(source=HTML, type="text/html; charset=utf-8", encoding="utf-8"):
    return Page(URL, source.encode(encoding), headers={"content-type": type})


@pytest.mark.parametrize(
    ("expression", "found"),
    [
        ("//li/a/@href", ["1#top", "/2"]),
        ("//h1/text()", ["The ", " shop"]),
        ("string(//h1)", ["The big shop"]),
        ("count(//li)", ["2"]),
        ("count(//p) = 0", ["true"]),
        ("//comment()", ["note"]),
        ("//path/@d", ["m0"]),
        ("//td[has-class('price')]/text()", ["7"]),
        ("//td[re:test(., '^1')]/text()", ["12"]),
        ("//a[@href='http://x:1']", []),
    ],
)
def test_xpath_gives_strings_also_after_the_text_was_read(expression, found):
    own = page()
    assert (own.xpath(expression), bool(own.text()), page().xpath(expression)) == (found, True, found)
    assert own.xpath(expression) == found


def test_xpath_and_css_go_on_from_each_others_elements():
    own = page()
    [cell] = own.xpath("//th[.='Stock']/following-sibling::td")
    assert (cell.text(), cell.parent.text("th"), own.all("li")[1].xpath("./a")[0].links("./@href")) == (
        "12",
        "Stock",
        ["https://a.example/2"],
    )
    assert own.first("ul").without("[rel]").xpath(".//a/text()") == ["One"]
    assert (own.text("//h1"), own.texts("//a/text()"), own.attr("rel", of="(//a)[2]")) == (
        "The big shop",
        ["One", "Two more"],
        "next",
    )


def test_a_page_is_parsed_again_only_for_xpath():
    own = page()
    own.text("th:contains(Stock) + td"), own.table()
    assert "_twins" not in vars(own)


@pytest.mark.parametrize(
    ("selector", "texts"),
    [
        ("h1::text", ["The", "shop"]),
        ("h1 ::text", ["The", "big", "shop"]),
        ("a::attr(href)", ["1#top", "/2"]),
        ("ul ::attr(rel)", ["next"]),
        ("th:contains('Unit price') + td", ["7"]),
        ('tr:not(:contains("Stock")) td::text', ["7"]),
        ("li:contains(Two more) a", ["Two more"]),
        ('a[href=":contains(x)::text"]', []),
    ],
)
def test_what_scrapy_adds_to_css_works(selector, texts):
    own = page()
    before = own.html()
    assert (own.texts(selector), own.text(selector), own.html()) == (texts, [*texts, ""][0], before)


@pytest.mark.parametrize(
    ("use", "said"),
    [
        (lambda it: it.all("a::text"), r"gives text.* use it with text\(\)"),
        (lambda it: it.texts("a::text, b::text"), "only once"),
        (lambda it: it.all("ul/li"), r"An XPath starts with \./"),
        (lambda it: it.xpath("//a["), "is not XPath"),
        (lambda it: it.css("a"), "is Scrapy's. Here, write all"),
        (lambda it: it.first("a").attrib, "is Scrapy's"),
    ],
)
def test_a_mistake_is_answered_with_our_way(use, said):
    with pytest.raises((SpiderError, AttributeError), match=said):
        use(page())


@pytest.mark.parametrize("type", ["application/rss+xml", "text/html", ""])
def test_a_feed_is_read_as_xml_and_no_entity_is_expanded(type):
    feed = page(FEED.replace('"]>"', '"aa"'), type, "latin-1")
    item = feed.first("item")
    assert feed.texts("item > title") == ["Café & R&D news &big;", "Second"]
    assert feed.links("item link") == ["https://a.example/1?a=1&b=2", "https://a.example/2"]
    assert [item.text(each) for each in ("pubDate", "dc:creator", "dc|creator", r"dc\:creator", "video")] == [
        *("Mon", "Ann", "Ann", "Ann", "v")
    ]
    assert (item.attr("isPermaLink", of="guid"), item.first("pubDate").tag) == ("false", "pubDate")
    assert item.links("media:thumbnail", attr="url") == ["https://a.example/t.png"]
    assert item.html("description") == '<p>A <a href="x">link</a> &amp; more</p>'
    assert item.markdown("description") == "A [link](https://a.example/dir/x) & more"
    assert item.xpath("./pubDate/text() | ./dc:creator/text() | ./guid/@isPermaLink") == ["Mon", "Ann", "false"]
    assert (feed.text("item:last-child"), feed.all("dc:subject")) == ("Second /2", [])


def test_a_default_namespace_need_not_be_named():
    feed = page(ATOM, "application/atom+xml")
    assert (feed.xpath("/feed/entry[@xml:lang='en']/title/text()"), feed.first("entry").links()) == (
        ["T"],
        ["https://a.example/e"],
    )
    assert (feed.text("content"), feed.html("content")) == ("unbelievable", "<div><p>un<b>believ</b>able</p></div>")


def test_html_with_an_xml_declaration_stays_html():
    own = page('<?xml version="1.0"?><!DOCTYPE html><html><p>a<br>b', "text/xml")
    assert (own.is_xml, own.text("p")) == (False, "a b")


@pytest.mark.parametrize(
    ("source", "error", "said"),
    [
        ("\n<rss>\n<a><b></a></rss>", SpiderError, "not well-formed: mismatched tag, in line 3"),
        ("<rss><item>cut sh", SpiderError, "not well-formed"),
        ("<rss>" + "<a>" * 6000, TooLarge, "nested"),
    ],
)
def test_broken_xml_is_an_error_and_not_half_a_feed(source, error, said):
    with pytest.raises(error, match=said):
        page(source, "text/xml").all("item")


@pytest.mark.parametrize("type", ["text/html", "application/rss+xml"])
@pytest.mark.parametrize("warning", ["<br />\n<b>Warning</b>: x in <b>feed.php</b><br />\n", "\nDeprecated: x\n"])
def test_a_feed_is_read_from_behind_the_warnings_of_its_program(type, warning):
    feed = '<?xml version="1.0"?><rss><item><title><![CDATA[A & B]]></title><link>/a</link></item></rss>'
    page = Page("https://a.example/", (warning + feed).encode(), headers={"content-type": type})
    assert (page.text("item title"), page.links("item link")) == ("A & B", ["https://a.example/a"])
