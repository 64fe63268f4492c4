"""The keys of `Website` and `JobPosting`: none is shared by mistake, and none changes when a site moves to https."""

import json
import socket
import ssl

import pytest
import trustme

from tests.site import links, redirect
from trotline.sites import JobPosting, Website


def job(title, **more):
    posting = {"@type": "JobPosting", "title": title, "hiringOrganization": {"name": "Acme Ltd"}, **more}
    return f'<script type="application/ld+json">{json.dumps(posting)}</script>'


@pytest.fixture
def ids(fleet, serve):
    """Crawls these job pages, and gives the ids without the site's origin."""

    def crawl(pages, start="/jobs/"):
        site = serve({start: links(*pages), **pages})
        assert fleet.crawl(JobPosting, url=site.url + start).result.verdict == "complete"
        return sorted(each["id"].removeprefix(site.url) for each in fleet.entities())

    return crawl


@pytest.mark.parametrize("identifier", ["acme", "1", "N/A", 4711, "2026", "REQ-1001", {"value": "c-4711"}, None])
@pytest.mark.parametrize("path", ["/jobs/{}", "/jobs/4711/{}", "/jobs/role{}-1-2026", "/jobs/view?company=4711&n={}"])
@pytest.mark.slow
def test_jobs_that_share_an_identifier_and_all_else_stay_apart(ids, identifier, path):
    assert len(ids({path.format(n): job("Baker", identifier=identifier) for n in range(3)})) == 3


@pytest.mark.parametrize("url", ["/", "/jobs/", "/jobs/apply", "https://forms.example/acme"])
def test_jobs_that_share_a_url_stay_apart(ids, url):
    assert ids({f"/jobs/{name}": job(name, url=url) for name in ("baker", "cook")}) == ["/jobs/baker", "/jobs/cook"]


def test_a_company_number_that_the_start_url_has_is_no_jobs_id(ids):
    pages = {f"/4711/{name}-4711": job(name, identifier="4711") for name in ("baker", "cook")}
    assert len(ids(pages, "/4711/")) == 2


def test_jobs_on_one_page_that_differ_only_in_their_identifiers_stay_apart(ids):
    assert len(ids({"/jobs/all": job("Baker", identifier="R-1") + job("Baker", identifier="R-2")})) == 2


@pytest.mark.parametrize("path", ["/jobs/{}/R-4711", "/jobs/{}-r-4711.html", "/jobs/{}?jobId=R-4711"])
def test_an_identifier_that_the_url_shows_is_the_id_under_any_url(ids, path):
    assert ids({path.format(name): job("Baker", identifier="R-4711") for name in ("new", "ovens")}) == ["R-4711"]


def test_a_job_that_names_its_url_is_one_job_under_two(ids):
    page = job("Head Baker", identifier="R-17", url="/jobs/head-baker")
    assert ids({"/jobs/head-baker": page, "/jobs/ovens/1": page}) == ["/jobs/head-baker#R-17"]


@pytest.fixture
def moving(serve, tmp_path, monkeypatch):
    """A site that speaks both http and https on its port, since a port is part of a host."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    site = serve()
    accept = site._server.get_request

    def either():
        connection, address = accept()
        is_tls = connection.recv(1, socket.MSG_PEEK) == b"\x16"
        return context.wrap_socket(connection, server_side=True) if is_tls else connection, address

    site._server.get_request = either
    return site


@pytest.mark.parametrize("spider", [Website, JobPosting])
def test_a_site_that_moves_to_https_keeps_its_keys(fleet, moving, spider):
    origin, paths, redirected = moving.url, ["/", *(f"/jobs/role-{name}" for name in "abcdef")], []

    def page(hit):
        if origin != moving.url and not isinstance(hit.connection, ssl.SSLSocket):
            redirected.append(hit.path)
            return redirect(origin + hit.path, 301)
        return job(hit.path) + links(*paths, origin + "/", "https://other.example/") if hit.path in paths else 404

    moving.routes["*"] = page
    fleet.crawl(spider, url=moving.url)
    before, origin = fleet.entities(), f"https://{moving.host}"
    assert fleet.crawl(spider, url=moving.url).result.verdict == "complete"
    assert redirected == ["/robots.txt", "/"]
    if spider is Website:
        assert (len(before), fleet.changes()) == (7, [])
        assert before[0]["links"][-1] == "https://other.example/"
    else:
        assert fleet.changes() == [("changed", moving.url + path) for path in paths]  # their links to apply at
    fleet.crawl(spider, name="first", url=moving.url)
    assert fleet.entities(name="first") == fleet.entities()
