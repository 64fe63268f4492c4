"""A spider that is ready for a run: its options applied, and what follows from them worked out."""

import inspect
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakSet

from trotline.authoring.actions import Action
from trotline.authoring.entity import Entity, type_of
from trotline.authoring.errors import SpiderError
from trotline.authoring.follow import Follow
from trotline.authoring.settings import ANY_TYPE, settings_of
from trotline.authoring.spider import Spider
from trotline.engine.core.spider_version import Version, version_of
from trotline.engine.http.jobs import jobs_of
from trotline.engine.http.link_rules import LinkRules
from trotline.engine.http.scope import Scope, with_userinfo
from trotline.engine.http.views import view_of
from trotline.engine.model.jobs import Job, Seen


def configure(spider: Spider, options: Mapping[str, Any]) -> Spider:
    """Return a checked copy of the spider, with `options` in place of its own settings."""
    spider = copy(spider)
    for name, value in options.items():
        if name == "render" and value is True and spider.render is not False:
            continue  # `--render` leaves the spider its own waits and clicks
        setattr(spider, name, {**spider.headers, **value} if name == "headers" else value)
    settings = settings_of(spider)
    if type(spider).parse is Spider.parse and type(spider).start is Spider.start:
        raise SpiderError(f"{type(spider).__name__} needs a first step: def parse(self, page)")
    if not all(isinstance(job, Follow) for job in spider.start()):
        raise SpiderError("start() must yield follow(...) and nothing else")
    if unknown := settings.max_items.keys() - _types(Entity) - {ANY_TYPE}:
        raise SpiderError(f"`max_items` names {min(unknown)!r}, which is no entity's type")
    return spider


class LoadedSpider:
    """A spider with a run's options applied, and what follows from it."""

    def __init__(self, spider: Spider, userinfo: Mapping[str, str] = {}) -> None:
        self.spider = spider
        self.settings = settings_of(spider)
        if userinfo:  # only the settings get it, since a step may put `self.url` into an entity
            self.settings = replace(self.settings, url=tuple(with_userinfo(url, userinfo) for url in self.settings.url))
        self.renders = self.settings.render is not None
        base = self.settings.url[0]
        self.starts = [job for each in spider.start() for job in jobs_of(each, base, renders=self.renders)]
        self.scope = Scope(self.settings, [job.url for job in self.starts])
        self.link_rules = LinkRules(self.settings)
        names = dict.fromkeys(["parse", *(name for base in reversed(type(spider).__mro__) for name in vars(base))])
        self.step_ranks = {name: rank for rank, name in enumerate(names)}
        self.logs_in = type(spider).login is not Spider.login
        self.checks = type(spider).check is not Spider.check
        self.login_checked = False
        """Whether the workers' shared session has been compared with the credentials."""
        self.queued: dict[str, Seen] = {}
        """The jobs known to be queued in this run: a cache of their `Seen` rows."""
        self.described = WeakSet[type]()
        """The entity classes whose columns are known to be stored."""
        self.counted_origins: set[str] = set()
        """The origins whose requests the run's counters are known to count."""
        self.sampled = 0, 0.0
        """The run's revision, and the time, when this process last noted its counters."""

    @cached_property
    def version(self) -> Version:
        """A digest of all that decides what the spider makes of a page. Read it before any step runs."""
        return version_of(self.spider)

    def actions_for(self, job: Job) -> list[Action] | None:
        """Return what a browser is to do on a job's page, or None if the page needs no browser."""
        if isinstance(job.render, list):
            return job.render
        return self.settings.render if self.renders and job.render and not job.is_file else None

    def view_of(self, job: Job) -> str | None:
        return view_of(self.scope, job, self.actions_for(job))

    @cached_property
    def views(self) -> list[str]:
        """The distinct views with which the spider asks its start hosts."""
        return sorted({self.view_of(Job(f"{origin}/", "")) or "" for origin in self.scope.origins})

    def can_do(self, job: Job) -> bool:
        """Whether the spider still has a step that takes the job's arguments."""
        return job.is_file or _takes(getattr(self.spider, job.step, None), tuple(job.args))


@lru_cache(maxsize=256)
def _takes(step: Any, names: tuple[str, ...]) -> bool:
    try:
        inspect.signature(step).bind("page", **dict.fromkeys(names))
    except TypeError:
        return False
    return True


def _types(entity: type[Entity]) -> set[str]:
    return {name for child in entity.__subclasses__() for name in (type_of(child), *_types(child))}
