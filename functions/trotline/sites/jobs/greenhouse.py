"""Greenhouse: one request gives every job, with its text."""

import re
from decimal import Decimal
from typing import Any, ClassVar

from trotline import Follow, Odd, Page, Request, Results, follow
from trotline.sites.jobs import reading
from trotline.sites.jobs.board import NAME, Address, Board, roll
from trotline.sites.jobs.posting import Job
from trotline.transforms import Location, Money, locations, period

_BOARDS = r"(?:job-)?boards(?:\.eu|\.anz)?\.greenhouse\.io"


class Greenhouse(Board):
    vendor = "Greenhouse"
    example = "https://boards.greenhouse.io/acme"
    domains = ("*.greenhouse.io",)
    forms = (
        rf"(?:{_BOARDS}|app\.greenhouse\.io)/embed/[\w/]+\?(?:[^#]*&)?for={NAME}",
        rf"{_BOARDS}/(?!embed\b|robots\.txt){NAME}",
        rf"(?:boards-)?api(?:\.eu)?\.greenhouse\.io/v1/boards/{NAME}",
    )
    paths: ClassVar = {
        "id": "id",
        "company": "company_name",
        "title": "title",
        "url": "absolute_url",
        "description": "content",
        "department": "departments.0.name",
        "locations": "location.name",
        "salary": "pay_input_ranges.0",
        "posted": "first_published",
        "closes": "application_deadline",
    }
    kept = (
        *("location", "offices", "departments", "metadata", "pay_input_ranges", "requisition_id"),
        *("first_published", "application_deadline"),
    )

    def listing(self, page: Page, board: str) -> Results:
        reply, jobs = self._reply(page, "jobs")
        yield roll(jobs, "id", reading.at(reply, "meta.total"))
        for job in jobs:
            yield from self._offer(page, job, board)

    def description(self, job: Job) -> str | None:
        return reading.unescaped(super().description(job))

    def department(self, job: Job) -> str | Odd | None:
        name = super().department(job)
        return None if name == "No Department" else name

    def employment_type(self, job: Job) -> str | Odd | None:
        return reading.employment_type(_custom(job, r"(?:employment|time|job|worker|contract) type|employment status"))

    def remote(self, job: Job) -> str | Odd | None:
        said = _custom(job, r"(?:workplace|(?:work )?location|remote) type|remote status|work (?:model|arrangement)")
        return reading.workplace(said) or super().remote(job)

    def locations(self, job: Job) -> list[Location] | Odd:
        if self._at(job, "locations"):
            return super().locations(job)
        return locations([name for each in job.get("offices") or [] if (name := reading.at(each, "location", "name"))])

    def salary(self, job: Job) -> Money | Odd | None:
        if not (pay := self._at(job, "salary")):
            return super().salary(job)
        least, most = (Decimal(pay[key]) / 100 if pay.get(key) else None for key in ("min_cents", "max_cents"))
        return reading.pay(pay, least, most, pay.get("currency_type"), period(pay.get("title") or ""))

    def raw(self, job: Job) -> dict[str, Any]:
        # Offices and departments list their children, which change with the company and not with the job.
        raw = super().raw(job)
        for key in raw.keys() & {"offices", "departments"}:
            raw[key] = [reading.at(each, "name") for each in raw[key]]
        if "metadata" in raw:
            raw["metadata"] = _metadata(job)
        return raw

    @classmethod
    def _address(cls, found: re.Match[str]) -> Address:
        # This one API serves the boards of every region.
        return Address(found["name"], "https://boards-api.greenhouse.io", f"/v1/boards/{found['name']}/jobs")

    def _first_page(self, url: str, board: str) -> Follow:
        return follow(
            Request(f"{url}?content=true&pay_transparency=true", vital=True, refusals=True), self.listing, board=board
        )


def _metadata(job: Job) -> dict[str, Any]:
    fields = job.get("metadata") or []
    return {str(each.get("name")): each["value"] for each in fields if reading.at(each, "value") is not None}


def _custom(job: Job, names: str) -> Any:
    """Return the first custom field whose name matches `names`.

    Greenhouse leaves some fields to each employer, who names them freely.
    """
    return next((value for name, value in _metadata(job).items() if re.fullmatch(names, name.strip(), re.I)), None)
