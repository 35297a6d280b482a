"""From pairs of sequences to P-values, training included, against an earlier commit."""

import os
import subprocess
from pathlib import Path
from unittest.mock import patch

from measure import DATA, clustersel, options

SETS = {
    "5,807 human CEBPA sites": DATA / "liu2020/human/CEBPA.{}.fa.gz",
    "295 fly CTCF gains": DATA / "liu2020/fly/CTCF.gain.{}.fa",
}


def check_out(commit, folder):
    """A folder that holds the package as it was at a commit of this repository."""
    if not folder.exists():
        folder.mkdir()
        archive = ["git", "-C", Path(__file__).parents[1], "archive", commit, "clustersel"]
        subprocess.run(
            ["tar", "x", "-C", folder], input=subprocess.check_output(archive), check=True
        )
    return folder


def best_time(files, run, *extra):
    """The least of three runs, after one that compiles the kernels."""
    pair = [word for kind in ("ancestors", "derived") for word in (f"--{kind}", files.format(kind))]
    costs = [clustersel("selection", *pair, "--no-progress", *extra, output=run) for _ in range(4)]
    return min(costs[1:])


if __name__ == "__main__":
    given = options(__doc__, commit="55ef0af")
    earlier, run = check_out(given.commit, given.work / given.commit), given.work / "pairs"
    clustersel("demo", "--no-progress", output=given.work / "demo")
    for name, files in (
        SETS | {"the demo's 2,000 sites": given.work / "demo/inputs/{}.fa"}
    ).items():
        for extra, ending in ((["--no-report"], "to the tables"), ([], "to the report")):
            now = best_time(str(files), run, *extra)
            with patch.dict(os.environ, PYTHONPATH=str(earlier), PYTHONSAFEPATH="1"):
                then = best_time(str(files), run, *extra)
            ratio = then.seconds / now.seconds
            print(f"{name}, {ending}: {now}; {given.commit}: {then}; {ratio:.1f} times")
