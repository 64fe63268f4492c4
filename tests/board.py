"""A small forum whose people, posts and files a test changes; and a look at every byte that a store holds."""

import hashlib
import html
import re
import sqlite3
import zlib
from contextlib import closing, suppress

import boto3
import pytest
import zstandard

from tests.engine.storage.test_archive import prose
from tests.harness import Fleet
from tests.moto_stack import make_store
from tests.site import PNG, Reply, with_etags
from trotline import Entity, Image, Spider, field, follow
from trotline.engine.operations import inventory
from trotline.engine.operations.copying import copy
from trotline.engine.operations.dropping import drop
from trotline.engine.storage import archive, deflate, outputs
from trotline.engine.storage.data import sizes
from trotline.local.store import LocalStore

DAY = 86400


class Member(Entity):
    id: int = field(key=True)
    name: str
    motto: str | None
    avatar: Image | None


class Note(Entity):
    id: int = field(key=True)
    member_id: int | None = field(refers_to="member")
    text: str
    editor: str | None
    editor_id: int | None = field(refers_to="member")


class Photo(Entity):
    id: int = field(key=True)
    note_id: int = field(refers_to="note")
    image: Image


class Notes(Spider):
    delay = 0

    def parse(self, page):
        yield follow(page.links("a.topic"), self.topic)

    def topic(self, page):
        for note in page.all("div"):
            editor = note.first("i")
            edited = {"editor": editor.text(), "editor_id": editor["data-id"]} if editor else {}
            yield Note(id=note["id"], member_id=note["data-by"], text=note.text("p"), **edited)
            yield Member(id=note["data-by"], name=note.text("a"))
            yield follow(note.links("a"), self.member, id=note["data-by"])
            for image in note.all("img"):
                yield Photo(id=note["id"], note_id=note["id"], image=image["src"])

    def member(self, page, id):
        yield Member(id=id, name=page.text("h1"), motto=page.text("p"), avatar=page.attr("src", of="img"))


class Board:
    """`topics` maps a topic to its notes, each (id, member, text). A page's token changes with each `show`."""

    def __init__(self, serve):
        self.members = {1: ["Zoë Quillfeather", "Onward through the marmalade"], 2: ["Bob", "Keep calm"]}
        self.topics = {
            1: [(1, 1, "My hovercraft is <b>full</b> of eels & lampreys today"), (2, 2, "First reply")],
            2: [(3, 2, "Nothing of hers is here")],
        }
        self.photos, self.editors, self.latest = {1: b"hers-photo", 2: b"his-photo"}, {}, ""
        self.routes, self._shown = {}, 0
        self.site = serve(with_etags(self.routes))
        self.show()

    def show(self):
        self._shown += 1
        frame = f"<footer>{prose(300)}<input value={hashlib.md5(bytes(self._shown)).hexdigest()}></footer>"
        pages = {"/": "".join(f'<a class="topic" href="/topic/{id}">topic</a>' for id in self.topics) + self.latest}
        pages |= {f"/topic/{id}": "".join(map(self._note, notes)) for id, notes in self.topics.items()}
        for id, (name, motto) in self.members.items():
            pages[f"/member/{id}"] = f'<h1>{name}</h1><p>{motto}</p><img src="/avatar/{id}">'
        files = {f"/photo/{id}": each for id, each in self.photos.items()}
        files |= {f"/avatar/{id}": b"avatar-%d" % id for id in self.members}
        self.routes.clear()
        self.routes |= {path: page + frame for path, page in pages.items()}
        self.routes |= {path: Reply(PNG + each, type="image/png") for path, each in files.items()}

    def crawl(self, fleet, days=1, **settings):
        fleet.clock.sleep(days * DAY)
        self.show()
        return fleet.crawl(Notes, url=self.site.url, **{"max_age": 0} | settings)

    def _note(self, note):
        id, member, text = note
        name = html.escape(self.members[member][0]).encode("ascii", "xmlcharrefreplace").decode()
        photo = f'<img src="/photo/{id}">' * (id in self.photos)
        editor = f"<i data-id={self.editors[id]}>{self.members[self.editors[id]][0]}</i>" if id in self.editors else ""
        return f'<div id={id} data-by={member}><a href="/member/{member}">{name}</a><p>{text}</p>{photo}{editor}</div>'


@pytest.fixture
def board(serve, clock):
    return Board(serve)


@pytest.fixture(params=["sqlite", "moto"])
def anywhere(request, clock, monkeypatch):
    """A fleet on each kind of store. On AWS's, small rows overflow into blobs."""
    if request.param == "sqlite":
        return request.getfixturevalue("fleet")
    request.getfixturevalue("moto")
    monkeypatch.setattr("trotline.aws.store._SPILL_ABOVE", 450)
    return Fleet(make_store(), clock)


def snapshot(fleet, folder):
    """Give a function that puts the spider back as it is now."""
    saved = Fleet(LocalStore(folder), fleet.clock).data
    copy(fleet.data, saved, "test", 0)

    def restore():
        fleet.clock.sleep(1000)
        drop(fleet.data, fleet.data.current_runs.get("test"), fleet.clock.now())
        copy(saved, fleet.data, "test", 0)

    return restore


def raw_contents(store):
    """Every row and blob by its name, found without the engine's help; and locally the database's own files."""
    if isinstance(store, LocalStore):
        found = {str(path): path.read_bytes() for path in store.folder.rglob("*") if path.is_file()}
        with closing(sqlite3.connect(store.folder / "trotline.db")) as db:
            return found | {f"{part} {key}": value for part, key, value in db.execute("SELECT * FROM rows")}
    s3, items = boto3.client("s3"), boto3.client("dynamodb").scan(TableName="table")["Items"]
    names = [each["Key"] for each in s3.list_objects_v2(Bucket="bucket").get("Contents", [])]
    found = {name: s3.get_object(Bucket="bucket", Key=name)["Body"].read() for name in names}
    return found | {f"{each['pk']['S']} {each['sk']['S']}": each.get("v", {}).get("B", b"") for each in items}


def holders(fleet, *texts):
    """The names of all that holds one of the texts, also where it is compressed."""
    contents = raw_contents(fleet.data.store)
    for name, content in list(contents.items()):
        with suppress(zlib.error):
            contents[name] += deflate.decompress(content)
        for start in re.finditer(re.escape(zstandard.FRAME_HEADER), content):
            with suppress(zstandard.ZstdError):
                contents[name] += zstandard.ZstdDecompressor().decompressobj().decompress(content[start.start() :])
    contents["responses"] = b"".join(each.body for each in archive.read_all(fleet.data, "test"))
    return [name for name, each in contents.items() if any(text.encode() in name.encode() + each for text in texts)]


def check_whole(fleet):
    """Every row's references can be read, and the counters say what is stored."""
    data, store = fleet.data, fleet.data.store
    for id, page in data.pages("test").items():
        if page.fetched and page.fetched.place != archive.NOWHERE:
            assert archive.read(data, page.fetched.place).url == page.fetched.url
        for output in (page.published, page.staged):
            assert not (output and output.place) or outputs.read(data, {id: output})
            assert not output or outputs.read_links(data, {id: output})
    true = {kind: sum(dict(store.blobs(f"{kind}/test")).values()) for kind in inventory.BLOB_KINDS}
    true |= {"files": sum(dict(store.blobs("files")).values()), "file_count": len(list(store.blobs("files")))}
    assert {kind: store.counts(sizes("test")).get(kind, 0) for kind in true} == true
    rows = [data.pages("test"), *(data.entities("test", kind) for kind in fleet.reader.types())]
    assert fleet.reader.run().result.row_bytes == sum(table.size() for table in rows)
