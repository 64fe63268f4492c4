"""Any site whose job pages have schema.org's JobPosting as JSON-LD."""

import html
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import urlsplit

from trotline import Follow, Odd, Page, Request, Results, SpiderError, canonical_url, follow
from trotline.sites.jobs import reading
from trotline.sites.jobs.employer import Employer
from trotline.sites.jobs.posting import Job
from trotline.sites.website import Website
from trotline.transforms import Location, Money, locations, money, period

CAREERS = (
    r"careers?|jobs?|vacanc(?:y|ies)|openings?|positions?|open[ -]roles|hiring|join[ -](?:us|(?:our|the)[ -]team)"
    r"|work[ -](?:with|for)[ -]us|karriere|stellen\w*|carri[eè]res?|emplois?|empleos?|vacatures?"
)
_JOB_FOLDER = re.compile(rf"(?:/[a-z]{{2}}(?:-[a-z]{{2}})?)?/(?:{CAREERS})/", re.IGNORECASE)


class JobPosting(Employer, Website):
    """Crawls as `Website` does, and also in the site's folders for jobs, such as /jobs/ beside /careers/."""

    paths: ClassVar = {
        "description": "description",
        "employment_type": "employmentType",
        "remote": "jobLocationType",
        "locations": "jobLocation",
        "salary": "baseSalary",
    }
    kept = (
        *("identifier", "jobLocation", "jobLocationType", "applicantLocationRequirements", "employmentType"),
        *("baseSalary", "datePosted", "validThrough"),
    )

    def start(self) -> Iterable[Follow]:
        self._check_settings()
        return super().start()

    def start_at(self, url: str) -> Follow:
        return follow(Request(url, html_only=True), self.alone)

    def alone(self, page: Page) -> Results:
        return self.record(page, [])

    def record(self, page: Page, links: list[str]) -> Results:
        jobs = list(postings_in(page))
        if not jobs and page.oddities and page.source.count('"JobPosting"') == 1:
            # One job's own page. To pass over it would close the job.
            raise SpiderError(f"its JobPosting cannot be read: {page.oddities[-1]}")
        site = (urlsplit(page.url).hostname or "").removeprefix("www.")
        for job in jobs:
            own = _text(job.get("url"))
            url = canonical_url((own and page.resolve(own)) or page.url)
            if len(jobs) > 1 and url == canonical_url(page.url):
                url += "#" + re.sub(r"\W+", "-", " ".join([str(self.title(job)), *_texts(job.get("jobLocation"))]))
            yield from self._offer(page, job | {"url": url}, site)

    def job_id(self, job: Job) -> Any:
        given = reading.at(job, "identifier.0", "identifier")
        value = _text(given.get("value") or given.get("@value") if isinstance(given, dict) else given)
        # Some sites put their own name there, the same for every job.
        return value if value and value != self.employer(job) else job["url"]

    def employer(self, job: Job) -> str | Odd | None:
        return _text(job.get("hiringOrganization"))

    def title(self, job: Job) -> str | Odd | None:
        return _text(reading.at(job, "title", "name"))

    def link(self, job: Job) -> str | Odd | None:
        return str(job["url"]).partition("#")[0]

    def description(self, job: Job) -> str | None:
        parts = [reading.at(part, "@value") or part for part in reading.listed(job.get("description"))]
        text = reading.unescaped("\n\n".join(parts)) or ""
        return text if re.search(r"</?[A-Za-z][^<>]*>", text) else reading.paragraphs(html.unescape(text))

    def department(self, job: Job) -> str | Odd | None:
        return _text(reading.at(job, "employmentUnit", "department", "hiringOrganization.department"))

    def employment_type(self, job: Job) -> str | Odd | None:
        return reading.employment_type(_texts(job.get("employmentType")))

    def remote(self, job: Job) -> str | Odd | None:
        said = reading.workplace(_texts(job.get("jobLocationType")))
        return said or reading.workplace_in(_texts(job.get("jobLocation")))

    def locations(self, job: Job) -> list[Location] | Odd:
        found = reading.places(map(_place, reading.listed(job.get("jobLocation"))))
        return found or reading.places(map(_place, reading.listed(job.get("applicantLocationRequirements"))))

    def salary(self, job: Job) -> Money | Odd | None:
        pay = reading.at(job, "baseSalary.0", "baseSalary")
        outer = pay if isinstance(pay, dict) else {"value": pay}
        value = reading.at(outer, "value.0", "value")
        inner = outer | value if isinstance(value, dict) else outer | {"value": value}
        currency = _text(inner.get("currency") or job.get("salaryCurrency"))
        per, value = _text(inner.get("unitText")), inner.get("value")
        least, most = inner.get("minValue"), inner.get("maxValue")
        if least or most:
            return reading.pay(pay, least, most, currency, per)
        if isinstance(value, str) and _text(value) and not re.fullmatch(r"\d+(?:\.\d\d?)?", value):
            found = money(value, currency=currency)
            return found if isinstance(found, Odd) else {**found, "period": found["period"] or period(per or "")}
        return reading.pay(pay, _text(value), _text(value), currency, per) or super().salary(job)

    def posted(self, job: Job) -> datetime | Odd | None:
        return reading.time(_text(job.get("datePosted")))

    def closes(self, job: Job) -> datetime | Odd | None:
        return reading.time(_text(job.get("validThrough")))

    def _wanted(self, url: str, home: str, folder: str) -> str | None:
        return super()._wanted(url, home, "/" if _JOB_FOLDER.match(urlsplit(url).path) else folder)


def postings_in(page: Page) -> Iterator[Job]:
    """With what they refer to by `@id` put in its place."""
    found = page.json_ld()
    named = {each["@id"]: each for each in found if isinstance(each.get("@id"), str)}

    def whole(value: Any) -> Any:
        if isinstance(value, list):
            return [whole(each) for each in value]
        return named.get(str(value.get("@id")), {}) | value if isinstance(value, dict) else value

    seen = []
    for job in _within(found, listed=False):
        if job not in seen:
            seen.append(job)
            yield {key: whole(value) for key, value in job.items()}


def _within(value: Any, *, listed: bool) -> Iterator[Job]:
    for each in reading.listed(value):
        if not isinstance(each, dict):
            continue
        if any(re.search(r"(?:^|[/:#])JobPosting$", str(name)) for name in reading.listed(each.get("@type"))):
            # An entry of a list that has no text only points to the job's own page.
            if each.get("description") or not listed:
                yield each
        else:
            yield from _within(each.get("mainEntity"), listed=listed)
            yield from _within(each.get("itemListElement") or each.get("item"), listed=True)


def _texts(value: Any) -> list[str]:
    """Any value may be text, a number, an object that names it, or a list of these."""
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    if isinstance(value, dict):
        return _texts(reading.at(value, "@value", "name", "legalName", "address", "addressLocality"))
    text = "" if value is None else " ".join(html.unescape(str(value)).split())
    return [] if text.upper() in ("", "UNAVAILABLE", "N/A", "NULL", "-") else [text]


def _text(value: Any) -> str | None:
    return next(iter(_texts(value)), None)


def _place(place: Any) -> list[Location] | Odd:
    if isinstance(place, list):
        return reading.places(map(_place, place))
    if isinstance(place, dict):
        if place.get("address") and (found := _place(place["address"])):
            return found
        cities = _texts(place.get("addressLocality"))
        region, country = _text(place.get("addressRegion")), _text(place.get("addressCountry"))
        if region or country:
            return reading.places(reading.postal(city, region, country) for city in cities or [""])
        if place.get("@type") == "Country" and (country := _text(place)):
            return reading.postal(None, None, country)
        return locations(cities or _texts(place.get("name")))
    return locations(_texts(place))
