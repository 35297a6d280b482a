"""What the benchmarks share: a work folder, and timing of whole processes."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

DATA = Path(os.environ.get("CLUSTERSEL_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def options(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    work = Path(tempfile.gettempdir(), "clustersel-benchmarks")
    parser.add_argument("--work", type=Path, default=work, help="keeps the simulated inputs")
    for name, default in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    parsed = parser.parse_args()
    parsed.work.mkdir(parents=True, exist_ok=True)
    return parsed


def write_once(path, make_text, *arguments):
    if not path.exists():
        draft = path.with_name(f"draft.{path.name}")
        with xopen(draft, "wt", compresslevel=6 if path.suffix == ".gz" else None) as file:
            file.writelines(make_text(*arguments))
        draft.rename(path)
    return path


def process(*command):
    """Wall time and peak memory, from the start of the process to its end."""
    with tempfile.TemporaryDirectory() as folder:
        # GNU time is the parent, so that this process's own memory is not counted.
        report, began = Path(folder, "memory"), time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", "-o", report, *map(str, command)]
        subprocess.run(timed, stdout=subprocess.DEVNULL, check=True)
        return Cost(time.perf_counter() - began, int(report.read_text()) * 1024 / 1e9)


def task_seconds(run, stage):
    """The time inside a stage's tasks, their reading and writing included."""
    receipts = (run / "checkpoints" / stage).glob("*.json")
    return sum(json.loads(receipt.read_text())["seconds"] for receipt in receipts)


def clustersel(*arguments, output=None):
    """With `output`, into that folder or file, afresh."""
    if output is not None:
        shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        arguments = (*arguments, "-o", output)
    return process(sys.executable, "-m", "clustersel", *arguments)
