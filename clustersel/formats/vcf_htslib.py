"""The records of a BCF file, or of a VCF file with an index, read by htslib."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from clustersel.formats.bgzf import read_index
from clustersel.formats.files import open_bytes
from clustersel.formats.vcf_text import Details, Record, parse_details, sample_columns


class HtslibError(Exception):
    """htslib met a header, a record or a compressed block that it cannot read."""


def is_bcf(path: Path) -> bool:
    with open_bytes(path) as stream:
        return stream.read(3) == b"BCF"


def find_index(path: Path) -> Path | None:
    """The index that htslib would use. It knows a BCF file's by the ending .bcf alone."""
    endings = [".csi"] if is_bcf(path) else [".csi", ".tbi"]
    beside = (path.with_name(path.name + ending) for ending in endings)
    usable = is_bcf(path) == (path.suffix == ".bcf")
    return next((index for index in beside if usable and index.is_file()), None)


class HtslibFile:
    """An open file. `chroms` are those that have records, if there is an index to tell."""

    def __init__(self, path: Path, index: Path | None, samples: Sequence[str] | None):
        from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

        set_htslib_log_level(0)
        self.chroms = read_index(path, index) if index else []
        with _failures():
            self._file = VCF(str(path.absolute()), lazy=True)
            if index and is_bcf(path):
                self.chroms = [name for name in self._file.seqnames if any(self._fetch(name, 0))]
        self._columns = sample_columns(path, self._file.samples, samples)

    def all_records(self) -> Iterator[Record]:
        with _failures():
            yield from map(self._record, self._file)

    def records_in(self, chrom: str, start: int, end: int) -> Iterator[Record]:
        """The records that overlap a stretch of one of `chroms`."""
        with _failures():
            yield from map(self._record, self._fetch(chrom, start, end))
            next(self._file, None)  # a damaged block ends a query in silence, but fails this

    def _fetch(self, chrom: str, start: int, end: int | None = None) -> Any:
        return self._file(f"{chrom}:{start + 1}-{end or ''}")

    def _record(self, variant: Any) -> Record:
        alts = [allele.upper() for allele in variant.ALT] or ["."]
        details = partial(self._details, variant)
        return Record(variant.CHROM, max(variant.start, 0), variant.REF.upper(), alts, details)

    def _details(self, variant: Any) -> Details:
        with _failures():
            line = str(variant).rstrip("\n")
        return parse_details(line, self._columns)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # cyvcf2 raises no narrower class
        raise HtslibError(str(error)) from None
