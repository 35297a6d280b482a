"""The task that streams a part of the alignment files into spools."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.alignment.anchors import LEFT_OUT, anchor_blocks
from clustersel.alignment.file_parts import FilePart
from clustersel.alignment.pieces import Cut, cut_blocks, project_pieces
from clustersel.alignment.readers import Naming
from clustersel.alignment.species import UNUSED
from clustersel.alignment.spools import SpoolWriter, compress_columns
from clustersel.alignment.targets import Targets
from clustersel.engine.prefetch import map_ahead
from clustersel.errors import ClusterselError, InputError
from clustersel.formats.blocks import Bookmark
from clustersel.formats.maf import NoRowsError, first_line_of, read_maf, read_maf_range
from clustersel.store.arrays import Written
from clustersel.store.frames import Frame, Frames, writing_frames


@dataclass(frozen=True)
class Parsed:
    """One batch of a file, ready for a spool. A file without rows gives one that has no `cut`."""

    file: int
    cut: Cut | None = None
    is_pairwise: bool = False
    frames: list[Frame] = field(default_factory=list)


def spool_path(folder: Path, label: str, number: int) -> Path:
    return folder / f"{label}.{number}.spool"


def parse_part(
    folder: Path, naming: Naming, targets_path: Path | None, threads: int, part: FilePart
) -> Written:
    """Write the part's spools into `folder`. With targets, only what lies in them is kept.

    A range numbers its lines from 1. If it holds a fault, it is read again with the numbers that
    its lines have in the file, for the message.
    """
    targets = Targets.load(targets_path) if targets_path else None
    written, bookmark = _spools_so_far(folder, part)
    try:
        batches = parse_batches(part, naming, targets, threads, bookmark)
        return written + _write_spools(folder, part, len(written), batches, naming)
    except InputError:
        if part.span:
            first_line = first_line_of(part.files[min(part.files)], part.span)
            for _ in parse_batches(part, naming, targets, first_line=first_line):
                pass
        raise


def parse_batches(
    part: FilePart,
    naming: Naming,
    targets: Targets | None,
    threads: int = 1,
    bookmark: Bookmark | None = None,
    first_line: int = 1,
) -> Iterator[Parsed]:
    """One thread reads and cuts, and with several `threads` the others project and compress."""
    roster = naming.roster

    def cut() -> Iterator[Parsed]:
        for number, path in part.files.items():
            try:
                file = naming.open(path, number)
            except NoRowsError:
                yield Parsed(number)
                continue
            if part.span:
                batches = read_maf_range(path, part.span, first_line)
            else:
                batches = (
                    read_maf(path, bookmark=bookmark) if bookmark else file.batches(roster, targets)
                )
            for blocks in anchor_blocks(batches, file, roster):
                yield Parsed(number, cut_blocks(blocks, number, targets), file.is_pairwise)

    def compress(parsed: Parsed) -> Parsed:
        for matrix in project_pieces(parsed.cut, len(roster.species)) if parsed.cut else ():
            parsed.frames.extend(compress_columns(matrix))
        return parsed

    return map_ahead(compress, cut(), threads)


def _spools_so_far(folder: Path, part: FilePart) -> tuple[Written, Bookmark | None]:
    """The whole spools that an interrupted task left of one MAF stream, and where they end."""
    written, bookmark = Written(), None
    while (path := spool_path(folder, part.label, len(written))).exists():
        try:
            (spool := Frames(path)).check()
        except ClusterselError:
            break
        if not spool.facts["bookmark"]:
            break
        written, bookmark = [*written, path], Bookmark(*spool.facts["bookmark"])
    return written, bookmark


def _write_spools(
    folder: Path, part: FilePart, first: int, batches: Iterator[Parsed], naming: Naming
) -> Written:
    """Each spool's facts say what its batches held. The last spool of a part says that it is."""
    written, n_species = Written(), len(naming.roster.species)
    reference = naming.roster.species.index(naming.roster.reference)
    is_stream = len(part.files) == 1 and not part.span
    for number in itertools.count(first):
        written.append(spool_path(folder, part.label, number))
        rows, left_out = np.zeros(n_species, np.int64), np.zeros(len(LEFT_OUT), np.int64)
        facts: dict[str, Any] = {"is_last": True, "bookmark": None, "span": part.span}
        empty, lacking, holding, first_rows = set[int](), set[int](), set[int](), list[str]()
        with writing_frames(written[-1]) as writer:
            spool = SpoolWriter(writer)
            for parsed in batches:
                if parsed.cut is None:
                    empty.add(parsed.file)
                    continue
                blocks = parsed.cut.blocks
                seen = np.bincount(blocks.identities.species - UNUSED, minlength=n_species + 1)[1:]
                rows, left_out = rows + seen, left_out + blocks.left_out
                (holding if seen[reference] or parsed.is_pairwise else lacking).add(parsed.file)
                if not (first_rows or parsed.is_pairwise):
                    first_rows = blocks.batch.sources(np.arange(min(len(blocks.batch.rows), 100)))
                spool.add(parsed.cut, parsed.frames)
                if spool.is_full:
                    facts |= {"is_last": False, "bookmark": is_stream and blocks.batch.bookmark}
                    break
            spool.finish()
            facts |= {
                "rows": rows.tolist(),
                "left_out": left_out.tolist(),
                "first_rows": first_rows,
            }
            writer.facts |= facts | {
                "empty": [*empty],
                "lacking": [*lacking],
                "holding": [*holding],
            }
        if facts["is_last"]:
            break
    return written
