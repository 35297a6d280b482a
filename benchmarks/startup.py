"""What numba's private interfaces buy: one command, with its kernels compiled in five ways.

Cold is the first call, which compiles. Warm is the best of the later calls. The large input shows
what it costs to count references.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from commands import INPUTS
from measure import options, process

WAYS = {
    "as shipped": "shipped(f, counted, **o)",
    "every kernel counts references": "shipped(f, True, **o)",
    "numba's cache": "njit(f, cache=True, _nrt=counted, no_cfunc_wrapper=True, **o)",
    "numba's cache, public options only": "njit(f, cache=True, **o)",
    "plain njit": "njit(f, **o)",
}
PROGRAM = """
from numba import njit
from clustersel import jit
from clustersel.__main__ import run

shipped = jit.cached_njit
jit.cached_njit = lambda f, counted, **o: {}
run()
"""


def scan(way, size, run):
    """Give the cost of scanning the input of this size, with kernels compiled in this way."""
    shutil.rmtree(run, ignore_errors=True)
    given, quiet = INPUTS[size], ("--no-report", "--no-progress")
    arguments = ("retention", given["maf"], "--tree", given["tree"], "-k", 8, "-o", run, *quiet)
    return process(sys.executable, "-c", PROGRAM.format(WAYS[way]), *arguments)


if __name__ == "__main__":
    given = options(__doc__, repeats=3, sizes="small,large", only="")
    for way in [way for way in WAYS if given.only in way]:
        with tempfile.TemporaryDirectory(dir=given.work) as folder:
            os.environ["NUMBA_CACHE_DIR"], run = f"{folder}/cache", Path(folder, "run")
            print(f"{way}\n  cold: {scan(way, 'small', run)}", flush=True)
            for size in given.sizes.split(","):
                best = min(scan(way, size, run) for _ in range(given.repeats))
                print(f"  warm, {size}: {best}", flush=True)
