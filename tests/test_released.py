"""What the released commit stored still opens, and the published test still gives its tables."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from drivers import tables

import clustersel

RELEASED = "55ef0af"


def test_runs_of_format_1(cli, commands, tmp_path):
    archive = ["git", "-C", Path(__file__).parents[1], "archive", RELEASED, "clustersel"]
    if (source := subprocess.run(archive, capture_output=True)).returncode:
        reason = f"this clone lacks the commit {RELEASED}"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    subprocess.run(["tar", "x", "-C", tmp_path], input=source.stdout, check=True)
    runs = {
        "default": commands["peaks"],
        "paper": [
            *commands["peaks"],
            "--method",
            "paper",
            "--max-draws",
            20_000,
            "--exclude-adjacent",
        ],
        "pairs": commands["selection"],
    }
    for name, command in runs.items():
        released = [sys.executable, "-m", "clustersel", *map(str, command), "-o", name]
        subprocess.run(released, cwd=tmp_path, check=True, capture_output=True)
        folder, before = tmp_path / name, tables(tmp_path / name)
        for store in folder.glob("*.zarr"):
            assert xr.open_zarr(store).load().attrs["format_version"] == 1
        assert cli("report", folder).status == cli("validate", folder).status == 0
        assert clustersel.status(folder).state == "finished"

        if name == "default":
            assert "holds a run of format 1" in cli(*command, "-o", folder).err
            assert clustersel.weights(folder / "model.zarr").sizes["kmer"] == 4**6
        else:
            (folder / "sites.tsv").unlink()
            assert cli("resume", folder).status == 0
            assert cli(*command, "-o", tmp_path / f"{name}-now").status == 0
            assert tables(tmp_path / f"{name}-now") == before
        assert tables(folder) == before
