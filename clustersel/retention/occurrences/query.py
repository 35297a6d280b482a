"""The occurrences of any motifs in a finished run."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clustersel.alignment.size import AlignmentSize
from clustersel.ancestry.history import History, change_chances, tallied_windows, tally_changes
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.queries import querying
from clustersel.engine.receipts import WORK
from clustersel.errors import InputError
from clustersel.formats.files import write_new
from clustersel.formats.table import format_table
from clustersel.jit import Floats, Records
from clustersel.retention.calibrated.partitions import Partitions
from clustersel.retention.catalogue import Composites
from clustersel.retention.occurrences.copies import Follower
from clustersel.retention.occurrences.files import Names
from clustersel.retention.occurrences.mapping import map_motif
from clustersel.retention.occurrences.mixture import fit_background
from clustersel.retention.occurrences.places import Places
from clustersel.retention.open_results import FinishedScan
from clustersel.retention.settings import OccurrenceQuery
from clustersel.store.arrays import variables
from clustersel.store.frames import Frames
from clustersel.store.layouts.retention import Mapped

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("clustersel")

MOST_COPIES = 200_000_000  # that chance alone would give; each takes about 100 bytes


class Occurrences(NamedTuple):
    names: Names
    rows: Records
    summaries: list[dict[str, object]]  # the rows of mapped.tsv

    def summary_columns(self) -> dict[str, Any]:
        return {name: np.array([own[name] for own in self.summaries]) for name in self.summaries[0]}

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(self.names.arrays(self.rows))
        table.attrs["summary"] = self.summaries
        return table


def find_occurrences(query: OccurrenceQuery) -> Occurrences:
    """Find and weigh the copies, and write the files that the query names."""
    query.check()
    scan = FinishedScan(query.run)
    patterns = [scan.pattern(text) for text in dict.fromkeys(query.motifs or scan.significant())]
    alignment, size = scan.alignment, AlignmentSize.of(scan.alignment)
    if (copies := sum(pattern.chance for pattern in patterns) * size.positions) > MOST_COPIES:
        raise InputError(
            f"These motifs would have about {copies:,.0f} copies, and the limit is "
            f"{MOST_COPIES:,}. Ask for fewer at a time, or for stricter ones."
        )
    annotation = query.annotation or scan.record.unchanged_input("annotation")
    aliases = query.chrom_aliases or (annotation and scan.record.unchanged_input("chrom_aliases"))
    names = Names(
        [pattern.name for pattern in patterns], Places(alignment.store, annotation, aliases)
    )
    if query.form != "tsv" and not names.places.chroms:
        raise InputError(
            f"{query.run}'s alignment gives no coordinates. Write a .tsv file instead."
        )

    history = History(alignment, scan.attributes["rate"], scan.record.parameters["seed"])
    follower = Follower(history, patterns, scan.both_strands)
    parts = Partitions.to_follow(size, Composites(patterns, len(patterns), scan.both_strands))
    with querying(query.run, query) as dispatcher:
        follow = partial(follower.follow, _chances(query.run, history, dispatcher))
        jobs = [partial(follow, parts.span(part)) for part in range(parts.count)]
        followed = dispatcher.gather("follow", jobs, size.cells)
    found = np.concatenate([part.copies for part in followed])
    background = fit_background(np.concatenate([part.controls for part in followed]))
    found = found[np.argsort(found["motif"], kind="stable")]
    by_motif = np.split(found, np.searchsorted(found["motif"], range(1, len(patterns))))
    maps = [
        map_motif(motif, len(patterns[motif]), own, background, names.places, scan.both_strands)
        for motif, own in enumerate(by_motif)
    ]

    rows = np.concatenate([own.rows[own.rows["retained"] >= query.min_retained] for own in maps])
    if query.output:
        _write(query.output, query.form, names, rows)
    if query.target_genes:
        targets = np.concatenate([own.targets for own in maps])
        write_new(query.target_genes, format_table(names.columns(targets)))
    headings = [variable.name.removeprefix("mapped_") for variable in variables(Mapped)]
    summaries = [
        own.summary | {"motif": name} for own, name in zip(maps, names.motifs, strict=True)
    ]
    return Occurrences(names, rows, [{name: own[name] for name in headings} for own in summaries])


def _chances(run: Path, history: History, dispatcher: Dispatcher) -> Floats:
    """The run's neutral rates. They are counted now if it has none, as under --method paper."""
    if (kept := run / WORK / "chances" / "all").is_file():
        return Frames(kept)["chances"]
    size = AlignmentSize.of(history.alignment)
    jobs = [partial(tally_changes, history, window) for window in tallied_windows(size)]
    return change_chances(np.sum(dispatcher.gather("ancestors", jobs, size.cells), axis=0))


def _write(path: Path, form: str | None, names: Names, rows: Records) -> None:
    if form != "tsv" and (unplaced := int(np.sum(rows["chrom"] < 0))):
        log.warning("%s lacks the %d copies that have no coordinates.", path, unplaced)
    if form == "bw":
        if not np.any(rows["chrom"] >= 0):
            raise InputError(f"No copy was found for {path}, and a bigWig file cannot be empty.")
        write_new(path, [names.bigwig(rows)])
    else:
        write_new(path, names.bed(rows) if form == "bed" else format_table(names.columns(rows)))
