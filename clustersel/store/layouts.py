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


class Pieces:
    """Scratch: the blocks of one input file, projected on the reference, in numbered batches."""

    BASES = Variable("bases", ("species", "column"), np.uint8, "a batch of pieces, end to end")
    TABLE = Variable("table", ("piece", "field"), np.int64, "where each piece is from and lies")
    CHROM = Variable("chrom", ("chrom",), str, "the names that the table's numbers stand for")
    GENE = Variable("gene", ("gene",), str, "of each upstream piece")
    ROWS = Variable("rows", ("species",), np.int64, "rows seen of each species")
    LEFT_OUT = Variable("left_out", ("reason",), np.int64, "rows and blocks that were not used")


class Spans:
    """Scratch: which columns of the pieces go where in the alignment."""

    TABLE = Variable("table", ("span", "field"), np.int64, "sorted by destination")


class Retention:
    MOTIF = Variable("motif", ("motif",), str, "every k-mer, in alphabetical order")
    S = Variable("s", ("motif",), np.float64, "retention coefficient; NaN without data")
    RANK = Variable("rank", ("motif",), np.int64, "1 is best; -1 without data")
    OCCURRENCES = Variable("occurrences", ("motif",), np.int64, "in the reference")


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
    FIELD = Variable("field", ("field",), str, "the columns of `multiple_counts`")
    MULTIPLE_COUNTS = Variable(
        "multiple_counts",
        ("entry", "field"),
        np.int64,
        "segments with two or three occurrences in the reference or the species, sorted by motif",
    )


class RetentionWork:
    TALLIES = Variable("tallies", ("part", "tally"), np.int64, "substitutions, bases, columns")
    PASSES = Variable("passes", ("segment",), np.bool_, "few enough gaps in every species")
    MULTIPLE = Variable("multiple", ("entry", "field"), np.int64, "one species' multiple counts")


class Weights:
    WEIGHT = Variable("weight", ("kmer",), np.float32, "of every k-mer, in alphabetical order")


class Selection:
    SITE = Variable("site", ("site",), str, "in input order")
    CHROM = Variable("chrom", ("site",), str, "empty where unknown")
    START = Variable("start", ("site",), np.int64, "0-based; -1 where unknown")
    END = Variable("end", ("site",), np.int64, "half-open; -1 where unknown")
    STATUS = Variable("status", ("site",), str, "`tested`, or the reason why not")
    SUBSTITUTIONS = Variable("substitutions", ("site",), np.int64, "between ancestor and derived")
    DELTA_SVM = Variable("delta_svm", ("site",), np.float64, "derived minus ancestral weights")
    P = Variable("p", ("site",), np.float64, "in the chosen tail")
    Q = Variable("q", ("site",), np.float64, "Benjamini-Hochberg, among the tested sites")
    P_UPPER = Variable("p_upper", ("site",), np.float64, "for a gain of affinity")
    P_LOWER = Variable("p_lower", ("site",), np.float64, "for a loss of affinity")
    DRAWS = Variable("draws", ("site",), np.int64, "random draws behind the P-values")


class SelectionWork:
    ANCESTOR = Variable("ancestor", ("base",), np.uint8, "every site's bases, end to end")
    DERIVED = Variable("derived", ("base",), np.uint8, "every site's bases, end to end")
    OFFSETS = Variable("offsets", ("edge",), np.int64, "where each site starts; then the end")
    TESTED = Variable("tested", ("site",), np.bool_, "whether the site gets draws")
    KEYS = Variable("keys", ("site",), np.uint64, "where the site's random numbers start")
    TESTS = Variable("tests", ("site", "field"), np.float64, "what the tasks found")


def variables(layout: type) -> list[Variable]:
    return [value for value in vars(layout).values() if isinstance(value, Variable)]
