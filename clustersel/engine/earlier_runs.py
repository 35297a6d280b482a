"""What becomes of the run that a folder holds, when a request is made there again.

The same request goes on from the checkpoints. A finished run is never replaced. An unfinished one
may be mended, and then only the stages that depend on the change are redone.
"""

import itertools
import logging
from pathlib import Path

from clustersel import __version__
from clustersel.engine.clusters.jobs import JOBS
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.driver import find_sound
from clustersel.engine.keys import Keys
from clustersel.engine.plan import Plan
from clustersel.engine.receipts import CHECKPOINTS, SCRATCH, WORK, receipts_of, write_json
from clustersel.engine.record import OBJECTS, RECORD, Record
from clustersel.engine.warnings import WARNINGS
from clustersel.errors import InputError
from clustersel.store.provenance import FORMAT_VERSION

log = logging.getLogger("clustersel")


def is_outdated(earlier: Record) -> bool:
    """Whether the run's format is an older one, whose checkpoints this version cannot build on."""
    return earlier.format_version < FORMAT_VERSION


def refuse_to_replace_finished(folder: Path, record: Record, earlier: Record) -> None:
    """Refuse a request that differs from a finished run's, or that is of another command."""
    changes = record.changes_from(earlier)
    if changes and (earlier.finished or earlier.command != record.command):
        raise _another_run(folder, changes)


def take_up(
    plan: Plan, record: Record, earlier: Record, keys: Keys, dispatcher: Dispatcher
) -> bool:
    """Give `record` the earlier run's progress, as far as that still counts.

    Returns False if the folder holds another version's finished run, which is left as it is.
    """
    folder, changes = plan.folder, record.changes_from(earlier)
    refuse_to_replace_finished(folder, record, earlier)
    stale = [name for name, key in earlier.keys.items() if keys.of_stages.get(name, key) != key]
    if changes:  # a stage that the new plan lacks must not leave its files behind
        stale += [name for name in earlier.stages if name not in keys.of_stages]
    is_mended = earlier.rejected or _has_only_edited_files(record, earlier)
    if changes and not is_mended and any(receipts_of(folder, name) for name in stale):
        raise _another_run(folder, changes)

    if is_outdated(earlier) or earlier.version != __version__ or (stale and earlier.finished):
        if earlier.finished and _is_whole(plan, earlier, dispatcher):
            return False
        _set_aside(plan, record)
        return True
    kept = [name for name in earlier.stages if name not in stale]
    record.stages = {name: earlier.stages[name] for name in kept}
    record.keys = {name: earlier.keys[name] for name in kept}
    record.options = {name: earlier.options[name] for name in kept}
    record.finished = earlier.finished
    if stale:
        _discard(plan, stale)
    return True


def _another_run(folder: Path, changes: list[str]) -> InputError:
    return InputError(
        f"{folder} holds another run: {'; '.join(changes)}. Choose another output folder, or "
        "repeat the first command to resume it."
    )


def _has_only_edited_files(record: Record, earlier: Record) -> bool:
    """Whether the command is the same. The run that read the old files can then never finish."""
    return record.arguments() == earlier.arguments()


def _is_whole(plan: Plan, earlier: Record, dispatcher: Dispatcher) -> bool:
    return all(
        len(find_sound(receipts_of(plan.folder, name), False, plan, dispatcher)) == count
        for name, count in earlier.stages.items()
        if name != "report"  # which `validate` writes anew
    )


def _discard(plan: Plan, stale: list[str]) -> None:
    """Remove what the stale stages wrote, also in tasks that never came to issue a receipt.

    A stage that divides its files keeps its receipts, since each has a key of its own.
    """
    folder, dividing = plan.folder, {stage.name for stage in plan.stages if stage.divides}
    for name in {*stale} - dividing:
        for receipt in receipts_of(folder, name):
            receipt.withdraw()
    kept = [own.read() for stage in plan.stages for own in receipts_of(folder, stage.name)]
    listed = {folder / name for receipt in kept for name in receipt.get("files", ())}
    for path in [*(folder / WORK).rglob("*"), *(folder / SCRATCH).rglob("*")]:
        if path.is_file() and path not in listed:
            path.unlink()
    warnings = (message for receipt in kept for message in receipt.get("warnings", ()))
    write_json(folder / WARNINGS, list(dict.fromkeys(warnings)))


def _set_aside(plan: Plan, record: Record) -> None:
    """Move another version's run into a subfolder, where it still opens, to make room for this one.

    Its record moves last, so that a kill on the way leaves a run that is set aside again.
    """
    folder = plan.folder
    for path in {Path(file["path"]) for file in record.fingerprints()}:
        if not path.exists():
            raise InputError(
                f"{folder} was begun by another version of clustersel, so it has to start again, "
                f"and {path} is gone. Put that back, or give {folder}'s store to a new run."
            )
    places = (folder / f"earlier-run{number}" for number in itertools.count(1))
    aside = next(place for place in places if not (place / RECORD).exists())
    (aside / CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    staying = (
        folder / RECORD,
        folder / JOBS,
        folder / OBJECTS,
        folder / CHECKPOINTS / "driver.lock",
    )
    moving = [folder / name for name in (*plan.products, "validation", "figures")]
    moving += [path for path in (folder / CHECKPOINTS).iterdir() if path not in staying]
    for path in filter(Path.exists, moving):
        path.rename(aside / path.relative_to(folder))
    Record.load(folder).save(aside)
    log.warning(
        "%s was begun by another version of clustersel, so it starts again. What it held is in %s.",
        folder,
        aside.name,
    )
