"""The repair for a spider's latest run: finding it once, and applying the very one that was shown."""

import threading
from pathlib import Path

from trotline.authoring.errors import TrotlineError
from trotline.dashboard.memo import Memo
from trotline.dashboard.overview import version_of
from trotline.dashboard.places import Place
from trotline.engine.model.runs import Run
from trotline.engine.query.records import Record
from trotline.loading import loader
from trotline.local import mending, targets
from trotline.local.targets import Target
from trotline.repair.finding import find_repair
from trotline.repair.report import Repair


class Repairs:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._memo = Memo()
        self._writing = threading.Lock()

    def described(self, run: Run) -> Record:
        try:
            return self._found(run)[1].record()
        except TrotlineError as error:  # as when a stack's dashboard is started outside the project
            return {"changes": [], "left": [], "unavailable": str(error)}

    def apply(self, run: Run, id: str) -> Record:
        """Write the repair with this id, and reparse if the spider runs here."""
        with self._writing:
            target, repair = self._found(run)
            if not repair.changes or repair.id != id:
                raise TrotlineError("the spider or its run has changed since that repair was shown; look at it again")
            applied = mending.apply(self._place.data, target, repair)
        if reparses := repair.can_reparse and not self._place.is_stack:
            self._place.command("reparse", run.spider)
        return {"reparses": reparses, "hidden": repair.hidden, "test": applied.test and str(applied.test)}

    def _found(self, run: Run) -> tuple[Target, Repair]:
        target = targets.to_repair(run, is_local=not self._place.is_stack)
        version = version_of(run), target.path and loader.version_of(Path(target.path))
        return target, self._memo.get(
            run.spider, lambda: find_repair(self._place.data, run, target.spider), version=version
        )
