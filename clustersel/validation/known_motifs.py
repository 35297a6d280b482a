"""Do the best k-mers match known binding motifs? (Chen et al. 2013, Figure 4)"""

from collections.abc import Mapping
from heapq import nlargest

import numpy as np
import pandas as pd

from clustersel.engine.prefetch import map_ahead
from clustersel.jit import Flags, Floats, Ints, kernel
from clustersel.jit.bits import lowest_bit
from clustersel.scorers.matrix import motif_odds
from clustersel.sequence.kmers import kmer_bases, kmer_length, kmer_names
from clustersel.sequence.sequences import offsets_of
from clustersel.sequence.statistics import never_zero
from clustersel.validation.statistics import PERMUTATIONS, Tables, permutation_p

LEAST_BITS = 10.0  # the log-odds of a match
SLACK = 2.0  # bits below the best word at that offset
OVERHANG = 2  # bases of the k-mer that may lie beyond the matrix


def check_known_motifs(
    ranks: Ints,
    occurrences: Ints,
    sets: Mapping[str, Ints],
    motifs: Mapping[str, Floats | str],
    seed: int,
    threads: int = 1,
) -> Tables:
    """Test whether the k-mers that match known `motifs` rank higher than the others.

    `ranks` and `occurrences` have an entry for every k-mer, and `sets` has the codes of the top
    set and its controls.

    Neighbouring k-mers rank alike and match alike, so the Kolmogorov-Smirnov test's own P is too
    small. P comes from databases whose matrices have their columns in a random order. Rank and
    matching both follow abundance and CpG content, so only the excess within such strata counts.
    """
    k, rng = kmer_length(len(ranks)), np.random.default_rng(seed)
    order = np.argsort(ranks)[np.sum(ranks < 0) :]
    odds = {name: np.log2(motif_odds(motif, 0.0025)) for name, motif in motifs.items()}

    columns, edges = np.concatenate(list(odds.values())), offsets_of(list(map(len, odds.values())))
    owners = np.repeat(np.arange(len(odds)), np.diff(edges))

    bases = kmer_bases(order, k)
    cpgs = np.sum((bases[:, :-1] == 1) & (bases[:, 1:] == 2), axis=1)
    abundance = np.round(4 * np.log2(1 + occurrences[order])).astype(int)
    _, strata, sizes = np.unique(k * abundance + cpgs, return_inverse=True, return_counts=True)
    at_top = np.isin(order, sets["top"])

    def measure(found: Flags) -> tuple[float, float]:
        """The curve's greatest excess, and the top set's."""
        ranked = found[order]
        excess = (ranked - (np.bincount(strata, ranked) / sizes)[strata]) / max(ranked.sum(), 1)
        return float(np.cumsum(excess).max()), float(excess[at_top].sum())

    def control(keys: Floats) -> tuple[float, float]:
        return measure(_match_all(columns[np.lexsort((keys, owners))], edges, k))

    found = _match_all(columns, edges, k)
    (everywhere, top), n = measure(found), found[order].sum()
    shuffles = (rng.random(len(columns)) for _ in range(PERMUTATIONS))
    controls = np.array(list(map_ahead(control, shuffles, threads)))
    shares = np.concatenate([[0], np.cumsum(found[order])]) / max(n, 1)
    distance = np.max(shares - np.arange(len(shares)) / len(order))
    summary = {
        "matching_motifs": n,
        "ks_statistic": distance,
        "ks_p_if_independent": never_zero(np.exp(-2 * n * distance**2)),
        "p": permutation_p(everywhere, controls[:, 0].tolist()),
        "top_p": permutation_p(top, controls[:, 1].tolist()),
        **{f"{name}_matching": found[codes].sum() for name, codes in sets.items()},
        "set_size": len(sets["top"]),
    }
    best, steps = sets["top"], np.linspace(0, len(order), 201).astype(int)
    named = {"motif": kmer_names(best, k), "rank": ranks[best], "matches": _names(best, odds, k)}
    curve = {"rank_share": steps / len(order), "matching_share": shares[steps]}
    return {
        "known_motifs": pd.DataFrame(named),
        "known_motif_test": pd.DataFrame([summary]),
        "known_motif_curve": pd.DataFrame(curve),
    }


def _names(kmers: Ints, odds: Mapping[str, Floats], k: int) -> list[str]:
    """For each k-mer, the names of up to five matrices that it matches best, as one string."""
    scores: dict[int, dict[str, float]] = {code: {} for code in kmers.tolist()}
    for name, matrix in odds.items():
        codes, bits = _matches(matrix, k)
        for i in np.flatnonzero(np.isin(codes, kmers)):
            scores[codes[i]][name] = max(bits[i], scores[codes[i]].get(name, 0))
    return ["; ".join(nlargest(5, own, own.__getitem__)) for own in scores.values()]


@kernel
def _match_all(columns: Floats, edges: Ints, k: int) -> Flags:
    """Flag the k-mers that match any matrix. Matrix i is `columns[edges[i] : edges[i + 1]]`."""
    found = np.zeros(4**k, np.bool_)
    for matrix in range(len(edges) - 1):
        for code in _matches(columns[edges[matrix] : edges[matrix + 1]], k)[0]:
            found[code] = True
    return found


@kernel
def _matches(odds: Floats, k: int) -> tuple[Ints, Floats]:
    """List the k-mers that match a matrix of log-odds, with shape (position, base), and scores.

    This equals scoring every k-mer at each offset on both strands, so one may be listed more
    than once. It skips all the k-mers that share a start from which no match can be reached.
    """
    codes, scores = [0 for _ in range(0)], [0.0 for _ in range(0)]
    overhang = max(OVERHANG, k - len(odds))
    window, reach, sums = np.zeros((k, 4)), np.zeros(k + 1), np.zeros(k + 1)
    for strand in range(2):
        for offset in range(-overhang, len(odds) - k + overhang + 1):
            for i in range(k - 1, -1, -1):
                for base in range(4):
                    at = len(odds) - 1 - offset - i if strand else offset + i
                    window[i, base] = odds[at, base ^ 3 * strand] if 0 <= at < len(odds) else 0.0
                reach[i] = reach[i + 1] + window[i].max()
            floor, code = max(LEAST_BITS, reach[0] - SLACK), 0
            i = 0
            while code < 1 << 2 * k and reach[0] >= floor:
                while i < k and sums[i] + reach[i] >= floor:
                    sums[i + 1] = sums[i] + window[i, code >> 2 * (k - 1 - i) & 3]
                    i += 1
                if sums[i] + reach[i] >= floor:
                    codes.append(code)
                    scores.append(sums[k])
                code += 1 << 2 * (k - i)  # past all the words that share a hopeless start
                i = max(k - 1 - lowest_bit(code) // 2, 0)  # the first base that changed
    return np.array(codes), np.array(scores)
