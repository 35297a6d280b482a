"""Linear algebra for small problems, whose results are the same on every machine.

Every sum is taken in a fixed order. In BLAS the order depends on the threads and the processor.
"""

import numpy as np

from clustersel.jit import Floats, kernel

_LANES = 256
_BLOCK = 2048


@kernel
def dot(a: Floats, b: Floats) -> float:
    """Compute `a @ b`. It keeps _LANES running sums, so that it vectorises in a fixed order."""
    sums = np.zeros(_LANES)
    for start in range(0, len(a), _LANES):
        x, y = a[start : start + _LANES], b[start : start + _LANES]
        for lane in range(len(x)):
            sums[lane] += x[lane] * y[lane]
    return float(sums.sum())


@kernel
def dot_rows(rows: Floats, vector: Floats) -> Floats:
    """Compute `rows @ vector`, which has one number for each row."""
    products = np.empty(len(rows))
    for i in range(len(rows)):
        products[i] = dot(rows[i], vector)
    return products


@kernel
def cross_products(rows: Floats, weights: Floats) -> Floats:
    """Compute `(rows * weights) @ rows.T`, in blocks of columns that stay in the cache."""
    products, weighted = np.zeros((len(rows), len(rows))), np.empty(_BLOCK)
    for start in range(0, len(weights), _BLOCK):
        own = weights[start : start + _BLOCK]
        for i in range(len(rows)):
            row = rows[i, start:]
            for column in range(len(own)):
                weighted[column] = row[column] * own[column]
            for j in range(i + 1):
                products[i, j] += dot(weighted[: len(own)], rows[j, start : start + _BLOCK])
                products[j, i] = products[i, j]
    return products


@kernel
def combine_rows(amounts: Floats, rows: Floats) -> Floats:
    """Compute `amounts @ rows`, the sum of the rows weighted by the amounts."""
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
