"""The SVM's dual problem, solved with nothing but products with the kernel matrix K.

    minimise ½ xᵀKx − yᵀx, where Σx = 0 and each x lies between 0 and y·C

K has a few large eigenvalues, from base composition and repeats, which grow with the number of
sequences and slow any gradient method. So each step minimises a model σI + ΦᵀΦ of K over the
feasible set. The rows of Φ are learned from the steps that meet those directions, as in a Nyström
approximation. Steps have Nesterov's momentum, which restarts when it stops helping.
They come in rounds, each of which leaves out the variables that lie firmly at a bound.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from clustersel.errors import ClusterselError
from clustersel.jit import Flags, Floats, Ints, kernel
from clustersel.sequence.algebra import combine_rows, dot, dot_rows, solve_positive

TOLERANCE = 1e-3  # LIBSVM's stopping rule, and LS-GKM's default

Product = Callable[[Ints, Floats], Floats]
"""K[rows, rows] @ vector, given the rows and the vector."""

_FIRST_ROUND, _LONGEST_ROUND, _MAX_ROUNDS = 30, 500, 100
_RANK = 48
_LARGE = 6.0  # an eigenvalue worth a row of Φ; K's diagonal is 1


def solve_dual(product: Product, limits: Floats) -> tuple[Floats, float]:
    """Train the SVM, and return each sequence's coefficient x and the offset rho.

    `limits` is y·C for each sequence, where y is its label, 1 or −1.
    """
    low, high = np.minimum(limits, 0), np.maximum(limits, 0)
    x, gradient = np.zeros(len(limits)), -np.sign(limits)
    phi, steps, everything = np.empty((0, len(x))), _FIRST_ROUND, np.arange(len(x))
    for _ in range(_MAX_ROUNDS):
        least, most = gradient[x < high].min(), gradient[x > low].max()
        free = (low < x) & (x < high)
        rho = float(gradient[free].mean() if free.any() else (least + most) / 2)
        if most - least < TOLERANCE:
            return x, rho
        margin = min(most - least, 1) / 4
        active = np.flatnonzero(
            (x < high) & (gradient < max(rho, least) + margin)
            | (x > low) & (gradient > min(rho, most) - margin)
        )
        phi = phi[np.sum(phi[:, active] ** 2, axis=1) > _LARGE]
        model = _Curvature(low[active], high[active], x[active].sum(), phi[:, active])
        step = np.zeros(len(x))
        found = _descend(partial(product, active), model, x[active], gradient[active], steps)
        step[active], x[active] = found - x[active], found
        gradient = gradient + product(everything, step)
        phi = np.zeros((len(model.rows) - 1, len(x)))
        phi[:, active], steps = model.rows[1:], min(steps * 3 // 2, _LONGEST_ROUND)
    raise ClusterselError("Training did not converge. Lower -C.")


def _descend(
    product: Callable[[Floats], Floats],
    model: "_Curvature",
    x: Floats,
    gradient: Floats,
    steps: int,
) -> Floats:
    """Run one round of at most `steps` steps from `x`, and return the point that it reaches."""
    previous, previous_gradient, streak = x, gradient, 0
    for _ in range(steps):
        least = gradient[x < model.high].min(initial=np.inf)
        if gradient[x > model.low].max(initial=-np.inf) - least < 0.9 * TOLERANCE:
            break
        momentum = streak / (streak + 3)
        ahead = x + momentum * (x - previous)
        slope = gradient + momentum * (gradient - previous_gradient)
        new = model.minimise(ahead, slope)
        new_gradient = gradient + product(new - x)
        too_flat = model.learn(new - ahead, new_gradient - slope)
        streak = 0 if too_flat or dot(new - ahead, new - x) < 0 else streak + 1
        if not too_flat or dot(new - x, gradient + new_gradient) < 0:  # the objective fell
            previous, previous_gradient, x, gradient = x, gradient, new, new_gradient
    return x


class _Curvature:
    """The model of K. Row 0 of `rows` is all ones, to centre the others; Φ follows it."""

    def __init__(self, low: Floats, high: Floats, total: float, phi: Floats):
        self.low, self.high, self.total = low, high, total
        self.sigma, self.shift = 2.0, 0.0
        self.rows = np.ascontiguousarray(np.vstack([np.ones(len(low)), phi]))
        self.diagonal = np.sum(phi**2, axis=0)
        self.free = np.zeros(len(low), bool)
        self.gram = np.zeros((len(self.rows),) * 2)  # of the rows, over the free variables

    def learn(self, step: Floats, response: Floats) -> bool:
        """Correct the model by what K did to a step. Returns whether it was too flat there."""
        phi = self.rows[1:]
        residual = response - combine_rows(dot_rows(phi, step), phi)
        curvature = dot(step, residual)
        large = len(phi) < _RANK and dot(residual, residual) > _LARGE * curvature > 0
        # Rows that were learned on other variables can make a new one outgrow K's diagonal.
        if large and np.max(self.diagonal + residual**2 / curvature) < 1.5:
            self.diagonal += residual**2 / curvature
            self.rows = np.vstack([self.rows, residual / np.sqrt(curvature)])
            self.gram = np.pad(self.gram, (0, 1))
            self.gram[-1] = self.gram[:, -1] = dot_rows(self.rows, self.rows[-1] * self.free)
            return True
        too_flat = curvature > self.sigma * dot(step, step)
        if too_flat:
            self.sigma = max(1.5 * self.sigma, curvature / dot(step, step))
        return too_flat

    def minimise(self, origin: Floats, slope: Floats) -> Floats:
        """The model's feasible minimum, by Newton's method on a multiplier for each row of Φ."""
        phi = self.rows[1:]

        def respond(multipliers: Floats) -> tuple[Floats, float]:
            force = slope + combine_rows(multipliers, phi)
            x, self.shift = _project(
                origin - force / self.sigma, self.low, self.high, self.total, self.shift
            )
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
def _project(
    point: Floats, low: Floats, high: Floats, goal: float, shift: float
) -> tuple[Floats, float]:
    """Find the point nearest to `point` that lies within the bounds and sums to `goal`.

    It is `clip(point - shift, low, high)` for some shift, which is returned too. The search
    starts at the given `shift`, and uses Newton's steps with bisection as a safeguard.
    """
    x, ones = np.empty(len(point)), np.ones(len(point))
    least, most, reach = -np.inf, np.inf, 1.0
    for _ in range(200):
        free = 0
        for i in range(len(x)):
            x[i] = min(max(point[i] - shift, low[i]), high[i])
            free += (low[i] < x[i]) & (x[i] < high[i])
        total = dot(x, ones) - goal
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
    """Bring `gram` to `rows[:, free] @ rows[:, free].T`, and `was_free` to `free`, in place.

    Only the columns that entered or left the free set are added or subtracted.
    """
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
