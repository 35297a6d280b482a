"""From the best k-mers to a few motifs. They are chosen on half the regions and tested on the rest.

The best k-mer that is left seeds a motif. Others that overlap it in all but a base extend it into
a block. The seed then admits further bases, one at a time, while its evidence rises.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustersel.engine.publish import publish
from clustersel.formats.motifs import format_meme
from clustersel.formats.table import format_table
from clustersel.jit import Floats, Ints
from clustersel.retention.calibrated import evidence
from clustersel.retention.calibrated.losses import HAZARD
from clustersel.retention.calibrated.scan import DISCOVERY, Scan
from clustersel.retention.catalogue import Composites, Kmers
from clustersel.retention.estimates import read_estimates
from clustersel.retention.study import Study
from clustersel.sequence.kmers import kmer_bases, kmer_names
from clustersel.sequence.patterns import IUPAC, Pattern
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames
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
        """The share of these k-mers' expected losses that did not happen."""
        return float(self.saved[codes].sum() / (self.expected[codes].sum() + 1e-9))

    def z(self, codes: Ints) -> float:
        """The z-score of these k-mers' retention, taken together."""
        return float(self.saved[codes].sum() / np.sqrt(self.variance[codes].sum() + 1e-9))


def scan_of_assembled(study: Study) -> Scan | None:
    """The scan that tests the assembled motifs on the held-out regions, if there are any."""
    strings = [row["motif"] for row in _assembled(study)]
    return Scan(study, _catalogue_of(study, strings), "-held-out") if strings else None


def typical_catalogue(study: Study) -> Composites:
    """A stand-in for the assembled motifs' catalogue, to forecast a run before they are known."""
    return _catalogue_of(study, ["A" * study.settings.k])


def _catalogue_of(study: Study, strings: list[str]) -> Composites:
    motifs = [Pattern.of_iupac(letters, letters) for letters in strings]
    return Composites.with_decoys(motifs, study.settings.both_strands, study.settings.seed)


def _assembled(study: Study) -> list[dict[str, Any]]:
    return list(Frames(study.work("assemble", "motifs")).facts["rows"])


def discover(scan: Scan, kmers: Kmers) -> Written:
    """Assemble motifs from the discovery half of a scan of k-mers, and write assembled.meme."""
    baseline, columns = scan.baseline(), np.zeros((3, kmers.size), np.float32)
    for block in scan.blocks:
        totals = scan.totals(0, block, [DISCOVERY])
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
    rows: list[dict[str, Any]] = []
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
        rows.append(
            {"motif": letters, "block": block_text, "seed": seed_name, "kmers": len(members)}
        )
        matrices[letters] = matrix
    written = write_frames(scan.study.work("assemble", "motifs"), {}, rows=rows)
    return [*written, publish(scan.study.settings.output, "assembled.meme", format_meme(matrices))]


def _extend(seed: str, others: list[str]) -> str:
    """Extend the seed into a block, by the best unused k-mer that adds a base at either end.

    This is repeated until none fits. `others` must be sorted with the best first.
    """
    block, unused = seed, [name for name in others if name != seed]
    while fitting := [n for n in unused if block.endswith(n[:-1]) or block.startswith(n[1:])]:
        name = fitting[0]
        block = block + name[-1] if block.endswith(name[:-1]) else name[0] + block
        unused.remove(name)
    return block


def _grow(seed: int, k: int, found: _Evidence) -> Ints:
    """Widen the seed k-mer into a motif, and return the codes of the motif's words.

    Each step allows one more base at one position, choosing the one that raises z most. It stops
    when z would rise by less than LEAST_GAIN.
    """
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
    """Whether 70% of the k-mer's bases match `text`, at some offset on either strand.

    At least 5 bases must match, or all of a shorter k-mer's.
    """
    k = len(kmer)
    padded = "-" * k + text + "-" * k
    return any(
        sum(map(str.__eq__, strand, padded[at : at + k])) >= max(0.7 * k, min(k, 5))
        for strand in (kmer, kmer.translate(_COMPLEMENT)[::-1])
        for at in range(len(text) + k)
    )


def publish_assembled(study: Study) -> Written:
    """Write the assembled motifs and their tests into results.zarr and assembled.tsv."""
    rows, fitted = _assembled(study), study.work("fit-held-out", "")

    def column(name: str) -> Any:
        if not rows or name in rows[0]:
            return [row[name] for row in rows]
        if name == "q":
            return evidence.q_values(column("p"), np.arange(len(rows)))
        return read_estimates(fitted, name, len(rows))

    headings = {
        variable.name.removeprefix("assembled_"): variable for variable in variables(Assembled)
    }
    table: dict[str, Any] = {
        name: np.array(column(name), object if variable.dtype is str else variable.dtype)
        for name, variable in headings.items()
    }
    written = study.results.put({headings[name]: values for name, values in table.items()})
    return [*written, publish(study.settings.output, "assembled.tsv", format_table(table))]
