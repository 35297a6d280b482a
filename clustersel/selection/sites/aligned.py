"""The alignment at the sites: storing it, and reading each site's columns back."""

from functools import partial

import numpy as np

from clustersel.alignment.ingest import Ingest, WantedLoci
from clustersel.alignment.readers import Naming
from clustersel.alignment.species import Roster
from clustersel.alignment.stored import StoredAlignment
from clustersel.errors import InputError, examples, quote
from clustersel.formats.newick import read_tree
from clustersel.jit import Bytes, Flags, Ints
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.size import SitesSize
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.loci import Loci
from clustersel.sequence.sequences import Sequences, gather_runs
from clustersel.sequence.tree import Tree
from clustersel.store.layouts.alignment import Alignment
from clustersel.store.layouts.models import Text
from clustersel.store.loci import load_loci

MAX_DISAGREEMENT = 0.001  # between the genome and the alignment's focal row


def species_tree(settings: SelectionSettings) -> Tree:
    """The user's tree, or else that of the trio, whose lengths are only a start."""
    if settings.tree is None:
        focal, sister, outgroup = settings.species
        parents, lengths = np.array([2, 2, 4, 4, -1]), np.array([1.0, 1, 1, 2, 0])
        return Tree((focal, sister, "", outgroup, ""), parents, lengths)
    tree = read_tree(settings.tree)
    if settings.focal not in tree.species:
        raise InputError(
            f"{settings.tree} has no species {quote(str(settings.focal))}. It has "
            f"{examples(tree.species)}. Mend --focal."
        )
    return tree.prune(tree.species)  # which removes any node that has one child


def ingest_sites(settings: SelectionSettings, size: SitesSize) -> Ingest:
    """Plan the storing of the alignment at the sites, with a locus for each site that has bases."""
    folder, tree = Folder(settings.output), species_tree(settings)
    roster = Roster(tree, str(settings.focal), required=tuple(settings.species[1:]))
    files = settings.genome, settings.sister_genome, settings.outgroup_genome
    genomes = dict(zip(settings.species, files, strict=False))
    wanted = WantedLoci(
        partial(_sites_with_bases, folder),
        settings.first_peaks,
        settings.chrom_aliases,
        uses=(),
        after=["peaks"],
        guess_positions=lambda: size.bases,
    )
    naming = partial(Naming.of, settings.alignment, roster, genomes)
    uses = "tree", "focal", "sister", "outgroup", "sister_genome", "outgroup_genome"
    return Ingest(settings, folder.alignment, settings.alignment, naming, uses, wanted)


def _sites_with_bases(folder: Folder) -> Loci:
    return load_loci(folder.peaks)[np.diff(folder.peaks.read(Text.OFFSETS)) > 0]


def locate_sites(alignment: StoredAlignment, lengths: Ints) -> Ints:
    """The first column of each site in the store. A site of length 0 gets column 0."""
    columns = np.zeros(len(lengths), np.int64)
    columns[lengths > 0] = alignment.store.read(Alignment.LOCUS_OFFSET)
    return columns


def read_species(alignment: StoredAlignment, species: str, lengths: Ints) -> Bytes:
    """One species' states at all the sites, which have these lengths, end to end."""
    row = alignment.read_species(alignment.tree.species.index(species), 0, alignment.positions)
    bases = gather_runs(row, locate_sites(alignment, lengths), lengths)
    return np.asarray(np.minimum(bases & STATE, UNKNOWN))


def confirm_genome(sites: Sequences, aligned: Bytes, settings: SelectionSettings) -> Flags:
    """Where the alignment's focal row has the genome's base. Much disagreement is an error."""
    focal = sites.bases & STATE
    compared = np.maximum(aligned, focal) < UNKNOWN
    wrong = compared & (aligned != focal)
    if not compared.any():
        raise InputError(
            f"{settings.alignment[0]} covers none of the peaks. Check that it is to "
            f"{settings.genome}, with the same names for the chromosomes, and that --focal is that "
            "genome's species."
        )
    if wrong.sum() > MAX_DISAGREEMENT * compared.sum():
        raise InputError(
            f"{settings.genome} and {settings.alignment[0]} differ at "
            f"{wrong.sum() / compared.sum():.1%} of the peaks' aligned bases, most at site "
            f"{quote(sites.names[sites.count(wrong).argmax()])}. Use one assembly for the genome, "
            "the alignment and the peaks, and check --focal."
        )
    return np.asarray(compared & ~wrong)
