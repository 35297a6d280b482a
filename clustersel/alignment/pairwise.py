"""axt and chain files, as the batches of blocks that a MAF file gives."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustersel.alignment.targets import Targets
from clustersel.errors import InputError, quote
from clustersel.formats.axt import read_axt
from clustersel.formats.blocks import Batch, Block, Row, batch_blocks
from clustersel.formats.chain import read_chains
from clustersel.formats.files import open_text
from clustersel.formats.genome import read_chromosomes
from clustersel.sequence.bases import decode, other_strand
from clustersel.sequence.intervals import chrom_key


@dataclass(frozen=True)
class Pair:
    """What a pairwise file leaves unsaid. Its target is the reference."""

    query: str
    genomes: tuple[Path, Path] | None  # a chain's target and query


def format_of(path: Path) -> str:
    with open_text(path) as text:
        start = re.search(r"^[ \t]*([^#\s]+)", text.read(1 << 20), re.MULTILINE)
    word = start[1] if start else ""
    return "chain" if word == "chain" else "axt" if word.isdecimal() else "maf"


def assign_pairs(
    files: Sequence[Path], reference: str, others: Sequence[str], genomes: Mapping[str, Path | None]
) -> list[Pair | None]:
    """Each pairwise file's query: the species in its name, or else by the order of the files."""
    formats = [format_of(path) for path in files]
    named = [[name for name in others if name.lower() in path.name.lower()] for path in files]
    pairwise = [i for i, form in enumerate(formats) if form != "maf"]
    if any(len(named[i]) != 1 for i in pairwise):
        if len(files) != len(others):
            raise InputError(
                f"{files[pairwise[0]]} is pairwise and does not say its second species. Give one "
                f"file for each of {' and '.join(others)}, in that order, or put the species in "
                "the files' names."
            )
        named = [[name] for name in others]
    pairs: list[Pair | None] = [None] * len(files)
    for i in pairwise:
        (query,) = named[i]
        target_genome, query_genome = genomes.get(reference), genomes.get(query)
        if formats[i] == "axt":
            pairs[i] = Pair(query, None)
        elif target_genome and query_genome:
            pairs[i] = Pair(query, (target_genome, query_genome))
        else:
            raise InputError(
                f"{files[i]} is a chain file, which holds no bases. Give the genome of "
                f"{quote(query)} with --sister-genome or --outgroup-genome."
            )
    return pairs


def read_pairwise(path: Path, reference: str, pair: Pair, targets: Targets) -> Iterator[Batch]:
    if pair.genomes is None:
        return batch_blocks(path, read_axt(path, reference, pair.query))
    return batch_blocks(path, _chain_blocks(path, (reference, pair.query), pair.genomes, targets))


def _chain_blocks(
    path: Path, species: tuple[str, str], genomes: tuple[Path, Path], targets: Targets
) -> list[Block]:
    """The gapless blocks that lie in the targets, with their bases from the two genomes."""
    blocks = []
    empty_rows: list[dict[str, list[Row]]] = [defaultdict(list), defaultdict(list)]
    for chain in read_chains(path):
        starts = chain.target.plus_starts(chain.lengths)
        chroms = np.repeat(targets.chroms.numbers([chain.target.chrom]), len(starts))
        which, _, first, stop = targets.clip(chroms, starts, chain.lengths, chain.target.minus)
        for block, skipped, length in zip(
            which, first.tolist(), (stop - first).tolist(), strict=True
        ):
            rows = []
            for name, side, waiting in zip(
                species, (chain.target, chain.query), empty_rows, strict=True
            ):
                start = int(side.starts[block]) + skipped
                rows.append(
                    Row(
                        chain.line, f"{name}.{side.chrom}", start, length, side.minus, side.size, ""
                    )
                )
                waiting[chrom_key(side.chrom)].append(rows[-1])
            blocks.append(Block(chain.score, rows))

    for genome, waiting in zip(genomes, empty_rows, strict=True):
        for name, bases in read_chromosomes(genome):
            for row in waiting.get(chrom_key(name), []):
                if row.source_size == len(bases):
                    start = len(bases) - row.start - row.length if row.minus else row.start
                    piece = bases[start : start + row.length]
                    row.text = decode(other_strand(piece) if row.minus else piece)
        for row in (row for rows in waiting.values() for row in rows if not row.text):
            raise InputError(
                f"{path} line {row.line}: {genome} has no {quote(row.source)} of "
                f"{row.source_size:,} bases. Give chains from the focal genome to the other "
                "species, and the assemblies that they were made from."
            )
    return blocks
