"""`python dying_driver.py STAGE N ARGUMENTS...` runs clustersel, and sends itself a SIGKILL at the
Nth file operation of that stage, or as the stage is about to issue its last receipt."""

import os
import signal
import sys

from shrunk import shrink

from clustersel.cli import main
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.receipts import Receipt

stage, countdown = sys.argv[1], int(sys.argv[2])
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
    global countdown
    if unfinished and event in ("open", "os.rename") and sys.argv[-1] in str(arguments[0]):
        countdown -= 1
        if countdown < 0:
            os.kill(os.getpid(), signal.SIGKILL)


if os.environ.get("SHRUNK"):
    shrink()
Dispatcher.submit, Receipt.issue = watched_submit, watched_issue
sys.addaudithook(on_event)
main(sys.argv[3:])
