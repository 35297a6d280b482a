"""The blocks of a chain file, with their bases from the two genomes."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from clustersel.alignment.targets import Targets
from clustersel.errors import InputError, quote
from clustersel.formats.aliases import SAME_NAMES
from clustersel.formats.blocks import Block, Row
from clustersel.formats.chain import read_chains
from clustersel.formats.genome import read_chromosomes
from clustersel.sequence.bases import decode, other_strand
from clustersel.sequence.intervals import chrom_key


def chain_blocks(
    path: Path, species: tuple[str, str], genomes: tuple[Path, Path], targets: Targets
) -> list[Block]:
    """The gapless blocks that lie in the targets, with their bases from the two genomes."""
    blocks, renamings = [], (targets.rename, SAME_NAMES)
    empty_rows: list[dict[str, list[Row]]] = [defaultdict(list), defaultdict(list)]
    for chain in read_chains(path):
        starts = chain.target.plus_starts(chain.lengths)
        chroms = np.repeat(
            targets.chroms.numbers([targets.rename(chain.target.chrom)]), len(starts)
        )
        which, _, first, stop = targets.clip(chroms, starts, chain.lengths, chain.target.minus)
        for block, skipped, length in zip(
            which, first.tolist(), (stop - first).tolist(), strict=True
        ):
            rows = []
            for name, side, waiting, rename in zip(
                species, (chain.target, chain.query), empty_rows, renamings, strict=True
            ):
                start = int(side.starts[block]) + skipped
                rows.append(
                    Row(
                        chain.line, f"{name}.{side.chrom}", start, length, side.minus, side.size, ""
                    )
                )
                waiting[chrom_key(rename(side.chrom))].append(rows[-1])
            blocks.append(Block(chain.score, rows))

    for genome, waiting, rename in zip(genomes, empty_rows, renamings, strict=True):
        for name, bases in read_chromosomes(genome, rename):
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
