"""The loci that a store is to hold, when they are known beforehand, and the line that they lie on.

Both strands of every chromosome are laid end to end on one line, each in its own direction of
reading. The store holds its regions in the order of that line.
"""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustersel.errors import InputError, examples
from clustersel.formats.aliases import Renaming, renaming
from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import MAX_POSITION, merge, off_line, on_line, overlapping
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames

log = logging.getLogger("clustersel")

MAX_POSITIONS = 50_000_000_000


def on_strand(chroms: Ints, minus: Ints | Flags, starts: Ints, lengths: Ints) -> Ints:
    """The first point of each interval on the line. `starts` are on the plus strand."""
    return on_line(2 * chroms + minus, np.where(minus, MAX_POSITION - starts - lengths, starts))


def off_strand(points: Ints, lengths: Ints) -> tuple[Ints, Flags, Ints]:
    """The chromosomes, strands and starts that `on_strand` was given."""
    strands, positions = off_line(points)
    minus = strands % 2 == 1
    return strands // 2, minus, np.where(minus, MAX_POSITION - positions - lengths, positions)


def renumber(points: Ints, numbers: Ints) -> Ints:
    """The same points, once chromosome c has got the number `numbers[c]`."""
    strands, positions = off_line(points)
    return on_line(2 * numbers[strands // 2] + strands % 2, positions)


def save_targets(path: Path, loci: Loci, source: Path, aliases: Path | None) -> Written:
    """Store the loci of the file `source`, for `Targets.load`. Those without bases are left out."""
    lengths = loci.ends - loci.starts
    if lengths.sum() > MAX_POSITIONS:
        raise InputError(f"{source} spans over {MAX_POSITIONS:,} bases, the limit.")
    if not lengths.all():
        log.warning("Left out, since they have no bases: %s", examples(loci.names[lengths == 0]))
    loci, lengths, chroms = loci[lengths > 0], lengths[lengths > 0], Chromosomes()
    rename = renaming(aliases, dict.fromkeys(loci.chroms))
    points = on_strand(
        chroms.numbers(rename.of_loci(loci).chroms), loci.minus, loci.starts, lengths
    )
    names = np.frombuffer(json.dumps(loci.names.tolist()).encode(), np.uint8)
    arrays = {"starts": points, "ends": points + lengths, "names": names}
    return write_frames(path, arrays, chroms=chroms.names, aliases=rename.names, source=str(source))


@dataclass(frozen=True)
class Targets:
    """Some loci as points on the line, and their union."""

    stored: Frames
    chroms: Chromosomes
    rename: Renaming  # gives the alignment's chromosomes the names that the loci use
    locus_starts: Ints
    locus_ends: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def load(cls, path: Path) -> "Targets":
        stored = Frames(path)
        chroms, rename = Chromosomes(stored.facts["chroms"]), Renaming(stored.facts["aliases"])
        loci = stored["starts"], stored["ends"]
        return cls(stored, chroms, rename, *loci, *merge(*loci, abutting=True)[:2])

    def loci(self) -> Loci:
        lengths = self.locus_ends - self.locus_starts
        numbers, minus, starts = off_strand(self.locus_starts, lengths)
        chroms = np.array(self.chroms.names, object)[numbers]
        names = json.loads(self.stored["names"].tobytes())
        return Loci.of(chroms, starts, starts + lengths, names, minus)

    def clip(
        self, chroms: Ints, starts: Ints, lengths: Ints, minus: Ints | Flags | bool
    ) -> tuple[Ints, Ints, Ints, Ints]:
        """Each overlap of an interval with a target: the interval, whether the target is on the
        minus strand, and the overlap's range in the interval, read on the interval's strand."""
        strands, doubled = np.tile([0, 1], len(starts)), lengths.repeat(2)
        firsts = on_strand(chroms.repeat(2), strands, starts.repeat(2), doubled)
        both, target = overlapping(firsts, firsts + doubled, self.starts, self.ends)
        which = both // 2
        first = np.maximum(self.starts[target] - firsts[both], 0)
        stop = np.minimum(self.ends[target] - firsts[both], lengths[which])
        backwards = np.broadcast_to(minus, len(starts))[which] != strands[both]
        first, stop = np.where(backwards, lengths[which] - [stop, first], [first, stop])
        return which, strands[both], first, stop
