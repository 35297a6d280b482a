"""Mutation that depends on context."""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Floats, kernel

_C, _G = 1, 2


@dataclass(frozen=True)
class Mutation:
    transition: float = 1.0  # a transition's rate, in units of each transversion's
    cpg: float = 1.0  # the further factor on a transition in a CpG

    def rates(self) -> Floats:
        """Cumulative rates of the changes 1, 2 and 3, outside a CpG and in one. Outside, they sum
        to 1. A change is the XOR of the old and the new base, so 2 is the transition."""
        rates = np.array([[1, self.transition, 1], [1, self.transition * self.cpg, 1]])
        return np.cumsum(rates / rates[0].sum(), axis=1)


UNIFORM = Mutation()
MAMMALIAN = Mutation(transition=4.0, cpg=12.0)


@kernel
def mutate(bases: Bytes, at: int, rates: Floats, draw: float) -> int:
    """The change at a position, or 0, for a draw that is uniform below the highest total rate."""
    before_g = bases[at] == _C and at + 1 < len(bases) and bases[at + 1] == _G
    in_cpg = int(before_g or (bases[at] == _G and at > 0 and bases[at - 1] == _C))
    return (
        int(
            1 + (draw >= rates[in_cpg, 0]) + (draw >= rates[in_cpg, 1]) + (draw >= rates[in_cpg, 2])
        )
        & 3
    )
