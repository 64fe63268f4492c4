"""`trotline crawl URL` on real programs, judged against what was put into them."""

import os
from contextlib import ExitStack

import pytest

from tests.live.software import is_prepared, started

IN_CI = ("dokuwiki", "mkdocs")
SPIDER = """
from trotline.sites import Website


class Member(Website):
    url = {url!r}

    def login(self, session):
        page = session.get({login!r})
        form = {{each["name"]: each.attr("value") for each in page.all("form[method=post] input[type=hidden]")}}
        session.post({login!r}, form=form | {{{user!r}: session.username, {password!r}: session.password}})
"""
FIELDS = {"wordpress": ("log", "pwd"), "mediawiki": ("wpName", "wpPassword")}


@pytest.fixture
def start(shared, tmp_path):
    with ExitStack() as stack:

        def start(name):
            if not is_prepared(name):
                stop = pytest.fail if os.environ.get("CI") and name in IN_CI else pytest.skip
                stop(f"needs `../shared/sites/{name} prepare`")
            return stack.enter_context(started(shared / "sites" / name, tmp_path))

        yield start


def check_crawl(site, articles):
    pages = site.pages()
    for article in articles:
        # A listing may show how an article begins, or even all of it beside others.
        whole = [url for url, page in pages.items() if is_about(page, article, articles)]
        assert whole == [article["url"]]
        assert article["title"] in pages[article["url"]]["title"] + pages[article["url"]]["content"]
    assert site.unsafe_requests() == []
    assert len(site.requests) <= 2 * len(articles) + 40
    print(f"{len(articles)} articles, {len(pages)} pages, {len(site.requests)} requests")


def is_about(page, article, articles):
    content = page["content"] or ""
    is_whole = article["first"] in content and article["last"] in content
    return is_whole and sum(each["first"] in content for each in articles) == 1


def check_recrawls(site, target=None):
    assert site.crawl(target) == {}
    before = site.truth["articles"]
    site.do("change")
    changes, truth = site.crawl(target), site.truth
    kinds = [changes.get(truth[each], {}).get("change") for each in ("edited", "added", "deleted")]
    assert kinds == ["changed", "new", "gone"]
    assert "EDITEDX" in changes[truth["edited"]]["fields"]["content"]["after"]
    neighbours = {
        articles[at + step]["url"]
        for articles in (before, truth["articles"])
        for at, article in enumerate(articles)
        for step in (-1, 1)
        if article["url"] in (truth["added"], truth["deleted"]) and at + step < len(articles)
    }
    others = {each["url"] for each in truth["articles"]} - {truth["edited"], truth["added"]} - neighbours
    assert others.isdisjoint(changes)
    print(f"{len(changes)} changes")


@pytest.mark.parametrize("name", ["dokuwiki", "mkdocs", "wordpress", "mediawiki", "gitea"])
def test_each_article_is_stored_once_and_the_feed_has_only_what_changed(start, name):
    site = start(name)
    site.crawl()
    check_crawl(site, site.truth["articles"])
    check_recrawls(site)
    check_crawl(site, site.truth["articles"])


def test_dokuwiki_as_shipped_says_noindex_and_nofollow_of_recent_pages(start):
    site = start("dokuwiki")
    settings = site.folder / "conf/local.php"
    settings.write_text(settings.read_text().replace("$conf['indexdelay'] = 0;", ""))
    site.crawl()
    check_crawl(site, site.truth["articles"])
    assert all(page["noindex"] for page in site.pages().values())
    check_recrawls(site)


@pytest.mark.parametrize("name", FIELDS)
def test_a_member_gets_the_private_articles_with_one_login(start, name):
    site = start(name)
    truth, (user, password) = site.truth, FIELDS[name]
    source = SPIDER.format(url=truth["url"], login=truth["login"]["url"], user=user, password=password)
    (site.home / "member.py").write_text(source)
    site.crawl("member.py")
    check_crawl(site, truth["articles"] + truth["private"])
    assert sum(line.startswith("POST") for line in site.requests) == 1
    assert site.crawl("member.py") == {}
    assert not any(line.startswith("POST") for line in site.requests)
    site.forget_cookies()
    assert site.crawl("member.py") == {}
    assert sum(line.startswith("POST") for line in site.requests) == 1
