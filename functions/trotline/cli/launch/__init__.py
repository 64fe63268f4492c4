"""`deploy`: check that it can work, deploy with the CDK, try the live stack, and report."""

import os
import time
from argparse import Namespace
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.aws import account, smoke_check
from trotline.aws.stack import NoStack, Stack, explained, session_in
from trotline.aws.topics import publish_alert
from trotline.cli.launch.report import Report, changes_between, resources_of, schedule_of
from trotline.cli.launch.source import checked_out
from trotline.cli.launch.toolkit import Plan, Toolkit
from trotline.cli.output import note, say, say_json
from trotline.engine.core.ports import Alert

Listing = dict[str, dict[str, Any]]


def deploy(options: Namespace) -> int:
    if not options.smoke_timeout > 0:
        raise TrotlineError("--smoke-timeout takes a number of seconds above 0")
    with TemporaryDirectory(prefix="trotline-") as scratch, checked_out(options.ref, Path(scratch)) as source:
        toolkit = Toolkit()
        with explained():
            number = account.check_credentials(session_in())
        note(f"Building {source.build}")
        context = {"trotline:build": source.build} | ({"trotline:name": options.stack} if options.stack else {})
        plan = toolkit.synthesize(source.folder, Path(scratch, "assembly"), context, options.stack)

        with explained(plan.name):
            session = session_in(plan.region)
            old = _existing(plan)
            if plan.bootstrap:
                account.check_bootstrap(session, number, *plan.bootstrap)
            report = Report(plan.name, number, session.region_name, source.build)
            report.previous_build = old.outputs.get("TrotlineBuild") if old else None
            resources = resources_of(account.template_of(old)) if old else {}
            spiders = _spiders_before(old)
        started = datetime.now(UTC)
        report.deployed = toolkit.deploy(source.folder, plan, ask=_has_a_person() and not options.yes)

    stack = old
    try:
        with explained(plan.name):
            if not report.deployed:
                report.failure = "the CDK could not deploy the stack; its output says why"
                report.failure = (old and account.first_failure(old, started)) or report.failure
            else:
                report.resource_changes = changes_between(resources, resources_of(plan.template))
                stack = Stack(plan.name, plan.region)
                _examine(stack, report, spiders, options.smoke_timeout)
    except TrotlineError as error:
        report.failure = report.failure or str(error)
    _tell(options, stack, report)
    return 1 if report.failure else 0


def _has_a_person() -> bool:
    return os.isatty(0) and os.isatty(2) and not os.environ.get("CI")


def _existing(plan: Plan) -> Stack | None:
    """Return the stack that the plan would update, if there is one.

    Data of another format is refused here, before the functions that could not read it are deployed.
    """
    try:
        return Stack(plan.name, plan.region)
    except NoStack:
        return None


def _spiders_before(old: Stack | None) -> Listing | None:
    try:
        listing: Listing = old.command("list", "")["spiders"] if old else {}
    except TrotlineError:
        return None  # its functions are broken, which this deploy may be about to mend
    return listing


def _examine(stack: Stack, report: Report, before: Listing | None, patience: float) -> None:
    report.subscribers = account.subscribers(stack)
    after: Listing = stack.command("list", "")["spiders"]
    report.spiders = {name: schedule_of(listed, time.time()) for name, listed in after.items()}
    if before is not None:
        old, new = ({name: listed["source"] for name, listed in each.items()} for each in (before, after))
        report.spider_changes = changes_between(old, new)
    missing = stack.command("missing logins", "")
    report.missing_secrets, report.unset_secrets = missing["spiders"], missing.get("secrets", [])
    note("Running the smoke test")
    smoke_check.check(stack, patience)
    report.smoke_passed = True


def _tell(options: Namespace, stack: Stack | None, report: Report) -> None:
    """Send the report to the stack's alerts, and print it.

    A stack whose first deploy failed has no topic to send to.
    """
    try:
        with explained(report.stack):
            if stack:
                alert = Alert(f"{report.outcome}: {report.build}", "\n".join(report.lines()))
                publish_alert(stack.session.client("sns"), stack.outputs["TrotlineAlerts"], stack.name, alert)
    except TrotlineError as error:
        report.failure = f"{f'{report.failure}; and ' if report.failure else ''}this report could not be sent: {error}"
    if options.json:
        say_json(asdict(report))
    else:
        say(*report.lines())
