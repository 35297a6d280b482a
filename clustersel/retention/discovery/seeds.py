"""The words from which discovery starts: spaced words from the track, and the scan's best k-mers.

A spaced word is two short runs of bases with a gap between them, as in Kellis et al. (2003), Nature
423:241.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustersel.jit import Floats, Ints, kernel
from clustersel.retention.calibrated.evidence import Trials, has_trials
from clustersel.retention.calibrated.partitions import DISCOVERY
from clustersel.retention.calibrated.scan import Scan
from clustersel.retention.discovery.track import EXPECTED, SAVED, Track, read_track
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.kmers import kmer_names, reverse_complements
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames

LEAST_Z = 3.0  # of a seed
MOST_SEEDS = 2000  # of each kind

_WIDE_GAP = 2  # from which on so few words are motifs that their spread shows the noise
_MOST_GAP = 14
_LARGE = 1 << 25  # positions; in more, a word of six bases has too many chance copies to stand out
_MODEL_ERRORS = np.geomspace(0.01, 0.3, 15)  # among which one is chosen

Shape = tuple[int, int]  # of a spaced word: the bases in each run, and the gap


@dataclass(frozen=True)
class Noise:
    """How much the changes that a neutral motif saves vary by chance."""

    dispersion: float  # their variance over that of a Poisson count, since neighbours go together
    model_error: float  # as a share of the expected changes, which no number of copies averages out

    @classmethod
    def fit(cls, dispersion: float, sums: Floats) -> "Noise":
        """Take the least error with which the central 90% of words' z are no wider than a
        normal's."""
        saved, expected = sums[sums[:, EXPECTED] > 0].T
        for noise in (cls(dispersion, error) for error in _MODEL_ERRORS.tolist()):
            if not len(saved) or np.ptp(np.quantile(noise.z(saved, expected), [0.05, 0.95])) < 3.29:
                break
        return noise

    def z(self, saved: Floats, expected: Floats) -> Floats:
        variance = self.dispersion * expected + (self.model_error * expected) ** 2
        return np.asarray(saved / np.sqrt(variance + 1e-9))


def shapes_for(positions: int) -> list[Shape]:
    """The shapes of the spaced words in an alignment of this size. The first is the 8-mer."""
    run = 4 if positions > _LARGE else 3
    return list(dict.fromkeys([(4, 0), *((run, gap) for gap in range(_MOST_GAP + 1))]))


def sum_spaced_words(path: Path, tracks: Sequence[Path], shapes: Sequence[Shape]) -> Written:
    """Sum the evidence of every spaced word over some parts' tracks."""
    sums = [np.zeros((4 ** (2 * run), 2)) for run, _ in shapes]
    squares = 0.0
    for track in map(read_track, tracks):
        for run in {run for run, _ in shapes}:
            codes, evidence = _runs(track, run)
            for (own, gap), table in zip(shapes, sums, strict=True):
                if own == run:
                    _add_pairs(codes, evidence, run, gap, table)
            if run == 4:
                squares += _squares(codes, evidence)
    return write_frames(
        path, {str(x): y for x, y in zip(shapes, sums, strict=True)}, squares=squares
    )


def spaced_seeds(
    paths: Sequence[Path], shapes: Sequence[Shape], both_strands: bool
) -> tuple[dict[str, float], Noise]:
    """The best spaced words, in IUPAC letters with their z, from the files of
    `sum_spaced_words`."""
    files, seeds = list(map(Frames, paths)), dict[str, float]()
    sums = {shape: np.sum([file[str(shape)] for file in files], axis=0) for shape in shapes}
    squares = sum(file.facts["squares"] for file in files)
    dispersion = max(squares / (sums[4, 0][:, EXPECTED].sum() + 1e-9), 1.0)
    noise = Noise.fit(
        dispersion, np.concatenate([sums[shape] for shape in shapes if shape[1] >= _WIDE_GAP])
    )
    for (run, gap), table in sums.items():
        codes, others = np.arange(len(table)), reverse_complements(2 * run)
        if both_strands:
            table = (table + table[others] * (others != codes)[:, None]) * (codes <= others)[
                :, None
            ]
        z = noise.z(table[:, SAVED], table[:, EXPECTED])
        best = np.flatnonzero(z > LEAST_Z)
        for word, own in zip(kmer_names(best, 2 * run), z[best].tolist(), strict=True):
            seeds[word[:run] + "N" * gap + word[run:]] = own
    return _best(seeds), noise


def kmer_seeds(scan: Scan) -> dict[str, float]:
    """The k-mers of a scan that stand out in the discovery fold, with their z."""
    baseline, kmers, seeds = scan.baseline(), scan.catalogue, dict[str, float]()
    least, distinct = max(LEAST_Z, np.sqrt(2 * np.log(kmers.size)) - 1), kmers.distinct()
    for block in scan.blocks:
        totals, codes = scan.totals(0, block, [DISCOVERY]), np.arange(block.start, block.stop)
        z = Trials.of_known(totals, scan.features(codes), baseline).z(baseline.tau)
        codes = codes[has_trials(totals)]
        best = (z > least) & (distinct[codes] == codes)
        seeds.update(zip(kmers.names(codes[best]), z[best].tolist(), strict=True))
    return _best(seeds)


def _best(seeds: dict[str, float]) -> dict[str, float]:
    return dict(sorted(seeds.items(), key=lambda seed: -seed[1])[:MOST_SEEDS])


@kernel
def _runs(track: Track, run: int) -> tuple[Ints, Floats]:
    """The code of the run of bases that starts at each position, and its summed evidence.

    A run with an unknown base has the code −1.
    """
    n = max(len(track.bases) - run + 1, 0)
    codes, evidence = np.zeros(n, np.int16), np.zeros((n, 2), np.float32)
    sums, terms = evidence.reshape(2 * n), track.evidence.reshape(2 * len(track.bases))
    for offset in range(run):
        bases, later = track.bases[offset:], terms[2 * offset :]
        for at in range(n):
            codes[at] = (
                -1 if (codes[at] < 0) | (bases[at] >= UNKNOWN) else 4 * codes[at] + bases[at]
            )
        for at in range(2 * n):
            sums[at] += later[at]
    return codes, evidence


@kernel
def _add_pairs(codes: Ints, evidence: Floats, run: int, gap: int, sums: Floats) -> None:
    """Add the evidence of each two runs that lie `gap` apart to their word's row of `sums`."""
    right, later = codes[run + gap :], evidence[run + gap :]
    for at in range(len(right)):
        if codes[at] | right[at] >= 0:
            word = np.uint32(codes[at] << 2 * run | right[at])
            sums[word, SAVED] += evidence[at, SAVED] + later[at, SAVED]
            sums[word, EXPECTED] += evidence[at, EXPECTED] + later[at, EXPECTED]


@kernel
def _squares(codes: Ints, evidence: Floats) -> float:
    """The sum of the squares of the changes that each 8-mer saves, from its two runs of four."""
    total = 0.0
    for at in range(len(codes) - 4):
        if codes[at] | codes[at + 4] >= 0:
            total += (evidence[at, SAVED] + evidence[at + 4, SAVED]) ** 2
    return total
