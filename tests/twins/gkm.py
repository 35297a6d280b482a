import itertools
from math import comb, floor, sqrt

import numpy as np

from twins.alignment import reverse_complement


def all_kmers(k):
    return ["".join(letters) for letters in itertools.product("ACGT", repeat=k)]


def distance(a, b):
    return sum(x != y for x, y in zip(a, b, strict=True))


def profile(kind, l, k, d):
    """t(m), by summing over every l-mer."""
    if kind == "gkm_cnt":
        t = [comb(l - m, k) for m in range(l + 1)]
    else:
        f = []
        for m in range(l + 1):  # K_j(m) is the coefficient of z^j in (1 + 3z)^(l−m) · (1 − z)^m
            z = np.polynomial.Polynomial([0, 1])
            f.append(((1 + 3 * z) ** (l - m) * (1 - z) ** m).coef[: k + 1].sum())
        if kind != "gkm_estfull":
            f = [value if min(f[: m + 1]) > 0 else 0 for m, value in enumerate(f)]
        others = ["C" * m + "A" * (l - m) for m in range(l + 1)]
        t = [
            sum(f[distance(u, "A" * l)] * f[distance(u, other)] for u in all_kmers(l))
            for other in others
        ]
    return [t[m] / t[0] if m <= d else 0 for m in range(l + 1)]


def windows(text, gkm):
    n = len(text) - gkm.l + 1
    for i in range(n):
        decayed = floor(gkm.peak * 2 ** (-abs(n // 2 - i) / gkm.half_life)) + 1
        if "N" not in text[i : i + gkm.l]:
            yield text[i : i + gkm.l], min(gkm.peak, decayed) if gkm.kind == "wgkm" else 1


def similarity(a, b, gkm):
    t = gkm.profile()

    def raw(x, y):
        both = list(windows(y, gkm))
        if gkm.both_strands:
            both += [(reverse_complement(window), weight) for window, weight in both]
        return sum(v * w * t[distance(p, q)] for p, v in windows(x, gkm) for q, w in both)

    return raw(a, b) / sqrt(raw(a, a) * raw(b, b))
