"""The 10-mer scan of 447 species, from its store to the report, against an earlier commit."""

from genome import TREE, simulate
from measure import options
from scan import against_commit

if __name__ == "__main__":
    given = options(__doc__, megabases=10.0, commit="55ef0af")
    maf = simulate(given.work, int(given.megabases * 1e6), packed=False)
    against_commit(given, maf, TREE, [["--no-assemble"], ["--no-occurrences"], []])
