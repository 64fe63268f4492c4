"""`watch`: the schedule, on a laptop."""

import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.backends.local.runs import announce_target
from trotline.cli.arguments import Options
from trotline.cli.output import note
from trotline.engine.core import browser_needs
from trotline.engine.core.loaded_spider import configure
from trotline.engine.core.ports import Alert, Notifier
from trotline.engine.util.text import few_of, iso, printable
from trotline.local import passwords, targets
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.store import LocalStore


def watch(options: Options) -> int:
    known = targets.known_in(options.data)
    chosen = [each for text in options.targets for each in targets.resolve_all(text, known)] or targets.in_folder()
    given = {"every": options.every} if options.every else {}
    for target in chosen:
        target.spider = configure(target.spider, given)
    idle = [target.name for target in chosen if target.spider.every is None]
    if len(idle) == len(chosen) or (idle and options.targets):
        what = f"{few_of(idle)} has no `every`; set it, or give --every" if idle else "there is no spider in ./spiders"
        raise TrotlineError(f"nothing to watch: {what}")
    chosen = [target for target in chosen if target.name not in idle]
    runner = Runner(LocalStore(Path(options.data)), Spiders(chosen, note, given), _Printer(options))
    engine = runner.engine
    with runner, redirect_stdout(sys.stderr):
        for target in chosen:
            runner.lock(target.name)
            browser_needs.require(engine, configure(target.spider, target.options))
        for target in chosen:
            passwords.keep(engine.data, target.name, target.userinfo)
            announce_target(target, target.options, note)
        note(f"Watching {few_of([f'{target.name} (every {target.spider.every})' for target in chosen])}. Ctrl-C stops.")
        runner.watch(note)


class _Printer(Notifier):
    """Prints alerts and the ends of runs."""

    def __init__(self, options: Options) -> None:
        super().__init__(f"Store {options.backend.title}", options.backend.hint().removeprefix("trotline").strip())
        self._as_json, self._out = options.json, sys.stdout

    def alert(self, alert: Alert) -> None:
        self._show({"alert": alert.subject, "text": alert.text}, f"ALERT {alert.subject}\n{alert.text}\n")

    def publish(self, event: dict[str, Any]) -> None:
        counts = {what: sum(each[what] for each in event["entities"].values()) for what in ("new", "changed", "gone")}
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        if event["state"] == "suspect" and event["run"] > 1 and not any(counts.values()):
            changes = "its changes are held"
        self._show(event, printable(f"{event['spider']}: run {event['run']} is {event['state']}; {changes}"))

    def _show(self, record: dict[str, Any], text: str) -> None:
        print(json.dumps(record) if self._as_json else f"{iso(time.time())} {text}", file=self._out, flush=True)
