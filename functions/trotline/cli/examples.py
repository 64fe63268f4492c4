"""`new` with examples: reads them, has a spider worked out, and shows what it gives."""

import json
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from trotline.authoring.errors import NotFetched, TrotlineError
from trotline.authoring.page import Page
from trotline.cli.arguments import Options
from trotline.cli.output import note, say, say_json, write_file
from trotline.engine.model.jobs import Job
from trotline.engine.model.response import page_of
from trotline.engine.util.text import counted, error_text
from trotline.learning.kinds import same_site
from trotline.learning.matching import Value, spellings
from trotline.learning.proposing import propose
from trotline.learning.source import field_name, source_of
from trotline.learning.study import Plan, study
from trotline.local import targets, trial
from trotline.local.targets import Target
from trotline.testing import run_step

_SHOWN = 5
_WIDTH = 118


def read_examples(typed: list[str], file: str | None) -> dict[str, Value]:
    """Return the examples of a file and of the command line, by their fields' names. A repeated name makes a list."""
    pairs = _in_file(file) if file else []
    for each in typed:
        name, equals, text = each.partition("=")
        if not equals:
            raise TrotlineError(f'--example takes NAME=TEXT, as in title="A Light in the Attic", not {each}')
        pairs.append((name, text))
    examples: dict[str, Value] = {}
    spelt: dict[str, str] = {}
    for given, value in pairs:
        name = field_name(given)
        if spelt.setdefault(name, given.strip()) != given.strip():
            raise TrotlineError(f"{spelt[name]!r} and {given!r} would both be the field {name}; rename one")
        texts = [text.strip() for text in ([value] if isinstance(value, str) else value) if spellings(text)]
        if not texts:
            raise TrotlineError(f"the example for {name} is empty. In a shell, a value with $ needs single quotes")
        earlier = examples.get(name, [])
        texts = [*([earlier] if isinstance(earlier, str) else earlier), *texts]
        examples[name] = texts[0] if isinstance(value, str) and not earlier else texts
    for name in (name for name, given in spelt.items() if name != given):
        note(f"The field {spelt[name]!r} is named {name}")
    return examples


def _in_file(file: str) -> list[tuple[str, Value]]:
    try:
        found = json.loads(
            Path(file).read_bytes(), strict=False, parse_int=str, parse_float=str, object_pairs_hook=tuple
        )
    except OSError as error:
        raise TrotlineError(f"{file} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TrotlineError(f"{file} is not in UTF-8; save it so") from None
    except (ValueError, RecursionError) as error:
        raise TrotlineError(f"{file} is not JSON: {error}") from None
    shape = 'one object of texts and lists of texts, as in {"title": "Oar", "tags": ["wood", "boats"]}'
    if not isinstance(found, tuple) or not found:
        raise TrotlineError(f"{file} must hold {shape}")
    pairs: list[tuple[str, Value]] = []
    for name, value in found:
        texts = [
            json.dumps(it) if isinstance(it, bool) else it for it in (value if isinstance(value, list) else [value])
        ]
        if not all(isinstance(each, str) for each in texts):
            raise TrotlineError(f"in {file}, {name!r} is not a text or a list of texts. The file must hold {shape}")
        pairs.append((name, texts if isinstance(value, list) else texts[0]))
    return pairs


def write_spider(options: Options, target: Target) -> int:
    examples, page_is = read_examples(options.example, options.examples), options.page_is
    with trial.Visit(target, None) as site:
        page = page_of(site.fetch(Job(target.url or "", "parse")))
        pages: dict[str, Page | None] = {page.url: page}

        def fetch(url: str) -> Page | None:
            if url not in pages:
                pages[url] = None
                note(f"Looking at {url}")
                try:
                    pages[url] = page_of(site.fetch(Job(url, "parse")))
                except NotFetched:
                    return None
            return pages[url]

        if not examples:
            examples, is_listing = proposals(page)
            if not examples:
                raise TrotlineError(f"no fields can be seen on {page.url}; name one, as in --example title=TEXT")
            page_is = page_is or ("listing" if is_listing else "item")
        plan = study(page, examples, fetch, page_is)
    if plan.url == page.url and target.url and same_site(page.url, target.url):
        plan.url = target.url  # where it leads today may change
    name = target.name
    if plan.is_whole_site:  # which is about more than the example's page
        whole = targets.from_url(page.resolve("/") or page.url, targets.known_in(options.data))
        is_taken = whole.path or targets.file_for(whole.name).exists() or whole.name in targets.known_in(options.data)
        name = name if is_taken else whole.name
    path = targets.file_for(name)
    write_file(path, source_of(plan, name, list(examples), render=options.render).encode())
    items, strays = _checked(plan, targets.resolve(str(path), {}))
    _report(options, name, path, plan, items, strays)
    return 0


def proposals(page: Page) -> tuple[dict[str, Value], bool]:
    found, is_listing = propose(page)
    return {field_name(name): value for name, value in found.items()}, is_listing


def show_proposals(url: str, found: Mapping[str, Value], path: Path) -> None:
    say("", "It stores each page's text. These fields can be seen on this one:")
    say(*(f"  {name:{max(map(len, found))}}  {_cell(value, 90)}" for name, value in found.items()))
    say(f"For a spider that stores fields, delete {path}, and name them with --example NAME=TEXT, or take these:")
    say(f"  trotline new {shlex.quote(url)} --guess")


def _checked(plan: Plan, target: Target) -> tuple[list[dict[str, Any]], list[str]]:
    """Run the written file on the pages that were seen. Return its items, and the other pages that gave one."""

    def entities(step: str, page: Page, **args: Any) -> list[dict[str, Any]]:
        try:
            return list(run_step(target.spider, step, page, **args)["entities"])
        except Exception as error:
            note(f"{step} could not parse {page.url}: {error_text(error)}")
            return []

    items = [each for page in plan.listings for each in entities("parse", page)]
    if plan.rows and plan.links:
        rows = [row for page in plan.listings for row in plan.rows.read(page)]
        keys = {plan.listings[0].resolve(plan.links.read(row) or ""): plan.in_row[0].rule.read(row) for row in rows}
        by_key, items = {str(each[plan.key]): each for each in items}, []
        for page in plan.items:
            for own in entities("item", page, key=keys.get(page.url, page.url)):
                row = by_key.get(str(own[plan.key]), own)
                items.append(
                    row | {it.name: own[it.name] for it in plan.in_item} | {"_flags": row["_flags"] | own["_flags"]}
                )
    else:
        items += [each for page in plan.items for each in entities("item" if plan.links else "parse", page)]
    return items, [page.url for page in plan.others if entities("parse", page)]


def _report(
    options: Options, name: str, path: Path, plan: Plan, items: list[dict[str, Any]], strays: list[str]
) -> None:
    kind = "listing" if plan.listings else "item"
    for field, why in plan.missing.items():
        note(f"{field} is left out: {why}")
    for url in strays:
        note(f"{url} seems to be another kind of page, but gives an item. Leave such pages out with `deny`")
    if options.json:
        fields = {each.name: each.type for each in plan.fields}
        say_json(
            {
                "spider": name,
                "kind": kind,
                "path": str(path),
                "key": plan.key or None,
                "fields": fields,
                "missing": plan.missing,
                "items": items,
            }
        )
        return
    seen = len(plan.listings) + len(plan.items) + len(plan.others)
    say(f"Wrote {path}: {_about(plan)}", f"On {counted(seen, 'page')} it gives {counted(len(items), 'item')}:", "")
    names = list(dict.fromkeys([each.name for each in plan.fields] + [plan.key] * bool(plan.key)))
    say(*_table(names, items), "")
    for each in names:
        if flagged := [item["_flags"][each]["cause"] for item in items if each in item["_flags"]]:
            say(f"{each} is flagged in {len(flagged)} of {len(items)}: {flagged[0]}")
        elif len(items) > 2 and all(item[each] == items[0][each] for item in items):
            say(f"{each} is the same in all {len(items)}. If it should differ, check its selector")
    if len(items) < 2 and not plan.is_api:
        say("No other item was found to check it on.")
    say(
        f"To see what it takes from a page: trotline try {name} URL"
        + " --step item" * bool(plan.links and not plan.rows)
    )
    say(f"To run it: trotline crawl {name}")


def _about(plan: Plan) -> str:
    if not plan.listings:
        return "it reads this one answer" if plan.is_api else "it looks over the site for pages like this one"
    parts = ["it reads a listing" + (" and each item's page" if plan.links else "")]
    parts.append("follows its next page" if plan.paging else "found no next page")
    return ", ".join(parts) + (
        f", and knows an item by its {plan.key}" if plan.key else ", and knows an item by its values"
    )


def _table(names: list[str], items: list[dict[str, Any]]) -> Iterable[str]:
    shown = items if len(items) <= _SHOWN else [*items[: _SHOWN - 1], items[-1]]
    columns = [[name, *("FLAGGED" if name in it["_flags"] else _cell(it[name], 200) for it in shown)] for name in names]
    widths = [max(map(len, column)) for column in columns]
    while sum(widths) + 2 * len(widths) > _WIDTH and max(widths) > 12:
        widths[widths.index(max(widths))] -= 1
    for cells in zip(*columns, strict=True):
        yield "".join(f"  {_cut(cell, width):{width}}" for cell, width in zip(cells, widths, strict=True)).rstrip()


def _cell(value: object, width: int) -> str:
    text = (
        f"[{len(value)}] {'; '.join(map(str, value))}"
        if isinstance(value, list)
        else ""
        if value is None
        else str(value)
    )
    return _cut("".join(c if c.isprintable() else " " for c in text[: width * 2]), width)


def _cut(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return "…" + text[1 - width :] if text.startswith(("http://", "https://")) else text[: width - 1] + "…"
