"""The arrays of a selection run's results."""

import numpy as np

from clustersel.store.arrays import Variable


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


SELECTION_TABLES = {
    "sites": (Selection, ""),
    "substitutions": (Substitutions, "substitution_"),
    "sets": (Sets, "set_"),
    "peaks": (Peaks, "peak_"),
    "scorers": (Scorers, "scorer_"),
    "contrasts": (Contrasts, "contrast_"),
}
"""Each selection table's layout, and the prefix that its columns have in results.zarr."""
