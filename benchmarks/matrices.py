"""JASPAR's vertebrate matrices in the fungal promoters, against an earlier commit and two scanners.

The scanners need `pip install MOODS-python lightmotif`. They only find the hits, on the given
strand of each species, at the same thresholds, in two processes.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from measure import DATA, as_of, clustersel, options

from clustersel import ingest
from clustersel.formats.motifs import read_motifs
from clustersel.sequence.bases import decode

JASPAR = DATA / "motifs/JASPAR2024_CORE_vertebrates.jaspar.gz"
FUNGI = DATA / "fungal_promoters/Ztritici.13way.upstream1000.maf.gz"
TREE = DATA / "fungal_promoters/13way.phyloFit.nh"
SMALL = DATA / "mammals/hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz"
SMALL_TREE = DATA / "mammals/18mammals.phyloFit.nh"


def scores_and_thresholds():
    for counts in read_motifs(JASPAR).values():
        scores = np.log(4 * (counts / counts.sum(axis=1, keepdims=True) + 0.0025))
        yield scores, 0.85 * scores.max(axis=1).sum() + 0.15 * scores.min(axis=1).sum()


def moods(text):
    import MOODS.scan

    matrices, thresholds = zip(*scores_and_thresholds(), strict=True)
    scanner = MOODS.scan.Scanner(7)
    scanner.set_motifs(
        [own.T.tolist() for own in matrices], [0.25] * 4, list(map(float, thresholds))
    )
    return sum(
        map(
            sum,
            (map(len, scanner.scan(text[at : at + 10**6])) for at in range(0, len(text), 10**6)),
        )
    )


def lightmotif(text):
    import lightmotif

    striped, hits = lightmotif.stripe(text), 0
    for scores, threshold in scores_and_thresholds():
        matrix = lightmotif.ScoringMatrix(dict(zip("ACGT", scores.T.tolist(), strict=True)))
        hits += len(matrix.calculate(striped).threshold(threshold))
    return hits


def best_time(work, *extra, runs):
    """From the MAF to the report, after a small run that compiles the kernels."""
    scan = partial(
        clustersel, "retention", "--motifs", JASPAR, "--no-progress", output=work / "jaspar"
    )
    scan(SMALL, "--tree", SMALL_TREE)
    return min(scan(FUNGI, "--tree", TREE, *extra) for _ in range(runs))


if __name__ == "__main__":
    given = options(__doc__, commit="55ef0af", scanners=1)
    with as_of(given.commit, given.work):
        then = best_time(given.work, runs=1)
    print(f"{given.commit}: {then}")
    for extra in ([], ["--no-occurrences"]):
        now = best_time(given.work, *extra, runs=2)
        print(f"now {extra}: {now}, {then.seconds / now.seconds:.1f} times as fast")
    rows = ingest(FUNGI, tree=TREE, output=given.work / "fungi")["bases"].values
    texts = [decode(row).translate(str.maketrans("", "", "-.")) for row in rows]
    for scanner in (lightmotif, moods) * given.scanners:
        with ProcessPoolExecutor(2) as pool:
            began, hits = time.perf_counter(), sum(pool.map(scanner, texts))
        print(f"{scanner.__name__}: {time.perf_counter() - began:.1f} s for {hits:,} hits")
