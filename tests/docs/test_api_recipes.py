"""The recipes for APIs with tokens, run as they stand in the manual."""

import base64
import json
from urllib.parse import parse_qs, urlsplit

from tests.docs.test_manual import ROOT, blocks
from tests.site import Reply
from trotline.loading.loader import load_file


def spider_in(recipe, tmp_path, **sites):
    [code] = blocks(ROOT / f"docs/recipes/{recipe}.md", "python")
    assert len(code.splitlines()) < 20
    for name, site in sites.items():
        code = code.replace(f"https://{name}.example", site.url)
    (tmp_path / "recipe.py").write_text(code)
    return type(load_file(tmp_path / "recipe.py")["recipe"])


def page_of(hit):
    return int(parse_qs(urlsplit(hit.path).query).get("page", ["1"])[0])


def test_giteas_issues_are_read_by_link_headers_with_a_token(fleet, serve, tmp_path, monkeypatch):
    def issues(hit):
        if hit.headers.get("authorization") != "token 0a1b2c3d4e5f":
            return 404
        page, url = page_of(hit), f"{site.url}/api/v1/repos/ann/fish/issues?page={{}}&state=all"
        relations = {"next": page + 1, "last": 3} if page < 3 else {"first": 1, "prev": 2}
        link = ",".join(f'<{url.format(to)}>; rel="{name}"' for name, to in relations.items())
        found = [{"number": n, "title": f"No. {n}", "state": "open"} for n in (2 * page - 1, 2 * page)]
        return Reply(json.dumps(found), headers={"Link": link}, type="application/json")

    site = serve({"*": issues, "/robots.txt": 404})
    monkeypatch.setenv("GITEA_TOKEN", "0a1b2c3d4e5f")

    assert fleet.crawl(spider_in("gitea", tmp_path, gitea=site)).result.verdict == "complete"
    assert fleet.entities() == [{"number": n, "title": f"No. {n}", "state": "open"} for n in range(1, 7)]


def test_an_oauth_token_is_renewed_as_it_expires(fleet, serve, clock, tmp_path, monkeypatch):
    ends = {}

    def token(hit):
        assert base64.b64decode(hit.headers["authorization"].split()[1]) == b"my-app:hush+hush/42"
        assert hit.body == b"grant_type=client_credentials"
        ends[token := f"t0ken-{len(ends)}-abcdef"] = clock.now() + 10
        return Reply(json.dumps({"access_token": token, "expires_in": 10}), type="application/json")

    def orders(hit):
        assert clock.now() < ends[hit.headers["authorization"].removeprefix("Bearer ")]
        found = {"orders": [{"id": (page := page_of(hit))}], "next": f"?page={page + 1}" if page < 30 else None}
        return Reply(json.dumps(found), type="application/json")

    api = serve({"/oauth/token": token, "*": orders, "/robots.txt": 404})
    monkeypatch.setenv("CLIENT_SECRET", "hush+hush/42")

    assert fleet.crawl(spider_in("oauth", tmp_path, api=api)).result.verdict == "complete"
    assert fleet.entities() == [{"id": n} for n in range(1, 31)]
    assert (len(api.log), len(api.hits("/oauth/token"))) == (35, 4)
