"""What each board's reply becomes: the real ones, and odd ones."""

import json

import pytest

from tests.sites import job_boards as boards
from trotline import Forbidden, Page, SpiderError
from trotline.sites import Ashby, Greenhouse, JobPosting, Lever, SmartRecruiters, Workday
from trotline.testing import run_step

API = "http://127.0.0.1:9"
US = "United States"


def run(kind, reply, step="listing", board="acme", args=None, **settings):
    spider = type("Acme", (kind,), {"url": kind.example, "api": API} | settings)
    return run_step(spider, step, Page(f"{API}/jobs", json.dumps(reply).encode()), board=board, **(args or {}))


def read(*given, **settings):
    return run(*given, **settings)["entities"]


def greenhouse(**job):
    return read(Greenhouse, {"jobs": [boards.greenhouse_job(1, **job)]})[0]


def places(posting):
    return [(each["city"], each["region"], each["country"]) for each in posting["locations"]]


def pay(posting):
    return posting["salary"] and tuple(posting["salary"][key] for key in ("min", "max", "currency", "period"))


def column(postings, name):
    return [each[name] for each in postings]


@pytest.fixture
def real(shared):
    return lambda name: json.loads((shared / f"data/jobs/{name}.json").read_bytes())


def test_real_greenhouse_jobs(real):
    reply = real("greenhouse_list")
    reply["jobs"][0] = real("greenhouse_detail")  # as `content=true` gives it
    found = read(Greenhouse, reply)
    assert column(found, "id") == ["4679941006", "4678879006", "999000111"]
    assert column(found, "company") == ["Gong.io"] * 3
    assert column(found, "title") == [
        "Commercial Revenue Architect",
        "Enterprise Growth Revenue Architect",
        "Backend Engineer",
    ]
    assert column(found, "url") == column(reply["jobs"], "absolute_url")
    assert column(found, "department") == ["Customer Success", None, None]
    assert column(found, "employment_type") == [None, "full time", None]
    assert column(found, "remote") == [None, "remote", None]
    assert column(found, "posted") == column(reply["jobs"], "first_published")
    assert column(found, "closes") == [None] * 3
    assert list(map(pay, found)) == [(90000, 120000, "USD", "year"), None, None]
    assert column(found[0]["locations"], "raw") == [
        "Austin",
        "Chicago",
        "New York City",
        "Salt Lake City",
        "San Francisco",
    ]
    assert places(found[1]) == [(None, None, US)]
    assert column(found[2]["locations"], "city") == ["Dublin"]
    assert "<p>Education &amp; learning stipend." in found[0]["description"]
    assert found[0]["text"].startswith("Trimmed for fixture.\nEducation & learning stipend.")
    assert found[1]["raw"]["metadata"]["Time Type"] == "Full time"
    assert column(found[:2], "_flags") == [{}, {}]


def test_real_lever_jobs(real):
    reply = real("lever_postings")
    found = read(Lever, reply, board="outreach")
    for name, key in {"id": "id", "title": "text", "url": "hostedUrl"}.items():
        assert column(found, name) == column(reply, key)
    assert column(found, "company") == ["outreach"] * 4
    assert column(found, "department") == ["Sales", "Sales", "Revenue Operations", "Engineering"]
    assert column(found, "employment_type") == ["full time"] * 4
    assert column(found, "remote") == ["remote", "hybrid", "remote", "hybrid"]
    assert [each["posted"][:19] for each in found] == [
        "2026-06-29T17:15:06",
        "2026-07-13T18:36:36",
        "2026-06-17T16:30:37",
        "2026-04-20T22:35:34",
    ]
    assert column(found, "closes") == [None] * 4
    assert list(map(pay, found)) == [
        (140000, 160000, "USD", "year"),
        None,
        (145000, 185000, "USD", "year"),
        (130000, 160000, "USD", "year"),
    ]
    assert places(found[0]) == places(found[2]) == [(None, None, US)]
    assert [(each["raw"], each["city"], each["country"]) for each in found[1]["locations"]] == [
        ("London", "London", "United Kingdom")
    ]
    assert places(found[3]) == [("Seattle", "Washington", US)]
    for each in found:
        assert each["text"].startswith("About Outreach\n") and "Love It Here" in each["text"]
        assert "<p>About Outreach</p>" in each["description"]
    assert column(found, "_flags") == [{}] * 4


def test_real_ashby_jobs_without_the_unlisted_one(real):
    reply = real("ashby_board")
    found = read(Ashby, reply, board="wealth-com")
    for name, key in {"id": "id", "title": "title", "url": "jobUrl", "department": "department"}.items():
        assert column(found, name) == [reply["jobs"][n][key] for n in (0, 1, 2, 4)]
    assert column(found, "company") == ["wealth-com"] * 4
    assert column(found, "employment_type") == ["full time"] * 4
    assert column(found, "remote") == ["remote", "remote", None, "remote"]
    assert [each["posted"][:19] for each in found] == [
        "2026-06-16T12:54:20",
        "2025-10-02T21:20:20",
        "2025-03-27T16:44:10",
        "2026-06-16T12:54:20",
    ]
    assert column(found, "closes") == [None] * 4
    assert list(map(pay, found)) == [
        (130000, 180000, "USD", "year"),
        (30, 38, "USD", "hour"),
        (210000, 490000, "USD", "year"),
        None,
    ]
    assert list(map(places, found[:3])) == [
        [("Phoenix", "Arizona", US)],
        [(None, None, US)],
        [("San Francisco", "California", US), ("New York", "New York", US), ("Seattle", "Washington", US)],
    ]
    # Its address says Phoenix.
    assert found[3]["locations"][0]["city"].startswith("New York") and found[3]["locations"][0]["region"] != "Arizona"
    assert found[2]["text"].startswith("About the Team\nThe Applied AI team")
    assert found[2]["description"].startswith("<p><strong>About the Team</strong></p>")
    assert column(found, "_flags") == [{}] * 4


def test_real_workday_job_and_listing(real):
    reply = real("workday_detail")
    (found,) = read(Workday, reply, "detail")
    assert {
        "id": "JR-0105486",
        "company": "Workday Government, LLC",
        "title": "Sr. Site Reliability Engineer (US Federal)",
        "url": reply["jobPostingInfo"]["externalUrl"],
        "department": None,
        "employment_type": "full time",
        "remote": "on site",
        "posted": "2026-07-25T00:00:00+00:00",
        "closes": None,
        "_flags": {},
    }.items() <= found.items()
    assert (places(found), pay(found)) == ([("Reston", "Virginia", US)], (151500, 227300, "USD", None))
    assert found["text"].startswith("Your work days are brighter here.") and "style=" not in found["description"]
    assert "Yesterday" not in json.dumps(found)

    listing = real("workday_jobs")
    jobs = run(Workday, listing, "search", args={"applied": {}})["jobs"]
    assert column(jobs[:4], "url") == [API + row["externalPath"] for row in listing["jobPostings"]]
    assert [json.loads(job["body"])["offset"] for job in jobs[4:]] == list(range(20, 347, 20))


def test_real_smartrecruiters_jobs(real):
    reply, listing = real("smartrecruiters_detail"), real("smartrecruiters_postings")
    (found,) = read(SmartRecruiters, reply, "detail")
    assert {
        "id": "744000138728139",
        "company": "HireVue Inc",
        "title": "Data Science Intern | Fully Remote US",
        "url": reply["postingUrl"],
        "department": "Data Science",
        "employment_type": "part time",
        "remote": "remote",
        "salary": None,
        "posted": "2026-07-20T20:54:18.136000+00:00",
        "closes": None,
        "_flags": {},
    }.items() <= found.items()
    assert places(found) == [("Sandy", "Utah", US)]
    assert all(f"{each['title']}\n" in found["text"] for each in reply["jobAd"]["sections"].values())

    jobs = run(SmartRecruiters, listing)["jobs"]
    assert column(jobs[:3], "url") == [f"{API}/jobs/{row['id']}" for row in listing["content"]]
    # The other two were recorded as rows only. A detail repeats its row.
    rest = [read(SmartRecruiters, row, "detail")[0] for row in listing["content"][1:]]
    assert column(rest, "department") == ["Sales", "Professional Services"]
    assert column(rest, "employment_type") == ["full time"] * 2
    assert [(city, country) for each in rest for city, _, country in places(each)] == [("Warsaw", "Poland")] * 2


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "<p>Annual Salary:</p><div><span>$300,000</span><span>—</span><span>$405,000 USD</span></div>",
            (300000, 405000, "USD", "year"),
        ),
        ("The pay range is £20 - £25 per hour, plus a £500 bonus.", (20, 25, "GBP", "hour")),
        ("The U.S. base salary is between 120k and 150k USD.", (120000, 150000, "USD", None)),
        ("Salary: 60.000 € - 70.000 €", (60000, 70000, "EUR", None)),
        ("We pay a €500 learning stipend. Salary: up to €80,000 a year", (None, 80000, "EUR", "year")),
        ("Competitive salary and a home office budget of $500 - $1,000", None),
        ("Competitive salary, and $1,000 for your home office", None),
        ("We help merchants pay out $20M - $30M a day.", None),
        ("Good pay. You will close deals of $50,000 - $100,000.", None),
        ("Salary depends on your 3 - 5 years of experience.", None),
    ],
)
def test_pay_is_taken_from_the_text_only_where_it_is_called_pay(content, expected):
    found = greenhouse(content=content)
    assert (pay(found), found["_flags"]) == (expected, {})


@pytest.mark.parametrize(("place", "currency"), [("Austin, TX", "USD"), ("Austin, TX | Toronto, ON", None)])
def test_a_bare_dollar_is_the_us_one_only_for_a_job_that_is_all_there(place, currency):
    assert pay(greenhouse(place=place, content="Salary: $90k - $99k plus bonus")) == (90000, 99000, currency, None)


def test_a_boards_country_code_is_not_taken_for_a_state():
    (found,) = read(Lever, [boards.lever_job(1, categories={"location": "Richmond"}, country="CA")])
    assert places(found) == [("Richmond", None, "Canada")]


def test_a_country_that_is_none_is_flagged():
    (found,) = json_ld(JOB | {"jobLocation": {"address": {"addressLocality": "Lyon", "addressCountry": "Narnia"}}})
    assert (places(found), found["_flags"]["locations"]["cause"]) == ([("Lyon", None, None)], "not a known country")


@pytest.mark.parametrize(("status", "words"), [(404, "unknown company"), (403, "does not show this board")])
def test_a_refused_listing_is_put_in_words(status, words):
    with pytest.raises(Forbidden, match=words):
        list(Greenhouse().listing(Page(API, b'{"jobs": []}', status=status), "acme"))


@pytest.mark.parametrize(("place", "country"), [("Remote", US), ("Remote - Worldwide", None), ("Remote - EMEA", None)])
def test_a_boards_country_does_not_narrow_a_wider_place(place, country):
    (found,) = read(Lever, [boards.lever_job(1, categories={"location": place}, country="US")])
    assert column(found["locations"], "country") == [country]


def test_a_boards_own_pay_field_wins_over_the_text():
    ranges = [{"min_cents": 2550, "max_cents": 3000, "currency_type": "CAD", "title": "Hourly rate"}]
    assert pay(greenhouse(content="Salary: $1 - $2", pay_input_ranges=ranges)) == (25.5, 30, "CAD", "hour")


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("FullTime", "full time"),
        ("Intern", "internship"),
        ("Full-time Contractor", "contract"),
        ("Full Time (Fixed Term)", "temporary"),
        ("Full-time or Part-time", "full or part time"),
        ("International", None),
    ],
)
def test_employment_types_have_one_vocabulary(said, expected):
    (found,) = read(Ashby, {"jobs": [boards.ashby_job(1, employmentType=said)]})
    assert (found["employment_type"], "employment_type" in found["_flags"]) == (expected, expected is None)


def test_hybrid_is_not_remote():
    assert read(Ashby, {"jobs": [boards.ashby_job(1, isRemote=True, workplaceType="Hybrid")]})[0]["remote"] == "hybrid"
    assert (
        read(Workday, {"jobPostingInfo": boards.workday_job(1, remoteType="Flex")}, "detail")[0]["remote"] == "hybrid"
    )
    assert greenhouse(place="London (Hybrid Remote)")["remote"] == "hybrid"


def test_a_remote_ashby_job_is_not_placed_at_the_head_office():
    office = {"postalAddress": {"addressLocality": "Austin", "addressRegion": "Texas", "addressCountry": "USA"}}
    (found,) = read(Ashby, {"jobs": [boards.ashby_job(1, location="Remote - Canada", address=office)]})
    assert places(found) == [(None, None, "Canada")]


def test_an_ambiguous_place_is_flagged_unless_the_board_gives_its_country():
    jobs = [
        boards.lever_job(n, categories={"location": "Georgia"}, country=code)
        for n, code in enumerate([None, "US", "GE"])
    ]
    unsure, state, country = read(Lever, jobs)
    assert "locations" in unsure["_flags"]
    assert (places(state), state["_flags"]) == ([(None, "Georgia", US)], {})
    assert (places(country), country["_flags"]) == ([(None, None, "Georgia")], {})


def test_lever_text_has_every_part_in_order():
    job = boards.lever_job(1, lists=[{"text": "Q&A", "content": "<li>Ask</li>"}], additional="Apply.")
    assert read(Lever, [job])[0]["text"] == "Build things.\nQ&A\n- Ask\nApply."


def test_a_full_workday_page_with_no_total_is_not_taken_for_the_whole_board():
    reply = {"total": 0, "jobPostings": [{"externalPath": f"/job/{n}"} for n in range(20)]}
    with pytest.raises(Forbidden, match="no total"):
        list(Workday().search(Page(API, json.dumps(reply).encode()), "acme", {}))


def test_two_postings_of_one_workday_requisition_stay_two():
    jobs = [boards.workday_job(7), boards.workday_job(7, jobPostingId="Engineer_R7-1")]
    assert [read(Workday, {"jobPostingInfo": job}, "detail")[0]["id"] for job in jobs] == ["R7", "R7-1"]


def test_descriptions_are_sanitised_and_escaped_text_stays_text():
    found = greenhouse(content='<p onclick="x()">Use &lt;b&gt; \ud83d</p><script>alert(1)</script>')
    assert (found["description"], found["text"]) == ("<p>Use &lt;b&gt; \ufffd</p>", "Use <b> \ufffd")


def test_an_odd_value_flags_its_own_field():
    job = boards.lever_job(1, createdAt="soon", workplaceType="moon", salaryRange={"min": 9, "max": 5}, lists=7)
    (found,) = read(Lever, [job])
    assert set(found["_flags"]) == {"posted", "remote", "salary", "description", "text"}
    assert (found["title"], found["locations"][0]["city"]) == ("Engineer", "Berlin")


def test_an_employer_replaces_one_rule_and_keeps_the_rest():
    reply = {"jobs": [boards.greenhouse_job(1, "Ops: Lead")]}
    (found,) = read(Greenhouse, reply, company="Acme Ltd", department=lambda self, job: job["title"].split(":")[0])
    assert (found["company"], found["department"], found["text"]) == ("Acme Ltd", "Ops", "Build things.")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"require": ["c++"]}, ["C++ Developer"]),
        ({"require": ["C"]}, ["Embedded C/Rust"]),
        ({"require": "java"}, ["Java Intern"]),
        ({"require": [".net", "machine learning"]}, ["ASP.NET, C#", "Machine-Learning Lead"]),
        ({"require": ["java", "javascript"], "exclude": ["INTERN"]}, ["Internal JavaScript Tools"]),
        ({"exclude": ["build things"]}, []),
        ({"require": ["engineering", "lead"], "look_in": ["title"]}, ["Machine-Learning Lead"]),
        ({"relevant": lambda self, posting: posting.title.endswith("Rust")}, ["Embedded C/Rust"]),
    ],
)
def test_the_filter_matches_whole_words_in_any_case(settings, expected):
    titles = [
        "C++ Developer",
        "Embedded C/Rust",
        "Java Intern",
        "Internal JavaScript Tools",
        "ASP.NET, C#",
        "Machine-Learning Lead",
    ]
    reply = {"jobs": [boards.greenhouse_job(n, title) for n, title in enumerate(titles, 1)]}
    assert column(read(Greenhouse, reply, **settings), "title") == expected


@pytest.mark.parametrize("wrong", [{"require": [""]}, {"exclude": 3}, {"look_in": ["titel"]}, {"api": "127.0.0.1:9"}])
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(SpiderError, match=f"`{min(wrong)}`"):
        read(Greenhouse, {"jobs": []}, **wrong)


def json_ld(*blocks):
    source = "".join(
        f'<script type="application/ld+json">{each if isinstance(each, str) else json.dumps(each)}</script>'
        for each in blocks
    )
    spider = type("Acme", (JobPosting,), {"url": API})
    return run_step(spider, "alone", Page(f"{API}/jobs/1?utm_source=x", source.encode()))["entities"]


JOB = {"@type": "JobPosting", "title": "Baker", "description": "Bake."}
BOSTON = {"addressLocality": "Boston", "addressRegion": "MA", "addressCountry": "US"}


def test_a_whole_json_ld_posting():
    (found,) = json_ld(
        JOB
        | {
            "title": "R&amp;D Baker",
            "description": "&lt;p&gt;Bake.&lt;/p&gt;",
            "identifier": {"@type": "PropertyValue", "name": "Acme", "value": 1},
            "hiringOrganization": {"name": "Acme"},
            "employmentUnit": {"name": "Ovens"},
            "employmentType": ["FULL_TIME"],
            "datePosted": "2026-01-18",
            "validThrough": "2026-03-18T12:00+01:00",
            "jobLocationType": "TELECOMMUTE",
            "applicantLocationRequirements": [{"@type": "Country", "name": "USA"}],
        }
    )
    assert {
        "id": "1",
        "company": "Acme",
        "title": "R&D Baker",
        "url": f"{API}/jobs/1",
        "description": "<p>Bake.</p>",
        "department": "Ovens",
        "employment_type": "full time",
        "remote": "remote",
        "posted": "2026-01-18T00:00:00+00:00",
        "closes": "2026-03-18T12:00:00+01:00",
        "_flags": {},
    }.items() <= found.items()
    assert places(found) == [(None, None, US)]


@pytest.mark.parametrize(
    "blocks",
    [
        [[{"@type": "WebSite"}, JOB]],
        [{"@graph": [JOB | {"@type": ["Thing", "schema:JobPosting"]}]}],
        [{"@type": "WebPage", "mainEntity": JOB}],
        [{"@type": "ItemList", "itemListElement": [{"item": JOB}, {"item": {"@type": "JobPosting", "title": "Cook"}}]}],
        ["{broken", '//<![CDATA[\n{"@type": "JobPosting", "title": "Baker\n", "description": "Bake."};\n//]]>'],
        [JOB | {"title": ["Baker"], "description": {"@value": "Bake."}}],
        [JOB, JOB],
    ],
)
def test_json_ld_is_found_however_it_is_wrapped(blocks):
    assert [(each["id"], each["title"], each["text"]) for each in json_ld(*blocks)] == [
        (f"{API}/jobs/1", "Baker", "Bake.")
    ]


@pytest.mark.parametrize(
    "place",
    [
        "Boston, MA, US",
        {"address": "Boston, MA, US"},
        {"name": "Boston, MA, US", "address": dict.fromkeys(BOSTON, "UNAVAILABLE")},
        [{"address": [BOSTON]}, {"address": BOSTON}],
        {"address": BOSTON | {"addressCountry": {"@type": "Country", "name": "US"}}},
        BOSTON,
        {"@id": "#office"},
    ],
)
def test_json_ld_places_in_their_many_shapes(place):
    (found,) = json_ld({"@graph": [JOB | {"jobLocation": place}, {"@id": "#office", "address": BOSTON}]})
    assert (places(found), found["_flags"]) == ([("Boston", "Massachusetts", US)], {})


@pytest.mark.parametrize(
    ("salary", "expected"),
    [
        (
            {"currency": "USD", "value": {"minValue": "40,000", "maxValue": 50000, "unitText": "YEAR"}},
            (40000, 50000, "USD", "year"),
        ),
        ([{"currency": "USD", "value": {"value": "40.50", "unitText": "HOUR"}}], (40.5, 40.5, "USD", "hour")),
        ({"minValue": 3000, "unitText": "MONTH"}, (3000, None, "EUR", "month")),
        ({"value": {"value": "£30k - £35k", "unitText": "YEAR"}}, (30000, 35000, "GBP", "year")),
        (52000, (52000, 52000, "EUR", None)),
        ({"currency": "", "value": {"value": "", "minValue": 0, "maxValue": 0}}, None),
    ],
)
def test_json_ld_pay_in_its_many_shapes(salary, expected):
    (found,) = json_ld(JOB | {"baseSalary": salary, "salaryCurrency": "EUR"})
    assert (pay(found), found["_flags"]) == (expected, {})


def test_json_ld_jobs_on_one_page_stay_apart_without_ids_of_their_own():
    same = JOB | {"identifier": "Acme", "hiringOrganization": "Acme"}
    found = json_ld(
        [same, same | {"title": "Cook"}, same | {"jobLocation": {"address": BOSTON}}, same | {"url": "/jobs/2"}]
    )
    assert column(found, "url") == [f"{API}/jobs/1"] * 3 + [f"{API}/jobs/2"]
