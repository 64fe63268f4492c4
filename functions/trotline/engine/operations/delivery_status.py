"""How each of a spider's destinations stands, as a record for people and programs."""

from trotline.engine.model.deliveries import Delivery, Progress
from trotline.engine.model.runs import Run
from trotline.engine.operations.deliveries import active, is_behind, is_unproven
from trotline.engine.query.records import Record
from trotline.engine.storage.data import Data
from trotline.engine.storage.points import cursor_of
from trotline.engine.util.text import counted, iso


def destinations_of(data: Data, run: Run) -> list[Record]:
    return [_described(data, run, id, row) for id, row in active(data.deliveries.get(run.spider)).items()]


def line_about(destination: Record) -> str:
    """Return one of the records of `destinations_of` in words."""
    is_alerts, state = destination["sends"] == "alerts", destination["state"]
    if state == "failing":
        state = f"failing since {destination['failing_since']}: {destination['error']}"
    elif state == "sending":
        state += f", {counted(destination['under_way'], 'change')} so far"
    elif state == "held":
        state += ", since the first run is suspect"
    elif last := destination["last_sent"]:
        state += f"; last sent {counted(last['count'], 'alert' if is_alerts else 'change')} at {last['at']}"
    return f"{'alerts' if is_alerts else 'delivers'} to {destination['destination']}: {state}"


def _described(data: Data, run: Run, id: str, row: Delivery) -> Record:
    progress, failure = row.progress or Progress(), row.failure
    if failure:
        state = "failing"
    elif is_behind(data, run, row):
        state = "sending" if progress.transfer else "behind"
    else:
        state = "held" if not (row.for_alerts or progress.load) and is_unproven(data, run) else "up to date"
    return {
        "id": id,
        "destination": row.label,
        "sends": "alerts" if row.for_alerts else "changes",
        "state": state,
        "cursor": None if row.for_alerts else cursor_of(run.spider, progress.cursor),
        "under_way": progress.transfer.changes if progress.transfer else 0,
        "last_sent": {"count": progress.sent, "at": iso(progress.sent_at)} if progress.sent_at else None,
        "error": failure and failure.error,
        "failing_since": failure and iso(failure.since),
        "next_try": iso(failure.retry_at) if failure and failure.retry_at else None,
    }
