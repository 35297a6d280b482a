"""What the benchmarks share: a work folder, and timing of whole processes."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from xopen import xopen

DATA = Path(os.environ.get("CLUSTERSEL_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    disk: float = 0  # the most gigabytes that its output folder was seen to hold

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


def folder_bytes(folder):
    """Those of all its files, which may come and go meanwhile."""
    size = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(place, name).stat().st_size
    return size


def process(*command, watched=None):
    """Wall time and peak memory, from the start of the process to its end. The size of a `watched`
    folder is looked at meanwhile, for a fiftieth of the time."""
    with tempfile.TemporaryDirectory() as folder:
        # GNU time is the parent, so that this process's own memory is not counted.
        report, began = Path(folder, "memory"), time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", "-o", report, *map(str, command)]
        sizes, ended = [0], threading.Event()

        def watch():
            while watched and not ended.wait(max(50 * (time.thread_time() / len(sizes)), 0.05)):
                sizes.append(folder_bytes(watched))

        threading.Thread(target=watch, daemon=True).start()
        subprocess.run(timed, stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - began
        ended.set()
        disk = max(*sizes, folder_bytes(watched) if watched else 0)
        return Cost(seconds, int(report.read_text()) * 1024 / 1e9, disk / 1e9)


def task_seconds(run, stage):
    """The time inside a stage's tasks, their reading and writing included."""
    receipts = (run / "checkpoints" / stage).glob("*.json")
    return sum(json.loads(receipt.read_text())["seconds"] for receipt in receipts)


def clustersel(*arguments, output=None):
    """With `output`, into that folder or file, afresh."""
    if output is not None:
        shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        arguments = (*arguments, "-o", output)
    return process(sys.executable, "-m", "clustersel", *arguments, watched=output)


def as_of(commit, work):
    """Within this context, `clustersel` is the package as it was at a commit of this repository."""
    if not (folder := work / commit).exists():
        folder.mkdir()
        archive = ["git", "-C", Path(__file__).parents[1], "archive", commit, "clustersel"]
        subprocess.run(
            ["tar", "x", "-C", folder], input=subprocess.check_output(archive), check=True
        )
    return patch.dict(os.environ, PYTHONPATH=str(folder), PYTHONSAFEPATH="1")
