"""LS-GKM's linear kernels. Two l-mers with m mismatches contribute t(m), and 0 above d."""

from dataclasses import dataclass
from math import comb

import numpy as np

from clustersel.errors import InputError, require_choice, require_range
from clustersel.jit import Floats, Ints
from clustersel.limits import MAX_K

KINDS = ("gkm_cnt", "gkm_estfull", "gkm", "wgkm")  # LS-GKM's -t 0, 1, 2 and 4


@dataclass(frozen=True)
class Kernel:
    """The settings of a gapped k-mer kernel, with Liu and Robinson-Rechavi's (2020) defaults."""

    kind: str = "wgkm"
    l: int = 10  # the window's length
    k: int = 7  # informative positions
    d: int = 3  # most mismatches
    both_strands: bool = True
    peak: int = 50  # wgkm: the central window's weight, LS-GKM's M
    half_life: float = 50.0  # wgkm: the distance at which it halves, LS-GKM's H

    def __post_init__(self) -> None:
        if "rbf" in self.kind:
            raise InputError(
                f"The kernel {self.kind} is an RBF kernel, whose score is not a sum of k-mer "
                f"weights. Choose from {', '.join(KINDS)}."
            )
        require_choice("the kernel", self.kind, KINDS)
        require_range("l", self.l, 3, MAX_K)
        require_range("k", self.k, 1, self.l)
        require_range("d", self.d, 0, self.l)
        require_range("M", self.peak, 1, 255)
        require_range("H", self.half_life, 1e-3, 1e9)

    def profile(self) -> Floats:
        """What two l-mers with 0 to l mismatches contribute: t(0), ..., t(l), with t(0) = 1."""
        l, k = self.l, self.k
        if self.kind == "gkm_cnt":
            t = np.array([comb(l - m, k) for m in range(l + 1)], object)
        else:
            polynomials = _krawtchouk(l)
            f = polynomials[: k + 1].sum(axis=0)
            if self.kind != "gkm_estfull":
                f = f * np.logical_and.accumulate(f > 0)
            t = polynomials.T @ (polynomials.T @ f) ** 2  # f convolved with itself
        profile: Floats = (t / t[0]).astype(float) * (np.arange(l + 1) <= self.d)
        return profile

    def spectrum(self) -> Floats:
        """The Walsh-Hadamard transform of t, by the number of non-zero bases in its index."""
        terms = _krawtchouk(self.l).astype(float) * self.profile()[:, None]
        return np.asarray(terms.sum(axis=0))

    def window_weights(self, farthest: int) -> Ints:
        """The weight of a window at each distance from the middle one."""
        if self.kind != "wgkm":
            return np.ones(farthest + 1, np.int64)
        decayed = np.floor(self.peak * 2.0 ** (-np.arange(farthest + 1) / self.half_life))
        # LS-GKM holds a weight in one byte, so with M = 255 its middle window weighs 0.
        return np.asarray(np.minimum((decayed + 1) % 256, self.peak), np.int64)


def _krawtchouk(l: int) -> "np.ndarray[tuple[int, int], np.dtype[np.object_]]":
    """The Krawtchouk polynomials K[j, m] for length l and four letters, as exact integers."""

    def value(j: int, m: int) -> int:
        terms = (comb(m, i) * comb(l - m, j - i) * 3 ** (j - i) for i in range(j + 1))
        return sum(-term if i % 2 else term for i, term in enumerate(terms))

    return np.array([[value(j, m) for m in range(l + 1)] for j in range(l + 1)], object)
