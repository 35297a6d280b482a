"""Counting a motif and its reverse complement as one, where a scan pooled them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clustersel.jit import Ints
from clustersel.sequence.kmers import kmer_length, reverse_complements


def distinct_ranks(ranks: Ints, attributes: Mapping[str, Any]) -> Ints:
    """The ranks of a scan whose results have these attributes, with each test ranked once.

    Under --both-strands a k-mer and its reverse complement are one test. The first in the alphabet
    stands for it, and the other gets −1.
    """
    if not attributes["parameters"]["both_strands"] or "motifs" in attributes["inputs"]:
        return ranks
    kept = (ranks > 0) & (np.arange(len(ranks)) <= reverse_complements(kmer_length(len(ranks))))
    distinct = np.full(len(ranks), -1)
    distinct[kept] = 1 + np.argsort(np.argsort(ranks[kept]))
    return distinct
