"""Error rates and power on simulated sites, on their own and as sets, under the default settings.

`pytest -s` prints the figures that docs/methods.md quotes.
"""

import evolution
import numpy as np
import pandas as pd
import pytest
from decoys import Decoy, Genomes
from evolution import Scenario, simulate_trio, write_trio

from clustersel import ingest, run_selection
from clustersel.formats.fasta import format_fasta
from clustersel.formats.newick import parse_newick
from clustersel.formats.weight_table import format_weights
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.selection import fitness
from clustersel.sequence.sequences import Sequences
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import Promoters, simulate_maf
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

AFFINITY = motif_weights("TGACGCAATC")


@pytest.fixture
def run(write, tmp_path):
    def run_pairs(pairs, copies=1, **options):
        files = {}
        for kind, sites in zip(("ancestors", "derived"), pairs, strict=True):
            copied = sites.take(list(range(len(sites))) * copies)
            names = [f"site{i}" for i in range(len(copied))]
            files[kind] = write(kind, format_fasta(Sequences(names, copied.bases, copied.offsets)))
        return run_selection(
            **files, output=tmp_path / options.get("method", "default"), **options
        ).load()

    return run_pairs


def share(p, level):
    return float((p < level).mean())


def describe(name, results, neutral=slice(None)):
    upper, lower = results["p_upper"][neutral], results["p_lower"][neutral]
    figures = (f"{share(p, level):.1%}" for level in (0.01, 0.05) for p in (upper, lower))
    print(name, results.attrs["parameters"]["method"], *figures, sep=" | ")
    return upper, lower


@pytest.mark.parametrize(
    ("name", "design", "copies"),
    [
        ("no motif", Sites(AFFINITY, 2000, seed=11), 1),
        ("CpG-rich", Sites(AFFINITY, 2000, gc=0.65, mutation=MAMMALIAN, seed=12), 1),
        ("duplicated", Sites(AFFINITY, 1500, seed=13), 3),
    ],
)
def test_neutral_sites_hold_their_error_rate(run, name, design, copies):
    pairs = simulate_pairs(design)
    results = run(pairs, copies, min_roc_area=0)  # there is nothing to learn
    for p in describe(name, results):
        assert 0.003 < share(p, 0.01) <= 0.015
    assert results["set_p_upper"][0] > 0.002
    upper, _ = describe(name, run(pairs, copies, method="paper", max_draws=10_000))
    assert share(upper, 0.01) > 0.1


def test_peaks_chosen_by_affinity_hold_their_error_rate_and_keep_power(run):
    pairs = simulate_pairs(Sites(AFFINITY, 4200, peak_share=0.01, selected=200, seed=14))
    results, neutral = run(pairs, regimes=True), slice(200, None)
    for p in describe("chosen by affinity", results, neutral):
        assert share(p, 0.01) <= 0.015
        assert 0.025 <= share(p, 0.05) <= 0.06
    powers = [share(results["q"][:200], 0.05), share(results["p_directional"][:200], 0.01)]
    errors = [share(results[p][neutral], 0.01) for p in ("p_stabilising", "p_directional")]
    print("power of q and p_directional:", powers, "errors of the regimes:", errors)
    assert powers[0] >= 0.85
    assert max(errors) <= 0.015
    assert set(results["regime"].values) == {"undecided", "stabilising", "directional"}
    describe("chosen by affinity", run(pairs, method="paper", max_draws=10_000), neutral)


@pytest.mark.parametrize("method", ["calibrated", "paper"])
@pytest.mark.parametrize("n", [2, 3, 10])
@pytest.mark.parametrize(
    ("regime", "a", "b"), [("neutral", 1, 1), ("stabilising", 8, 8), ("directional", 16, 1)]
)
def test_regimes_hold_their_error_rate(run, write, regime, a, b, n, method):
    rng = np.random.default_rng(n)
    weights = rng.normal(size=4**5).astype(np.float32)
    ancestors = rng.integers(4, size=(1500, 150), dtype=np.uint8)
    derived, possible = ancestors.copy(), (np.arange(600) % 4 > 0) * 1.0
    for site in derived:
        effects = KmerWeights(weights).effects(Sequences.join([""], [site])).ravel()
        chances = possible * fitness.fixation(
            fitness.MIDDLES[fitness.rank_effects(effects, possible)], a, b
        )
        for _ in range(n):
            at, change = divmod(rng.choice(600, p=chances / chances.sum()), 4)
            site[at] ^= change
            chances[4 * at : 4 * at + 4] = 0
    pairs = [Sequences.join([""] * 1500, list(rows)) for rows in (ancestors, derived)]
    table = write("weights.tsv", format_weights(weights, both_strands=False))
    forward = {"ascertainment": "none", "min_roc_area": 0, "transition_ratio": 1}
    options = {"draws": 2000, "max_draws": 2000} if method == "paper" else forward
    results = run(pairs, weights=table, method=method, regimes=True, **options)
    called = {
        name: np.mean(results["regime"].values == name) for name in ("stabilising", "directional")
    }
    print(method, regime, n, called)
    if regime == "neutral":
        assert max(called.values()) <= 0.02
    if regime == "stabilising":
        assert called["directional"] <= 0.02
    if regime != "neutral" and n == 10:
        assert called[regime] > 0.5


def read_answers(run):
    """The tested rows of branches.tsv, and sets.tsv."""
    branches, sets = (pd.read_table(run / f"{name}.tsv") for name in ("branches", "sets"))
    return branches.query("status == 'tested'"), sets


@pytest.mark.parametrize("divergence", [0.01, 0.03, 0.08, 0.25])
def test_neutral_peaks_are_calibrated_on_the_focal_and_the_sister_branch(
    write, tmp_path, divergence
):
    """Peaks are called in the focal species. The DNA has CpG hypermutation and indels."""
    newick = "((focal:{0},sister:{0}):{1},outgroup:{2});".format(
        *divergence * np.array([1, 0.5, 1.5])
    )
    design = Promoters(parse_newick(newick, ""), 4000, 2000, mutation=MAMMALIAN, regional=0.3)
    maf, tree = write("all.maf", simulate_maf(design)), write("tree.nwk", newick)
    ingest(maf, tree=tree, output=tmp_path / "store")
    genomes = Genomes(tmp_path / "store")
    files = genomes.write(tmp_path, Decoy(evolution.COUNTS, 1.0, 1, False, 0), count=5000)
    species = {name: name for name in ("focal", "sister", "outgroup")}
    genome, run = genomes.write_genome(tmp_path / "genome.fa"), tmp_path / "run"
    run_selection(**files, **species, genome=genome, sister_control=True, report=False, output=run)
    branches, sets = read_answers(run)
    for (name, own), whole in zip(branches.groupby("branch"), sets.itertuples(), strict=True):
        shares = [share(own[p], level) for level in (0.01, 0.05) for p in ("p_upper", "p_lower")]
        z = whole.mean_z * np.sqrt(whole.changed_sites)
        print(
            divergence,
            name,
            *(f"{x:.1%}" for x in shares),
            f"z {z:.1f}",
            whole.p_upper,
            whole.constraint,
        )
        assert 0.002 < min(shares[:2]) <= max(shares[:2]) < 0.014
        assert 0.025 < min(shares[2:]) <= max(shares[2:]) < 0.06
        assert abs(z) < 3.3
        assert np.nanmin([whole.p_upper, whole.p_lower]) > 0.025
        assert whole.constraint_low < 0
    assert not (branches["q"] < 0.05).any()


def run_scenario(folder, scenario, keep=slice(None)):
    arguments = write_trio(folder, *(rows[keep] for rows in simulate_trio(scenario)))
    run_selection(**arguments, sister_control=True, report=False, output=folder / "run")
    return read_answers(folder / "run")


@pytest.mark.parametrize("divergence", [0.01, 0.08, 0.25])
def test_decaying_motifs_are_selected_in_neither_direction(tmp_path, divergence):
    branches, sets = run_scenario(tmp_path, Scenario(evolution.neutral, divergence, burn_in=0))
    print(divergence, sets.filter(regex="p_|constraint").to_string(), sep="\n")
    assert share(branches.query("branch == 'focal'")["p_lower"], 0.01) > 0.04  # they were sites
    assert not (branches["q"] < 0.05).any()
    assert np.nanmin(sets[["p_upper", "p_lower"]]) > 0.025
    assert sets["adaptive_share_low"].max() == 0
    assert sets["constraint_low"].max() < 0 < sets["constraint_high"].min()


LANDSCAPES = evolution.stabilising(0), evolution.stabilising(-3), evolution.saturating


@pytest.mark.parametrize("truth", [0.0, 0.02, 0.1])
@pytest.mark.verification
def test_the_adaptive_shares_interval_covers_the_truth(tmp_path, truth):
    """The other sites are under stabilising selection, at 1%, 2% or 4% divergence."""
    rows, calls = [], 0
    for run in range(18):
        divergence, seed = 0.01 * 2 ** (run // 3 % 3), 1000 + run + round(1000 * truth)
        scenario = Scenario(LANDSCAPES[run % 3], divergence, round(2000 * truth), seed=seed)
        branches, sets = run_scenario(tmp_path / str(run), scenario)
        rows.append(sets.iloc[0].to_dict() | {"sister_p": sets["p_upper"][1]})
        calls += np.sum(branches["q"] < 0.05)
    sets = pd.DataFrame(rows)
    covered = (sets["adaptive_share_low"] <= truth) & (truth <= sets["adaptive_share_high"])
    print(
        truth, "covered", covered.sum(), "detected", np.sum(sets["p_upper"] < 0.025), "calls", calls
    )
    print(sets.filter(regex="share|constraint$").describe().round(3).to_string())
    assert covered.mean() >= 0.85
    assert sets["constraint_low"].min() > 0.4
    assert np.sum(sets["sister_p"] < 0.025) <= 1
    if truth:
        assert np.mean(sets["p_upper"] < 0.025) >= 0.8
        assert sets["adaptive_share"].max() < 1.1 * truth
    else:
        assert (calls, sets["p_upper"].min() > 0.025) == (0, True)
