"""Refusing an attribute that was meant as a setting: a slip of the pen, or another scraper's name for one."""

import inspect
from collections.abc import Collection
from difflib import get_close_matches
from functools import cached_property

from trotline.authoring.errors import SpiderError
from trotline.authoring.spider import Spider

# Names that would be ignored without a word, though whoever writes them expects an effect.
_ADVICE = {
    "use `url`, which takes a list too": ("start_urls", "start_url"),
    "use `hosts`": ("allowed_domains", "allow_domains", "allowed_hosts"),
    "use `allow` and `deny`, or pass only the links that you want to `follow`": (
        *("exclude", "include", "exclude_patterns", "include_patterns", "deny_domains"),
        *("deny_extensions", "rules", "link_extractor", "globs"),
    ),
    "derive from `trotline.sites.Website`, which reads sitemaps": ("sitemap_urls", "sitemap_rules", "sitemap_follow"),
    'use headers = {"Cookie": "name=value"}, or a `login` method': ("cookies", "cookie", "cookiejar"),
    'use headers = {"User-Agent": "..."}': ("user_agent",),
    "use `headers`": ("default_request_headers", "default_headers", "extra_headers", "request_headers"),
    "each setting is an attribute of the class, such as `delay`, `concurrency` or `headers`": ("custom_settings",),
    'put them in `url`, as in "https://user:password@example.com/"': ("http_user", "http_pass"),
    "use `delay`": (
        *("download_delay", "crawl_delay", "request_delay", "rate_limit", "autothrottle_enabled"),
        *("max_requests_per_minute", "max_tasks_per_minute"),
    ),
    "use `concurrency`": (
        *("concurrent_requests", "concurrent_requests_per_domain", "max_concurrent_requests"),
        *("max_concurrency", "concurrency_settings"),
    ),
    "use `robots`": ("robotstxt_obey", "obey_robots", "respect_robots", "respect_robots_txt_file", "ignore_robots"),
    "use `proxy`": ("proxies", "proxy_url", "proxy_urls", "proxy_configuration"),
    "use `timeout`": ("download_timeout", "request_timeout", "request_handler_timeout", "navigation_timeout"),
    "use `retries`": ("retry_times", "max_retries", "max_request_retries"),
    "use `max_time`": ("closespider_timeout",),
    "use `max_pages`": ("closespider_pagecount", "max_requests", "max_requests_per_crawl"),
    "use `max_items`": ("closespider_itemcount",),
    "use `max_depth`": ("depth_limit", "max_crawl_depth"),
    "use `max_size`": ("download_maxsize",),
    "use `every`": ("schedule", "cron"),
    "use `render`": ("headless", "browser_type", "playwright", "render_js"),
    "use `Request(url, refusals=True)` to see a 401 or a 403": ("handle_httpstatus_list", "handle_httpstatus_all"),
}
ELSEWHERE = {name: advice for advice, names in _ADVICE.items() for name in names}


def refuse_misspellings(spider: type[Spider], settings: Collection[str]) -> None:
    # An annotated attribute is taken as meant: that is how a spider declares a setting of its own.
    declared = {name for base in spider.__mro__ for name in inspect.get_annotations(base)}
    for name in dir(spider):
        if name in declared or name.startswith("_") or callable(getattr(spider, name)):
            continue
        if name in ELSEWHERE and not isinstance(getattr(spider, name), property | cached_property):
            raise SpiderError(
                f"`{name}` is not a setting: {ELSEWHERE[name]}. If it is your own, give it a type annotation, "
                f"as in `{name}: {type(getattr(spider, name)).__name__.replace('NoneType', 'object')} = ...`"
            )
        # A slip hardly changes the length: `currency` is not one for `concurrency`.
        alike = [setting for setting in settings if abs(len(setting) - len(name)) <= 2]
        if (close := get_close_matches(name, alike, n=1, cutoff=0.8)) and not _is_used(spider, name):
            raise SpiderError(
                f"`{name}` is not a setting. Did you mean `{close[0]}`? If it is your own, give it a type annotation"
            )


def _is_used(spider: type[Spider], name: str) -> bool:
    """Whether a spider's own methods use an attribute, as they would `table` or `site` and would not `dealy`."""
    members = (each for base in spider.__mro__ for each in vars(base).values())
    codes = [each.__code__ for each in members if inspect.isfunction(each)]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    return any(name in code.co_names for code in codes)
