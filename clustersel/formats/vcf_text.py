"""The records of a VCF file, read as text from its start to its end."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike, read_lines
from clustersel.sequence.intervals import MAX_POSITION

MAX_RECORD = 1 << 26  # characters: room for the genotypes of a biobank


class Details(NamedTuple):
    """The columns of a record from FILTER on, which are slow to take apart."""

    verdict: str  # FILTER
    info: str
    keys: list[str]  # FORMAT
    calls: list[str]  # the columns of the chosen samples


class Record(NamedTuple):
    chrom: str
    start: int  # from 0
    ref: str
    alts: list[str]
    details: Callable[[], Details]  # raises IndexError if the record lacks a sample's column


def text_records(
    path: PathLike, samples: Sequence[str] | None, unreadable: Callable[[str], None]
) -> Iterator[Record]:
    """Every record. `unreadable` is told of each line that is none, such as "line 12".

    Such a line at the very end shows that the file was cut short, which is an error.
    """
    lines = read_lines(path, MAX_RECORD, comment="##")
    columns, broken = _read_header(path, *next(lines, (1, "")), samples), ""
    for number, line in lines:
        if line.startswith("#"):  # of files that were joined
            columns = _read_header(path, number, line, samples)
            continue
        try:
            chrom, position, _, ref, alts, _, rest = _split(line, 6)
            if not 0 <= int(position) <= MAX_POSITION or len(_split(rest, 1)) < 2:
                raise ValueError(line)
        except ValueError:
            unreadable(f"line {number}")
            broken = f"line {number}: expected a VCF record, found {quote(line)}"
            continue
        start, broken = max(int(position) - 1, 0), ""  # 0 stands for the telomere
        details = partial(parse_details, line, columns)
        yield Record(chrom, start, ref.upper(), alts.upper().split(","), details)
    if broken:
        raise InputError(f"{path} {broken}. Give a whole VCF file.")


def parse_details(line: str, columns: Sequence[int]) -> Details:
    """The details in a record's line, with the calls of the samples that `columns` numbers."""
    verdict, info, *genotypes = _split(line)[6:]
    keys, calls = genotypes[:1], genotypes[1:]
    chosen = [calls[i] for i in columns] if calls else []
    return Details(verdict, info, keys[0].split(":") if keys else [], chosen)


def sample_columns(path: PathLike, names: list[str], samples: Sequence[str] | None) -> list[int]:
    """Where `samples` are among the file's `names`. Without a choice, all are taken."""
    columns = {name: column for column, name in enumerate(names)}
    if absent := [name for name in samples or () if name not in columns]:
        raise InputError(
            f"{path} has no sample {examples(absent)}. It has {examples(names) or 'no genotypes'}."
        )
    return [columns[name] for name in dict.fromkeys(samples or names)]


def _read_header(
    path: PathLike, number: int, line: str, samples: Sequence[str] | None
) -> list[int]:
    if not line.startswith("#CHROM"):
        raise InputError(
            f"{path} line {number}: expected the #CHROM line, found {quote(line)}. Give a whole "
            "VCF file."
        )
    return sample_columns(path, _split(line)[9:], samples)


def _split(line: str, most: int = -1) -> list[str]:
    return line.split("\t" if "\t" in line else None, most)
