"""Plans and keys: what is checked before any work, and what is redone after a change."""

import inspect
import json
import os
import random
import shutil
from dataclasses import dataclass

import pytest
from drivers import receipts, tables

import clustersel
from clustersel.cli.options import SettingsCommand
from clustersel.engine import inputs
from clustersel.engine.dispatch import Dispatcher
from clustersel.engine.lifecycle import execute
from clustersel.engine.options import option
from clustersel.engine.plan import Plan, step
from clustersel.engine.receipts import Receipt, stamp
from clustersel.engine.request import Request
from clustersel.errors import InputError
from clustersel.runs import requests


@pytest.fixture
def stopped(cli, monkeypatch):
    """Runs a command up to its report, where it stops on what seems bad input."""

    def refuse(_folder):
        raise InputError("stopped")

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(requests, "_write_report", refuse)
            assert "Error: stopped" in cli(*arguments).err

    return run


def redone(before, folder):
    return {
        name.split("/")[0] for name, when in receipts(folder).items() if before.get(name) != when
    }


INGEST = {"parse", "index", "layout", "declare", "regions", "stitch", "seal"}
RATES = {"tree", "survey", "rate"}
SITES = {"peaks", "loci", "sites", *INGEST}


@pytest.mark.parametrize(
    ("analysis", "change", "kept"),
    [
        ("calibrated", ["-k", 7], {*INGEST, *RATES, "ancestors", "chances"}),
        ("calibrated", ["--clade", "sp0,sp1"], {*INGEST, *RATES, "chances", "copies"}),
        ("calibrated", ["--no-assemble"], {*INGEST, *RATES, "count", "fit"}),
        ("calibrated", ["--seed", 3], INGEST | RATES),
        ("calibrated", ["--rate", 0.9], {*INGEST, "tree"}),
        ("calibrated", ["--both-strands"], INGEST),
        ("calibrated", ["--method", "paper"], {*INGEST, "tree"}),
        ("calibrated", ["--species", "sp1,sp2"], set()),
        ("retention", ["--gap-filter", "pair"], INGEST | RATES),
        ("selection", ["--tail", "lower"], {"weights", "sites", "test", "refine"}),
        ("selection", ["--max-draws", 30_000], {"weights", "sites", "test"}),
        ("selection", ["--exclude-cpg"], {"weights"}),
        ("peaks", ["--min-roc-area", 0.5], {*SITES, "train", "ancestors", "rates"}),
        ("peaks", ["--tail", "lower"], {*SITES, "train", "judge", "rates"}),
        ("peaks", ["--exclude-adjacent"], {*SITES, "train", "judge", "ancestors"}),
        ("peaks", ["-C", 3], {*SITES, "examples", "ancestors"}),
        ("peaks", ["--peak-width", 80], set()),
    ],
)
def test_a_mended_option_redoes_only_what_depends_on_it(
    cli, stopped, commands, tmp_path, analysis, change, kept
):
    mended, fresh = tmp_path / "mended", tmp_path / "fresh"
    stopped(*commands[analysis], "-o", mended)
    before = receipts(mended)
    for folder in (mended, fresh):
        assert cli(*commands[analysis], *change, "--no-report", "-o", folder).status == 0
    assert tables(mended) == tables(fresh)
    assert kept <= {name.split("/")[0] for name in before} - redone(before, mended)
    arrays = [
        {path.name for path in (own / "results.zarr").glob("*/") if any(path.iterdir())}
        for own in (mended, fresh)
    ]
    assert arrays[0] == arrays[1]


def test_replacing_one_of_41_files_parses_one(cli, simulated, undisturbed, write, tmp_path):
    blocks = (simulated / "promoters.maf").read_text().split("\n\n")[:-1]
    texts = ["\n\n".join(blocks[i * 200 // 41 : (i + 1) * 200 // 41]) + "\n" for i in range(41)]
    files = [write(f"{i}.maf", text) for i, text in enumerate(texts)]
    command = "retention", *files, "--tree", simulated / "tree.nwk", "-k", 8, "-o", tmp_path / "run"
    write("17.maf", texts[17] + "\n" + texts[16].replace("ACG", "TTT"))  # clashes in the stitch
    assert "17.maf line" in cli(*command).err
    before = receipts(tmp_path / "run")
    write("17.maf", texts[17])
    assert cli(*command).status == 0
    parsed = {name: when for name, when in receipts(tmp_path / "run").items() if "parse" in name}
    assert len(parsed) == 41
    assert [name for name in parsed if parsed[name] != before[name]] == ["parse/17.json"]
    assert tables(tmp_path / "run") == tables(undisturbed("calibrated"))


def test_a_run_whose_store_is_whole_resumes_without_its_maf(
    cli, stopped, simulated, undisturbed, tmp_path
):
    maf, run = shutil.copy(simulated / "promoters.maf", tmp_path), tmp_path / "run"
    stopped("retention", maf, "--tree", simulated / "tree.nwk", "-k", 8, "-o", run)
    os.unlink(maf)  # noqa: PTH108
    shutil.rmtree(run / "checkpoints/work/fit")
    assert cli("resume", run).status == 0
    assert tables(run) == tables(undisturbed("calibrated"))
    (run / "alignment.zarr/bases/c.0.0").unlink()
    assert "promoters.maf cannot be read" in cli("resume", run).err


def test_a_wrong_clade_is_refused_before_the_alignment_is_read(cli, simulated, write, tmp_path):
    maf, tree = write("x.maf", "this is no MAF"), simulated / "tree.nwk"
    outcome = cli("retention", maf, "--tree", tree, "--clade", "sp0,typo", "-o", tmp_path / "run")
    assert (outcome.status, (tmp_path / "run").exists()) == (2, False)
    assert '--clade "sp0,typo"' in outcome.err


def test_a_resume_with_nothing_to_do_reads_no_input_and_no_chunk(
    cli, commands, tmp_path, monkeypatch
):
    assert cli(*commands["calibrated"], "-o", tmp_path).status == 0
    monkeypatch.setattr(inputs, "hash_part", None)
    monkeypatch.setattr(Receipt, "holds", None)
    assert cli(*commands["calibrated"], "-o", tmp_path).status == 0


@pytest.mark.parametrize("noticed_by", ["a reader", "--verify"])
def test_damage_that_left_no_trace_is_never_trusted(cli, undisturbed, tmp_path, noticed_by):
    run, name = shutil.copytree(undisturbed("calibrated"), tmp_path / "run"), "results.zarr/q/c.0"
    whole = (run / name).read_bytes()
    (run / name).write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
    for path in (run / "checkpoints/columns").iterdir():  # as if the disk had flipped the bit
        content = json.loads(path.read_text())
        content["stamps"] |= {name: stamp(run / name)} if name in content["stamps"] else {}
        path.write_text(json.dumps(content))
    if noticed_by == "a reader":
        assert "is damaged: q cannot be read" in cli("resume", run).err
    assert cli("resume", run, *["--verify"] * (noticed_by == "--verify")).status == 0
    assert (run / name).read_bytes() == whole


@pytest.mark.parametrize("analysis", ["calibrated", "retention", "selection", "peaks"])
def test_the_order_of_the_tasks_does_not_change_the_tables(
    cli, commands, undisturbed, tmp_path, monkeypatch, analysis
):
    def submit_shuffled(dispatcher, stage, jobs, *others, submit=Dispatcher.submit, **named):
        for label in random.Random(stage).sample(list(jobs), len(jobs)):
            submit(dispatcher, stage, {label: jobs[label]}, light=True, alone=True)

    monkeypatch.setattr(Dispatcher, "submit", submit_shuffled)
    assert cli(*commands[analysis], "-o", tmp_path, "--workers", 50, "--no-report").status == 0
    assert tables(tmp_path) == tables(undisturbed(analysis))


@pytest.mark.parametrize("analysis", ["calibrated", "retention", "peaks"])
def test_the_forecast_names_the_stages_and_their_tasks(
    cli, commands, undisturbed, tmp_path, analysis
):
    line = cli(*commands[analysis], "-o", tmp_path, "--dry-run").out.splitlines()[0]
    planned = dict(own.split() for own in line.partition(": ")[2].split(", "))
    assert planned == {
        own.name: str(own.partitions) for own in clustersel.status(undisturbed(analysis)).stages
    }


def test_one_declaration_gives_an_option_everywhere(tmp_path):
    @dataclass(frozen=True)
    class Settings(Request):
        """Write a number."""

        command = "number"
        new_option: int = option(4, "The number.", within=(1, 9))

    def write_number(settings):
        def write():
            (tmp_path / "number").write_text(str(settings.new_option))
            if settings.new_option == 5:
                raise InputError("not five")
            return [tmp_path / "number"]

        settings.check()
        execute(Plan(settings, [step("first", list), step("write", write)], ["number"], tmp_path))

    (own, *_) = SettingsCommand("number", Settings, print).params
    assert (own.opts, own.type.name, own.help) == (
        ["--new-option"],
        "integer",
        "The number.  [default: 4]",
    )
    with pytest.raises(InputError, match="--new-option is 12; it must be from 1 to 9"):
        write_number(Settings(output=tmp_path, new_option=12))
    with pytest.raises(InputError, match="not five"):
        write_number(Settings(output=tmp_path, new_option=5))
    before = receipts(tmp_path)
    write_number(Settings(output=tmp_path, new_option=6))
    assert redone(before, tmp_path) == {"first", "write"}  # no stage names it, so all use it
    assert json.loads((tmp_path / "checkpoints/run.json").read_text())["parameters"] == {
        "new_option": 6
    }


def test_functions_show_their_keywords():
    shown = inspect.signature(clustersel.run_retention).parameters
    assert (next(iter(shown)), shown["k"].default, shown["k"].annotation) == ("alignment", 10, int)
    assert "gap_filter: For `method` paper" in clustersel.run_retention.__doc__
    with pytest.raises(TypeError, match="mask_repeat"):
        clustersel.run_retention("x.maf", output="x", mask_repeat=True)
