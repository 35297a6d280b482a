"""Error rates and power on simulated sites, under the default settings.

`pytest -s` prints the figures that docs/methods.md quotes.
"""

import numpy as np
import pytest

from clustersel import run_selection
from clustersel.formats.fasta import format_fasta
from clustersel.formats.weight_table import format_weights
from clustersel.selection import regimes
from clustersel.selection.paper.effects import prepare_effects
from clustersel.sequence.sequences import Sequences
from clustersel.simulate.mutation import MAMMALIAN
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
    results = run(pairs, copies)
    for p in describe(name, results):
        assert 0.003 < share(p, 0.01) <= 0.02
    assert min(results["set_p_upper"][0], results["set_p_lower"][0]) > 0.01
    upper, _ = describe(name, run(pairs, copies, method="paper", max_draws=10_000))
    assert share(upper, 0.01) > 0.1


def test_peaks_chosen_by_affinity_hold_their_error_rate_and_keep_power(run):
    pairs = simulate_pairs(Sites(AFFINITY, 4200, peak_share=0.01, selected=200, seed=14))
    results, neutral = run(pairs, regimes=True), slice(200, None)
    for p in describe("chosen by affinity", results, neutral):
        assert share(p, 0.01) <= 0.02
        assert 0.025 <= share(p, 0.05) <= 0.075
    assert share(results["p_without_ascertainment"][neutral], 0.01) > 0.04
    powers = [share(results[p][:200], 0.05) for p in ("p", "p_directional")]
    errors = [share(results[p][neutral], 0.01) for p in ("p_stabilising", "p_directional")]
    print("power of p and p_directional:", powers, "errors of the regimes:", errors)
    assert powers[0] >= 0.35
    assert max(errors) <= 0.02
    describe("chosen by affinity", run(pairs, method="paper", max_draws=10_000), neutral)


@pytest.mark.parametrize("n", [2, 3, 10])
@pytest.mark.parametrize(
    ("regime", "a", "b"), [("neutral", 1, 1), ("stabilising", 8, 8), ("directional", 16, 1)]
)
def test_regimes_hold_their_error_rate(run, write, regime, a, b, n):
    rng = np.random.default_rng(n)
    weights = rng.normal(size=4**5).astype(np.float32)
    ancestors = rng.integers(4, size=(1500, 150), dtype=np.uint8)
    derived, possible = ancestors.copy(), (np.arange(600) % 4 > 0) * 1.0
    for site in derived:
        bins, _ = regimes.prepare_regimes(prepare_effects(site, weights, 5).partial[-1], possible)
        chances = possible * regimes.fixation((bins + 0.5) / 129, a, b)
        for _ in range(n):
            at, change = divmod(rng.choice(600, p=chances / chances.sum()), 4)
            site[at] ^= change
            chances[4 * at : 4 * at + 4] = 0
    pairs = [Sequences.join([""] * 1500, list(rows)) for rows in (ancestors, derived)]
    table = write("weights.tsv", format_weights(weights, both_strands=False))
    results = run(pairs, weights=table, method="paper", regimes=True, draws=2000, max_draws=2000)
    called = {
        name: np.mean(results["regime"].values == name) for name in ("stabilising", "directional")
    }
    print(regime, n, called)
    if regime == "neutral":
        assert max(called.values()) <= 0.02
    if regime == "stabilising":
        assert called["directional"] <= 0.02
    if regime != "neutral" and n == 10:
        assert called[regime] > 0.5
