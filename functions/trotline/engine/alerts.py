"""What the operator is told. An alert is stored with the change that caused it, and sent from there."""

from trotline.engine.context import Engine
from trotline.engine.rows import FAULTS, Alert, Host, Run
from trotline.engine.wording import ending_lines, iso, outcomes_text, printable, problem_lines

_SENDER_PRESUMED_DEAD = 50


def paused(run: Run, name: str, host: Host, where: str) -> Alert:
    lines = [
        f"Run {run.number} of {run.spider} is waiting for {name}: {host.reason}.",
        f"Nothing is lost. The host is tried again at {iso(host.paused_until)}, and the run then goes on by itself.",
        "",
        f"To try at once: trotline crawl {run.spider} {where}",
    ]
    return _alert(f"{run.spider} is paused", lines)


def ended(run: Run, where: str) -> list[Alert]:
    """One digest for a run that did not get everything; none for one that did."""
    if run.verdict != "incomplete":
        return []
    faults = [line for problem in run.tally.problems if problem.outcome in FAULTS for line in problem_lines(problem)]
    lines = [f"Run {run.number} of {run.spider} is incomplete: {outcomes_text(run)}.", *ending_lines(run)]
    if faults:
        lines += ["", *faults, ""]
        lines.append(f"To list them all: trotline errors {run.spider} {where}")
        lines.append(f"To try them again: trotline retry {run.spider} {where}")
    return [_alert(f"{run.spider} is incomplete", lines)]


def send(engine: Engine, run: Run) -> None:
    """Send the run's waiting alerts. One worker takes that on, so that two which meet here do not both send."""
    now = engine.clock.now()

    def take_on(current: Run | None) -> Run | None:
        if current is None or not current.alerts or now - current.sending < _SENDER_PRESUMED_DEAD:
            return None
        current.sending = now
        return current

    def strike_off(current: Run | None) -> Run | None:
        if current and taken:
            current.alerts, current.sending = [alert for alert in current.alerts if alert not in taken.alerts], 0
        return current

    if taken := engine.data.agenda.update(run.spider, take_on):
        for alert in taken.alerts:
            engine.delivery.alert(alert)
        engine.data.agenda.update(run.spider, strike_off)


def _alert(subject: str, lines: list[str]) -> Alert:
    return Alert(subject, "\n".join(printable(line.rstrip()) for line in lines))
