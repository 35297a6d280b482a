"""Linear algebra for small problems, whose results are the same on every machine.

Every sum is taken in a fixed order. In BLAS the order depends on the threads and the processor.
"""

import numpy as np

from clustersel.jit import Floats, kernel

_LANES = 256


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
