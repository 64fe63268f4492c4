import pytest

from trotline import Page

ONE = "The river rose in the night, and by the morning it had covered the lower meadow and the path."
TWO = "We fished from the bridge instead, where the slack water behind the piers held a shoal of roach."
ARTICLE = f"<h1>Flood</h1><p>{ONE}</p><p>{TWO}</p>"
WRITTEN = f"# Flood\n\n{ONE}\n\n{TWO}"
LINKS = "".join(f'<li><a href="/{n}">Another story, number {n}</a>' for n in range(5))


def content_of(html):
    headers = {"content-type": "text/html; charset=utf-8"}
    return Page("https://a.example/", html.encode(), headers=headers).main_content()


@pytest.mark.parametrize(
    "box",
    [
        f"<nav><ul>{LINKS}</ul></nav>",
        f'<div id="sidebar"><ul>{LINKS * 40}</ul></div>',
        '<div class="breadcrumbs">Trace: <a href="/a">a</a></div>',
        '<div class="recently-viewed"><a href="/a">A rod</a> 12.00</div>',
        '<div class="post-navigation"><a href="/a">Previous</a></div>',
        '<div class="cookie-notice"><p>We use cookies to give you the best experience that we can on this site.</div>',
        '<div class="share-buttons">Share this</div>',
        '<div class="views">1,204 views</div>',
        "<div><span>3 hours ago</span></div>",
        '<div class="modal"><p>Deleting this is permanent, and there is no way to get it back later.<button>OK</div>',
        f'<div class="raw hidden">{ONE} {TWO}</div>',
        "<footer>Copyright</footer>",
        "<noscript>Please turn on JavaScript.</noscript>",
    ],
)
@pytest.mark.parametrize(
    "layout", ["<body>{box}<div>{article}</div>", "<main><article>{article}{box}</article></main>"]
)
def test_boilerplate_is_left_out(box, layout):
    assert content_of(layout.format(box=box, article=ARTICLE)) == WRITTEN


@pytest.mark.parametrize(
    "part",
    [
        "<p>Kept</p>",
        '<section id="cookies"><h2>Cookies</h2><p>Kept</p></section>',
        '<div class="sect1" id="SQL-COMMENTS"><p>Kept</p></div>',
        '<div class="alert alert-warning">Kept</div>',
        '<aside class="footnote"><a href="/a">Kept</a></aside>',
        '<div class="tab" hidden><pre>Kept</pre></div>',
        '<table><tr><th>Day<th>Who<tr><td class="date">Kept<td class="author">Ann</table>',
        '<ul><li>Written by <span class="author">Kept</span> in May</ul>',
        '<div class="toc"><a href="/chapter">Kept</a></div>',
        '<h2>See also</h2><ul><li><a href="/a">Kept</a></ul>',
        "<p>Kept 3 days ago</p>",
    ],
)
def test_what_only_looks_like_boilerplate_is_kept(part):
    assert "Kept" in content_of(f"<div>{ARTICLE}{part}</div><footer>Copyright</footer>")


@pytest.mark.parametrize("wrapper", ["form", "nav", 'div class="sidebar-layout"', 'div class="post tag-share"'])
def test_a_wrapper_of_the_whole_article_is_kept_whatever_its_name(wrapper):
    assert content_of(f"<{wrapper}>{ARTICLE}") == WRITTEN


def test_a_paragraph_that_an_article_repeats_is_kept():
    assert content_of(f"<div>{ARTICLE}<div><p>{ONE}</p></div></div>").count(ONE) == 2


def test_a_copy_for_another_size_of_screen_is_left_out():
    assert content_of(f'<div class="wide">{ARTICLE}</div><div class="narrow">{ARTICLE}</div>') == WRITTEN


def test_comments_are_left_out_of_an_article_and_are_the_content_of_a_thread():
    comments = "".join(f'<div class="comment"><p>{n}: {TWO}</div>' for n in range(9))
    assert content_of(f'<h1>Flood</h1><div class="entry-content">{ONE}</div>{comments}') == f"# Flood\n\n{ONE}"
    assert content_of(f"<h1>Flood</h1><div>{ONE}</div>{comments}").count(TWO) == 9


def test_a_reply_keeps_its_own_words_and_not_the_post_that_it_quotes():
    html = f'<div class="post">{ONE}</div><div class="post"><div class="quote">Ann:<p>{ONE}</div>Agreed.</div>'
    assert content_of(html) == f"{ONE}\n\nAgreed."


def test_each_item_of_a_listing_keeps_its_name_and_its_values():
    item = '<div class="item"><div class="item-header"><a href="/{0}">Rod {0}</a></div><div>Sold out</div></div>'
    content = content_of("<h1>Rods</h1><div>" + "".join(map(item.format, range(9))))
    assert (content.count("[Rod "), content.count("Sold out")) == (9, 9)


def test_an_age_is_replaced_by_the_time_that_its_markup_gives():
    assert content_of('<p>Opened <time datetime="2024-03-01">2 days ago</time>') == "Opened 2024-03-01"


def test_marks_for_editing_are_left_out_of_headings():
    assert content_of('<h2>Bait<span class="mw-editsection">[<a href="/e">edit</a>]</span></h2>') == "## Bait"


@pytest.mark.parametrize("html", ["", "<frameset><frame src=a></frameset>", "<nav>Menu</nav>"])
def test_a_page_may_have_no_content(html):
    assert content_of(html) == ""


def test_a_page_of_very_many_boxes_loses_its_menu_and_none_of_its_text():
    content = content_of(f'<div class="menu">Menu</div><div>{"<div>line</div>" * 31_000}</div>')
    assert content.split() == ["line"] * 31_000


CARDS = "".join(
    f'<li><a href="/{n}"><img src="/{n}.jpg"></a><h3><a href="/{n}">Rod {n}</a></h3><p>£{n}.00<p>In stock'
    for n in range(30)
)


@pytest.mark.parametrize(
    "note",
    [
        f'<div class="sub-header"><h2>Products you recently viewed</h2></div><ul class="row">{CARDS}</ul>',
        f"<section><h3>Recently Viewed Items</h3><div><ul>{LINKS}</ul></div></section>",
        f"<h2>Zuletzt angesehen</h2><ul>{CARDS}</ul>",
        "<div><span><strong>Current time:</strong> 01-04-2027, 05:14 PM</span></div>",
        "<p>It is currently Mon Jan 04, 2027 5:14 pm</p>",
        "<div>All times are GMT +1. The time now is <span>14:01</span>.</div>",
        '<span><b>Welcome back, ann</b>. You last visited: Today, 04:54 PM <a href="/out">Log Out</a></span>',
        "<p>Page created in 0.043 seconds with 19 queries.</p>",
        '<span>Users browsing this thread: <a href="/u/2">ann</a>, 1 Guest(s)</span>',
        "<p>0 Members and 2 Guests are viewing this topic.</p>",
        "<p>12 people are viewing this product</p>",
        '<div><h3><a href="/online">Who is online</a></h3><p>In total there are <b>3</b> users online :: 1 registered'
        "<br>Registered users: ann</p></div>",
        "<table><tr><td><span><strong>Who's Online</strong> [<a href='/online'>Complete List</a>]</span></tr>"
        "<tr><td>2 users active in the past 15 minutes (1 member and 1 guest).<br><a href='/u/2'>ann</a></table>",
    ],
)
def test_what_is_said_of_the_visit_is_left_out(note):
    assert content_of(f"<body><article>{ARTICLE}{note}</article>") == WRITTEN


@pytest.mark.parametrize(
    "part",
    [
        '<h2>Recently viewed</h2><p>Kept: this block shows <a href="/a">the last six products</a>.</p>',
        "<h2>Who is online</h2><p>Kept: this block names the members who are logged in.</p>",
        "<p>It is currently 10:30 here and raining. Kept</p>",
        "<pre>Current time: 10:30</pre><p>Kept</p>",
        "<p>Kept: it prints <b>Current time: 10:30</b></p>",
        "<p>There are 500 users online on a busy day. Kept</p>",
        '<ul><li>Recently viewed<li><a href="/a">Kept</a></ul>',
    ],
)
def test_text_about_such_notes_is_kept(part):
    content = content_of(f"<div>{ARTICLE}{part}</div>")
    assert ("Kept" in content, "10:30" in content) == (True, "10:30" in part)


def test_a_link_loses_a_forums_key_for_the_session():
    link = '<p><a href="/member.php?action=logout&logoutkey=451bb71d">Leave</a></p>'
    assert "451bb71d" not in content_of(ARTICLE + link)
