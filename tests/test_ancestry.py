"""Branches as an anchor sees them, fitted lengths, and rates by context."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustersel import InputError
from clustersel.ancestry import branches, nodes
from clustersel.ancestry.context_rates import adjust_rates, estimate_rates
from clustersel.ancestry.posterior import branch_probabilities
from clustersel.formats.newick import parse_newick
from clustersel.sequence.contexts import NO_CONTEXT, TRIPLETS, contexts_of
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import random_tree
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

TREE = parse_newick("((((a:1,b:1)95:1,c:2)apes:1,(d:1,e:1)95:2):1,f:4);", "tree")


def test_branches_are_named_and_chosen():
    names = branches.name_branches(TREE)
    assert names == ["a", "b", "a_b", "c", "apes", "d", "e", "d_e", "a_e", "f", "a_f"]
    chosen = branches.choose_branches(TREE, ["c", "b+a", "c+a", "d_e", "apes"], "t")
    assert [names[node] for node in chosen] == ["c", "a_b", "apes", "d_e"]
    assert branches.choose_branches(TREE, ["all"], "t") == list(range(8))
    for request, message in {
        "x": 't has no branch "x"',
        "f": "at the root",
        "a+e": "at the root",
    }.items():
        with pytest.raises(InputError, match=message):
            branches.choose_branches(TREE, [request], "t")
    assert branches.choose_branches(parse_newick("(a:1,b:1,c:1);", ""), ["all"], "") == [0, 1, 2]


@given(st.integers(2, 12), st.integers(0, 99))
def test_hanging_runs_backward_on_the_anchors_lineage_alone(n, seed):
    tree = random_tree(n, 1.0, seed)
    reached = [anchor := seed % n]
    for branch in branches.hang_from(tree, anchor):
        assert branch.near in reached
        assert branch.backward == tree.descendants()[branch.child, anchor]
        reached.append(branch.far)
    assert sorted(reached) == list(range(2 * n - 1))


@given(st.lists(st.booleans(), min_size=6, max_size=6))
def test_an_ancestor_is_resolved_by_three_sides(trusted):
    holds = TREE.descendants()[:, TREE.leaves]
    resolved = nodes.find_resolved(np.array(trusted)[:, None], TREE)[:, 0]
    for node in np.unique(TREE.parents[:-1]):
        sides = [*holds[TREE.parents == node], ~holds[node]]
        assert resolved[node] == (sum((side & trusted).any() for side in sides) >= 3)
    assert resolved[TREE.leaves].tolist() == trusted


@pytest.mark.parametrize("scale", [0.005, 0.08])
def test_lengths_and_misplaced_substitutions_are_recovered(scale):
    rng, lengths = np.random.default_rng(0), scale * np.random.default_rng(1).uniform(0.3, 3, 11)
    truth = np.empty((11, 200_000), np.uint8)
    truth[-1] = rng.integers(4, size=truth.shape[1])
    for node, (same, transition, transversion) in [*enumerate(branch_probabilities(lengths))][
        -2::-1
    ]:
        chances = np.array([same, transversion, transition, transversion], float)
        truth[node] = truth[TREE.parents[node]] ^ rng.choice(
            4, truth.shape[1], p=chances / chances.sum()
        )
    leaves, placed = truth[TREE.leaves], branches.is_polarised(TREE)
    fitted = nodes.fit_lengths(leaves, TREE, 0)
    assert fitted.lengths[placed] == pytest.approx(lengths[placed], rel=0.12)

    drawn = nodes.draw_nodes(leaves, fitted, nodes.keys_of(np.arange(truth.shape[1]), 9))
    called, real = (x != x[TREE.parents] for x in (drawn, truth))
    wrong = np.sum(called & ~real, axis=1)[placed] / np.sum(called, axis=1)[placed]
    assert nodes.share_misplaced(leaves, fitted, 0)[placed] == pytest.approx(wrong, abs=0.02)


def count_changes(near, far):
    counts = np.zeros((NO_CONTEXT + 1, 4), int)
    np.add.at(counts, (contexts_of(near), near.bases ^ far.bases), 1)
    return counts


@pytest.mark.parametrize(("count", "tolerance"), [(40_000, 0.15), (150, 0.6)])
def test_context_rates_are_recovered_and_shrunk(count, tolerance):
    old, new = simulate_pairs(
        Sites(motif_weights("ACGT"), count, substitutions=2, mutation=MAMMALIAN)
    )
    table = estimate_rates(count_changes(old, new))
    plain, cpg = (table[TRIPLETS.index(context)] for context in ("ACA", "ACG"))
    assert np.all(table[:NO_CONTEXT, 1:] > 0)
    assert (plain[2] / plain[1], cpg[2] / plain[2]) == pytest.approx((4, 12), rel=tolerance)
    backward = estimate_rates(count_changes(new, old))
    made_cpg, other = (backward[TRIPLETS.index(context), 2] for context in ("ATG", "ATA"))
    assert made_cpg / other == pytest.approx(9, rel=tolerance)  # under 12, since TG is enriched


def test_rates_are_adjusted_by_change():
    rates = estimate_rates(np.tile([9400, 100, 400, 100], (NO_CONTEXT + 1, 1)))
    adjusted = adjust_rates(rates, np.tile([700, 10, 280, 10], (NO_CONTEXT + 1, 1)))
    assert adjusted[TRIPLETS.index("ACA")] == pytest.approx([0, 0.01, 0.28, 0.01], rel=0.02)
    assert adjust_rates(rates, np.zeros((NO_CONTEXT + 1, 4), int)) == pytest.approx(rates)
