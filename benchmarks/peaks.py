"""The paper's largest selection job, simulated: 118,970 peaks, from files to the report."""

import numpy as np
import xarray as xr
from measure import clustersel, options, task_seconds, write_once

from clustersel.sequence.bases import decode
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

LENGTH, SPACING, PER_CHROM = 300, 3000, 10_000


def chromosomes(count):
    """Peaks, chosen by their derived affinity, in random sequence. One in fifty is selected."""
    weights = motif_weights("CCACCAGGGG")
    for chrom, first in enumerate(range(0, count, PER_CHROM)):
        n = min(PER_CHROM, count - first)
        design = Sites(
            weights, n, LENGTH, 3, n // 50, peak_share=0.1, mutation=MAMMALIAN, seed=chrom
        )
        old, new = np.tile(
            np.random.default_rng(chrom).integers(4, size=(n, SPACING), dtype=np.uint8), (2, 1, 1)
        )
        for bases, sites in zip((old, new), simulate_pairs(design), strict=True):
            bases[:, :LENGTH] = sites.bases.reshape(n, LENGTH)
        yield f"chr{chrom + 1}", decode(old.ravel()), decode(new.ravel())


def genome(count):
    return (f">{chrom}\n{new}\n" for chrom, _, new in chromosomes(count))


def alignment(count):
    for chrom, old, new in chromosomes(count):
        for at in range(0, len(new), 2000):
            yield "a\n"
            for name, text in (("focal", new), ("sister", old), ("outgroup", old)):
                yield f"s {name}.{chrom} {at} 2000 + {len(new)} {text[at : at + 2000]}\n"


def peaks(count):
    for i in range(count):
        start = i % PER_CHROM * SPACING
        yield f"chr{i // PER_CHROM + 1}\t{start}\t{start + LENGTH}\n"


if __name__ == "__main__":
    given = options(__doc__, peaks=118_970)
    arguments = ["--focal", "focal", "--sister", "sister", "--outgroup", "outgroup"]
    for make in (peaks, genome, alignment):
        path = given.work / f"{make.__name__}{given.peaks}"
        arguments += [f"--{make.__name__}", write_once(path, make, given.peaks)]
    run = given.work / "peaks"
    clustersel("demo", "--no-progress", output=run)  # compiles the kernels
    print(f"{given.peaks:,} peaks:", clustersel("selection", *arguments, output=run))
    tested = np.sum(xr.open_zarr(run / "results.zarr")["draws"].values > 0)
    print(f"  {task_seconds(run, 'test') / tested / 10_000 * 1e9:.1f} ns a draw")
