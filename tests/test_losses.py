"""The kernels of the default scan, against trial-by-trial twins."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax, xlogy
from scipy.stats import chisquare, gamma
from twins import losses as twin
from twins.gkm import all_kmers

from clustersel import ingest
from clustersel.alignment.stored import open_alignment
from clustersel.ancestry.history import History, _count_changes
from clustersel.ancestry.posterior import branch_probabilities, draw_ancestors
from clustersel.formats.newick import format_newick, parse_newick
from clustersel.retention.calibrated import evidence, local_rates, shrinkage
from clustersel.retention.calibrated.losses import EXPECTED, GAINS, HAZARD, LOSSES, SCATTER
from clustersel.retention.calibrated.repeat_share import copy_shares
from clustersel.retention.catalogue import Branches, Composites, Kmers
from clustersel.sequence.algebra import cross_products
from clustersel.sequence.bases import decode, encode
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.search import find_hits, index_patterns
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf
from clustersel.store.arrays import Store

TREE = parse_newick("((a:0.1,b:0.3):0.1,(c:0.2,d:0.1,e:0.4):0.2);", "tree")
ROWS = np.array([0, 1, -1, 2, 3, 4, -2, -3])


def draw(columns):
    leaves = np.array([encode("".join(row)) for row in zip(*columns, strict=True)])
    inner, keys = np.empty((3, len(columns)), np.uint8), np.arange(len(columns), dtype=np.uint32)
    draw_ancestors(leaves, TREE.parents, ROWS, branch_probabilities(TREE.lengths), keys, inner)
    return inner


@pytest.mark.parametrize("column", ["ACAGT", "A-CNC"])
def test_ancestors_follow_their_posterior(column):
    chances, weights = branch_probabilities(TREE.lengths), []
    states = list(itertools.product(range(4), repeat=3))
    for inner in states:
        nodes = [inner[~row] if row < 0 else encode(column)[row] for row in ROWS]
        changes = {n: nodes[n] ^ nodes[p] for n, p in enumerate(TREE.parents[:-1]) if nodes[n] < 4}
        weights.append(
            np.prod([chances[n, [0, 2, 1, 2][x]] for n, x in changes.items()], dtype=float)
        )
    seen = Counter(map(tuple, draw([column] * 300_000).T.tolist()))
    expected = 300_000 * np.array(weights) / sum(weights)
    assert chisquare([seen[state] for state in states], expected).pvalue > 0.001


def test_only_nodes_that_join_leaves_with_bases_are_drawn():
    assert (draw(["AA...", "A....", "A.A..", "..A.A", "....."]) < 4).T.tolist() == [
        *([1, 0, 0], [0, 0, 0], [1, 1, 1], [0, 1, 0], [0, 0, 0])
    ]


class MadeUpHistory(History):
    def draw(self, leaves, *_):
        return np.minimum(leaves[[0, 2, 1]] & 7, 4)

    def read(self, start, stop):
        return (leaves := self.alignment.read(start, stop)), self.draw(leaves)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Two regions, with made-up ancestors and rates."""
    folder = tmp_path_factory.mktemp("history")
    tree = random_tree(4, 0.1)
    rng = np.random.default_rng(0)
    design = Promoters(tree, 2, 400, {"AAAAAAA": 3, "CACACACA": 3}, copies=5, indels=0.3, missing=0)
    (folder / "a.maf").write_text("".join(simulate_maf(design)))
    (folder / "t.nwk").write_text(format_newick(tree))
    ingest(folder / "a.maf", tree=folder / "t.nwk", output=folder / "store")
    history = MadeUpHistory(open_alignment(Store(folder / "store")), 1.0, 0)
    chances = rng.uniform(0, 0.05, (7, 2, 101, 4))
    chances[..., 0], chances[:, :, 100] = chances[..., 1:].sum(axis=-1), 0
    return history, chances


def counted(history, chances, catalogue):
    stretches = local_rates.read_stretches(history, chances, slice(0, 800))
    return next(catalogue.count(stretches, [Branches.below(6, history.alignment, chances)]))


def assert_equal_to_twin(found, names, history, chances, width, motifs_of):
    leaves, inner = history.read(0, 800)
    rows = np.array([leaves[row] if row >= 0 else inner[~row] for row in history.rows])
    expected = np.zeros((len(names), 4))
    for region in (rows[:, :400].tolist(), rows[:, 400:].tolist()):
        by_name = twin.totals(region, history.alignment.tree.parents, chances, width, motifs_of)
        expected += [by_name[name] for name in names]
    assert expected.sum(axis=0).min() > 10
    assert found[:, [LOSSES, GAINS]].tolist() == expected[:, [0, 3]].tolist()
    assert found[:, [EXPECTED, HAZARD]] == pytest.approx(expected[:, 1:3], rel=2e-3)


def test_kmer_totals_equal_the_twin(history, monkeypatch):
    monkeypatch.setattr(local_rates, "_LENGTH", 150)

    found = counted(*history, Kmers(4))
    assert_equal_to_twin(found, all_kmers(4), *history, 4, lambda word: {word})
    words = [Pattern.of_iupac(word, word) for word in all_kmers(4)]
    others = np.arange(6) != SCATTER
    assert counted(*history, Composites(words, 256, False))[:, others] == pytest.approx(
        found[:, others], rel=1e-4
    )


def test_a_change_inside_a_composite_motif_is_no_loss(history):
    matrix = np.random.default_rng(1).dirichlet([0.5] * 4, 4)
    patterns = [Pattern.of_iupac("gapped", "RNNC"), Pattern.of_matrix("matrix", matrix, 0.8)]
    members = twin.members_of(patterns)

    def motifs_of(word):
        return {name for name, words in members.items() if word in words}

    found = counted(*history, Composites(patterns, 2, False))
    assert_equal_to_twin(found, list(members), *history, 4, motifs_of)


def test_changes_are_tallied_by_context(history):
    history, _ = history
    (leaves, inner), parents = history.read(0, 400), history.alignment.tree.parents
    counts = _count_changes(leaves, inner, parents, history.rows, np.array([0, 400]))
    rows = [(leaves[row] if row >= 0 else inner[~row]).tolist() for row in history.rows]
    expected = np.zeros_like(counts)
    for node, i in itertools.product(range(6), range(400)):
        old, new = rows[parents[node]], [base & 7 for base in rows[node]]
        if max(old[i], new[i]) < 4:
            calm = i > 0 and old[i - 1] == new[i - 1] < 4
            expected[node, : 1 + calm, twin.context(old, i), old[i] ^ new[i]] += 1
    assert np.array_equal(counts, expected)


@given(st.text("AAACCGTN", max_size=150), st.integers(0, 99), st.integers(1, 22), st.booleans())
def test_the_search_finds_every_word_of_a_pattern(text, seed, width, both_strands):
    rng = np.random.default_rng(seed)
    patterns = [
        Pattern.of_matrix("matrix", rng.dirichlet([3, 1, 1, 1], width), 0.6),
        Pattern.of_iupac("letters", "".join(rng.choice(list("AMNNNV"), width + 3))),
    ]
    strands = [s for p in patterns for s in (p, p.other_strand())[: 1 + both_strands]]
    expected = [
        (start, number)
        for start in range(len(text))
        for number, pattern in enumerate(strands)
        for word in [twin.window(encode(text).tolist(), start, len(pattern))]
        if word and pattern.costs[range(len(word)), encode(word)].sum() <= pattern.budget
    ]
    hits = find_hits(encode(text).copy(), index_patterns(patterns, both_strands))
    assert sorted(map(tuple, hits.tolist())) == expected


@pytest.mark.parametrize("p", [1e-2, 1e-3, 1e-4])
def test_a_threshold_of_p_holds_the_best_words_up_to_that_chance(p):
    counts = np.random.default_rng(0).dirichlet([0.5] * 4, 9)
    words, pattern = np.indices([4] * 9).reshape(9, -1).T, Pattern.of_p_value("m", counts, p)
    held = pattern.costs[range(9), words].sum(axis=1) <= pattern.budget
    best = np.argsort(-np.log(counts + 0.0025)[range(9), words].sum(axis=1))[: int(p * 4**9)]
    assert held.mean() == pytest.approx(pattern.chance)
    assert 0.95 * p < held.mean() <= p
    assert held[best].mean() > 0.95


def test_the_share_of_copies_is_that_of_all_pairs(write, tmp_path):
    """Only some pairs are compared, so the two are equal where there is one pair."""
    rng = np.random.default_rng(0)
    bases, repeat = rng.integers(4, size=(200, 300)), rng.integers(4, size=150)
    bases[:80, 100:250] = np.where(rng.random((80, 150)) < 0.85, repeat, bases[:80, 100:250])
    texts = [decode(row) for row in bases]
    maf = (f"a\ns a.{i} 0 300 + 300 {t}\ns b 0 300 + 300 {t}\n" for i, t in enumerate(texts))
    ingest(write("a.maf", maf), tree=write("tree", "(a:1,b:1);"), output=tmp_path / "store")
    found = copy_shares(open_alignment(Store(tmp_path / "store")), Kmers(7))
    by_word = twin.copy_shares(texts, 7)
    counts, expected = np.array([by_word.get(word, (0, 0.0)) for word in all_kmers(7)]).T
    assert found[counts <= 2].tolist() == expected[counts <= 2].tolist()
    assert expected[counts == 2].sum() > 10
    assert expected[counts > 20].mean() > 0.5
    assert np.mean(np.abs(found - expected)[counts > 20]) < 0.08
    assert found.sum() == pytest.approx(expected.sum(), rel=0.05)


@given(st.integers(1, 5), st.integers(0, 5000))
def test_cross_products_equal_numpys(n_rows, n_columns):
    rng = np.random.default_rng(n_columns)
    rows, weights = rng.normal(size=(n_rows, n_columns)), rng.random(n_columns)
    assert cross_products(rows, weights) == pytest.approx((rows * weights) @ rows.T, abs=1e-9)


@pytest.mark.parametrize("s", [0.8, 1, 4])
def test_intervals_cover_the_true_s(s):
    rng = np.random.default_rng(0)
    hazards = rng.gamma(2, 0.25, (3000, 400))
    chances, lost = -np.expm1(-hazards), rng.random(hazards.shape) < -np.expm1(-hazards / s)
    totals = np.zeros((3000, evidence.COPIES + 1))
    terms = lost, chances, hazards, chances * (1 - chances)
    totals[:, [LOSSES, EXPECTED, HAZARD, SCATTER]] = np.sum(terms, axis=2).T
    found = estimate_among_peers(totals)
    assert np.median(found["s_unshrunk"]) == pytest.approx(s, rel=0.05)
    covered = np.mean((found["s_low"] < s) & (s < found["s_high"]))
    assert covered > 0.94
    if s == 1:
        assert 0.03 < np.mean(found["p"] < 0.05) < 0.07
        assert np.std(found["s"]) < np.std(found["s_unshrunk"]) / 7
    else:
        assert covered < 0.99


def estimate_among_peers(totals):
    features, baseline = np.ones((1, len(totals))), evidence.Baseline(np.zeros(1), 1.0, 0.0)
    counts = evidence.Trials.of_known(totals, features, baseline).as_counts(0.0)
    return evidence.estimate(totals, features, baseline, shrinkage.fit_peers(*counts))


@given(st.floats(0, 500), st.floats(0.1, 500), st.integers(0, 99))
def test_shrinking_equals_the_posterior_on_a_grid(events, exposure, seed):
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(shrinkage.SHAPES))) + 1e-4
    rates, shapes = np.geomspace(1e-9, 1e4, 50_000), shrinkage.SHAPES[:, None]
    priors = np.log(weights[:, None]) + gamma.logpdf(rates, shapes, scale=1 / shapes)
    posterior = softmax(logsumexp(priors, axis=0) + (events + 1) * np.log(rates) - exposure * rates)
    s, low, high = shrinkage.shrink(np.array([events]), np.array([exposure]), weights)[:, 0]
    assert s == pytest.approx(np.exp(-np.sum(posterior * np.log(rates))), rel=1e-3)
    tails = posterior[rates > 1 / low].sum(), posterior[rates < 1 / high].sum()
    assert tails[0] == pytest.approx(0.025, abs=0.003)
    assert tails[1] == pytest.approx(
        0.025, abs=0.003 if events > 3 else 0.015
    )  # the cube root's error


def test_a_rare_motif_that_was_never_lost_does_not_outrank_a_retained_one():
    rng = np.random.default_rng(0)
    n = np.append([900, 40_000], rng.integers(500, 5000, 60_000))
    losses = np.append([0, 200], rng.binomial(n[2:], 0.01))
    totals = np.zeros((len(n), evidence.COPIES + 1))
    terms = losses, 0.01 * n, -np.log(0.99) * n, 0.0099 * n
    totals[:, [LOSSES, EXPECTED, HAZARD, SCATTER]] = np.transpose(terms)
    found = estimate_among_peers(totals)
    assert found["s_unshrunk"][:2] == pytest.approx([100, 2], rel=0.02)
    assert found["s"][0] < 1.2 < 1.8 < found["s"][1]
    assert np.argmax(found["s_low"]) == 1


@given(st.floats(0.5, 1e7), st.floats(0, 1), st.floats(1e-4, 5), st.floats(3.8, 400))
@example(3.0, 0, 0.1, 4)
@example(3.0, 1, 0.1, 4)
def test_an_interval_ends_where_the_deviance_reaches_its_bound(n, share, hazard, bound):
    losses, grid = np.floor(n * share), np.geomspace(evidence.S_MIN, evidence.S_MAX, 100_001)
    s, low, high = evidence._intervals(*np.array([[losses], [n], [hazard], [bound]]))[:, 0]
    peak = xlogy(losses, losses / n) + xlogy(n - losses, 1 - losses / n)
    likelihood = losses * np.log(-np.expm1(-hazard / grid)) - (n - losses) * hazard / grid
    inside = [*grid[2 * (peak - likelihood) <= bound], s]
    assert (low, high) == pytest.approx((min(inside), max(inside)), rel=2e-4)
