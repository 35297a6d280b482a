"""The stages that write the occurrences of a run's significant motifs.

"follow" shares out the alignment, "map" shares out the motifs, and "tracks" writes the files.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.alignment.size import AlignmentSize
from clustersel.engine.plan import Job, Needs, Stage
from clustersel.engine.publish import publish
from clustersel.formats.table import format_table
from clustersel.retention.calibrated.evidence import q_values
from clustersel.retention.calibrated.partitions import Partitions
from clustersel.retention.calibrated.scan import Scan, chances_of, history_of
from clustersel.retention.catalogue import Composites
from clustersel.retention.discovery import held_out
from clustersel.retention.estimates import read_estimates
from clustersel.retention.occurrences.copies import Follower
from clustersel.retention.occurrences.files import Names
from clustersel.retention.occurrences.mapping import CALLED, ROW, TARGET, map_motif
from clustersel.retention.occurrences.mixture import fit_background
from clustersel.retention.occurrences.places import Places
from clustersel.retention.study import Sizer, Study
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.arrays import Variable, Written, variables
from clustersel.store.frames import Frames, writing_frames
from clustersel.store.layouts.retention import GENE, BestCopies, Mapped, MappedProfiles, TargetGenes

PRODUCTS = "occurrences.tsv", "mapped.tsv", "target_genes.tsv", "retained.bed", "retained.bw"

_BEST = 10  # copies of each motif, which results.zarr keeps
_COPIES_IN_A_TASK = 300_000  # as far as whole motifs allow
_MOST_GROUPS = 256  # of motifs, each of which has a frame in every part's file


def occurrence_stages(study: Study, size: Sizer) -> list[Stage]:
    """The stages that follow the test of the given motifs, or else of the assembled ones."""
    tested = "fit" if study.patterns else "fit" + held_out.LABEL
    patterns = cache(partial(_significant, study, tested))
    groups = cache(lambda: _group(patterns(), study.unsettled.positions))

    def partitions(of: AlignmentSize, own: Sequence[Pattern]) -> Partitions:
        return Partitions.to_follow(
            of, Composites(list(own), len(own), study.settings.both_strands)
        )

    def parts() -> Partitions:
        return partitions(AlignmentSize.of(study.unsettled), patterns())

    def follow() -> list[Job]:
        if not patterns():
            return []
        history = replace(history_of(study), alignment=replace(study.alignment, hidden=None))
        follower, own = Follower(history, patterns(), study.settings.both_strands), parts()
        spans = {study.scratch("follow", part): own.span(part) for part in range(own.count)}
        return [partial(_follow, study, follower, groups(), *x) for x in spans.items()]

    def map_groups() -> list[Job]:
        return [partial(_map, study, patterns(), own, parts().count) for own in groups()]

    def tracks() -> list[Job]:
        return [partial(_write_files, study, patterns(), groups())]

    def follow_needs() -> Needs:
        """Which motifs will be significant is not known, so their files are left out."""
        own = partitions(size(), study.patterns or held_out.typical_catalogue(study).patterns[:1])
        return Needs(
            own.count, 1.5 * size().species * min(2 * size().chunking.chunk[1], own.span(0).stop)
        )

    genes = ["annotation", "chrom_aliases"]
    return [
        Stage("follow", follow, [tested, "chances"], needs=follow_needs),
        Stage("map", map_groups, ["follow"], genes),
        Stage("tracks", tracks, ["map"], light=True),
    ]


def places_of(study: Study) -> Places:
    return Places(study.store, study.settings.annotation, study.settings.chrom_aliases)


def _significant(study: Study, tested: str) -> list[Pattern]:
    """The motifs to map, the least P first. `tested` is the stage that gave their P."""
    scan = Scan(study, study.catalogue) if study.patterns else held_out.scan_of_assembled(study)
    if scan is None or not isinstance(own := scan.catalogue, Composites):
        return []
    p = read_estimates(study.work(tested, ""), "p", own.n_motifs)
    order = np.argsort(p, kind="stable")
    return [own.patterns[i] for i in order[q_values(p, own.distinct())[order] < SIGNIFICANT]]


def _group(patterns: Sequence[Pattern], positions: int) -> list[range]:
    """Divide the motifs into runs with about as many copies each."""
    copies = np.array([pattern.chance * positions for pattern in patterns])
    tasks = (np.cumsum(copies) - copies) // max(_COPIES_IN_A_TASK, copies.sum() / _MOST_GROUPS)
    edges = [*np.unique(tasks, return_index=True)[1].tolist(), len(patterns)]
    return list(map(range, edges, edges[1:]))


def _follow(
    study: Study, follower: Follower, groups: Sequence[range], path: Path, span: slice
) -> Written:
    copies, controls, branches = follower.follow(chances_of(study), span)
    with writing_frames(path) as writer:
        writer.add("controls", controls)
        for group in groups:
            first, stop = np.searchsorted(copies["motif"], [group.start, group.stop])
            writer.add(f"copies {group.start}", copies[first:stop])
            writer.add(f"branches {group.start}", branches[group.start : group.stop])
    return [path]


def _map(study: Study, patterns: Sequence[Pattern], group: range, n_parts: int) -> Written:
    """Map a group of motifs, and keep their rows of occurrences.tsv as text."""
    parts = [Frames(study.scratch("follow", part)) for part in range(n_parts)]
    copies = np.concatenate([part[f"copies {group.start}"] for part in parts])
    names, both_strands = (
        Names([x.name for x in patterns], places_of(study)),
        study.settings.both_strands,
    )
    background = fit_background(np.concatenate([part["controls"] for part in parts]))
    motifs = copies["motif"].copy()
    maps = [
        map_motif(
            motif,
            len(patterns[motif]),
            copies[motifs == motif],
            background,
            names.places,
            both_strands,
        )
        for motif in group
    ]
    rows = np.concatenate([own.rows for own in maps])
    best = [own.rows[np.argsort(-own.rows["retained"], kind="stable")[:_BEST]] for own in maps]
    with writing_frames(path := study.scratch("map", group.start)) as writer:
        writer.add("called", rows[rows["retained"] >= CALLED])
        writer.add("best", np.concatenate(best))
        writer.add("targets", np.concatenate([own.targets for own in maps]))
        writer.add("branches", np.sum([part[f"branches {group.start}"] for part in parts], axis=0))
        for number, text in enumerate(format_table(names.columns(rows), header=False)):
            writer.add(f"text {number}", np.frombuffer(text.encode(), "S1"))
        writer.facts["summaries"] = [own.summary for own in maps]
    return [path]


def _write_files(study: Study, patterns: Sequence[Pattern], groups: Sequence[range]) -> Written:
    mapped = [Frames(study.scratch("map", group.start)) for group in groups]
    names, folder = Names([x.name for x in patterns], places_of(study)), study.settings.output
    summaries = [summary for own in mapped for summary in own.facts["summaries"]]

    def joined(name: str, nothing: Any) -> Any:
        return np.concatenate([nothing, *(own[name] for own in mapped)])

    def in_layout(layout: type, prefix: str, columns: dict[str, Any]) -> dict[Variable, Any]:
        return {own: own.array(columns[own.name.removeprefix(prefix)]) for own in variables(layout)}

    called, best = (joined(name, np.empty(0, ROW)) for name in ("called", "best"))
    targets = joined("targets", np.empty(0, TARGET))
    branches = joined("branches", np.empty((0, 2, len(study.unsettled.tree.names))))
    columns: dict[str, Any] = defaultdict(list, motif=names.motifs)
    columns |= {"losses": branches[:, 0], "expected_losses": branches[:, 1]}
    for summary in summaries:
        for name, value in summary.items():
            columns[name].append(value)
    table = in_layout(Mapped, "mapped_", columns)
    arrays = table | in_layout(BestCopies, "best_", names.arrays(best))
    arrays |= in_layout(TargetGenes, "target_", names.arrays(targets)) | {GENE: names.places.genes}
    if patterns:
        arrays |= in_layout(MappedProfiles, "mapped_", columns)

    texts = (own[name].tobytes() for own in mapped for name in own.index if name.startswith("text"))
    files: dict[str, Iterable[str | bytes]] = {
        "occurrences.tsv": chain(format_table(names.columns(called[:0])), texts),
        "mapped.tsv": format_table({x.name.removeprefix("mapped_"): y for x, y in table.items()}),
        "target_genes.tsv": format_table(names.columns(targets)),
    }
    if np.any(called["chrom"] >= 0):
        files |= {"retained.bed": names.bed(called), "retained.bw": [names.bigwig(called)]}
    return [*study.results.put(arrays), *(publish(folder, *file) for file in files.items())]
