"""What the released commit stored still opens, and the published tests still give their tables."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from drivers import tables

import clustersel

RELEASED = "55ef0af"
# One process runs every command. A run whose name ends in "-stopped" is interrupted as its last
# stage is about to issue a receipt.
SCRIPT = """
import json, sys
from clustersel.cli import main
from clustersel.engine.receipts import Receipts

issue, last_stages = Receipts.issue, {}

def watched_issue(receipts, *arguments):
    if name.endswith("-stopped") and receipts.stage == last_stages[name.removesuffix("-stopped")]:
        raise KeyboardInterrupt
    issue(receipts, *arguments)

Receipts.issue = watched_issue
for name, command in json.loads(sys.argv[1]).items():
    try:
        main([*command, "-o", name])
    except SystemExit as end:
        assert end.code == (130 if name.endswith("-stopped") else 0), name
    last_stages[name] = list(json.load(open(f"{name}/checkpoints/run.json"))["stages"])[-1]
"""


@pytest.fixture(scope="module")
def old_commands(commands, simulated):
    paper = "--method", "paper", "--max-draws", 20_000, "--exclude-adjacent"
    svm = "-l", 6, "-k", 4, "-d", 2
    return {
        "selection": [*commands["peaks"], "--no-report"],
        "selection-paper": [*commands["peaks"], *paper, "--no-report"],
        "pairs": [*commands["selection"], "--no-report"],
        "retention": [*commands["calibrated"], "--no-report"],
        "retention-paper": [*commands["retention"], "--no-report"],
        "ingest": ["ingest", simulated / "promoters.maf", "--tree", simulated / "tree.nwk"],
        "train": ["train", "--positives", "positives.fa", *svm],
    }


@pytest.fixture(scope="module")
def released(old_commands, simulated, tmp_path_factory):
    """A folder with a finished and a stopped run of each command, made by the released commit."""
    folder = tmp_path_factory.mktemp("released")
    archive = ["git", "-C", Path(__file__).parents[1], "archive", RELEASED, "clustersel"]
    if (source := subprocess.run(archive, capture_output=True)).returncode:
        reason = f"this clone lacks the commit {RELEASED}"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    subprocess.run(["tar", "x", "-C", folder], input=source.stdout, check=True)
    records = (simulated / "derived.fa").read_text().split(">")[:101]
    (folder / "positives.fa").write_text(">".join(records))
    runs = {
        name + ending: list(map(str, command))
        for name, command in old_commands.items()
        for ending in ("", "-stopped")
    }
    score = "main(['score', 'positives.fa', '--model', 'train'])"
    done = subprocess.run(
        [sys.executable, "-c", f"{SCRIPT}\nprint('SCORES')\n{score}", json.dumps(runs)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    (folder / "scores").write_text(done.stdout.partition("SCORES\n")[2])
    return folder


def load(store):
    return xr.open_zarr(store).load()


@pytest.mark.parametrize(
    "name", ["selection", "selection-paper", "pairs", "retention", "retention-paper"]
)
def test_finished_runs_of_format_1(cli, old_commands, released, undisturbed, tmp_path, name):
    folder = shutil.copytree(released / name, tmp_path / "old")
    before, command = tables(folder), old_commands[name]
    assert {load(store).attrs["format_version"] for store in folder.glob("*.zarr")} == {1}
    assert cli("status", folder).out.startswith(f"{command[0]}: finished")
    assert cli("report", folder).status == cli("validate", folder).status == 0
    if name == "retention":
        assert cli(*command, "-o", folder).status == 0
        assert tables(folder) == before

    if name == "selection":
        assert "holds a run of format 1" in cli(*command, "-o", folder).err
        assert clustersel.weights(folder / "model.zarr").sizes["kmer"] == 4**6
    else:
        (folder / ("sites.tsv" if command[0] == "selection" else "motifs.tsv")).unlink()
        assert cli("resume", folder).status == 0
    if name in ("selection-paper", "pairs", "retention-paper"):
        assert cli(*command, "-o", tmp_path / "now").status == 0
        assert tables(tmp_path / "now") == before
    # The default scan's estimates have changed, so a damaged run is set aside and done anew.
    if name == "retention":
        assert tables(folder) == tables(undisturbed("calibrated"))
        del before["motifs.tsv"]
    assert tables(folder / "earlier-run1" if name == "retention" else folder) == before


@pytest.mark.parametrize("name", ["retention", "retention-paper"])
def test_the_genes_of_an_old_scan(cli, released, undisturbed, name):
    motif, now = ("TGACGTCA", "calibrated") if name == "retention" else ("TGACGTCAA", "retention")
    for options in ([], ["--conservation"]):
        found = cli("genes", released / name, motif, *options)
        assert found.out.count("\n") > 4
        assert found == cli("genes", undisturbed(now), motif, *options)
    old, new = (
        clustersel.occurrences(run, motif) for run in (released / name, undisturbed("calibrated"))
    )
    assert len(old) > 50
    assert old["start"].equals(new["start"])
    assert old["retained"].to_numpy() == pytest.approx(new["retained"], abs=0.02)


def test_an_old_selection_run_takes_evidence(released, trio, write, tmp_path):
    folder, genome = (
        shutil.copytree(released / "selection", tmp_path / "old"),
        trio.genome("man", "1"),
    )
    rows = (f"1\t{at + 1}\t.\t{genome[at]}\tA,C\t.\t.\t.\n" for at in range(0, len(genome), 50))
    found = clustersel.validate(
        folder, variants=write("v", ["#CHROM\n", *rows]), genes=write("g", "1 500 900 g 0 +\n")
    )
    (counts,) = found["polymorphisms"].itertuples()
    assert counts.sites == sum(found["target_genes"]["gene"] == "g") > 50
    assert counts.selected_polymorphisms + counts.other_polymorphisms == 2 * counts.sites


def test_an_old_alignment_store_is_scanned_anew(cli, released, undisturbed, tmp_path):
    assert load(released / "ingest").attrs["format_version"] == 1
    assert cli("status", released / "ingest").out.startswith("ingest: finished")
    assert cli("retention", released / "ingest", "-k", 8, "-o", tmp_path, "--no-report").status == 0
    assert tables(tmp_path) == tables(undisturbed("calibrated"))


def test_an_old_model_scores_as_it_did(cli, released):
    assert load(released / "train").attrs["format_version"] == 1
    assert cli("status", released / "train").out.startswith("train: finished")
    scores = cli("score", released / "positives.fa", "--model", released / "train").out
    assert scores.count("\n") == 101
    assert scores == (released / "scores").read_text()


@pytest.mark.parametrize(
    "name", ["selection-paper", "pairs", "retention", "retention-paper", "ingest", "train"]
)
def test_a_stopped_run_of_format_1_resumes(cli, released, undisturbed, name):
    folder = released / f"{name}-stopped"
    assert clustersel.status(folder).state == "stopped"
    outcome = cli("resume", folder, *["--no-report"] * (name not in ("ingest", "train")))
    assert outcome.status == 0, outcome.err
    assert clustersel.status(folder).state == "finished"
    if name in ("ingest", "train"):
        xr.testing.assert_equal(load(folder), load(released / name))
    else:
        assert tables(folder) == tables(
            undisturbed("calibrated") if name == "retention" else released / name
        )


def test_a_stopped_run_of_the_old_default_test_says_what_to_do(cli, released):
    folder = released / "selection-stopped"
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    outcome = cli("resume", folder)
    assert outcome.status == 2
    assert "holds a run of format 1" in outcome.err
    assert "another" in outcome.err
    assert {path: path.read_bytes() for path in before} == before
