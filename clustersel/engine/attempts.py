"""Running one job, wherever that is, and telling the driver how it went."""

import logging
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from clustersel.engine.plan import Job
from clustersel.engine.receipts import Receipt
from clustersel.engine.warnings import Message, listening, warnings_among
from clustersel.errors import ClusterselError

THIS_PROCESS = uuid.uuid4().hex


class Outcome(NamedTuple):
    value: Any = None
    failure: BaseException | None = None
    messages: Sequence[Message] = ()  # that the job logged in another process


class Ended(NamedTuple):
    stage: str
    label: str
    outcome: Outcome


def checkpointed(job: Job, receipt: Receipt, key: str) -> None:
    """Do a job and issue its receipt, unless a worker finished it just before it was lost."""
    began = time.perf_counter()
    if not (receipt.read().get("key") == key and receipt.holds()):
        receipt.path.unlink(missing_ok=True)
        with listening() as heard:
            files = list(job())
        seconds = round(time.perf_counter() - began, 4)
        receipt.issue(files, key=key, seconds=seconds, warnings=warnings_among(heard))


def attempt(job: Callable[[], Any], driver: str) -> Outcome:
    """A foreseen failure is returned, or Dask would log it with a traceback. So is what the job
    logs, if this is not the `driver`'s process."""
    if is_elsewhere := driver != THIS_PROCESS:
        logging.getLogger("clustersel").setLevel(logging.INFO)
    with listening() as heard:
        try:
            value, failure = job(), None
        except (ClusterselError, OSError) as error:
            value, failure = None, error
    return Outcome(value, failure, heard * is_elsewhere)
