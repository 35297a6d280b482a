"""A finished run's recorded tasks, played again on any number of imagined workers."""

import heapq
from collections import deque
from dataclasses import replace

from clustersel.engine.plan import Stage
from clustersel.engine.receipts import receipts_of
from clustersel.engine.record import Record
from clustersel.runs.requests import Resumption, as_request, plan_of


class Replay:
    def __init__(self, run):
        self.stages = plan_of(as_request(Resumption(run))).stages
        self.receipts = {
            stage.name: [own.read() for own in sorted(receipts_of(run, stage.name), key=_in_order)]
            for stage in self.stages
        }
        self.seconds = {name: [x["seconds"] for x in own] for name, own in self.receipts.items()}
        record = Record.load(run)
        self.driver = record.driver_seconds
        self.seconds, self.receipts["hash"] = {"hash": record.hash_seconds} | self.seconds, []
        self.stages = [
            Stage("hash", list),
            *(replace(x, after=["hash", *x.after]) for x in self.stages),
        ]

    @property
    def total(self):
        return self.driver + sum(map(sum, self.seconds.values()))

    def on(self, workers):
        """The time from start to end. None of the driver's own work overlaps a task.

        As on a cluster, a stage starts once those that it reads are done, and a free worker takes
        a task of the started stage that has the fewest.
        """
        waiting, queues, running, left, now = list(self.stages), {}, [], {}, 0.0
        while waiting or any(left.values()):
            done = {name for name, count in left.items() if not count}
            if stage := next((own for own in waiting if done.issuperset(own.after)), None):
                waiting.remove(stage)
                queues[stage.name] = deque(self.seconds[stage.name])
                left[stage.name] = len(queues[stage.name])
                continue
            for name in sorted(queues, key=lambda name: len(self.seconds[name])):
                while queues[name] and len(running) < workers:
                    heapq.heappush(running, (now + queues[name].popleft(), name))
            now, name = heapq.heappop(running)
            left[name] -= 1
        return self.driver + now

    def print_stages(self):
        for name, seconds in self.seconds.items():
            marks = [mark for own in self.receipts[name] for mark in own["files"].values()]
            if seconds:
                print(
                    f"{name:<20}{len(seconds):>5} tasks {sum(seconds):7.1f} s, longest "
                    f"{max(seconds):5.2f}, {len(marks):>5} files, "
                    f"{sum(int(mark.split(':')[0]) for mark in marks) / 1e6:6.0f} MB"
                )


def _in_order(receipt):
    return [int(number) for number in receipt.label.split("-")]
