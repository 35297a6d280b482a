import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chisquare, false_discovery_control, kstest
from strategies import mutated_sites
from twins import selection as twin

from clustersel import InputError, run_selection
from clustersel.formats.fasta import read_fasta
from clustersel.formats.weight_table import format_weights
from clustersel.selection.paper.draws import alias_table, draw_events
from clustersel.selection.paper.effects import prepare_effects, sum_effects
from clustersel.sequence.bases import decode

WEIGHTS = np.random.default_rng(0).normal(size=4**5).round(2)  # rounded, so that sums tie
BY_NAME = twin.weight_dictionary(WEIGHTS, 5)


@pytest.fixture
def run_pairs(write, tmp_path):
    def run(pairs, weights=WEIGHTS, **options):
        return run_selection(
            ancestors=write("old.fa", (f">{name}\n{pair[0]}\n" for name, pair in pairs.items())),
            derived=write("new.fa", (f">{name}\n{pair[1]}\n" for name, pair in pairs.items())),
            weights=write("weights.tsv", format_weights(weights, both_strands=False)),
            output=tmp_path / f"run{len(list(tmp_path.glob('run*')))}",
            method="paper",
            **options,
        )

    return run


@given(mutated_sites(st.text("ACGTACGTN", min_size=1, max_size=30)))
def test_summed_effects_equal_rescoring(site):
    ancestor, derived, events = site
    weights, total = WEIGHTS.astype(np.float32), np.empty(1)
    sum_effects(events, prepare_effects(ancestor, weights, 5), weights, total)
    old, new = (twin.summed_weights(decode(bases), BY_NAME) for bases in (ancestor, derived))
    assert total[0] == pytest.approx(new - old, abs=1e-5)


@pytest.mark.parametrize(("l", "n"), [(3, 2), (5, 9), (10, 4), (12, 3), (12, 30)])
def test_a_batch_of_draws_equals_rescoring_each(l, n):
    rng = np.random.default_rng(l)
    weights = rng.normal(size=4**l).astype(np.float32)
    ancestor = rng.integers(4, size=90, dtype="u1")
    ancestor[[20, 61]] = 4
    events, totals = np.empty((n, 333), np.uint32), np.empty(333)
    draw_events(
        alias_table(np.outer(ancestor < 4, [0, 1.0, 4, 1]).ravel()), 1, np.uint64(1), events
    )
    effects = prepare_effects(ancestor, weights, l)
    sum_effects(events, effects, weights, totals)
    for draw, total in zip(events.T, totals, strict=True):
        derived = ancestor.copy()
        derived[draw >> 2] ^= (draw & 3).astype(np.uint8)
        old, new = (twin.window_weights(decode(bases), weights, l) for bases in (ancestor, derived))
        assert total == pytest.approx(new.sum() - old.sum(), abs=1e-5)


def test_draws_follow_the_rates_without_replacement():
    rates = np.array([0, 1, 2, 3, 0, 9, 0, 1, 0, 0, 0, 0, 0, 0.5, 4, 1])
    chance, at = rates / rates.sum(), rates.reshape(-1, 4).sum(axis=1) / rates.sum()
    expected = {
        (a, b): chance[a] * chance[b] * (1 / (1 - at[a // 4]) + 1 / (1 - at[b // 4]))
        for a in np.flatnonzero(rates)
        for b in np.flatnonzero(rates)
        if a // 4 < b // 4
    }
    events, shares = np.empty((2, 100_000), np.uint32), np.array([*expected.values()])
    counts = []
    for key in np.arange(200, dtype=np.uint64):
        draw_events(alias_table(rates), 1, key, events)
        counts.append(np.bincount(16 * events[0] + events[1])[[16 * a + b for a, b in expected]])
    assert np.sum(counts) == 200 * 100_000
    assert chisquare(np.sum(counts, axis=0), np.sum(counts) * shares).pvalue > 0.01
    assert kstest(chisquare(counts, 100_000 * shares, axis=1).pvalue, "uniform").pvalue > 0.01


def test_p_agrees_with_exhaustive_enumeration(run_pairs):
    pairs = {
        "adjacent": ("ACGTTGCAAGGCTATCGATCCA", "ACGTTGCTTGGCTATCGATCCA"),
        "close": ("ACGTTGCAAGGCTATCGATCCA", "ACGTTCCAAAGCTATCGATCCA"),
        "apart": ("ACGTTGCAAGGCTATCGATCCA", "CCGTTGCAAGGCTATCGATCCT"),
        "all_close": ("ACGTTG", "AGGTAG"),
        "ties": ("AAAAAAAAAAAAAAAAAAAA", "AAAAACAAAAAAACAAAAAA"),
        "unknown": ("ACGTTGNAAGGCTANNGATCCA", "ACGATGNAAGCCTANNGATCCA"),
        "three": ("ACGTTGCAAGGC", "ATGTTCCAAGGA"),
        "every_base": ("ACGTTG", "CATGGT"),
    }
    results = run_pairs(pairs, draws=400_000)
    for name, pair in pairs.items():
        site = results.sel(site=name)
        n = int(site["draws"])
        for tail, exact in zip(
            ("p_upper", "p_lower"), twin.exact_tails(*pair, BY_NAME), strict=True
        ):
            assert binomtest(round(float(site[tail]) * (n + 1)) - 1, n, exact).pvalue > 1e-3, name


def test_an_extreme_site_gets_more_draws(run_pairs):
    weights = np.zeros(4**5)
    weights[0] = 1  # AAAAA
    old = "CGTCGTCGTCGCGTCGAACAAAAGAAAATAACGTCGCTGCTGCTCGTCGTCGCTGCTGCTCG"
    pairs = {
        "extreme": (old, old.replace("AACAAAAGAAAATAA", "A" * 15)),
        "plain": (old, "GT" + old[2:]),
    }
    results = run_pairs(pairs, weights, draws=1000, max_draws=300_000)
    assert results["draws"].values.tolist() == [300_000, 1000]
    assert results["p"].values[0] < 2e-5


def test_every_site_gets_a_row_and_a_status(run_pairs, tmp_path):
    pairs = {
        "chr1:10-18": ("acgtacgt", "ACGAACGA"),
        "one": ("ACGTACGT", "ACGAACGT"),
        "masked": ("ACGTACGTN-", "ACGTACGTAA"),
        "short": ("ACG", "TTG"),
        "empty": ("", ""),
        "unknown": ("ACNTACNT", "TTNTACNT"),
        "chr2:5-9": ("A" * 1001, "C" * 1001),
    }
    run_pairs(pairs, tail="lower")
    table = pd.read_table(tmp_path / "run0/sites.tsv")
    assert table.columns[:11].tolist() == [
        *("site", "chrom", "start", "end", "status", "substitutions", "delta_svm"),
        *("p", "q", "p_upper", "p_lower"),
    ]
    assert table["site"].tolist() == list(pairs)
    assert table["status"].tolist() == [
        *("tested", "too_few_substitutions", "too_few_substitutions", "too_short", "too_short"),
        *("unknown_bases", "too_many_substitutions"),
    ]
    assert table["substitutions"].tolist() == [2, 1, 0, 2, 0, 2, 1001]
    assert table["delta_svm"][2] == 0
    assert table["p"].count() == table["chrom"].count() == 1
    assert table.loc[0, ["chrom", "start", "end"]].tolist() == ["chr1", 10, 18]
    assert table["p"][0] == table["p_lower"][0] == table["q"][0]


def test_a_sites_draws_depend_on_the_seed_and_its_name_alone(run_pairs):
    pair = ("ACGTTGCAAGGCTATCGATCCA", "ACGTTGCTTGGCTATCGATCCA")
    pairs = dict.fromkeys("abcdef", pair)
    every, some, reseeded = (
        run_pairs(dict(list(pairs.items())[first:]), seed=seed)["p"].values.tolist()
        for first, seed in ((0, 0), (3, 0), (3, 1))
    )
    assert every[:3] != every[3:] == some != reseeded


def test_neutral_sites_have_uniform_p_and_selected_ones_are_found(cli, commands, tmp_path):
    assert cli(*commands["selection"], "-o", tmp_path).status == 0
    results = xr.open_zarr(tmp_path / "results.zarr").load()
    assert chisquare(np.histogram(results["p"][50:], 10, (0, 1))[0]).pvalue > 0.01
    assert np.mean(results["p"][:50] < 0.01) > 0.8
    assert results["q"].values == pytest.approx(false_discovery_control(results["p"]))


@pytest.mark.parametrize(
    ("ancestors", "message"),
    [
        (">a\nACGTAC\n>c\nACGTAC\n", 'new.fa record 2, "b": .*old.fa has no record.*It has "c"'),
        (">a\nACGTAC\n>b\nACGTAC\n>c\nA\n", 'old.fa record 3, "c": .*new.fa has no record'),
        (">b\nACGTA\n>a\nACGTAC\n", 'new.fa record 2, "b": it has 6 bases, and 5 in .*old.fa'),
        (">a\nACGTAC\n>a\nACGTAC\n", 'old.fa: 2 records are named "a"'),
    ],
)
def test_pairs_that_differ_are_named(write, simulated, tmp_path, ancestors, message):
    with pytest.raises(InputError, match=message):
        run_selection(
            ancestors=write("old.fa", ancestors),
            derived=write("new.fa", ">a\nACGTAC\n>b\nACGTAC\n"),
            weights=simulated / "weights.tsv",
            output=tmp_path / "run",
            method="paper",
        )


def published(path):
    return pd.read_table(path, names=["site", "delta_svm", "substitutions", "p"], index_col="site")


def test_the_fly_gains_match_the_published_values(data, tmp_path):
    folder = data / "liu2020/fly"
    found = run_selection(
        ancestors=folder / "CTCF.gain.ancestors.fa",
        derived=folder / "CTCF.gain.derived.fa",
        model=folder / "CTCF.model.txt",
        output=tmp_path,
        method="paper",
        max_draws=10_000,
    )[["delta_svm", "substitutions"]].to_dataframe()
    paper = published(folder / "CTCF.gain.published.tsv").loc[found.index]
    assert len(found) == 295
    assert np.abs(found["delta_svm"] - paper["delta_svm"]).max() < 1e-3
    assert found["substitutions"].equals(paper["substitutions"])


def test_the_human_sites_match_but_where_the_script_drops_poly_a(data, tmp_path):
    folder = data / "liu2020/human"
    files = {kind: folder / f"CEBPA.{kind}.fa.gz" for kind in ("ancestors", "derived")}
    found = run_selection(
        **files, model=folder / "CEBPA.model.txt.gz", output=tmp_path, method="paper"
    )[["start", "end", "delta_svm", "p"]].to_dataframe()
    difference = found["delta_svm"] - published(folder / "CEBPA.published.tsv")["delta_svm"]
    assert np.sum(np.abs(difference) > 1e-3) == 63

    poly_a = dict.fromkeys(
        ["A" * 10, "T" * 10], float(xr.open_zarr(tmp_path / "weights.zarr")["weight"][0])
    )
    old, new = (
        np.array([twin.summed_weights(decode(sites[i]), poly_a) for i in range(5807)])
        for sites in map(read_fasta, files.values())
    )
    assert np.abs(difference[found.index] - (new - old)).max() < 1e-3
    assert abs(np.sum(found["p"] < 0.01) - 364) <= 15
    assert found.loc["chr1_2189415_2189579_pos_10", ["start", "end"]].tolist() == [2189414, 2189579]
