"""Progress on standard error: a live bar on a terminal, and occasional lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LOG_SECONDS = 30


@contextmanager
def track(stage: str, done: int, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call as each partition ends. `done` of the `total` ended before."""
    began = time.monotonic()
    with (_bar if sys.stderr.isatty() else _lines)(f"{stage:<24}", done, total) as advance:
        yield advance
    kept = f" ({done} from checkpoints)" if done else ""
    print(f"{stage:<24} {total}/{total} in {time.monotonic() - began:.1f} s{kept}", file=sys.stderr)


@contextmanager
def _bar(label: str, done: int, total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda: bar.advance(task)


@contextmanager
def _lines(label: str, done: int, total: int) -> Iterator[Callable[[], None]]:
    began = logged = time.monotonic()
    count = 0

    def advance() -> None:
        nonlocal count, logged
        count += 1
        if (now := time.monotonic()) > logged + _LOG_SECONDS:
            left = timedelta(seconds=round((now - began) / count * (total - done - count)))
            print(f"{label} {done + count}/{total}, {left} left", file=sys.stderr)
            logged = now

    yield advance
