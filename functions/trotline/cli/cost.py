"""`cost`: what the latest runs cost on a stack, and what a month of their schedules will."""

from collections.abc import Iterator, Mapping
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import Settings, settings_of
from trotline.aws import estimate
from trotline.aws.prices import PRICE_LIST, PRICES, Usage, dollars, metered
from trotline.cli.arguments import Options
from trotline.cli.output import duration, note, say, say_json
from trotline.engine.core.loaded_spider import configure
from trotline.engine.model.runs import Run
from trotline.engine.query.records import Record
from trotline.engine.query.summary import status_of
from trotline.engine.storage.data import Data, counters
from trotline.engine.util.text import counted
from trotline.loading import loader
from trotline.local import targets

_SCHEDULE = ("every", "timezone", "min_interval")


def cost(options: Options) -> int:
    reader = options.backend.reader
    current_runs = dict(reader.data.current_runs.items())
    names = [reader.choose(options.spider)] if options.spider else list(current_runs)
    deployed = options.backend.deployed()
    spiders = [
        _spider(reader.data, current_runs[name], _settings(options, name, current_runs, deployed)) for name in names
    ]
    idle = _bill(estimate.of_idle_stack(len(current_runs)))
    month = idle["dollars"] + sum(each["dollars_a_month"] for each in spiders)
    report = {"estimate": True, "prices": PRICE_LIST, "spiders": spiders, "idle_stack": idle, "dollars_a_month": month}
    if options.json:
        say_json(report)
    else:
        say(*_lines(report))
    return 0


def _settings(
    options: Options, name: str, current_runs: dict[str, Run], deployed: Mapping[str, Record] | None
) -> Settings:
    """Return the settings that a spider's scheduled runs have, and not those that the command line gave one crawl."""
    spider = loader.for_url("https://example.com/", name)  # for the defaults
    if deployed is None:
        try:
            spider = targets.from_store(name, current_runs).spider
        except TrotlineError as error:
            note(f"Default settings are assumed, since {error}")
    elif name in deployed:
        spider = configure(spider, {setting: deployed[name][setting] for setting in _SCHEDULE})
    return settings_of(configure(spider, {"every": options.every} if options.every else {}))


def _spider(data: Data, latest: Run, settings: Settings) -> Record:
    """Return a spider's cost by its latest ended run, or else by the open one as far as that has been metered."""
    ended = data.last_ended(latest)
    run = ended or latest
    counts = data.store.counts(counters(run))
    usage: Usage = metered(counts)
    how, seconds, runs = "metered" if usage else None, run.result.took, None
    if ended and not usage:
        how, (usage, seconds) = "modelled", estimate.of_run(data, run, settings.delay)
    if ended:
        runs = estimate.runs_a_month(settings, run, seconds)
    storage = _bill(estimate.of_storage(data, run))
    return {
        "spider": run.spider,
        "run": run.number or None,
        "state": status_of(run),
        "jobs": counts.get("done", 0),
        "how": how,
        "delay": settings.delay if how == "modelled" else None,
        "usage": _bill(usage),
        "every": settings.every,
        "runs_a_month": runs,
        "storage": storage,
        "dollars_a_month": (runs or 0) * dollars(usage) + storage["dollars"],
    }


def _bill(usage: Usage) -> Record:
    items = [
        {"item": price.what, "amount": usage[name] / price.scale, "price": price.dollars, "per": price.per}
        | {"dollars": dollars({name: usage[name]})}
        for name, price in PRICES.items()
        if usage.get(name)
    ]
    return {"items": items, "dollars": dollars(usage)}


def _lines(report: Record) -> Iterator[str]:
    for spider in report["spiders"]:
        yield from _about(spider)
        yield ""
    yield "The stack itself, a month:"
    yield from _table(report["idle_stack"])
    yield ""
    yield f"In all, about ${report['dollars_a_month']:,.2f} a month."
    yield f"This is an estimate and not a bill. Prices are {PRICE_LIST}."
    yield "It leaves out free tiers, tax, data transfer, and the CloudWatch dashboard ($3 a month after three)."


def _about(spider: Record) -> Iterator[str]:
    name, every, runs = spider["spider"], spider["every"], spider["runs_a_month"]
    if spider["how"] is None:
        yield f"{name}: no run has ended yet."
        return
    yield f"{name}: run {spider['run']}, {spider['state']}, {counted(spider['jobs'], 'job')}."
    if spider["how"] == "metered":
        yield f"  As the stack's functions counted it{' so far' if runs is None else ''}:"
    else:
        yield "  It did not run on a stack. By its numbers of pages and entities and the sizes of their rows, and with"
        yield f"  {estimate.MEGABYTES} MB and {spider['delay']:g} s between requests, it would use there:"
    yield from _table(spider["usage"])
    if runs is None:
        return
    if spider["storage"]["dollars"] < 0.005:
        yield "  What it stores now costs under a cent a month."
    else:
        yield "  What it stores now, a month:"
        yield from _table(spider["storage"])
    if every is None:
        yield "  It has no schedule. To price one, give --every."
    else:
        when = every if isinstance(every, str) else f"every {duration(every)}"
        yield f"  {runs:,.1f} such runs a month ({when}) and the storage: ${spider['dollars_a_month']:,.2f}."
    if spider["run"] == 1 and every:
        yield "  A first run costs the most; later ones write only what changed."


def _table(bill: Record) -> Iterator[str]:
    for each in bill["items"]:
        amount = f"{each['amount']:,.{0 if each['amount'] >= 100 or each['amount'] % 1 == 0 else 3}f}"
        yield f"    {amount:>13}  {each['item']:<28}{_money(each['dollars'])}   at {_price(each)}"
    yield f"    {'':13}  {'total':<28}{_money(bill['dollars'])}"


def _money(amount: float) -> str:
    return f"${amount:,.4f}".rjust(12)


def _price(item: Mapping[str, Any]) -> str:
    per = {1: "each", 1024: "a GB", 1e6: "a million"}[item["per"]]
    return f"${item['price']:.{2 if round(item['price'], 2) == item['price'] else 3}f} {per}"
