"""Mutation that depends on context."""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Floats, kernel

_C, _G = 1, 2


@dataclass(frozen=True)
class Mutation:
    """A model of mutation, with a bias toward transitions and faster transitions in a CpG."""

    transition: float = 1.0  # a transition's rate, in units of each transversion's
    cpg: float = 1.0  # the further factor on a transition in a CpG

    def rates(self) -> Floats:
        """The cumulative rates of the changes 1, 2 and 3, with shape (2, 3).

        Row 0 is outside a CpG, where the rates sum to 1, and row 1 is in one. A change is the
        XOR of the old and the new base, so 2 is the transition.
        """
        rates = np.array([[1, self.transition, 1], [1, self.transition * self.cpg, 1]])
        return np.cumsum(rates / rates[0].sum(), axis=1)


UNIFORM = Mutation()
MAMMALIAN = Mutation(transition=4.0, cpg=12.0)


@kernel
def mutate(bases: Bytes, at: int, rates: Floats, draw: float) -> int:
    """Choose the change at position `at`, or 0 for none. `bases` is left as it is.

    `rates` comes from `Mutation.rates`, and `draw` must be uniform from 0 to the largest of
    them.
    """
    before_g = bases[at] == _C and at + 1 < len(bases) and bases[at + 1] == _G
    in_cpg = int(before_g or (bases[at] == _G and at > 0 and bases[at - 1] == _C))
    return (
        int(
            1 + (draw >= rates[in_cpg, 0]) + (draw >= rates[in_cpg, 1]) + (draw >= rates[in_cpg, 2])
        )
        & 3
    )
