"""Whatever happens to a run, the same command again gives the same tables, and loses nothing."""

import errno
import json
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from drivers import process, receipts, tables
from dying_driver import run_until_killed
from shrunk import shrink

import clustersel
from clustersel.engine.clusters.workers import start_workers
from clustersel.engine.lock import locking
from clustersel.engine.receipts import Receipt
from clustersel.engine.request import Workplace
from clustersel.runs.requests import Resumption, as_request, plan_of
from clustersel.store.arrays import Store, Variable

ANALYSES = ["retention", "calibrated", "selection", "peaks", "divided"]


@pytest.fixture(autouse=True)
def _divide_finely(request, monkeypatch):
    if "analysis" in request.fixturenames and request.getfixturevalue("analysis") == "divided":
        monkeypatch.setenv("SHRUNK", "1")
        shrink(monkeypatch.setattr)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def plan_in(folder):
    return plan_of(as_request(Resumption(folder)))


def in_planned_order(folder):
    names = [stage.name for stage in plan_in(folder).stages]
    return sorted(clustersel.status(folder).stages, key=lambda stage: names.index(stage.name))


def scratch_behind(folder, name):
    """The stages whose scratch a stage reads, directly or not. They run again before it does."""
    after = next(stage.after for stage in plan_in(folder).stages if stage.name == name)
    texts = {
        own: [x.read_text() for x in folder.glob(f"checkpoints/{own}/*.json")] for own in after
    }
    gone = [own for own in after if any("checkpoints/scratch" in text for text in texts[own])]
    return set(gone).union(*(scratch_behind(folder, own) for own in gone))


@pytest.fixture
def finished(undisturbed, tmp_path, analysis):
    return shutil.copytree(undisturbed(analysis), tmp_path / "run")


@pytest.mark.parametrize("analysis", ANALYSES)
def test_killed_in_every_stage(cli, commands, undisturbed, tmp_path, analysis):
    rng, recorded = random.Random(1), {}
    for stage in in_planned_order(undisturbed(analysis)):
        moment = rng.randrange(12 * stage.partitions)
        command = *commands[analysis], "--workers", 1, "-o", tmp_path
        assert run_until_killed(stage.name, moment, *command) == -signal.SIGKILL
        status = clustersel.status(tmp_path)
        unfinished = [own.name for own in status.stages if own.done < own.partitions]
        assert (status.state, unfinished) == ("stopped", [stage.name])
        assert recorded.items() <= receipts(tmp_path).items(), "a finished partition was redone"
        recorded = receipts(tmp_path)

    assert cli(*commands[analysis], "-o", tmp_path).status == 0
    assert recorded.items() < receipts(tmp_path).items()
    assert tables(tmp_path) == tables(undisturbed(analysis))
    assert not list(tmp_path.rglob("*.partial*"))
    assert clustersel.status(tmp_path).state == "finished"


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[:-5])


@pytest.mark.parametrize("damage", [Path.unlink, truncate, flip_a_bit])
@pytest.mark.parametrize("analysis", ANALYSES)
def test_damage_to_any_stage_is_mended_and_nothing_else_redone(
    cli, undisturbed, finished, analysis, damage
):
    rng = random.Random(damage.__name__)
    for stage in clustersel.status(finished).stages:
        receipt = rng.choice(
            sorted(x for x in receipts(finished) if x.startswith(f"{stage.name}/"))
        )
        files = json.loads((finished / "checkpoints" / receipt).read_text())["files"]
        if lasting := [
            name
            for name in files
            if "scratch" not in name and not name.endswith(("tsv", "meme", "html", "bed"))
        ]:
            before = receipts(finished)
            damage(finished / rng.choice(lasting))
            assert cli("resume", finished, "--no-report").status == 0
            redone = {name for name, when in receipts(finished).items() if before[name] != when}
            scratch = scratch_behind(finished, stage.name)
            assert {name for name in redone if name.split("/")[0] not in scratch} == {receipt}
    assert tables(finished) == tables(undisturbed(analysis))
    expected = xr.open_zarr(undisturbed(analysis) / "results.zarr")
    assert xr.open_zarr(finished / "results.zarr").equals(expected)


@pytest.mark.parametrize("workers", [1, 5])
@pytest.mark.parametrize("analysis", ANALYSES)
def test_workers_do_not_change_the_tables(cli, commands, undisturbed, tmp_path, analysis, workers):
    assert cli(*commands[analysis], "-o", tmp_path, "--workers", workers).status == 0
    assert tables(tmp_path) == tables(undisturbed(analysis))


@pytest.mark.parametrize("analysis", ANALYSES[:-1])
def test_the_users_own_client_does_the_work(undisturbed, tmp_path, analysis):
    (tmp_path / "checkpoints").mkdir()
    shutil.copy(undisturbed(analysis) / "checkpoints/run.json", tmp_path / "checkpoints")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        clustersel.resume(tmp_path, client=client)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 3
    assert tables(tmp_path) == tables(undisturbed(analysis))


@pytest.mark.parametrize(
    ("analysis", "change", "message"),
    [
        ("retention", ["-k", 8], "k was 9 and is now 8"),
        ("retention", ["--species", "sp1,sp2"], "species was not given and is now sp1,sp2"),
        ("selection", ["--seed", 7], "seed was 0 and is now 7"),
    ],
)
def test_other_parameters_are_refused(cli, commands, finished, analysis, change, message):
    before = contents(finished)
    outcome = cli(*commands[analysis], *change, "-o", finished)
    assert (outcome.status, contents(finished)) == (2, before)
    assert message in outcome.err


@pytest.mark.parametrize("analysis", ["retention"])
def test_inputs_may_move_but_not_change(cli, commands, finished, simulated, write, analysis):
    before, tree = receipts(finished), (simulated / "tree.nwk").read_text()
    assert cli(*commands[analysis], "--tree", write("t.nwk", tree), "-o", finished).status == 0
    write("t.nwk", tree.replace("0.0", "0.1"))
    outcome = cli("resume", finished)
    assert (outcome.status, receipts(finished)) == (2, before)
    assert "t.nwk) has other content" in outcome.err


def test_mended_input_may_reuse_the_folder(cli, commands, undisturbed, simulated, write, tmp_path):
    wrong = write("t.nwk", (simulated / "tree.nwk").read_text().replace("sp3", "typo"))
    assert cli(*commands["retention"], "--tree", wrong, "-o", tmp_path).status == 2
    assert 'species "sp3" is not in' in cli("status", tmp_path).out
    assert cli(*commands["retention"], "-o", tmp_path).status == 0
    assert tables(tmp_path) == tables(undisturbed("retention"))


def test_a_wrong_profile_does_not_give_up_the_checkpoints(cli, commands, tmp_path):
    assert cli(*commands["selection"], "-o", tmp_path, "--cluster", "typo").status == 2
    before = receipts(tmp_path)
    assert "seed was 0" in cli(*commands["selection"], "-o", tmp_path, "--seed", 1).err
    assert receipts(tmp_path) == before != {}


@pytest.mark.parametrize("analysis", ["selection"])
def test_a_second_driver_is_refused(cli, finished, analysis):
    before = contents(finished)
    with locking(finished):
        outcome = cli("resume", finished)
        assert clustersel.status(finished).state == "running"
    assert (outcome.status, contents(finished)) == (1, before)
    assert "is in use by process" in outcome.err


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_full_disk_loses_nothing(cli, commands, undisturbed, tmp_path, analysis):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    expected = tables(undisturbed(analysis))
    driver = process(*commands[analysis], "-o", tmp_path, "--no-progress", preexec_fn=fill_up)
    assert driver.wait() == 1
    (message,) = driver.stderr.read().splitlines()
    assert "is full. Free some space" in message
    recorded = receipts(tmp_path)
    assert cli(*commands[analysis], "-o", tmp_path).status == 0
    assert recorded.items() <= receipts(tmp_path).items()
    assert tables(tmp_path) == expected


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_disk_that_fills_in_every_stage(
    cli, commands, undisturbed, tmp_path, monkeypatch, analysis
):
    """Each time, the stage's last file is written in part, and no receipt can be."""
    full_in = None

    def issue_or_fail(receipt, files, issue=Receipt.issue, **facts):
        if receipt.stage == full_in:
            if "scratch" in str(files[-1]) or files[-1].suffix not in (
                ".tsv",
                ".meme",
                ".html",
                ".bed",
            ):
                truncate(files[-1])
            raise OSError(errno.ENOSPC, "No space left on device")
        issue(receipt, files, **facts)

    expected, recorded = tables(undisturbed(analysis)), {}
    monkeypatch.setattr(Receipt, "issue", issue_or_fail)
    for full_in in [stage.name for stage in in_planned_order(undisturbed(analysis))]:
        outcome = cli(*commands[analysis], "-o", tmp_path, "--workers", 1)
        assert (outcome.status, "is full. Free some space" in outcome.err) == (1, True), full_in
        assert recorded.items() <= receipts(tmp_path).items()
        recorded = receipts(tmp_path)
    full_in = None
    assert cli(*commands[analysis], "-o", tmp_path).status == 0
    assert tables(tmp_path) == expected


def test_an_interrupt_exits_with_130(commands, tmp_path):
    driver = process(*commands["selection"], "--draws", 2_000_000, "-o", tmp_path)
    assert driver.stderr.readline().startswith("weights")
    assert driver.stderr.readline().startswith("sites")
    time.sleep(2)
    driver.send_signal(signal.SIGINT)
    assert driver.wait(20) == 130
    assert "Traceback" not in driver.stderr.read()


def test_files_of_others_are_never_overwritten(cli, commands, write, tmp_path):
    theirs = write("sites.tsv", "mine")
    outcome = cli(*commands["selection"], "-o", tmp_path)
    assert (outcome.status, list(tmp_path.iterdir()), theirs.read_text()) == (2, [theirs], "mine")


@pytest.mark.parametrize("analysis", ["selection"])
def test_an_edited_table_is_kept(cli, finished, analysis):
    before = tables(finished)
    (finished / "sites.tsv").write_text("my notes")
    assert cli("resume", finished).status == 0
    assert tables(finished) == {**before, "sites.changed1.tsv": b"my notes"}


@pytest.mark.parametrize("damage", [Path.unlink, truncate, flip_a_bit])
@pytest.mark.parametrize("shards", [None, (200,)])
def test_a_store_never_reads_damage_as_data(tmp_path, damage, shards):
    store, variable = Store(tmp_path), Variable("x", ("i",), np.int64, "")
    store.declare(variable, (400,), (100,), shards)
    with pytest.raises(ValueError, match="whole chunks"):
        store.write(variable, np.zeros(50), 0)
    files = store.write(variable, np.zeros(400))
    assert not store.read(variable).any()
    damage(files[1])
    with pytest.raises(clustersel.ClusterselError, match="is damaged"):
        store.read(variable)


def test_a_local_cluster_opens_no_port(tmp_path):
    def ports():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = ports()
    with start_workers(tmp_path, Workplace()):
        assert ports() <= before
