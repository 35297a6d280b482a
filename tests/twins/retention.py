from collections import Counter

import numpy as np
from scipy.linalg import expm
from scipy.optimize import minimize_scalar


def segment_pairs(regions, reference, species, screen=()):
    """The text of each segment that counts, in the reference and in one species."""
    pairs = []
    for region in regions:
        for start in range(0, len(region[reference]) - 29, 30):
            texts = {
                name: "".join(region[name][start : start + 30])
                for name in (reference, species, *screen)
            }
            if all(sum(map(text.count, "N-.")) <= 3 for text in texts.values()):
                pairs.append((texts[reference], texts[species]))
    return pairs


def count_cells(pairs, motif):
    return Counter((min(a.count(motif), 3), min(b.count(motif), 3)) for a, b in pairs)


def gain_fraction(motif, background):
    """r01, with the sum over all edges taken position by position."""
    k, frequency = len(motif), dict(zip("ACGT", background, strict=True))
    into = sum(frequency[base] for base in motif for other in "ACGT" if other != base)
    from_motif = sum(frequency[other] for base in motif for other in "ACGT" if other != base)
    one_position = sum(frequency[new] for old in "ACGT" for new in "ACGT" if new != old)
    return into / (k * 4 ** (k - 1) * one_position - from_motif)


def transitions(k, r01, s, time):
    q = np.zeros((4, 4))
    for n in range(3):
        q[n, n + 1] = k * r01 * max(0, 30 - k * n - k + 1)
        q[n + 1, n] = k * (n + 1) / s
    return expm((q - np.diag(q.sum(axis=1))) * time)


def estimate(motif, cells, times, background):
    """`cells` and `times` (λ·t) have one entry for each species."""
    r01 = gain_fraction(motif, background)

    def cost(log_s):
        total = 0.0
        for counts, time in zip(cells, times, strict=True):
            p = np.maximum(transitions(len(motif), r01, np.exp(log_s), time), 1e-300)
            logs = np.log(p)
            logs[0, 0] = np.log1p(-p[0, 1:].sum())
            total -= sum(n * logs[cell] for cell, n in counts.items())
        return total

    grid = np.linspace(np.log(1e-4), np.log(20), 40)
    best = np.argmin([cost(x) for x in grid])
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return np.exp(minimize_scalar(cost, bounds=bounds, method="bounded").x)
