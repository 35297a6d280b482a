"""Each tested site's count of polymorphisms, from a VCF or from a table of counts."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.errors import InputError, quote
from clustersel.formats.aliases import Renaming
from clustersel.formats.site_tables import read_site_counts
from clustersel.formats.vcf import is_vcf, read_snps
from clustersel.formats.vcf_coverage import CLOSE
from clustersel.selection.open_results import FinishedTest
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.intervals import overlapping
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.sequence.shared_chromosomes import require_shared_chromosomes
from clustersel.store.layouts.models import Text
from clustersel.store.texts import read_text
from clustersel.validation.settings import Evidence
from clustersel.validation.site_rows import loci_of, rows_of_sites

log = logging.getLogger("clustersel")


def count_changes(
    test: FinishedTest, sites: pd.DataFrame, path: Path, evidence: Evidence, rename: Renaming
) -> pd.DataFrame:
    """Count each site's `substitutions` and `polymorphisms`, from a VCF or a table of counts.

    Sites that the file does not cover are left out.
    """
    if is_vcf(path):
        return _count_in_vcf(test, sites, path, evidence, rename)
    evidence.refuse(["samples", "min_frequency"], f"needs a VCF, and {path} is none")
    return _count_in_table(test, sites, path, rename)


def _count_in_table(
    test: FinishedTest, sites: pd.DataFrame, path: Path, rename: Renaming
) -> pd.DataFrame:
    """Take the sites' counts from a table.

    The table's own substitutions are used if it has them, since they go with its polymorphisms.
    """
    rows = rows_of_sites(read_site_counts(path), test.sites, rename)
    if "substitutions" in rows:
        log.info("%s: its counts of substitutions are used in place of the run's.", path)
    else:
        rows["substitutions"] = test.sites["substitutions"]
    columns = ["substitutions", "polymorphisms"]
    rows = rows[~rows[columns].reset_index().duplicated().to_numpy()]
    for line, key in rows.loc[rows.index.duplicated(), ["line", "key"]].to_numpy()[:1]:
        raise InputError(
            f"{path} line {line}: {quote(key)} comes again, with other counts. Keep one row."
        )
    counts = rows[columns].reindex(sites.index).dropna()
    if counts.empty:
        raise InputError(f"{path} has no count for any tested site. Give whole numbers.")
    if len(counts) < len(sites):
        unlisted = np.sum(~sites.index.isin(rows.index))
        message = (
            "%s: of %d tested sites, %d have no row and %d a missing value. They are left out."
        )
        log.warning(message, path, len(sites), unlisted, len(sites) - len(counts) - unlisted)
    return counts


def _count_in_vcf(
    test: FinishedTest, sites: pd.DataFrame, path: Path, evidence: Evidence, rename: Renaming
) -> pd.DataFrame:
    loci, chroms = loci_of(sites, "--variants"), Chromosomes()
    variants = read_snps(path, loci, evidence.samples, evidence.min_frequency, rename)
    require_shared_chromosomes(path, variants.chroms, loci.chroms, "tested sites")
    _confirm_reference_bases(test, variants.snps, path)
    if not variants.covered.any():
        raise InputError(
            f"{path} covers no tested site: none has records on both sides within {CLOSE:,} bases. "
            "Check its assembly. If it was cut to the sites, give the whole file."
        )
    if not variants.covered.all():
        message = "%s covers %d of the %d tested sites. The others are left out of its check."
        log.warning(message, path, variants.covered.sum(), len(loci))
    (starts, ends), snps = chroms.lay(loci), np.sort(chroms.lay(variants.snps)[0])
    counts = np.searchsorted(snps, ends) - np.searchsorted(snps, starts)
    return sites[["substitutions"]].assign(polymorphisms=counts)[variants.covered]


def _confirm_reference_bases(test: FinishedTest, snps: Loci, path: Path) -> None:
    """Refuse a VCF whose REF is often not the genome's base. A run of pairs has no genome."""
    if not test.stores.peaks.has(Text.BASES):
        return
    text, chroms, sites = read_text(test.stores.peaks), Chromosomes(), test.sites
    starts = chroms.lay(Loci.of(sites["chrom"], sites["start"], sites["end"], sites["site"]))[0]
    points = chroms.lay(snps)[0]
    order = np.argsort(points)
    site, snp = overlapping(
        starts, starts + text.lengths[: len(starts)], points[order], points[order] + 1
    )
    genome = text.bases[text.offsets[site] + points[order[snp]] - starts[site]] & STATE
    compared = [
        (i, "ACGT"[base])
        for i, base in zip(order[snp], genome, strict=True)
        if base < UNKNOWN and snps.names[i][0] in "ACGT"
    ]
    wrong = [i for i, base in compared if base not in snps.names[i]]
    if len(wrong) > max(len(compared) / 10, 2):
        raise InputError(
            f"{path}: REF is not the genome's base at {len(wrong):,} of {len(compared):,} SNPs in "
            f"the sites, such as {snps.chroms[wrong[0]]}:{snps.ends[wrong[0]]}. Give a VCF of the "
            "peaks' own assembly."
        )
