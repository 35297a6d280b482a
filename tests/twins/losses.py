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


def totals(rows, parents, chances, width, motifs_of, chance_kept):
    """{motif: [losses, expected, hazard, gains]} in one region, trial by trial."""
    n, branches = len(rows[0]), range(len(parents) - 1)
    observed, expected = np.zeros((2, n))
    for node, i in itertools.product(branches, range(n)):
        old, new = rows[parents[node]][i], rows[node][i] & 7
        around = "".join("ACGTN"[code] for code in rows[parents[node]][max(i - 1, 0) : i + 2])
        if max(old, new) < 4 and not any(pair in around for pair in ("CG", "TG", "CA")):
            observed[i] += old != new
            expected[i] += chances[node, 0, context(rows[parents[node]], i), 0]

    def held(row, start):
        """The motifs here, but for those that overlap an earlier occurrence."""
        words = [window(row, start - shift, width) for shift in range(width)]
        return motifs_of(words[0]).difference(*(motifs_of(word) for word in words[1:] if word))

    found = defaultdict(lambda: np.zeros(4))
    for node, start in itertools.product(branches, range(n - width + 1)):
        parent = rows[parents[node]]
        old, new = window(parent, start, width), window(rows[node], start, width)
        if old and new:
            flanks = np.r_[max(start - 100, 0) : start, start + width : min(start + width + 100, n)]
            rate = (observed[flanks].sum() + 5) / (expected[flanks].sum() + 5)
            columns = [chances[node, :, context(parent, start + i)] for i in range(width)]
            for motif in held(parent, start):
                hazard = min(-math.log(chance_kept(motif, old, columns)) * rate, 5)
                found[motif] += motif not in motifs_of(new), 1 - math.exp(-hazard), hazard, 0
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
