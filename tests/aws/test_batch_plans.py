from tests.moto_stack import context
from tests.site import links
from trotline.aws import worker
from trotline.engine.operations import control


def started(stack, serve, pages, **settings):
    """A run whose first page is done."""
    site = serve({"/": links(*(f"/{n}" for n in range(pages))), "/robots.txt": 404, "*": "ok"})
    stack.deploy(base="Walker", url=site.url, every="1d", concurrency=1, **settings)
    stack.tick()
    stack.deliver(stack.jobs)
    site.log.clear()
    return site


def open_keys(stack):
    (host_queue,) = stack.reader.data.host_queues_of(stack.reader.run())
    return list(stack.reader.data.frontier(host_queue).first(100))


def test_two_messages_bring_58_seconds_of_a_hosts_pages(stack, serve):
    site = started(stack, serve, 63)
    assert (len(stack.deliver(stack.jobs)), len(site.log), len(open_keys(stack))) == (2, 58, 5)


def test_a_turn_stops_soon_after_a_pause_and_leaves_the_other_rows_as_they_were(stack, serve):
    site = started(stack, serve, 40)
    site.routes["/2"] = lambda _: control.pause(stack.reader.data, "shop") and "ok"
    before = open_keys(stack)
    stack.deliver(stack.jobs)
    assert 3 <= len(site.log) <= 13
    assert open_keys(stack) == before[len(site.log) :]


def test_the_hosts_of_an_invocation_share_its_memory_and_each_gets_somewhere(stack, serve, monkeypatch):
    monkeypatch.setattr("trotline.aws.records.run_parallel", lambda act, items, _: list(map(act, items)))
    monkeypatch.setattr("trotline.engine.core.budget._MOST_BYTES", 2500)
    sites = [serve({"/": links(*"123456"), "/robots.txt": 404, "*": "x" * 1000}) for _ in range(2)]
    stack.deploy(base="Walker", url=[site.url for site in sites], every="1d", concurrency=1)
    stack.tick()
    stack.deliver(stack.jobs)
    worker.handler({"Records": stack.receive(stack.jobs)}, context())
    assert sorted(len(site.log) - 2 for site in sites) == [1, 3]
