import itertools
import math
from collections import defaultdict

import numpy as np


def context(row, i):
    left, right = (row[j] & 7 if 0 <= j < len(row) else 4 for j in (i - 1, i + 1))
    return 20 * left + 5 * row[i] + right


def window(row, start, width):
    """Its letters, or None if it is not whole."""
    codes = row[start : start + width]
    if (
        start < 0
        or len(codes) < width
        or any(c & 7 > 3 for c in codes)
        or any(c & 8 for c in codes[1:])
    ):
        return None
    return "".join("ACGT"[c & 7] for c in codes)


def members_of(patterns):
    """Every word of each pattern, by its name."""
    return {
        p.name: {
            "".join("ACGT"[base] for base in word)
            for word in itertools.product(range(4), repeat=len(p))
            if p.costs[range(len(p)), word].sum() <= p.budget
        }
        for p in patterns
    }


def trial(old, new, holds, columns):
    """Whether a substitution from `old` to `new` leaves the motif on its own, and the hazard of
    one.

    `holds` tells the motif's words, and `columns` has each base's chances.
    """
    lost, hazard, chained = False, 0.0, 0
    for i, base in enumerate(old):
        leaving = [other for other in "ACGT" if not holds(old[:i] + other + old[i + 1 :])]
        changes = ["ACGT".index(base) ^ "ACGT".index(other) for other in leaving]
        hazard -= math.log(1 - columns[i][chained, changes].sum())
        lost, chained = lost or new[i] in leaving, int(len(leaving) == 3)
    return lost, hazard


def local_rates(rows, parents, chances):
    """The function that gives a window's local rate, from its start and width."""
    n = len(rows[0])
    observed, expected = np.zeros((2, n))
    for node, i in itertools.product(range(len(parents) - 1), range(n)):
        old, new = rows[parents[node]][i], rows[node][i] & 7
        around = "".join("ACGTN"[code] for code in rows[parents[node]][max(i - 1, 0) : i + 2])
        if max(old, new) < 4 and not any(pair in around for pair in ("CG", "TG", "CA")):
            observed[i] += old != new
            expected[i] += chances[node, 0, context(rows[parents[node]], i), 0]

    def rate_at(start, width):
        flanks = np.r_[max(start - 100, 0) : start, start + width : min(start + width + 100, n)]
        return (observed[flanks].sum() + 5) / (expected[flanks].sum() + 5)

    return rate_at


def fate(rows, tree, reference, chances, start, width, words):
    """What becomes of the reference's copy at `start`, on a walk outward from it."""
    found = dict.fromkeys(["age", "gained", "losses", "expected_losses"], 0.0)
    rate, parents = local_rates(rows, tree.parents, chances)(start, width), tree.parents.tolist()

    def walk(near, behind):
        for far in {parents[near], *(x for x, y in enumerate(parents) if y == near)} - {behind, -1}:
            old, new = window(rows[near], start, width), window(rows[far], start, width)
            if new:
                plain = [min(base & 7, 4) for base in rows[near]]
                columns = [
                    chances[min(near, far), :, context(plain, start + i)] for i in range(width)
                ]
                lost, hazard = trial(old, new, words.__contains__, columns)
                hazard = min(hazard * rate, 5)
                losses, exposure = (
                    ("gained", "age") if far > near else ("losses", "expected_losses")
                )
                found[losses] += lost
                found[exposure] += 1 - hazard / math.expm1(hazard) if lost else hazard
                if new in words and not lost:
                    walk(far, near)

    walk(reference, None)
    holders = [tree.names[x] for x in tree.leaves if window(rows[x], start, width) in words]
    return found | {"branch_length": tree.prune(holders).lengths.sum() / tree.lengths.sum()}


def totals(rows, parents, chances, width, motifs_of):
    """{motif: [losses, expected, hazard, gains]} in one region, trial by trial."""
    n, branches, rate_at = (
        len(rows[0]),
        range(len(parents) - 1),
        local_rates(rows, parents, chances),
    )

    def held(row, start):
        """The motifs here, but for those that overlap an earlier occurrence."""
        words = [window(row, start - shift, width) for shift in range(width)]
        return motifs_of(words[0]).difference(*(motifs_of(word) for word in words[1:] if word))

    found = defaultdict(lambda: np.zeros(4))
    for node, start in itertools.product(branches, range(n - width + 1)):
        parent = rows[parents[node]]
        old, new = window(parent, start, width), window(rows[node], start, width)
        if old and new:
            rate = rate_at(start, width)
            columns = [chances[node, :, context(parent, start + i)] for i in range(width)]
            for motif in held(parent, start):
                lost, hazard = trial(old, new, lambda x, own=motif: own in motifs_of(x), columns)
                hazard = min(hazard * rate, 5)
                found[motif] += lost, 1 - math.exp(-hazard), hazard, 0
            for motif in held(rows[node], start) - motifs_of(old):
                found[motif][3] += 1
    return found


def copy_shares(texts, k):
    """Each word's occurrences with whole flanks, and the share of their pairs that are copies."""
    flanks = defaultdict(list)
    for text in texts:
        for at in range(40, len(text) - k - 39):
            flanks[text[at : at + k]].append((text[at - 40 : at - 8], text[at + k + 8 :][:32]))

    def are_copies(one, other):
        return any(sum(map(str.__eq__, a, b)) >= 22 for a, b in zip(one, other, strict=True))

    return {
        word: (len(found), np.mean([are_copies(*p) for p in itertools.combinations(found, 2)] or 0))
        for word, found in flanks.items()
    }
