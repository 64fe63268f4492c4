"""The spider and the site that the kept stores were made with. Change neither: their archives are parsed again."""

import zlib
from datetime import date

from tests.harness import FakeClock, Fleet
from tests.site import PNG
from trotline import Entity, Image, Spider, field, follow
from trotline.engine.model.response import Response

URL = "https://shelf.example"


class Volume(Entity):
    id: int = field(key=True)
    title: str
    published: date
    cover: Image | None


class Shelf(Spider):
    url = f"{URL}/"

    def parse(self, page):
        for row in page.all("li"):
            yield Volume(id=row["id"], title=row.text("a"))
            yield follow(row.links("a"), self.volume, id=row["id"])

    def volume(self, page, id):
        yield Volume(id=id, published=page.text("time"), cover=page.attr("src", of="img"))


def pages(day):
    """Volume 1 has another title each day, two dates cannot be read, and volume 4 is gone on day 5."""
    titles = {1: f"Édition {day}", 2: "Long " * 250, 3: "三", 4: "Four"}
    dates = {1: "2001-01-01", 2: "soon", 3: "long ago", 4: "2004-04-04"}
    listed = [id for id in titles if id != 4 or day < 5]
    found = {"/": "".join(f'<li id="{id}"><a href="/{id}">{titles[id]}</a>' for id in listed).encode()}
    found |= {f"/{id}": f'<time>{dates[id]}</time><img src="/{id % 2}.png">'.encode() for id in listed}
    return found | {f"/{number}.png": PNG + bytes([number]) for number in (0, 1)}


class Library(Fleet):
    """Plays the site too, in place of the wire, since a server's port would differ from the stored one."""

    def __init__(self, store, day):
        self.day, self.sent = day, []
        super().__init__(store, FakeClock(1_700_000_000.0 + day * 86400))

    def restart(self):
        super().restart()
        self.use(http=self)

    def send(self, job, options, on_sent):
        on_sent()
        body = pages(self.day).get(path := job.url.removeprefix(URL))
        if body is None:
            return Response(job.url, 404, {}, b"")
        headers = {"content-type": "text/html; charset=utf-8", "etag": f'"{zlib.crc32(body)}"'}
        if job.headers.get("if-none-match") == headers["etag"]:
            return Response(job.url, 304, headers, b"")
        self.sent.append(path)
        return Response(job.url, 200, headers, body)


def readings(reader):
    """What a user can get out of the spider whose runs have ended."""
    entities = list(reader.entities("shelf", gone=True, history=True))
    return {
        "entities": entities,
        "files": {each["cover"]["sha256"]: reader.file(each["cover"]["sha256"]).hex() for each in entities},
        "changes": {since: list(reader.changes("shelf", since)) for since in ("0", "shelf:1", "shelf:4")},
        "review": list(reader.review("shelf")),
        "cursor": reader.status("shelf")["cursor"],
    }
