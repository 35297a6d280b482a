import itertools

import numpy as np

from twins.gkm import all_kmers


def weight_dictionary(weights, l):
    return dict(zip(all_kmers(l), weights.tolist(), strict=True))


def summed_weights(text, weights):
    l = len(next(iter(weights)))
    return sum(weights.get(text[i : i + l], 0.0) for i in range(len(text) - l + 1))


def window_weights(text, table, l):
    digits = text.translate(str.maketrans("ACGT", "0123"))
    windows = [digits[i : i + l] for i in range(len(text) - l + 1)]
    return np.array([0.0 if "N" in window else float(table[int(window, 4)]) for window in windows])


def descendants(ancestor, n):
    """Every sequence with exactly n substitutions."""
    known = [i for i, base in enumerate(ancestor) if base != "N"]
    for positions in itertools.combinations(known, n):
        for bases in itertools.product(*("ACGT".replace(ancestor[i], "") for i in positions)):
            letters = list(ancestor)
            for position, base in zip(positions, bases, strict=True):
                letters[position] = base
            yield "".join(letters)


def exact_tails(ancestor, derived, weights):
    n = sum(a != b for a, b in zip(ancestor, derived, strict=True))
    observed = summed_weights(derived, weights)
    sums = [summed_weights(text, weights) for text in descendants(ancestor, n)]
    upper = sum(total >= observed - 1e-9 for total in sums)
    lower = sum(total <= observed + 1e-9 for total in sums)
    return upper / len(sums), lower / len(sums)
