"""Objects in place of files. Each is saved under the hash of its content, and read as any file is.

So a run that was made from objects has the same checkpoints as one from files, and its workers and
a later `resume` find its inputs in its folder.
"""

import logging
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from clustersel.engine.datasets import is_dataset, store_of
from clustersel.engine.options import Declared, Takes, wrong_type
from clustersel.engine.receipts import CHECKPOINTS
from clustersel.engine.record import OBJECTS, Record, object_label
from clustersel.engine.request import FilesByName
from clustersel.engine.temporary import is_temporary
from clustersel.errors import ClusterselError, InputError, quote
from clustersel.store.provenance import hash_part

log = logging.getLogger("clustersel")


@dataclass(frozen=True)
class _Kind:
    """One kind of object that an option may take."""

    description: str
    writer: str = ""  # the function of `formats.objects` that gives the file's text
    suffix: str = ".tsv"
    store: str | None = None  # the kind of store whose Dataset it takes
    text: str | None = None  # a pattern for the start of a string that is content, and no path


_PAIRS = "a mapping, a list of pairs or a DataFrame"
_KINDS: dict[Takes, _Kind] = {
    "intervals": _Kind("a DataFrame with chrom, start and end", "intervals", ".bed"),
    "genes": _Kind("a DataFrame with chrom, start, end, strand and name", "intervals", ".bed"),
    "sequences": _Kind("a mapping of names to strings", "sequences", ".fa"),
    "motifs": _Kind(
        "a mapping of names to IUPAC strings or to count matrices",
        "motifs",
        ".txt",
        text=r"[ACGTRYSWKMBDHVN]{5,}$",
    ),
    "tree": _Kind("Newick text", "text", ".nwk", text=r"\s*(\(|\[&|#NEXUS)"),
    "alignment": _Kind("a gene's mapping of species to aligned strings", "sequences", ".fa"),
    "store": _Kind(
        "the Dataset from `ingest`, or a gene's mapping of species to aligned strings",
        "sequences",
        ".fa",
        store="alignment",
    ),
    "model": _Kind("the Dataset from `train`", "text", ".txt", store="model", text=r".*\n"),
    "weights": _Kind("the Dataset from `weights`, or a mapping of k-mers to weights", "weights"),
    "effects": _Kind("a DataFrame with chrom, pos, ref, alt and effect", "table"),
    "expression": _Kind("a DataFrame of genes by samples", "expression"),
    "gene_sets": _Kind("a mapping of names to lists of genes", "gene_sets", ".gmt"),
    "pairs": _Kind(_PAIRS, "pairs"),
    "name_map": _Kind(_PAIRS, "name_map"),
    "site_genes": _Kind("a DataFrame of transcripts, or a mapping of sites to genes", "site_genes"),
    "site_counts": _Kind("a DataFrame with site and polymorphisms", "site_counts"),
}


def describe_objects(declared: Declared) -> str:
    """What an option of files takes, for its documentation and for errors."""
    takes = declared.option.takes
    one = f"a path, or {_KINDS[takes].description}" if takes else "a path"
    if declared.type == FilesByName:
        return f"a mapping of each factor's name to {one}, or to several"
    if declared.type != Sequence[Path]:
        return one
    return f"{one}; or a list of them" + ", or a mapping of names to such objects" * bool(takes)


class SavedObjects:
    """Turns the arguments of one call into paths, and saves those that are objects in `home`."""

    def __init__(self, home: Path):
        self.home = home
        self._made: list[Path] = []  # the files and folders that were not there before
        self._recorded = self._in_record()

    def paths(self, declared: Declared, value: Any) -> Any:
        """The value of an option of files, with a path in place of each object."""
        if declared.type == Sequence[Path]:
            return self._several(declared, value, declared.name)
        if declared.type != FilesByName:
            return self._one(declared, value, declared.name)
        if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
            return {name: self._several(declared, own, name) for name, own in value.items()}
        if isinstance(value, str | list | tuple) and all(isinstance(own, str) for own in value):
            return value  # as on the command line
        raise wrong_type(declared.name, describe_objects(declared), value)

    def _several(self, declared: Declared, value: Any, name: str) -> list[Path]:
        """A file's name is its sample's, or its gene's."""
        if isinstance(value, Mapping) and not is_dataset(value):
            if not any(isinstance(own, str | os.PathLike) for own in value.values()):
                return [self._one(declared, own, str(key)) for key, own in value.items()]
        elif isinstance(value, Iterable) and not (
            isinstance(value, str | bytes) or is_dataset(value) or getattr(value, "ndim", 1) != 1
        ):
            return [self._one(declared, x, f"{name}{i}") for i, x in enumerate(value, 1)]
        return [self._one(declared, value, name)]

    def _one(self, declared: Declared, value: Any, name: str) -> Path:
        argument, takes = declared.name, declared.option.takes
        kind = _KINDS[takes] if takes else None
        if isinstance(value, os.PathLike) or (isinstance(value, str) and not _is_text(kind, value)):
            return Path(value)
        if kind is None:
            raise wrong_type(argument, describe_objects(declared), value)
        if kind.store and is_dataset(value):
            return self._store(argument, store_of(value, argument, kind.store))
        if not re.fullmatch(r"[^/\0]{1,60}", name) or not name.isprintable():
            raise InputError(
                f'`{argument}` has the name {quote(name)}. Give up to 60 letters, without "/".'
            )
        from clustersel.formats import objects

        file = Path(argument, name + kind.suffix)
        content = _named_weights(value, argument) if takes == "weights" else value
        try:
            parts: list[str] = getattr(objects, kind.writer)(content)
        except objects.WrongKindError:
            raise wrong_type(argument, describe_objects(declared), value) from None
        except InputError as error:
            raise InputError(f"{object_label(file)} {error}") from None
        return self._save(file, parts)

    def _save(self, file: Path, parts: list[str]) -> Path:
        from clustersel.formats.files import draft_of

        digest = xxhash.xxh3_128()
        for part in parts:
            digest.update(part.encode())
        path = self.home / OBJECTS / f"{file.parent}.{digest.hexdigest()}" / file.name
        if not path.is_file() or hash_part(path) != digest.hexdigest():
            with self._making(path), draft_of(path, parts) as draft:
                draft.replace(path)
        return path

    def _store(self, argument: str, store: Path) -> Path:
        """A run that is to last gets its own copy of a temporary store."""
        if is_temporary(self.home) or not is_temporary(store):
            return store
        path = self.home / OBJECTS / f"{argument}.{hash_part(store)}" / f"{argument}.zarr"
        if not path.exists():
            draft = path.with_name(f"{uuid.uuid4().hex}.partial")
            with self._making(path):
                self._made.append(draft)
                shutil.copytree(store, draft, ignore=shutil.ignore_patterns(CHECKPOINTS))
                draft.rename(path)
        return path

    @contextmanager
    def _making(self, path: Path) -> Iterator[None]:
        from clustersel.engine.lifecycle import explaining_disk_errors, require_folder

        require_folder(self.home)
        self._made += [own for own in (*reversed(path.parents), path) if not own.exists()]
        with explaining_disk_errors(self.home):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield

    def discard_unused(self) -> None:
        """Remove what this call saved, or took out of the run, unless the run's record names it."""
        root, used = self.home / OBJECTS, self._in_record()
        unused = [*self._made, *(own for path in self._recorded for own in (path.parent, path))]
        for path in (path for path in reversed(unused) if path not in used):
            with suppress(OSError):  # a folder that holds anything else stays
                if path.parent.parent != root:
                    path.rmdir()
                elif path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()

    def _in_record(self) -> set[Path]:
        try:
            paths = {Path(file["path"]) for file in Record.load(self.home).fingerprints()}
        except ClusterselError:
            return set()
        return {path for path in paths if path.is_relative_to(self.home / OBJECTS)}


def _is_text(kind: _Kind | None, value: str) -> bool:
    return bool(kind and kind.text and re.match(kind.text, value) and not os.path.lexists(value))


def _named_weights(value: Any, argument: str) -> Any:
    """A Dataset's weights by k-mer. A run's weights.zarr tells the k-mers only by their order."""
    if not (is_dataset(value) and "weight" in value):
        return value
    if "kmer" in value.coords:
        return value["weight"]
    import numpy as np

    from clustersel.sequence.kmers import kmer_length, kmer_names

    store_of(value, argument, "weights")
    count = value.sizes["kmer"]
    return value["weight"].assign_coords(kmer=kmer_names(np.arange(count), kmer_length(count)))


@contextmanager
def naming_arguments(*homes: Path) -> Iterator[None]:
    """Have errors and warnings name the argument, where they would name an object's saved file."""
    rename = _renamer(homes)

    def reword(record: logging.LogRecord) -> bool:
        if (message := rename(record.getMessage())) != record.getMessage():
            record.msg, record.args = message, ()
        return True

    log.filters.insert(0, reword)  # before the filter that keeps warnings for the report
    try:
        yield
    except ClusterselError as error:
        error.args = (rename(str(error)),)
        raise
    finally:
        log.removeFilter(reword)


def _renamer(homes: Sequence[Path]) -> Callable[[str], str]:
    roots = "|".join(re.escape(str(home / OBJECTS)) for home in homes)
    suffixes = "|".join({".zarr", *(kind.suffix for kind in _KINDS.values())}).replace(".", r"\.")
    saved = re.compile(rf"((?:{roots})/\w+\.\w{{32}}/[^/]+?({suffixes}))\b(?: line (\d+))?")

    def label(match: re.Match[str]) -> str:
        """A table's rows are counted from 0, as `iloc` does. Other files' lines mean nothing."""
        row = int(match[3] or 0) - 2 if match[2] in (".bed", ".tsv") else -1
        return object_label(Path(match[1])) + f" row {row}" * (row >= 0)

    return lambda message: saved.sub(label, message)
