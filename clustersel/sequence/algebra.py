"""Small linear algebra whose sums have one order. BLAS's depends on its threads and processor."""

import numpy as np

from clustersel.jit import Floats, kernel

_LANES = 256


@kernel
def dot(a: Floats, b: Floats) -> float:
    sums = np.zeros(_LANES)
    for start in range(0, len(a), _LANES):
        x, y = a[start : start + _LANES], b[start : start + _LANES]
        for lane in range(len(x)):
            sums[lane] += x[lane] * y[lane]
    return float(sums.sum())


@kernel
def dot_rows(rows: Floats, vector: Floats) -> Floats:
    """rows @ vector"""
    products = np.empty(len(rows))
    for i in range(len(rows)):
        products[i] = dot(rows[i], vector)
    return products


@kernel
def combine_rows(amounts: Floats, rows: Floats) -> Floats:
    """amounts @ rows"""
    total = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        amount, row = amounts[i], rows[i]
        for j in range(len(total)):
            total[j] += amount * row[j]
    return total


def solve_positive(matrix: Floats, vector: Floats) -> Floats:
    """Solve a small positive definite system, by Gauss-Jordan elimination."""
    system = np.column_stack([matrix, vector])
    for i in range(len(system)):
        pivot = system[i] / system[i, i]
        system -= system[:, i, None] * pivot
        system[i] = pivot
    return system[:, -1].copy()
