"""What one VCF record says: its single-base changes, its alleles' frequencies, and its reach."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from clustersel.formats.vcf_text import Details, Record

_NO_ALLELE = {".", "<NON_REF>", "<*>", "<X>"}
# dbSNP lists many studies, and the small ones give a singleton a frequency of up to 0.5.
_LARGE_STUDY = re.compile(r"(?:^|\|)(?:1000Genomes|GnomAD|TOPMED)[^:|]*:([^|]*)", re.IGNORECASE)


def is_reference_block(record: Record) -> bool:
    """Whether the record names no other allele, as in a gVCF or a VCF of all sites."""
    return _NO_ALLELE.issuperset(record.alts)


def block_end(record: Record, details: Details) -> int | None:
    """Where a reference block ends, or None if no sample has both reads and a call in it."""
    calls = (dict(zip(details.keys, call.split(":"), strict=False)) for call in details.calls)
    seen = (
        call.get("GT", "0").strip("./|") and call.get("MIN_DP", call.get("DP")) != "0"
        for call in calls
    )
    if details.calls and not any(seen):
        return None
    return int(_tag(details.info, "END").strip(".") or record.start + 1)


def base_changes(record: Record, info: str) -> Iterator[tuple[int, int, str]]:
    """For each base that an allele replaces: the allele's number in ALT, the offset in REF, and
    the new base.

    An allele as long as REF is compared base by base. That finds the SNPs of an MNP, and a SNP that
    is padded because an indel shares its record. FreeBayes's CIGAR aligns a complex allele.
    """
    cigars = dict(enumerate(_tag(info, "CIGAR").split(",")))
    for number, allele in enumerate(record.alts):
        for offset, own in _aligned(record.ref, allele, cigars.get(number, "")):
            if allele[own] in "ACGT" and allele[own] != record.ref[offset]:
                yield number, offset, allele[own]


def _aligned(ref: str, allele: str, cigar: str) -> list[tuple[int, int]]:
    """The offsets in REF and in the allele that stand opposite each other."""
    if not allele.isalpha():
        return []
    pairs: list[tuple[int, int]] = []
    in_ref = in_allele = 0
    for digits, step in re.findall(r"(\d{1,4})([MXID])", cigar):
        if step in "MX":
            pairs += [(in_ref + i, in_allele + i) for i in range(int(digits))]
        in_ref += int(digits) * (step != "I")
        in_allele += int(digits) * (step != "D")
    if (in_ref, in_allele) == (len(ref), len(allele)):  # not so once the alleles were trimmed
        return pairs
    return [(i, i) for i in range(len(ref))] if len(ref) == len(allele) else []


def listed_frequencies(info: str, alts: list[str]) -> list[float] | None:
    """The frequency of each ALT allele by INFO, or None if it gives none that can be read.

    AC and AN come first, since they are exact. Then come AF, dbSNP's FREQ and CAF, which start with
    REF's, and Ensembl's MAF, which does not say whose it is and is given to the first base.
    """
    study = _LARGE_STUDY.search(_tag(info, "FREQ"))
    first = next((allele for allele in alts if allele in (*"ACGT",)), alts[0])
    minor = ",".join(_tag(info, "MAF") or "." if allele == first else "." for allele in alts)
    for text, total in (
        (_tag(info, "AC"), _tag(info, "AN")),
        (_tag(info, "AF"), "1"),
        ((study[1] if study else _tag(info, "CAF")).partition(",")[2], "1"),
        (minor, "1"),
    ):
        with suppress(ValueError):
            shares = [0 if x == "." else float(x) / max(int(total), 1) for x in text.split(",")]
            if text.strip(".,") and len(shares) == len(alts) and all(0 <= x <= 1 for x in shares):
                # BCF keeps six digits of a frequency, so text must not give more.
                return [float(f"{x:.6g}") for x in shares] if total == "1" else shares
    return None


def called_frequencies(details: Details, alleles: int) -> list[float] | None:
    """The frequency of each ALT allele among the calls, of any ploidy, or None without GT.

    A genotype that cannot be read, or that names an allele that ALT lacks, raises ValueError.
    """
    if details.keys[:1] != ["GT"] or not details.calls:
        return None
    text = " ".join(call.partition(":")[0] for call in details.calls)
    counts = Counter(re.findall(r"[^ ./|]+", text))
    called = [counts.pop(str(number), 0) for number in range(alleles + 1)]
    if counts:
        raise ValueError(text)
    return [count / max(sum(called), 1) for count in called[1:]]


def _tag(info: str, key: str) -> str:
    """The value of a key in INFO, or "" if it has none."""
    return f";{info}".partition(f";{key}=")[2].partition(";")[0]
