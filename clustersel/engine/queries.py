"""Questions to a finished run. Their tasks return small answers, and leave no checkpoints."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clustersel.engine.clusters.jobs import CANCELLED
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.lock import locking
from clustersel.engine.request import Workplace


@contextmanager
def querying(folder: Path, place: Workplace, is_locked: bool = False) -> Iterator[Dispatcher]:
    """Gives a dispatcher for the run in `folder`. On a cluster the run is held, since its folder
    records the jobs. Otherwise nothing is written, so the folder may be read-only."""
    with ExitStack() as stack:
        if place.is_distributed and not is_locked:
            stack.enter_context(locking(folder))
        if place.is_distributed:
            (folder / CANCELLED).unlink(missing_ok=True)  # which was meant for an earlier driver
        yield Dispatcher(folder, place, stack)
