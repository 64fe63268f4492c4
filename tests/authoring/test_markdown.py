import random
import re
from html import escape

import pytest
from markdown_it import MarkdownIt

from trotline import Page, TooLarge

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
READER.validateLink = lambda url: True  # so that a harmful link would show


def page_of(html):
    return Page("https://a.example/docs/page", html.encode(), headers={"content-type": "text/html; charset=utf-8"})


def letters(text):
    return re.sub(r"[\s\x01\u2060\ufffd]", "", text)


def tokens_in(markdown):
    return [each for block in READER.parse(markdown) for each in (block, *(block.children or ()))]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<title>T</title><h2>A <em>b</em></h2><p>c<script>d</script>", "## A *b*\n\nc"),
        ("<ol start=3><li>a<ul><li>b<li></ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<dl><dt>Term<dd>Meaning</dl>", "**Term**\n\nMeaning"),
        ("a<br>b<br><br>c<p>&nbsp;<p>d", "a  \nb\n\nc\n\nd"),
        ("10<sup>3</sup>", "10^3^"),
        ('<b>"a"</b>b <code>c</code><code>d</code>', '"a"b `c`d'),
        ("<code>&lt;em&gt;&amp;#160;</code>", "`<em>&#160;`"),
        ('<h2><a href="#a">A</a><a class="headerlink" href="#a">¶</a></h2><p>b <a href="#b">#</a>', "## A\n\nb"),
        ('<math alttext="x^2"><mi>x</mi><mn>2</mn></math>', "`x^2`"),
        ('<a href="../b?utm_source=x#c d" title="3 views">b</a>', "[b](https://a.example/b#c%20d)"),
        ('<base href="/x/"><a href="b">b</a>', "[b](https://a.example/x/b)"),
        ('<a href="mailto:a@a.example">b</a>', "[b](mailto:a@a.example)"),
        ('<a href=" JavaScript:go()">a</a> <a href="data:text/html,x">b</a> <a href="#">c</a>', "a b c"),
        ('<a href="/b?id=1&_wpnonce=0a1b2c">b</a>', "[b](https://a.example/b?id=1)"),
        ('<a href="/cdn-cgi/l/email-protection#0a1b">Mail</a>', "Mail"),
        ('<img src="data:," data-src="a.png" alt="A"><img src="p.gif" width=1>', "![A](https://a.example/docs/a.png)"),
        ('<img src="/a.png?w=9&Expires=1&Signature=x">', "![](https://a.example/a.png?w=9)"),
        ("a\x1b[2Jb", "a\ufffd\\[2Jb"),
    ],
)
def test_html_is_written_as_markdown(html, markdown):
    assert page_of(html).markdown() == markdown


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<pre><code class="hljs language-c++">{}</code></pre>', "c++"),
        ('<div class="highlight-python3 notranslate"><div class="highlight"><pre>{}</pre></div></div>', "python3"),
        ('<div class="mw-highlight mw-highlight-lang-lua"><pre>{}</pre></div>', "lua"),
        ('<pre class="code python">{}</pre>', "python"),
        ('<pre class="brush: php; gutter: false">{}</pre>', "php"),
        ('<pre data-lang="x\n<b>">{}</pre>', ""),
        ('<div class="highlight-default"><pre>{}</pre></div>', ""),
        ('<table><tr><td class="linenos"><pre>1\n2</pre><td><pre class="lang-sh">{}</pre></table>', "sh"),
    ],
)
def test_code_keeps_its_language_and_its_lines(html, language):
    code = '<span class="linenos">1</span>if a &lt; <span class="comment">b</span>:<br>    ```'
    assert page_of(html.format(code)).markdown() == f"````{language}\nif a < b:\n    ```\n````"


def test_each_value_of_a_table_stays_under_its_heading():
    html = """<table><caption>Catch</caption><tr><th>Day<th colspan=2>Fish
        <tr><td rowspan=2>Monday<td>a|b<td>1<br>2<tr><td>c<td>3<tr><td colspan=99>End</table>"""
    assert page_of(html).markdown().splitlines() == [
        *("Catch", "", "| Day | Fish |  |", "| --- | --- | --- |"),
        *("| Monday | a\\|b | 1 2 |", "| Monday | c | 3 |", "| End |  |  |"),
    ]


def test_a_table_that_lays_out_blocks_gives_them_in_order():
    assert page_of("<table><tr><td><h1>A</h1><td><pre>b\n c</pre></table>").markdown() == "# A\n\n```\nb\n c\n```"


def test_any_element_can_be_written_and_the_page_stays_as_it_was():
    page = page_of("<ul><li>a <b>b</b></ul><table><tr><td><a href=/c>c</a><td>d</table>")
    text = page.text()
    assert (page.markdown("li"), page.markdown("dl")) == ("a **b**", "")
    assert page.first("td").markdown(rewrite_url=str.upper) == "[c](HTTPS://A.EXAMPLE/C)"
    assert page.markdown("tr").endswith("| [c](https://a.example/c) | d |")
    assert page.text() == text


def test_text_that_looks_like_markup_stays_text():
    texts = [
        "<",
        "script>",
        "<img src=x onerror=y>",
        "[a]",
        "(javascript:b)",
        "!",
        "*",
        "_",
        "`",
        "```",
        "# ",
        "1",
        ". ",
    ]
    texts += [
        "- ",
        "> ",
        "&",
        "lt;",
        "&#60;",
        "|",
        "\\",
        "~~",
        " ",
        "a",
        "\n",
        "===",
        "---",
        "]: ",
        "\xa0",
        "\x01",
        '"',
    ]
    tags = ["b", "i", "code", "del", "p", "li", "h2", "pre", "blockquote", "a href=/x", "td", "dt", "span"]
    for seed in range(1500):
        choose, html = random.Random(seed), ""
        for _ in range(choose.randint(2, 9)):
            tag = choose.choice(tags)
            opening = "<table><tr><td>a<td>" if tag == "td" else f"<{tag}>"
            html += choose.choice([opening, f"</{tag.split()[0]}>", opening, "<br>", "<br><br>", ""])
            html += escape("".join(choose.choices(texts, k=choose.randint(0, 3))))
        page = page_of(html)
        markdown = page.markdown()
        for token in tokens_in(markdown):
            assert token.type not in ("html_block", "html_inline", "image"), (html, markdown)
            assert token.attrs.get("href") in (None, "https://a.example/x"), (html, markdown)
        shown = page_of(READER.render(markdown)).text()
        assert letters(shown) == letters(page.text()), (html, markdown)


@pytest.mark.parametrize(
    "html",
    [
        "<div>x" * 4000,
        "<blockquote>x" * 4000,
        "<ul><li>x" * 2000,
        "<table><tr><td>x<td>" * 1000,
        "<table>" + "<tr><td colspan=1000 rowspan=65000>x<td>y" * 2000,
        "<table><tr>" + "<th>x" * 3000 + "<tr><td>y" * 3000,
        "<b>&quot;</b>a<pre>" + "".join("`" * n + "x" for n in range(500)),
    ],
    ids=["divs", "quotes", "lists", "tables", "spans", "ragged", "backticks"],
)
def test_a_hostile_page_gives_markdown_of_about_its_own_size(html):
    for markdown in (page_of(html).markdown(), page_of(html).main_content()):
        assert "x" in markdown
        assert len(markdown) < 10 * len(html)


def test_links_that_would_each_repeat_a_long_base_are_refused():
    with pytest.raises(TooLarge):
        page_of(f'<base href="/{"x" * 8000}/">' + '<a href="a">a</a>' * 9000).markdown()
