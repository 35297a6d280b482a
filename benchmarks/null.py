"""The published test on one core, against a plain Python loop that mutates and rescores."""

import random
import time

import numba
import numpy as np
from measure import DATA, clustersel, options, task_seconds, write_once

from clustersel.formats.fasta import format_fasta, read_fasta
from clustersel.scorers.gkm.files import read_model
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


@numba.njit
def plain_kernel(ancestor, n_substitutions, weights, draws):
    """The obvious compiled loop, which rescores only the windows that change."""
    sums, bases, positions = np.zeros(draws), ancestor.copy(), np.arange(len(ancestor))
    for draw in range(draws):
        for j in range(n_substitutions):
            other = np.random.randint(j, len(bases))  # noqa: NPY002
            positions[j], positions[other] = positions[other], positions[j]
            sums[draw] -= weight_around(bases, positions[j], weights)
            bases[positions[j]] ^= np.random.randint(1, 4)  # noqa: NPY002
            sums[draw] += weight_around(bases, positions[j], weights)
        for j in range(n_substitutions):
            bases[positions[j]] = ancestor[positions[j]]
    return sums


@numba.njit
def weight_around(bases, position, weights):
    first, code, total = max(position - 9, 0), 0, 0.0
    for at in range(first, min(position + 10, len(bases))):
        code = (4 * code + bases[at]) % 4**10
        if at >= first + 9:
            total += weights[code]
    return total


def seconds_per_draw(loop, spell, weights, ancestors, derived):
    sites = random.Random(0).sample(range(len(ancestors)), 20)
    cases = [(spell(ancestors[i]), int(np.sum(ancestors[i] != derived[i]))) for i in sites]
    loop(*cases[0], weights, 1)
    began = time.perf_counter()
    for case in cases:
        loop(*case, weights, 10_000)
    return (time.perf_counter() - began) / (10_000 * len(sites))


def repeated(sites, times):
    copies = sites.take(list(range(len(sites))) * times)
    return format_fasta(
        Sequences([f"s{i}" for i in range(len(copies))], copies.bases, copies.offsets)
    )


if __name__ == "__main__":
    given = options(__doc__, copies=10)
    pair = {kind: read_fasta(HUMAN / f"CEBPA.{kind}.fa.gz") for kind in ("ancestors", "derived")}
    weights, run = read_model(MODEL).weights().astype(np.float32), given.work / "null"
    by_word = dict(zip(kmer_names(np.arange(4**10), 10), weights.tolist(), strict=True))
    plain = seconds_per_draw(plain_loop, decode, by_word, **pair)
    compiled = seconds_per_draw(plain_kernel, lambda bases: bases & 3, weights, **pair)
    print(f"plain Python: {plain * 1e6:.1f} µs a draw; plain numba: {compiled * 1e9:.0f} ns")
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
        print(f"  and {compiled * draws / published:.1f} times the plain numba loop")
