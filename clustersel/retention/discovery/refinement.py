"""Refining a seed into a motif and its matrix, one position at a time.

Each step makes the change that raises the motif's evidence most: it widens or narrows a position,
adds one in a gap or a flank, or drops one. A position must earn its place, and one that lies far
from the others must earn more, since there are more such places to try.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersel.jit import Bytes, Floats
from clustersel.retention.discovery.sample import WEIGHTS, Sample
from clustersel.retention.discovery.seeds import Noise
from clustersel.retention.discovery.track import EXPECTED, SAVED
from clustersel.sequence.patterns import ANY_BASE, bases_in, bits_of

LEAST_POSITIONS, MOST_WIDTH = 5, 24

# The constants of discovery were chosen on the yeast genome and on planted motifs.
_FLANK = 8  # positions on each side that a step may reach
# The prices, in units of log-likelihood.
_PRICE_OF_A_POSITION, _PRICE_OF_A_STEP = 3.0, 0.5
_PRICE_OF_A_GAP = 2.5  # times the log of the distance that it spans
_SPECIFIC = 12  # bits, with which a word's copies are seldom another motif's
_UNIQUE = 20  # bits, with which they are never
_RETAINED_Z = 3.0

_BASES = bases_in(np.arange(16))


@dataclass(frozen=True)
class Motif:
    """A motif with the evidence of its copies and of their neighbours."""

    masks: Bytes
    sums: Floats  # as `Sample.tally` gives them, with _FLANK more positions on each side
    noise: Noise

    @classmethod
    def weigh(cls, masks: Bytes, sample: Sample, noise: Noise, whole: bool = True) -> "Motif":
        """Look a motif up in the sample. Unless the look is `whole`, only `z` may be used."""
        return cls(masks, sample.tally(_with_flanks(masks), whole), noise)

    @cached_property
    def evidence(self) -> Floats:
        """The saved and the expected changes of its copies."""
        return np.asarray(self._after_a_step[:, _FLANK, self.masks[0]])

    @property
    def z(self) -> float:
        return float(self.noise.z(*self.evidence))

    @property
    def merit(self) -> float:
        """Its z² ÷ 2, which is about a log-likelihood ratio, less the price of its positions."""
        return max(self.z, 0) ** 2 / 2 - _price(self.masks)

    def price_of_a_step(self, expected_in_a_column: float) -> float:
        """The merit that a step must gain. Where some copies save much and others nothing, some
        subset of them always looks better by chance, so the price rises with that variance."""
        share = np.clip(self.evidence[SAVED] / (self.evidence[EXPECTED] + 1e-9), 0, 1)
        in_a_copy = expected_in_a_column * WEIGHTS[self.masks].sum()
        return float(_PRICE_OF_A_STEP + share * (1 - share) * in_a_copy / self.noise.dispersion)

    @property
    def matrix(self) -> Floats:
        """The share of each base among the retained copies, with shape (position, base).

        A base's weight is the changes that are saved in the copies and neighbours that have it.
        That of a base outside the motif is lowered by its standard error, so chance gives none.
        """
        saved, expected = np.moveaxis(self.sums[_FLANK:-_FLANK, :, 0], -1, 0)
        allowed = bases_in(self.masks)
        weights = np.maximum(saved - (1 - allowed) * np.sqrt(self.noise.dispersion * expected), 0)
        weights += 0.01 * allowed * (weights.sum(axis=1, keepdims=True) + 1e-9)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def variants(self) -> list[Bytes]:
        """The words one base away that are this motif too: retained, and too specific to be
        another."""
        bits, rest = bits_of(self.masks), self.sums[_FLANK:-_FLANK, :, 0]
        retained = self.noise.z(rest[..., SAVED], rest[..., EXPECTED]) > _RETAINED_Z
        left = (bits.sum() - bits)[:, None]
        found = (retained & (left >= _SPECIFIC) | (left >= _UNIQUE)) & (_BASES[self.masks] == 0)
        return [_changed(self.masks, position, 1 << base) for position, base in np.argwhere(found)]

    def best_step(self, price: float) -> Bytes | None:
        """The motif that differs at one position and promises the most merit, if that is a gain."""
        masks, merits = (
            _with_flanks(self.masks),
            np.maximum(self.noise.z(*self._after_a_step), 0) ** 2 / 2,
        )
        for position in range(len(masks)):
            merits[position, :ANY_BASE] -= _price(_changed(masks, position, 1))
            merits[position, ANY_BASE] -= _price(_changed(masks, position, ANY_BASE))
        merits[:, 0] = -np.inf
        position, mask = divmod(int(np.argmax(merits)), 16)
        if merits[position, mask] <= self.merit + price:
            return None
        asked = np.flatnonzero((masks := _changed(masks, position, mask)) != ANY_BASE)
        return masks[asked[0] : asked[-1] + 1]

    @cached_property
    def _after_a_step(self) -> Floats:
        """The evidence with another mask at one position, with shape (2, position, mask)."""
        pooled = np.sum(_BASES[:, :, None, None] * self.sums[:, None], axis=2)
        return np.asarray(np.moveaxis(pooled[:, :, 0] + WEIGHTS[:, None] * pooled[:, :, 1], -1, 0))


def refine(masks: Bytes, sample: Sample, noise: Noise) -> Motif:
    """Take steps from a seed for as long as they raise its merit."""
    motif = Motif.weigh(masks, sample, noise)
    while (step := motif.best_step(motif.price_of_a_step(sample.expected_in_a_column))) is not None:
        if (other := Motif.weigh(step, sample, noise)).merit <= motif.merit:
            break
        motif = other
    return motif


def _price(masks: Bytes) -> float:
    """The price of a motif's positions and gaps. It is infinite for too few, or too wide a
    motif."""
    asked = np.flatnonzero(masks != ANY_BASE)
    if len(asked) < LEAST_POSITIONS or asked[-1] - asked[0] >= MOST_WIDTH:
        return np.inf
    return float(_PRICE_OF_A_POSITION * len(asked) + _PRICE_OF_A_GAP * np.log(np.diff(asked)).sum())


def _with_flanks(masks: Bytes) -> Bytes:
    return np.pad(masks, _FLANK, constant_values=ANY_BASE)


def _changed(masks: Bytes, position: int, mask: int) -> Bytes:
    other = masks.copy()
    other[position] = mask
    return other
