"""A trained gkm-SVM: its score for a sequence x is Σ coefficient · K(x, support vector) − rho."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersel.jit import Floats, kernel
from clustersel.scorers.gkm.features import extract_features, mismatches
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.scorers.gkm.transform import Smoother
from clustersel.sequence.kmers import reverse_complement
from clustersel.sequence.sequences import Sequences


@dataclass(frozen=True)
class Model:
    """A gkm-SVM: its kernel, its support vectors with a coefficient each, and its offset rho."""

    kernel: Kernel
    support: Sequences
    coefficients: Floats
    rho: float

    @classmethod
    def of(cls, gkm: Kernel, examples: Sequences, coefficients: Floats, rho: float) -> "Model":
        """The model whose support vectors are the examples with a coefficient other than 0."""
        support = np.flatnonzero(coefficients)
        return cls(gkm, examples.take(support), coefficients[support], rho)

    @cached_property
    def table(self) -> Floats:
        """What each l-mer adds to a score, before the sequence's own scaling."""
        features = extract_features(self.support, self.kernel)
        table = features.scatter(self.coefficients, np.empty(4**self.kernel.l))
        return Smoother(self.kernel)(table)

    def score(self, sequences: Sequences) -> Floats:
        """The SVM's score of each sequence, or NaN for one with no window of l known bases."""
        return extract_features(sequences, self.kernel).gather(self.table) - self.rho

    def weights(self) -> Floats:
        """The score of each l-mer as a sequence of its own."""
        return weights_of(self.table, self.rho, self.kernel)


def weights_of(table: Floats, rho: float, gkm: Kernel) -> Floats:
    """The k-mer weights of the model that has this table and this rho."""
    return (_scale_kmers(table, gkm.l, gkm.profile()) if gkm.both_strands else table) - rho


@kernel
def _scale_kmers(table: Floats, l: int, profile: Floats) -> Floats:
    """Divide each l-mer's entry by its norm as a sequence that is read on both strands.

    That is √(1 + t(m)), where m is its mismatches with its reverse complement. The two strands
    of an l-mer get the very same number.
    """
    scaled = np.empty_like(table)
    scales = 1 / np.sqrt(1 + profile)
    for code in range(len(table)):
        other = reverse_complement(code, l)
        scaled[code] = table[min(code, other)] * scales[mismatches(code, other)]
    return scaled
