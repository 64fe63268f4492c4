"""What a user does over a site's life, told once for the local store and for a stack. `run` runs the command."""

import json
import shutil


def result(done, code=0):
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def recrawls_cost_what_changed(run, serve_folder, docs, scratch):
    folder = shutil.copytree(docs, scratch / "docs")
    site = serve_folder(folder)
    crawl = "crawl", site.url + "/index.html", "--delay", 0, "--concurrency", 20, "--json"
    first = result(run(*crawl))
    name, pages, bytes_at_first = first["spider"], len(list(docs.glob("*.html"))), site.sent
    assert (first["state"], first["entities"]["page"]["stored"]) == ("complete", pages)

    site.sent = 0
    second = result(run(*crawl))
    assert (second["unchanged"], site.sent < 0.02 * bytes_at_first) == (pages, True)
    assert result(run("changes", name, "--json"))["changes"] == []

    edited = folder / "tutorial-join.html"
    edited.write_text(edited.read_text().replace("Thus far", "So far"))
    (folder / "sql-abort.html").unlink()
    result(run(*crawl))
    changes = result(run("changes", name, "--json"))["changes"]
    assert [(each["change"], each["key"]["url"], list(each["fields"])) for each in changes] == [
        ("gone", site.url + "/sql-abort.html", []),
        ("changed", site.url + "/tutorial-join.html", ["content"]),
    ]
    return name


def a_renamed_class_is_noticed_and_mended(run, name, site, mend):
    """The spider has crawled `site`, a shop, once. `mend(old, new)` changes its code."""

    def export():
        return [json.loads(line) for line in run("export", name).stdout.splitlines()]

    before = [(book["id"], book["title"], book["published"]) for book in export()]
    for path in [path for path in site.routes if path.startswith("/book/")]:
        site.routes[path] = site.routes[path].replace('"date"', '"when"').replace("2001-", "1999-")
    (finding,) = result(run("crawl", name, "--json"), code=3)["findings"]
    assert (finding["type"], finding["field"]) == ("book", "published")
    assert [(book["id"], book["title"], book["published"]) for book in export()] == before

    mend('".date"', '".when"')
    site.log.clear()
    assert result(run("reparse", name, "--json"))["state"] == "complete"
    assert site.log == []
    assert [(book["published"], book["_flags"]) for book in export()] == [("1999-01-02", {})] + [
        (b[2], {}) for b in before[1:]
    ]
