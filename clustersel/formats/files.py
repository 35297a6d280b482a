"""Opening users' files, compressed or not, and writing files that appear whole or not at all."""

import filecmp
import lzma
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from isal.igzip_lib import IsalError
from xopen import xopen

from clustersel.errors import InputError

PathLike = str | os.PathLike[str]
Line = tuple[int, str]  # the number and stripped text of a line that is not blank or a comment

MAX_LINE = 1 << 20  # characters in a line of a table
MAX_WHOLE = 1 << 24  # in a file that is read at once
_READ_ERRORS: Any = (OSError, EOFError, IsalError, zlib.error, lzma.LZMAError)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn a failure to read or decompress this file into an error that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text.") from None
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from None


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    with reading(path), xopen(path, "rt", encoding="utf-8-sig", threads=0) as text:
        yield text


@contextmanager
def open_bytes(path: PathLike) -> Iterator[BinaryIO]:
    with reading(path), xopen(path, "rb", threads=0) as stream:
        yield stream


def read_whole(path: PathLike, what: str, limit: int = MAX_WHOLE) -> str:
    """Read a file's text at once. `what` names its kind in the error if it is over `limit`."""
    with open_text(path) as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise InputError(
            f"{path} is over {limit:,} characters, the limit for {what}. Check that this is the "
            "right file."
        )
    return text


def read_lines(
    path: PathLike, limit: int = MAX_LINE, comment: str = "#", blanks: str | None = None
) -> Iterator[Line]:
    """The lines that are neither empty nor comments, stripped of `blanks` or else all spacing."""
    with open_text(path) as text:
        for number, line in enumerate(iter(lambda: text.readline(limit), ""), 1):
            if len(line) == limit:
                raise InputError(
                    f"{path} line {number}: longer than the limit of {limit:,} characters. "
                    "Check that this is the right file."
                )
            if (line := line.strip(blanks)) and not line.startswith(comment):
                yield number, line


@contextmanager
def draft_of(path: Path, parts: Iterable[str | bytes]) -> Iterator[Path]:
    """Write text beside `path`, compressed as its name says, for the caller to rename."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        with xopen(draft, "wb", threads=0) as stream:
            for part in parts:
                stream.write(part.encode() if isinstance(part, str) else part)
        yield draft
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_new(path: PathLike, parts: Iterable[str | bytes]) -> None:
    """Write a file, unless another of that name would be lost."""
    with draft_of(Path(path), parts) as draft:
        if Path(path).exists() and not filecmp.cmp(path, draft, shallow=False):
            raise InputError(f"{path} exists. Remove it, or choose another output file.")
        draft.replace(path)
