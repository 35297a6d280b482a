"""The driver, which finds what is missing or damaged in a plan's stages and has it done."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from clustersel.engine.attempts import checkpointed
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.keys import Keys
from clustersel.engine.plan import Plan, Stage, Task
from clustersel.engine.progress import Progress
from clustersel.engine.receipts import SCRATCH, Receipt, receipts_of
from clustersel.engine.record import Record

_STAMP_READERS = 8  # threads; a network file system answers several questions at once
_RECEIPTS_AT_ONCE = 256  # for one of those threads
_VERIFIED_BYTES = 1 << 27  # by one task


class Driver:
    def __init__(self, plan: Plan, record: Record, keys: Keys, dispatcher: Dispatcher):
        self._plan, self._record, self._keys, self._dispatcher = plan, record, keys, dispatcher
        self._folder = plan.folder
        self._progress = Progress(plan.request.progress)
        self._whole: set[str] = set()  # stages with nothing left to do
        self._read: set[str] = set()  # stages whose files, scratch too, a stage to be run will read
        self._sound: dict[str, set[str]] = {}  # the labels of each stage's receipts that hold

    def run(self) -> None:
        """Start each stage once those that it reads are done, and while there is room for it."""
        self._survey()
        waiting, done, running = list(self._plan.stages), set[str](), dict[str, int]()
        with closing(self._progress):
            while waiting or running:
                ready = [stage for stage in waiting if done.issuperset(stage.after)]
                if ready and (not running or self._dispatcher.has_room):
                    waiting.remove(stage := ready[0])
                    alone = not running and (len(ready) == 1 or self._plan.request.threads == 1)
                    name, running[stage.name] = stage.name, self._begin(stage, alone)
                else:
                    name = self._dispatcher.wait().stage
                    running[name] -= 1
                    self._progress.advance(name)
                if not running[name]:
                    del running[name]
                    done.add(name)
                    self._end(name, done)

    def _survey(self) -> None:
        """Find the stages that are whole. It goes backward, since a stage's scratch files count
        only while a later stage has still to read them."""
        for stage in reversed(self._plan.stages):
            name, receipts = stage.name, receipts_of(self._folder, stage.name)
            sound = find_sound(receipts, name in self._read, self._plan, self._dispatcher)
            self._sound[name] = {receipt.label for receipt in sound}
            is_current = self._record.keys.get(name) == self._keys.of_stages[name]
            if is_current and len(sound) == self._record.stages[name]:
                self._whole.add(name)
            else:
                self._read.update(stage.after)

    def _begin(self, stage: Stage, alone: bool) -> int:
        """Submit the stage's tasks that are not done, and return how many those are."""
        name = stage.name
        if name in self._whole:
            self._progress.begin(name, self._record.stages[name], self._record.stages[name])
            return 0
        tasks = [
            own if isinstance(own, Task) else Task(own, str(number), ())
            for number, own in enumerate(stage.tasks())
        ]
        keys = {task.label: self._keys.of_task(stage, task) for task in tasks}
        for receipt in receipts_of(self._folder, name):
            if receipt.read().get("key") != keys.get(receipt.label):
                receipt.withdraw()
                self._sound[name].discard(receipt.label)
            elif receipt.label not in self._sound[name]:
                receipt.path.unlink()

        record = self._record
        record.stages[name] = len(tasks)
        record.keys[name], record.options[name] = (
            self._keys.of_stages[name],
            self._keys.options[name],
        )
        record.save(self._folder)
        jobs = {
            task.label: partial(
                checkpointed, task.job, Receipt(self._folder, name, task.label), keys[task.label]
            )
            for task in tasks
            if task.label not in self._sound[name]
        }
        self._progress.begin(name, len(tasks) - len(jobs), len(tasks))
        if jobs:
            self._dispatcher.submit(name, jobs, stage.light, alone)
        return len(jobs)

    def _end(self, name: str, done: set[str]) -> None:
        """Free the scratch that no stage has still to read."""
        self._progress.end(name)
        stages = self._plan.stages
        (ended,) = (stage for stage in stages if stage.name == name)
        for own in (name, *ended.after):
            if all(stage.name in done for stage in stages if own in stage.after):
                shutil.rmtree(self._folder / SCRATCH / own, ignore_errors=True)
        if ended.then:
            ended.then()


def find_sound(
    receipts: Sequence[Receipt], scratch: bool, plan: Plan, dispatcher: Dispatcher
) -> list[Receipt]:
    """The receipts whose files are whole. Without `scratch`, only their lasting files count.

    The driver looks only at stamps. The files that were touched are read by tasks.
    """
    thorough = plan.request.verify

    def look(first: int) -> list[int | None]:
        some = receipts[first : first + _RECEIPTS_AT_ONCE]
        return [receipt.doubtful_bytes(scratch, thorough) for receipt in some]

    with ThreadPoolExecutor(_STAMP_READERS) as pool:
        looks = pool.map(look, range(0, len(receipts), _RECEIPTS_AT_ONCE))
        sizes = dict(zip(receipts, (size for some in looks for size in some), strict=True))
    batches: dict[int, list[Receipt]] = {}
    total = 0
    for receipt, size in sizes.items():
        if size:
            batches.setdefault(total // _VERIFIED_BYTES, []).append(receipt)
            total += size
    jobs = [partial(_those_that_hold, batch, scratch, thorough) for batch in batches.values()]
    verified = [receipt for some in dispatcher.gather("verify", jobs, total) for receipt in some]
    return [receipt for receipt, size in sizes.items() if size == 0] + verified


def _those_that_hold(receipts: list[Receipt], scratch: bool, thorough: bool) -> list[Receipt]:
    return [receipt for receipt in receipts if receipt.holds(scratch, thorough)]
