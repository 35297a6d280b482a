import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control
from twins import alignment as twin

from clustersel.ancestry.parsimony import count_parsimony
from clustersel.formats.newick import parse_newick
from clustersel.sequence.bases import encode
from clustersel.sequence.intervals import chrom_key, merge, overlapping
from clustersel.sequence.kmers import kmer_names, reverse_complement, window_codes
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.simulate.promoters import random_tree

intervals = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8)), max_size=10).map(
    lambda pairs: np.array([(a, a + n) for a, n in pairs], np.int64).reshape(-1, 2).T
)


@given(st.text("ACGTacgtN-", max_size=40), st.integers(1, 12))
def test_window_codes_spell_the_windows(text, k):
    codes = window_codes(encode(text), k)
    windows = [text[i : i + k].upper() for i in range(len(text) - k + 1)]
    known = [window for window in windows if not window.strip("ACGT")]
    assert len(codes) == len(windows)
    assert kmer_names(codes[codes >= 0], k) == known
    others = np.array([reverse_complement(int(code), k) for code in codes[codes >= 0]], int)
    assert kmer_names(others, k) == [twin.reverse_complement(window) for window in known]


@pytest.mark.parametrize(
    "newick",
    [
        "((a:1,b:2):3,(c:4,(d:5,e:6):7):8);",
        "(a:1,b:2,(c:4,d:5,e:6):8);",
        "(a:1,b:1,c:1,d:1,e:2);",
    ],
)
def test_parsimony_equals_sankoff(newick):
    tree = parse_newick(newick, "tree")
    letters = np.random.default_rng(0).choice(list("AAACCGTN-."), (5, 2500))
    bases = np.array([encode("".join(row)) for row in letters])
    substitutions, columns, composition = count_parsimony(bases, tree.parents, tree.leaves)
    costs, lengths = zip(*(twin.parsimony(tree, column) for column in letters.T), strict=True)
    assert substitutions == sum(costs)
    assert columns @ tree.lengths == pytest.approx(sum(lengths))
    assert composition.tolist() == [np.sum(letters == base) for base in "ACGT"]


def test_distances_follow_the_branches():
    tree = parse_newick("((a:1,b:2):3,(c:4,(d:5,e:6):7):8);", "tree")
    assert tree.distances_from("d").tolist() == [24, 25, 16, 0, 11]


@given(st.integers(0, 99), st.sets(st.integers(0, 9), min_size=2))
def test_pruning_keeps_distances(seed, kept):
    tree, kept = random_tree(10, 1.0, seed), sorted(kept)
    pruned = tree.prune([f"sp{i}" for i in kept])
    assert len(pruned.names) == 2 * len(kept) - 1
    first = f"sp{kept[0]}"
    assert pruned.distances_from(first) == pytest.approx(tree.distances_from(first)[kept])


@given(intervals, st.booleans())
def test_merging_covers_the_same_points(given, abutting):
    starts, ends, holder = merge(*given, abutting=abutting)
    points = sorted({x for a, b in given.T for x in range(a, b)})
    assert [x for a, b in zip(starts, ends, strict=True) for x in range(a, b)] == points
    assert np.all(starts[1:] >= ends[:-1] + abutting)
    assert np.all((starts[holder] <= given[0]) & (given[1] <= ends[holder]))


@given(intervals, intervals)
def test_overlaps_are_all_found(queries, targets):
    starts, ends, _ = merge(*targets, abutting=False)
    expected = [
        (i, j)
        for i, (a, b) in enumerate(queries.T)
        for j in range(len(starts))
        if a < ends[j] and starts[j] < b
    ]
    assert list(zip(*overlapping(*queries, starts, ends), strict=True)) == expected


def test_spellings_of_a_chromosome_agree():
    assert chrom_key("chr22") == chrom_key("22") == chrom_key("Chr22") != chrom_key("chr2")
    assert chrom_key("chrM") == chrom_key("MT")


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_equal_scipys_and_pass_over_nan(p):
    q = benjamini_hochberg(np.array([np.nan, *p]))
    assert np.isnan(q[0])
    assert q[1:] == pytest.approx(false_discovery_control(p))
