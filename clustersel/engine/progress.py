"""Progress on standard error: live bars on a terminal, and occasional lines in a log."""

import sys
import time
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

_LOG_SECONDS = 30


def duration(seconds: float | None) -> str:
    """A time left, as hours:minutes:seconds. It is empty if the time is not known."""
    return "" if seconds is None else str(timedelta(seconds=round(seconds)))


@dataclass
class _Tally:
    total: int
    kept: int  # tasks that were done before this run began
    bar: Any
    ended: int = 0
    began: float = field(default_factory=time.monotonic)
    logged: float = field(default_factory=time.monotonic)


class Progress:
    """Follows the stages that are running. It shows nothing unless it is `shown`."""

    def __init__(self, shown: bool):
        self._shown, self._stages = shown, dict[str, _Tally]()
        self._bars: Any = None

    def begin(self, stage: str, kept: int, total: int) -> None:
        if self._shown and total > kept and sys.stderr.isatty() and self._bars is None:
            from rich import progress
            from rich.console import Console

            bar = progress.BarColumn(), progress.MofNCompleteColumn()
            columns = "{task.description:<24}", *bar, progress.TimeRemainingColumn(), "left"
            self._bars = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self._bars.start()
        bar = self._bars and self._bars.add_task(stage, total=total, completed=kept)
        self._stages[stage] = _Tally(total, kept, bar)

    def advance(self, stage: str) -> None:
        tally, now = self._stages[stage], time.monotonic()
        tally.ended += 1
        if tally.bar is not None:
            self._bars.advance(tally.bar)
        elif self._shown and now > tally.logged + _LOG_SECONDS:
            done, tally.logged = tally.kept + tally.ended, now
            left = (now - tally.began) / tally.ended * (tally.total - done)
            print(f"{stage:<24} {done}/{tally.total}, {duration(left)} left", file=sys.stderr)

    def end(self, stage: str) -> None:
        tally = self._stages.pop(stage)
        if tally.bar is not None:
            self._bars.remove_task(tally.bar)
        if self._shown and tally.total:
            kept = f" ({tally.kept} from checkpoints)" if tally.kept else ""
            count, seconds = f"{tally.total}/{tally.total}", time.monotonic() - tally.began
            print(f"{stage:<24} {count} in {seconds:.1f} s{kept}", file=sys.stderr)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()
