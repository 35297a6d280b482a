"""From pairs of sequences to P-values, training included, against an earlier commit."""

from measure import DATA, as_of, clustersel, options

SETS = {
    "5,807 human CEBPA sites": DATA / "liu2020/human/CEBPA.{}.fa.gz",
    "295 fly CTCF gains": DATA / "liu2020/fly/CTCF.gain.{}.fa",
}


def best_time(files, run, *extra):
    """The least of three runs, after one that compiles the kernels."""
    pair = [word for kind in ("ancestors", "derived") for word in (f"--{kind}", files.format(kind))]
    costs = [clustersel("selection", *pair, "--no-progress", *extra, output=run) for _ in range(4)]
    return min(costs[1:])


if __name__ == "__main__":
    given = options(__doc__, commit="55ef0af")
    run = given.work / "pairs"
    clustersel("demo", "--no-progress", output=given.work / "demo")
    for name, files in (
        SETS | {"the demo's 2,000 sites": given.work / "demo/inputs/{}.fa"}
    ).items():
        for extra, ending in ((["--no-report"], "to the tables"), ([], "to the report")):
            now = best_time(str(files), run, *extra)
            with as_of(given.commit, given.work):
                then = best_time(str(files), run, *extra)
            ratio = then.seconds / now.seconds
            print(f"{name}, {ending}: {now}; {given.commit}: {then}; {ratio:.1f} times")
