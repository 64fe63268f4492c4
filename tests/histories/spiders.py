"""The shop's spider in each of its edits, and what each should make of the shop, worked out without the engine."""

from collections import defaultdict
from dataclasses import dataclass, replace

from tests.histories.shop import URL
from trotline import Entity, Image, Request, Spider, field, follow

FLAGGED = "flagged"


@dataclass(frozen=True)
class Edit:
    key: str = "id"
    """Or `sku`, or `number`, which has the same values under another name."""
    note: str | None = "note"
    """The name of that field, if the spider has it."""
    colour: str | None = None
    """The default of that field."""
    step: str = "item"
    item_wins: bool = True
    """The item's step is defined after the listing's."""
    shouts: bool = False
    follows_related: bool = True

    def changed(self, chance):
        choices = {
            "key": ["id", "sku", "number"],
            "note": ["note", "remark", None],
            "colour": [None, "plain"],
            "step": ["item", "detail"],
        }
        name = chance.choice(list(vars(self)))
        others = [each for each in choices.get(name, [True, False]) if each != getattr(self, name)]
        return replace(self, **{name: chance.choice(others)})

    def identity(self, id):
        return {"sku": f"s{id}", "number" if self.key == "number" else "id": int(id)}


def spider_for(edit):
    fields = {name: type(value) for name, value in edit.identity(0).items()}
    fields |= {"title": str, "price": int, "badge": str | None, "colour": str | None, "picture": Image | None}
    fields |= {edit.note: str | None} if edit.note else {}
    declared = {edit.key: field(key=True), "colour": field(default=edit.colour)}
    ware = type("Ware", (Entity,), {"__annotations__": fields, **declared})

    class Maker(Entity):
        id: int = field(key=True)
        town: str | None

    def parse(self, page):
        yield follow(page.links("nav a"), self.listing)

    def listing(self, page):
        for row in page.all("li"):
            yield ware(**edit.identity(row["id"]), title=row.text("a"), price=row.text("b"), badge=page.text("em"))
            link = row.first("a")
            yield follow(Request(link["href"], stamp=link.attr("title")), getattr(self, edit.step))
        yield follow(page.links("nav a"), self.listing)

    def item(self, page):
        title, note = page.text("h1"), {edit.note: page.text("p")} if edit.note else {}
        about = {"colour": page.text("i"), "picture": page.attr("src", of="img"), **note}
        yield ware(**edit.identity(page.url.rpartition("/")[2]), title=title.upper() if edit.shouts else title, **about)
        if maker := page.first("address"):
            yield Maker(id=maker["id"], town=maker.text())
        if edit.follows_related:
            yield follow(page.links("nav a"), getattr(self, edit.step))

    item.__name__ = edit.step
    steps = [listing, item] if edit.item_wins else [item, listing]
    return type("Wares", (Spider,), {"url": URL + "/", "parse": parse} | {step.__name__: step for step in steps})


@dataclass
class View:
    """What the spider should make of one page."""

    rank: int
    rows: list[tuple[tuple, dict]]
    """Each entity's type, key field and key; and its values."""
    links: list[str]


def views_of(shop, edit):
    """By path: the pages that the spider should reach and read; and the paths that it should find failing."""
    pages, views, failing, waiting = shop.pages(), {}, set(), ["/"]
    while waiting:
        path = waiting.pop()
        if path in shop.failing:
            failing.add(path)
        elif path in pages and path not in views:
            views[path] = _view(pages[path], edit)
            waiting += views[path].links
    return views, failing


def entities_in(views, edit):
    """By entity and field: the values that are right. There are several where pages of one step disagree."""
    said = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    for view in views.values():
        for entity, values in view.rows:
            for name, value in values.items():
                if value is not None:
                    said[entity][name][view.rank].add(value)
    ware = dict.fromkeys(["price", "badge", "picture", *filter(None, [edit.note])]) | {"colour": edit.colour}
    defaults = {"ware": ware, "maker": {"town": None}}
    return {
        entity: {name: {value} for name, value in defaults[entity[0]].items()}
        | {name: ranks[max(ranks)] for name, ranks in fields.items()}
        for entity, fields in said.items()
    }


def _view(page, edit):
    rows, links = [], list(page.links) if page.kind != "item" or edit.follows_related else []
    for item in page.items:
        values = edit.identity(item.id)
        rows.append((("ware", edit.key, values[edit.key]), values))
        if page.kind == "listing":
            values |= {"title": item.title[:7].strip(), "price": FLAGGED if item.is_garbled else item.price}
            values |= {"badge": page.badge}
            links.append(f"/item/{item.id}")
        else:
            values |= {"title": item.title.upper() if edit.shouts else item.title, "colour": item.colour}
            values |= {"picture": f"{URL}/picture/{item.id}.png" if item.picture else None}
            values |= {edit.note: item.note} if edit.note else {}
            rows.append((("maker", "id", item.maker), {"id": item.maker, "town": item.spelling}))
    return View(int((page.kind == "item") == edit.item_wins), rows, links)
