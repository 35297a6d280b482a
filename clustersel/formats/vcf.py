"""Single-nucleotide polymorphisms from VCF."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike, read_lines
from clustersel.jit import Ints
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Loci

MAX_RECORD = 1 << 26  # characters: room for the genotypes of a biobank

_MOST_ALLELES = 1 << 16
_WIDEST_GAP = 50  # times the median gap; evenly scattered records leave none so wide
_ROUNDING = 1e-12
_COUNTS = re.compile(r"(?:^|;)(AC|AN|AF)=([-+\d.eE,]*\d)")


@dataclass(frozen=True)
class Variants:
    snps: Loci  # each is named by its reference base
    covered: Loci  # the stretches that have records, which an exome has only in its exons


def read_snps(
    path: PathLike,
    wanted: Callable[[str, int], bool],
    samples: Sequence[str] | None,
    min_frequency: float,
) -> Variants:
    """The wanted SNPs that passed their filters and whose minor alleles reach this frequency.

    Frequencies come from the genotypes of `samples` if given, or else from INFO, or else from all
    the genotypes.
    """
    lines = read_lines(path, MAX_RECORD, comment="##")
    columns = _sample_columns(path, *next(lines, (1, "")), samples)
    positions: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
    found: dict[tuple[str, int], str] = {}
    for number, line in lines:
        if line.startswith("#"):  # of files that were joined
            columns = _sample_columns(path, number, line, samples)
            continue
        try:
            chrom, position, _, old, new, _, verdict, info, *calls = _split(line, 9)
            if not 0 <= int(position) <= MAX_POSITION:
                raise ValueError(position)
            at = max(int(position) - 1, 0)  # 0 stands for the telomere
            positions[chrom].append(at)
            if not (verdict.upper() in ("PASS", ".") and _is_snp(old, new) and wanted(chrom, at)):
                continue
            shares = (not samples and _listed_shares(info)) or _called_shares(calls, columns)
            shares = shares and _by_base(shares, old, new)
        except (ValueError, IndexError):
            raise InputError(
                f"{path} line {number}: expected a VCF record, found {quote(line)}. Give a whole "
                "VCF file."
            ) from None
        if not shares and min_frequency:
            raise InputError(
                f"{path} line {number}: no AF and no genotypes. Leave out --min-frequency."
            )
        if not shares or 1 - max(shares) >= max(min_frequency, 2 * _ROUNDING) - _ROUNDING:
            found[chrom, at] = old[0].upper()
    if not positions:
        raise InputError(f"{path} holds no variants. Give a VCF file.")
    snps = sorted(found)
    return Variants(
        Loci.of(
            [chrom for chrom, _ in snps],
            [at for _, at in snps],
            [at + 1 for _, at in snps],
            [found[snp] for snp in snps],
        ),
        Loci.join([_stretches(chrom, np.unique(own)) for chrom, own in positions.items()]),
    )


def _stretches(chrom: str, positions: Ints) -> Loci:
    """From the first record to the last, but for the gaps that chance cannot explain."""
    gaps = np.diff(positions)
    breaks = np.flatnonzero(gaps > max(_WIDEST_GAP * np.median(gaps if len(gaps) else 0), 1000))
    starts, lasts = positions[np.append(0, breaks + 1)], positions[np.append(breaks, -1)]
    return Loci.of([chrom] * len(starts), starts, lasts + 1)


def _split(line: str, most: int = -1) -> list[str]:
    return line.split("\t" if "\t" in line else None, most)


def _sample_columns(
    path: PathLike, number: int, header: str, samples: Sequence[str] | None
) -> list[int]:
    if not header.startswith("#CHROM"):
        raise InputError(
            f"{path} line {number}: expected the #CHROM line, found {quote(header)}. Give a whole "
            "VCF file."
        )
    names = {name: column for column, name in enumerate(_split(header)[9:])}
    if absent := [name for name in samples or () if name not in names]:
        raise InputError(f"{path} has no sample {examples(absent)}. It has {examples(names)}.")
    return [names[name] for name in samples or names]


def _is_snp(old: str, new: str) -> bool:
    """Where an indel shares the record, every allele is padded with the bases after the first."""
    old = old.upper()
    return any(
        allele[:1] in (*"ACGT",) and allele[0] != old[0] and allele[1:] == old[1:]
        for allele in new.upper().split(",")
    )


def _by_base(shares: list[float], old: str, new: str) -> list[float]:
    """The share of each base at the position. An allele that is no SNP counts as the reference."""
    others = [
        share
        for share, allele in zip(shares[1:], new.split(","), strict=False)
        if _is_snp(old, allele)
    ]
    return [1 - sum(others), *others]


def _listed_shares(info: str) -> list[float]:
    """Of each allele, the reference first. The counts are exact, where AF is rounded."""
    tags = dict(_COUNTS.findall(info))
    key, total = ("AC", max(int(tags["AN"]), 1)) if {"AC", "AN"} <= tags.keys() else ("AF", 1)
    shares = [float(x) / total for x in tags.get(key, ".").split(",") if x != "."]
    return [1 - sum(shares), *shares] if shares else []


def _called_shares(calls: list[str], columns: list[int]) -> list[float]:
    """Of each allele, from FORMAT and the text of all the samples."""
    if len(calls) < 2 or not calls[0].startswith("GT"):
        return []
    each = _split(calls[1])
    alleles = Counter(re.findall(r"\d+", " ".join(each[i].partition(":")[0] for i in columns)))
    numbers = range(min(max(map(int, alleles), default=0), _MOST_ALLELES) + 1)
    return [alleles[str(i)] / alleles.total() for i in numbers] if alleles else [1.0]
