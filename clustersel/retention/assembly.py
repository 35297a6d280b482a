"""From the best k-mers to a few motifs. They are chosen on half the regions and tested on the rest.

The best k-mer that is left seeds a motif. Others that overlap it in all but a base extend it into
a block. The seed then admits further bases, one at a time, while its evidence rises.
"""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np

from clustersel.engine.run import Run
from clustersel.formats.motifs import format_meme
from clustersel.formats.table import format_table
from clustersel.jit import Floats, Ints
from clustersel.retention import evidence
from clustersel.retention.calibrated import DISCOVERY, HELD_OUT, Scan, find_copies, run_scan
from clustersel.retention.catalogue import Composites, Kmers
from clustersel.retention.losses import HAZARD
from clustersel.sequence.kmers import kmer_bases, kmer_names
from clustersel.sequence.patterns import IUPAC, Pattern
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Assembled, variables

MOST_KMERS = 500
MOST_MOTIFS = 20
MOST_WORDS = 16  # in one motif
LEAST_Z = 3.0  # of a k-mer in the discovery half
LEAST_GAIN = 0.3  # in z, for a further base

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class _Evidence:
    """Every k-mer's retention in the discovery half, in a form that adds up over a set of them."""

    saved: Floats  # expected losses less observed ones
    variance: Floats
    expected: Floats

    def share_saved(self, codes: Ints) -> float:
        return float(self.saved[codes].sum() / (self.expected[codes].sum() + 1e-9))

    def z(self, codes: Ints) -> float:
        return float(self.saved[codes].sum() / np.sqrt(self.variance[codes].sum() + 1e-9))


def assemble(run: Run, scan: Scan, kmers: Kmers, results: Store, seed: int) -> None:
    work = Store(run.work / "assembly")
    run.step("assemble", partial(_discover, run, scan, kmers, results))
    strings = results.read(Assembled.MOTIF).tolist()
    tested = None
    if strings:
        motifs = [Pattern.of_iupac(letters, letters) for letters in strings]
        catalogue = Composites.with_decoys(motifs, kmers.both_strands, seed)
        tested = Scan(scan.history, catalogue, scan.counted, work, work, "-held-out", (HELD_OUT,))
        find_copies(run, tested)
        run_scan(run, tested)
    run.step("assembled", partial(_publish, run, tested, results))


def _discover(run: Run, scan: Scan, kmers: Kmers, results: Store) -> Written:
    baseline, columns = scan.baseline(), np.zeros((3, kmers.size), np.float32)
    for block in scan.blocks:
        totals = scan.totals(block, slice(DISCOVERY, DISCOVERY + 1))
        known = np.flatnonzero(totals[:, HAZARD] > 0)
        features = kmers.features(block.start + known)
        trials = evidence.Trials.of(totals[known]).centred(features, baseline)
        variance = trials.expected * np.exp(-trials.hazard) * trials.dispersion(baseline.tau)
        columns[:, block.start + known] = trials.expected - trials.losses, variance, trials.expected
    found = _Evidence(*columns)
    z = found.saved / np.sqrt(found.variance + 1e-9)
    best = np.flatnonzero(z > max(LEAST_Z, np.sqrt(2 * np.log(kmers.size)) - 1))
    lower_bound = (found.saved[best] - 2 * np.sqrt(found.variance[best])) / found.expected[best]
    best = best[np.argsort(-lower_bound, kind="stable")[:MOST_KMERS]]

    left = dict(zip(kmer_names(best, kmers.k), best.tolist(), strict=True))
    rows: list[tuple[str, str, str, int]] = []
    matrices: dict[str, Floats] = {}
    while left and len(rows) < MOST_MOTIFS:
        seed_name, seed_code = next(iter(left.items()))
        block_text, words = _extend(seed_name, list(left)), _grow(seed_code, kmers.k, found)
        bases, family = kmer_bases(words, kmers.k), [block_text, *kmer_names(words, kmers.k)]
        weights = np.maximum(found.saved[words], 1e-3)
        matrix = np.array([np.bincount(column, weights, 4) for column in bases.T], float)
        letters = "".join(IUPAC[mask] for mask in (matrix > 0) @ [1, 2, 4, 8])
        members = [name for name in left if any(_resembles(name, text) for text in family)]
        left = {name: code for name, code in left.items() if name not in members}
        rows.append((letters, block_text, seed_name, len(members)))
        matrices[letters] = matrix
    described = (Assembled.MOTIF, Assembled.BLOCK, Assembled.SEED, Assembled.KMERS)
    written = results.put({v: [row[i] for row in rows] for i, v in enumerate(described)})
    return written + run.publish("assembled.meme", format_meme(matrices))


def _extend(seed: str, others: list[str]) -> str:
    """Each step takes the best unused k-mer that adds one base at either end."""
    block, unused = seed, [name for name in others if name != seed]
    while fitting := [n for n in unused if block.endswith(n[:-1]) or block.startswith(n[1:])]:
        name = fitting[0]
        block = block + name[-1] if block.endswith(name[:-1]) else name[0] + block
        unused.remove(name)
    return block


def _grow(seed: int, k: int, found: _Evidence) -> Ints:
    """The words of the motif."""
    words = np.array([seed])
    while True:
        options = (
            np.union1d(words, words & ~(3 << 2 * shift) | base << 2 * shift)
            for shift, base in itertools.product(range(k), range(4))
        )
        least = found.share_saved(words) / 2  # the new words must be retained too
        fitting = [
            wider
            for wider in options
            if len(words) < len(wider) <= MOST_WORDS
            and found.share_saved(np.setdiff1d(wider, words)) >= least
        ]
        best = max(fitting, key=found.z, default=words)
        if found.z(best) < found.z(words) + LEAST_GAIN:
            return words
        words = best


def _resembles(kmer: str, text: str) -> bool:
    """On either strand, at some offset, 70% of its bases match."""
    k = len(kmer)
    padded = "-" * k + text + "-" * k
    return any(
        sum(map(str.__eq__, strand, padded[at : at + k])) >= max(0.7 * k, min(k, 5))
        for strand in (kmer, kmer.translate(_COMPLEMENT)[::-1])
        for at in range(len(text) + k)
    )


def _publish(run: Run, tested: Scan | None, results: Store) -> Written:
    found = tested.estimates() if tested else {}
    measured = {v: v.name.removeprefix("assembled_") for v in variables(Assembled)[4:]}
    written = results.put({v: found.get(name, []) for v, name in measured.items()})
    table = results.table(variables(Assembled), "assembled_")
    return written + run.publish("assembled.tsv", format_table(table))
