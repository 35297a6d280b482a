"""The index of all spools, through which a task finds the pieces on any stretch of the line."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.alignment.anchors import LEFT_OUT
from clustersel.alignment.overlaps import place_windows
from clustersel.alignment.parse_blocks import spool_path
from clustersel.alignment.pieces import PIECE, UNPLACED
from clustersel.alignment.species import Roster
from clustersel.alignment.spools import Spool, write_pages
from clustersel.alignment.targets import Targets, on_strand, renumber
from clustersel.errors import InputError, examples, quote
from clustersel.jit import Ints, Records
from clustersel.sequence.bases import STATE
from clustersel.sequence.intervals import MAX_POSITION, spread
from clustersel.sequence.loci import Chromosomes
from clustersel.sequence.same_assembly import require_within_chromosomes
from clustersel.sequence.sequences import Sequences, offsets_of
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, writing_frames

log = logging.getLogger("clustersel")

TILE_PIECES = 1 << 17
"""About how many pieces start in a tile, which is the stretch of the line that one task lays
out."""

_OWN = -1  # in place of a spool, for the pages of the index itself
_LINE_END = 1 << 62


def write_index(
    path: Path,
    folder: Path,
    labels: Sequence[str],
    files: Sequence[Path],
    roster: Roster,
    targets_path: Path | None,
) -> Written:
    """Index the spools that the parts with these `labels` wrote into `folder`.

    It reads only what each spool says of itself, but for pieces without coordinates. Those are
    placed here, on contigs that are numbered after the chromosomes.
    """
    targets = Targets.load(targets_path) if targets_path else None
    chroms, tally = targets.chroms if targets else Chromosomes(), _Tally(len(roster.species))
    names, numbers, runs, listed, genes = [], [], [], [], list[str]()
    for number, spool in enumerate(_spools(folder, labels)):
        tally.add(spool.facts)
        names.append(spool.path.name)
        numbers.append(chroms.numbers(list(spool.facts["chroms"])))
        runs.append(own := spool["runs"])
        own["spool"], own["end"] = number, renumber(own["end"], numbers[-1])
        own["start"] = renumber(own["start"], numbers[-1])
        listed.append(own := spool["listed"])
        own["spool"], placed = number, own["point"] != UNPLACED
        own["point"][placed] = renumber(own["point"][placed], numbers[-1])
        genes += spool.facts["genes"]
    rows = tally.species_in_use(files, roster)
    if targets:
        _confirm_targets(targets, files[0], tally.sizes, is_covered=any(map(len, runs)))

    pieces = np.concatenate(listed)
    unplaced = np.flatnonzero(pieces["point"] == UNPLACED)
    if len(unplaced):
        windows = _reference_bases(pieces[unplaced], [folder / name for name in names], roster)
        contigs, starts = place_windows(windows)
        pieces["point"][unplaced] = on_strand(
            len(chroms.names) + contigs, 0 * starts, starts, starts
        )
    named = pieces[np.flatnonzero(np.array(genes, object) != "")]
    with writing_frames(path) as writer:
        own = write_pages(writer, pieces[unplaced])
        own["spool"] = _OWN
        every = np.concatenate([*runs, own])
        every = every[np.argsort(every["start"], kind="stable")]
        writer.add("all runs", every)
        writer.add("numbers", np.concatenate(numbers))
        writer.add("first numbers", offsets_of(list(map(len, numbers))))
        writer.add("gene starts", named["point"])
        writer.add("gene ends", named["point"] + named["length"])
        tiles = np.flatnonzero(np.diff(offsets_of(every["pieces"])[:-1] // TILE_PIECES)) + 1
        writer.facts = {
            "folder": folder.name,
            "spools": names,
            "chroms": chroms.names,
            "genes": list(filter(None, genes)),
            "rows": rows,
            "tiles": [0, *np.unique(every["start"][tiles]).tolist(), _LINE_END],
            "left_out": dict(zip(LEFT_OUT, tally.left_out.tolist(), strict=True)),
        }
    return [path]


class PieceIndex:
    """What `write_index` wrote, opened for reading."""

    def __init__(self, path: Path):
        self.stored = Frames(path)
        self.facts = self.stored.facts
        self.spool = cache(lambda number: Spool(self._path_of(number)))

    def pieces_between(self, start: int, end: int) -> Records:
        """The pieces that overlap the line from `start` to `end`, or that end at `start`."""
        runs, found = self.stored["all runs"], [np.empty(0, PIECE)]
        runs = runs[(runs["start"] < end) & (runs["end"] >= start)]
        numbers, firsts = self.stored["numbers"], self.stored["first numbers"]
        for spool, page in sorted(set(runs[["spool", "page"]].tolist())):
            pieces = (self.stored if spool == _OWN else self.spool(spool).frames)[f"page {page}"]
            if spool != _OWN:
                pieces["spool"] = spool
                pieces["point"] = renumber(pieces["point"], numbers[firsts[spool] :])
            ends = pieces["point"] + pieces["length"]
            found.append(pieces[(pieces["point"] < end) & (ends >= start)])
        return np.concatenate(found)

    def _path_of(self, spool: int) -> Path:
        return Path(self.stored.path.parents[1], self.facts["folder"], self.facts["spools"][spool])


def _spools(folder: Path, labels: Sequence[str]) -> Iterator[Frames]:
    for label in labels:
        for number in itertools.count():
            yield (spool := Frames(spool_path(folder, label, number)))
            if spool.facts["is_last"]:
                break


class _Tally:
    """What the spools say of their files, summed."""

    def __init__(self, n_species: int):
        self.rows, self.left_out = np.zeros(n_species, np.int64), np.zeros(len(LEFT_OUT), np.int64)
        self.sizes: dict[str, int] = {}
        self._files = {kind: set[int]() for kind in ("empty", "lacking", "holding")}
        self._first_rows: list[str] = []

    def add(self, facts: dict[str, Any]) -> None:
        self.rows, self.left_out = self.rows + facts["rows"], self.left_out + facts["left_out"]
        self.sizes |= {name: size for name, size in facts["chroms"].items() if size < MAX_POSITION}
        self._first_rows = self._first_rows or facts["first_rows"]
        for kind, numbers in self._files.items():
            numbers.update(facts[kind])

    def species_in_use(self, files: Sequence[Path], roster: Roster) -> list[int]:
        """The indices of the roster's species that the files hold. Files that add nothing are
        reported, and are an error if they are all."""
        empty, lacking = self._files["empty"], self._files["lacking"] - self._files["holding"]
        if len(empty) == len(files):
            raise InputError(f"{files[0]} holds no aligned rows. Give a MAF file.")
        if not self._files["holding"]:
            reference = quote(roster.reference)
            raise self._absent(files[min(lacking)], f"has no bases of the reference, {reference}")
        for numbers, fault in (
            (empty, "hold no aligned rows"),
            (lacking, "have no bases of the reference, and are left out"),
        ):
            if names := [files[number].name for number in sorted(numbers)]:
                log.warning("%d files %s: %s.", len(names), fault, examples(names))
        rows = np.flatnonzero(self.rows).tolist()
        if absent := sorted(set(roster.required) - {roster.species[row] for row in rows}):
            raise self._absent(files[-1], f"aligns nothing of {examples(absent)} to the reference")
        if len(rows) < 2:
            raise InputError(
                f"{files[0]} has no species in use but {quote(roster.reference)}. Give an "
                "alignment of two species or more."
            )
        return list(rows)

    def _absent(self, path: Path, problem: str) -> InputError:
        if not (names := dict.fromkeys(name.split(".")[0] for name in self._first_rows)):
            return InputError(f"{path} {problem}. Check that it covers the sites.")
        return InputError(
            f"{path} {problem}. The first rows are of {examples(names)}. Mend the species' names."
        )


def _confirm_targets(targets: Targets, file: Path, sizes: dict[str, int], is_covered: bool) -> None:
    """Refuse loci that are not of the alignment's assembly."""
    loci = targets.loci()
    if not is_covered:
        raise InputError(
            f"{file} covers none of the regions, which are on "
            f"{examples(dict.fromkeys(loci.chroms))}. Check the assembly, the chromosomes' names "
            "(--chrom-aliases takes other names) and the reference species."
        )
    require_within_chromosomes(loci, sizes, targets.stored.facts["source"], file)


def _reference_bases(pieces: Records, spools: Sequence[Path], roster: Roster) -> Sequences:
    """The reference's states in some pieces, which are in the order of their spools and columns."""
    reference, rows = roster.species.index(roster.reference), []
    changes: Ints = np.flatnonzero(np.diff(pieces["spool"])) + 1
    for own in np.split(pieces, changes):
        for group, bases in Spool(spools[own["spool"][0]]).read_pieces(own):
            starts = own["column"][group] - own["column"][group.start] + 1
            rows.append(bases[reference][spread(starts, own["length"][group])] & STATE)
    return Sequences([""] * len(pieces), np.concatenate(rows), offsets_of(pieces["length"]))
