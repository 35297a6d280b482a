"""Binding sites that evolve forward in time in a trio, where fixation depends on affinity.

Each site has one place for the motif, and its affinity is the matrix's log-odds there. A mutation
that changes the scaled fitness by S is fixed S ÷ (1 − e^(−S)) times as often as a neutral one.
"""

from dataclasses import dataclass

import numpy as np

from clustersel.formats.motifs import format_meme
from clustersel.scorers.matrix import motif_odds
from clustersel.sequence.bases import decode, encode

CONSENSUS = encode("TGCAATCAGT")
COUNTS = np.where(
    CONSENSUS[:, None] == np.arange(4), 1, np.random.default_rng(0).uniform(0.01, 0.15, (10, 4))
)
SCORES = np.log(motif_odds(COUNTS, 0.0025))
SCORES -= SCORES.max(axis=1, keepdims=True)  # so the consensus has the affinity 0
LENGTH, PLACE = 200, slice(95, 105)
MUTATION = np.array([0, 1, 4, 1]) / 6  # by the XOR of the two bases


def neutral(affinity):
    return 0 * affinity


def stabilising(optimum, strength=1.0):
    return lambda affinity: -strength * (affinity - optimum) ** 2


def saturating(affinity):
    """Binding that is strong enough is all that counts."""
    return -20 / (1 + np.exp(affinity + 6))


@dataclass(frozen=True)
class Scenario:
    fitness: object  # of an affinity, on every branch
    divergence: float = 0.01  # the neutral substitutions for each base on the focal branch
    adaptive: int = 0  # the first sites; they start 2 to 4 steps away, and climb on that branch
    count: int = 2000
    burn_in: float = 1.0  # time under `fitness` before the root; with 0, the root has the consensus
    seed: int = 0


def affinity(motifs):
    return SCORES[np.arange(len(SCORES)), motifs].sum(axis=-1)


def evolve(sites, time, fitness, rng):
    """The descendants of `sites` after `time`, by Gillespie's algorithm."""
    sites = sites.copy()
    motifs = sites[:, PLACE].copy()
    for _ in range(20):
        sites ^= rng.choice(4, sites.shape, p=[1 - time / 20, *MUTATION[1:] * time / 20]).astype(
            "u1"
        )
    left, active, columns = (
        np.full(len(sites), float(time)),
        np.arange(len(sites)),
        np.arange(len(SCORES)),
    )
    while len(active):
        own = motifs[active]
        gains = (
            SCORES[columns[:, None], own[:, :, None] ^ np.arange(4)]
            - SCORES[columns, own][:, :, None]
        )
        before = affinity(own)[:, None, None]
        s = np.maximum(fitness(before + gains) - fitness(before), -500) + 1e-9
        rates = np.cumsum((MUTATION * s / -np.expm1(-s)).reshape(len(own), -1), axis=1)
        left[active] -= rng.exponential(1 / rates[:, -1])
        events = np.sum(rates < rng.random((len(own), 1)) * rates[:, -1:], axis=1)
        happens = left[active] > 0
        active, events = active[happens], events[happens]
        motifs[active, events // 4] ^= (events % 4).astype("u1")
    sites[:, PLACE] = motifs
    return sites


def simulate_trio(scenario):
    """The sequences of the focal species, its sister, the outgroup and the first two's ancestor."""
    rng, fitness, t = np.random.default_rng(scenario.seed), scenario.fitness, scenario.divergence
    root = rng.integers(4, size=(scenario.count, LENGTH), dtype=np.uint8)
    root[:, PLACE] = CONSENSUS
    root = evolve(root, scenario.burn_in, fitness, rng)
    climbing = slice(scenario.adaptive)
    for site in root[climbing]:
        site[PLACE] = CONSENSUS
        steps = rng.choice(len(SCORES), rng.integers(2, 5), replace=False)
        site[PLACE.start + steps] ^= rng.integers(1, 4, len(steps), dtype=np.uint8)

    def descend(sites, time, climbers_fitness=neutral):
        first = evolve(sites[climbing], time, climbers_fitness, rng)
        return np.vstack([first, evolve(sites[scenario.adaptive :], time, fitness, rng)])

    ancestor = descend(root, t / 2)
    focal = descend(ancestor, t, lambda affinity: 10 / t * affinity)
    return focal, descend(ancestor, t), descend(root, 1.5 * t), ancestor


def write_trio(folder, focal, sister, outgroup, _ancestor=None):
    """Write the sites as a genome, peaks and an alignment. Returns `run_selection`'s arguments."""
    folder.mkdir(parents=True, exist_ok=True)
    spaced = np.random.default_rng(0).integers(4, size=(len(focal), 4 * LENGTH), dtype=np.uint8)
    spaced[:, :LENGTH] = focal
    starts, rows = (
        range(0, spaced.size, 4 * LENGTH),
        {"focal": focal, "sister": sister, "outgroup": outgroup},
    )
    texts = {
        "genome": [f">1\n{decode(spaced.ravel())}\n"],
        "peaks": (f"1\t{at}\t{at + LENGTH}\n" for at in starts),
        "alignment": (
            "a\n"
            + "".join(
                f"s {name}.1 {at} {LENGTH} + {spaced.size} {decode(own[i])}\n"
                for name, own in rows.items()
            )
            for i, at in enumerate(starts)
        ),
        "motif": format_meme({"truth": COUNTS}),
    }
    for name, text in texts.items():
        (folder / name).write_text("".join(text))
    return {name: folder / name for name in texts} | {name: name for name in rows}
