"""One seeded history of a shop and its spider, checked against the shop's own data after every run."""

import json
import random
from collections import Counter, defaultdict
from unittest.mock import patch

from tests.harness import Crash, FakeClock, Faulty, Fleet
from tests.histories.shop import URL, Shop
from tests.histories.spiders import FLAGGED, Edit, entities_in, spider_for, views_of
from tests.histories.stores import STORES, local
from trotline.engine.model.response import Response
from trotline.engine.operations.commands import carry_out
from trotline.engine.query import review
from trotline.engine.runs import closing

_DAYS = 7
_CORRECTED = 100_000


class Broken(Exception):
    """A promise is."""


def try_seed(seed, log=lambda *_: None):
    """Gives what was broken, if anything, and how often each kind of thing happened. Odd seeds use a stack's store."""
    chance = random.Random(seed)
    with STORES["stack" if seed % 2 else "local"]() as store, patch.object(closing, "_CHUNK", chance.choice([7, 250])):
        history = History(store, chance, log)
        try:
            history.play()
        except Broken as error:
            return str(error), history.seen
    return None, history.seen


class Crawler(Fleet):
    """Plays the shop's server too, in place of the HTTP client."""

    def __init__(self, store, shop):
        self.shop, self.pages = shop, {}
        super().__init__(store, FakeClock())

    def restart(self):
        super().restart()
        super().use(http=self)

    def send(self, job, options, on_sent):
        on_sent()
        path, etag = job.url.removeprefix(URL), job.headers.get("if-none-match")
        return Response(job.url, *self.shop.answer(path, etag, self.pages))

    def use(self, edit):
        self.pages = self.shop.pages()
        self.add(spider_for(edit), delay=0, concurrency=1, retries=0)


class History:
    def __init__(self, store, chance, log):
        self._chance, self._log = chance, log
        self.shop, self.edit = Shop(chance), Edit()
        self.fleet = Crawler(Faulty(store), self.shop)
        self.seen = Counter()
        self._copy, self._cursor = {}, "0"
        self._exports = {}
        """By cursor."""
        self._published = None
        """The views that readers should be seeing, if no limited run or notice has mixed them."""
        self._held_links = defaultdict(set)
        """By path: where it has led in the suspect runs since then."""
        self._archived = None
        """The paths that the last run read, if it was one of the whole site."""
        self._corrections = {}

    def play(self):
        chance, shop = self._chance, self.shop
        self._run("crawl")
        for _ in range(_DAYS):
            self.fleet.clock.sleep(chance.choice([3600, 3600, 8 * 86400]))
            shop.change()
            if chance.random() < 0.25:
                self._edit()
            paths = sorted(shop.pages().keys() - {"/"})
            incident = chance.choices([None, "failure", "notice", "limit", "clearance"], [10, 5, 2, 4, 1])[0]
            if incident == "failure":
                shop.failing = {path: chance.choice([500, 500, 403]) for path in chance.sample(paths, 2)}
                if chance.random() < 0.4:
                    shop.failing = dict.fromkeys(shop.leave_an_item_on_one_listing(), 500) or shop.failing
            elif incident == "clearance":
                shop.clear_out()
            elif incident == "notice":
                self._notice()
                continue
            limits = [{"only": URL + chance.choice([path for path in paths if "list" in path])}]
            limits += [{"options": {name: chance.randint(1, 9)}} for name in ("max_pages", "max_items", "max_depth")]
            self._see_to(self._run("crawl", **(chance.choice(limits) if incident == "limit" else {})))
            if shop.failing and chance.random() < 0.7 and 403 not in shop.failing.values():
                shop.failing = {}
                self._see_to(self._run("retry"))
            if chance.random() < 0.25:
                self._edit()
                self._see_to(self._run("reparse"))
            shop.failing = {}
            if chance.random() < 0.15:
                self._correct()
        self._finish()

    def _edit(self):
        self.edit = self.edit.changed(self._chance)
        self.seen["edit"] += 1
        self._log(self.edit)

    def _notice(self):
        self.shop.notice = True
        runs = [self._run("crawl") for _ in range(self._chance.randint(1, 2))]
        self.shop.notice = False
        self.seen["notice"] += 1
        if any(run.result.verdict != "suspect" for run in runs):
            # Too few pages showed it, and their stamps would keep it.
            self.seen["missed notice"] += 1
            self._see_to(self._run("crawl", full=True), must_accept=True)

    def _see_to(self, run, *, must_accept=False):
        if run.result.verdict == "suspect" and (must_accept or self._chance.random() < 0.7):
            held, cursor = _timeless(self.fleet.reader.held()), self._cursor
            self._run("accept")
            _expect("held", held, _timeless(self.fleet.reader.changes(since=cursor)))

    def _correct(self):
        wares = [each for each in self._export().values() if each["_type"] == "ware" and each["price"] is not None]
        if self._published is None or self.fleet.reader.run().result.verdict != "complete" or not wares:
            return
        key = self._chance.choice(wares)[self.edit.key]
        item = self.shop.items.get(int(str(key).removeprefix("s")))
        fleet = self.fleet
        if item and not self._archived_is_outdated():
            review.correct(
                fleet.data, fleet.reader.run(), "ware", [str(key)], "price", str(_CORRECTED), fleet.clock.now()
            )
            self._corrections[item.id] = item.price
            self._log("correct", key)
            self.seen["correction"] += 1
            self._check_copy()

    def _archived_is_outdated(self):
        return self._archived != views_of(self.shop, self.edit)[0].keys()

    def _run(self, command, **arguments):
        fleet, is_first = self.fleet, self._cursor == "0"
        before = None if is_first else self._everything()
        fleet.use(self.edit)
        carry_out(fleet.engine, command, "test", **arguments)
        if self._chance.random() < 0.3:
            fleet.store.calls, fleet.store.crash_at = [], self._chance.randint(1, 400)
        try:
            fleet.drain(patience=10**5, review=False)
        except Crash:
            self.seen["crash"] += 1
        fleet.store.crash_at = None
        if fleet.reader.run().closing.phase not in ("entities", "end") and fleet.reader.run().is_open and not is_first:
            _expect("open", _own(self._export()), _own({_name(each): each for each in before[0] if not each["_gone"]}))
        fleet.restart()
        run = fleet.drain(patience=10**5, review=False)["test"]
        self._log(
            command, arguments, self.shop.failing, "notice" * self.shop.notice, run.result.verdict, run.result.findings
        )
        self.seen[f"{command} {run.result.verdict}"] += 1
        self._check(command, run, before)
        return run

    def _check(self, command, run, before):
        views, failing = views_of(self.shop, self.edit)
        is_whole = not (run.limits or run.spec.only or self.shop.notice or run.result.stats.outcomes.get("unfetched"))
        if command == "crawl":
            self._archived = views.keys() if is_whole else None
        elif command == "retry" and self._archived is not None:
            self._archived = {*self._archived, *views}
        if run.result.verdict == "suspect" and before:
            _expect("suspect", self._everything(), before)
            for path, view in views.items():
                self._held_links[path].update(view.links)
        elif not is_whole:
            self._published = None
            if before and not self.shop.notice:
                living = {_name(each) for each in before[0] if not each["_gone"]}
                _expect("limited", sorted(living - self._export().keys()), [])
        elif self._archived is None or not views.keys() <= self._archived:
            self._published = None  # a reparse has used pages of earlier runs
        elif failing:
            self._check_shielded(views, failing)
        else:
            _expect("verdict", run.result.verdict in ("complete", "suspect"), True)
            self._check_against(entities_in(views, self.edit))
            self._published = views
            self._held_links.clear()
        for id in [id for id in self._corrections if not any(_prices(view, id) for view in views.values())]:
            self._corrections[id] = None  # it may have lapsed while no listing showed the item
        self._check_copy()

    def _check_against(self, expected):
        self.seen["checked against the model"] += 1
        found = {(each["_type"], *self._key_of(each)): each for each in self.fleet.reader.entities("test")}
        _expect("entities", sorted(found, key=str), sorted(expected, key=str))
        _expect("entities", len(found), len(self._export()))
        for name, entity in found.items():
            right, fields = expected[name], _fields(entity)
            _expect(f"fields of {name}", fields.keys(), right.keys())
            id = int(entity.get("sku", "s0")[1:])
            if id in self._corrections:
                is_kept = self._corrections[id] == self.shop.items[id].price and entity["price"] == _CORRECTED
                if is_kept or (self._corrections[id] is None and entity["price"] == _CORRECTED):
                    continue
            _expect(f"flags of {name}", list(entity["_flags"]), ["price"] * (FLAGGED in right.get("price", ())))
            for field, value in fields.items():
                if value not in right[field] and field not in entity["_flags"]:
                    raise Broken(f"values: the {field} of {name} is {value!r}, and the shop says {right[field]}")

    def _check_shielded(self, views, failing):
        """A failing page keeps what it gave, and what only it led to. All else follows today's pages."""
        published, self._published = self._published, None
        if published is None:
            return
        asked = {*views, *(link for view in views.values() for link in view.links)} - failing  # also the dead ones
        if not self.edit.follows_related:
            # A failing page that is taken on trust is parsed by today's spider, and then leads nowhere.
            asked |= {link for path, view in published.items() if path.startswith("/item/") for link in view.links}
        shielded, beyond = _behind(published, failing, asked, {}), _behind(published, failing, {}, self._held_links)
        stored = {each["_name"] for each in self._stored()}
        must, may = (
            {name for view in [*views.values(), *kept.values()] for name, _ in view.rows} for kept in (shielded, beyond)
        )
        _expect("shielded", sorted({_short(name) for name in must} - stored), [])
        _expect("removed", sorted(stored - {_short(name) for name in may}), [])
        noted = {each["_name"] for each in self._stored() if each.get("note", "dropped") is not None}
        notes = {_short(name) for view in shielded.values() for name, values in view.rows if values.get("note")}
        _expect("shielded values", sorted(notes - noted) if self.edit.note == "note" else [], [])
        self.seen["checked behind a failure"] += 1

    def _check_copy(self):
        """Keep a copy as the manual says: write or delete each entity by its key."""
        feed = self.fleet.reader.changes(since=self._cursor)
        for change in feed:
            key = change["type"], json.dumps(change["key"], sort_keys=True)
            self._copy.pop(key, None) if change["change"] == "gone" else self._copy.update({key: change["entity"]})
        self._cursor = feed.cursor
        exported = sorted(map(_said, self.fleet.reader.entities("test")))
        _expect("copy", sorted(map(_said, self._copy.values())), exported)
        self._exports[feed.cursor] = exported

    def _finish(self):
        self._see_to(self._run("crawl"), must_accept=True)
        reader = self.fleet.reader
        for cursor, exported in self._exports.items():
            _expect(f"as of {cursor}", sorted(map(_said, reader.entities("test", as_of=cursor))), exported)
        self._copy, self._cursor = {}, "0"
        self._check_copy()
        with local() as store:
            fresh = Crawler(store, self.shop)
            fresh.use(self.edit)
            fresh.do("crawl")
            _expect("first crawl", self._comparable(reader), self._comparable(fresh.reader))

    def _comparable(self, reader):
        """All but the times, a corrected price, and one that stands beside a flag."""
        return [
            {name: value for name, value in each.items() if name not in ("_first_seen", "_changed", "price")}
            | ({} if each["_flags"] else {"price": each.get("price")})
            for each in reader.entities("test")
            if int(each.get("sku", "s0")[1:]) not in self._corrections
        ]

    def _key_of(self, entity):
        name = self.edit.key if entity["_type"] == "ware" else "id"
        return name, entity.get(name)

    def _stored(self):
        return [each | {"_name": _name(each)[:2]} for each in self.fleet.reader.entities("test")]

    def _export(self):
        return {_name(each): each for each in self.fleet.reader.entities("test")}

    def _everything(self):
        reader = self.fleet.reader
        return list(reader.entities("test", gone=True, history=True)), list(reader.changes("test", "0"))


def _behind(published, failing, reached, more_links):
    found, waiting = set(), list(failing)
    while waiting:
        if (path := waiting.pop()) not in found and path not in reached:
            found.add(path)
            waiting += [*(published[path].links if path in published else ()), *more_links.get(path, ())]
    return {path: published[path] for path in found if path in published}


def _prices(view, id):
    return any("price" in values and values["sku"] == f"s{id}" for _, values in view.rows)


def _name(entity):
    """Its type and number, whatever its key; and when it was first seen, since a change of key makes a second one."""
    return entity["_type"], int(entity.get("sku", "s0")[1:]) or entity["id"], entity["_first_seen"]


def _short(name):
    return name[0], int(str(name[2]).removeprefix("s"))


def _fields(entity):
    return {
        name: value["url"] if isinstance(value, dict) else value for name, value in entity.items() if name[0] != "_"
    }


def _own(entities):
    return sorted(map(_said, entities.values()))


def _said(entity):
    """Its type and its fields that have a value."""
    return json.dumps([entity["_type"], {k: v for k, v in _fields(entity).items() if v is not None}], sort_keys=True)


def _timeless(feed):
    return [(each["change"], each["key"], each["fields"], _said(each["entity"])) for each in feed]


def _expect(promise, found, expected):
    if found != expected:
        if isinstance(found, tuple):
            found, expected = ([item for part in each for item in part] for each in (found, expected))
        if isinstance(found, list):
            found, expected = (
                [each for each in found if each not in expected],
                [each for each in expected if each not in found],
            )
        raise Broken(f"{promise}: found {found}, and expected {expected}")
