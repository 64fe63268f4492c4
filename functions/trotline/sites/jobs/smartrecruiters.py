"""SmartRecruiters: pages of rows, and a request for each job's text."""

import html
import re
from typing import ClassVar
from urllib.parse import quote

from trotline import Follow, Forbidden, Odd, Page, Request, Results, follow
from trotline.sites.jobs import reading
from trotline.sites.jobs.board import NAME, Address, Board, roll, stamp
from trotline.sites.jobs.posting import Job
from trotline.transforms import Location, Money

_LIMIT = 100
_SECTIONS = ("companyDescription", "jobDescription", "qualifications", "additionalInformation")


class SmartRecruiters(Board):
    may_be_empty: bool = False
    """Whether to take a reply with no jobs as true. The API gives the same one for a company that it does not know."""

    vendor = "SmartRecruiters"
    example = "https://careers.smartrecruiters.com/Acme"
    domains = ("*.smartrecruiters.com",)
    forms = (
        rf"(?:careers|jobs)\.smartrecruiters\.com/(?:oneclick-ui|external-referrals)/company/{NAME}",
        rf"(?:careers|jobs)\.smartrecruiters\.com/(?:my-applications/|ni/)?(?!oneclick-ui|external-referrals){NAME}",
        rf"www\.smartrecruiters\.com/{NAME}/\d{{6}}",
        rf"api\.smartrecruiters\.com/v1/companies/{NAME}",
    )
    paths: ClassVar = {
        "id": "id",
        "company": "company.name",
        "title": "name",
        "url": "postingUrl applyUrl",
        "department": "department.label",
        "employment_type": "typeOfEmployment.label typeOfEmployment.id",
        "locations": "location",
        "salary": "compensation",
        "posted": "releasedDate",
    }
    kept = (
        *("location", "department", "function", "typeOfEmployment", "experienceLevel", "compensation"),
        *("refNumber", "releasedDate"),
    )

    def listing(self, page: Page, board: str, offset: int = 0) -> Results:
        reply, rows = self._reply(page, "content")
        total = reply.get("totalFound")
        if not (rows or offset or total or self.may_be_empty):
            raise Forbidden(
                f"SmartRecruiters lists no jobs for {board}, which is its answer for an unknown company. "
                "Check the name in the URL; if it is right, set `may_be_empty = True`"
            )
        yield roll(rows, "id", total)
        base = page.url.partition("?")[0]
        for row in rows:
            if reading.is_id(id := reading.at(row, "id")):
                detail = Request(f"{base}/{quote(str(id), safe='')}", stamp=stamp(row, "name", "company", *self.kept))
                yield follow(detail, self.detail, board=board)
            else:
                page.oddities.append(f"a job has no id, and was left out: {row!a:.100}")
        offset += len(rows)
        if rows and (offset < total if isinstance(total, int) else len(rows) == _LIMIT):
            yield follow(_page(base, offset), self.listing, board=board, offset=offset)

    def detail(self, page: Page, board: str) -> Results:
        job = page.json()
        if not reading.is_id(reading.at(job, "id")):
            raise Forbidden("the reply is not a job")
        if job.get("active") is not False:
            yield from self._offer(page, job, board)

    def description(self, job: Job) -> str | None:
        sections = (reading.at(job, f"jobAd.sections.{name}") or {} for name in _SECTIONS)
        return "".join(
            f"<h3>{html.escape(each.get('title') or '')}</h3><div>{each['text']}</div>"
            for each in sections
            if each.get("text")
        )

    def remote(self, job: Job) -> str | Odd | None:
        remote, hybrid = reading.at(job, "location.remote"), reading.at(job, "location.hybrid")
        return "hybrid" if hybrid else "remote" if remote else "on site" if remote is hybrid is False else None

    def locations(self, job: Job) -> list[Location] | Odd:
        place = job.get("location") or {}
        city, region, country = (place.get(key) for key in ("city", "region", "country"))
        if not (city or region or country):
            return []
        return reading.postal(city, region, country, place.get("fullLocation"))

    def salary(self, job: Job) -> Money | Odd | None:
        pay = self._at(job, "salary") or {}
        return reading.pay(pay, *map(pay.get, ("min", "max", "currency", "period"))) or super().salary(job)

    @classmethod
    def _address(cls, found: re.Match[str]) -> Address:
        return Address(found["name"], "https://api.smartrecruiters.com", f"/v1/companies/{found['name']}/postings")

    @classmethod
    def _widgets(cls, page: Page, code: str) -> list[str]:
        if "smartrecruiters.com" not in page.source:
            return []
        names = re.findall(r"""company_code["']?\s*:\s*["']([\w.-]+)""", code)
        return [f"careers.smartrecruiters.com/{name}" for name in names]

    def _first_page(self, url: str, board: str) -> Follow:
        return follow(_page(url, 0), self.listing, board=board)


def _page(base: str, offset: int) -> Request:
    return Request(f"{base}?limit={_LIMIT}&offset={offset}", vital=True, first=True)
