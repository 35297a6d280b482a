import os
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
from cluster_fixtures import ends_well, profile, require, run, scheduler, start  # noqa: F401
from drivers import process
from hypothesis import settings
from trio import Trio

from clustersel.cli import main
from clustersel.formats.fasta import format_fasta
from clustersel.formats.newick import format_newick
from clustersel.formats.weight_table import format_weights
from clustersel.runs.console import tune_process
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

tune_process()  # since most tests run the command within this process
# A shell starts a background job with Ctrl-C ignored, which the tests' drivers would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(os.environ.get("CLUSTERSEL_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.get_closest_marker("verification") is None)


@pytest.fixture(scope="session")
def data():
    """The public data sets. CI must have them."""
    require(DATA.is_dir(), f"the public data is not in {DATA}; set CLUSTERSEL_DATA")
    return DATA


def flag_of(name):
    return f"-{name}" if len(name) == 1 else f"--{name}"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def write(tmp_path):
    """Write a file of text or bytes, exactly as given."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A folder of small inputs for both analyses."""
    folder = tmp_path_factory.mktemp("simulated")
    tree = random_tree(5, depth=0.1)
    weights = motif_weights("TGACTC")
    ancestors, derived = simulate_pairs(Sites(weights, 2500, 60, 3, selected=50))
    texts = {
        "tree.nwk": format_newick(tree),
        "promoters.maf": simulate_maf(Promoters(tree, 200, 500, {"TGACGTCA": 20.0}, copies=400)),
        "regions.bed": (f"chr1 {at} {at + 450}\n" for at in range(0, 200_000, 1000)),
        "ancestors.fa": format_fasta(ancestors),
        "derived.fa": format_fasta(derived),
        "weights.tsv": format_weights(weights, both_strands=True),
    }
    for name, text in texts.items():
        (folder / name).write_text("".join(text))
    return folder


@pytest.fixture(scope="session")
def trio(tmp_path_factory):
    return Trio(tmp_path_factory.mktemp("trio"))


@pytest.fixture(scope="session")
def commands(simulated, trio):
    """The arguments, but for the output, of a small run of each analysis."""
    options = trio.options(peaks=trio.folder / "focal.bed", l=6, k=4, d=2)
    return {
        "peaks": [
            *("selection", "--sister-control", "--regimes"),
            *(word for name, value in options.items() for word in (flag_of(name), value)),
        ],
        "calibrated": [
            *("retention", simulated / "promoters.maf", "--tree", simulated / "tree.nwk", "-k", 8),
        ],
        "divided": [
            *("retention", simulated / "promoters.maf", "--tree", simulated / "tree.nwk", "-k", 6),
            *("--regions", simulated / "regions.bed", "--both-strands", "--clade", "sp0,sp1"),
            *("--no-assemble", "--no-report"),
        ],
        "retention": [
            *("retention", simulated / "promoters.maf", "--tree", simulated / "tree.nwk"),
            *("--method", "paper", "-k", 9, "--gap-filter", "all"),
        ],
        "selection": [
            *("selection", "--ancestors", simulated / "ancestors.fa"),
            *("--derived", simulated / "derived.fa", "--weights", simulated / "weights.tsv"),
            *("--method", "paper", "--draws", 2000, "--max-draws", 20000),
        ],
    }


@pytest.fixture(scope="session")
def undisturbed(commands, tmp_path_factory):
    folders = {}

    def folder_of(analysis):
        if analysis not in folders:
            folders[analysis] = tmp_path_factory.mktemp(analysis)
            driver = process(*commands[analysis], "-o", folders[analysis])
            assert driver.wait() == 0, driver.stderr.read()
        return folders[analysis]

    return folder_of
