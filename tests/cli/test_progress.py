import sys
from types import SimpleNamespace

import pytest

from tests.spiders import Walker
from trotline.cli.progress import Progress
from trotline.engine.operations import control
from trotline.engine.storage.data import counters


@pytest.fixture
def show(fleet, clock, monkeypatch, capsys):
    """Shows a run that began at 10 of 50 pages, after each of several (seconds, pages done) steps."""
    monkeypatch.setattr("trotline.cli.progress.time", SimpleNamespace(monotonic=clock.now, time=clock.now))
    run = control.crawl(fleet.engine_with(Walker, url="https://site.example/"), "test", {})
    fleet.store.add(counters(run), {"queued": 50, "done": 10})

    def show(*steps):
        with Progress(fleet.data, run) as progress:
            for seconds, done in steps:
                clock.sleep(seconds)
                fleet.store.add(counters(run), {"done": done})
                progress.show()
        return capsys.readouterr().err

    return show


def test_a_pipe_gets_a_plain_line_now_and_then(show):
    assert show((1, 5), (1, 5), (8, 10), (1, 5)) == "30 of 50 done, 2.0/s\n"


def test_pages_that_a_retry_takes_back_do_not_make_the_rate_negative(show):
    assert show((10, -5)) == "5 of 50 done, 0.0/s\n"


def test_a_terminal_gets_a_live_line_and_its_cursor_back(show, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    shown = show((1, 5))
    assert "15 of 50 done, 5.0/s" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
