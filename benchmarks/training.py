"""Training, scoring and weights against gkmsvm-lite, whole process, on the published human model.

The peer is not a dependency: `pip install gkmsvm-lite` anywhere, and give its command as --peer.
"""

import numpy as np
from measure import DATA, clustersel, options, process, write_once

from clustersel.formats.fasta import fasta_records, format_fasta
from clustersel.scorers.gkm.files import read_model
from clustersel.sequence.bases import encode
from clustersel.sequence.sequences import Sequences

MODEL = DATA / "liu2020/human/CEBPA.model.txt.gz"


def fasta(sequences):
    names = [f"s{i}" for i in range(len(sequences))]
    return format_fasta(Sequences(names, sequences.bases, sequences.offsets))


def support_vectors(sign):
    model = read_model(MODEL)
    return fasta(model.support.take(np.flatnonzero(sign * model.coefficients > 0)))


def genomic(count, positive, length=140):
    """Pieces of chr22, repeats and all. A positive holds a motif with a fifth of it mutated."""
    rng = np.random.default_rng(positive)
    genome = next(fasta_records(DATA / "chr22/hg19.chr22.from_maf.fa.gz"))[1] & 7
    genome = genome[genome < 4]
    pieces = genome[: len(genome) // length * length].reshape(-1, length)[positive::2]
    rows = pieces[rng.permutation(len(pieces))[:count]]
    if positive:
        noise = rng.integers(4, size=(count, 14), dtype=np.uint8) * (rng.random((count, 14)) < 0.27)
        rows[:, 60:74] = encode("CCGCGAGGTGGCAG") ^ noise
    return fasta(Sequences.join([""] * count, list(rows)))


def compare(name, ours, theirs):
    speed, memory = theirs.seconds / ours.seconds, ours.gigabytes / theirs.gigabytes
    print(
        f"{name}: {ours}; peer {theirs}; {speed:.1f} times as fast, in {memory:.2f} of the memory"
    )


if __name__ == "__main__":
    given = options(__doc__, peer="gkmsvm")
    work, store = given.work, given.work / "model"

    def train(positives, negatives):
        files = "--positives", positives, "--negatives", negatives
        return clustersel("train", *files, "--no-progress", output=store)

    costs = []
    for count in (7_500, 7_500, 75_000):  # the first compiles the kernels
        pair = (write_once(work / f"genomic{count}_{p}.fa", genomic, count, p) for p in (1, 0))
        costs.append(train(*pair))
    print(f"15,000 sequences: {costs[1]}; 150,000: {costs[2]}")
    print(f"  {costs[2].seconds / costs[1].seconds:.1f} times the time")

    positives, negatives = (write_once(work / f"sv{s}.fa", support_vectors, s) for s in (1, -1))
    settings = "-t", 4, "-l", 10, "-k", 7, "-d", 3, "--variable-length"
    files = "-p", positives, "-n", negatives, "-o", work / "peer.model.txt"
    compare("train", train(positives, negatives), process(given.peer, "train", *settings, *files))

    model, table = work / "peer.model.txt", work / "weights.tsv"
    scoring = "predict", "-m", model, "-i", positives, "-o", work / "peer.tsv", "--variable-length"
    clustersel("weights", model, output=table)
    compare(
        "score", clustersel("score", positives, "--model", model), process(given.peer, *scoring)
    )
    peer = process(given.peer, "to-deltasvm", "-m", model, "-o", work / "peer.tsv")
    compare("weights", clustersel("weights", model, output=table), peer)
