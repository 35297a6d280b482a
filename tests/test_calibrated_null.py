"""The parts of the calibrated null, each against an exact or obvious version."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import beta, rankdata
from strategies import mutated_sites
from twins import selection as twin

from clustersel import run_selection
from clustersel.formats.fasta import format_fasta
from clustersel.selection import ascertainment, rates, regimes
from clustersel.selection.paper.effects import prepare_effects
from clustersel.selection.paper.null import FIELDS, Null, compare_with_null
from clustersel.selection.sites.pairs import UNCALLED, Pairs
from clustersel.sequence.bases import decode, encode
from clustersel.sequence.sequences import Sequences
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

WEIGHTS = np.random.default_rng(0).normal(size=4**4).astype(np.float32)
BY_NAME = twin.weight_dictionary(WEIGHTS, 4)
PEAK_MODEL = np.array([-3.0, 0.3, 0.5, 0.01])


def chance_of_peak(text):
    values = [BY_NAME.get(text[i : i + 4]) for i in range(len(text) - 3)]
    padded = [0.0] * 9 + [value or 0.0 for value in values] + [0.0] * 9
    best = max(sum(padded[i : i + 5]) for i in range(len(padded)))
    return expit(PEAK_MODEL @ [1, sum(padded), best, len(values) - values.count(None)])


@given(mutated_sites(st.text("ACGTACGTN", max_size=50)), st.sampled_from([1, -1]))
def test_the_chance_of_a_peak_equals_rescoring(site, chosen):
    ancestor, derived, events = site
    old, new = (twin.summed_weights(decode(bases), BY_NAME) for bases in (ancestor, derived))
    effects, out = prepare_effects(ancestor, WEIGHTS, 4), np.empty(1)
    profile = ascertainment.prepare_profile(effects, PEAK_MODEL, chosen)
    ascertainment.weigh_draws(events, np.array([new - old]), effects, profile, WEIGHTS, out)
    chance = chance_of_peak(decode(derived))
    assert out[0] == pytest.approx(chance if chosen > 0 else 1 - chance, rel=1e-4)


@pytest.mark.parametrize(("chosen", "spacing"), [(1, 1), (-1, 1), (0, 2)])
def test_the_weighted_tails_agree_with_enumeration(chosen, spacing):
    old, new, uncalled = "ACGTTGCAAGGCTATCGATC", "ACGTCGCAAGGCTACCGATC", [0, 9, 10]
    ancestor = encode(old).copy()
    ancestor[uncalled] |= UNCALLED
    pairs = Pairs(ancestor, Sequences.join(["site"], [encode(new)]))
    null = Null(WEIGHTS, 4, 1e-6, rates.fixed_rates(4), spacing, PEAK_MODEL, 10**6, 10**6, False)
    arrays = pairs.ancestors, pairs.contexts, pairs.changes
    site = np.ones(1, bool), np.ones(1, np.uint64), np.full(1, chosen, np.int8)
    found, _ = compare_with_null(null, np.arange(1), pairs.derived.offsets, arrays, *site)

    callable_ = [i for i in range(len(old)) if i not in uncalled]
    masses = np.zeros(3)
    for text in twin.descendants(old, 2):
        i, j = (at for at in range(len(old)) if old[at] != text[at])
        if j - i >= spacing and i in callable_ and j in callable_:
            rate = np.prod([4 if old[at] + text[at] in "AGA CTC" else 1 for at in (i, j)])
            rate *= sum(1 / sum(abs(x - first) >= spacing for x in callable_) for first in (i, j))
            weight = {1: chance_of_peak(text), -1: 1 - chance_of_peak(text), 0: 1}[chosen]
            change = twin.summed_weights(text, BY_NAME) - twin.summed_weights(new, BY_NAME)
            masses += rate * weight * np.array([1, change > -1e-6, change < 1e-6])
    tails = found[0, [FIELDS.index("p_upper"), FIELDS.index("p_lower")]]
    assert tails == pytest.approx(masses[1:] / masses[0], abs=0.003)


def test_the_peak_model_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 3)) * [5, 1, 0] + [1, 2, 90]
    is_peak = rng.random(4000) < expit(features @ [0.2, 1, 0] - 3)
    design, sign = np.column_stack([np.ones(4000), features[:, :2]]), 2 * is_peak - 1
    best = minimize(lambda b: -log_expit(sign * (design @ b)).sum(), np.zeros(3)).x
    best[0] += np.log(0.01 / 0.99) - np.log(is_peak.sum() / np.sum(~is_peak))
    model = ascertainment.fit_peak_model(features, is_peak, 0.01) / ascertainment.TEMPER
    assert model == pytest.approx([*best, 0], abs=0.02)


def test_context_rates_are_recovered_and_shrunk():
    def ratios(count):
        old, new = simulate_pairs(Sites(WEIGHTS, count, substitutions=2, mutation=MAMMALIAN))
        table = rates.estimate_rates(Pairs(old.bases, new))
        plain, cpg = table[20 * 0 + 5 * 1 + 0], table[20 * 0 + 5 * 1 + 2]  # ACA and ACG
        assert np.all(table[:100, 1:] > 0)
        return plain[2] / plain[1], cpg[2] / plain[2]

    assert ratios(40_000) == pytest.approx((4, 12), rel=0.15)
    assert ratios(150) == pytest.approx((4, 12), rel=0.6)


def test_likelihood_ratios_equal_the_formula():
    rng = np.random.default_rng(0)
    effects, mutation = rng.normal(-0.5, size=400), rng.random(400)
    losses = effects < 0
    x = np.empty(400)
    x[losses] = (rankdata(effects[losses]) - 0.5) / losses.sum() / 2
    x[~losses] = 0.5 + (rankdata(effects[~losses]) - 0.5) / np.sum(~losses) / 2
    x = (np.floor(x * 129) + 0.5) / 129
    events = rng.integers(400, size=(3, 20)).astype(np.uint32)

    def likelihood(a, b):
        s = beta.logpdf(x, a, b) - beta.logpdf(0.5, a, b) + 1e-12
        chances = mutation * s / -np.expm1(-s)
        return np.log(chances / chances.sum())[events].sum(axis=0)

    symmetric = np.max([likelihood(a, a) for a in regimes.SHAPES], axis=0)
    free = np.max([likelihood(*ab) for ab in itertools.product(regimes.SHAPES, repeat=2)], axis=0)
    found = np.empty((2, 20), np.int32)
    regimes.likelihood_ratios(events, *regimes.prepare_regimes(effects, mutation), found)
    expected = np.array([symmetric - likelihood(1, 1), free - symmetric])
    assert found / 4096 == pytest.approx(expected, abs=0.003)


def test_the_robustness_options_drop_substitutions_from_the_site_and_the_null(
    write, simulated, tmp_path
):
    old, new = simulate_pairs(Sites(motif_weights("TGACTC"), 3000, 50, 6, mutation=MAMMALIAN))
    results = run_selection(
        ancestors=write("old.fa", format_fasta(old)),
        derived=write("new.fa", format_fasta(new)),
        weights=simulated / "weights.tsv",
        output=tmp_path / "run",
        method="paper",
        exclude_cpg=True,
        exclude_adjacent=True,
        transition_ratio=4,
        draws=999,
        max_draws=999,
    ).load()
    table = results[[name for name in results if name.startswith("substitution_")]].to_dataframe()
    context, base = table["substitution_context"], table["substitution_derived"]
    assert not (context + " " + context.str[0] + base + context.str[2]).str.contains("CG").any()
    assert (table.groupby("substitution_site")["substitution_offset"].diff().dropna() > 1).all()
    p = results["p"].dropna("site").values
    assert len(p) > 1500
    assert np.histogram(p, 5, (0, 1))[0] / len(p) == pytest.approx([0.2] * 5, abs=0.03)
