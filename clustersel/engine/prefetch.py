"""More than one core for a task that reads a single stream."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # a stream cannot feed more


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """As `map`, with other threads at work on a few items while the next are read."""
    if (threads := min(threads, _MOST_THREADS)) < 2:
        yield from map(function, items)
        return
    started: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > threads:
                yield started.popleft().result()
        yield from (future.result() for future in started)
