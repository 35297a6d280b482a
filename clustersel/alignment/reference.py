"""Which species of the tree are used, and which of them is the reference."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from clustersel.alignment.readers import FASTA, GENE_MAF, AlignmentFile
from clustersel.alignment.species import (
    Roster,
    choose_species,
    is_ancestor,
    match_species,
    not_in_tree,
)
from clustersel.errors import InputError, examples
from clustersel.formats.aligned_fasta import read_aligned_fasta
from clustersel.formats.blocks import Batch, batch_blocks
from clustersel.formats.files import PathLike
from clustersel.formats.maf import NoRowsError, read_maf
from clustersel.sequence.tree import Tree

_FIRST_LOOK = 1 << 23  # bytes
_FILES_COMPARED = 20


def make_roster(
    files: Sequence[Path],
    tree: Tree,
    tree_path: PathLike,
    species: Sequence[str] | None,
    reference: str | None,
) -> Roster:
    """Without --reference, the first rows of the first blocks decide, if they agree."""
    chosen = choose_species(tree, tree_path, species, reference)
    if reference is None:
        reference = _find_reference(files, tree, tree_path, chosen)
        chosen = choose_species(tree, tree_path, species, reference)
    others = tuple(name for name in tree.names if name and name not in chosen)
    whole_tree = None if species else str(tree_path)
    return Roster(tree.prune(chosen), reference, others, whole_tree, tuple(species or ()))


def _find_reference(
    files: Sequence[Path], tree: Tree, tree_path: PathLike, chosen: list[str]
) -> str:
    leaves, leaders = tree.species, dict[str, None]()
    for number, file in enumerate(islice(_with_rows(files, leaves), _FILES_COMPARED)):
        if file.is_pairwise:
            raise InputError(
                f"{file.path} names no species of {tree_path}, which has {examples(leaves)}. If "
                "it is pairwise, name its first species with --reference. If not, mend the names."
            )
        if file.format == FASTA:
            batch = next(batch_blocks(file.path, [read_aligned_fasta(file.path, leaves)]))
        else:
            batch = next(read_maf(file.path, _FIRST_LOOK if number == 0 else _FIRST_LOOK >> 5))
        if number == 0 and file.format == GENE_MAF:
            return _unnamed_species(batch, leaves, tree_path, chosen)
        leaders |= dict.fromkeys(_first_species(batch, tree, tree_path))
        if len(leaders) > 1:
            raise InputError(
                f"The blocks of {file.path}{' and the files before it' * bool(number)} start with "
                f"different species, such as {examples(leaders)}. Name the one whose coordinates "
                "you use with --reference."
            )
    if not leaders:
        raise InputError(f"{files[0]} holds no aligned rows. Give a MAF file.")
    return next(iter(leaders))


def _with_rows(paths: Sequence[Path], species: list[str]) -> Iterator[AlignmentFile]:
    for path in paths:
        try:
            yield AlignmentFile.recognise(path, species)
        except NoRowsError:
            continue


def _first_species(batch: Batch, tree: Tree, tree_path: PathLike) -> list[str]:
    """The species that the blocks start with. In the first block, ancestors are passed over."""
    leaves = tree.species
    found = match_species(batch, leaves)[0]
    for row in range(batch.blocks["rows"][0]):
        if found[row] >= 0:
            firsts = found[batch.blocks["row"]]
            leaders = np.unique(firsts[firsts >= 0])
            return [leaves[i] for i in (leaders if len(leaders) > 1 else [found[row]])]
        if not is_ancestor(batch.sources(np.array([row]))[0].split(".")[0], tree.names):
            break
    raise not_in_tree(batch, row, tree_path, leaves)


def _unnamed_species(
    batch: Batch, leaves: list[str], tree_path: PathLike, chosen: list[str]
) -> str:
    """The reference of a file whose first rows are named after genes."""
    found = match_species(batch, leaves)[0]
    unnamed = [leaves[i] for i in np.setdiff1d(np.arange(len(leaves)), found)]
    candidates = [name for name in unnamed if name in chosen] or unnamed
    if len(candidates) == 1:
        return str(candidates[0])
    raise InputError(
        f"{batch.path} names the first row of each block after a gene, so that row is the species "
        f"of {tree_path} that no other row names. "
        + (
            f"That leaves {examples(candidates)}. Choose one with --reference."
            if candidates
            else "There is none. Add the reference species to the tree."
        )
    )
