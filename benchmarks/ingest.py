"""`ingest`, whole process, against bx-python merely parsing the same file."""

import sys

from measure import clustersel, options, process, write_once

from clustersel.formats.newick import format_newick
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf

PARSE = "import sys, bx.align.maf as m; print(sum(1 for _ in m.Reader(open(sys.argv[1]))))"

if __name__ == "__main__":
    given = options(__doc__)
    tree = random_tree(34, depth=0.25)
    newick = write_once(given.work / "ingest.nwk", format_newick, tree)
    shapes = {"warm-up": (5, 100), "long blocks": (5000, 5000), "short blocks": (60_000, 50)}
    for name, (count, length) in shapes.items():
        maf = write_once(given.work / f"{name}.maf", simulate_maf, Promoters(tree, count, length))
        ours = clustersel("ingest", maf, "--tree", newick, output=given.work / "ingested")
        ratio = process(sys.executable, "-c", PARSE, maf).seconds / ours.seconds
        print(f"{name}, {maf.stat().st_size / 1e6:.0f} MB: {ours}; {ratio:.2f} times as fast")
