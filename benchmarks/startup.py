"""What numba's private interfaces buy: one command, with its kernels compiled in five ways.

Cold is the first call, which compiles. Warm is the best of the later calls. A million short
blocks show what it costs to count references.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from commands import INPUTS
from measure import options, process, write_once
from shapes import TRIO, short_blocks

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


def ingest(way, given, store):
    """Give the cost of ingesting this input, with kernels compiled in this way."""
    shutil.rmtree(store, ignore_errors=True)
    arguments = ("ingest", given["maf"], "--tree", given["tree"], "-o", store, "--no-progress")
    return process(sys.executable, "-c", PROGRAM.format(WAYS[way]), *arguments)


if __name__ == "__main__":
    given = options(__doc__, repeats=3, only="")
    short = {
        "maf": write_once(given.work / "short1000000x0.maf", short_blocks, 1_000_000, 0),
        "tree": write_once(given.work / "trio.nwk", str, TRIO),
    }
    for way in [way for way in WAYS if given.only in way]:
        with tempfile.TemporaryDirectory(dir=given.work) as folder:
            os.environ["NUMBA_CACHE_DIR"], store = f"{folder}/cache", Path(folder, "store")
            print(f"{way}\n  cold: {ingest(way, INPUTS['small'], store)}", flush=True)
            for size, files in {"small": INPUTS["small"], "short blocks": short}.items():
                best = min(ingest(way, files, store) for _ in range(given.repeats))
                print(f"  warm, {size}: {best}", flush=True)
