import os
import re
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from textwrap import dedent, indent

import pytest

import trotline
from tests.histories.spiders import Edit, spider_for
from trotline import Spider, Wait
from trotline.engine.core.loaded_spider import LoadedSpider, configure
from trotline.engine.core.spider_version import ONLY_IF_READ, version_of
from trotline.loading import helpers
from trotline.loading.loader import for_url, load_file
from trotline.sites import KINDS

URL = "https://shop.example/"


@pytest.fixture(autouse=True)
def _own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    helpers.forget_all()


def version(spider, **options):
    return LoadedSpider(configure(spider, {"name": "shop", **options})).version


def source(step="pass", top="", body=""):
    """A spider's file, with this in its step, at its top and in its class."""
    return (
        f"import json, os, re\nfrom pathlib import Path\nfrom trotline import *\n{dedent(top)}\n"
        f"class Shop(Spider):\n    url = {URL!r}\n{indent(dedent(body), '    ')}\n"
        f"    def parse(self, page):\n{indent(dedent(step), ' ' * 8)}\n"
    )


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def load(folder):
    helpers.forget_all()
    return load_file(folder / "shop.py")["shop"]


def in_a_process(folder, path=(), before="", **env):
    program = (
        "import sys, pathlib\nfrom trotline.loading.loader import load_file\n"
        "from trotline.engine.core.loaded_spider import LoadedSpider\n"
        f"spider = load_file(pathlib.Path(sys.argv[1]))['shop']\n{before}\nprint(LoadedSpider(spider).version)"
    )
    places = os.pathsep.join(map(str, [*path, Path(trotline.__file__).parents[1]]))
    env = os.environ | {"PYTHONPATH": places, "PYTHONDONTWRITEBYTECODE": "1"} | env
    command = [sys.executable, "-c", program, folder / "shop.py"]
    return subprocess.run(command, env=env, cwd=folder, text=True, stdout=subprocess.PIPE, check=True).stdout


def entity(fields, top=""):
    return source(
        "yield Ware(id=1)", f"{dedent(top)}\nclass Ware(Entity):\n    id: int = field(key=True)\n    {fields}"
    )


# In each, an edit turns every `@` from 1 into 2.
SEEN = {
    "a step": {"shop.py": source("return @")},
    "check": {"shop.py": source(body="def check(self, page): return @")},
    "a default argument": {"shop.py": source("f()", "def f(*, n=@): pass")},
    "a comprehension's global": {"shop.py": source("return [N for _ in page]", "N = @")},
    "a global by its name": {"shop.py": source("globals()[page.url]", "N = @")},
    "a pattern": {"shop.py": source("P.match('')", "P = re.compile('a' * 300 + '@')")},
    "a setting of its own": {"shop.py": source(body="size: int = @")},
    "an attribute from __init__": {"shop.py": source(body="def __init__(self): self.size = @")},
    "a property": {"shop.py": source(body="@@property\ndef size(self): return @")},
    "a cached function": {"shop.py": source("f()", "import functools\n@@functools.cache\ndef f(): return @")},
    "a decorated function": {
        "shop.py": source("f()", "import contextlib\n@@contextlib.contextmanager\ndef f(): yield @")
    },
    "a partial": {"shop.py": source("f()", "import functools\nf = functools.partial(round, ndigits=@)")},
    "a field": {"shop.py": entity("size@: int")},
    "a default": {"shop.py": entity("size: int = @")},
    "a transform": {"shop.py": entity("size: int = field(lambda raw: raw * @)")},
    "an enum in a quoted annotation": {
        "shop.py": entity("size: 'Size | None'", "import enum\nclass Size(enum.Enum):\n    A = @")
    },
    "a struct's default": {"shop.py": source("S()", "import msgspec\nclass S(msgspec.Struct):\n    n: int = @")},
    "a helper": {"shop.py": source("tools.f()", "import tools"), "tools.py": "def f(): return @"},
    "a helper's helper": {
        "shop.py": source("f()", "from tools import f"),
        "tools.py": "import deep\ndef f(): return deep.N",
        "deep.py": "N = @",
    },
    "a lazy helper": {"shop.py": source("import tools"), "tools.py": "N = @"},
    "a lazy helper in a subfolder": {"shop.py": source("import lib.a.tools"), "lib/a/tools.py": "N = @"},
    "a lazy relative import": {
        "shop.py": source("f()", "from lib.tools import f"),
        "lib/tools.py": "def f():\n    from . import deep",
        "lib/deep.py": "N = @",
    },
    "a helper that the page chooses": {
        "shop.py": source("getattr(lib, page.url).N", "import lib.de"),
        "lib/de.py": "N = @",
    },
    "a step that prints": {"shop.py": source("print(@, file=stderr)", "from sys import stderr")},
    "a base class": {
        "shop.py": source(top="from _base import Base as Spider"),
        "_base.py": "import trotline\nclass Base(trotline.Spider):\n    def item(self, page): return @",
    },
    "a file read at import": {"shop.py": source("N", "N = Path(__file__).with_name('n').read_text()"), "n": "@"},
    "a file that a step reads": {"shop.py": source("Path(__file__).with_name('n.txt').read_text()"), "n.txt": "@"},
    "a file that a step goes through": {
        "shop.py": source("page.links('a')\nlist(open(F))", "F = os.path.dirname(__file__) + '/n.txt'"),
        "n.txt": "@",
    },
    "a file in a subfolder": {
        "shop.py": source("(HERE / 'data' / 'n.txt').read_text()", "HERE = Path(__file__).parent"),
        "data/n.txt": "@",
    },
    "a file chosen by the page": {
        "shop.py": source("json.load(open(Path(__file__).parent / f'{page.url}.json'))"),
        "de.json": "@",
    },
    "a folder of files": {
        "shop.py": source("(DATA / page.url).read_text()", "DATA = Path(__file__).parent / 'data'"),
        "data/de/n": "@",
    },
    "a file named by a template": {
        "shop.py": source("open(Path(__file__).parent / 'rates_{}.json'.format(page.url))"),
        "rates_de.json": "@",
    },
    "a file named by its end": {
        "shop.py": source("open(Path(__file__).parent / f'{page.url}_rates.json')"),
        "de_rates.json": "@",
    },
    "files named by a pattern": {"shop.py": source("Path(__file__).parent.glob('r_*.txt')"), "r_de.txt": "@"},
    "a subclass that its base finds": {
        "shop.py": source("Reader.__subclasses__()", "class Reader: pass\nclass German(Reader):\n    n = @")
    },
    "a setting inside a library": {"shop.py": source(top="import decimal\ndecimal.Context().prec = @")},
    "a value that a helper hands to a library": {
        "shop.py": source("f()", "from tools import f"),
        "tools.py": "import mimetypes\nEND = '.x@'\nif END:\n    mimetypes.add_type('a/b', END)\ndef f(): pass",
    },
    "a delay that a step reads": {"shop.py": source("self.delay", body="delay = @")},
}
UNSEEN = {
    "a comment": {"shop.py": source("pass # @")},
    "what only a script does": {"shop.py": source(top="if __name__ == '__main__':\n    exit(@)")},
    "the schedule and the delay": {"shop.py": source(body="every = '@d'\ndelay = @")},
    "another spider": {"shop.py": source("tools.N", "import tools"), "tools.py": "N = 0", "other.py": source("@")},
    "an export beside it": {"shop.py": source("page.json['data']"), "data/wares.csv": "@", "wares.csv": "@"},
    "an export beside its data file": {
        "shop.py": source("(Path(__file__).parent / 'data/n.csv').read_text()"),
        "data/n.csv": "0",
        "data/wares.csv": "@",
    },
    "a log that it writes": {
        "shop.py": source("with open(LOG, 'a') as log: log.write(page.url)", "LOG = Path(__file__).parent / 'a.txt'"),
        "a.txt": "@",
    },
    "secrets": {
        "shop.py": source(
            top="PASSWORD = '@'",
            body="url = 'https://ann:x@y@@shop.example/'\nheaders = {'Cookie': 'id=@'}\n"
            "proxy = 'http://ann:x@y@@proxy.example'\ndef login(self, session): return PASSWORD",
        )
    },
}


def versions_of(files, folder):
    """The versions before an edit, in another folder, and after the edit."""
    found = []
    for place, digit in [("here", "1"), ("elsewhere", "1"), ("here", "2")]:
        edited = {name: re.sub("@@?", lambda at, n=digit: at[0][1:] or n, text) for name, text in files.items()}
        write(folder / place, edited)
        found.append(version(load(folder / place)))
    return found


@pytest.mark.parametrize("case", SEEN)
def test_the_version_changes_with_an_edit_and_not_with_the_folder(case, tmp_path):
    before, elsewhere, after = versions_of(SEEN[case], tmp_path)
    assert before == elsewhere != after
    assert not after.gap


@pytest.mark.parametrize("case", UNSEEN)
def test_the_version_stays_after_an_edit_that_no_step_can_see(case, tmp_path):
    assert len(set(versions_of(UNSEEN[case], tmp_path))) == 1


@pytest.mark.parametrize(
    "place",
    [
        {"top": "N = os.environ['RATE_EUR']", "step": "N"},
        {"step": "os.getenv('RATE_EUR')"},
        {"step": "os.getenv(f'RATE_{page.url}')"},
        {"top": "from os import environ as env", "step": "env['RATE_EUR']"},
        {"top": "from os import getenv as env", "step": "env('RATE_EUR')"},
        {"top": "env = os.environ.get", "step": "env('RATE_EUR')"},
    ],
)
def test_the_version_changes_with_an_environment_variable_that_is_read(place, tmp_path, monkeypatch):
    write(tmp_path, {"shop.py": source(**place)})
    found = []
    for name, value in [("RATE_EUR", "1"), ("OTHER", "1"), ("RATE_EUR", "2")]:
        monkeypatch.setenv(name, value)
        found.append(version(load(tmp_path)))
    assert found[0] == found[1] != found[2]


def test_the_version_is_of_the_code_as_it_was_loaded(tmp_path):
    write(tmp_path, {"shop.py": source("tools.N", "import tools"), "tools.py": "N = 1"})
    before, spider = version(load(tmp_path)), load(tmp_path)
    write(tmp_path, {"shop.py": source("tools.M", "import tools"), "tools.py": "N = 2"})
    assert version(spider) == before


def test_caches_that_steps_fill_do_not_change_the_version(tmp_path):
    top = "import functools\nSEEN = {}\n@functools.cache\ndef f(n): return n"
    body = "def __init__(self): self.own = []\n@functools.cached_property\ndef table(self): return 1"
    write(tmp_path, {"shop.py": source("SEEN[page] = f(page), self.table, self.own.append(page)", top, body)})
    spider = load(tmp_path)
    before = version(spider)
    spider.parse("page")
    assert version(spider) == before


def test_spiders_that_differ_only_in_their_closures_have_different_versions():
    changes = [{}, {"key": "sku"}, {"note": None}, {"colour": "plain"}, {"step": "detail"}, {"item_wins": False}]
    edits = [replace(Edit(), **change) for change in [*changes, {"shouts": True}, {"follows_related": False}]]
    first, again = ([version(spider_for(edit)()) for edit in edits] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(edits)


def test_a_value_that_a_later_notebook_cell_changes_is_seen():
    cells = {"__name__": "__main__"}
    exec(source("RATES['eur']", "RATES = {'eur': 1}"), cells)
    before = version(cells["Shop"]())
    assert version(cells["Shop"]()) == before
    exec("RATES['eur'] = 2", cells)
    assert version(cells["Shop"]()) != before


def test_a_value_that_cannot_be_described_is_a_gap():
    database = sqlite3.connect(":memory:")

    class Shop(Spider):
        url = URL

        def parse(self, page):
            database.execute("select 1")

    assert version(Shop()).gap == "holds a Connection that cannot be described"
    database.close()


@pytest.mark.parametrize(
    ("top", "step", "gap"),
    [
        ("from datetime import datetime", "datetime.now()", "the time"),
        ("from datetime import date\nday = date.today", "day()", "the time"),
        ("import time", "time.time()", "the time"),
        ("import time as t", "t.strftime('%Y')", "the time"),
        ("from time import time as clock", "clock()", "the time"),
        ("", "import time\nprint(page, time.time())", "the time"),
        ("", "from time import gmtime", "the time"),
        ("import time", "time.strptime(page.time, '%H'), page.fetched.time(), page.fetched.strftime('%Y')", ""),
        ("from datetime import time", "time(1).strftime('%H'), time.strftime", ""),
        ("", "time = page.fetched\ntime.strftime('%H')", ""),
        ("", "Path(__file__).with_name(page.url).read_text()", "a file"),
        ("", "open(page.url)", "a file"),
        ("import io, zipfile", "zipfile.ZipFile(io.BytesIO(page.body)).open('n').read()", ""),
        ("import importlib", "importlib.import_module(page.url)", "a module"),
    ],
)
def test_what_no_digest_can_cover_is_a_gap(top, step, gap, tmp_path):
    write(tmp_path, {"shop.py": source(step, top)})
    found = version(load(tmp_path)).gap
    assert gap in found
    assert bool(found) == bool(gap)


@pytest.mark.parametrize(
    "path", ["os.environ['RATES']", "os.path.expanduser('~/rates/n.txt')", "Path.home() / 'rates' / 'n.txt'"]
)
def test_the_version_changes_with_a_file_that_lies_elsewhere(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RATES", str(tmp_path / "home/rates/n.txt"))
    found = []
    for rate, other in ["11", "12", "22"]:
        write(tmp_path, {"a/b/shop.py": source(f"open({path})"), "home/rates/n.txt": rate, "home/other": other})
        found.append(version(load(tmp_path / "a/b")))
    assert found[0] == found[1] != found[2]


def test_only_settings_that_decide_what_a_page_gives_change_the_version():
    spider = for_url(URL, "shop")
    pace = {"delay": 9, "concurrency": 9, "max_pages": 9, "max_time": 9, "max_age": 0, "retries": 9, "timeout": 9}
    assert version(spider, **pace, every="1d", min_interval=9, retry_after=9) == version(spider)
    others = {"url": URL + "a/", "hosts": ["*"], "timezone": "Asia/Tokyo", "max_depth": 2, "max_size": 9}
    others |= {"render": Wait("p"), "max_items": 9, "robots": False}
    assert len({version(spider), *(version(spider, **{name: each}) for name, each in others.items())}) == 9


def test_ready_spiders_have_versions_of_their_own_and_read_no_setting_that_is_left_out():
    first, again = ([version_of(kind()) for kind in KINDS.values()] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(set(KINDS.values()))
    assert {each.gap for each in first} == {""}
    reads = re.compile(rf"\b(?:self|spider)\.(?:{'|'.join(ONLY_IF_READ)})\b")
    assert [
        path for path in Path(trotline.__file__).parent.glob("sites/**/*.py") if reads.search(path.read_text())
    ] == []


ORDINARY = """
import collections, dataclasses, datetime, decimal, enum, functools, logging, threading, typing, zoneinfo
from abc import ABC
from os import environ
from urllib.parse import urljoin
import msgspec, w3lib.html
from selectolax.lexbor import LexborHTMLParser
from trotline.transforms import *
log, lock, nothing = logging.getLogger(__name__), threading.Lock(), object()
class Size(enum.Enum):
    S, M, L = "sml"
class Mode(enum.Flag):
    A, B = 1, 2
@dataclasses.dataclass(frozen=True)
class Price(ABC):
    units: frozenset = frozenset("abcdef")
    read: typing.Callable = lambda: 1
    more: list = dataclasses.field(default_factory=list)
class Pair(typing.NamedTuple):
    a: int = 1
class Row(typing.TypedDict):
    a: int
class Reply(msgspec.Struct):
    a: list[int] = []
@functools.singledispatch
def show(value): pass
class Ware(Entity):
    id: int = field(str.strip, key=True)
    size: typing.Optional[Size]
    kind: typing.Literal["a", "b"] | None
    pay: decimal.Decimal | None = field(money)
    pictures: list[Image]
    at: datetime.datetime | None
ALL = [{"a", "b", "c", 1, None}, set(Size), Mode.A, Price(), Pair(), Row, Reply(), show, Ware, log, lock, nothing]
ALL += [collections.defaultdict(list), collections.Counter("ab"), decimal.Decimal(1), datetime.date(2020, 1, 1)]
ALL += [zoneinfo.ZoneInfo("UTC"), re.compile("a").sub, str.maketrans("a", "b"), range(3), Path(__file__), environ]
ALL += [urljoin, w3lib.html, LexborHTMLParser, datetime.datetime.fromisoformat, json.loads, ", ".join, re.I]
"""


@pytest.mark.slow
def test_an_ordinary_spider_has_one_version_whatever_the_hash_seed_and_the_folder(tmp_path):
    found = set()
    for seed in "123":
        write(tmp_path / seed, {"shop.py": source("import dateparser\nreturn page in {'a', 'b', 'c'}, ALL", ORDINARY)})
        found.add(in_a_process(tmp_path / seed, PYTHONHASHSEED=seed))
    assert len(found) == 1
    assert "gap=''" in found.pop()


@pytest.mark.slow
def test_the_version_changes_with_installed_code(tmp_path):
    packages, copy = tmp_path / "site-packages", tmp_path / "checkout"
    shutil.copytree(Path(trotline.__file__).parent, copy / "trotline")
    write(tmp_path, {"shop.py": source("from mine.deep import f"), "site-packages/mine/deep.py": "f = 1"})
    found = [in_a_process(tmp_path, [packages, copy])]
    assert found[0] == in_a_process(tmp_path, [packages])
    for edit in [
        "site-packages/mine/deep.py",
        "site-packages/nh3-99.dist-info/METADATA",
        "checkout/trotline/sites/a.py",
    ]:
        write(tmp_path, {edit: "f = 2"})
        found.append(in_a_process(tmp_path, [packages, copy]))
    # A process that was started before an upgrade runs the old code, so it must not take the new code's version.
    upgrade = "pathlib.Path('checkout/trotline/sites/a.py').write_text('f = 3')"
    found += [in_a_process(tmp_path, [packages, copy], upgrade), in_a_process(tmp_path, [packages, copy])]
    assert len(set(found)) == 6
