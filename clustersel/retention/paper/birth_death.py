"""The paper's birth-death model of a motif's occurrences in a segment, and the fit of s.

    birth(n) = λ · k · r01 · max(0, ℓ − k·n − k + 1), and 0 at n = 3
    death(n) = λ · k · n ÷ s

The log-likelihood is summed on a grid of log s, and its peak is found between the grid's points.

Here n is the number of occurrences, ℓ the segment's length and λ the substitution rate. r01 and
r10 are the shares of single changes that enter and leave the motif. Deaths are also multiplied
by r10, which is 1 for a k-mer. A cell is the pair of n in the reference (n0) and in another
species (n1), numbered 4·n0 + n1.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel
from clustersel.retention.paper.segments import CHANGES, MOST, SEGMENT
from clustersel.sequence.kmers import kmer_bases

S_MIN, S_MAX = 1e-4, 20.0

_STATES = MOST + 1
_REACH = 3  # the interpolation uses this many grid points on each side
_POINTS = 64
_STEP = np.log(S_MAX / S_MIN) / (_POINTS - 1 - 2 * _REACH)
_LOG_S = np.log(S_MIN) + _STEP * (np.arange(_POINTS) - _REACH)
_SPEEDS = np.exp(-_LOG_S)
_TO_POLYNOMIAL = np.array(
    [
        np.polynomial.polynomial.polyfromroots(others) / np.prod(point - others)
        for point in range(-_REACH, _REACH + 1)
        for others in [np.setdiff1d(np.arange(-_REACH, _REACH + 1), point)]
    ]
)
_CELLS = np.array(list(CHANGES.values()))


def gain_fraction(composition: Ints, background: Floats) -> Floats:
    """Compute r01, the share of single changes that create a k-mer.

    `composition` has each k-mer's counts of A, C, G and T along its last axis, and `background`
    has the frequencies of the four bases.
    """
    k = composition.sum(axis=-1)
    own = (composition * background).sum(axis=-1)
    fraction: Floats = 3 * own / (0.75 * k * 4.0**k - (k - own))
    return fraction


def fit_retention(
    motifs: Ints,
    k: int,
    counts: Ints,
    multiple: Ints,
    segments: Ints,
    times: Floats,
    background: Floats,
) -> Floats:
    """The maximum-likelihood s of each motif, or NaN for one that no counted segment holds.

    `counts` has shape (species, motif, change). Each row of `multiple` is an index into `motifs`,
    a species, n0, n1 and a count, sorted by the first. `times` is λ times the tree distance.
    """
    bases = kmer_bases(motifs, k)
    composition = np.stack([np.sum(bases == base, axis=1) for base in range(4)], axis=1)
    classes = composition @ (k + 1) ** np.arange(4)
    seen = counts.max(axis=0).max(axis=1) > 0
    seen[multiple[:, 0]] = True
    edges = np.searchsorted(multiple[:, 0], np.arange(len(motifs) + 1))
    s = np.full(len(motifs), np.nan)
    for key in np.unique(classes[seen]):  # motifs of one composition share their tables
        members = np.flatnonzero(seen & (classes == key))
        r01 = float(gain_fraction(composition[members[0]], background))
        tables = log_transitions(k, r01, 1.0, times)
        s[members] = maximise(tables, segments, members, counts, multiple, edges)
    return s


def fit_cells(k: int, r01: float, r10: float, times: Floats, cells: Ints) -> float:
    """Fit the s of one motif from `cells`, its counts of segments with shape (species, n0, n1).

    The result is NaN if no segment holds the motif, or if no change can leave it (r10 is 0).
    """
    species, n0, n1 = np.nonzero(cells)
    entries = np.column_stack([0 * species, species, n0, n1, cells[species, n0, n1]])[n0 + n1 > 0]
    if not len(entries) or not r10:
        return np.nan
    tables, none = log_transitions(k, r01, r10, times), np.zeros((len(times), 1, 3), np.uint32)
    edges = np.array([0, len(entries)])
    return float(maximise(tables, cells.sum(axis=(1, 2)), edges[:1], none, entries, edges)[0])


@kernel
def log_transitions(k: int, r01: float, r10: float, times: Floats) -> Floats:
    """Compute log P(n1 | n0), with shape (species, cell, grid point).

    This equals the log of each entry of `expm(Q * t)`, for each species' time t and for the rate
    matrix Q of each s on the grid.

    exp(Q·t) is a short series, squared many times. No step subtracts, so the smallest entries
    keep their relative precision.
    """
    tables = np.empty((len(times), _STATES * _STATES, _POINTS))
    shape = (_STATES, _STATES, _POINTS)
    step, total, spare = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    fastest = MOST * k * r10 * _SPEEDS[0] + k * r01 * SEGMENT
    for x in range(len(times)):
        squarings = max(int(np.log2(fastest * times[x] + 1)) + 5, 8)
        dt = times[x] / 2.0**squarings
        for n in range(_STATES):  # step = (Q + fastest·I)·dt, which has no negative entry
            birth = k * r01 * max(0, SEGMENT - k * n - k + 1) if n < MOST else 0.0
            for g in range(_POINTS):
                death = k * r10 * n * _SPEEDS[g]
                step[n, max(n - 1, 0), g] = death * dt
                step[n, min(n + 1, MOST), g] = birth * dt
                step[n, n, g] = (fastest - birth - death) * dt
        for order in range(9, 0, -1):  # Horner's rule, from the identity
            _multiply(step, total, spare, 1 / order if order < 9 else 0.0, 1.0)
            total, spare = spare, total
        for _ in range(squarings):
            _normalise(total)
            _multiply(total, total, spare, 1.0, 0.0)
            total, spare = spare, total
        _normalise(total)
        for g in range(_POINTS):
            tables[x, 0, g] = np.log1p(-(total[0, 1, g] + total[0, 2, g] + total[0, 3, g]))
            for cell in range(1, _STATES * _STATES):
                tables[x, cell, g] = np.log(max(total[cell // _STATES, cell % _STATES, g], 1e-300))
    return tables


@kernel
def _multiply(a: Floats, b: Floats, out: Floats, scale: float, diagonal: float) -> None:
    """out = scale·a·b + diagonal·I, at every grid point."""
    for i in range(_STATES):
        for j in range(_STATES):
            for g in range(_POINTS):
                entry = a[i, 0, g] * b[0, j, g] + a[i, 1, g] * b[1, j, g]
                entry += a[i, 2, g] * b[2, j, g] + a[i, 3, g] * b[3, j, g]
                out[i, j, g] = scale * entry + diagonal * (i == j)


@kernel
def _normalise(p: Floats) -> None:
    """Scale each row of the matrix to sum to 1, in place, at every grid point."""
    for i in range(_STATES):
        a, b, c, d = p[i, 0], p[i, 1], p[i, 2], p[i, 3]
        for g in range(_POINTS):
            scale = 1.0 / (a[g] + b[g] + c[g] + d[g])
            a[g], b[g], c[g], d[g] = a[g] * scale, b[g] * scale, c[g] * scale, d[g] * scale


@kernel
def maximise(
    tables: Floats, segments: Ints, members: Ints, counts: Ints, multiple: Ints, edges: Ints
) -> Floats:
    """Find the maximum-likelihood s of each motif in `members`.

    A motif's log-likelihood is the sum, over species and cells, of its count of segments times
    `tables[species, cell]`. Nearly all segments lack the motif, so the sum starts with every
    segment in cell (0, 0), and then moves the counted ones to their own cells.

    `segments` has each species' number of segments. `counts` and `multiple` are as in
    `fit_retention`, and motif m has the rows `edges[m]:edges[m + 1]` of `multiple`.
    """
    empty = np.zeros(_POINTS)
    moves = np.empty_like(tables)
    for x in range(len(tables)):
        for g in range(_POINTS):
            empty[g] += segments[x] * tables[x, 0, g]
            for cell in range(_STATES * _STATES):
                moves[x, cell, g] = tables[x, cell, g] - tables[x, 0, g]
    s = np.empty(len(members))
    likelihood = np.empty(_POINTS)
    for i, motif in enumerate(members):
        for g in range(_POINTS):
            likelihood[g] = empty[g]
        for x in range(len(tables)):
            for change in range(len(_CELLS)):
                count, cell = counts[x, motif, change], _CELLS[change]
                if count:
                    for g in range(_POINTS):
                        likelihood[g] += count * moves[x, cell, g]
        for row in range(edges[motif], edges[motif + 1]):
            x, cell = multiple[row, 1], _STATES * multiple[row, 2] + multiple[row, 3]
            for g in range(_POINTS):
                likelihood[g] += multiple[row, 4] * moves[x, cell, g]
        s[i] = _peak(likelihood)
    return s


@kernel
def _peak(likelihood: Floats) -> float:
    """Find the s, from S_MIN to S_MAX, at which a log-likelihood given on the grid is highest.

    A polynomial is laid through the points around the grid's best, and its slope is bisected.
    """
    best = _REACH + np.argmax(likelihood[_REACH:-_REACH])
    c = np.zeros(2 * _REACH + 1)
    for point in range(len(c)):
        height = likelihood[best - _REACH + point] - likelihood[best]
        for power in range(len(c)):
            c[power] += height * _TO_POLYNOMIAL[point, power]
    at, step = 0.0, 0.5
    for _ in range(24):
        slope = 0.0
        for power in range(len(c) - 1, 0, -1):
            slope = slope * at + power * c[power]
        at += step if slope > 0 else -step
        step /= 2
    return float(min(max(np.exp(_LOG_S[best] + at * _STEP), S_MIN), S_MAX))
