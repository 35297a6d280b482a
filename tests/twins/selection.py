import itertools
from collections import Counter

import numpy as np

from twins.alignment import reverse_complement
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


def null_of_sums(cells, rates, n, pairing):
    """The default null as {sum of cells: chance}, by listing every way to draw n events."""
    shares = rates / rates.sum()
    events = np.flatnonzero(shares)
    single, two = Counter(), Counter()
    for a in events:
        single[int(cells[a])] += shares[a]
        for b in events:
            doublet = pairing * n * (n - 1) / max(n // 2, 1) * (b // 4 == a // 4 + 1)
            two[int(cells[a]) + int(cells[b])] += shares[a] * shares[b] * (1 + doublet)
    two = {total: chance / two.total() for total, chance in two.items()}
    sums = {0: 1.0}
    for draw in [two] * (n // 2) + [single] * (n % 2):
        before, sums = sums, Counter()
        for (x, p), (y, q) in itertools.product(before.items(), draw.items()):
            sums[x + y] += p * q
    return sums


def draw_sums(effects, rates, n, pairing, rng, draws):
    """Sums of the effects of random events, with doublets as the default null has them."""
    shares = rates / rates.sum()
    by_position = shares.reshape(-1, 4)
    pairs = by_position[:-1, :, None] * by_position[1:, None, :]
    odds = pairing * n * (n - 1) / max(n // 2, 1) * pairs.sum()
    sums = effects[rng.choice(len(rates), draws, p=shares)] * (n % 2)
    for _ in range(n // 2):
        apart = effects[rng.choice(len(rates), (2, draws), p=shares)].sum(axis=0)
        chosen = rng.choice(pairs.size, draws, p=pairs.ravel() / pairs.sum())
        at, left, right = np.unravel_index(chosen, pairs.shape)
        together = effects[4 * at + left] + effects[4 * at + 4 + right]
        sums += np.where(rng.random(draws) < odds / (1 + odds), together, apart)
    return sums


def matrix_score(text, odds):
    """The log of a matrix's odds, summed over the whole windows of both strands."""
    total = 0.0
    for strand in (text, reverse_complement(text)):
        for start in range(len(text) - len(odds) + 1):
            window = strand[start : start + len(odds)]
            if "N" not in window:
                total += np.prod([odds[i, "ACGT".index(base)] for i, base in enumerate(window)])
    return np.log(total + 1e-300)


def single_effects(texts, score):
    """Each single substitution's effect, by scoring every variant afresh."""
    rows = []
    for text in texts:
        for at, base in enumerate(text):
            new = [
                "ACGT"["ACGT".index(base) ^ change] if base != "N" else "N" for change in range(4)
            ]
            rows.append([score(text[:at] + x + text[at + 1 :]) - score(text) for x in new])
    return np.reshape(rows, (-1, 4))
