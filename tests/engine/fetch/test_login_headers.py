import base64
import json

import pytest

from tests.site import Reply, links, redirect
from trotline import Entity, Spider, field, follow, secret
from trotline.engine.operations import schedule


class Seen(Entity):
    url: str = field(key=True)
    text: str | None = None


class Api(Spider):
    stated: bool = True

    def login(self, session):
        answer = session.post("/token", form={"grant_type": "client_credentials"}, auth=("me", secret("CLIENT"))).json()
        session.headers["Authorization"] = f"Bearer {answer['access_token']}"
        session.expires_in = answer["expires_in"] if self.stated else None

    def check(self, page):
        pass

    def parse(self, page):
        yield Seen(url=page.url, text=page.text())
        yield follow(page.links(), self.parse)


@pytest.fixture
def api(serve, clock, monkeypatch):
    """An API of 50 pages, whose tokens last for 20 seconds."""
    monkeypatch.setenv("CLIENT", "cl1ent-s3cret")
    ends = {}

    def token(hit):
        assert base64.b64decode(hit.headers["authorization"][6:]) == b"me:cl1ent-s3cret"
        ends[token := f"t0ken-4711-{len(ends)}"] = clock.now() + 20
        return Reply(json.dumps({"access_token": token, "expires_in": 20}), type="application/json")

    def page(hit):
        token = hit.headers.get("authorization", "")[7:]
        if clock.now() >= ends.get(token, 0):
            site.refused += 1
            return 401
        return f"for {token}" + links(*(f"/{n}" for n in range(49)))

    site = serve({"/token": token, "/robots.txt": 404, "*": page})
    site.refused = 0
    return site


def test_a_login_is_made_again_before_its_stated_lifetime_ends(fleet, api):
    run = fleet.crawl(Api, url=api.url)

    assert (run.result.verdict, len(fleet.entities()), api.refused) == ("complete", 50, 0)
    assert len(api.hits("/token")) in (3, 4)
    assert "t0ken" not in repr(fleet.entities())


def test_a_login_is_made_again_after_a_401(fleet, api):
    run = fleet.crawl(Api, url=api.url, stated=False)

    assert (run.result.verdict, len(fleet.entities())) == ("complete", 50)
    assert len(api.hits("/token")) == 3 <= api.refused + 1


def test_a_token_serves_other_workers_and_later_runs_while_it_lasts(fleet, api, clock):
    fleet.crawl(Api, url=api.url, max_pages=2)
    fleet.crawl(Api, url=api.url, max_pages=2)
    assert len(api.hits("/token")) == 1

    clock.sleep(3600)
    fleet.crawl(Api, url=api.url, max_pages=2)
    assert (len(api.hits("/token")), api.refused) == (2, 0)


def test_a_token_goes_to_no_other_host(fleet, api, serve):
    other = serve({"*": "ok"})
    api.routes["/"] = links(f"{other.url}/linked", "/away")
    api.routes["/away"] = redirect(f"{other.url}/moved")

    fleet.crawl(Api, url=api.url, hosts=[other.host])

    assert {"/linked", "/moved"} < set(other.paths())
    assert "t0ken" not in repr(other.log)


def test_a_token_may_come_from_another_host_which_does_not_get_it_back(fleet, api, serve):
    auth = serve({"/token": api.routes.pop("/token")})

    class Elsewhere(Api):
        def login(self, session):
            session.get(auth.url)
            super().login(session)

    fleet.crawl(Elsewhere, url=api.url, hosts=[auth.host])

    assert len(fleet.entities()) == 50
    assert "t0ken" not in repr(auth.log)


def test_a_run_whose_secret_was_refused_goes_on_with_another(fleet, api, monkeypatch):
    api.routes["/token"] = [Reply('{"error": "invalid_client"}', 401), api.routes["/token"]]
    monkeypatch.setenv("CLIENT", "an-old-secret")
    assert "after HTTP 401" in fleet.crawl(Api, url=api.url).suspension.reason
    schedule.tick(fleet.engine, {})
    assert fleet.reader.run("test").suspension

    monkeypatch.setenv("CLIENT", "cl1ent-s3cret")
    fleet.restart()
    schedule.tick(fleet.engine, {})

    assert fleet.drain()["test"].result.verdict == "complete"


def test_a_token_that_is_never_taken_stops_the_run(fleet, api):
    api.routes["*"] = 401

    run = fleet.crawl(Api, url=api.url)

    assert run.suspension.by == "login"
    assert len(api.hits("/token")) == 1
