"""The stages of the default method: find the neutral rates, count losses, and weigh them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from clustersel.alignment.size import AlignmentSize
from clustersel.ancestry.history import change_chances, tallied_windows, tally_changes
from clustersel.engine.plan import Job, Needs, Stage
from clustersel.retention.calibrated import scan as tasks
from clustersel.retention.calibrated.clades import choose_clades
from clustersel.retention.calibrated.partitions import (
    BYTES_FOR_A_MOTIF,
    DISCOVERY,
    FOLDS,
    Partitions,
    passes,
)
from clustersel.retention.calibrated.repeat_share import SAMPLED_POSITIONS
from clustersel.retention.calibrated.scan import Scan, history_of
from clustersel.retention.catalogue import Catalogue, Kmers
from clustersel.retention.discovery import track
from clustersel.retention.estimates import BLOCK, blocks_of
from clustersel.retention.study import Sizer, Study
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames

log = logging.getLogger("clustersel")

CATALOGUE_OPTIONS = ("k", "motifs", "threshold", "threshold_p", "both_strands", "seed")


def calibrated_stages(study: Study, size: Sizer, n_clades: int) -> list[Stage]:
    """`n_clades` is for a forecast, since the species in use may not be known yet."""

    def windows() -> list[slice]:
        return tallied_windows(AlignmentSize.of(study.unsettled))

    def tally_needs() -> Needs:
        own = tallied_windows(size())
        return Needs(
            len(own), 3 * size().species * (own[0].stop - own[0].start) + size().shard_cells
        )

    @cache
    def roots() -> list[int]:
        tree = study.unsettled.tree
        clades = choose_clades(tree, study.settings.clades)
        if study.settings.clades and not clades:
            log.warning("--clade all finds no clade in a tree of %d species.", len(tree.species))
        return [len(tree.names) - 1, *clades.values()]

    whole = Scan(study, study.catalogue)
    forecast = Forecast(size, study.catalogue, study.catalogue, 1 + n_clades)
    return [
        Stage(
            "ancestors",
            lambda: [partial(_tally_window, study, own) for own in windows()],
            ["rate"],
            ["seed"],
            tally_needs,
        ),
        Stage(
            "chances", lambda: [partial(_find_chances, study, windows())], ["ancestors"], light=True
        ),
        *Counting(study, "", lambda: whole, roots, FOLDS).stages(["tree"], ["clades"], forecast),
    ]


def _tally_window(study: Study, window: slice) -> Written:
    counts = tally_changes(history_of(study), window)
    return write_frames(study.scratch("ancestors", window.start), {"changes": counts})


def _find_chances(study: Study, windows: Sequence[slice]) -> Written:
    counts = sum(Frames(study.scratch("ancestors", own.start))["changes"] for own in windows)
    return write_frames(
        study.work("chances", "all"), {"chances": change_chances(np.asarray(counts))}
    )


@dataclass(frozen=True)
class Counting:
    """The stages of one scan. They have no tasks if there turns out to be no scan."""

    study: Study
    label: str
    scan: Callable[[], Scan | None]
    roots: Callable[[], list[int]]  # the top node of each scope
    folds: Sequence[int]

    def stages(self, after: list[str], uses: list[str], forecast: "Forecast") -> list[Stage]:
        """The catalogue is known `after` some stages, and `uses` are the options of the scopes."""

        def stage(
            name: str,
            make: Callable[[Scan], list[Job]],
            reads: list[str],
            needs: Callable[[], Needs],
            options: Sequence[str] = (),
        ) -> Stage:
            def jobs() -> list[Job]:
                return make(scan) if (scan := self.scan()) else []

            own = [x if x in (*after, "chances") else x + self.label for x in reads]
            return Stage(name + self.label, jobs, own, options, needs)

        return [
            stage("copies", self._find_copies, after, forecast.copies, CATALOGUE_OPTIONS),
            stage(
                "count",
                self._count,
                [*after, "chances"],
                forecast.count,
                [*CATALOGUE_OPTIONS, *uses],
            ),
            stage("merge", self._merge, ["count"], forecast.merge),
            stage("sum", self._sum, ["count", "merge"], forecast.sum),
            stage("baseline", self._fit_baselines, ["copies", "sum"], forecast.baseline),
            stage("fit", self._fit, ["sum", "baseline"], forecast.fit),
        ]

    def _partitions(self, scan: Scan) -> Partitions:
        size = AlignmentSize.of(self.study.unsettled)
        return Partitions.of(size, scan.catalogue, self.study.catalogue)

    def _find_copies(self, scan: Scan) -> list[Job]:
        return [partial(tasks.find_copies, scan)]

    def _count(self, scan: Scan) -> list[Job]:
        partitions, roots = self._partitions(scan), self.roots()
        return [
            partial(tasks.count_part, scan, partitions, part, {i: roots[i] for i in scopes})
            for fold in self.folds
            for part in partitions.of_fold(fold)
            for scopes in passes(len(roots), scan.catalogue)
        ]

    def _merge(self, scan: Scan) -> list[Job]:
        partitions = self._partitions(scan)
        return [
            partial(
                tasks.merge_parts,
                scan.scratch("merge", f"{group[0]}.{scopes[0]}"),
                [scan.scratch("count", f"{part}.{scopes[0]}") for part in group],
            )
            for scopes in passes(len(self.roots()), scan.catalogue)
            for fold in self.folds
            for group in partitions.merges(fold)
        ]

    def _sum(self, scan: Scan) -> list[Job]:
        partitions = self._partitions(scan)

        def files(fold: int, first_scope: int) -> list[Path]:
            merged = [group[0] for group in partitions.merges(fold)]
            stage, parts = ("merge", merged) if merged else ("count", partitions.of_fold(fold))
            return [scan.scratch(stage, f"{n}.{first_scope}") for n in parts if fold in self.folds]

        return [
            partial(tasks.sum_block, scan, scope, block, folds)
            for scopes in passes(len(self.roots()), scan.catalogue)
            for folds in [[files(fold, scopes[0]) for fold in FOLDS]]
            for scope in scopes
            for block in scan.blocks
        ]

    def _fit_baselines(self, scan: Scan) -> list[Job]:
        return [partial(tasks.fit_baseline, scan, scope) for scope in range(len(self.roots()))]

    def _fit(self, scan: Scan) -> list[Job]:
        scopes = range(len(self.roots()))
        return [
            partial(tasks.fit_block, scan, own, block) for own in scopes for block in scan.blocks
        ]


@dataclass(frozen=True)
class Forecast:
    """What the stages of a scan need. The bytes for each motif were measured."""

    size: Sizer
    divider: Catalogue  # decides the parts
    catalogue: Catalogue
    scopes: int
    folds: Sequence[int] = FOLDS

    def copies(self) -> Needs:
        positions = min(self.size().positions, SAMPLED_POSITIONS)
        return Needs(1, 28 * positions + 12 * self.catalogue.size, 2 * self.catalogue.size)

    def count(self) -> Needs:
        size, own = self.size(), passes(self.scopes, self.catalogue)
        parts = sum(len(self._partitions().of_fold(fold)) for fold in self.folds)
        totals = (BYTES_FOR_A_MOTIF * len(own[0]) + 8) * self.catalogue.size
        held = size.species * min(2 * size.chunking.chunk[1], self._partitions().span(0).stop)
        scratch = parts * self._packed(18, parts)
        if isinstance(self.catalogue, Kmers):
            tracked = len(self._partitions().of_fold(DISCOVERY)) / parts
            scratch += tracked * size.positions * track.BYTES_FOR_A_POSITION
            held += 10 * self._partitions().span(0).stop
        return Needs(parts * len(own), totals + 1.5 * held, scratch=scratch)

    def merge(self) -> Needs:
        count = sum(len(self._partitions().merges(fold)) for fold in self.folds)
        tasks = count * len(passes(self.scopes, self.catalogue))
        return Needs(tasks, scratch=count * self._packed(24, max(count, 1)))

    def sum(self) -> Needs:
        return Needs(self._blocks(), scratch=len(self.folds) * self._packed(24, len(self.folds)))

    def baseline(self) -> Needs:
        return Needs(self.scopes, 800 * len(self.catalogue.controls()))

    def fit(self) -> Needs:
        return Needs(self._blocks(), 800 * min(BLOCK, self.catalogue.size), self._packed(48, 1))

    def _partitions(self) -> Partitions:
        return Partitions.of(self.size(), self.catalogue, self.divider)

    def _blocks(self) -> int:
        return self.scopes * len(blocks_of(self.catalogue.size))

    def _packed(self, bytes_for_a_motif: float, parts: int) -> float:
        return self.scopes * bytes_for_a_motif * self.catalogue.seen_in(self.size(), parts)
