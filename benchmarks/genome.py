"""A Cactus-style alignment of 447 species, from MAF to report, and its replay on many workers."""

from cactus import bgzipped, cactus_maf
from measure import DATA, clustersel, folder_bytes, options
from replay import Replay
from scan import PLANTED

from clustersel.formats.newick import read_tree

TREE = DATA / "trees/cactus.447way.nh"


def simulate(work, positions, packed):
    path = work / f"cactus{positions}.maf{'.gz' * packed}"
    if not path.exists():
        texts = cactus_maf(read_tree(TREE), positions, PLANTED)
        with (draft := path.with_name("draft")).open("wb") as file:
            file.writelines(bgzipped(texts) if packed else texts)
        draft.rename(path)
    return path


if __name__ == "__main__":
    given = options(__doc__, megabases=20.0, bgzip=1)
    run = given.work / "genome"
    for positions in (200_000, int(given.megabases * 1e6)):  # the first compiles the kernels
        maf = simulate(given.work, positions, given.bgzip)
        cost = clustersel("retention", maf, "--tree", TREE, "--no-progress", output=run)
    print(f"{maf.stat().st_size / 1e9:.1f} GB of MAF: {cost}, {cost.disk:.2f} GB of disk at most")
    cells = positions * len(read_tree(TREE).species)
    print(f"the store has {8 * folder_bytes(run / 'alignment.zarr') / cells:.2f} bits for a base")
    replay = Replay(run)
    replay.print_stages()
    print(f"the driver: {replay.driver:.1f} s, {replay.driver / replay.total:.2%} of all the work")
    for workers in (1, 2, 10, 100, 1000):
        seconds = replay.on(workers)
        print(f"{workers:>5} workers: {seconds:6.1f} s, {replay.total / seconds:.1f} times")
    print(*(run / "motifs.tsv").open().readlines(600), sep="")
