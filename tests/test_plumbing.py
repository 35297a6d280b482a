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
from clustersel.alignment.spools import Spool
from clustersel.engine.prefetch import map_ahead
from clustersel.store.frames import write_frames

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
    edges, path = [0, 1, 30, 31, 64, 100], tmp_path_factory.mktemp("spool") / "spool"
    frames = {f"columns {n}": matrix[:, slice(*edges[n : n + 2])] for n in range(5)}
    write_frames(path, frames | {"edges": np.array(edges)})
    return matrix, path


@given(st.integers(0, 99), st.integers(1, 100))
def test_a_spool_gives_back_any_columns(spooled, start, width):
    (matrix, path), stop = spooled, min(start + width, 100)
    assert np.array_equal(Spool(path).read(start, stop), matrix[:, start:stop])


def test_a_flipped_bit_anywhere_in_a_file_of_frames_is_noticed(spooled, tmp_path):
    content = spooled[1].read_bytes()
    for at in range(len(content)):
        (tmp_path / "copy").write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(clustersel.ClusterselError, match="copy is damaged"):
            Spool(tmp_path / "copy").read(0, 100)


@pytest.mark.parametrize("threads", [1, 3])
def test_reading_ahead_keeps_order_and_errors_and_does_not_run_away(threads):
    items = iter(range(-9, 1000))
    results = map_ahead(lambda x: 90 // x, items, threads)
    assert [next(results) for _ in range(9)] == [90 // x for x in range(-9, 0)]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) <= threads + 1
