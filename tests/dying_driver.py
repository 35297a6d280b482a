"""`python dying_driver.py STAGE N ARGUMENTS...` runs clustersel, and sends itself a SIGKILL at the
Nth file operation of that stage, or as the stage is about to issue its last receipt."""

import os
import signal
import sys

from clustersel.cli import main
from clustersel.engine.receipts import Receipts
from clustersel.engine.run import Run

stage, countdown = sys.argv[1], int(sys.argv[2])
unfinished = []
begin, issue = Run._begin, Receipts.issue


def watched_begin(run, receipts, partitions):
    pending = begin(run, receipts, partitions)
    if receipts.stage == stage:
        unfinished.extend(pending)
    return pending


def watched_issue(receipts, *arguments):
    if receipts.stage == stage:
        unfinished.pop()
        if not unfinished:
            os.kill(os.getpid(), signal.SIGKILL)
    issue(receipts, *arguments)


def on_event(event, arguments):
    global countdown
    if unfinished and event in ("open", "os.rename") and sys.argv[-1] in str(arguments[0]):
        countdown -= 1
        if countdown < 0:
            os.kill(os.getpid(), signal.SIGKILL)


Run._begin, Receipts.issue = watched_begin, watched_issue
sys.addaudithook(on_event)
main(sys.argv[3:])
