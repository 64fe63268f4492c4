"""The `review`, `correct` and `archived` commands."""

import json
import sys
import time
from collections import Counter, defaultdict

from trotline.cli.arguments import Options
from trotline.cli.output import note, say, say_json
from trotline.engine.model.response import page_of
from trotline.engine.query import review as reviewing
from trotline.engine.query.problem_index import in_general
from trotline.engine.query.records import Record
from trotline.engine.util.text import counted, iso
from trotline.reader import Reader

_SHOWN = 5
_Groups = dict[tuple[str, str], list[Record]]


def review(options: Options) -> int:
    reader = options.backend.reader
    spiders = (not options.spider and reader.spiders()) or [reader.choose(options.spider)]
    found = {spider: _grouped(options, reader, spider) for spider in spiders}
    if options.json:
        say_json(
            [
                {"spider": spider, "what": what, "cause": cause, "items": items}
                for spider, (groups, _) in found.items()
                for (what, cause), items in groups.items()
            ]
        )
        return 0
    troubled = [spider for spider, (groups, _) in found.items() if groups]
    for spider in troubled:
        _show(*found[spider], prefix=f"{spider}: " * (len(spiders) > 1))
    if not troubled:
        say(f"Nothing to review in {spiders[0] if len(spiders) == 1 else 'any spider'}.")
        return 0
    spider = troubled[0] if len(troubled) == 1 else "SPIDER"
    say("", f"To see a page: {options.backend.hint('archived', spider, 'ID')}")
    if not all(options.backend.reader.run(each).spec.url for each in troubled):
        say(f"After mending the spider: {options.backend.hint('reparse', spider)}")
    say(f"To set a value by hand: {options.backend.hint('correct', spider, 'TYPE.FIELD', 'KEY', 'VALUE')}")
    return 0


def _grouped(options: Options, reader: Reader, spider: str) -> tuple[_Groups, Counter[tuple[str, str]]]:
    groups: _Groups = defaultdict(list)
    counts = Counter[tuple[str, str]]()
    for item in reader.review(spider):
        cause = in_general(item["cause"]) if item["field"] else item["cause"]
        group = f"{item['type']}.{item['field']}" if item["field"] else "unparsed", cause
        counts[group] += 1
        if options.json or options.all or counts[group] <= _SHOWN:
            groups[group].append(item)
    return groups, counts


def _show(groups: _Groups, counts: Counter[tuple[str, str]], prefix: str) -> None:
    for (what, cause), count in counts.most_common():
        say(f"{prefix}{what}, {counted(count, 'page' if what == 'unparsed' else 'value')}: {cause}")
        for item in groups[what, cause]:
            if item["field"]:
                key, raw = " ".join(map(str, item["key"].values())), json.dumps(item["raw"], ensure_ascii=False)
                say(f"  {item['type']} {key}: {raw[:200]}{'...' * (len(raw) > 200)}")
            say(f"    {item['url']} (archived as {item['page']})")
        if count > len(groups[what, cause]):
            say(f"  and {count - _SHOWN:,} more; --all lists them")


def correct(options: Options) -> int:
    key, text = options.key, "" if options.empty else options.value
    if options.undo or options.empty:  # without a value, the parser may have taken the key's last part for one
        key = key if options.value is None else [*key, options.value]
    elif text is None:
        options.command.error("give a VALUE after the KEY, or else --empty or --undo")
    reader = options.backend.reader
    kind, _, name = options.field.partition(".")
    run, now = reader.run(options.spider), time.time()
    if options.undo:
        value, until = reviewing.uncorrect(reader.data, run, kind, key, name, now), "as it was without the correction"
    else:
        value, until = (
            reviewing.correct(reader.data, run, kind, key, name, text, now),
            "until its page says something new",
        )
    options.backend.edited(run.spider, note)
    if options.json:
        say_json({"type": kind, "key": key, "field": name, "value": value})
    else:
        say(f"The {name} of {kind} {' '.join(key)} is {json.dumps(value, ensure_ascii=False)}, {until}.")
    return 0


def archived(options: Options) -> int:
    reader = options.backend.reader
    _, response = reviewing.archived_page(reader.data, reader.choose(options.spider), options.page)
    text = page_of(response).source
    if options.json:
        say_json({"url": response.url, "fetched": iso(response.at), "headers": response.headers, "body": text})
    elif sys.stdout.isatty():
        say(*text.expandtabs().splitlines())
    else:
        sys.stdout.buffer.write(response.body)
    return 0
