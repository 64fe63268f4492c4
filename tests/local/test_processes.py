"""The real command in real processes, on the real clock."""

import json
import signal

import pytest

from tests.harness import wait_until
from tests.site import folder_routes, links
from trotline.reader import open_store


def wide(count):
    return {"/": links(*(f"/{n}" for n in range(count))), "/robots.txt": 404, "/sitemap.xml": 404, "*": "<p>ok"}


def test_postgresql_docs_come_out_whole_also_when_killed_three_times(trotline, serve, postgresql_docs, tmp_path):
    site = serve(folder_routes(postgresql_docs))
    command = "crawl", site.url + "/index.html", "--delay", 0, "--json"
    assert json.loads(trotline(*command, "--data", "calm").stdout)["state"] == "complete"
    for _ in range(3):
        site.log.clear()
        process = trotline.start(*command, "--data", "killed")
        wait_until(lambda: len(site.log) > 250)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    done = trotline(*command, "--data", "killed")
    assert (done.returncode, "Resuming run 1" in done.stderr) == (0, True)
    calm, killed = (
        [(page["url"], page["title"], page["text"], page["links"]) for page in open_store(tmp_path / data).entities()]
        for data in ("calm", "killed")
    )
    assert {url.rpartition("/")[2] for url, *_ in calm} == {path.name for path in postgresql_docs.glob("*.html")}
    assert killed == calm


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_resumes_and_keeps_the_delay(trotline, serve, ending):
    site = serve(wide(4))
    process = trotline.start("crawl", site.url, "--delay", 0.6)
    wait_until(lambda: len(site.log) >= 4)
    process.send_signal(ending)
    _, said = process.communicate()
    assert (process.returncode, "the same command resumes" in said) in [(130, True), (-9, False)]
    assert "Traceback" not in said
    assert trotline("crawl", site.url, "--delay", 0.6).returncode == 0
    assert len(trotline("export").stdout.splitlines()) == 5
    assert min(site.gaps()) > 0.55


def test_two_processes_on_one_store_share_a_hosts_delay(trotline, serve):
    site = serve({"/robots.txt": 404, "*": lambda hit: links(*(str(n) for n in range(12)))})
    processes = [trotline.start("crawl", f"{site.url}/{folder}/", "--delay", 0.15) for folder in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    order = "".join(path[1] for path in site.paths() if path[1] in "ab")
    assert "ab" in order
    assert "ba" in order
    assert min(site.gaps()) > 0.12


def test_a_second_crawl_of_the_same_spider_is_refused(trotline, serve):
    site = serve(wide(20))
    trotline.start("crawl", site.url)
    wait_until(lambda: site.log)
    second = trotline("crawl", site.url)
    assert (second.returncode, "another process is already crawling" in second.stderr) == (2, True)
