import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import clustersel


def test_the_demo_finds_what_it_planted(cli, tmp_path):
    outcome = cli("demo", "-o", tmp_path)
    assert outcome.status == 0
    assert "TGACGTCA" in outcome.out
    found = clustersel.resume(tmp_path)
    assert found["rank"].max() <= 10
    selected = found["selected"].values
    assert np.sum(found["q"][selected] < 0.05) >= 80
    assert np.sum(found["q"][~selected] < 0.05) <= 6
    assert np.mean(found["p"][~selected] < 0.01) < 0.015
    assert "the sites show selection for a gain of predicted affinity" in outcome.out
    whole = pd.read_table(tmp_path / "selection/sets.tsv").iloc[0]
    assert 0.035 < whole["adaptive_share_low"] < 0.05 < whole["adaptive_share_high"]


@pytest.mark.parametrize("arguments", [["--help"], ["retention", "--help"], ["status", "."]])
def test_help_and_status_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "clustersel", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "click" in imports
    assert not [name for name in ("numpy", "numba", "dask", "zarr") if name in imports]


@pytest.mark.parametrize(
    ("analysis", "extra", "message"),
    [
        ("retention", ["-k", 13], "-k is 13; it must be from 4 to 12"),
        ("retention", ["--rate", "nan"], "--rate is nan"),
        ("retention", ["--workers", 0], "--workers is 0"),
        ("retention", ["--tree", "absent.nwk"], "absent.nwk cannot be read"),
        ("retention", ["--tree", "/dev/null"], "neither a file nor a finished store"),
        ("selection", ["--draws", 0], "--draws is 0"),
        ("selection", ["--model", "x"], "either --model or --weights"),
    ],
)
def test_bad_usage_gets_one_line_and_leaves_nothing(
    cli, commands, tmp_path, analysis, extra, message
):
    outcome = cli(*commands[analysis], *extra, "-o", tmp_path / "run")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_every_public_name_loads():
    assert all(callable(getattr(clustersel, name)) for name in clustersel.__all__)
