"""The published test's null and its regimes, each against an exact or obvious version."""

import itertools

import numpy as np
import pytest
from scipy.stats import beta, rankdata
from twins import selection as twin

from clustersel import run_selection
from clustersel.ancestry.context_rates import fixed_rates
from clustersel.formats.fasta import format_fasta
from clustersel.selection.fitness import SHAPES
from clustersel.selection.paper import regimes
from clustersel.selection.paper.null import FIELDS, Null, compare_with_null
from clustersel.selection.sites.pairs import UNCALLED, Pairs
from clustersel.sequence.bases import encode
from clustersel.sequence.sequences import Sequences
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

WEIGHTS = np.random.default_rng(0).normal(size=4**4).astype(np.float32)
BY_NAME = twin.weight_dictionary(WEIGHTS, 4)


@pytest.mark.parametrize("spacing", [1, 2])
def test_the_tails_agree_with_enumeration(spacing):
    old, new, uncalled = "ACGTTGCAAGGCTATCGATC", "ACGTCGCAAGGCTACCGATC", [0, 9, 10]
    ancestor = encode(old).copy()
    ancestor[uncalled] |= UNCALLED
    pairs = Pairs(ancestor, Sequences.join(["site"], [encode(new)]))
    null = Null(WEIGHTS, 4, 1e-6, fixed_rates(4), spacing, 10**6, 10**6, False)
    arrays = pairs.ancestors, pairs.contexts, pairs.changes
    site = np.ones(1, bool), np.ones(1, np.uint64)
    found, _ = compare_with_null(null, np.arange(1), pairs.derived.offsets, arrays, *site)

    callable_ = [i for i in range(len(old)) if i not in uncalled]
    masses = np.zeros(3)
    for text in twin.descendants(old, 2):
        i, j = (at for at in range(len(old)) if old[at] != text[at])
        if j - i >= spacing and i in callable_ and j in callable_:
            rate = np.prod([4 if old[at] + text[at] in "AGA CTC" else 1 for at in (i, j)])
            rate *= sum(1 / sum(abs(x - first) >= spacing for x in callable_) for first in (i, j))
            change = twin.summed_weights(text, BY_NAME) - twin.summed_weights(new, BY_NAME)
            masses += rate * np.array([1, change > -1e-6, change < 1e-6])
    tails = found[0, [FIELDS.index("p_upper"), FIELDS.index("p_lower")]]
    assert tails == pytest.approx(masses[1:] / masses[0], abs=0.003)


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

    symmetric = np.max([likelihood(a, a) for a in SHAPES], axis=0)
    free = np.max([likelihood(*ab) for ab in itertools.product(SHAPES, repeat=2)], axis=0)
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
