"""A null made of real DNA: peaks of a factor that does not exist.

A decoy is a JASPAR matrix with its columns shuffled. Its peaks are where a real genome happens to
match it, so every substitution in them is real and owes nothing to the decoy. For power, some peaks
are given an ancestor that is worse at a few positions of the match.
"""

from dataclasses import dataclass

import numpy as np

from clustersel.alignment.stored import open_alignment
from clustersel.formats.motifs import format_meme, read_motifs
from clustersel.scorers.matrix import Matrix, motif_odds, window_odds
from clustersel.sequence.bases import GAP, INSERTION, LETTERS, STATE, UNKNOWN
from clustersel.store.arrays import Store
from clustersel.store.layouts.alignment import Alignment

LENGTH = 300
_LETTERS = np.frombuffer(LETTERS.encode(), np.uint8)


@dataclass(frozen=True)
class Decoy:
    counts: np.ndarray
    noise: float  # the standard deviation, in nats, that is added to each match's score
    open_share: float  # of the genome, in blocks of 2 kb, where peaks may lie
    centred: bool
    seed: int

    @classmethod
    def number(cls, motif_file, number):
        """Decoys take turns at being GC-rich, AT-rich and neither, and at how peaks are called."""
        rng = np.random.default_rng(number)
        low, high = [(0.65, 1), (0, 0.35), (0.35, 0.65), (0.35, 0.65)][number % 4]
        fitting = []
        for counts in read_motifs(motif_file).values():
            shares = counts / counts.sum(axis=1, keepdims=True)
            bits = np.sum(shares * np.log2(4 * shares + 1e-9))
            if 8 <= len(counts) <= 20 and bits >= 11 and low <= shares[:, 1:3].mean() * 2 < high:
                fitting.append(counts)
        counts = rng.permutation(fitting[rng.integers(len(fitting))])
        return cls(counts, rng.choice([0, 1.5]), rng.choice([1, 0.3]), rng.random() < 0.5, number)

    def __str__(self):
        shares = self.counts / self.counts.sum(axis=1, keepdims=True)
        words = ["".join("ACGT"[i] for i in shares.argmax(axis=1)).ljust(20)]
        words += [f"GC {shares[:, 1:3].mean() * 2:.2f}", "noisy" if self.noise else "sharp"]
        words += [
            "open" if self.open_share < 1 else "all ",
            "centred" if self.centred else "off    ",
        ]
        return " ".join(words)


class Genomes:
    """A whole alignment store in memory."""

    def __init__(self, path):
        stored = open_alignment(Store(path))
        self.bases = stored.read(0, stored.positions)
        self.species, self.focal = stored.tree.species, stored.reference
        self.offsets, self.lengths = map(
            stored.store.read, (Alignment.REGION_OFFSET, Alignment.REGION_LENGTH)
        )
        self.chroms = stored.store.read(Alignment.REGION_CHROM)
        self.starts = stored.store.read(Alignment.REGION_START)

    def write(self, folder, decoy, count=2000, planted=0, worse=10):
        """Write peaks.bed, peaks.maf and decoy.meme. Planted peaks are named planted0 and so on."""
        rng, odds = np.random.default_rng(decoy.seed), motif_odds(decoy.counts, 0.0025)
        bed, maf = [], []
        for i, (start, match, minus) in enumerate(self._call_peaks(decoy, count, rng)):
            rows = self.bases[:, start : start + LENGTH].copy()
            name = f"neutral{i}"
            own = odds[::-1, ::-1] if minus else odds
            if planted and self._worsen(rows[:, match - start :], own, 2 + planted % 3, worse, rng):
                planted -= 1
                name = f"planted{planted}"
            region = np.searchsorted(self.offsets, start, "right") - 1
            chrom, at = self.chroms[region], self.starts[region] + start - self.offsets[region]
            bed.append(f"{chrom}\t{at}\t{at + LENGTH}\t{name}\n")
            maf.append(self._block(rows, chrom, at))
        texts = {"peaks.bed": bed, "peaks.maf": maf}
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (texts | {"decoy.meme": format_meme({"decoy": decoy.counts})}).items():
            (folder / name).write_text("".join(text))
        return {"peaks": folder / "peaks.bed", "alignment": folder / "peaks.maf"}

    def write_genome(self, path):
        """The focal species' genome, with N where the store has nothing."""
        ends = self.starts + self.lengths
        with path.open("w") as file:
            for chrom in dict.fromkeys(self.chroms.tolist()):
                letters = np.full(ends[self.chroms == chrom].max(), ord("N"), np.uint8)
                for i in np.flatnonzero(self.chroms == chrom):
                    own = self.bases[self.focal, self.offsets[i] :][: self.lengths[i]]
                    letters[self.starts[i] : ends[i]] = _LETTERS[own & STATE]
                file.write(f">{chrom}\n{letters.tobytes().decode()}\n")
        return path

    def _call_peaks(self, decoy, count, rng):
        """The start, the match and the strand of the best peaks that do not overlap, shuffled."""
        focal = np.minimum(self.bases[self.focal] & STATE, UNKNOWN)
        edges = np.append(self.offsets, len(focal))
        both = window_odds(focal, edges, Matrix(motif_odds(decoy.counts, 0.0025)).strands)
        best = both.max(axis=0)
        best *= np.repeat(rng.random(len(best) // 2000 + 1) < decoy.open_share, 2000)[: len(best)]
        matches = np.flatnonzero(best > 1)
        scores = np.log(best[matches]) + (decoy.noise + 1e-6) * rng.normal(size=len(matches))
        taken, peaks = np.zeros(len(focal), bool), []
        for match in matches[np.argsort(-scores)]:
            start = match - (LENGTH // 2 if decoy.centred else rng.integers(20, LENGTH - 40))
            region = np.searchsorted(edges, match, "right") - 1
            inside = edges[region] <= start and start + LENGTH <= edges[region + 1]
            if inside and not taken[start : start + LENGTH].any():
                taken[start : start + LENGTH] = True
                peaks.append((start, match, both[1, match] > both[0, match]))
                if len(peaks) == count:
                    break
        return [peaks[i] for i in rng.permutation(len(peaks))]

    def _worsen(self, rows, odds, changes, factor, rng):
        """Give the other species a base with `factor` times lower odds, at some positions."""
        states = rows[:, : len(odds)] & STATE
        worse = odds < odds[np.arange(len(odds)), states[self.focal]][:, None] / factor
        positions = np.flatnonzero(worse.any(axis=1) & np.all(states == states[self.focal], axis=0))
        if len(positions) < changes:
            return False
        others = np.arange(len(rows)) != self.focal
        for at in rng.choice(positions, changes, replace=False):
            rows[others, at] ^= states[self.focal, at] ^ np.uint8(
                rng.choice(np.flatnonzero(worse[at]))
            )
        return True

    def _block(self, rows, chrom, at):
        """One MAF block. An insertion of any length comes back as one base."""
        places = np.flatnonzero((rows[:, 1:] & INSERTION).any(axis=0)) + 1
        inserted = np.where(rows[:, places] & INSERTION, 0, GAP)
        states = np.insert(rows & STATE, places, inserted, axis=1)
        lines = ["a\n"]
        for row in sorted(range(len(rows)), key=lambda row: row != self.focal):
            text, size = _LETTERS[states[row]].tobytes().decode(), np.sum(states[row] < GAP)
            if size:
                lines.append(f"s {self.species[row]}.{chrom} {at} {size} + {10**9} {text}\n")
        return "".join(lines) + "\n"
