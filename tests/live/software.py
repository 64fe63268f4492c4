"""A real program on loopback, started by its script in ../shared/sites, with its truth and its log of requests."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from trotline.engine.reader import Reader
from trotline.local.store import LocalStore

_HOLD = "ip link set lo up && echo ready && exec cat"


def is_prepared(name):
    cache = os.environ.get("SITES_CACHE") or Path(os.environ.get("TMPDIR", "/tmp"), "trotline-sites")
    return Path(cache, f"{name}.prepared").exists()


class Software:
    def __init__(self, script, home, inside):
        self._script, self._inside, self.home, self.folder = script, inside, home, home / "site"
        self.requests = []
        """The `METHOD URI` lines of the latest crawl."""

    def do(self, action, *arguments):
        command = [*self._inside, self._script, action, *map(str, arguments), self.folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=600)

    @property
    def truth(self):
        return json.loads((self.folder / "truth.json").read_text())

    def crawl(self, target=None):
        """Crawl the site, or a spider's file, with no option but the delay. Give the feed's changes by URL."""
        log, login = self.folder / "access.log", self.truth.get("login", {})
        before = len(log.read_text().splitlines())
        secrets = {f"TROTLINE_{name.upper()}": login[name] for name in ("username", "password") if target}
        command = [*self._inside, sys.executable, "-m", "trotline", "crawl", target or self.truth["url"], "--delay=0"]
        done = subprocess.run(command, cwd=self.home, env=os.environ | secrets, capture_output=True, timeout=600)
        self.requests = log.read_text().splitlines()[before:]
        assert done.returncode == 0, done.stdout + done.stderr
        with closing(LocalStore(self.home / "trotline-data")) as store:
            assert Reader(store).status()["state"] == "complete"
            return {each["key"]["url"]: each for each in Reader(store).changes()}

    def pages(self):
        with closing(LocalStore(self.home / "trotline-data")) as store:
            return {each["url"]: each for each in Reader(store).entities()}

    def forget_cookies(self):
        """End the crawler's session behind its back."""
        with closing(LocalStore(self.home / "trotline-data")) as store:
            jars = Reader(store).data.cookies(Reader(store).choose())
            jars.put({host: replace(jar, cookies=[]) for host, jar in jars.items()})

    def unsafe_requests(self):
        patterns = self.truth["unsafe"]
        return [line for line in self.requests if any(re.search(each, line.partition(" ")[2]) for each in patterns)]


@contextmanager
def started(script, home):
    with ExitStack() as stack:
        software = Software(script, home, stack.enter_context(_own_network()))
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        software.do("start", port)
        stack.callback(software.do, "stop")
        yield software


@contextmanager
def _own_network():
    """Give the words that put a command into a network with only loopback, where the system lets us make one."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["unshare", "--net", "sh", "-c", _HOLD], **pipes) as holder:
        yield ["nsenter", "--net", f"--target={holder.pid}"] if holder.stdout.readline() else []
