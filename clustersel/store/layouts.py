"""Every stored array's name, dimensions and type. docs/outputs.md describes them for users."""

import numpy as np

from clustersel.store.arrays import Variable

SPECIES = Variable("species", ("species",), str, "leaves of the tree, in its order")


class Alignment:
    """Every species' bases at the positions of the reference, region after region."""

    BASES = Variable(
        "bases",
        ("species", "position"),
        np.uint8,
        "low 3 bits: A, C, G, T, unknown, gap, unaligned; +8: insertion before; +16: repeat",
    )
    REGION_CHROM = Variable("region_chrom", ("region",), str, "empty where the file gives none")
    REGION_START = Variable("region_start", ("region",), np.int64, "0-based, on the plus strand")
    REGION_STRAND = Variable("region_strand", ("region",), np.int8, "-1 if reverse-complemented")
    REGION_OFFSET = Variable("region_offset", ("region",), np.int64, "first position in `bases`")
    REGION_LENGTH = Variable("region_length", ("region",), np.int64, "reference bases")
    LOCUS = Variable("locus", ("locus",), str, "a named stretch of a region, such as a promoter")
    LOCUS_OFFSET = Variable("locus_offset", ("locus",), np.int64, "first position in `bases`")
    LOCUS_LENGTH = Variable("locus_length", ("locus",), np.int64, "reference bases")


class Wanted:
    """Work: loci, in the order of the fields of `Loci`."""

    NAME = Variable("name", ("locus",), str, "of the locus")
    CHROM = Variable("chrom", ("locus",), str, "as the user's file spells it")
    START = Variable("start", ("locus",), np.int64, "0-based")
    END = Variable("end", ("locus",), np.int64, "half-open")
    MINUS = Variable("minus", ("locus",), np.bool_, "whether it is read on the minus strand")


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


class Weights:
    WEIGHT = Variable("weight", ("kmer",), np.float32, "of every k-mer, in alphabetical order")


class Text:
    """Sequences, end to end."""

    BASES = Variable("bases", ("base",), np.uint8, "0 to 3 are A, C, G and T; 4 is unknown")
    OFFSETS = Variable("offsets", ("edge",), np.int64, "where each sequence starts; then the end")


class Examples:
    """What a model is trained on. Their bases are a `Text`."""

    EXAMPLE = Variable("example", ("example",), str, "positives, then negatives")
    LABEL = Variable("label", ("example",), np.int8, "1 for a positive, -1 for a negative")
    FOLD = Variable("fold", ("example",), np.int64, "the fold that holds it out")
    HELD_OUT = Variable("held_out_score", ("example",), np.float64, "by its fold's model")


class Svm:
    """A model. Its support vectors are a `Text`."""

    COEFFICIENT = Variable("coefficient", ("support_vector",), np.float64, "y times alpha")
    RHO = Variable("rho", ("intercept",), np.float64, "subtracted from every score")


class TrainingWork:
    SCORES = Variable("scores", ("example",), np.float64, "one model's, of every example")


class Selection:
    """The columns of sites.tsv, in order. A run has those that its options give."""

    SITE = Variable("site", ("site",), str, "in input order")
    CHROM = Variable("chrom", ("site",), str, "empty where unknown")
    START = Variable("start", ("site",), np.int64, "0-based; -1 where unknown")
    END = Variable("end", ("site",), np.int64, "half-open; -1 where unknown")
    STATUS = Variable("status", ("site",), str, "`tested`, or the reason why not")
    SUBSTITUTIONS = Variable("substitutions", ("site",), np.int64, "between ancestor and derived")
    DELTA_SVM = Variable("delta_svm", ("site",), np.float64, "derived minus ancestral weights")
    P = Variable("p", ("site",), np.float64, "in the chosen tail; the lower one for a loss")
    Q = Variable("q", ("site",), np.float64, "Benjamini-Hochberg, among the tested sites")
    P_UPPER = Variable("p_upper", ("site",), np.float64, "for a gain of affinity")
    P_LOWER = Variable("p_lower", ("site",), np.float64, "the other tail; see `direction`")
    DRAWS = Variable("draws", ("site",), np.int64, "random draws behind the P-values")
    CLASS = Variable("site_class", ("site",), str, "conserved, gain, loss or ambiguous")
    SAMPLES = Variable("samples", ("site",), str, "those that hold the site")
    REGIME = Variable("regime", ("site",), str, "stabilising, directional or neither")
    P_STABILISING = Variable("p_stabilising", ("site",), np.float64, "against neutral")
    P_DIRECTIONAL = Variable("p_directional", ("site",), np.float64, "against stabilising")
    SISTER_SUBSTITUTIONS = Variable("sister_substitutions", ("site",), np.int64, "on its branch")
    SISTER_DELTA_SVM = Variable("sister_delta_svm", ("site",), np.float64, "on its branch")
    SISTER_P_UPPER = Variable("sister_p_upper", ("site",), np.float64, "on its branch")
    SISTER_P_LOWER = Variable("sister_p_lower", ("site",), np.float64, "on its branch")
    SISTER_EFFECT = Variable("sister_effect", ("site",), np.float64, "on its branch")
    SISTER_P = Variable("sister_p", ("site",), np.float64, "on its branch, in the chosen tail")
    SISTER_Q = Variable("sister_q", ("site",), np.float64, "among the sites tested on its branch")
    EFFECT = Variable("effect", ("site",), np.float64, "the substitutions' summed single effects")
    DIRECTION = Variable("direction", ("site",), str, "of the test in time: backward or forward")
    STRAND = Variable("strand", ("site",), str, "of a pair's sequences, if any name ends in (-)")
    FACTOR = Variable("factor", ("site",), str, "as --factor names it")


class Branches:
    """The columns of branches.tsv, after "branch_". That table has a row for each cell."""

    BRANCH = Variable("branch", ("branch",), str, "named after the species or clade below it")
    STATUS = Variable("branch_status", ("branch", "site"), str, "`tested`, or the reason why not")
    SUBSTITUTIONS = Variable("branch_substitutions", ("branch", "site"), np.int64, "that count")
    EFFECT = Variable("branch_effect", ("branch", "site"), np.float64, "summed single effects")
    P = Variable("branch_p", ("branch", "site"), np.float64, "in the chosen tail")
    Q = Variable("branch_q", ("branch", "site"), np.float64, "within the branch and the factor")
    P_UPPER = Variable("branch_p_upper", ("branch", "site"), np.float64, "for a gain of affinity")
    P_LOWER = Variable("branch_p_lower", ("branch", "site"), np.float64, "the other tail")
    DIRECTION = Variable("branch_direction", ("branch", "site"), str, "backward or forward")


class Samples:
    SAMPLE = Variable("sample", ("sample",), str, "the name of a peak file")
    HELD = Variable("held", ("site", "sample"), np.bool_, "whether the sample has a peak there")
    SIGNAL = Variable("signal", ("site", "sample"), np.float64, "the highest of its peaks there")
    FACTOR = Variable("sample_factor", ("sample",), str, "as --factor names it")


class Peaks:
    """The columns of peaks.tsv, after "peak_"."""

    SAMPLE = Variable("peak_sample", ("peak",), str, "the name of its file")
    NAME = Variable("peak_name", ("peak",), str, "as in its file")
    CHROM = Variable("peak_chrom", ("peak",), str, "as in its file")
    START = Variable("peak_start", ("peak",), np.int64, "0-based")
    END = Variable("peak_end", ("peak",), np.int64, "half-open")
    SIGNAL = Variable("peak_signal", ("peak",), np.float64, "signalValue, or else the score")
    SITE = Variable("peak_site", ("peak",), str, "the site that it is part of")
    STATUS = Variable("peak_status", ("peak",), str, "of that site")


class Substitutions:
    """The columns of substitutions.tsv, after "substitution_"."""

    SITE = Variable("substitution_site", ("substitution",), str, "the site that holds it")
    CHROM = Variable("substitution_chrom", ("substitution",), str, "empty where unknown")
    POSITION = Variable("substitution_position", ("substitution",), np.int64, "0-based, or -1")
    OFFSET = Variable("substitution_offset", ("substitution",), np.int64, "0-based, in the site")
    ANCESTRAL = Variable("substitution_ancestral", ("substitution",), str, "the old base")
    DERIVED = Variable("substitution_derived", ("substitution",), str, "the new base")
    CONTEXT = Variable("substitution_context", ("substitution",), str, "the ancestor's three bases")
    EFFECT = Variable("substitution_effect", ("substitution",), np.float64, "of it alone")


class Sets:
    """The columns of sets.tsv, after "set_"."""

    NAME = Variable("set_name", ("set",), str, "all, a class or a sample")
    BRANCH = Variable("set_branch", ("set",), str, "focal, sister, or its name in the tree")
    SITES = Variable("set_sites", ("set",), np.int64, "tested")
    UPPER = Variable("set_significant_upper", ("set",), np.int64, "sites with p_upper < 0.01")
    LOWER = Variable("set_significant_lower", ("set",), np.int64, "sites with p_lower < 0.01")
    MEAN_Z = Variable("set_mean_z", ("set",), np.float64, "of the sites; positive for gains")
    P_UPPER = Variable("set_p_upper", ("set",), np.float64, "for a gain of affinity in the set")
    P_LOWER = Variable("set_p_lower", ("set",), np.float64, "for a loss of affinity in the set")
    SHARE = Variable("set_adaptive_share", ("set",), np.float64, "of the sites; a lower bound")
    SHARE_LOW = Variable("set_adaptive_share_low", ("set",), np.float64, "of the 95% interval")
    SHARE_HIGH = Variable("set_adaptive_share_high", ("set",), np.float64, "of the 95% interval")
    CONSTRAINT = Variable("set_constraint", ("set",), np.float64, "the share of change missing")
    CONSTRAINT_LOW = Variable("set_constraint_low", ("set",), np.float64, "of the 95% interval")
    CONSTRAINT_HIGH = Variable("set_constraint_high", ("set",), np.float64, "of the 95% interval")
    CONSTRAINT_BRANCH = Variable("set_constraint_branch", ("set",), str, "where it was measured")
    CHANGED = Variable("set_changed_sites", ("set",), np.int64, "with one substitution or more")
    SCORED = Variable("set_scored_sites", ("set",), np.int64, "with any number; the share's whole")
    TAIL = Variable("set_tail", ("set",), str, "upper if the share is of gains, lower if of losses")
    DIRECTION = Variable("set_direction", ("set",), str, "of the test: backward or forward")
    KIND = Variable("set_kind", ("set",), str, "all, sample or class")
    FACTOR = Variable("set_factor", ("set",), str, "as --factor names it")


class Contrasts:
    """The columns of contrasts.tsv, after "contrast_"."""

    KIND = Variable("contrast_kind", ("contrast",), str, "sample, factor or branch")
    FIRST = Variable("contrast_first", ("contrast",), str, "one of that kind")
    SECOND = Variable("contrast_second", ("contrast",), str, "another")
    BRANCH = Variable("contrast_branch", ("contrast",), str, "that both share, if they do")
    FACTOR = Variable("contrast_factor", ("contrast",), str, "that both share, if they do")
    QUANTITY = Variable("contrast_quantity", ("contrast",), str, "adaptive_share or constraint")
    DIFFERENCE = Variable("contrast_difference", ("contrast",), np.float64, "first less second")
    LOW = Variable("contrast_difference_low", ("contrast",), np.float64, "of the 95% interval")
    HIGH = Variable("contrast_difference_high", ("contrast",), np.float64, "of the 95% interval")
    P = Variable("contrast_p", ("contrast",), np.float64, "two-sided")
    Q = Variable("contrast_q", ("contrast",), np.float64, "within the kind and the quantity")


class Scorers:
    """The columns of scorers.tsv, after "scorer_"."""

    FACTOR = Variable("scorer_factor", ("scorer",), str, "as --factor names it")
    SAMPLE = Variable("scorer_sample", ("scorer",), str, "all, a sample, or other_species")
    KIND = Variable("scorer_kind", ("scorer",), str, "what gave the effects")
    STATUS = Variable("scorer_status", ("scorer",), str, "fits, does_not_fit or not_judged")
    ROC_AREA = Variable("scorer_roc_area", ("scorer",), np.float64, "on sequences it has not seen")
    SVM = Variable("scorer_svm_roc_area", ("scorer",), np.float64, "of the learned k-mer weights")
    MATRIX = Variable("scorer_matrix_roc_area", ("scorer",), np.float64, "of the learned matrix")
    CONSENSUS = Variable("scorer_consensus", ("scorer",), str, "of the matrix, in IUPAC letters")
    KNOWN = Variable("scorer_known_motif", ("scorer",), str, "the nearest in --motif-db")
    SIMILARITY = Variable("scorer_similarity", ("scorer",), np.float64, "to that; at most 1")


class Branch:
    """Work: the published test's sites along one branch. Their derived bases are a `Text`."""

    ANCESTOR = Variable("ancestor", ("base",), np.uint8, "+8 where no substitution can be called")
    TESTED = Variable("tested", ("site",), np.bool_, "whether the site gets draws")
    SUBSTITUTIONS = Variable("substitutions", ("site",), np.int64, "after any exclusions")
    KEYS = Variable("keys", ("site",), np.uint64, "where the site's random numbers start")
    RATES = Variable("rates", ("context", "change"), np.float64, "of the null's substitutions")
    TESTS = Variable("tests", ("site", "field"), np.float64, "what one task found")
    EFFECTS = Variable("effects", ("substitution",), np.float64, "of one task's substitutions")


class SelectionWork:
    PROBLEM = Variable("problem", ("site",), str, "why a peak has no sequence; else empty")
    FAMILY = Variable("family", ("site",), np.int64, "the number of the site's family")
    PART = Variable("part", ("site",), np.int64, "the number of the task that tests it")
    OTHER_END = Variable("other_end", ("base",), np.uint8, "of a pair; +8 beside a gap")
    WORTHS = Variable("worths", ("base", "letter"), np.float32, "from --effects; NaN if lacking")
    LENGTHS = Variable("lengths", ("node",), np.float64, "fitted, in substitutions for each base")
    MISPLACED = Variable("misplaced", ("node",), np.float64, "share of a branch's substitutions")
    CONTEXTS = Variable("contexts", ("context",), np.int64, "the focal ancestor's callable bases")
    TOP_SITES = Variable("top_sites", ("top",), np.int64, "those whose nulls the report shows")
    NULL_SUMS = Variable("null_sums", ("top", "edge"), np.float64, "the edges of a histogram")
    NULL_CHANCES = Variable("null_chances", ("top", "bin"), np.float64, "of that histogram")


class FamilyWork:
    """Work: the sites that share an anchor and a scorer."""

    SITE = Variable("example_site", ("example",), np.int64, "that it is, or resembles; or -1")
    SCORES = Variable("example_scores", ("example", "scorer"), np.float64, "by unseen models")
    ODDS = Variable("odds", ("position", "letter"), np.float64, "the matrix, given or learned")
    GROUP = Variable("group", ("member",), np.int64, "shared by sites that overlap or are copies")
    FITS = Variable("fits", ("site",), np.bool_, "whether the scorer fits a sample that holds it")
    RATES = Variable("rates", ("branch", "kind", "change"), np.float64, "of the null")
    PAIRING = Variable("pairing", ("branch",), np.float64, "the excess of adjacent substitutions")


class PartWork:
    """Work: the sites of one task of the default test."""

    SITES = Variable("sites", ("site",), np.int64, "their numbers in the run")
    NODES = Variable("nodes", ("node", "base"), np.uint8, "+8 where the base is only filled in")
    COUNTS = Variable("counts", ("branch", "kind", "change"), np.int64, "of positions")
    ADJACENT = Variable("adjacent", ("branch", "count"), np.float64, "pairs seen, and due")
    TESTS = Variable("tests", ("branch", "site", "field"), np.float64, "what the task found")
    CHANGES = Variable("changes", ("field", "substitution"), np.int32, "where each is, and what")
    EFFECTS = Variable("effects", ("substitution",), np.float64, "of each on its own")


class Demo:
    """The planted answers, which stand beside some columns of both runs."""

    TRUE_S = Variable("true_s", ("motif",), np.float64, "of the planted copies")
    SELECTED = Variable("selected", ("site",), np.bool_, "whether it evolved under selection")


SELECTION_TABLES = {
    "sites": (Selection, ""),
    "substitutions": (Substitutions, "substitution_"),
    "sets": (Sets, "set_"),
    "peaks": (Peaks, "peak_"),
    "scorers": (Scorers, "scorer_"),
    "contrasts": (Contrasts, "contrast_"),
}
"""Each selection table's layout, and the prefix that its columns have in results.zarr."""


def variables(layout: type) -> list[Variable]:
    return [value for value in vars(layout).values() if isinstance(value, Variable)]
