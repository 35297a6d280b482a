"""bigBed files, as the lines of the BED file that they were made from."""

from collections.abc import Iterator
from pathlib import Path

from clustersel.errors import InputError
from clustersel.formats.files import Line, PathLike, reading


def is_bigbed(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".bb", ".bigbed", ".bignarrowpeak", ".biggenepred")


def read_bigbed(path: PathLike) -> Iterator[Line]:
    """Each record's number from 1, and its fields with tabs between."""
    import pybigtools

    with reading(path), Path(path).open("rb") as stream:
        try:
            with pybigtools.open(stream) as track:
                if not track.is_bigbed:
                    raise ValueError("it is a bigWig file")
                lines = (
                    "\t".join(map(str, (chrom, *record)))
                    for chrom in track.chroms()
                    for record in track.records(chrom)
                )
                yield from enumerate(lines, 1)
        except (pybigtools.BBIReadError, OSError, ValueError) as error:
            raise InputError(
                f"{path} is not a whole bigBed file ({error}). Copy it again."
            ) from None
