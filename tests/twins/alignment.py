from collections import defaultdict

from bx.align import maf
from xopen import xopen

OTHER_STRAND = str.maketrans("ACGT", "TGCA")


def reverse_complement(text):
    return text.translate(OTHER_STRAND)[::-1]


def project(reference, row):
    """A row's letter at each reference base, with "^" in front where it follows an insertion."""
    cells, inserted = [], False
    for anchor, letter in zip(reference, row.upper(), strict=True):
        if anchor in "-.":
            inserted |= letter not in "-."
        else:
            cells.append("^" * (inserted and bool(cells)) + (letter if letter in "ACGT-." else "N"))
            inserted = False
    return cells


def upstream_regions(path):
    """{species: cells} for each run of consecutive positions on a strand, read by bx-python."""
    strands = defaultdict(dict)
    with xopen(path) as text:
        for block in maf.Reader(text):
            first = block.components[0]
            rows = {c.src.split(".")[0]: project(first.text, c.text) for c in block.components}
            for i in range(first.size):
                column = strands[first.src, first.strand].setdefault(first.start + i, {})
                for species, cells in rows.items():
                    if column.get(species, ".") == ".":
                        column[species] = cells[i]
                    elif cells[i][0] == "^":
                        column[species] = "^" + column[species][-1]
    regions = []
    for columns in strands.values():
        for position in sorted(columns):
            if position - 1 not in columns:
                regions.append(defaultdict(list))
            for species, cell in columns[position].items():
                regions[-1][species].append(cell)
    return regions


def stored_regions(store):
    """The same, from an alignment store as its documentation describes it."""
    cells = ["^" * bool(code & 8) + "ACGTN-.?"[code & 7] for code in range(32)]
    bases = store["bases"].values
    return [
        {
            species: [cells[code] for code in row[offset : offset + length].tolist()]
            for species, row in zip(store["species"].values, bases, strict=True)
        }
        for offset, length in zip(
            store["region_offset"].values, store["region_length"].values, strict=True
        )
    ]


def parsimony(tree, column):
    """Sankoff's algorithm, and the length of the tree that joins the leaves with a base."""
    letters = dict(zip(tree.leaves.tolist(), (cell[-1] for cell in column), strict=True))
    costs = [dict.fromkeys("ACGT", 0) for _ in tree.names]
    below = [0] * len(tree.names)
    for node, parent in enumerate(tree.parents):
        if letters.get(node, "N") in "ACGT":
            costs[node] = {base: 0 if base == letters[node] else 99 for base in "ACGT"}
            below[node] = 1
        if parent >= 0:
            below[parent] += below[node]
            for base in "ACGT":
                costs[parent][base] += min(c + (b != base) for b, c in costs[node].items())
    length = sum(t for t, n in zip(tree.lengths, below, strict=True) if 0 < n < below[-1])
    return min(costs[-1].values()), length
