"""The `prune` and `forget` commands."""

import sys
from collections.abc import Iterator

from trotline.authoring import settings
from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options
from trotline.cli.moving import resumable
from trotline.cli.output import duration, note, say, say_json
from trotline.engine.core.ports import Clock
from trotline.engine.model.runs import Run
from trotline.engine.operations import forgetting, pruning
from trotline.engine.operations.holding import settling_time
from trotline.engine.query.records import Record
from trotline.engine.util.text import counted, size_text

_NOUNS = {
    "runs": ("run record", "run records"),
    "videos": ("video", "videos"),
    "files": ("file", "files"),
    "pages": ("page that is no more", "pages that are no more"),
    "gone entities": ("gone entity", "gone entities"),
    "histories": ("entity's earlier values", "entities' earlier values"),
}


def prune(options: Options) -> int:
    backend, clock = options.backend, Clock()
    try:
        age = settings.age(options.older_than)
    except ValueError as error:
        raise TrotlineError(f"--older-than {error}") from None
    spider = backend.reader.choose(options.spider)
    with backend.alone(spider):
        data, run = backend.reader.data, backend.reader.run(spider)

        def carry_out(*, dry_run: bool) -> Record:
            how = {"history": options.history, "dry_run": dry_run, "is_shared": backend.is_stack}
            return pruning.prune(data, run, age, clock, **how)

        if options.dry_run or not options.yes:
            result = carry_out(dry_run=True)
        if not (options.dry_run or options.yes) and (result["deleted"] or result["bytes"]):
            _ask("prune", *_pruned_lines(result))
        if not options.dry_run:
            _announce_wait(options, run, clock)
            with resumable():
                result = carry_out(dry_run=False)
    if options.json:
        say_json(result)
        return 0
    say(*_pruned_lines(result))
    if backend.is_stack and result["bytes"]:
        say("The bucket keeps, and bills, what is deleted for 35 more days, as do the table's backups.")
    return 0


def forget(options: Options) -> int:
    backend, clock, data = options.backend, Clock(), options.backend.reader.data
    spider = options.spider if data.current_runs.get(options.spider or "-") else backend.reader.choose(options.spider)
    with backend.alone(spider):
        run = data.current_runs.get_many([spider])[spider]
        _announce_wait(options, run, clock)

        def confirm(plan: Record) -> None:
            if not options.yes:
                _ask("forget", *_forgotten_lines(plan, "This would erase"))

        how = {"person": options.person, "dry_run": options.dry_run, "is_shared": backend.is_stack}
        with resumable():
            result = forgetting.forget(data, run, options.type, options.key, clock, confirm=confirm, **how)
    if not options.dry_run:
        backend.edited(spider, note)
    result |= {"dry_run": options.dry_run, "backups": _backups(options, spider)}
    if options.json:
        say_json(result)
    else:
        say(*_forgotten_lines(result, "This would erase" if options.dry_run else "Erased"), *result["backups"])
    return 0


def _pruned_lines(result: Record) -> list[str]:
    spider, before, freed = result["spider"], result["before"], result["bytes"]
    if not (result["deleted"] or freed):
        return [f"{spider} has nothing to prune from before {before}."]
    verb = f"Pruning {spider} would free" if result["dry_run"] else f"Pruning {spider} freed"
    kinds = ", ".join(f"{kind} {size_text(size)}" for kind, size in freed.items())
    return [
        f"{verb} {size_text(sum(freed.values()))} from before {before}" + (f" ({kinds})." if kinds else "."),
        *(f"  {count:,} {_NOUNS[what][count != 1]}" for what, count in result["deleted"].items()),
    ]


def _forgotten_lines(result: Record, verb: str) -> Iterator[str]:
    erased, remains = result["erased"], result["remains"]
    yield f"{verb} from {result['spider']}:"
    yield "  " + ", ".join(f"{count:,} {kind}" for kind, count in erased["entities"].items()) + ", with their history"
    yield f"  {counted(erased['responses'], 'archived response')}; the other entities on those pages stay"
    if erased["files"]:
        yield f"  {counted(erased['files'], 'file')}"
    if erased["videos"]:
        yield f"  all of its videos ({erased['videos']:,}), since they cannot be searched"
    if result["mended"]:
        yield f"  the references in {_entities(result['mended'])} of other people"
    yield "What stays:"
    yield "  their keys and their pages' URLs, which keep them out of later runs and tell the change feed"
    if remains["referring"]:
        yield f"  references to it in {_entities(remains['referring'])}; to erase those too, add --person"
    if remains["same_text"]:
        yield f"  {_entities(remains['same_text'])} with some of the same text, such as a name or a quotation"
    if remains["common_text"]:
        yield f"  {counted(remains['common_text'], 'archived response')} with a text of theirs that most pages have"
    if remains.get("shared_files"):
        yield f"  {counted(remains['shared_files'], 'file')} that other spiders have"
    if remains.get("in_log"):
        yield "  old rows in trotline.db and its log, until the program that is reading the store has closed it"


def _entities(count: int) -> str:
    return f"{count:,} {'entity' if count == 1 else 'entities'}"


def _backups(options: Options, spider: str) -> list[str]:
    copy = options.backend.hint("copy", spider, "--to", "DIR")
    lines = [f"Earlier exports and backups still have all of it. To bring a copy up to date: {copy}"]
    if options.backend.reader.data.deliveries.get(spider):
        lines.append("Its destinations are told to delete it. Files and messages that were sent earlier still have it.")
    if options.backend.is_stack:
        lines.append("The table's point-in-time recovery and the bucket's old versions have it for 35 more days.")
    return lines


def _announce_wait(options: Options, run: Run, clock: Clock) -> None:
    if options.backend.is_stack and not options.dry_run and (wait := settling_time(run, clock.now())):
        note(f"Waiting {duration(wait)} for the last workers of run {run.number} to end")


def _ask(command: str, *lines: str) -> None:
    for line in lines:
        note(line)
    if not sys.stdin.isatty():
        raise TrotlineError(f"there is no terminal to ask on, so nothing was deleted. To {command}, add --yes")
    print("This cannot be undone. Type yes to go on: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TrotlineError("nothing was deleted")
