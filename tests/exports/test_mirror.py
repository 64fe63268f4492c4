"""The `markdown` and `files` formats."""

import os
import random
import re
import unicodedata
from pathlib import PureWindowsPath
from urllib.parse import unquote

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.exports.test_large_files import peak_of
from tests.pdfs import pdf, served
from tests.site import PNG, Reply, links, redirect
from tests.spiders import Walker
from trotline import Entity, File, Page, Spider, field
from trotline.authoring.errors import TrotlineError
from trotline.engine.operations.copying import copy
from trotline.engine.storage.data import file_blob
from trotline.exports.export import Export
from trotline.exports.formats import FORMATS
from trotline.exports.losses import Losses
from trotline.exports.mirror import folder as folders
from trotline.exports.mirror.links import rewritten
from trotline.exports.mirror.names import file_name, page_name
from trotline.exports.mirror.stored import name_in
from trotline.sites import Website


class Paper(Entity):
    id: str = field(key=True)
    file: File


class Library(Spider):
    def parse(self, page):
        return [Paper(id=url, file=url) for url in page.links()]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(fleet, out):
    def export(format="markdown", path=out, reader=fleet.reader):
        export.last = Export(reader, ["test"], path, Losses(reader, ["test"], path, lambda _: None))
        return export.last.write(FORMATS[format]).result

    return export


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".trotline-"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def parsed(path):
    _, front, body = path.read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(front), Page("http://x/", MarkdownIt().render(body).encode())


def paths_by_url(folder):
    return {parsed(path)[0]["url"]: path for path in folder.rglob("*.md") if path.is_file()}


def test_the_folder_mirrors_the_site_and_its_links_work(fleet, serve, export, out):
    title = 'A: "b" # c\x85\\ --- \u2028é'
    targets = ["/", "../b.html#Early_life", "/old", "#top", "/a", "/r.pdf#page=2", "/gone", "http://x.test/?a&copy=1"]
    site = serve(
        {
            "/": f"<meta charset=utf-8><title>{title}</title>" + links("/a/deep/"),
            "/a/deep/": f"<main><p>See {links(*targets)} <img src='/i/a (1).png' alt=pic></p></main>",
            "/a/b.html": "<main><h2 id=Early_life>Early life</h2><p>Text</p></main>",
            "/a": "a",
            "/old": redirect("/a/b.html"),
            "/r.pdf": served(report := pdf("Report")),
            "/i/a%20(1).png": Reply(PNG, type="image/png"),
        }
    )
    fleet.crawl(Website, url=site.url, assets=True)
    assert export() == {"pages": 5, "files": 2, "written": 7, "unchanged": 0, "removed": 0}
    files = contents(out)
    assert set(files) == {"index.md", "a.md", "a/b.md", "a/deep/index.md", "r.pdf", "r.pdf.md", "i/a (1).png"}
    assert (files["r.pdf"], parsed(out / "r.pdf.md")[0]["file"]) == (report, "r.pdf")
    assert parsed(out / "index.md")[0] == {"url": site.url + "/", "title": fleet.entities()[0]["title"]}
    page = parsed(out / "a/deep/index.md")[1]
    assert page.attrs("href", of="a") == [
        *("../../index.md", "../b.md#early-life", "../b.md", "#top", "../../a.md", "../../r.pdf#page=2"),
        *(site.url + "/gone", "http://x.test/?a&copy=1"),
    ]
    assert unquote(page.attr("src", of="img")) == "../../i/a (1).png"


@pytest.mark.parametrize(
    "text",
    [
        "`[a](http://x/)` and ``a ` [b](http://x/)``",
        "```md\n[a](http://x/)\n\n<http://x/>\n```",
        "- item\n\n  ````\n  ```\n  [a](http://x/)\n  ````",
        "> ~~~\n> [a](http://x/)\n> ~~~",
        r"\[a\](http://x/) \<http://x/>",
    ],
)
def test_what_only_looks_like_a_link_stays_as_it_is(text):
    assert rewritten(f"{text}\n\n[`b`](http://x/) <http://x/>", lambda _: "b.md") == (
        f"{text}\n\n[`b`](b.md) [http://x/](b.md)"
    )


def test_a_fragment_leads_to_its_heading_whatever_the_site_calls_it(fleet, serve, export, out, monkeypatch):
    text = "<p>Some words that belong to the page.</p>"
    target = (
        f"<main><h1>Rods</h1>{text}<section id=S1><div><h2>1.1. Care &amp; <code>repair</code></h2></div></section>"
        f"<a name=old></a><h2>Größe</h2>{text}<h2 id=x>Notes</h2>{text}<h2><span id=y>Notes</span></h2><p id=z>End</p>"
    )
    anchors = {"S1": "11-care--repair", "old": "größe", "x": "notes", "y": "notes-1", "z": "z", "rods": "rods"}
    site = serve({"/": f"<p>{links(*(f'/a#{id}' for id in anchors))}", "/a": "<meta charset=utf-8>" + target})
    fleet.crawl(Website, url=site.url)
    export()
    found = parsed(out / "index.md")[1].attrs("href", of="a")
    assert list(map(unquote, found)) == [f"a.md#{anchor}" for anchor in anchors.values()]
    monkeypatch.delattr("trotline.engine.storage.archive.read_without_file")
    assert export()["written"] == 0


def test_a_link_to_a_copy_of_a_page_leads_to_the_page(fleet, serve, export, out):
    page = "<link rel=canonical href=/rods/><title>Rods</title><h1>Rods</h1><p>All about rods."
    site = serve({"/": "<p>" + links("/rods/", "/rods/index.html"), "/rods/": page, "/rods/index.html": page})
    fleet.crawl(Website, url=site.url)
    assert export()["pages"] == 2
    assert parsed(out / "index.md")[1].attrs("href", of="a") == ["rods/index.md"] * 2


AWKWARD = [
    *(
        "/a",
        "/A",
        "/a/",
        "/a.html",
        "/a.md",
        "/a.md/b",
        "/A/b",
        "/a/B",
        "/a//b",
        "/index.html",
        "/a?x=1",
        "/a?x=1/../2",
    ),
    *("/caf%C3%A9", "/cafe%CC%81", "/caf%E9", "/stra%C3%9Fe", "/STRASSE", "/..%2F..%2Fup", "/..%5Cup", "/.git/config"),
    *("/con", "/NUL.txt", "/aux/x", "/com%C2%B9", "/dot./x", "/space%20/x", "/a:b*c|d", "/%00%0A", "/%E2%80%AEtxt"),
    *("/" + "long" * 100, "/" + "long" * 101, "/" + "%E9%AD%9A" * 200, "/" + "/".join(f"dir{n}" for n in range(99))),
    *("/a%2Fb", "/a_b", "/100%25", "/a(b", "/a%23b", "/q?a=1&b=%5B2%5D"),
]


def test_names_are_safe_and_distinct_on_every_system(fleet, serve, export, out):
    site = serve({path: f"<main><p>Page {n} {links(*AWKWARD)}</p></main>" for n, path in enumerate(["/", *AWKWARD])})
    fleet.crawl(Website, url=site.url, keep_params="*")
    export()
    names = [path.relative_to(out).as_posix() for path in out.rglob("*") if path.parent != out or path.name[0] != "."]
    assert len({unicodedata.normalize("NFD", name).casefold() for name in names}) == len(names)
    for name in names:
        assert len(name) < 230
        assert not any(PureWindowsPath(part).is_reserved() or part[-1] in ". " for part in name.split("/"))
        assert name.isprintable()
        assert not re.search(r'[\\:*?"<>|]|(?:^|/)\.', name)
    by_url = paths_by_url(out)
    assert len(by_url) == len(AWKWARD) + 1
    for path in by_url.values():
        reached = [(path.parent / unquote(each)).resolve() for each in parsed(path)[1].attrs("href", of="a")]
        assert reached == [by_url[site.url + each] for each in AWKWARD]


def test_a_name_stays_as_other_pages_come_and_go(fleet, serve, export, out, tmp_path):
    site = serve({"/": links("/page"), "/page": "lower", "/Page": "upper"})
    fleet.crawl(Website, url=site.url)
    export()
    site.routes["/"] = links("/Page", "/page")
    fleet.crawl(Website, url=site.url)
    export()
    export(path=tmp_path / "fresh")
    both = paths_by_url(out)
    assert (both[site.url + "/page"], contents(out)) == (out / "page.md", contents(tmp_path / "fresh"))
    site.routes["/"] = links("/Page")
    fleet.crawl(Website, url=site.url)
    export()
    del both[site.url + "/page"]
    assert paths_by_url(out) == both


def test_a_second_export_writes_only_what_changed(fleet, serve, export, out):
    site = serve({"/": links("/a", "/b", "/c", "/d/e"), "/a": "a", "/b": "b", "/c": links("/d/e"), "/d/e": "e"})
    fleet.crawl(Website, url=site.url)
    export()

    def stamps():
        return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in out.rglob("*") if path.is_file()}

    before = stamps()
    fleet.crawl(Website, url=site.url)
    assert (export()["written"], stamps()) == (0, before)
    site.routes |= {"/a": "edited", "/d/e": 404}
    fleet.crawl(Website, url=site.url)
    assert export() == {"pages": 4, "files": 0, "written": 3, "unchanged": 1, "removed": 1}
    assert (stamps()["b.md"], (out / "d").exists()) == (before["b.md"], False)
    assert parsed(out / "c.md")[1].links() == [site.url + "/d/e"]


def test_no_file_of_the_users_is_lost(fleet, serve, export, out, tmp_path):
    paths = ("/readme", "/a", "/b", "/c", "/d/e", "/link/f")
    site = serve({"/": links(*paths), **{path: f"The page {path}" for path in paths}})
    fleet.crawl(Website, url=site.url)
    (out / "d").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (out / "link").symlink_to(tmp_path / "elsewhere")
    (out / "README.md").write_text("mine")
    (out / "d/notes.txt").write_text("mine")
    export()
    assert export.last.notes[0].startswith("2 files")
    (out / "a.md").write_text("mine")
    (out / "b.md").write_text("mine")
    (out / "c.md").unlink()
    os.utime(out / "d/e.md", (0, 0))
    site.routes |= {"/b": 404, "/d/e": 404}
    fleet.crawl(Website, url=site.url)
    export()
    files = contents(out)
    assert {name for name in files if files[name] == b"mine"} == {"README.md", "d/notes.txt", "a-edited.md", "b.md"}
    assert {"a.md", "c.md", "d/e.md"} & set(files) == {"a.md", "c.md"}
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_an_export_that_was_killed_is_finished_by_the_next(fleet, serve, export, out, tmp_path, monkeypatch):
    site = serve({"/": links("/a", "/b"), "/a": "a", "/b": "b"})
    fleet.crawl(Website, url=site.url)
    with monkeypatch.context() as patch:
        patch.setattr(folders.Folder, "close", lambda _: None)
        export()
    (out / "b.md").unlink()
    assert export()["written"] == 1
    export(path=tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_what_cannot_be_exported_is_refused(fleet, serve, export, out, tmp_path):
    site = serve({"/": links("/a"), "/a": "a"})
    fleet.crawl(Walker, url=site.url)
    with pytest.raises(TrotlineError, match=r"as a Website stores them\. test has"):
        export()
    assert not out.exists()
    with pytest.raises(TrotlineError, match="name one with -o FOLDER"):
        export("files", None)
    (tmp_path / "file").touch()
    with pytest.raises(TrotlineError, match="is a file"):
        export("files", tmp_path / "file")
    assert (export("files")["files"], "no stored files" in export.last.notes[0]) == (0, True)
    (out / ".trotline-files-test.json").write_text('{"files": {"a": ["../file", "a"]}}')
    with pytest.raises(TrotlineError, match="is damaged"):
        export("files")


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ('attachment; filename="a; b.pdf"', "a; b.pdf"),
        ("inline;FILENAME=a b.pdf", "a b.pdf"),
        ("attachment; filename=\"plain.txt\"; filename*=UTF-8''%E2%82%AC%20rates.txt", "€ rates.txt"),
        ("attachment; filename*=iso-8859-1'en'%A3.txt", "£.txt"),
        ('attachment; filename="Übung.txt"'.encode().decode("latin-1"), "Übung.txt"),
        ('attachment; filename="\xdcbung.txt"', "Übung.txt"),
        ('attachment; filename="a%20b.txt"', "a b.txt"),
        ("filename=a.txt", "a.txt"),
        ("attachment; filename*=nonsense''a.txt", "a.txt"),
        ("attachment", None),
    ],
)
def test_the_name_in_a_content_disposition(header, name):
    assert name_in(header) == name


@pytest.mark.parametrize(
    ("url", "given", "name"),
    [
        ("http://www.x/a/My%20Plan.pdf?v=2", None, "a/My Plan.pdf"),
        ("http://x/get.php?id=7", None, "get@id=7.pdf"),
        ("http://x/get/7", "../../.bashrc", "get/bashrc"),
        ("http://x/get/7", "C:\\Users\\a.pdf", "get/a.pdf"),
        ("http://x/get/7", "..", "get/7.pdf"),
        ("http://cdn:81/", "nul.pdf", "cdn_81/_nul.pdf"),
    ],
)
def test_the_name_of_a_file(url, given, name):
    assert file_name(url, "x", "application/pdf", given) == name


def test_a_route_is_a_page_of_its_own():
    assert page_name("http://x/app/#/books/7", "x") == "app/index@books_7.md"


def test_the_files_of_any_spider_come_under_their_real_names(fleet, serve, export, out):
    named = {"Content-Disposition": "attachment; filename=plan.txt"}
    routes = {f"/get?{n}": Reply(f"plan {n}", headers=named, type="text/plain") for n in (1, 2)}
    routes |= {"/a/b.png": Reply(PNG, type="image/png"), "/soft.pdf": "<html>Not found", "/dead": 404}
    site = serve({"/": links(*routes), **routes})
    fleet.crawl(Library, url=site.url)
    export("files")
    files = contents(out)
    (other,) = set(files) - {"plan.txt", "a/b.png"}
    assert files == {"plan.txt": b"plan 1", other: b"plan 2", "a/b.png": PNG}
    assert re.fullmatch(r"plan-\w{8}\.txt", other)
    site.routes["/"] = links(*list(routes)[1:])
    fleet.crawl(Library, url=site.url)
    assert export("files") == {"files": 2, "written": 0, "unchanged": 2, "removed": 1}
    assert contents(out) == {other: b"plan 2", "a/b.png": PNG}


def test_a_lost_file_costs_only_itself_and_its_earlier_copy_stays(fleet, serve, export, out):
    site = serve({"/": links("/a.pdf", "/b.pdf"), "/a.pdf": served(old := pdf("Old")), "/b.pdf": served(pdf("B"))})
    fleet.crawl(Website, url=site.url)
    export("files")
    site.routes |= {"/a.pdf": served(pdf("New")), "/b.pdf": served(new := pdf("New B"))}
    fleet.crawl(Website, url=site.url)
    fleet.store.delete_blobs([file_blob(fleet.entities()[1]["file"]["sha256"])])
    export("files")
    assert (contents(out), export.last.losses.finish()) == ({"a.pdf": old, "b.pdf": new}, True)


@pytest.mark.slow
def test_a_large_file_is_not_held_in_memory(fleet, serve, export, out, tmp_path):
    site = serve({"/": links("/film"), "/film": Reply(film := random.Random(0).randbytes(20_000_000), type="x/y")})
    fleet.crawl(Library, url=site.url)
    export("files", tmp_path / "for-its-imports")
    assert peak_of(lambda: export("files")) < len(film) / 4
    assert contents(out) == {"film": film}


@pytest.mark.parametrize("format", ["markdown", "files"])
def test_a_stack_gives_the_same_folder(fleet, serve, export, out, stack, tmp_path, format):
    report = served(pdf("Report"), Content_Disposition="inline; filename=report.pdf")
    site = serve({"/": links("/a", "/get"), "/a": "<p>A <img src=a.png>", "/get": report, "/a.png": Reply(PNG)})
    fleet.crawl(Website, url=site.url, assets=True)
    copy(fleet.data, stack.reader.data, "test", 0)
    export(format)
    export(format, tmp_path / "from-stack", stack.reader)
    assert contents(tmp_path / "from-stack") == contents(out)
    assert {"report.pdf", "a.png"} <= set(contents(out))


def test_a_link_to_the_start_pages_index_file_leads_to_that_page(fleet, serve, export, out):
    home = f"<p>Home {links('/a')}"
    site = serve({"/": home, "/index.html": home, "/a": f"<p>Back {links('/index.html')}"})
    fleet.crawl(Website, url=site.url)
    export()
    assert sorted(path.name for path in out.glob("*.md")) == ["a.md", "index.md"]
    assert parsed(out / "a.md")[1].attrs("href", of="a") == ["index.md"]
