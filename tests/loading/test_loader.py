import os
import sys

import pytest

from trotline import Page, SpiderError
from trotline.loading.loader import configure, for_url, load_file, load_folder, name_for, version_of

SHOP = """\
from trotline import Entity, Spider, field

class Book(Entity):
    title: str = field(key=True)

class Shop(Spider):
    url = "https://shop.example/"

    def parse(self, page):
        yield Book(title="café")
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source, name="shop.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
        return tmp_path / name

    return write


def title_from(spider):
    return next(spider.parse(Page("https://shop.example/", b""))).title


def urls(spiders):
    return {name: spider.url for name, spider in spiders.items()}


@pytest.mark.parametrize(
    "source",
    [
        SHOP.encode("utf-8-sig"),
        SHOP.replace("\n", "\r\n"),
        SHOP.replace("    ", "\t").rstrip(),
        ("# coding: cp1252\n" + SHOP).encode("cp1252"),
        SHOP + "if __name__ == '__main__':\n    raise SystemExit(1)",
        SHOP + "Alias = Shop",
    ],
    ids=["bom", "crlf", "tabs", "declared encoding", "main guard", "alias"],
)
def test_a_file_loads_as_people_save_it(write, source):
    assert title_from(load_file(write(source))["shop"]) == "café"


def test_postponed_annotations_may_name_a_class_further_down(write):
    source = "from __future__ import annotations\nfrom dataclasses import dataclass\n" + SHOP
    source = source.replace("key=True)", "key=True)\n    at: Place | None") + "@dataclass\nclass Place:\n    city: str"
    assert list(load_file(write(source))) == ["shop"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SHOP.replace("(Spider):", "(Spider)"), r"shop.py, line 6: expected ':'"),
        ("import nowhere_at_all\n" + SHOP, "shop.py, line 1: ModuleNotFoundError"),
        (SHOP + "raise SystemExit(0)", "shop.py, line 11: SystemExit"),
        (SHOP.encode("cp1252"), "shop.py, line 10: .*utf-8"),
        (SHOP.encode("utf-16"), "shop.py: .*save it as UTF-8"),
        (SHOP.replace("key=True", "7"), "field.. takes functions"),
        (SHOP.replace("def parse", "def prase"), "shop.py: Shop needs a first step"),
        (SHOP.replace("url =", "dealy = 2\n    url ="), "shop.py: `dealy` is not a setting"),
        (SHOP.replace("url =", "start_urls ="), "shop.py: .*`url`"),
        (SHOP.replace("url =", "max_items = {'bok': 1}\n    url ="), "shop.py: `max_items` names 'bok'"),
        (SHOP + "    def start(self):\n        yield self.url", r"shop.py: start\(\) must yield follow"),
        (SHOP + "class Other(Shop):\n    url = 'https://other.example/'", "shop.py: two spiders are named shop"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("shop") else "",
)
def test_a_broken_file_is_explained_by_name_and_line(write, source, message):
    with pytest.raises(SpiderError, match=message):
        load_file(write(source))


def test_an_edit_is_seen_at_once(write):
    load_file(write(SHOP))
    assert title_from(load_file(write(SHOP.replace("café", "cafè")))["shop"]) == "cafè"


@pytest.mark.parametrize(
    ("files", "imports"),
    [
        ({"_words.py": "TITLE = 'one'"}, "from _words import TITLE"),
        ({"_words.py": "TITLE = 'one'", "_all.py": "from _words import TITLE"}, "from _all import TITLE"),
        ({"kit/words.py": "TITLE = 'one'", "kit/__init__.py": "from .words import TITLE"}, "from kit import TITLE"),
        ({"bare/words.py": "TITLE = 'one'"}, "from bare import words\nTITLE = words.TITLE"),
    ],
    ids=["module", "through another", "package", "namespace package"],
)
def test_an_edit_to_a_helper_is_seen_though_it_keeps_size_and_time(write, monkeypatch, files, imports):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    helper, *_ = [write(source, name) for name, source in files.items()]
    path = write(f"{imports}\n" + SHOP.replace('"café"', "TITLE"))
    assert title_from(load_file(path)["shop"]) == "one"
    version, before = version_of(path), helper.stat()
    assert version_of(path) == version
    helper.write_text("TITLE = 'two'")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert version_of(path) != version
    assert title_from(load_file(path)["shop"]) == "two"


def test_two_folders_each_have_their_own_helper_of_one_name(write):
    paths = {}
    for folder in ("a", "b"):
        write(f"TITLE = {folder!r}", f"{folder}/_words.py")
        paths[folder] = write("from _words import TITLE\n" + SHOP.replace('"café"', "TITLE"), f"{folder}/shop.py")
    assert [title_from(load_file(paths[folder])["shop"]) for folder in "aba"] == ["a", "b", "a"]


def test_a_library_in_the_spiders_folder_is_imported_once(write):
    library = write("", ".venv/site-packages/shop_library.py")
    sys.path.append(str(library.parent))
    write("", "_words.py")
    load_file(path := write("import shop_library, _words\n" + SHOP))
    module = sys.modules["shop_library"]
    write("A = 1", "_words.py")
    load_file(path)
    assert sys.modules.pop("shop_library") is module


def test_a_spider_keeps_working_while_its_helper_is_broken(write):
    entity, spider = SHOP.split("class Shop")
    write("from __future__ import annotations\nText = str\n" + entity.replace(": str", ": Text"), "_books.py")
    loaded = load_file(path := write("from _books import *\nclass Shop" + spider))["shop"]
    write("class (", "_books.py")
    with pytest.raises(SpiderError):
        load_file(path)
    assert title_from(loaded) == "café"


@pytest.mark.parametrize(("file", "name"), [("My Shop (1).py", "My-Shop-1"), ("shop.example.py", "shop.example")])
def test_a_spider_is_named_after_its_file(write, file, name):
    assert list(load_file(write(SHOP, file))) == [name]


def test_a_spider_named_like_a_library_does_not_hide_it(write):
    source = "import colorsys\n" + SHOP.replace('"café"', "colorsys.rgb_to_hsv.__name__")
    assert title_from(load_file(write(source, "colorsys.py"))["colorsys"]) == "rgb_to_hsv"


def test_a_folder_may_hold_helpers_and_tests(write, tmp_path):
    write("TITLE = 'shared'", "shop_words.py")
    write("raise RuntimeError", "test_shop.py")
    write(b"\x00\x05\x16\x07", "._shop.py")
    write("from shop_words import TITLE\n" + SHOP.replace('"café"', "TITLE"))
    assert {name: title_from(spider) for name, spider in load_folder(tmp_path).items()} == {"shop": "shared"}


def test_a_syntax_error_in_a_helper_names_the_helper(write):
    write("\ndef (", "shop_words.py")
    with pytest.raises(SpiderError, match=r"shop_words.py, line 2"):
        load_file(write("import shop_words\n" + SHOP))


def test_a_base_that_shares_its_site_with_a_subclass_is_only_a_part(write):
    assert type(load_file(write(SHOP + "class Slow(Shop):\n    delay = 5"))["shop"]).__name__ == "Slow"


def test_a_base_with_a_site_of_its_own_is_a_spider_too(write):
    spiders = load_file(write(SHOP + "class Other(Shop):\n    name = 'other'\n    url = 'https://other.example/'"))
    assert urls(spiders) == {"shop": "https://shop.example/", "other": "https://other.example/"}


def test_a_subclass_does_not_take_over_the_name_and_data_of_its_base(write, tmp_path):
    write(SHOP.replace("url =", "name = 'books'\n    url ="))
    write("from shop import Shop\nclass Other(Shop):\n    url = 'https://other.example/'", "other.py")
    assert urls(load_folder(tmp_path)) == {"books": "https://shop.example/", "other": "https://other.example/"}


def test_a_file_with_only_a_base_is_told_how_to_say_so(write, tmp_path):
    base = write(SHOP.replace("url =", "# url ="), "base.py")
    with pytest.raises(SpiderError, match="start its file's name with _"):
        load_folder(tmp_path)
    base.rename(tmp_path / "_base.py")
    write("import _base\nclass Shop(_base.Shop):\n    url = 'https://shop.example/'")
    assert list(load_folder(tmp_path)) == ["shop"]


def test_two_files_cannot_share_a_name(write, tmp_path):
    write(SHOP)
    write(SHOP.replace("url =", "name = 'shop'\n    url ="), "copy_of_shop.py")
    with pytest.raises(SpiderError, match="both have a spider named shop"):
        load_folder(tmp_path)


def test_a_ready_spider_is_configured_by_subclassing(write):
    source = "from trotline.sites import Website\nclass Docs(Website):\n    url = 'https://docs.example/'"
    assert urls(load_file(write(source, "docs.py"))) == {"docs": "https://docs.example/"}


def test_options_change_a_copy_and_add_to_its_headers(write):
    spider = load_file(write(SHOP.replace("url =", "headers = {'From': 'me'}\n    url =")))["shop"]
    changed = configure(spider, {"delay": 5, "headers": {"user-agent": "Bot"}})
    assert (changed.delay, changed.headers) == (5, {"From": "me", "user-agent": "Bot"})
    assert (spider.delay, spider.headers) == (1, {"From": "me"})


@pytest.mark.parametrize(
    "url",
    ["https://site.example/docs/", "HTTP://me:secret@WWW.Site.example/docs#top", "https://site.example/docs?utm_id=1"],
)
def test_ways_of_typing_one_url_give_one_name(url):
    assert name_for(url) == "site-example-docs"


def test_odd_urls_get_usable_names_of_their_own():
    paths = ["?board=1", "?board=2", "x" * 200 + "1", "x" * 200 + "2", "İzmir", "日本語/", "a%2F..%00"]
    starts = ["http://[::1]:8000/", *(f"https://site.example/{path}" for path in paths)]
    assert len({for_url(url, name_for(url)).name for url in starts}) == len(starts)
