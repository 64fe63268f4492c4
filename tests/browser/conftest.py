import shutil

import pytest

from tests.harness import Fleet
from trotline.browser import Chromium
from trotline.engine.core.ports import Clock


@pytest.fixture(scope="session")
def browser(chromium_path):
    """The product's own, on the headless shell that a stack gets, in which a page takes far less work."""
    browser = Chromium(shutil.which("chromium-headless-shell") or chromium_path)
    yield browser
    browser.close()


class BrowsingFleet(Fleet):
    def __init__(self, store, browser):
        self.browser = browser
        super().__init__(store, Clock())

    def restart(self):
        super().restart()
        self.use(browser=self.browser)


@pytest.fixture
def fleet(store, browser):
    """On the real clock, which is the one that Chromium goes by."""
    return BrowsingFleet(store, browser)
