"""Progress on standard error: a live bar on a terminal, and occasional lines in a log."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")

_LOG_SECONDS = 30


def track(finishing: Iterable[Item], stage: str, done: int, total: int) -> Iterator[Item]:
    """Pass on the partitions as they finish. `done` of the `total` were finished before."""
    console = Console(stderr=True, highlight=False, markup=False)
    columns = (
        TextColumn("{task.description:<24}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    began = logged = time.monotonic()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(stage, total=total, completed=done)
        for count, item in enumerate(finishing, 1):
            yield item
            bar.advance(task)
            if not console.is_terminal and (now := time.monotonic()) > logged + _LOG_SECONDS:
                left = timedelta(seconds=round((now - began) / count * (total - done - count)))
                console.print(f"{stage:<24} {done + count}/{total}, {left} left")
                logged = now
    kept = f" ({done} from checkpoints)" if done else ""
    console.print(f"{stage:<24} {total}/{total} in {time.monotonic() - began:.1f} s{kept}")
