"""The selection test on one core, against a plain Python loop that mutates and rescores."""

import random
import time

import numpy as np
from measure import DATA, clustersel, options, task_seconds, write_once

from clustersel.formats.fasta import format_fasta, read_fasta
from clustersel.gkm.files import read_model
from clustersel.sequence.bases import decode
from clustersel.sequence.kmers import kmer_names
from clustersel.sequence.sequences import Sequences

HUMAN = DATA / "liu2020/human"
MODEL = HUMAN / "CEBPA.model.txt.gz"


def plain_loop(ancestor, n_substitutions, weights, draws):
    sums = []
    for _ in range(draws):
        letters = list(ancestor)
        for position in random.sample(range(len(letters)), n_substitutions):
            letters[position] = random.choice("ACGT".replace(letters[position], ""))
        text = "".join(letters)
        sums.append(sum(weights[text[i : i + 10]] for i in range(len(text) - 9)))
    return sums


def plain_seconds_per_draw(ancestors, derived):
    weights = dict(
        zip(kmer_names(np.arange(4**10), 10), read_model(MODEL).weights().tolist(), strict=True)
    )
    sites = random.Random(0).sample(range(len(ancestors)), 20)
    began = time.perf_counter()
    for i in sites:
        plain_loop(decode(ancestors[i]), int(np.sum(ancestors[i] != derived[i])), weights, 10_000)
    return (time.perf_counter() - began) / (10_000 * len(sites))


def repeated(sites, times):
    copies = sites.take(list(range(len(sites))) * times)
    return format_fasta(
        Sequences([f"s{i}" for i in range(len(copies))], copies.bases, copies.offsets)
    )


if __name__ == "__main__":
    given = options(__doc__, copies=10)
    pair = {kind: read_fasta(HUMAN / f"CEBPA.{kind}.fa.gz") for kind in ("ancestors", "derived")}
    plain, run = plain_seconds_per_draw(**pair), given.work / "null"
    print(f"plain Python: {plain * 1e6:.1f} µs a draw")
    clustersel("demo", "--no-progress", output=run)  # compiles the kernels
    for copies in (1, given.copies):
        test = ["selection", "--draws", 10_000, "--max-draws", 10_000, "--workers", 1]
        for kind, sites in pair.items():
            test += [
                f"--{kind}",
                write_once(given.work / f"{kind}{copies}.fa", repeated, sites, copies),
            ]
        draws = 10_000 * copies * len(sites)
        cost = clustersel(*test, "--no-progress", "--method", "paper", "--model", MODEL, output=run)
        published = task_seconds(run, "test")
        print(f"{copies * len(sites):,} sites: {cost}; {published / draws * 1e9:.1f} ns a draw")
        ratios = (plain * draws / seconds for seconds in (published, cost.seconds))
        print("  the null is {:,.0f} times the plain loop; the process {:,.0f}".format(*ratios))
        if copies == 1:
            clustersel(*test, "--no-progress", output=run)
            print(
                f"  the calibrated null takes {task_seconds(run, 'test') / published:.1f} times "
                "as long"
            )
