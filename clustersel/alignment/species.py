"""Which species each row of a MAF file is from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.blocks import Batch
from clustersel.formats.files import PathLike
from clustersel.jit import Bytes, Flags, Ints, Records, kernel, lean_kernel
from clustersel.sequence.tree import Tree

UNUSED = -1

_ANCESTOR = re.compile(r"\w*Anc\d+|ancestral_sequences")  # as Cactus and Ensembl name them
_DOT = ord(".")
_HASH_START = -0x340D631B7BDDDCDB


@dataclass(frozen=True)
class Roster:
    """The species to keep, and the names to pass over."""

    tree: Tree  # of the species to keep
    reference: str
    others: tuple[str, ...] = ()
    tree_path: str | None = None  # if given, a row of any other species is an error
    required: tuple[str, ...] = ()  # species that the files must hold

    @cached_property
    def species(self) -> list[str]:
        return self.tree.species

    @cached_property
    def besides_reference(self) -> list[str]:
        return [name for name in self.species if name != self.reference]

    @cached_property
    def names(self) -> list[str]:
        """The species to keep, and after them the names to pass over."""
        return [*self.species, *self.others]


def choose_species(
    tree: Tree, source: PathLike, species: Sequence[str] | None, reference: str | None
) -> list[str]:
    """The leaves that --species and --reference ask for, in the tree's order."""
    leaves = tree.species
    asked = [*(species or leaves), *([reference] if reference else [])]
    if missing := [name for name in asked if name not in leaves]:
        raise InputError(
            f"{source} has no species {examples(missing)}. It has {examples(leaves)}. "
            "Mend --species or --reference."
        )
    return [name for name in leaves if name in asked]


def opens_with_genes(batch: Batch, names: Sequence[str]) -> bool:
    """Whether a file, from its first batch, is in the layout whose first rows name genes."""
    first_rows = batch.blocks["row"]
    row = batch.rows[0]
    return bool(
        batch.blocks["gene_end"][0] == 0
        and row["start"] == 0
        and row["length"] == row["source_size"]
        and match_species(batch, names)[0][0] < 0
        and (len(first_rows) == 1 or len(set(batch.sources(first_rows))) > 1)
    )


class Identities(NamedTuple):
    """The species and the chromosome of each row in a batch of blocks."""

    species: Ints  # or UNUSED
    chrom_starts: Ints  # where each chromosome's name starts in the batch's text
    hashes: Ints  # of the whole sources
    gene_named: Flags  # whether it is the reference, under the name of a gene


def identify_rows(batch: Batch, roster: Roster, gene_layout: bool) -> Identities:
    """Find the species of each row from its name. With `gene_layout`, a first row may be a gene.

    Such a row is the reference's. If the roster has a `tree_path`, an unknown species is an
    error, unless it is named as an ancestor.
    """
    names = list(roster.names)
    reference = names.index(roster.reference)
    while True:
        found, chrom_starts, hashes = match_species(batch, names)
        gene_named = np.zeros(len(found), bool)
        if gene_layout:
            gene_named[batch.blocks["row"]] = found[batch.blocks["row"]] < 0
            found[gene_named] = reference
            chrom_starts[gene_named] = batch.rows["source_end"][gene_named]
        if roster.tree_path is None or found.min() >= 0:
            found[found >= len(roster.species)] = UNUSED
            return Identities(found, chrom_starts, hashes, gene_named)
        strangers = np.flatnonzero(found < 0)
        strangers = strangers[np.sort(np.unique(hashes[strangers], return_index=True)[1])]
        for row, source in zip(strangers.tolist(), batch.sources(strangers), strict=True):
            if not is_ancestor(name := source.split(".")[0], ()):
                raise not_in_tree(batch, row, roster.tree_path, roster.species)
            names += [name] * (name not in names)


def identify_pairs(batch: Batch, roster: Roster, query: str) -> Identities:
    """Find the species of each row in a pairwise file whose rows name only chromosomes.

    Each block's first row is the reference's, and its second is that of `query`.
    """
    for row in batch.blocks["row"][batch.blocks["rows"] != 2][:1]:
        raise batch.refuse(
            row,
            "the rows name no species, so each block must have two. Name them like "
            '"species.chromosome".',
        )
    pair = [roster.species.index(name) for name in (roster.reference, query)]
    species, hashes = np.tile(pair, len(batch.blocks)), match_species(batch, [])[2]
    return Identities(species, batch.rows["source"].copy(), hashes, np.zeros(len(species), bool))


def is_ancestor(name: str, node_names: Sequence[str]) -> bool:
    """Whether a name is among `node_names`, or is one that Cactus or Ensembl gives an ancestor."""
    return bool(name and name in node_names) or bool(_ANCESTOR.fullmatch(name))


def not_in_tree(batch: Batch, row: int, tree: PathLike, leaves: Sequence[str]) -> InputError:
    name = batch.sources(np.array([row]))[0].split(".")[0]
    return batch.refuse(
        row,
        f"species {quote(name)} is not in {tree}, which has {examples(leaves)}. Add it to the "
        "tree, or choose the species to use with --species and --reference.",
    )


def match_species(batch: Batch, names: Sequence[str]) -> tuple[Ints, Ints, Ints]:
    """Match each row's source, such as "hg19.chr1", with the longest of `names` that starts it.

    Returns, for each row, the name's index or UNUSED, where the chromosome's name starts in the
    batch's text, and the hash of the whole source.
    """
    found, chrom_starts, hashes = np.empty((3, len(batch.rows)), np.int64)
    _longest_names(batch.text, batch.rows, _name_table(tuple(names)), found, chrom_starts, hashes)
    return found, chrom_starts, hashes


@lru_cache(8)
def _name_table(names: tuple[str, ...]) -> Ints:
    """Build a hash table of the names, with a row of a hash and an index for each slot.

    A name goes in the first free slot from the one that its hash gives.
    """
    table = np.full((4 << len(names).bit_length(), 2), UNUSED)
    for index, name in enumerate(names):
        value = reduce(_hash_letter, name.encode(), _HASH_START)
        table[_find_slot(table, value)] = value, index
    return table


@kernel
def _hash_letter(value: int, letter: int) -> int:
    """A step of 64-bit FNV-1a."""
    return (value ^ letter) * 0x100000001B3


@lean_kernel
def _find_slot(table: Ints, value: int) -> int:
    slot = value & len(table) - 1
    while table[slot, 0] != value and table[slot, 1] != UNUSED:
        slot = slot + 1 & len(table) - 1
    return slot


@lean_kernel
def _longest_names(
    text: Bytes, rows: Records, table: Ints, found: Ints, chrom_starts: Ints, hashes: Ints
) -> None:
    """Fill the three results of `match_species`, by looking up each source up to each dot.

    A source is a name, or a name, a dot and a chromosome. Either may hold dots itself.
    """
    for i in range(len(rows)):
        value, end = _HASH_START, rows[i].source_end
        found[i], chrom_starts[i] = UNUSED, 0
        for stop in range(rows[i].source + 1, end + 1):
            value = _hash_letter(value, text[np.uint64(stop - 1)])
            if stop == end or text[np.uint64(stop)] == _DOT:
                index = table[_find_slot(table, value), 1]
                if index != UNUSED:
                    found[i], chrom_starts[i] = index, min(stop + 1, end)
        hashes[i] = value
