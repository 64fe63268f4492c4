"""Whole runs against boards on loopback."""

import json

import pytest

from tests.site import links
from tests.sites import job_boards as boards
from trotline.sites import Ashby, Greenhouse, JobPosting, Lever, SmartRecruiters, Workday

BOARDS = {
    Greenhouse: (boards.greenhouse, boards.greenhouse_job),
    Lever: (boards.lever, boards.lever_job),
    Ashby: (boards.ashby, boards.ashby_job),
    SmartRecruiters: (boards.smartrecruiters, boards.smartrecruiters_job),
    Workday: (boards.workday, boards.workday_job),
}


def settings(kind, site):
    return {"url": kind.example.replace("Acme", "acme"), "api": site.url, "delay": 0}


def crawl(fleet, kind, site, **more):
    return fleet.crawl(kind, **settings(kind, site) | more)


def causes(fleet):
    return " ".join(cause for _, cause in fleet.errors().values())


def details(site):
    return sorted(
        path[-1] for path in site.paths() if "/job/" in path or "/postings/" in path.removeprefix("/v0/postings")
    )


class Rows(Workday):
    """Workday's paging alone, without the request for each job."""

    def _details(self, *given):
        return (each for each in super()._details(*given) if getattr(each, "step", None) != "detail")


def many(count, facets):
    return [boards.workday_job(n, facets=facets(n)) for n in range(count)]


@pytest.mark.slow
def test_a_capped_workday_gives_all_2500_jobs_and_fetches_each_once(fleet, serve):
    def facets(n):
        family = {"jobFamilyGroup": ["engineering" if n < 2200 else "sales"]} if n % 50 else {}
        return family | {"timeType": ["full" if n % 25 else "part"], "locations": [f"a{n % 3}", "b"][: 1 + n % 2]}

    site = serve(boards.workday(many(2500, facets)))
    assert crawl(fleet, Workday, site).result.verdict == "complete"
    assert len(fleet.entities()) == len(details(site)) == 2500


@pytest.mark.parametrize(
    ("count", "facets", "options"),
    [
        (2500, lambda n: {"jobFamilyGroup": [f"f{n % 2}"]}, {"true_total": True}),
        (2500, lambda n: {"locations": [f"a{n % 2}", f"b{n % 3}"]}, {}),
        (2500, lambda n: {"jobFamilyGroup": [f"f{n % 2}"] * (n < 2400), "locations": [f"a{n % 2}"]}, {}),
        (2100, lambda n: {"jobFamilyGroup": ["f"] * (n > 1000)}, {"true_total": True}),
        (2100, lambda n: {}, {"cap": 9999}),
        (2000, lambda n: {"timeType": ["full"], "workerSubType": [f"w{n % 2}"]}, {}),
    ],
    ids=[
        "true total",
        "overlapping values",
        "a facet lacks jobs",
        "no facet has all",
        "no cap",
        "just 2000",
    ],
)
@pytest.mark.slow
def test_workday_lists_every_job(fleet, serve, count, facets, options):
    run = crawl(fleet, Rows, serve(boards.workday(many(count, facets), **options)))
    assert (run.result.stats.listed, causes(fleet), run.result.stats.falls_short) == (count, "", False)


@pytest.mark.parametrize("facets", [{}, {"timeType": ["full"]}])
def test_a_capped_workday_that_cannot_be_split_is_incomplete(fleet, serve, facets):
    assert crawl(fleet, Rows, serve(boards.workday(many(2100, lambda _: facets)))).result.verdict == "incomplete"
    assert "no facet to split it by" in causes(fleet)


@pytest.mark.parametrize(("kind", "options"), [(Lever, {}), (Lever, {"most": 40}), (SmartRecruiters, {})])
def test_paging_goes_past_100(fleet, serve, kind, options):
    routes, job = BOARDS[kind]
    assert crawl(fleet, kind, serve(routes([job(n) for n in range(1, 206)], **options))).result.verdict == "complete"
    assert len(fleet.entities()) == 205


@pytest.mark.parametrize("kind", BOARDS)
def test_a_second_day_reports_and_fetches_only_what_opened_changed_or_closed(fleet, serve, clock, kind):
    routes, job = BOARDS[kind]
    jobs = [job(n) for n in range(1, 9)]
    site = serve(routes(jobs))
    crawl(fleet, kind, site)
    clock.sleep(86400)
    for each in jobs:
        each.update(postedOn="Posted Yesterday", updated_at="2026-08-01T00:00:00Z")
    site.log.clear()
    assert (crawl(fleet, kind, site).result.verdict, fleet.changes(), details(site)) == ("complete", [], [])

    clock.sleep(86400)
    jobs[:2] = job(9), job(2, "Senior Engineer")
    assert crawl(fleet, kind, site).result.verdict == "complete"
    assert sorted((change, id[-1]) for change, id in fleet.changes()) == [("changed", "2"), ("gone", "1"), ("new", "9")]
    assert details(site) == (["2", "9"] if kind in (Workday, SmartRecruiters) else [])


@pytest.mark.parametrize("kind", [Greenhouse, SmartRecruiters])
def test_a_board_that_lists_fewer_than_it_claims_closes_nothing(fleet, serve, kind):
    routes, job = BOARDS[kind]
    jobs = [job(n) for n in range(1, 9)]
    site = serve(routes(jobs, total=8))
    assert crawl(fleet, kind, site).result.verdict == "complete"
    jobs.pop()
    assert (crawl(fleet, kind, site).result.verdict, fleet.changes()) == ("incomplete", [])


@pytest.mark.parametrize("kind", BOARDS)
def test_an_unknown_company_is_an_error(fleet, serve, kind):
    routes, job = BOARDS[kind]
    assert crawl(fleet, kind, serve(routes([job(1)], "other"))).result.verdict == "incomplete"
    assert "unknown company" in causes(fleet)


def test_a_smartrecruiters_board_may_be_declared_empty(fleet, serve):
    crawl(fleet, SmartRecruiters, serve(boards.smartrecruiters([])), may_be_empty=True)
    assert fleet.errors() == {}


def test_a_maintenance_page_is_not_an_empty_board(fleet, serve):
    assert crawl(fleet, Lever, serve({"/robots.txt": 404, "*": "Back soon"})).result.verdict == "incomplete"
    assert "no list of jobs, but with: Back soon" in causes(fleet)


def test_an_api_that_robots_txt_forbids_is_reported_with_the_setting(fleet, serve):
    site = serve(
        boards.smartrecruiters([boards.smartrecruiters_job(1)]) | {"/robots.txt": "User-agent: *\nDisallow: /"}
    )
    assert (crawl(fleet, SmartRecruiters, site).result.verdict, site.paths()) == ("incomplete", ["/robots.txt"])
    assert "robots = False" in causes(fleet)
    assert crawl(fleet, SmartRecruiters, site, robots=False).result.verdict == "complete"


def test_a_job_without_an_id_is_listed_and_costs_only_itself(fleet, serve):
    site = serve(boards.greenhouse([None, boards.greenhouse_job(None), boards.greenhouse_job(1)]))
    assert (crawl(fleet, Greenhouse, site).result.verdict, fleet.changes()) == ("complete", [("new", "1")])
    assert "a job has no id" in causes(fleet)


@pytest.mark.parametrize("kind", [Greenhouse, Workday])
def test_reparse_applies_a_changed_filter_both_ways_with_no_request(fleet, serve, kind):
    routes, job = BOARDS[kind]
    site = serve(routes([job(n, "Baker" if n > 3 else "Cook") for n in range(1, 31)]))
    crawl(fleet, kind, site, require=["baker"])
    site.log.clear()
    for words, count in [(["cook"], 3), ([], 30), (["nothing"], 0), (["baker"], 27)]:
        fleet.add(kind, require=words, **settings(kind, site))
        assert (fleet.do("reparse").result.verdict, len(fleet.entities())) == ("complete", count)
    assert site.log == []


def test_json_ld_jobs_are_found_by_sitemap_and_links_and_close(fleet, serve):
    def job(title):
        return f'<script type="application/ld+json">{json.dumps({"@type": "JobPosting", "title": title})}</script>'

    site = serve({"/careers/": links("/careers/1", "/jobs/2", "/blog/"), "/careers/1": job("A"), "/jobs/2": job("B")})
    site.routes["/jobs/3"] = job("C")
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{site.url}/jobs/3</loc></url></urlset>"
    fleet.crawl(JobPosting, url=f"{site.url}/careers/")
    assert sorted(each["title"] for each in fleet.entities()) == ["A", "B", "C"]
    assert "/blog/" not in site.paths()
    site.routes["/jobs/2"] = "This job is filled."
    fleet.crawl(JobPosting, url=f"{site.url}/careers/")
    assert fleet.changes() == [("gone", f"{site.url}/jobs/2")]


def test_a_job_whose_json_ld_breaks_is_reported_and_stays_open(fleet, serve):
    block = '<script type="application/ld+json">{"@type": "JobPosting", "title": "%s"}</script>'
    site = serve({"/jobs/": links("/jobs/1", "/jobs/2"), "/jobs/1": block % "Baker", "/jobs/2": block % "Cook"})
    fleet.crawl(JobPosting, url=f"{site.url}/jobs/")
    site.routes["/jobs/2"] = block % 'Cook, 12" pizzas'
    assert fleet.crawl(JobPosting, url=f"{site.url}/jobs/").result.verdict == "incomplete"
    assert (fleet.changes(), "its JobPosting cannot be read" in causes(fleet)) == ([], True)


def test_a_lever_job_that_closes_between_two_pages_hides_no_other(fleet, serve):
    jobs = [boards.lever_job(n) for n in range(1, 151)]
    answer = boards.lever(jobs)["*"]

    def closing(hit):
        reply = answer(hit)
        del jobs[0]
        return reply

    crawl(fleet, Lever, serve({"/robots.txt": 404, "*": closing}))
    assert len(fleet.entities()) == 150
