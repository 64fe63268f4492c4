"""The queue within one process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trotline.engine.core.context import RunContext
from trotline.engine.model.jobs import DeadLetter, HostQueue
from trotline.engine.pipeline.triage import triage


@dataclass
class InProcess:
    on_offer: Callable[[HostQueue], object] = lambda _: None

    def offer(self, context: RunContext, host_queue: HostQueue) -> None:
        self.on_offer(host_queue)

    def dead_letters(self, context: RunContext, letters: Sequence[DeadLetter]) -> None:
        # At once, and so within the batch's transaction: no kill can leave a job parked.
        for letter in letters:
            self.on_offer(triage(context, letter))
