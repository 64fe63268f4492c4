"""Turning a step's requests into jobs, and counting the ones that are not followed."""

from dataclasses import replace
from itertools import chain

from trotline.authoring import limits
from trotline.authoring.errors import SpiderError
from trotline.authoring.follow import Follow
from trotline.authoring.page import Page
from trotline.engine.core.loaded_spider import LoadedSpider
from trotline.engine.fetch.batch import Done
from trotline.engine.http.jobs import jobs_of, without_queued
from trotline.engine.util.log import is_verbose, log


def add_jobs(result: Done, loaded: LoadedSpider, follow: Follow, page: Page) -> None:
    """Add the jobs of one `follow` to a page's result."""
    if not hasattr(loaded.spider, follow.step):
        raise SpiderError(f"follow() was given {follow.step}, which is not a method of this spider")
    limits.check_links(len(result.jobs) + len(follow.to))
    rules, verbose, wanted, if_stored = loaded.link_rules, is_verbose(), [], []
    also = loaded.settings.also_follow

    def leave(kind: str, url: str) -> None:
        count, example = result.not_followed.get(kind) or (0, (page.resolve(url) or url)[:500])
        result.not_followed[kind] = count + 1, example
        if verbose:
            log.debug("not followed (%s): %s, on %s", kind, page.resolve(url) or url, page.url)

    for request in follow.to:
        if request.avoid is None or request.avoid in also:
            wanted.append(replace(request, trial=None) if request.trial and "repeats" in also else request)
        else:
            leave(request.avoid, request.url)
            if request.avoid == "nofollow":
                if_stored.append(request)
    unwanted = list(jobs_of(Follow(if_stored, follow.step, follow.args), page.base, renders=loaded.renders))
    for job in unwanted:
        job.trial, job.if_stored = None, True
    follow = Follow(wanted, follow.step, follow.args)
    # With `max_depth`, a shorter way to a queued page counts.
    if loaded.settings.max_depth is None and not (rules.are_set or verbose):
        follow, known = without_queued(follow, loaded.queued, renders=loaded.renders)
        result.queued += known
    for job in chain(jobs_of(follow, page.base, renders=loaded.renders), unwanted):
        if not loaded.scope.allows_link(job.url, page.url):
            log.debug("not followed (its host is not in `hosts`): %s, on %s", job.url, page.url)
        elif len(job.url) > limits.LONGEST_URL:
            page.oddities.append(f"a link of more than {limits.LONGEST_URL:,} characters was left out")
        elif not rules.are_set:
            result.jobs.append(job)
        else:
            job.url, job.same_as = rules.without_ignored(job.url), job.same_as and rules.without_ignored(job.same_as)
            if not (setting := rules.refusal(job.url, lists_others=job.first)):
                result.jobs.append(job)
            elif not job.if_stored:
                leave(setting, job.url)
