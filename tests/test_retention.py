from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from twins import retention as twin
from twins.alignment import parsimony, stored_regions, upstream_regions
from twins.gkm import all_kmers, distance

from clustersel import ClusterselError, InputError, ingest, run_retention
from clustersel.formats.newick import read_tree
from clustersel.retention.paper import birth_death, species_pairs
from clustersel.retention.paper.segments import count_segments
from clustersel.sequence.bases import INSERTION, encode

CELLS = [(1, 0), (0, 1), (1, 1)]


def stored_cells(results, motif):
    """Each species' count in every cell, from results.zarr as its documentation describes it."""
    index = results.indexes["motif"].get_loc(motif)
    cells = [
        Counter(dict(zip(CELLS, row, strict=True))) for row in results["counts"].values[:, index]
    ]
    multiple = results["multiple_counts"].values
    for _, species, n0, n1, count in multiple[multiple[:, 0] == index]:
        cells[species][n0, n1] = count
    for counts, segments in zip(cells, results["segments"].values, strict=True):
        counts[0, 0] = segments - counts.total()
    return [+counts for counts in cells]


def assert_equal_to_twin(results, regions, n_motifs, screen=()):
    """On the commonest motifs, those that repeat within segments, the best, and random ones."""
    results, rng = results.load(), np.random.default_rng(0)
    reference, species = results.attrs["reference"], results["species"].values.tolist()
    pairs = [twin.segment_pairs(regions, reference, name, screen) for name in species]
    times = results.attrs["rate"] * results["distance"].values
    estimated = np.flatnonzero(results["rank"].values > 0)
    chosen = [
        *np.argsort(-results["occurrences"].values)[:n_motifs],
        *rng.choice(results["multiple_counts"].values[:, 0], n_motifs),
        *np.flatnonzero(np.isin(results["rank"].values, [1, 2])),
        *rng.choice(estimated, 2 * n_motifs),
    ]
    for index in chosen:
        motif = results["motif"].values[index]
        cells = [twin.count_cells(species_pairs, motif) for species_pairs in pairs]
        assert stored_cells(results, motif) == cells
        own = cells.pop(species.index(reference))
        assert results["occurrences"].values[index] == sum(n * c for (n, _), c in own.items())
        s = twin.estimate(motif, cells, times[times > 0], results.attrs["background"])
        assert results["s"].values[index] == pytest.approx(s, rel=0.005), motif


cells_of_a_segment = st.lists(st.sampled_from([*"AAAAACCCCN-", "^A"]), min_size=30, max_size=30)


@given(cells_of_a_segment, cells_of_a_segment)
def test_counts_equal_string_search(reference, other):
    def codes(cells):
        return np.array([encode(c[-1])[0] | INSERTION * (c[0] == "^") for c in cells], np.uint8)

    counts = np.zeros((4**4, 3), np.uint32)
    multiple = count_segments(codes(reference), codes(other), np.array([0]), 4, counts)
    found = {code: CELLS[change] for code, change in np.argwhere(counts)}
    found |= {case >> 4: divmod(case & 15, 4) for case in multiple}
    pair = [("".join(reference), "".join(other))]
    for code, motif in enumerate(all_kmers(4)):
        assert twin.count_cells(pair, motif) == {found.get(code, (0, 0)): 1}


def test_the_gain_fraction_sums_the_edges_of_the_graph():
    background, motif = np.array([0.1, 0.2, 0.3, 0.4]), "ACCT"
    edges = [
        (b, background["ACGT".index(next(y for x, y in zip(a, b, strict=True) if x != y))])
        for a in all_kmers(4)
        for b in all_kmers(4)
        if a != motif and distance(a, b) == 1
    ]
    r01 = sum(w for b, w in edges if b == motif) / sum(w for _, w in edges)
    assert birth_death.gain_fraction(np.array([1, 2, 0, 1]), background) == pytest.approx(r01)
    assert twin.gain_fraction(motif, background) == pytest.approx(r01)


@given(st.integers(4, 12), st.floats(1e-3, 5), st.integers(0, 63))
def test_transitions_equal_scipys_expm(k, time, point):
    r01 = 4.0**-k
    tables = birth_death.log_transitions(k, r01, 1.0, np.array([time]))
    expected = twin.transitions(k, r01, np.exp(birth_death._LOG_S[point]), time)
    assert np.exp(tables[0, :, point]) == pytest.approx(expected.ravel(), rel=1e-6, abs=1e-14)


@pytest.mark.parametrize(("k", "gap_filter"), [(4, "pair"), (7, "all")])
def test_a_simulated_scan_equals_the_twin(simulated, tmp_path, monkeypatch, k, gap_filter):
    monkeypatch.setattr(species_pairs, "SPAN", 33_333)  # segments straddle the spans that are read
    maf, tree = simulated / "promoters.maf", simulated / "tree.nwk"
    results = run_retention(
        maf, tree=tree, output=tmp_path, method="paper", k=k, gap_filter=gap_filter
    )
    screen = results["species"].values if gap_filter == "all" else ()
    assert_equal_to_twin(results, upstream_regions(maf), 4, screen)


def test_the_rate_is_parsimony_over_opportunity(simulated, tmp_path):
    maf, tree = simulated / "promoters.maf", read_tree(simulated / "tree.nwk")
    results = run_retention(maf, tree=simulated / "tree.nwk", output=tmp_path, method="paper", k=4)
    columns = Counter(
        column for region in upstream_regions(maf) for column in zip(*region.values(), strict=True)
    )
    cost, length = sum(n * np.array(parsimony(tree, column)) for column, n in columns.items())
    assert results.attrs["rate"] == pytest.approx(cost / length)
    assert 0.85 < results.attrs["rate"] < 1  # parsimony misses repeated hits


def test_the_mammal_scan_equals_the_twin(data, tmp_path):
    maf = data / "mammals/hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz"
    run_retention(maf, tree=data / "mammals/18mammals.phyloFit.nh", output=tmp_path, method="paper")
    results = xr.open_zarr(tmp_path / "results.zarr")
    assert_equal_to_twin(results, upstream_regions(maf), 10)

    table = pd.read_table(tmp_path / "motifs.tsv")
    assert table.columns.tolist() == ["motif", "rank", "s", "occurrences"]
    assert table["motif"].is_unique
    assert len(table) == 4**10
    ranked = table.dropna()
    assert ranked["rank"].tolist() == list(range(1, len(ranked) + 1))
    assert ranked["s"].is_monotonic_decreasing
    stored = results["s"].sel(motif=ranked["motif"].values)
    np.testing.assert_allclose(ranked["s"].values, stored, rtol=1e-5)
    silent = results["counts"].values[1:].sum(axis=(0, 2)) == 0
    assert np.all(silent[np.isnan(results["s"].values)])


def test_the_fungal_scan_equals_the_twin(data, tmp_path):
    folder = data / "fungal_promoters"
    results = run_retention(
        folder / "Ztritici.13way.upstream1000.maf.gz",
        tree=folder / "13way.phyloFit.nh",
        output=tmp_path,
        method="paper",
        species=["Ztritici_A26b", "Zardabiliae_111"],
    )
    assert_equal_to_twin(results, stored_regions(xr.open_zarr(tmp_path / "alignment.zarr")), 2)


def test_a_store_gives_the_same_table_as_its_file(simulated, tmp_path):
    maf, tree = simulated / "promoters.maf", simulated / "tree.nwk"
    options = {"method": "paper", "k": 6, "species": ["sp2", "sp4"], "rate": 0.8371}
    ingest(maf, tree=tree, output=tmp_path / "store")
    direct = run_retention(maf, tree=tree, output=tmp_path / "direct", **options)
    assert run_retention(tmp_path / "store", output=tmp_path / "stored", **options).equals(direct)
    assert direct.attrs["rate"] == 0.8371

    with pytest.raises(InputError, match='store is aligned to "sp0"'):
        run_retention(tmp_path / "store", output=tmp_path / "other", reference="sp1", **options)
    (tmp_path / "store/bases/c.0.0").unlink()
    with pytest.raises(ClusterselError, match=r"store is damaged: bases/c.0.0 is missing"):
        run_retention(tmp_path / "store", output=tmp_path / "damaged", **options)


@pytest.mark.parametrize(
    ("other", "tree", "message"),
    [
        ("C" + "A" * 29, "(a:0,b:0,c:1);", "no distance from the reference"),
        ("A" * 30, "(a:1,b:1,c:1);", "no substitution"),
        ("." * 30, "(a:1,b:1,c:1);", "No column"),
        ("C" + "-" * 29, "(a:1,b:1,c:1);", "No segment"),
    ],
)
def test_data_that_cannot_be_fitted_is_refused(write, tmp_path, other, tree, message):
    maf = write(
        "a.maf", f"a\ns a.1 0 30 + 99 {'A' * 30}\ns b 0 30 + 30 {other}\ns c 0 30 + 30 {other}\n"
    )
    with pytest.raises(InputError, match=message):
        run_retention(maf, tree=write("t", tree), output=tmp_path / "run", method="paper", k=4)
