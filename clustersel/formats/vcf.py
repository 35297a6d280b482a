"""Single-nucleotide polymorphisms from VCF."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike, open_text
from clustersel.sequence.loci import Loci


@dataclass(frozen=True)
class Variants:
    snps: Loci
    covered: Loci  # on each chromosome, from its first record to its last


def read_snps(
    path: PathLike,
    wanted: Callable[[str, int], bool],
    samples: Sequence[str] | None,
    min_frequency: float,
) -> Variants:
    """The wanted SNPs that passed their filters and whose minor alleles reach this frequency.

    Frequencies come from the genotypes of `samples` if given, or else from AF, or else from all
    the genotypes.
    """
    spans: dict[str, tuple[int, int]] = {}
    found: set[tuple[str, int]] = set()
    columns: list[int] | None = None
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            if line.startswith("#CHROM"):
                names = line.split()[9:]
                if absent := [name for name in samples or () if name not in names]:
                    raise InputError(
                        f"{path} has no sample {examples(absent)}. It has {examples(names)}."
                    )
                columns = (
                    [names.index(name) for name in samples] if samples else list(range(len(names)))
                )
            if line.startswith("#") or line.isspace():
                continue
            try:
                chrom, position, _, old, new, _, verdict, info, *rest = line.split(
                    "\t" if "\t" in line else None, 9
                )
                if columns is None:
                    raise ValueError(line)
                at = int(position) - 1
                first, last = spans.get(chrom, (at, at + 1))
                spans[chrom] = min(first, at), max(last, at + 1)
                is_snp = len(old) == 1 and any(
                    base in ("A", "C", "G", "T") for base in new.upper().split(",")
                )
                if is_snp and verdict in ("PASS", ".") and wanted(chrom, at):
                    frequency = _minor_frequency("" if samples else info, rest, columns)
                    if (
                        min_frequency == 0
                        if frequency is None
                        else frequency > 0 and frequency >= min_frequency
                    ):
                        found.add((chrom, at))
                    elif frequency is None:
                        raise InputError(
                            f"{path} line {number}: no AF and no genotypes. Leave out "
                            "--min-frequency."
                        )
            except InputError:
                raise
            except (ValueError, IndexError):
                raise InputError(
                    f"{path} line {number}: expected a VCF record after a #CHROM line, found "
                    f"{quote(line.strip())}. Give a whole VCF file."
                ) from None
    if not spans:
        raise InputError(f"{path} holds no variants. Give a VCF file.")
    chroms, starts = ([snp[i] for snp in sorted(found)] for i in (0, 1))
    covered = Loci.of(list(spans), *zip(*spans.values(), strict=True))
    return Variants(Loci.of(chroms, starts, [int(start) + 1 for start in starts]), covered)


def _minor_frequency(info: str, rest: list[str], columns: list[int]) -> float | None:
    tags = dict(re.findall(r"(?:^|;)(AC|AN|AF)=([-+\d.e,]*\d)", info))
    if tags.keys() >= {"AC", "AN"} or "AF" in tags:  # the counts are exact, where AF is rounded
        exact = tags.keys() >= {"AC", "AN"}
        shares = [
            float(x) / (max(int(tags["AN"]), 1) if exact else 1)
            for x in tags["AC" if exact else "AF"].split(",")
        ]
        return 1 - max(*shares, 1 - sum(shares))
    if len(rest) < 2 or not rest[0].startswith("GT"):
        return None
    calls = rest[1].split()
    alleles = [allele for i in columns for allele in re.findall(r"\d+", calls[i].partition(":")[0])]
    return 1 - max(map(alleles.count, set(alleles))) / len(alleles) if alleles else 0.0
