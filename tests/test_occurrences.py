"""Occurrences: their places against a string search, their fates against a twin, and their
posterior."""

import re

import numpy as np
import pandas as pd
import pytest
from bx.bbi.bigwig_file import BigWigFile
from bx.intervals.io import GenomicIntervalReader
from planting import Evolved, Planted
from test_losses import history  # noqa: F401
from twins import losses as twin
from twins.alignment import reverse_complement

from clustersel import InputError, occurrences, run_retention, validate
from clustersel.formats.newick import format_newick
from clustersel.retention.calibrated import local_rates
from clustersel.retention.occurrences.copies import COPY, Follower
from clustersel.retention.occurrences.mixture import Background, fit_background, fit_mixture
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.statistics import roc_area
from clustersel.simulate.promoters import random_tree

MOTIFS = {"TGACY": "TGAC[CT]", "GCNNNNNNNNNNNNTG": "GC.{12}TG", "AATT": "AATT"}
TREE = random_tree(4, 0.1)
GENOME = Evolved(TREE, 1, 30_000, []).texts
# Isoforms overlap, and two promoters diverge.
PROMOTERS = [(1000, "+"), (1300, "+"), (5000, "-"), (5600, "+"), (9000, "-"), (29_000, "+")]


def block(start, size, strand, gene=""):
    """The rows of a stretch of the genome, as read on one strand."""
    texts = [text[start : start + size] for text in GENOME]
    if strand == "-":
        start, texts = 30_000 - start - size, list(map(reverse_complement, texts))
    rows = (
        f"s {x}.chr7 {start} {size} {strand} 30000 {y}\n"
        for x, y in zip(TREE.species, texts, strict=True)
    )
    return "a\n" + f"r txupstream {size} {gene}\n" * bool(gene) + "".join(rows)


def searched(spans, both_strands):
    """The copies that lie within the spans, by a search of the genome's text."""
    found = {}
    for (name, regex), (first, stop, own) in ((x, y) for x in MOTIFS.items() for y in spans):
        for strand in "+-" if both_strands else own:
            text = (
                GENOME[0][first:stop]
                if strand == "+"
                else reverse_complement(GENOME[0][first:stop])
            )
            for match in re.finditer(f"(?={regex})", text):
                start = first + match.start() if strand == "+" else stop - match.start() - len(name)
                found.setdefault((name, "chr7", start, start + len(name)), set()).add(strand)
    return sorted(
        (*place, strand)
        for place, own in found.items()
        for strand in ("." if both_strands and len(own) > 1 else own)
    )


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("layout", ["upstream", "genes", "genomic", "minus"])
def test_occurrences_equal_a_string_search(write, tmp_path, monkeypatch, layout, both_strands):
    monkeypatch.setattr(local_rates, "_LENGTH", 300)
    spans = [(1000, 2300, "+"), *((at, at + 1000, strand) for at, strand in PROMOTERS[2:])]
    options = {"tree": write("t.nwk", format_newick(TREE)), "k": 6, "both_strands": both_strands}
    if layout == "upstream":
        maf = [block(at, 1000, strand, f"g{at}") for at, strand in PROMOTERS]
    else:
        maf = [
            block(at, 750, "-" if layout == "minus" and at % 1500 else "+")
            for at in range(0, 30_000, 750)
        ]
    if layout == "genes":
        starts = {at: at + 1000 if strand == "+" else at - 1 for at, strand in PROMOTERS}
        genes = (
            f"chr7 {starts[at]} {starts[at] + 1} g{at} 0 {strand}\n" for at, strand in PROMOTERS
        )
        options |= {"genes": write("genes.bed", genes), "upstream": 1000}
    elif layout != "upstream":
        spans = [(0, 30_000, "+")]
    run_retention(
        write("a.maf", maf), output=tmp_path / "run", assemble=False, report=False, **options
    )
    found = occurrences(tmp_path / "run", list(MOTIFS))
    places = found[["motif", "chrom", "start", "end", "strand"]].itertuples(index=False, name=None)
    assert sorted(places) == searched(spans, both_strands)

    for row in found.itertuples() if layout in ("upstream", "genes") else ():
        before = {
            f"g{at}": row.end - 1 - (at + 1000) if strand == "+" else at - 1 - row.start
            for at, strand in PROMOTERS
            if at < row.end and row.start < at + 1000 and (both_strands or strand == row.strand)
        }
        assert min(before[row.gene], 0) == row.distance
        assert row.distance == max(min(own, 0) for own in before.values())


def test_each_copy_is_followed_as_the_twin_does(history, monkeypatch):  # noqa: F811
    monkeypatch.setattr(local_rates, "_LENGTH", 150)
    history, chances = history
    matrix, tree = np.random.default_rng(1).dirichlet([0.5] * 4, 4), history.alignment.tree
    patterns = [Pattern.of_iupac("gapped", "RNNC"), Pattern.of_matrix("matrix", matrix, 0.8)]
    members, (leaves, inner) = twin.members_of(patterns), history.read(0, 800)
    rows = np.array([leaves[row] if row >= 0 else inner[~row] for row in history.rows])
    copies = Follower(history, patterns, False).follow(chances, slice(0, 800)).copies
    assert min(copies["losses"].sum(), copies["gained"].sum()) >= 10
    for copy in copies:
        region, start = divmod(copy["position"], 400)
        own = rows[:, 400 * region :][:, :400].tolist()
        expected = twin.fate(
            own,
            tree,
            history.alignment.reference_node,
            chances,
            start,
            4,
            members[patterns[copy["motif"]].name],
        )
        assert [copy[name] for name in expected] == pytest.approx(list(expected.values()), abs=1e-4)


@pytest.fixture(scope="module")
def half_retained(tmp_path_factory):
    """An 8-mer that is retained in half the promoters of 34 mammals, and neutral in the rest."""
    folder, tree = tmp_path_factory.mktemp("half"), random_tree(34, 0.25)
    promoters = Evolved(tree, 3000, 300, [Planted("TGACTCAG", 4.0, 0.5, 0.5)], seed=3)
    (folder / "t.nwk").write_text(format_newick(tree))
    (folder / "a.maf").write_text(promoters.maf())
    run_retention(folder / "a.maf", tree=folder / "t.nwk", k=8, output=folder / "run", report=False)
    return folder / "run", promoters.retained_starts("TGACTCAG")


def test_the_posterior_finds_the_retained_copies_and_is_calibrated(half_retained):
    run, starts = half_retained
    found = pd.read_table(run / "occurrences.tsv").query("motif == 'TGACTCAG'")
    true, chance = found["start"].isin(starts).to_numpy(), found["retained"].to_numpy()
    bins = pd.DataFrame({"true": true, "chance": chance}).groupby(
        np.digitize(chance, [0.1, 0.5, 0.9])
    )
    areas = [roc_area(found[name].to_numpy(), true) for name in ("retained", "branch_length")]
    summary = pd.read_table(run / "mapped.tsv").set_index("motif").loc["TGACTCAG"]
    print(
        np.mean(chance[true] >= 0.9),
        np.mean(~true[chance >= 0.9]),
        areas,
        bins.mean(),
        true.mean(),
        summary,
    )
    assert np.mean(chance[true] >= 0.9) > 0.7
    assert np.mean(~true[chance >= 0.9]) < 0.05
    assert bins.mean()["true"].to_numpy() == pytest.approx(bins.mean()["chance"], abs=0.1)
    assert areas[0] > areas[1]
    assert summary["retained_share_low"] < true.mean() < summary["retained_share_high"]
    assert 3.3 < summary["retained_s"] < 4  # drawn ancestors add a few losses to a retained copy


def test_the_intervals_of_the_mixture_cover_the_truth():
    rng, covered = np.random.default_rng(0), []

    def simulated(n, share):
        copies = np.zeros(n, COPY)
        copies["expected_losses"] = rng.gamma(4, 3, n)
        rates = rng.gamma(8, 0.8 / 8, n) / np.where(rng.random(n) < share, 5, 1)
        copies["losses"] = rng.poisson(rates * copies["expected_losses"])
        return copies

    assert fit_background(simulated(20_000, 0)) == pytest.approx((0.8, 8), rel=0.1)
    for _ in range(200):
        share, s, _ = fit_mixture(simulated(1000, 0.3), Background(0.8, 8))
        covered.append([share[1] < 0.3 < share[2], s[1] < 5 < s[2]])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


def test_the_tracks_open_in_another_reader_and_agree_with_the_table(half_retained, cli, tmp_path):
    run, _ = half_retained
    table = pd.read_table(run / "occurrences.tsv")
    for name in ("all.tsv", "called.bed", "called.bw"):
        least = ["--min-retained", 0.5] * name.startswith("called")
        assert "retained_share" in cli("occurrences", run, "-o", tmp_path / name, *least).out
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "all.tsv"), table, atol=1e-4)
    called, expected = table.query("retained >= 0.5"), np.full(1_800_000, np.nan)
    for row in called.itertuples():
        expected[row.start : row.end] = np.fmax(expected[row.start : row.end], row.retained)
    for bed, bigwig in (
        (run / "retained.bed", run / "retained.bw"),
        (tmp_path / "called.bed", tmp_path / "called.bw"),
    ):
        with bed.open() as text, bigwig.open("rb") as stream:
            read = [
                (x.chrom, x.start, x.end, x.strand)
                for x in GenomicIntervalReader(text, strand_col=5)
            ]
            values = BigWigFile(stream).get_as_array(b"chr1", 0, len(expected))
        assert read == sorted(
            called[["chrom", "start", "end", "strand"]].itertuples(index=False, name=None)
        )
        np.testing.assert_allclose(values, expected, atol=1e-4)


def test_the_target_genes_feed_the_checks(half_retained, write):
    run, starts = half_retained
    true, rng = np.isin(np.arange(3000), starts // 600), np.random.default_rng(0)
    genes = np.array([f"gene{i}" for i in range(3000)])
    targets = pd.read_table(run / "target_genes.tsv").query("motif == 'TGACTCAG'")["gene"]
    assert targets.isin(genes[true]).mean() > 0.9
    sets = {"bound": genes[true][:100], "others": genes}
    gmt = write("a.gmt", ("\t".join([name, "", *own]) + "\n" for name, own in sets.items()))
    levels = pd.DataFrame(np.exp(rng.normal(3, 1, (3000, 8)) + np.outer(true, [1, 0] * 4)), genes)
    expression = write("e.tsv", levels.add_prefix("tissue").to_csv(sep="\t", index_label="gene"))
    checks = validate(run, gene_sets=gmt, expression=expression, top=5)
    assert checks["target_gene_sets"].query("q < 0.05")["gene_set"].tolist() == ["bound"]
    coherence = checks["target_coherence"].set_index("motif").loc["TGACTCAG"]
    expected = np.corrcoef(np.log2(1 + levels.loc[targets]))[
        np.triu_indices(len(targets), 1)
    ].mean()
    assert coherence["correlation"] == pytest.approx(expected, rel=1e-3)
    assert (coherence["p"], coherence["chance_high"] < expected / 2) == (0.001, True)


def test_what_cannot_be_written_is_refused(half_retained, write, tmp_path):
    run, _ = half_retained
    elsewhere = write("genes.bed", "scaffold_1 100 200 g 0 +\n")
    for options, message in (
        ({"output": tmp_path / "a.xlsx"}, r"\.tsv, \.bed or \.bw"),
        ({"output": write("mine.bed", "mine")}, "exists"),
        ({"motifs": "ACGTACGTACGTACGTACGT", "output": tmp_path / "a.bw"}, "No copy"),
        ({"motifs": "Rap1"}, "is not a motif"),
        ({"annotation": elsewhere}, "nothing on the chromosomes"),
    ):
        with pytest.raises(InputError, match=message):
            occurrences(run, **options)
