"""The parts of the default test, each against an exact or obvious version."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from strategies import sequences_of
from twins import selection as twin

from clustersel.selection.calibrated import convolution, site_test
from clustersel.selection.calibrated.indels import REACH, beside_indels
from clustersel.selection.calibrated.regimes import compare_regimes
from clustersel.selection.fitness import MIDDLES, SHAPES, fixation, rank_effects
from clustersel.selection.sets import answers, evidence, mixture
from clustersel.selection.sets.contrasts import contrast_sets
from clustersel.selection.sites.pairs import UNCALLED
from clustersel.sequence.bases import GAP, INSERTION
from clustersel.sequence.contexts import NO_CONTEXT, TRIPLETS
from clustersel.sequence.tandem_repeats import SHORTEST, in_tandem_repeats

SEEDS = st.integers(0, 2**32)


def random_site(rng, length, n):
    """Heavy-tailed effects, rates with some positions left out, and n observed events."""
    effects = rng.standard_t(2, 4 * length)
    rates = (rng.random((length, 4)) * [0, 1, 4, 1] * (rng.random((length, 1)) < 0.9)).ravel()
    rates[1] = 0.5
    return effects, rates, rng.choice(np.flatnonzero(rates), n)


@given(SEEDS, st.integers(1, 9), st.sampled_from([0.0, 1.2]))
def test_the_tails_equal_an_enumeration(seed, n, pairing):
    effects, rates, observed = random_site(np.random.default_rng(seed), 8, n)
    grid = convolution.put_on_grid(effects, rates, n)
    rounded = (grid.cells.astype(int) + grid.lowest) * grid.step
    assert np.abs(rounded - effects)[rates > 0].max() <= grid.step / 2 + 1e-9
    sums, own = twin.null_of_sums(grid.cells, rates, n, pairing), grid.cells[observed].sum()
    exact = [
        sum(p for x, p in sums.items() if x >= own),
        sum(p for x, p in sums.items() if x <= own),
    ]
    assert convolution.tail_chances(grid, rates, observed, pairing) == pytest.approx(exact)


@pytest.mark.parametrize("n", [2, 3, 12, 61])
def test_the_tails_agree_with_draws(n):
    rng = np.random.default_rng(n)
    _, rates, _ = random_site(rng, 300, n)
    effects = np.convolve(rng.normal(size=309), np.ones(10), "valid").repeat(4) + rng.normal(
        size=1200
    )
    grid = convolution.put_on_grid(effects, rates, n)
    chances = np.convolve(*convolution.null_halves(grid, rates, n, 5.0))
    edges = (np.arange(len(chances)) + n * grid.lowest + 0.5) * grid.step
    cells = twin.draw_sums(grid.cells.astype(int), rates, n, 5.0, rng, 200_000)
    assert (
        np.abs(np.cumsum(np.bincount(cells, minlength=len(chances)) / 2e5 - chances)).max() < 0.004
    )
    drawn = twin.draw_sums(effects, rates, n, 5.0, rng, 200_000)
    for level in (0.005, 0.05, 0.5, 0.95, 0.995):  # rounding moves each event a little
        found = np.interp(np.quantile(drawn, level), edges, np.cumsum(chances))
        assert found == pytest.approx(level, abs=0.2 * min(level, 1 - level))


def test_p_has_no_floor_and_is_never_zero():
    effects, rates = np.zeros(4000), np.tile([0.0, 1, 1, 1], 1000)
    effects[1] = 1
    for n, expected in ((30, 3000.0**-30), (1000, 1e-300)):
        grid = convolution.put_on_grid(effects, rates, n)
        upper, lower = convolution.tail_chances(grid, rates, np.ones(n, np.int64), 0.0)
        assert (upper / expected, lower) == pytest.approx((1, 1))


@given(SEEDS)
def test_the_ends_of_a_branch_are_compared_and_tallied(seed):
    rng, offsets = np.random.default_rng(seed), np.array([0, 0, 1, 25, 60])
    anchor = rng.choice(5, 60, p=[0.24] * 4 + [0.04]).astype(np.uint8)
    near, far = (
        np.where((rng.random(60) < 0.3) & (anchor < 4), rng.integers(4, size=60), anchor)
        for _ in "nf"
    )
    near, far = ((x | UNCALLED * (rng.random(60) < 0.1)).astype(np.uint8) for x in (near, far))
    found = site_test.compare_ends(near, far, anchor, offsets)
    counts, adjacent = np.zeros((site_test.KINDS, 4), int), np.zeros(2)
    for start, stop in itertools.pairwise(offsets):
        text = "N" + "".join("ACGTN"[x & 7] for x in near[start:stop]) + "N"
        called = [i for i in range(start, stop) if max(near[i], far[i]) < 4]
        for i in range(start, stop):
            kind, change = NO_CONTEXT, 0
            if i in called:
                context = TRIPLETS.index(text[i - start : i - start + 3])
                kind, change = context + 101 * int(near[i] ^ anchor[i]), near[i] ^ far[i]
            assert (found.kinds[i], found.changes[i]) == (kind, change)
            counts[kind, change] += 1
        changed = [i for i in called if near[i] != far[i]]
        if len(changed) > 1:
            seen, due = (np.diff([*itertools.combinations(x, 2)]) == 1 for x in (changed, called))
            adjacent += seen.sum(), len(seen) * due.mean()
    tallied = site_test.tally(found)
    assert np.array_equal(tallied[0], counts)
    assert tallied[1] == pytest.approx(adjacent)


@given(
    st.lists(st.lists(st.sampled_from([0] * 12 + [GAP, 1 | INSERTION]), max_size=30), min_size=1)
)
def test_positions_beside_indels_are_flagged(rows):
    expected = [
        any(
            (abs(i - j) <= REACH) if code == GAP else (code > 0 and abs(i - j + 0.5) < REACH)
            for j, code in enumerate(row)
        )
        for row in rows
        for i in range(len(row))
    ]
    offsets = np.cumsum([0, *map(len, rows)])
    assert (
        beside_indels(np.array([*itertools.chain(*rows)], np.uint8), offsets).tolist() == expected
    )


_RUNS = st.builds(str.__mul__, st.text("ACGN", min_size=1, max_size=7), st.integers(1, 9))


@given(st.lists(st.lists(_RUNS, max_size=4).map("".join), min_size=1, max_size=3))
def test_tandem_repeats_are_flagged(texts):
    expected = []
    for text in texts:
        flags = np.zeros(len(text), bool)
        for unit, shortest in enumerate(SHORTEST, 1):
            for start in range(len(text) - shortest + 1):
                window = text[start : start + shortest]
                if not re.search("N", window) and window[unit:] == window[:-unit]:
                    flags[max(start - 1, 0) : start + shortest + 1] = True
        expected += flags.tolist()
    sites = sequences_of(texts)
    assert in_tandem_repeats(sites.bases, sites.offsets).tolist() == expected


@pytest.mark.parametrize("backward", [False, True])
def test_the_regimes_agree_with_draws(backward):
    rng, effects = np.random.default_rng(0), np.random.default_rng(1).normal(-0.3, size=400)
    changes, table = np.zeros(100, np.uint8), np.tile([0.0, 1, 4, 1], (site_test.KINDS, 1))
    changes[[3, 40, 77]] = 2, 1, 3
    found = site_test.Differences(np.zeros(100, np.uint16), changes, np.array([0, 100]))
    null = site_test.Null(table, 1.0)
    rates, observed = site_test.site_events(found, null, 0)
    x = MIDDLES[rank_effects(effects, rates)]

    def upper(scores, weights):
        return np.mean(
            twin.draw_sums(scores, weights, 3, 1.0, rng, 40_000) >= scores[observed].sum()
        )

    logit = np.log(x / (1 - x))
    gain, loss = (max(upper(s, rates * fixation(x, a, a)) for a in SHAPES) for s in (logit, -logit))
    expected = (
        upper(np.log(4 * x * (1 - x)), rates),
        gain if backward else min(2 * gain, 2 * loss, 1),
    )
    results = compare_regimes(found, effects, null, np.ones(1, bool), backward)
    assert results[0] == pytest.approx(expected, abs=0.03)


@given(SEEDS, st.integers(1, 6))
def test_a_sites_evidence_equals_its_formulas(seed, n):
    rng, out = np.random.default_rng(seed), np.empty(evidence.COLUMNS)
    chances, observed = np.append(rng.dirichlet(np.ones(14)), 0), rng.integers(14, size=n)
    evidence.weigh_site(chances, -10, 0.5, observed, 0.2, out)
    x = np.arange(-10, 5) / 10
    for sign, squares in enumerate((np.maximum(x, 0) ** 2, np.minimum(x, 0) ** 2)):
        ratios = (squares / (chances @ squares))[observed]
        driven = [
            np.prod([*itertools.combinations(ratios, min(k, n))], 1).mean() for k in (1, 2, 3)
        ]
        hit, strong = (chances @ squares) ** 2 / (chances @ squares**2), squares >= 0.3**2
        spared = 1 / (1 + squares / 0.01)
        assert out[evidence.DRIVEN + 3 * sign :][:3] == pytest.approx(driven)
        expected = {
            evidence.HASTENED: (1 + 0.2 * hit * (driven[1] - 1))
            * np.prod(1 + 0.3 * hit * (ratios - 1)),
            evidence.SPARED: np.prod(spared[observed] / (chances @ spared)),
            evidence.STRONG: strong[observed].any(),
            evidence.STRONG_CHANCE: 1 - (1 - chances @ strong) ** n,
            evidence.HITS: n * hit,
        }
        assert out[np.array([*expected]) + sign] == pytest.approx([*map(float, expected.values())])
    squares = (5 * x) ** 2
    moments = (
        squares[observed].sum(),
        n * chances @ squares,
        n * np.cov(squares, aweights=chances, ddof=0),
    )
    assert out[evidence.SQUARES :][:3] == pytest.approx(moments)
    spread = np.sqrt(n * np.cov(x, aweights=chances, ddof=0))
    assert out[evidence.Z] == pytest.approx((x[observed].sum() - n * chances @ x) / spread)


@pytest.mark.parametrize(("count", "share"), [(3, 0.5), (400, 0.0), (400, 0.2), (5000, 0.03)])
def test_the_mixture_equals_a_general_optimiser(count, share):
    rng, means = np.random.default_rng(count), np.array([2.0, 4, 0, -1])
    values = rng.normal(3 * (rng.random(count) < share))
    ratios, weights = np.exp(values[:, None] * means - means**2 / 2), rng.choice([0.5, 1], count)

    def profile(held):
        def loss(free):
            w = softmax(free)
            if held != mixture.FREE:
                w = np.append(held * softmax(free[:2]), (1 - held) * softmax(free[2:]))
            return -weights @ np.log(ratios @ w)

        return -minimize(loss, np.zeros(4), method="Powell", bounds=[(-20, 20)] * 4, tol=1e-10).fun

    best = mixture.fit_mixture(ratios, weights, 2, mixture.FREE)
    assert best[1] == pytest.approx(profile(mixture.FREE), abs=2e-3)
    assert best[1] == pytest.approx(profile(best[0]), abs=2e-3)
    for limit in (0.0, 1.0):
        end = mixture.interval_end(ratios, weights, 2, best, limit)
        drop = best[1] - profile(end)
        assert drop < 1.921 if end == limit else drop == pytest.approx(1.921, abs=0.01)


def test_copies_of_a_site_count_once():
    rng, chances = np.random.default_rng(0), np.array([0.03, 0.01, 0.92, 0.01, 0.03, 0])
    rows = np.empty((300, evidence.COLUMNS))
    for i, row in enumerate(rows):
        observed = np.full(3, 4) if i < 10 else rng.choice(6, 3, p=chances)
        evidence.weigh_site(chances, -2, 1.0, observed, 0.0, row)

    def answer(copies):
        sites = answers.SiteEvidence(
            np.tile(rows, (copies, 1)), np.tile(np.arange(300), copies), 0.0
        )
        driven = answers.DrivenSites(sites, evidence.GAIN)
        return np.log(driven.p()), *driven.share(None), *answers.measure_constraint(sites)

    assert 0.01 < answer(1)[2] < 10 / 300 < answer(1)[3]
    assert answer(5) == pytest.approx(answer(1), rel=1e-3)


def test_a_contrast_of_two_even_intervals_is_the_usual_one():
    def row(name, value, error):
        ends = {
            "constraint_low": value - 1.959964 * error,
            "constraint_high": value + 1.959964 * error,
        }
        labels = {"name": name, "kind": "sample", "branch": "focal", "factor": ""}
        return labels | {"constraint": value} | ends

    (found,) = contrast_sets([row("liver", 0.5, 0.03), row("brain", 0.4, 0.04)])
    figures = [found[name] for name in ("difference", "difference_low", "difference_high", "p")]
    assert (found["first"], found["second"], found["kind"]) == ("liver", "brain", "sample")
    assert figures == pytest.approx([0.1, 0.002, 0.198, 0.0455], abs=1e-4)
