"""The arrays of a retention run's results."""

import numpy as np

from clustersel.store.arrays import Variable


class Retention:
    """The columns of motifs.tsv, in order. Under `--method paper` there are only the first four."""

    MOTIF = Variable("motif", ("motif",), str, "every k-mer, in alphabetical order; or as given")
    RANK = Variable("rank", ("motif",), np.int64, "1 is best; -1 without data")
    S = Variable("s", ("motif",), np.float64, "retention coefficient; NaN without data")
    OCCURRENCES = Variable("occurrences", ("motif",), np.int64, "in the reference")
    S_LOW = Variable("s_low", ("motif",), np.float64, "the lower end of the 95% interval")
    S_HIGH = Variable("s_high", ("motif",), np.float64, "the upper end of the 95% interval")
    P = Variable("p", ("motif",), np.float64, "one-sided, for s > 1")
    Q = Variable("q", ("motif",), np.float64, "Benjamini-Hochberg")
    LOSSES = Variable("losses", ("motif",), np.int64, "on all branches")
    EXPECTED = Variable("expected_losses", ("motif",), np.float64, "if s were 1")
    GAINS = Variable("gains", ("motif",), np.int64, "on all branches")
    CONSENSUS = Variable("consensus", ("motif",), str, "of a composite motif, in IUPAC letters")
    UNSHRUNK = Variable("s_unshrunk", ("motif",), np.float64, "from the motif's own losses alone")


class Clades:
    CLADE = Variable("clade", ("clade",), str, "as --clade names it")
    S = Variable("clade_s", ("clade", "motif"), np.float64, "from the clade's branches alone")
    P = Variable("clade_p", ("clade", "motif"), np.float64, "one-sided, for s > 1 in the clade")
    S_LOW = Variable("clade_s_low", ("clade", "motif"), np.float64, "of the 95% interval")
    S_HIGH = Variable("clade_s_high", ("clade", "motif"), np.float64, "of the 95% interval")
    Q = Variable("clade_q", ("clade", "motif"), np.float64, "among the motifs, within the clade")
    RATIO = Variable("clade_contrast", ("clade", "motif"), np.float64, "s over that of the rest")
    RATIO_LOW = Variable("clade_contrast_low", ("clade", "motif"), np.float64, "of its interval")
    RATIO_HIGH = Variable("clade_contrast_high", ("clade", "motif"), np.float64, "of its interval")
    RATIO_P = Variable("clade_contrast_p", ("clade", "motif"), np.float64, "two-sided")
    RATIO_Q = Variable("clade_contrast_q", ("clade", "motif"), np.float64, "among the motifs")


class Assembled:
    """The columns of assembled.tsv, after "assembled_"."""

    MOTIF = Variable("assembled_motif", ("assembled",), str, "in IUPAC letters")
    BLOCK = Variable("assembled_block", ("assembled",), str, "its most retained word")
    SEED = Variable("assembled_seed", ("assembled",), str, "the word that it grew from")
    KMERS = Variable("assembled_kmers", ("assembled",), np.int64, "the top k-mers that it explains")
    S = Variable("assembled_s", ("assembled",), np.float64, "on the held-out regions")
    S_LOW = Variable("assembled_s_low", ("assembled",), np.float64, "on the held-out regions")
    S_HIGH = Variable("assembled_s_high", ("assembled",), np.float64, "on the held-out regions")
    P = Variable("assembled_p", ("assembled",), np.float64, "on the held-out regions")
    Q = Variable("assembled_q", ("assembled",), np.float64, "among the assembled motifs")
    OCCURRENCES = Variable("assembled_occurrences", ("assembled",), np.int64, "in those regions")


class AssembledNames:
    """Those that --motif-db adds."""

    KNOWN = Variable("assembled_known_motif", ("assembled",), str, "the nearest in --motif-db")
    SIMILARITY = Variable("assembled_similarity", ("assembled",), np.float64, "a correlation")
    P = Variable("assembled_known_p", ("assembled",), np.float64, "by shuffling its columns")


def _mapped(name: str, description: str, dtype: type = np.float64, *dims: str) -> Variable:
    return Variable(f"mapped_{name}", ("mapped", *dims), dtype, description)


class Mapped:
    """The columns of mapped.tsv, after "mapped_": the motifs whose occurrences were written."""

    MOTIF = _mapped("motif", "an assembled or given motif with q < 0.05", str)
    COPIES = _mapped("copies", "in the reference", np.int64)
    CALLED = _mapped("retained_copies", "those whose `retained` is 0.5 or more", np.int64)
    SHARE = _mapped("retained_share", "of the copies")
    SHARE_LOW = _mapped("retained_share_low", "of the 95% interval")
    SHARE_HIGH = _mapped("retained_share_high", "of the 95% interval")
    S = _mapped("retained_s", "of the retained copies")
    S_LOW = _mapped("retained_s_low", "of the 95% interval")
    S_HIGH = _mapped("retained_s_high", "of the 95% interval")
    DISTANCE = _mapped("distance", "the retained copies' median, from the gene's start")
    DISTANCE_Q1 = _mapped("distance_q1", "their lower quartile")
    DISTANCE_Q3 = _mapped("distance_q3", "their upper quartile")
    DISTANCE_OF_ALL = _mapped("distance_of_all", "the median of all the copies")
    SENSE = _mapped("sense_share", "of the retained copies, on their gene's strand")
    SENSE_LOW = _mapped("sense_share_low", "of the 95% interval")
    SENSE_HIGH = _mapped("sense_share_high", "of the 95% interval")
    TARGETS = _mapped("target_genes", "genes that likely have a retained copy", np.int64)


class MappedProfiles:
    """Where on the tree and in the promoters each of those motifs is retained."""

    LOSSES = _mapped("losses", "on the branch above each node of the tree", np.float64, "node")
    EXPECTED = _mapped("expected_losses", "on that branch, if s were 1", np.float64, "node")
    EDGES = _mapped("bin_edges", "distances from the gene's start", np.float64, "bin_edge")
    COPIES = _mapped("bin_copies", "the copies in each bin", np.float64, "bin")
    RETAINED = _mapped("bin_retained", "those of them that are called retained", np.float64, "bin")


class BestCopies:
    """Each mapped motif's best rows of occurrences.tsv, after "best_"."""

    MOTIF = Variable("best_motif", ("best",), str, "as in mapped.tsv")
    CHROM = Variable("best_chrom", ("best",), str, "empty where the alignment gives none")
    START = Variable("best_start", ("best",), np.int64, "0-based, or -1")
    END = Variable("best_end", ("best",), np.int64, "half-open, or -1")
    STRAND = Variable("best_strand", ("best",), str, "a dot if it fits both")
    GENE = Variable("best_gene", ("best",), str, "whose start is nearest")
    DISTANCE = Variable("best_distance", ("best",), np.float64, "negative before that start")
    KEPT = Variable("best_branch_length", ("best",), np.float64, "the share of the tree's")
    LOSSES = Variable("best_losses", ("best",), np.int64, "off the reference's lineage")
    EXPECTED = Variable("best_expected_losses", ("best",), np.float64, "for a neutral copy")
    RETAINED = Variable("best_retained", ("best",), np.float64, "the posterior chance")


class TargetGenes:
    """The columns of target_genes.tsv, after "target_"."""

    MOTIF = Variable("target_motif", ("target",), str, "as in mapped.tsv")
    GENE = Variable("target_gene", ("target",), str, "as the run names it")
    COPIES = Variable("target_copies", ("target",), np.int64, "of the motif, at the gene")
    RETAINED = Variable("target_retained", ("target",), np.float64, "the chance that any is")


GENE = Variable("gene", ("gene",), str, "every gene to which a copy could have been given")


class PaperRetention:
    DISTANCE = Variable("distance", ("species",), np.float64, "on the tree, from the reference")
    SEGMENTS = Variable("segments", ("species",), np.int64, "segments that count for the species")
    CHANGE = Variable("change", ("change",), str, "occurrences (1, 0), (0, 1) and (1, 1)")
    COUNTS = Variable(
        "counts",
        ("species", "motif", "change"),
        np.uint32,
        "segments with at most one occurrence in the reference and in the species",
    )
    CELLS = Variable(
        "cells",
        ("species", "motif", "in_reference", "in_species"),
        np.int64,
        "for composite motifs: segments by their occurrences in the reference and the species",
    )
    FIELD = Variable("field", ("field",), str, "the columns of `multiple_counts`")
    MULTIPLE_COUNTS = Variable(
        "multiple_counts",
        ("entry", "field"),
        np.int64,
        "segments with two or three occurrences in the reference or the species, sorted by motif",
    )
