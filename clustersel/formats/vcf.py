"""The single-nucleotide polymorphisms that a VCF or BCF file has in a set of sites."""

import bisect
import logging
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustersel.errors import InputError
from clustersel.formats import vcf_alleles as alleles
from clustersel.formats.bgzf import require_whole
from clustersel.formats.files import PathLike, read_lines
from clustersel.formats.vcf_coverage import CLOSE, REACH, covered
from clustersel.formats.vcf_htslib import HtslibError, HtslibFile, find_index, is_bcf
from clustersel.formats.vcf_text import MAX_RECORD, Record, text_records
from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import MAX_POSITION, chrom_key, merge
from clustersel.sequence.loci import Chromosomes, Loci

log = logging.getLogger("clustersel")

_ROUNDING = 1e-12

# The frequency of each allele that changes one position, or None where it is unknown. An allele is
# its new base there, and its record's start, REF and ALT.
_Changes = dict[tuple[str, int, str, str], float | None]


@dataclass(frozen=True)
class Variants:
    """The SNPs that a file has in the sites, and which sites and chromosomes it covers."""

    snps: Loci  # each is named by the bases that the genome may have there: REF, as a rule
    covered: Flags  # for each site, whether the file looked there
    chroms: list[str]  # those that have records


def is_vcf(path: Path) -> bool:
    """Whether a file is BCF, or text whose header starts as that of VCF does."""
    if is_bcf(path):
        return True
    _, header = next(read_lines(path, MAX_RECORD, comment="##"), (0, ""))
    return header.split()[:2] in (["#CHROM"], ["#CHROM", "POS"])


def read_snps(
    path: PathLike,
    sites: Loci,
    samples: Sequence[str] | None,
    min_frequency: float,
    rename: Callable[[str], str] = str,
) -> Variants:
    """The SNPs in the sites that passed their filters, and whose minor alleles reach a frequency.

    Frequencies come from the genotypes of `samples` if given, or else from INFO, or else from all
    the genotypes. `rename` gives the sites' name for a chromosome of the file. A file with an index
    is read only near the sites, and gives the same result as without.
    """
    path, index, binary = Path(path), None, False
    if path.is_file():  # a pipe can be read only once
        require_whole(path)
        index, binary = find_index(path), is_bcf(path)
    if index or binary:
        tally = _Tally(path, sites, bool(samples), rename)
        try:
            file = HtslibFile(path, index, samples)
            if index:
                tally.add_near_sites(file)
            else:
                tally.add(file.all_records())
            return tally.variants(min_frequency)
        except HtslibError:
            if binary:
                raise InputError(f"{path} is cut short or damaged. Copy it again.") from None
            log.info("%s: htslib cannot read a part of it, so all of it is read as text.", path)
    tally = _Tally(path, sites, bool(samples), rename)
    tally.add(text_records(path, samples, tally.unreadable.setdefault))
    return tally.variants(min_frequency)


class _Tally:
    """What the records say about the sites. To add a record twice changes nothing."""

    def __init__(self, path: Path, sites: Loci, by_genotypes: bool, rename: Callable[[str], str]):
        self.path, self.sites, self.by_genotypes, self.rename = path, sites, by_genotypes, rename
        self.line = Chromosomes()
        self.starts, self.ends = self.line.lay(sites)
        self.inside, self.near = (_edges(self.starts - x, self.ends + x) for x in (0, REACH))
        self.chroms: dict[str, str] = {}  # the file's names, and the sites' for them
        self.spans = array("q")  # the start and the end of each record near a site
        self.genome_bases: dict[int, str] = {}
        self.changes: defaultdict[int, _Changes] = defaultdict(dict)
        self.unreadable: dict[str, None] = {}  # where those records are, in order

    def add_near_sites(self, file: HtslibFile) -> None:
        """Read close to every site, and further around those that this leaves uncovered."""
        self.chroms = {name: self.rename(name) for name in file.chroms}
        keys = np.array([chrom_key(chrom) for chrom in self.sites.chroms])
        for reach in (CLOSE + 1, REACH):
            undecided = ~self.covered(sparse=False)
            for name, renamed in self.chroms.items():
                own = self.sites[undecided & (keys == chrom_key(renamed))]
                edges = _edges(np.maximum(own.starts - reach, 0), own.ends + reach)
                for start, end in zip(edges[::2], edges[1::2], strict=True):
                    self.add(file.records_in(name, start, end))

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.chrom not in self.chroms:
                self.chroms[record.chrom] = self.rename(record.chrom)
            start = self.line.point(self.chroms[record.chrom], record.start)
            try:
                if alleles.is_reference_block(record):
                    if end := alleles.block_end(record, record.details()):
                        self._add_span(start, max(min(end, MAX_POSITION) - record.start, 1))
                    continue
                self._add_span(start, 1)
                if _touches(self.inside, start, start + len(record.ref)):
                    self._add_changes(record, start)
            except InputError:
                raise
            except (ValueError, IndexError):
                self.unreadable[f"{record.chrom}:{record.start + 1}"] = None

    def _add_span(self, start: int, length: int) -> None:
        if _touches(self.near, start, start + length):
            self.spans.extend((start, start + length))

    def _add_changes(self, record: Record, start: int) -> None:
        details, alts = record.details(), record.alts
        changes = list(alleles.base_changes(record, details.info))
        if not changes or details.verdict.upper() not in ("PASS", "."):
            return
        if "I16=" in details.info and "GT" not in details.keys:
            raise InputError(
                f"{self.path}, {record.chrom}:{record.start + 1}: this is a pileup, in which every "
                "misread base is an allele. Call its variants with `bcftools call -m`."
            )
        listed = None if self.by_genotypes else alleles.listed_frequencies(details.info, alts)
        frequencies = listed or alleles.called_frequencies(details, len(alts))
        if self.by_genotypes and not frequencies:
            raise ValueError("no genotypes")
        provisional = "PR" in details.info.split(";")  # PLINK's REF may be either allele
        for number, offset, base in changes:
            if _touches(self.inside, at := start + offset, at + 1):
                self.genome_bases[at] = record.ref[offset] + base * provisional
                allele, own = (base, start, record.ref, alts[number]), self.changes[at]
                if frequencies:
                    own[allele] = max(frequencies[number], own.get(allele) or 0)
                own.setdefault(allele, None)

    def covered(self, *, sparse: bool) -> Flags:
        return covered(self.starts, self.ends, np.array(self.spans).reshape(-1, 2), sparse=sparse)

    def variants(self, min_frequency: float) -> Variants:
        """The result, after one warning for each kind of record that had to be left out."""
        if not self.chroms:
            raise InputError(f"{self.path} holds no variants. Give a VCF file.")
        if self.unreadable:
            message = "%s: %d records cannot be read and are left out, the first at %s."
            log.warning(message, self.path, len(self.unreadable), next(iter(self.unreadable)))
        minor = {at: _minor_frequency(own) for at, own in sorted(self.changes.items())}
        unknown = [at for at, frequency in minor.items() if frequency is None]
        if unknown and min_frequency:
            first = self._loci(unknown[:1])
            problem = (
                f"{self.path}: {len(unknown):,} of {len(minor):,} SNPs in the sites have no AF and "
                f"no genotypes, such as {first.chroms[0]}:{first.ends[0]}."
            )
            if len(unknown) == len(minor):
                raise InputError(f"{problem} Leave out --min-frequency.")
            log.warning("%s --min-frequency leaves them out.", problem)
        least = max(min_frequency, 2 * _ROUNDING) - _ROUNDING
        kept = [at for at, x in minor.items() if (not min_frequency if x is None else x >= least)]
        return Variants(self._loci(kept), self.covered(sparse=True), list(self.chroms.values()))

    def _loci(self, points: list[int]) -> Loci:
        starts = np.array(points, np.int64)
        loci, bases = self.line.loci(starts, starts + 1), map(self.genome_bases.get, points)
        return Loci.of(loci.chroms, loci.starts, loci.ends, list(bases))


def _minor_frequency(changes: _Changes) -> float | None:
    """The share of all but the commonest base at a position, over all the records that change it.

    An allele that leaves the base alone, or deletes it, counts as the reference. None is unknown.
    """
    by_base: defaultdict[str, float] = defaultdict(float)
    for (base, *_), frequency in changes.items():
        by_base[base] += frequency or 0
    minor = 1 - max(1 - sum(by_base.values()), *by_base.values())
    return None if None in changes.values() and minor < _ROUNDING else minor


def _edges(starts: Ints, ends: Ints) -> list[int]:
    """The start and the end of each part of the intervals' union, in order."""
    edges: list[int] = np.column_stack(merge(starts, ends, abutting=True)[:2]).ravel().tolist()
    return edges


def _touches(edges: list[int], start: int, end: int) -> bool:
    following = bisect.bisect(edges, start)
    return following % 2 == 1 or (following < len(edges) and edges[following] < end)
