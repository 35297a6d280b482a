"""The arrays of a stored alignment, and of the loci that are cut from one."""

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
