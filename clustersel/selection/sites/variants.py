"""Listing every single substitution in the sites, for another program or an assay to score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clustersel.engine.functions import public_function
from clustersel.engine.options import Options, option
from clustersel.errors import InputError, examples, require_choice
from clustersel.formats.files import PathLike, write_new
from clustersel.formats.genome import read_chromosomes
from clustersel.formats.table import format_table
from clustersel.jit import Bytes, Ints
from clustersel.selection.sites.pairs import read_sites
from clustersel.selection.sites.peaks import read_peak_file
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.intervals import chrom_key, merge, spread
from clustersel.sequence.loci import Loci

if TYPE_CHECKING:
    import pandas as pd

Stretch = tuple[str, Ints, Bytes]  # a chromosome or site, some positions in it, and their bases

_VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
_LETTERS = np.frombuffer(b"ACGT", "S1")
_POSITIONS = 1 << 18  # formatted at a time


@dataclass(frozen=True)
class VariantQuery(Options):
    """List the three substitutions of each base of the sites, for `run_selection`'s `effects`.

    The columns are `chrom`, `pos` (from 1), `ref` and `alt`. Add a column `effect`, which is the
    affinity with `alt` less that with `ref`. Give the sites as `run_selection` will get them.
    """

    output: Path | None = option(
        None, 'The table to write. It is VCF if its name has ".vcf", and compressed if ".gz".'
    )
    peaks: Sequence[Path] = option((), "Peak files.", takes="intervals")
    peak_width: int | None = option(None, "The width that the run will give them.")
    genome: Path | None = option(None, "Their genome.", takes="sequences")
    ancestors: Path | None = option(
        None, "In place of peaks, the ancestral sequences of pairs.", takes="sequences"
    )
    derived: Path | None = option(
        None, "Their derived sequences. `chrom` is then a site's name.", takes="sequences"
    )
    ascertainment: str = option(
        "present",
        'For pairs: "present" varies the derived sequences, and "none" the ancestors.',
    )


def _list_variants(query: VariantQuery) -> "pd.DataFrame | None":
    require_choice("--ascertainment", query.ascertainment, ["present", "none"])
    peaks, genome = query.peaks, query.genome
    anchors = query.derived if query.ascertainment == "present" else query.ancestors
    if peaks and genome and not (query.derived or query.ancestors):
        stretches = _in_genome(peaks, query.peak_width, genome)
    elif anchors and not (peaks or genome):
        sites = read_sites(anchors)
        stretches = (
            (name, np.arange(len(sites[i])), sites[i]) for i, name in enumerate(sites.names)
        )
    else:
        raise InputError(
            "Give --peaks and --genome; or else --derived, or --ancestors and --ascertainment none."
        )
    if query.output is None:
        return _frame(stretches)
    write_new(query.output, _format(stretches, ".vcf" in query.output.suffixes))
    return None


list_variants = public_function(
    "list_variants", VariantQuery, _list_variants, "The DataFrame, if there is no `output`."
)


def _in_genome(peaks: Sequence[Path], width: int | None, genome: PathLike) -> Iterator[Stretch]:
    loci = Loci.join([read_peak_file(path, width).loci for path in peaks])
    keys, found = np.array(list(map(chrom_key, loci.chroms))), False
    for name, bases in read_chromosomes(genome):
        if len(here := loci[(keys == chrom_key(name)) & (loci.ends <= len(bases))]):
            starts, ends, _ = merge(here.starts, here.ends, abutting=True)
            positions, found = spread(starts, ends - starts), True
            for first in range(0, len(positions), _POSITIONS):
                some = positions[first : first + _POSITIONS]
                yield name, some, bases[some]
    if not found:
        raise InputError(
            f"{genome} holds none of the peaks of {peaks[0]}, which are on "
            f"{examples(dict.fromkeys(loci.chroms), 3)}. Give the peaks' own genome."
        )


def _columns(stretch: Stretch, as_vcf: bool) -> dict[str, Any]:
    name, positions, bases = stretch
    known = bases & STATE < UNKNOWN
    refs, dots = np.repeat(bases[known] & 3, 3), np.full(3 * known.sum(), b".")
    alts = (refs + np.tile([1, 2, 3], known.sum())) % 4
    place = {"chrom": np.full(len(refs), name, object), "pos": positions[known].repeat(3) + 1}
    alleles = {"ref": _LETTERS[refs], "alt": _LETTERS[alts]}
    rest = dict.fromkeys(["qual", "filter", "info"], dots)
    return place | {"id": dots} | alleles | rest if as_vcf else place | alleles


def _format(stretches: Iterator[Stretch], as_vcf: bool) -> Iterator[str]:
    yield _VCF if as_vcf else "chrom\tpos\tref\talt\n"
    for stretch in stretches:
        yield from format_table(_columns(stretch, as_vcf), header=False)


def _frame(stretches: Iterator[Stretch]) -> "pd.DataFrame":
    import pandas as pd

    parts = [_columns(stretch, as_vcf=False) for stretch in stretches]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame(columns | {name: columns[name].astype(str) for name in ("ref", "alt")})
