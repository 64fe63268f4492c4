"""The five job boards' APIs on loopback, with their quirks. Each gives routes for `serve`, and reads `jobs` afresh."""

import html
import json
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

from tests.site import Reply


def as_json(value, status=200):
    return Reply(json.dumps(value), status, type="application/json")


def _asked(hit):
    url = urlsplit(hit.path)
    return url.path, dict(parse_qsl(url.query))


def greenhouse_job(id, title="Engineer", place="Berlin, Germany", content="<p>Build things.</p>", **more):
    return {
        "id": id,
        "title": title,
        "company_name": "Acme",
        "absolute_url": f"https://acme.example/careers?gh_jid={id}",
        "location": {"name": place},
        "first_published": "2026-05-07T14:53:31-04:00",
        "content": html.escape(content),
        "departments": [{"id": 1, "name": "Engineering"}],
    } | more


def greenhouse(jobs, name="acme", total=None):
    def answer(hit):
        path, query = _asked(hit)
        if path != f"/v1/boards/{name}/jobs":
            return as_json({"status": 404, "error": "Job not found"}, 404)
        assert query["content"] == "true"
        return as_json({"jobs": jobs, "meta": {"total": total or len(jobs)}})

    return {"*": answer}


def lever_job(id, title="Engineer", **more):
    return {
        "id": str(id),
        "text": title,
        "hostedUrl": f"https://jobs.lever.co/acme/{id}",
        "categories": {"location": "Berlin, Germany"},
        "description": "<div>Build things.</div>",
    } | more


def lever(jobs, name="acme", most=100):
    def answer(hit):
        path, query = _asked(hit)
        if path != f"/v0/postings/{name}":
            return as_json({"ok": False, "error": "Document not found"}, 404)
        return as_json(jobs[int(query["skip"]) :][: min(int(query["limit"]), most)])

    return {"*": answer}


def ashby_job(id, title="Engineer", **more):
    return {
        "id": str(id),
        "title": title,
        "jobUrl": f"https://jobs.ashbyhq.com/acme/{id}",
        "location": "Berlin, Germany",
        "descriptionHtml": "<p>Build things.</p>",
    } | more


def ashby(jobs, name="acme"):
    path = f"/posting-api/job-board/{name}?includeCompensation=true"
    return {path: lambda _: as_json({"jobs": jobs})}


def smartrecruiters_job(id, title="Engineer", text="<p>Build things.</p>", **more):
    return {
        "id": str(id),
        "name": title,
        "company": {"name": "Acme"},
        "postingUrl": f"https://jobs.smartrecruiters.com/acme/{id}",
        "location": {"city": "Berlin", "country": "de"},
        "jobAd": {"sections": {"jobDescription": {"title": "Job Description", "text": text}}},
    } | more


def smartrecruiters(jobs, name="acme", total=None):
    def answer(hit):
        path, query = _asked(hit)
        if path.endswith("/postings"):
            known = jobs if path == f"/v1/companies/{name}/postings" else []
            shown = known[int(query["offset"]) :][: min(int(query["limit"]), 100)]
            rows = [{key: job[key] for key in job.keys() - {"jobAd", "postingUrl"}} for job in shown]
            return as_json({"totalFound": total or len(known), "content": rows})
        return next((as_json(job) for job in jobs if path == f"/v1/companies/{name}/postings/{job['id']}"), 404)

    return {"*": answer}


def workday_job(id, title="Engineer", text="<p>Build things.</p>", facets=None, **more):
    """`facets` maps each facet to the job's values of it."""
    return {
        "jobReqId": f"R{id}",
        "jobPostingId": f"Engineer_R{id}",
        "title": title,
        "jobDescription": text,
        "location": "US, CA, Santa Clara",
        "postedOn": "Posted Today",
        "startDate": "2026-07-25",
        "externalUrl": f"https://acme.wd5.myworkdayjobs.com/External/job/Santa-Clara/Engineer_R{id}",
        "facets": facets or {},
    } | more


def workday(jobs, site="acme/External", cap=2000, true_total=False):
    """Past `cap` it shows its first page again. Its total stops there too, unless `true_total`."""
    base, index = f"/wday/cxs/{site}", {}

    def matching(applied):
        return [job for job in jobs if all(set(ids) & set(job["facets"].get(f, ())) for f, ids in applied.items())]

    def facets(applied):
        top, nested = [], []
        for name in sorted({name for job in jobs for name in job["facets"]}):
            # A facet's counts ignore what is chosen of that facet itself.
            others = matching({other: ids for other, ids in applied.items() if other != name})
            counts = Counter(value for job in others for value in job["facets"].get(name, ()))
            values = [{"id": value, "descriptor": value, "count": count} for value, count in counts.items()]
            (nested if name.startswith("location") else top).append({"facetParameter": name, "values": values})
        return [*top, {"facetParameter": "locationMainGroup", "values": nested}]

    def search(hit):
        asked = json.loads(hit.body)
        if hit.method != "POST" or asked["limit"] > 20:
            return 400
        found, offset = matching(asked["appliedFacets"]), asked["offset"]
        shown = found[offset if offset < min(cap, len(found)) else 0 :][: asked["limit"]]
        rows = [
            {
                "title": job["title"],
                "externalPath": f"/job/Santa-Clara/{job['jobPostingId']}",
                "locationsText": job["location"],
                "postedOn": job["postedOn"],
                "bulletFields": [job["jobReqId"]],
            }
            for job in shown
        ]
        index.update({base + row["externalPath"]: job for row, job in zip(rows, shown, strict=True)})
        if offset:
            return as_json({"total": 0, "jobPostings": rows, "facets": []})
        total = len(found) if true_total else min(len(found), cap)
        return as_json({"total": total, "jobPostings": rows, "facets": facets(asked["appliedFacets"])})

    def detail(hit):
        job = index.get(hit.path)
        return as_json({"jobPostingInfo": job, "hiringOrganization": {"name": "Acme"}}) if job else 404

    return {f"{base}/jobs": search, "*": detail}
