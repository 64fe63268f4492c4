import base64
import gzip
import json
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from tests.site import Reply, links, redirect
from trotline import Entity, Image, Request, Spider, SpiderError, field, follow, secret
from trotline.engine.core.secret_names import secret_names
from trotline.engine.operations import schedule
from trotline.engine.privacy.secrets import SecretNotSet, Secrets
from trotline.engine.storage import archive

VALUE = 'k9+Zq/7 x"w&é=4hTTb31mQ'
CORE = "4hTTb31mQ"
KEY = secret("SHOP_KEY")


class Seen(Entity):
    url: str = field(key=True)
    text: str | None = None
    picture: Image | None = None


class Shop(Spider):
    delay = 0
    robots = False

    def parse(self, page):
        yield Seen(url=page.url, text=page.text(), picture=page.attr("src", of="img"))
        yield follow(page.links(), self.parse)


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", VALUE)


def query_of(hit):
    return {name: values[0] for name, values in parse_qs(urlsplit(hit.path).query).items()}


def all_that_is_stored(fleet, tmp_path):
    pages = [page for _, page in fleet.data.pages("test").items()]
    bodies = [archive.read(fleet.data, page.fetched.place) for page in pages if page.fetched]
    files = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    return repr((pages, bodies, fleet.entities(), fleet.errors(), fleet.alerts, fleet.events, files))


def test_a_secret_is_escaped_for_each_place(fleet, serve, monkeypatch):
    monkeypatch.setenv("PLAIN", "tok-123456789")
    site = serve({"*": "ok"})

    class Api(Shop):
        headers = {"Authorization": f"token {secret('PLAIN')}"}

        def parse(self, page):
            yield follow(f"/query?key={KEY}&n=1", self.end)
            yield follow(Request("/form", form={"key": KEY}), self.end)
            yield follow(Request("/json", json={"key": f"<{KEY}>"}, headers={"X-Key": secret("PLAIN")}), self.end)

        def end(self, page):
            yield Seen(url=page.url)

    fleet.crawl(Api, url=f"{site.url}/bot{secret('PLAIN')}/")

    hits = {urlsplit(hit.path).path: hit for hit in site.log}
    assert hits["/bottok-123456789/"].headers["authorization"] == "token tok-123456789"
    assert query_of(hits["/query"]) == {"key": VALUE, "n": "1"}
    assert parse_qs(hits["/form"].body.decode()) == {"key": [VALUE]}
    assert json.loads(hits["/json"].body) == {"key": f"<{VALUE}>"}
    assert hits["/json"].headers["x-key"] == "tok-123456789"


def test_a_password_in_the_start_url_may_be_a_secret(fleet, serve, tmp_path):
    site = serve({"/": lambda hit: hit.headers["authorization"]})

    fleet.crawl(Shop, url=f"http://ann:{KEY}@{site.host}/")

    sent = site.log[0].headers["authorization"].split()[1]
    assert base64.b64decode(sent).decode() == f"ann:{VALUE}"
    assert sent not in all_that_is_stored(fleet, tmp_path)


def test_echoes_are_followed_and_never_stored(fleet, serve, tmp_path):
    key = quote(VALUE, "")
    routes = {
        "/": Reply(links(f"/2?key={key}", f"/bad?key={key}") + f'<img src="/i?key={key}">', headers={"Link": key}),
        "/2": redirect(f"/3?key={key}"),
        "/3": json.dumps(VALUE) + VALUE.replace("&", "&amp;").replace('"', "&quot;"),
        "/i": Reply("GIF89a", type="image/gif"),
        "/bad": Reply(f"{VALUE} is wrong", 400),
    }
    site = serve({"*": lambda hit: routes[urlsplit(hit.path).path]})

    fleet.crawl(Shop, url=f"{site.url}/?key={KEY}")

    assert {urlsplit(hit.path).path: query_of(hit)["key"] for hit in site.log} == dict.fromkeys(routes, VALUE)
    assert CORE not in all_that_is_stored(fleet, tmp_path)


def test_a_cookie_that_echoes_a_secret_is_sent_back_and_not_stored(fleet, serve, tmp_path):
    cookies = [f"mine=u:{quote(VALUE, '')}", f"spelled={KEY}"]
    site = serve({"*": [Reply("ok", headers={"Set-Cookie": cookies}), "ok"]})

    for _ in range(2):
        fleet.crawl(Shop, url=f"{site.url}/?key={KEY}")

    assert site.log[-1].headers["cookie"] == cookies[0]
    assert CORE not in all_that_is_stored(fleet, tmp_path) + repr(list(fleet.data.cookies("test").items()))


def test_a_secret_as_a_host_is_refused(fleet):
    with pytest.raises(SpiderError, match="cannot have a secret as its host"):
        fleet.add(Shop, url=f"https://{KEY}/")


def test_neither_a_redirect_nor_a_link_takes_a_secret_to_another_host(fleet, serve):
    other, key = serve({"*": "ok"}), quote(VALUE, "")
    routes = {"/": links(f"{other.url}/link?key={key}", "/away"), "/away": redirect(f"{other.url}/moved?key={key}")}
    site = serve({"*": lambda hit: routes[urlsplit(hit.path).path]})

    fleet.crawl(Shop, url=f"{site.url}/?key={KEY}", hosts=[other.host], headers={"X-Key": KEY})

    assert len(other.log) == 2
    assert CORE not in repr(other.log)
    assert "x-key" not in repr(other.log)


@pytest.mark.parametrize(
    "page",
    [
        links(f"/post?text={KEY}"),
        links("/post?text=&#95;_sec&#x72;et&period;SHOP_KEY__"),
        links("/post?text=__sec\nret.SHOP_KEY__"),
        f'<img src="/post?text={KEY}">',
        redirect(f"/post?text={KEY}"),
        redirect("/post?text=__sec\tret.SHOP_KEY__"),
        Reply(links(f"/post?text={KEY}").encode("utf-16"), type="text/html; charset=utf-16"),
    ],
)
def test_a_page_that_spells_a_placeholder_does_not_get_the_secret(fleet, serve, page):
    site = serve({"*": lambda hit: "ok" if hit.path.startswith("/post") else page})

    fleet.crawl(Shop, url=f"{site.url}/?key={KEY}")

    (post,) = site.log[1:]
    assert post.path.startswith("/post")
    assert CORE not in post.path


@pytest.mark.parametrize("spelled", [KEY, "\\u005f_secret.SHOP_KEY__"])
def test_a_spelled_placeholder_is_not_filled_by_way_of_arguments_and_stops_no_paging(fleet, serve, spelled):
    site = serve({"*": Reply(f'{{"word": "{spelled}"}}', type="application/json")})

    class Api(Shop):
        def parse(self, page):
            yield follow("/search", self.search, word=page.json()["word"])
            yield follow(f"/next?page=2&key={KEY}", self.end)

        def search(self, page, word):
            yield follow(Request("/post", form={"text": word}), self.end)

        def end(self, page):
            yield Seen(url=page.url)

    site.routes["/search"] = "nothing"
    fleet.crawl(Api, url=f"{site.url}/?key={KEY}")

    assert site.hits("/post")[0].body.decode() == f"text={KEY}"
    assert [query_of(hit)["key"] for hit in site.log if hit.path.startswith("/next")] == [VALUE]


def test_a_packed_sitemap_cannot_spell_a_placeholder_either(fleet, serve):
    site = serve({"*": "ok"})
    entry = f"<urlset><url><loc>{site.url}/post?text={KEY}</loc></url></urlset>"
    site.routes["/map.xml.gz"] = Reply(gzip.compress(entry.encode()), type="application/gzip")

    class Mapped(Shop):
        def start(self):
            yield follow(self.url, self.map)

        def map(self, page):
            yield follow([each.url for each in page.sitemap()], self.parse)

    fleet.crawl(Mapped, url=f"{site.url}/map.xml.gz")

    assert site.paths()[-1] == f"/post?text={KEY}"


def test_rotating_a_secret_changes_nothing(fleet, serve, monkeypatch):
    site = serve({"*": lambda hit: f"you asked for {hit.path}"})
    fleet.crawl(Shop, url=f"{site.url}/?key={KEY}")
    before = fleet.entities(), list(dict(fleet.data.pages("test").items()))

    monkeypatch.setenv("SHOP_KEY", "another-value-77")
    fleet.crawl(Shop, url=f"{site.url}/?key={KEY}")

    assert query_of(site.log[-1]) == {"key": "another-value-77"}
    assert (fleet.entities(), list(dict(fleet.data.pages("test").items()))) == before
    assert fleet.changes() == []


def test_a_missing_secret_is_named_before_any_request(fleet, serve):
    site = serve({"*": "ok"})

    class Late(Shop):
        def parse(self, page):
            yield follow(f"/?key={secret('NOT_THERE')}", self.parse)

    with pytest.raises(SecretNotSet, match="NOT_THERE is not set; set the environment variable"):
        fleet.crawl(Late, url=site.url)
    assert site.log == []


def test_a_run_waits_for_a_secret_whose_name_is_worked_out(fleet, serve, monkeypatch):
    site = serve({"*": "ok"})

    class Late(Shop):
        def parse(self, page):
            yield follow(f"/a?key={secret('late'.upper())}", self.parse)

    assert "LATE is not set" in fleet.crawl(Late, url=site.url).suspension.reason

    monkeypatch.setenv("LATE", "late-value")
    schedule.tick(fleet.engine, {})

    assert not fleet.drain()["test"].is_open
    assert site.paths() == ["/", "/a?key=late-value"]


def test_a_short_value_is_hidden_only_as_a_parameter(fleet, serve, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "2024")
    site = serve({"*": "Founded in 2024, see ?pin=2024"})

    fleet.crawl(Shop, url=f"{site.url}/?pin={KEY}")

    assert fleet.entities()[0]["text"] == f"Founded in 2024, see ?pin={KEY}"


def test_the_secrets_of_destinations_are_not_needed_for_requests():
    class Delivering(Shop):
        deliver = [secret("HOOK")]

        def parse(self, page):
            yield follow([KEY for _ in secret("INNER")], self.parse)

    assert secret_names(Delivering()) == {"SHOP_KEY", "INNER"}
    assert secret_names(Delivering(), only_requests=False) == {"SHOP_KEY", "INNER", "HOOK"}


@pytest.mark.parametrize(
    ("url", "filled"),
    [
        ("{}", "a/b:c@d"),
        ("postgresql://ann:{}@db/shop", "postgresql://ann:a%2Fb%3Ac%40d@db/shop"),
        ("https://hooks.example/services/{}", "https://hooks.example/services/a/b:c@d"),
        ("https://hooks.example/?k={}", "https://hooks.example/?k=a%2Fb%3Ac%40d"),
    ],
)
def test_a_url_is_filled_by_its_parts(url, filled):
    assert Secrets(lambda _: "a/b:c@d\n").fill(url.format(KEY), "url") == filled


def test_a_value_in_place_of_a_name_is_refused_and_not_shown():
    with pytest.raises(SpiderError) as error:
        secret("sk-live-1234")
    assert "1234" not in str(error.value)
