"""The SVM's dual problem, solved with nothing but products with the kernel matrix K.

    minimise ½ xᵀKx − yᵀx, where Σx = 0 and each x lies between 0 and y·C

K has a few large eigenvalues, from base composition and repeats, which grow with the number of
sequences and slow any gradient method. So each step minimises a model σI + ΦᵀΦ of K over the
feasible set. The rows of Φ are learned from the steps that meet those directions, as in a Nyström
approximation. Steps have Nesterov's momentum, which restarts when it stops helping.
"""

from collections.abc import Callable

import numpy as np

from clustersel.errors import ClusterselError
from clustersel.jit import Flags, Floats, kernel
from clustersel.sequence.algebra import combine_rows, dot, dot_rows, solve_positive

TOLERANCE = 1e-3  # LIBSVM's stopping rule, and LS-GKM's default

_MAX_STEPS = 20_000
_RANK = 24
_LARGE = 6.0  # an eigenvalue worth a row of Φ; K's diagonal is 1


def solve_dual(product: Callable[[Floats], Floats], limits: Floats) -> tuple[Floats, float]:
    """The coefficients and rho. `limits` is y·C for each sequence."""
    low, high = np.minimum(limits, 0), np.maximum(limits, 0)
    model = _Curvature(low, high)
    x = previous = np.zeros(len(limits))
    gradient = previous_gradient = -np.sign(limits)
    streak = 0
    for _ in range(_MAX_STEPS):
        least, most = gradient[x < high].min(), gradient[x > low].max()
        if most - least < TOLERANCE:
            free = (low < x) & (x < high)
            return x, float(gradient[free].mean() if free.any() else (least + most) / 2)
        momentum = streak / (streak + 3)
        ahead = x + momentum * (x - previous)
        slope = gradient + momentum * (gradient - previous_gradient)
        previous, previous_gradient = x, gradient
        x = model.minimise(ahead, slope)
        gradient = gradient + product(x - previous)
        changed = model.learn(x - ahead, gradient - slope)
        streak = 0 if changed or dot(x - ahead, x - previous) < 0 else streak + 1
    raise ClusterselError(f"Training did not converge in {_MAX_STEPS:,} steps. Lower -C.")


class _Curvature:
    """The model of K. Row 0 of `rows` is all ones, to centre the others; Φ follows it."""

    def __init__(self, low: Floats, high: Floats):
        self.low, self.high = low, high
        self.sigma, self.shift = 2.0, 0.0
        self.rows = np.ones((1, len(low)))
        self.free = np.zeros(len(low), bool)
        self.gram = np.zeros((1, 1))  # of the rows, over the free variables

    def learn(self, step: Floats, response: Floats) -> bool:
        """Correct the model by what K did to a step. Returns whether it was too flat there."""
        phi = self.rows[1:]
        residual = response - combine_rows(dot_rows(phi, step), phi)
        curvature = dot(step, residual)
        if len(phi) < _RANK and dot(residual, residual) > _LARGE * curvature > 0:
            self.rows = np.vstack([self.rows, residual / np.sqrt(curvature)])
            self.gram = np.pad(self.gram, (0, 1))
            self.gram[-1] = self.gram[:, -1] = dot_rows(self.rows, self.rows[-1] * self.free)
            return True
        too_flat = curvature > self.sigma * dot(step, step)
        if too_flat:
            self.sigma *= 1.5
        return too_flat

    def minimise(self, origin: Floats, slope: Floats) -> Floats:
        """The feasible minimum of the model, by Newton's method on a multiplier for each row of Φ."""
        phi = self.rows[1:]

        def respond(multipliers: Floats) -> tuple[Floats, float]:
            force = slope + combine_rows(multipliers, phi)
            x, self.shift = _project(origin - force / self.sigma, self.low, self.high, self.shift)
            value = dot(force + self.sigma / 2 * (x - origin), x - origin)
            return x, value - dot(multipliers, multipliers) / 2

        multipliers = np.zeros(len(phi))
        x, value = respond(multipliers)
        for _ in range(50):
            ascent = dot_rows(phi, x - origin) - multipliers
            _update_gram(self.gram, self.rows, self.free, (self.low < x) & (x < self.high))
            sums, count = self.gram[0, 1:], max(self.gram[0, 0], 1)
            centred = self.gram[1:, 1:] - np.outer(sums, sums) / count
            direction = solve_positive(np.eye(len(phi)) + centred / self.sigma, ascent)
            if dot(direction, ascent) <= 1e-4 * self.sigma * dot(x - origin, x - origin):
                break
            for _ in range(30):
                x, trial = respond(multipliers + direction)
                if trial >= value + 1e-4 * dot(direction, ascent):
                    break
                direction /= 2
            multipliers, value = multipliers + direction, trial
        return x


@kernel
def _project(point: Floats, low: Floats, high: Floats, shift: float) -> tuple[Floats, float]:
    """The nearest feasible point: shift it, from this guess, until its clipped sum is 0."""
    x, ones = np.empty(len(point)), np.ones(len(point))
    least, most, reach = -np.inf, np.inf, 1.0
    for _ in range(200):
        free = 0
        for i in range(len(x)):
            x[i] = min(max(point[i] - shift, low[i]), high[i])
            free += (low[i] < x[i]) & (x[i] < high[i])
        total = dot(x, ones)
        if abs(total) <= 1e-9 * (high[0] - low[0]):
            break
        least, most = (shift, most) if total > 0 else (least, shift)
        shift += total / free if free else np.sign(total) * reach
        reach *= 2
        if not least < shift < most:
            shift = (least + most) / 2
    return x, shift


@kernel
def _update_gram(gram: Floats, rows: Floats, was_free: Flags, free: Flags) -> None:
    column = np.empty(len(rows))
    for i in range(len(free)):
        if free[i] != was_free[i]:
            was_free[i] = free[i]
            for a in range(len(rows)):
                column[a] = rows[a, i]
            for a in range(len(rows)):
                scale = column[a] if free[i] else -column[a]
                for b in range(len(rows)):
                    gram[a, b] += scale * column[b]
