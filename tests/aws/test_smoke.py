from trotline.aws import smoke
from trotline.engine.operations import control


def test_the_smoke_tests_spider_takes_signed_urls(fleet, serve):
    site = serve({"*": lambda hit: "<p>word" if hit.path.startswith("/page") else 404})
    urls = [
        f"{site.url}/{name}?X-Amz-Credential=test%2F2027&X-Amz-Signature={'0a' * 32}" for name in ("page", "missing")
    ]
    fleet.spiders[smoke.NAME] = smoke.Smoke()
    control.crawl(fleet.engine, smoke.NAME, {"url": urls})
    run = fleet.drain()[smoke.NAME]
    assert (run.fault, run.result.stats.outcomes) == (None, {"parsed": 1, "failed": 1})
