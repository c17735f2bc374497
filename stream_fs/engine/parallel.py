"""Train several selections on all cores."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from stream_fs.concurrency.signals import SignalDeferral
from stream_fs.concurrency.threads import map_in_parallel
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.engine.selection import Selection
from stream_fs.engine.trigger import Surges
from stream_fs.reviews import ReviewBatch

# A learner trains on this many steps at once, which keeps its weights in the CPU cache.
_MAX_BUFFERED_STEPS = 32

type Step = tuple[EncodedBatch, ReviewBatch]


class SelectionQueue:
    """Buffers counted steps, and then trains each selection on them in a job of its own.

    All jobs together can take seconds, so a signal stops them between jobs, and the rest stay
    queued. They must run before the table changes, and before the learners are read. The caller
    holds the engine's lock.
    """

    def __init__(self, selections: Sequence[Selection]) -> None:
        self._selections = selections
        self._steps: list[Step] = []
        self._jobs: deque[Callable[[], None]] = deque()

    def add_step(self, encoded: EncodedBatch, batch: ReviewBatch) -> None:
        if len(self._steps) == _MAX_BUFFERED_STEPS:
            self.submit_jobs(needs_refresh=False)
        self._steps.append((encoded, batch))

    def submit_jobs(self, needs_refresh: bool, surges: Surges | None = None) -> None:
        """Queue the training on the buffered steps and then a scheduled or triggered refresh."""
        self.run_jobs()
        with SignalDeferral():
            steps, self._steps = self._steps, []
            for selection in self._selections if steps or needs_refresh or surges else ():
                self._jobs.append(
                    partial(_train_selection, selection, steps, needs_refresh, surges)
                )

    def run_jobs(self) -> None:
        while self._jobs:
            with (deferral := SignalDeferral()):
                map_in_parallel(self._run_next_job, [deferral] * len(self._jobs))

    def flush(self) -> None:
        """Bring every learner up to date."""
        self.submit_jobs(needs_refresh=False)
        self.run_jobs()

    def _run_next_job(self, deferral: SignalDeferral) -> None:
        if not deferral.has_pending_signal:
            self._jobs.popleft()()


def _train_selection(
    selection: Selection, steps: list[Step], needs_refresh: bool, surges: Surges | None
) -> None:
    for learner in selection.get_all_learners():
        for step in steps:
            learner.update(*step)
    if needs_refresh:
        selection.tuner.refresh()
        selection.select_terms()
    elif surges is not None:
        selection.refresh_if_triggered(surges)
