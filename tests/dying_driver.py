"""Runs clustersel in a process that sends itself a SIGKILL in the middle of a stage."""

import multiprocessing
import os
import signal
import sys

from shrunk import shrink

from clustersel.cli import main
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.receipts import Receipt

# The tests kill a hundred drivers. Each is forked from a process that has done their imports.
_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload(
    ["clustersel.retention.plan", "clustersel.selection.plan", "dask.threaded", "zarr"]
)


def run_until_killed(stage, moment, *arguments):
    """Run a command whose last argument is its output, and give the exit code. It dies at file
    operation number `moment` of the stage, or as the stage is about to issue its last receipt."""
    given = stage, moment, list(map(str, arguments)), bool(os.environ.get("SHRUNK"))
    driver = _FORKING.Process(target=_drive, args=given)
    driver.start()
    driver.join()
    return driver.exitcode


def _drive(stage, countdown, command, is_shrunk):
    unfinished = []
    submit, issue = Dispatcher.submit, Receipt.issue

    def watched_submit(dispatcher, name, jobs, *arguments, **options):
        if name == stage:
            unfinished.extend(jobs)
        submit(dispatcher, name, jobs, *arguments, **options)

    def watched_issue(receipt, *arguments, **facts):
        if receipt.stage == stage:
            unfinished.pop()
            if not unfinished:
                os.kill(os.getpid(), signal.SIGKILL)
        issue(receipt, *arguments, **facts)

    def on_event(event, arguments):
        nonlocal countdown
        if unfinished and event in ("open", "os.rename") and command[-1] in str(arguments[0]):
            countdown -= 1
            if countdown < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    if is_shrunk:
        shrink()
    Dispatcher.submit, Receipt.issue = watched_submit, watched_issue
    sys.addaudithook(on_event)
    main(command)
