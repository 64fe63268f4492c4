"""Ashby: one request gives every job, with its text."""

import re
from typing import Any, ClassVar

from trotline import Follow, Odd, Page, Request, Results, follow
from trotline.sites.jobs import reading
from trotline.sites.jobs.board import NAME, Address, Board, roll
from trotline.sites.jobs.posting import Job
from trotline.transforms import Location, Money, locations


class Ashby(Board):
    vendor = "Ashby"
    example = "https://jobs.ashbyhq.com/acme"
    domains = ("*.ashbyhq.com",)
    forms = (rf"jobs\.ashbyhq\.com/(?!api/){NAME}", rf"api\.ashbyhq\.com/posting-api/job-board/{NAME}")
    paths: ClassVar = {
        "id": "id jobUrl",
        "title": "title",
        "url": "jobUrl",
        "description": "descriptionHtml",
        "department": "department team",
        "employment_type": "employmentType",
        "remote": "workplaceType",
        "locations": "location",
        "salary": "compensation.summaryComponents compensation.compensationTiers.0.components",
        "posted": "publishedAt",
    }
    kept = (
        *("location", "address", "secondaryLocations", "department", "team", "employmentType"),
        *("workplaceType", "isRemote", "publishedAt"),
    )

    def listing(self, page: Page, board: str) -> Results:
        _, jobs = self._reply(page, "jobs")
        jobs = [job for job in jobs if reading.at(job, "isListed") is not False]
        yield roll(jobs, "id")
        for job in jobs:
            yield from self._offer(page, job, board)

    def description(self, job: Job) -> str | None:
        return super().description(job) or reading.paragraphs(job.get("descriptionPlain"))

    def remote(self, job: Job) -> str | Odd | None:
        # `isRemote` is true for a hybrid job too, so it counts only where nothing else is said.
        return super().remote(job) or ("remote" if job.get("isRemote") else None)

    def locations(self, job: Job) -> list[Location] | Odd:
        return reading.places(map(_place, [job, *(job.get("secondaryLocations") or [])]))

    def salary(self, job: Job) -> Money | Odd | None:
        parts = self._at(job, "salary") or []
        pay: dict[str, Any] = next((part for part in parts if part.get("compensationType") == "Salary"), {})
        per = None if pay.get("interval") == "NONE" else pay.get("interval")
        found = reading.pay(pay, pay.get("minValue"), pay.get("maxValue"), pay.get("currencyCode"), per)
        return found or super().salary(job)

    def raw(self, job: Job) -> dict[str, Any]:
        summary = reading.at(job, "compensation.compensationTierSummary")
        return super().raw(job) | ({"compensation": summary} if summary else {})

    @classmethod
    def _address(cls, found: re.Match[str]) -> Address:
        return Address(found["name"], "https://api.ashbyhq.com", f"/posting-api/job-board/{found['name']}")

    def _first_page(self, url: str, board: str) -> Follow:
        return follow(Request(f"{url}?includeCompensation=true", vital=True, refusals=True), self.listing, board=board)


def _place(place: Job) -> list[Location] | Odd:
    """Return a job's place from its label, which is what applicants see.

    The address may be the head office's, so it only fills the label out.
    """
    label = place.get("location") or ""
    postal = reading.at(place, "address.postalAddress", "address") or {}
    parts = [postal.get(key) for key in ("addressLocality", "addressRegion", "addressCountry")]
    found = locations(label) if label else []
    read = reading.read_so_far(found)
    if not any(parts) or reading.EVERYWHERE.search(label) or len(read) > 1:
        return found
    city, region, country = parts
    full = reading.postal(city, region, country, label or None)
    if not label or (city and (city.lower() in label.lower() or any(each["city"] == city for each in read))):
        return full
    if isinstance(found, Odd) and not reading.workplace_in(label) and not any(each["city"] for each in read):
        return full
    return found if city else reading.place_in(label, country)
