"""The kernels' cache, the spool, and threads that read ahead."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustersel
from clustersel.engine.ahead import map_ahead
from clustersel.store import spool
from clustersel.store.arrays import Store

KERNEL = """
from clustersel.constant import VALUE
from clustersel.jit import kernel

@kernel
def value():
    return VALUE
"""
CALL = "from clustersel.probe import value as f; print(f(), f.stats.cache_misses.total())"


def test_a_kernel_is_compiled_once_and_again_when_what_it_imports_changes(tmp_path):
    package = tmp_path / "clustersel"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(clustersel.__file__).parent, package, ignore=ignored)
    (package / "probe.py").write_text(KERNEL)
    environment = {name: x for name, x in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def value_and_compilations(value):
        (package / "constant.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [value_and_compilations(x) for x in (5, 5, 6)] == [["5", "1"], ["5", "0"], ["6", "1"]]
    for file in package.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert value_and_compilations(6) == ["6", "1"]


@pytest.fixture(scope="module")
def spooled(tmp_path_factory):
    matrix = np.random.default_rng(0).integers(256, size=(3, 100), dtype=np.uint8)
    frames = [f for part in np.split(matrix, [1, 30, 31, 64], axis=1) for f in spool.compress(part)]
    spool.write_spool(store := Store(tmp_path_factory.mktemp("spool")), frames)
    return matrix, store


@given(st.integers(0, 99), st.integers(1, 100))
def test_a_spool_gives_back_any_columns(spooled, start, width):
    (matrix, store), stop = spooled, min(start + width, 100)
    assert np.array_equal(spool.Spool(store).read(start, stop), matrix[:, start:stop])


def test_a_flipped_bit_in_a_spool_is_noticed(spooled, tmp_path):
    copy = shutil.copytree(spooled[1].path, tmp_path / "copy")
    content = bytearray((copy / "spool").read_bytes())
    content[-1] ^= 1
    (copy / "spool").write_bytes(content)
    with pytest.raises(clustersel.ClusterselError, match="spool cannot be read"):
        spool.Spool(Store(copy)).read(0, 100)


@pytest.mark.parametrize("threads", [1, 3])
def test_reading_ahead_keeps_order_and_errors_and_does_not_run_away(threads):
    items = iter(range(-9, 1000))
    results = map_ahead(lambda x: 90 // x, items, threads)
    assert [next(results) for _ in range(9)] == [90 // x for x in range(-9, 0)]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) <= threads + 1
