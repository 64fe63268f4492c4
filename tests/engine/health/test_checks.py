import pytest

from benchmarks.alarms import measure
from tests.site import links
from tests.spiders import Shop, Walker, shop
from trotline import Request, follow
from trotline.engine.health.checks import findings, remembering
from trotline.engine.model.stats import Profile, Yield


def profile(count, whole=True, step="parse", **filled):
    total = Yield(count, filled)
    return Profile(0, whole, {"post": total, f"post/{step}": total})


@pytest.mark.slow
def test_simulated_churn_seldom_alarms_and_breakage_does():
    rates = measure(100, histories=40)
    assert rates.pop("false") < 0.005
    assert max(rates.values()) <= 0.1


def test_a_renamed_step_is_no_collapse():
    assert findings(profile(50, step="listing", text=50), [profile(50, text=50)]) == []


def test_part_of_a_site_is_judged_only_by_what_a_step_always_gave():
    healthy = [profile(500, text=500, edited=400)]
    assert findings(profile(20, whole=False, text=20), healthy) == []
    assert [each.field for each in findings(profile(20, whole=False, edited=20), healthy)] == ["text"]


def test_a_rare_type_may_vanish_and_a_common_one_may_not():
    def with_polls(count):
        return Profile(0, True, profile(50).yields | {"poll": Yield(count)})

    assert findings(profile(50), [with_polls(1)]) == []
    assert [each.type for each in findings(profile(50), [with_polls(8)])] == ["poll"]


def test_a_site_that_starts_to_forbid_many_pages_is_suspect(fleet, serve):
    site = serve({"/": links(*(f"/{n}" for n in range(19))), "/robots.txt": 404, "*": "ok"})
    fleet.crawl(Walker, url=site.url)
    site.routes |= {f"/{n}": 403 for n in range(7)}
    (finding,) = fleet.crawl(Walker, url=site.url).result.findings
    assert (finding.before, finding.after) == ("0 of 20 pages dead or forbidden", "7 of 20")


def test_a_site_whose_pages_have_all_become_one_notice_is_suspect(fleet, serve):
    site = serve({"/": links(*(f"/{n}" for n in range(10))), "/robots.txt": 404, "*": lambda hit: f"<p>{hit.path}"})
    fleet.crawl(Walker, url=site.url)
    site.routes["*"] = "<p>Down for maintenance"
    assert [each.after for each in fleet.crawl(Walker, url=site.url).result.findings] == [
        "mostly one and the same page"
    ]


NOTICE = "Wartungsarbeiten, bitte später wiederkommen"


class Stamped(Walker):
    """It starts at each page, as from a sitemap."""

    def start(self):
        return [follow(Request(f"{self.url}/{n}", stamp=self.stamp), self.parse) for n in range(10)]

    stamp: str = "old"


def under_maintenance(fleet, serve):
    site = serve({"/robots.txt": 404, "*": lambda hit: f"<p>The story of {hit.path}"})
    fleet.crawl(Stamped, url=site.url)
    well, site.routes["*"] = site.routes["*"], f"<p>{NOTICE}"
    assert fleet.crawl(Stamped, url=site.url, stamp="new").result.verdict == "suspect"
    site.routes["*"] = well
    return site


def texts(fleet):
    return [each["text"] for each in fleet.reader.entities(gone=True)]


def test_a_maintenance_notice_overwrites_nothing(fleet, serve):
    site, stories = under_maintenance(fleet, serve), [f"The story of /{n}" for n in range(10)]
    assert (texts(fleet), fleet.changes()) == (stories, [])
    assert fleet.crawl(Stamped, url=site.url, stamp="new").result.verdict == "complete"
    assert (texts(fleet), fleet.changes()) == (stories, [])


def test_a_notice_is_not_taken_in_for_a_page_that_then_fails(fleet, serve):
    site = under_maintenance(fleet, serve)
    site.routes["/3"] = 500
    fleet.crawl(Stamped, url=site.url, stamp="new", retries=0)
    assert NOTICE not in texts(fleet)


def test_new_text_that_a_sweep_found_pending_is_taken_in_when_its_page_is_next_read(fleet, serve):
    def story(hit):
        return f"<p>The story of {hit.path}"

    site, verdicts = serve({"/": links(*(f"/{n}" for n in range(20))), "/robots.txt": 404}), []
    notice = f"<p>{NOTICE}"
    for third, others in ((story, story), (notice, notice), (403, story), (notice, story)):
        site.routes |= {"/3": third, "*": others}
        verdicts.append(fleet.crawl(Walker, url=site.url).result.verdict)
    assert verdicts == ["complete", "suspect", "complete", "complete"]
    assert fleet.changes() == [("changed", "/3")]


def test_accepting_the_run_takes_the_new_text(fleet, serve):
    under_maintenance(fleet, serve)
    fleet.do("accept")
    assert (texts(fleet), len(fleet.changes())) == ([NOTICE] * 10, 10)


@pytest.mark.parametrize("settings", [{}, {"max_pages": 1}], ids=str)
def test_a_rewritten_page_is_stored_by_any_run_that_is_not_suspect(fleet, serve, settings):
    site = serve({"/": "<p>The news of yesterday" + links("/a"), "/a": "ok"})
    fleet.crawl(Walker, url=site.url)
    site.routes["/"] = "<p>Something quite different" + links("/a")
    fleet.crawl(Walker, url=site.url, **settings)
    assert (texts(fleet)[0], fleet.changes()) == ("Something quite differentlink", [("changed", "/")])


def test_a_first_run_that_never_reads_a_required_field_is_suspect(fleet, serve):
    routes = {path: route.replace('"date"', '"when"') for path, route in shop(books=6).items() if "cover" not in path}
    (finding,) = fleet.crawl(Shop, url=serve(routes).url + "/books").result.findings
    assert (finding.field, finding.after) == ("published", "it is required, and could not be read in any of 12")


def first_alarm(profiles):
    healthy = []
    for run, now in enumerate(profiles):
        now.run = run
        if found := findings(now, healthy):
            return now.yields["post"].count, found[0].field, found[0].before
        healthy = remembering(healthy, now)
    return None


def test_a_slow_decline_is_measured_from_the_normal_however_long_it_takes():
    assert first_alarm(profile(count) for count in range(200, 0, -5)) == (60, None, "normally yielded 200 times")
    fading = (profile(200, text=filled) for filled in range(200, 0, -5))
    assert first_alarm(fading) == (200, "text", "normally filled in 200 of 200")


def test_the_normal_rises_with_the_site_but_not_with_one_busy_day():
    assert first_alarm(map(profile, (100, 1000, 1000, 1000, 700, 450, 280)))[2] == "normally yielded 1,000 times"
    assert first_alarm(map(profile, (100, 100, 400, 280, 200, 140, 100, 100))) is None


def test_accepting_a_slow_decline_makes_it_the_normal(fleet, serve):
    site = serve({"/robots.txt": 404, "*": lambda hit: f"<p>{hit.path}"})

    def verdict(pages):
        site.routes["/"] = links(*(f"/{n}" for n in range(pages)))
        return fleet.crawl(Walker, url=site.url).result.verdict

    assert [*map(verdict, (60, 42, 30, 21, 15, 15))] == ["complete"] * 4 + ["suspect"] * 2
    fleet.do("accept")
    assert verdict(12) == "complete"
