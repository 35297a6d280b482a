"""A scorer made of a table of single-base effects, from any program or assay.

The table gives the effects on the anchor's sequences. Those on an ancestor's are taken to add up:
the effect of going from one base to another is the difference of the two bases' entries. The
anchor is the species in which the sites were chosen.
"""

import logging
from dataclasses import dataclass

import numpy as np

from clustersel.errors import InputError, examples
from clustersel.formats.effects import read_effects
from clustersel.formats.files import PathLike
from clustersel.jit import Floats
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.intervals import merge, spread
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.sequence.sequences import Sequences, offsets_of

log = logging.getLogger("clustersel")


@dataclass(frozen=True)
class EffectTable:
    """A scorer that looks up each base in a table, and sums the entries.

    An entry is called a worth: the effect of putting that base in place of the site's own. The
    table covers only `sites`, and finds a sequence's site by its name.
    """

    sites: Sequences
    worths: Floats  # of each base at each position of the sites, with shape (position, base)
    width: int = 1

    def score(self, sequences: Sequences) -> Floats:
        own = np.take_along_axis(self._worths(sequences), sequences.bases[:, None] & 3, axis=1)
        owners = np.repeat(np.arange(len(sequences)), sequences.lengths)
        return np.bincount(owners, own[:, 0], len(sequences)).astype(float)

    def effects(self, sequences: Sequences) -> Floats:
        new_bases = (sequences.bases[:, None] & 3) ^ np.arange(4)
        after = np.take_along_axis(self._worths(sequences), new_bases, axis=1).astype(float)
        return np.asarray(after - after[:, :1])

    def _worths(self, sequences: Sequences) -> Floats:
        """The table's rows for these sequences, with shape (position, base), and 0 for NaN."""
        starts = dict(zip(self.sites.names, self.sites.offsets[:-1].tolist(), strict=True))
        firsts = np.array([starts[name] for name in sequences.names], np.int64)
        return np.nan_to_num(self.worths[spread(firsts, sequences.lengths)])


def read_worths(path: PathLike, sites: Sequences, loci: Loci) -> Floats:
    """Read a table of effects for the sites, which lie at `loci`, with shape (position, base).

    The site's own base is worth 0. A position for which the table lacks any of the other three is
    NaN throughout.
    """
    chroms = Chromosomes()
    firsts = chroms.lay(loci)[0]
    starts, ends, region = merge(firsts, firsts + sites.lengths, abutting=True)
    offsets = offsets_of(ends - starts)
    places = spread(offsets[region] + firsts - starts[region], sites.lengths)
    bases, worths = np.empty(offsets[-1], np.uint8), np.full((offsets[-1], 4), np.nan, np.float32)
    bases[places] = sites.bases

    passed_over = 0
    for rows in read_effects(path):
        points = chroms.lay(Loci.of(rows.chroms, rows.positions, rows.positions, rows.chroms))[0]
        region = np.searchsorted(starts, points, "right") - 1
        used = (region >= 0) & (points < ends[region]) & ~np.isnan(rows.effects)
        used &= (np.maximum(rows.refs, rows.alts) < UNKNOWN) & (rows.refs != rows.alts)
        at = (offsets[region] + points - starts[region])[used]
        lines, refs, alts = rows.lines[used], rows.refs[used], rows.alts[used]
        for i in np.flatnonzero((bases[at] != refs) & (bases[at] < UNKNOWN))[:1]:
            raise InputError(
                f"{path} line {lines[i]}: ref is {'ACGT'[refs[i]]}, and the site has "
                f"{'ACGT'[bases[at[i]]]} there. Count positions from 1, on the plus strand of the "
                "sites' own assembly, as `clustersel variants` lists them."
            )
        earlier, effects = worths[at, alts], rows.effects[used].astype(np.float32)
        worths[at, alts] = effects
        clashes = (worths[at, alts] != effects) | ~np.isnan(earlier) & (earlier != effects)
        for i in np.flatnonzero(clashes)[:1]:
            raise InputError(
                f"{path} line {lines[i]}: this variant is listed twice, with different effects. "
                "Keep one effect for each."
            )
        passed_over += len(used) - len(at)

    known = np.flatnonzero(bases < UNKNOWN)
    worths[known, bases[known]] = 0
    whole = ~np.isnan(worths.sum(axis=1))
    worths[~whole] = np.nan
    if not whole.any():
        raise InputError(
            f"{path} has all three substitutions at no position of the sites, which are on "
            f"{examples(dict.fromkeys(loci.chroms), 3)}. Score every variant that `clustersel "
            "variants` lists: the null needs those that did not happen too."
        )
    if passed_over:
        message = "%s: %d rows lie outside the sites, have no effect or are no single substitution."
        log.warning(message, path, passed_over)
    if lacking := len(known) - int(whole[known].sum()):
        message = "%s lacks a substitution at %d of the sites' %d positions, which are left out."
        log.warning(message, path, lacking, len(known))
    return worths[places]
