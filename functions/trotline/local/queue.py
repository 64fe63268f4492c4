"""The queue within one process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trotline.engine.context import Crawl
from trotline.engine.rows import Lane, Letter
from trotline.engine.triage import triage


@dataclass
class InProcess:
    on_offer: Callable[[Lane], object] = lambda _: None

    def offer(self, crawl: Crawl, lane: Lane) -> None:
        self.on_offer(lane)

    def dead_letters(self, crawl: Crawl, letters: Sequence[Letter]) -> None:
        # At once, and so within the batch's transaction: no kill can leave a job parked.
        for letter in letters:
            self.on_offer(triage(crawl, letter))
