"""`ingest`, whole process, against bx-python merely parsing the same file.

The files are real ones, repeated on new chromosomes up to a size.
"""

import gzip
import re
import sys

from measure import DATA, clustersel, options, process, write_once

PARSE = """
import gzip, sys
from bx.align import maf
text = (gzip.open if sys.argv[1].endswith("gz") else open)(sys.argv[1], "rt")
print(sum(1 for _ in maf.Reader(text)))
"""
SAMPLES = {
    "upstream": (
        "mammals/hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz",
        "mammals/18mammals.phyloFit.nh",
    ),
    "multiz": ("multiz/mm9.chr10.30way.maf.gz", "trees/mm9.30way.nh"),
}


def repeated(sample, megabytes):
    text = gzip.decompress(sample.read_bytes()).decode()
    reference = re.search(r"^s (\w+\.chr)", text, re.MULTILINE)[1]
    yield "##maf version=1\n"
    for copy in range(max(round(megabytes * 1e6 / len(text)), 1)):
        yield text.replace(reference, f"{reference}{copy}_") + "\n"


if __name__ == "__main__":
    given = options(__doc__, megabytes="0,400,4800")
    for name, (sample, tree) in SAMPLES.items():
        for size in map(int, given.megabytes.split(",")):  # the first compiles the kernels
            for suffix in (".maf", ".maf.gz"):
                maf = write_once(
                    given.work / f"{name}{size}{suffix}", repeated, DATA / sample, size
                )
                theirs = process(sys.executable, "-c", PARSE, maf)
                arguments = "ingest", maf, "--tree", DATA / tree, "--no-progress"
                ours = clustersel(*arguments, output=given.work / "ingested")
                ratio = theirs.seconds / ours.seconds
                print(f"{maf.name}: {ours}; bx-python {theirs}; {ratio:.2f} times as fast")
