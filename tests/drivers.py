"""Running the command line as a process of its own, and looking at what it left."""

import os
import subprocess
import sys
from pathlib import Path


def tables(folder):
    found = {path.name: path.read_bytes() for path in folder.glob("*.tsv")}
    assert found
    return found


def receipts(folder):
    """When each finished partition was recorded."""
    return {
        str(path.relative_to(folder / "checkpoints")): path.stat().st_mtime_ns
        for path in folder.glob("checkpoints/*/[0-9]*.json")
        if path.parent.name != "published"  # those are of files, not of partitions
    }


def process(*arguments, script=(), prefix=(), **options):
    shrunk = [Path(__file__).with_name("shrunk.py")] if os.environ.get("SHRUNK") else None
    script = script or shrunk or ["-m", "clustersel"]
    command = [*prefix, sys.executable, *script, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
