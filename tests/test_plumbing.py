"""The kernels' cache, the import of dask-jobqueue, the spool, and threads that read ahead."""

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


CALLEE = """
from clustersel.jit import kernel

@kernel
def callee():
    return {}
"""
CALLER = """
from clustersel.jit import kernel
{}

@kernel
def value():
    return {}
"""
FINGERPRINTS = """
import importlib, pkgutil, clustersel
from numba.extending import is_jitted
from clustersel.jit.fingerprint import fingerprint

for module in pkgutil.walk_packages(clustersel.__path__, "clustersel."):
    for name, value in vars(importlib.import_module(module.name)).items():
        if is_jitted(value):
            print(fingerprint(value.py_func))
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(
        Path(clustersel.__file__).parent, tmp_path / "clustersel", ignore=ignored
    )


def printed(package, program):
    """Run a program in a new process, beside this package, and give the words that it prints."""
    dropped = ("NUMBA_CACHE_DIR", "PYTHONHASHSEED")
    environment = {name: x for name, x in os.environ.items() if name not in dropped}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_a_kernel_is_compiled_once_and_again_when_what_it_imports_changes(package):
    (package / "probe.py").write_text(KERNEL)

    def value_and_compilations(value):
        (package / "constant.py").write_text(f"VALUE = {value}")
        return printed(package, CALL)

    assert [value_and_compilations(x) for x in (5, 5, 6)] == [["5", "1"], ["5", "0"], ["6", "1"]]
    for file in package.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert value_and_compilations(6) == ["6", "1"]


@pytest.mark.parametrize(
    ("text", "imports", "use"),
    [
        ("VALUE = {}", "from clustersel.other import VALUE", "VALUE"),
        ("VALUE = {}", "if True:\n    from .other import *", "VALUE"),
        ("import numpy; ROW = numpy.array([{}])", "from clustersel import other", "other.ROW[0]"),
        (CALLEE, "from clustersel.other import callee", "callee()"),
        (
            "import clustersel.probe" + CALLEE,
            "import clustersel.other",
            "clustersel.other.callee()",
        ),
    ],
    ids=["constant", "relative", "module", "callee", "cycle"],
)
def test_an_edit_between_import_and_first_call_leaves_no_old_code(package, text, imports, use):
    (package / "other.py").write_text(text.format(5))
    (package / "probe.py").write_text(CALLER.format(imports, use))
    edit = f"import clustersel.other as o; print({text.format(6)!r}, file=open(o.__file__, 'w'))"
    assert printed(package, f"{edit}; {CALL}") == ["5", "1"]
    assert [printed(package, CALL) for _ in range(2)] == [["6", "1"], ["6", "0"]]


def test_a_callee_compiled_before_its_constant_changed_is_not_stored_in_its_caller(package):
    (package / "other.py").write_text(CALLEE.format("VALUE") + "VALUE = 5")
    (package / "probe.py").write_text(CALLER.format("from .other import callee", "callee()"))
    change = "import clustersel.other as o; o.callee(); o.VALUE = 6"
    assert printed(package, f"{change}; {CALL}") == ["5", "1"]
    (package / "other.py").write_text(CALLEE.format("VALUE") + "VALUE = 6")
    assert printed(package, CALL) == ["6", "1"]


def test_a_kernel_is_compiled_again_when_the_fields_of_its_argument_change_places(package):
    (package / "probe.py").write_text(CALLER.format("", "pair.a").replace("()", "(pair)"))
    call = "from clustersel import other, probe; print(probe.value(other.Pair(a=1, b=2)))"
    for fields in ("a b", "b a"):
        text = f"from collections import namedtuple; Pair = namedtuple('Pair', {fields!r})"
        (package / "other.py").write_text(text)
        assert printed(package, call) == ["1"]


def test_every_kernel_has_the_same_fingerprint_in_every_process():
    first, second = (printed(Path(clustersel.__file__).parent, FINGERPRINTS) for _ in range(2))
    assert len(first) > 100
    assert "None" not in first
    assert first == second


@pytest.mark.parametrize("call", ["load('slurm')", "Pool().submit(load, 'slurm').result()"])
def test_a_profile_loads_on_any_thread_and_leaves_ctrl_c_alone(call):
    program = (
        "from concurrent.futures import ThreadPoolExecutor as Pool; import signal;"
        "from clustersel.engine.clusters.configuration import load_profile as load;"
        f"before = signal.getsignal(signal.SIGINT); profile = {call};"
        "print(profile.scheduler, signal.getsignal(signal.SIGINT) is before)"
    )
    assert printed(Path(clustersel.__file__).parent, program) == ["slurm", "True"]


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
