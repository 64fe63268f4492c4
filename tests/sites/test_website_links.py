"""Which links `Website` avoids, beside the ordinary pages that look most like them."""

import pytest

from trotline import Entity, Follow, Page, Trial
from trotline.sites import Website
from trotline.sites.website.likeness import clue_of

HOME = "https://site.example/"


def fates(markup, path="/here", home=HOME, folder="/", spider=None, **page):
    """Give what becomes of each link: why it is avoided, "trial", or None if it is simply followed."""
    results = (spider or Website()).visit(Page(HOME + path[1:], markup.encode(), **page), home, folder)
    return {
        request.url.removeprefix(HOME[:-1]): request.avoid or (request.trial and "trial")
        for each in results
        if isinstance(each, Follow)
        for request in each.to
    }


def fate(link, **more):
    return fates(f'<a href="{link}">link</a>', **more)[link]


UNSAFE = """
/logout /accounts/logout/ /users/sign_out /api/auth/signout /user/logout?token=abc /logout.php /Account/LogOff.aspx
/my-account/customer-logout/ /abmelden /fr/deconnexion /cerrar-sesion /%D0%B2%D1%8B%D1%85%D0%BE%D0%B4 /blog/logout
/wp-login.php?action=logout /wp-admin/post-new.php /?logout=1 /?q=user/logout /index.php?route=account/logout
/index.php?option=com_users&task=user.logout /index.php?title=Special:UserLogout /ucp.php?mode=logout
/member.php?action=logout&logoutkey=4f /misc.php?action=markread /usercp2.php?action=addsubscription&tid=1
/ratethread.php?tid=1&rating=5 /x.php?my_post_key=9204b7 /index.php?action=notify;sa=on;topic=1.0
/index.php?action=markasread;sa=all /index.php?topic=1.0;b3e1f09a=0123456789abcdef0123456789abcdef
/viewforum.php?f=2&mark=topics /viewtopic.php?t=2&watch=topic /shop/?add-to-cart=12 /cart/?remove_item=ab12
/p/?add_to_wishlist=3 /x/?_wpnonce=dc809db19c /x?token=Zk3f9Qa81 /course/x.php?sesskey=Ab3 /ann/fish/action/star
/flag/flag/bookmark/12
/posts/12/delete /vote/12 /threads/pike.12/watch /cart/add/blue-shirt /products/blue-shirt/like /mark-all-read
/unsubscribe /beitrag/7/loeschen /index.php?title=Pike&action=purge /doku.php?id=pike&do=edit /wiki/Pike?action=watch
/private.php?action=read&pmid=3
"""
ORDINARY = """
/blog/how-to-delete-a-branch /blog/why-we-log-out-idle-users /wiki/Vote /wiki/Logout /index.php/Vote /vote/ /subscribe
/index.php?title=Vote /index.php?title=Delete /doku.php?id=delete /2023/05/vote/ /2023/05/12/like/ /blog/delete-account
/docs/cli/logout /docs/api/delete /reference/remove.html /sql-delete.html /tag/watch/ /about/history /products/print
/?p=12 /?page_id=2 /doku.php?id=bait:pike /showthread.php?tid=3&page=2 /list?page=2 /page/3/ /index.php?topic=4.20
/index.php?page=history /wiki/Special_Forces /wiki/Special:AllPages /login /watches/ /news/2024/update /market/
/v2/reference/users/delete /sign-up-for-the-race /starter /rates /archive/index.php
/sdk/auth/signOut /components/toggle /support/reset
"""
VIEWS = """
/index.php?title=Pike&action=edit /wiki/Pike?action=history /index.php?title=Pike&oldid=3 /wiki/Spezial:Zufall
/index.php?title=Special:RecentChanges /doku.php?id=pike&do=revisions /doku.php?id=pike&rev=1700000000
/wiki/Pike?version=3 /pike/?replytocom=2 /pike/?share=twitter /pike?print=1 /printthread.php?tid=1
/newreply.php?tid=1&replyto=4
/showthread.php?tid=1&action=lastpost /index.php?action=printpage;topic=1.0 /node/12/revisions /posts/12/edit
/catalogue/pike_12/reviews/add/ /login?next=/here /search?q=pike /threads/pike.12/post-99 /a/b/raw/branch/main/x
/archive/index.php?thread-1.html /a/b/commit/0123456789abcdef0123456789abcdef01234567
"""


@pytest.mark.parametrize(
    ("link", "expected"),
    [(link, kind) for text, kind in ((UNSAFE, "unsafe"), (ORDINARY, None), (VIEWS, "views")) for link in text.split()],
)
def test_a_url_is_judged_by_where_its_words_stand(link, expected):
    assert fate(link) == expected


@pytest.mark.parametrize(
    "link",
    [
        "/index.php?view=history",
        "/index.php?action=media",
        "/photos?dir=summer",
        "/job_app?token=40123456",
        "/manual?version=2.1",
        "/show?order=17",
        "/?artikel=7",
    ],
)
def test_what_may_be_a_page_or_a_view_is_put_on_trial(link):
    assert fate(link) == "trial"


@pytest.mark.parametrize("markup", ['data-method="delete"', 'data-turbo-method="post"', "onclick='return confirm(1)'"])
def test_a_link_whose_markup_acts_is_unsafe_unless_a_plain_one_has_its_url(markup):
    assert fates(f'<a {markup} href="/a">x</a><a {markup} href="/b">x</a><a href="/b">b</a>') == {
        "/a": "unsafe",
        "/b": None,
    }


def test_a_links_text_can_show_that_it_acts():
    markup = '<a href="/u/x">Log out (ann)</a><a href="/t.php?id=3&x=7">Mark all read</a><a href="/?seite=v">Vote</a>'
    assert fates(markup, account="ann") == {"/u/x": "unsafe", "/t.php?id=3&x=7": "unsafe", "/?seite=v": "trial"}


def test_a_static_site_may_have_a_page_named_like_an_action():
    static = {"last-modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    assert [fate("/branches/delete/"), fate("/branches/delete/", headers=static)] == ["unsafe", None]
    assert fate("/logout", headers=static) == "unsafe"


def test_the_start_urls_own_words_and_keep_params_are_not_guessed_at():
    assert fate("/vote/12", path="/vote/", home=HOME + "vote/", folder="/vote/") is None
    assert fate("/list?token=abcd1234&page=2", home=HOME + "?token=abcd1234") is None
    spider = Website()
    spider.keep_params = "sort, print"
    assert [fate(link, spider=spider) for link in ("/a?sort=x", "/a?print=1")] == [None, None]


def test_an_order_is_taken_out_of_a_link_but_not_out_of_the_next_page():
    links = ["/list?sort=name", "/list?sort=date&page=2", "/other?orderby=price", "/files/?C=N;O=D"]
    assert fates("".join(f'<a href="{link}">x</a>' for link in links), "/list") == {
        "/list?sort=name": "views",
        "/list?sort=date&page=2": None,
        "/other?orderby=price": "views",
        "/other": None,
        "/files/?C=N;O=D": "views",
        "/files/": None,
    }


def test_page_1_is_the_bare_url_unless_pages_count_from_0():
    assert fates('<a href="?page=1">1</a>', "/list?page=2") == {"/list?page=1": "views", "/list": None}
    assert fates('<a href="?page=1">2</a>', "/list") == {"/list?page=1": None}


def test_a_link_to_a_post_is_a_link_to_its_thread():
    assert fates('<a href="/t.php?tid=3&pid=17#pid17">x</a>') == {"/t.php?tid=3&pid=17": "views", "/t.php?tid=3": None}


def test_a_switch_of_language_is_unsafe_unless_the_page_offers_nothing_else():
    assert fates('<a href="?lang=de">de</a><a href="/a">a</a>')["/here?lang=de"] == "unsafe"
    assert fates('<a href="?lang=de">de</a>') == {"/here?lang=de": "trial"}


@pytest.mark.parametrize(("heading", "routes"), [("usage", ["/a", "/b"]), ("x", ["/a?id=usage", "/b?id=7", "/b"])])
def test_a_route_loses_its_id_if_the_site_names_its_headings_so(heading, routes):
    spider = Website()
    spider.render = True
    markup = f'<h2 id="{heading}">H</h2>' + "".join(f'<a href="#{it}">x</a>' for it in ("/a?id=usage", "/b?id=7", "/b"))
    assert list(fates("<body>" + markup, spider=spider)) == [f"/here#{route}" for route in routes]


def test_a_route_that_logs_out_is_unsafe():
    spider = Website()
    spider.render = True
    assert fate("/here#/logout", spider=spider) == "unsafe"


@pytest.mark.parametrize(
    ("link", "label", "expected"),
    [
        ("/about/join", "Join us", None),
        ("/people/mark", "Mark Smith", None),
        ("/install.php", "Install", None),
        ("/git/reset", "git reset", None),
        ("/orders/cancel", "How to cancel an order", None),
        ("/orders/cancel", "Cancel my order", "unsafe"),
        ("/orders/cancel", "Click here to cancel", "unsafe"),
        ("/orders/cancel", "", "unsafe"),
        ("/inbox/mark", "Mark all read", "unsafe"),
        ("/branches/delete", "Удалить все старые ветки", "unsafe"),
        ("/posts/12/delete", "How to delete", "unsafe"),
    ],
)
def test_a_path_that_could_be_either_is_a_page_for_a_guest_if_its_text_is_a_title(link, label, expected):
    markup = f'<a href="{link}">{label}</a>'
    assert fates(markup)[link] == expected
    assert fates(markup, account="ann")[link] == fates(markup + '<a href="/x">Sign out</a>')[link] == "unsafe"


def test_a_static_host_is_known_without_a_date():
    headers = {"etag": '"5f0c"', "cache-control": "public, max-age=0, must-revalidate"}
    assert fate("/branches/delete/", headers=headers) is None


def test_a_version_is_not_a_records_number():
    static = {"last-modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    assert [fate(link, headers=static) for link in ("/1.2/edit", "/v1.2/delete", "/en/3.1/search")] == [None] * 3


@pytest.mark.parametrize("link", ["/api/auth/logout/", "/api/cart/add/", "/lessons/3/history/", "/reviews/new/"])
def test_every_path_of_a_generated_site_is_a_page(link):
    markup = f'<meta name="generator" content="mkdocs-1.6"><a href="{link}">x</a><a href="/?logout=1">x</a>'
    assert fates(markup) == {link: None, "/?logout=1": "unsafe"}
    assert fates(markup, account="ann")[link] in ("unsafe", "views")


@pytest.mark.parametrize("query", ["type=all&page=2&state=open", "state=open&type=all&page=2"])
def test_a_filtered_listings_later_page_has_one_key_however_the_site_orders_its_parameters(query):
    spider, listing = Website(), "<title>Issues</title><a href=/{0}>Issue {0}</a>"
    spider.url, page = HOME, Page(f"{HOME}issues?{query}", listing.format(21).encode())
    page.trial = Trial("issues", clue_of(Page(f"{HOME}issues", listing.format(1).encode())))
    stored = [each.url for each in spider.visit(page, HOME, "/") if isinstance(each, Entity)]
    assert stored == [f"{HOME}issues?page=2&state=open&type=all"]
