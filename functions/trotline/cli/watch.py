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
from trotline.engine import browser_needs, loader
from trotline.engine.context import Alert
from trotline.engine.wording import iso, printable
from trotline.local import passwords, targets
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.store import LocalStore


def watch(options: Options) -> int:
    known = targets.known_in(options.data)
    chosen = [targets.resolve(text, known) for text in options.targets] or targets.in_folder()
    given = {"every": options.every} if options.every else {}
    for target in chosen:
        target.spider = loader.configure(target.spider, given)
    idle = [target.name for target in chosen if target.spider.every is None]
    if len(idle) == len(chosen) or (idle and options.targets):
        what = (
            f"{', '.join(idle)} has no `every`; set it, or give --every" if idle else "there is no spider in ./spiders"
        )
        raise TrotlineError(f"nothing to watch: {what}")
    chosen = [target for target in chosen if target.name not in idle]
    runner, out = Runner(LocalStore(Path(options.data)), Spiders(chosen, note, given)), sys.stdout
    engine = runner.engine
    engine.title, engine.where = (
        f"Store {options.backend.title}",
        options.backend.hint().removeprefix("trotline").strip(),
    )

    def show(record: dict[str, Any], text: str) -> None:
        print(json.dumps(record) if options.json else f"{iso(time.time())} {text}", file=out, flush=True)

    def on_alert(alert: Alert) -> None:
        show({"alert": alert.subject, "text": alert.text}, f"ALERT {alert.subject}\n{alert.text}\n")

    def on_event(run: dict[str, Any]) -> None:
        counts = {what: sum(each[what] for each in run["entities"].values()) for what in ("new", "changed", "gone")}
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        show(run, printable(f"{run['spider']}: run {run['run']} is {run['state']}; {changes}"))

    runner.delivery.on_alert, runner.delivery.on_event = on_alert, on_event
    with runner, redirect_stdout(sys.stderr):
        for target in chosen:
            runner.hold(target.name)
            browser_needs.require(engine, loader.configure(target.spider, target.options))
        for target in chosen:
            passwords.keep(engine.data, target.name, target.userinfo)
            announce_target(target, target.options, note)
        note(
            f"Watching {', '.join(f'{target.name} (every {target.spider.every})' for target in chosen)}. Ctrl-C stops."
        )
        runner.watch()
