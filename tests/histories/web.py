"""One seeded history of a site that is any graph of pages, for what a run may skip.

Links are plain, stamped or redirected, and form chains and cycles. A stamp is honest: it changes with any page that
stamped links lead to from its own. So after each complete run the entities must be exactly those of the site.
"""

import random
import zlib
from collections import Counter
from dataclasses import dataclass, field
from unittest.mock import patch

from tests.harness import Crash, FakeClock, Faulty, Fleet
from tests.histories.history import Broken, _expect
from tests.histories.stores import STORES
from tests.site import PNG
from trotline import Entity, Image, Request, Spider, follow
from trotline import field as declared
from trotline.engine.model.response import Response
from trotline.engine.operations.commands import carry_out
from trotline.engine.operations.forgetting import forget
from trotline.engine.operations.pruning import prune
from trotline.engine.runs import closing, planning
from trotline.engine.storage import page_index

URL = "http://web.test"
_RUNS = 12
_DAY = 86400


@dataclass
class Node:
    text: int = 0
    links: dict[int, str] = field(default_factory=dict)
    """How the page links to each other page: plain, stamped or redirect."""
    picture: int | None = None


class Web:
    def __init__(self, chance):
        self._chance, self.nodes, self.failing = chance, {0: Node()}, set()
        self._kinds = chance.choice([(1, 12, 0), (2, 8, 1), (5, 5, 1)])
        self._has_etags, self._next = chance.random() < 0.6, 1
        for _ in range(chance.randint(15, 40)):
            self._add()
        for _ in range(chance.choice([0, 5, 25])):
            self._link(self._any(), self._any())

    def change(self):
        chance = self._chance
        for _ in range(chance.choice([0, 1, 1, 2, 5])):
            node = self.nodes[id := self._any()]
            match chance.randrange(8):
                case 0:
                    self._add()
                case 1:
                    node.text += 1
                case 2:
                    self._link(id, self._any())
                case 3 | 4 if node.links:
                    del node.links[moved := chance.choice([*node.links])]
                    if chance.random() < 0.6:
                        self._link(self._any(), moved)
                case 5 if node.links:
                    self._link(id, chance.choice([*node.links]))
                case 6:
                    node.picture = chance.choice([None, 1, 2, 3])
                case 7 if id and chance.random() < 0.4:
                    for other in self.nodes.values():
                        other.links.pop(id, None)
                    del self.nodes[id]

    def behind(self, starts, kinds=("plain", "stamped", "redirect"), stop=()):
        """The pages that links of these kinds lead to, but not through the pages to `stop` at."""
        found, waiting = set(), list(starts)
        while waiting:
            if (id := waiting.pop()) not in found:
                found.add(id)
                waiting += [to for to, kind in self.nodes[id].links.items() if kind in kinds and id not in stop]
        return found

    def stamp(self, id):
        return zlib.crc32(repr([(each, self.nodes[each]) for each in sorted(self.behind([id], ["stamped"]))]).encode())

    def html(self, id):
        node, links = self.nodes[id], ""
        for to, kind in node.links.items():
            stamp = f' title="{self.stamp(to)}"' * (kind == "stamped")
            is_moved = kind == "redirect" or (kind == "stamped" and (id + to) % 7 == 0)
            links += f'<a href="/{"go" if is_moved else "page"}/{to}"{stamp}>on</a>'
        return f'<h1 id="{id}">text {node.text}</h1>{links}' + f'<img src="/picture/{node.picture}">' * bool(
            node.picture
        )

    def answer(self, path, etag):
        _, kind, number = path.split("/")
        if kind == "go":
            return 302, {"location": f"/page/{number}"}, b""
        if kind == "picture":
            return 200, {}, PNG + path.encode()
        if int(number) in self.failing or int(number) not in self.nodes:
            return 500 if int(number) in self.failing else 404, {}, b""
        body = self.html(int(number)).encode()
        headers = {"content-type": "text/html"} | ({"etag": f'"{zlib.crc32(body)}"'} if self._has_etags else {})
        return (304, headers, b"") if etag and etag == headers.get("etag") else (200, headers, body)

    def _add(self):
        parent = self._chance.choice([0, self._any(), self._any(), max(self.nodes)])
        self.nodes[self._next] = Node(picture=self._chance.choice([None, None, 1, 2]))
        self._link(parent, self._next)
        self._next += 1

    def _link(self, id, to):
        if to:
            self.nodes[id].links[to] = self._chance.choices(["plain", "stamped", "redirect"], self._kinds)[0]

    def _any(self):
        return self._chance.choice([*self.nodes])


class Text(Entity):
    id: int = declared(key=True)
    text: str
    picture: Image | None


def spider_for(ending):
    class Texts(Spider):
        url = URL + "/page/0"

        def parse(self, page):
            yield Text(id=page.attr("id", of="h1"), text=page.text("h1") + ending, picture=page.attr("src", of="img"))
            yield follow([Request(link["href"], stamp=link.attr("title")) for link in page.all("a")], self.parse)

    return Texts


class Crawler(Fleet):
    """Plays the site's server too, in place of the HTTP client."""

    def __init__(self, store, web):
        self.web, self.asked = web, []
        super().__init__(store, FakeClock())

    def restart(self):
        super().restart()
        self.use(http=self)

    def send(self, job, options, on_sent):
        on_sent()
        path = job.url.removeprefix(URL)
        if path == "/robots.txt":
            return Response(job.url, 404, {}, b"")
        self.asked.append(path)
        return Response(job.url, *self.web.answer(path, job.headers.get("if-none-match")))


def try_seed(seed, log=lambda *_: None):
    """Gives what was broken, if anything, and how often each kind of thing happened. Odd seeds use a stack's store."""
    chance = random.Random(seed)
    with (
        STORES["stack" if seed % 2 else "local"]() as store,
        patch.object(closing, "_CHUNK", chance.choice([7, 250])),
        patch.object(page_index, "_IN_A_SHARD", chance.choice([3, 64])),
        patch.object(closing, "_SHARDS", chance.choice([2, 100])),
        patch.object(planning, "_SHARDS_AT_A_TIME", chance.choice([2, 100])),
    ):
        history = History(store, chance, log)
        try:
            history.play()
        except Broken as error:
            return str(error), history.seen
    return None, history.seen


class History:
    def __init__(self, store, chance, log):
        self._chance, self._log, self.seen = chance, log, Counter()
        self.web = Web(chance)
        self.fleet = Crawler(Faulty(store), self.web)
        self._ending, self._stored, self._forgotten = "", set(), set()

    def play(self):
        chance, web = self._chance, self.web
        self._run("crawl")
        for _ in range(_RUNS):
            self.fleet.clock.sleep(chance.choice([3600, 3600, _DAY, 2 * _DAY]))
            web.change()
            incident = chance.choices([None, "failure", "edit", "reparse", "limit", "again"], [16, 3, 1, 1, 1, 2])[0]
            self._ending += "!" * (incident == "edit")
            web.failing = set(chance.sample(sorted(web.nodes)[1:], 2)) if incident == "failure" else set()
            run = self._run("crawl", **({"options": {"max_pages": 3}} if incident == "limit" else {}))
            web.failing = set()
            if incident == "failure" and run.result.verdict == "incomplete" and chance.random() < 0.6:
                self._run("retry")
            elif incident == "reparse":
                self._ending += chance.choice(["", "?"])
                self._run("reparse", **chance.choice([{}, {"step": "parse"}]))
            elif incident == "again" and not run.result.accepted:
                self._check_idle()
            self._erase()

    def _erase(self):
        """Sometimes prune or forget. Neither may change what later runs find of the rest."""
        chance, fleet = self._chance, self.fleet
        if chance.random() < 0.3:
            age, history = chance.choice([0, _DAY, 3 * _DAY]), chance.random() < 0.5
            result = prune(fleet.data, fleet.reader.run(), age, fleet.clock, history=history)
            self.seen["pages pruned"] += result["deleted"].get("pages", 0)
        if chance.random() < 0.06 and len(self._stored) > 1:
            self._forgotten.add(id := chance.choice(sorted(self._stored)))
            self._stored.remove(id)
            self._log("forget", id)
            forget(fleet.data, fleet.reader.run(), "text", [str(id)], fleet.clock)
            self.seen["forgotten"] += 1

    def _check_idle(self):
        """A run that finds nothing changed asks for no page that only stamped links lead to, unless it is due."""
        reachable, fleet = self.web.behind([0]), self.fleet
        unstamped = {to for id in reachable for to, kind in self.web.nodes[id].links.items() if kind != "stamped"}
        fleet.asked.clear()
        self._run("crawl")
        asked = {int(path.rpartition("/")[2]) for path in fleet.asked if path.startswith("/page/")}
        _expect("idle", sorted(asked - unstamped - {0})[1:], [])  # one may have come due in between

    def _run(self, command, **arguments):
        fleet = self.fleet
        fleet.add(spider_for(self._ending), delay=0, concurrency=1, retries=0)
        carry_out(fleet.engine, command, "test", **arguments)
        if self._chance.random() < 0.2:
            fleet.store.calls, fleet.store.crash_at = [], self._chance.randint(1, 250)
        try:
            fleet.drain(patience=10**5, review=False)
        except Crash:
            self.seen["crash"] += 1
            if command == "crawl" and self._chance.random() < 0.5:
                self._edit_after_crash()
        fleet.store.crash_at = None
        fleet.restart()
        run = fleet.drain(patience=10**5, review=False)["test"]
        self._log(command, arguments, self.web.failing, run.result.verdict, run.plan, run.result.stats.outcomes)
        if run.result.findings:
            run = fleet.do("accept")
        self.seen["skipping"] += run.skips
        self.seen["relinked"] += run.skips and command == "crawl" and run.plan.rounds > 1 + run.result.accepted
        self._check(run)
        return run

    def _edit_after_crash(self):
        """The spider is edited before the run goes on, if that still has pages to do."""
        fleet = self.fleet
        fleet.store.crash_at = None
        run = fleet.data.current_runs.get("test")
        if run.state in ("seeding", "running") and not run.spec.options:
            self._ending += "#"
            fleet.add(spider_for(self._ending), delay=0, concurrency=1, retries=0)
            self.seen["edited within a run"] += 1

    def _check(self, run):
        web, stats = self.web, run.result.stats
        found = {each["id"]: each for each in self.fleet.entities()}
        counts, before, self._stored = stats.entities["text"], self._stored, set(found)
        _expect("stored", counts.stored, len(found))
        if run.limits:
            return
        if stats.outcomes.get("failed"):
            read = web.behind([0], stop=web.failing) - web.failing - self._forgotten
            _expect("behind a failure", sorted(read - found.keys()), [])
            return
        _expect("verdict", run.result.verdict, "complete")
        reachable = web.behind([0])
        wanted = reachable - self._forgotten
        _expect("entities", sorted(found), sorted(wanted))
        for id, entity in found.items():
            node = web.nodes[id]
            picture = entity["picture"] and (entity["picture"]["url"], bool(entity["picture"]["sha256"]))
            right = f"text {node.text}{self._ending}", node.picture and (f"{URL}/picture/{node.picture}", True)
            _expect(f"values of {id}", [(entity["text"], picture)], [right])
        pictures = {web.nodes[id].picture for id in wanted} - {None}
        _expect("pages", [stats.outcomes["parsed"], stats.outcomes.get("stored", 0)], [len(reachable), len(pictures)])
        _expect("yields", self.fleet.data.healthy.get("test")[-1].yields["text"].count, len(reachable))
        if run.counts_from == run.data_version:
            _expect("counts", [(counts.new, counts.gone)], [(len(wanted - before), len(before - wanted))])
        self.seen["checked against the site"] += 1
        self.seen["removed while skipping"] += run.skips and counts.gone > 0
