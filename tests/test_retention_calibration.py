"""The default scan on simulated and real promoters. `pytest -s` prints the docs' figures."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from planting import Evolved, Planted, most_in_common
from twins.alignment import reverse_complement

from clustersel import InputError, genes, ingest, run_retention, simulate_population
from clustersel.formats.motifs import read_motifs
from clustersel.formats.newick import format_newick, parse_newick, read_tree
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import ALU, Promoters, random_tree, simulate_maf

PLANTED = dict.fromkeys(["TGACGTCA", "GCGCATGC", "CCAATCAG", "TTTATTTA"], 4.0)


def store_of(design, folder):
    (folder / "tree.nwk").write_text(format_newick(design.tree))
    with (folder / "promoters.maf").open("w") as maf:
        maf.writelines(simulate_maf(design))
    ingest(folder / "promoters.maf", tree=folder / "tree.nwk", output=folder / "store")
    (folder / "promoters.maf").unlink()
    return folder / "store"


def mammals(planted, seed):
    """34 species and 10 Mb, with a burst of a repeat in two of them."""
    tree = random_tree(34, depth=0.25)
    return Promoters(
        tree, 2000, 5000, planted, mutation=MAMMALIAN, regional=0.4, repeat=ALU, seed=seed
    )


def table(results, *columns):
    """s is taken before shrinking, which would hide a bias."""
    found = results[["rank", "occurrences", *columns]].to_dataframe()
    return found.assign(s=results.get("s_unshrunk", results["s"]))


def test_neutral_motifs_are_called_neutral(tmp_path, write):
    store = store_of(mammals({}, seed=21), tmp_path)
    found = table(results := run_retention(store, output=tmp_path / "run", k=8), "p", "q")
    assert np.sum(results["assembled_q"] < 0.05) == 0
    seen = found[found["occurrences"] >= 20]
    medians = seen.groupby(seen.index.str.contains("CG"))["s"].median()
    correlation, rate = seen["s"].corr(seen["occurrences"], "spearman"), np.mean(seen["p"] < 0.01)
    repeat = found["rank"][[ALU[i : i + 8] for i in range(len(ALU) - 7)]].min()
    print(medians.to_dict(), correlation, rate, np.sum(found["q"] < 0.05), repeat)
    assert medians.between(0.9, 1.1).tolist() == [True, True]
    assert abs(correlation) < 0.15
    assert 0.003 < rate < 0.02
    assert np.sum(found["q"] < 0.05) <= 10
    assert repeat > 100

    rng = np.random.default_rng(0)
    strings = {
        "".join(rng.choice(list("ACGT" * 4 + "RYSWNN"), rng.integers(7, 13))) for _ in range(150)
    }
    matrices = (
        f">m{i}\n"
        + "\n".join(" ".join(map(str, row)) for row in rng.dirichlet([0.2] * 4, 12).T)
        + "\n"
        for i in range(100)
    )
    for name, text in (("strings", "\n".join(sorted(strings))), ("matrices", matrices)):
        few = {"species": [f"sp{i}" for i in range(0, 34, 3)], "motifs": write(name, text)}
        found = table(run_retention(store, output=tmp_path / f"{name}.run", **few), "p", "q")
        print(name, found["s"].median(), np.mean(found["p"] < 0.05))
        assert found["s"].median() == pytest.approx(1, abs=0.03)
        assert np.mean(found["p"] < 0.05) < 0.1
        assert not np.any(found["q"] < 0.05)


def test_planted_motifs_come_first(tmp_path):
    store = store_of(mammals(PLANTED, seed=22), tmp_path)
    results = run_retention(store, output=tmp_path / "run", k=8)
    found = table(results, "q").loc[list(PLANTED)]
    assert found["q"].max() < 0.05
    assert found["rank"].max() <= 100
    held = results["assembled_motif"].values[results["assembled_q"].values < 0.05]
    assert len(held) == len(PLANTED)
    assert all(max(most_in_common(motif, word) for motif in held) == 8 for word in PLANTED)

    paper = run_retention(store, output=tmp_path / "paper", k=8, method="paper")
    lost, _, kept = paper["counts"][1:].sum("species").values.T
    share = kept.sum() / (kept + lost).sum()
    z = (kept - share * (kept + lost)) / np.sqrt((kept + lost + 1e-9) * share * (1 - share))
    found["paper"] = paper["rank"].to_series()
    found["z-score"] = pd.Series(z, paper["motif"].values).rank(ascending=False)
    print(found, table(paper)[["s", "occurrences"]].corr("spearman"))


def test_fungal_binding_sites_rank_high_and_assemble_into_few_motifs(data, tmp_path):
    folder = data / "fungal_promoters"
    maf, tree = folder / "Ztritici.13way.upstream1000.maf.gz", folder / "13way.phyloFit.nh"
    results = run_retention(maf, tree=tree, output=tmp_path, k=8)
    known = ["CGACGTCA", "CACGTGAC", "GCCAAGCC", "CTTAGTCA"]
    assert results["rank"].sel(motif=known).max() <= 0.02 * 4**8
    seen = table(results).query("occurrences >= 20")
    print(seen.sort_values("rank").head(), seen.corr("spearman"), results["rank"].sel(motif=known))
    assert abs(seen["s"].corr(seen["occurrences"], "spearman")) < 0.03
    assembled = pd.read_table(tmp_path / "assembled.tsv")
    assert 20 <= len(assembled) <= 80
    assert list(read_motifs(tmp_path / "assembled.meme")) == assembled["motif"].tolist()
    strong = assembled["motif"][assembled["q"] < 1e-6]  # the seed may be CACGTG's or CATGTG's
    assert any(re.search("CA[CY]GTG|CAC[GR]TG", motif) for motif in strong)


def test_no_word_of_alu_is_called_retained(data, tmp_path):
    """Copies of Alu are no evidence, in whatever letter case. The GC box outranks them."""
    folder = data / "mammals"
    tiles = gzip.decompress((folder / "hg18.ENm001_ENm002.18mammals.tiles10kb.maf.gz").read_bytes())
    unmasked = re.sub(rb"\S{1000,}", lambda text: text[0].upper(), tiles)
    (tmp_path / "tiles.maf").write_bytes(unmasked)
    options = {"tree": folder / "18mammals.phyloFit.nh", "k": 8}
    results = run_retention(tmp_path / "tiles.maf", output=tmp_path / "run", **options)
    found = table(results, "q")
    alu = "GGTGGCTCACGCCTGTAATCCCAGCACTTTGGGAGGCCGAGGCGGGCGGATCACGAGGTCAGGAGATCGAGACCATCCTGG"
    words = [s[i : i + 8] for s in (alu, reverse_complement(alu)) for i in range(len(alu) - 7)]
    print(found["s"][words].median(), found["q"][words].min(), found["rank"][words].min())
    assert found["q"][words].min() > 0.05
    assert results["s"].sel(motif=words).median() == pytest.approx(1, abs=0.02)
    held = results["assembled_motif"].values[results["assembled_q"].values < 0.05]
    assert [motif for motif in held if "CG" in motif] == []  # CpGs last in islands, bound or not
    assert found["rank"]["GGGCGGGG"] <= 10 < found["rank"][words].min()


def test_all_of_jaspar_scans_the_mammals(data, cli, tmp_path):
    folder, jaspar = data / "mammals", data / "motifs/JASPAR2024_CORE_vertebrates.jaspar.gz"
    maf = folder / "hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz"
    for method in ("calibrated", "paper"):
        scan = "retention", maf, "--tree", folder / "18mammals.phyloFit.nh", "--method", method
        assert cli(*scan, "--motifs", jaspar, "-o", tmp_path / method).status == 0
        found = pd.read_table(tmp_path / method / "motifs.tsv")
        assert sorted(found["motif"]) == sorted(read_motifs(jaspar))
        assert found["s"].count() > 700


def test_clades_strands_and_repeats(tmp_path, write):
    tree = random_tree(8, depth=0.15)
    store = store_of(Promoters(tree, 300, 1000, {"TGACCA": 6.0}, copies=900), tmp_path)

    def scan(name, **options):
        return run_retention(store, output=tmp_path / name, k=6, assemble=False, **options).load()

    single = scan("single", clades=["all", "whole=sp0,sp7"])
    assert single["clade_s"].sel(clade="whole").equals(single["s"].assign_coords(clade="whole"))
    assert single.sizes["clade"] > 2
    assert single["clade_s"].sel(motif="TGACCA").min() > 2
    assert "clade_s_whole" in pd.read_table(tmp_path / "single/motifs.tsv")

    pooled, pair = scan("pooled", both_strands=True), ["TGACCA", "TGGTCA"]
    assert (
        pooled["losses"].sel(motif=pair).values.tolist()
        == [single["losses"].sel(motif=pair).sum()] * 2
    )
    assert pooled["losses"].sel(motif="GAATTC") == single["losses"].sel(motif="GAATTC")
    strings = scan("strings", both_strands=True, motifs=write("m.txt", "TGACCA\nGAATTC\n"))
    for name in ("occurrences", "gains"):
        assert strings[name].values == pytest.approx(
            pooled[name].sel(motif=strings["motif"]), rel=0.02
        )

    text = "ACGTTGCAAGGCTATCGATCCA"
    maf = write(
        "r.maf", f"a\ns a.1 0 44 + 99 {text}{text.lower()}\ns b 0 44 + 44 {text}{text[::-1]}\n"
    )
    options = {"tree": write("r.nwk", "(a:1,b:1);"), "k": 4, "rate": 0.1, "mask_repeats": True}
    masked = run_retention(maf, output=tmp_path / "masked", **options)
    assert masked["occurrences"].sum() == len(text) - 3


def test_a_clade_is_set_against_the_rest_of_the_tree(tmp_path):
    """One motif is retained everywhere, and the other in one of the root's two clades."""
    tree = parse_newick(
        "(((a:.1,b:.1):.05,(c:.1,d:.1):.05):.02,((e:.1,f:.1):.05,(g:.1,h:.1):.05):.02);", ""
    )
    slowed = dict.fromkeys(range(7), 6.0)
    planted = [Planted("TGACCAT", 6.0, 0.5), Planted("CCAATGA", slowed, 0.5)]
    (tmp_path / "t.nwk").write_text(format_newick(tree))
    (tmp_path / "a.maf").write_text(Evolved(tree, 1500, 400, planted).maf())
    options = {"tree": tmp_path / "t.nwk", "k": 7, "clades": "left=a,d", "assemble": False}
    found = run_retention(tmp_path / "a.maf", output=tmp_path / "run", **options).sel(clade="left")
    found = found[[name for name in found if name.startswith("clade_")]].to_dataframe()
    everywhere, inside = found.loc["TGACCAT"], found.loc["CCAATGA"]
    print(everywhere, inside, np.mean(found["clade_contrast_p"] < 0.01))
    assert max(everywhere["clade_q"], inside["clade_q"], inside["clade_contrast_q"]) < 1e-6
    assert 2 < inside["clade_s_low"] < inside["clade_s"] < inside["clade_s_high"] < 8
    assert 2 < inside["clade_contrast_low"] < inside["clade_contrast_high"] < 8
    assert everywhere["clade_contrast_low"] < 1 < everywhere["clade_contrast_high"]
    assert 0.004 < np.mean(found["clade_contrast_p"] < 0.01) < 0.014


def test_the_order_of_the_blocks_does_not_matter(simulated, write, tmp_path):
    header, *blocks = (simulated / "promoters.maf").read_text().split("\na ")
    backwards = write("b.maf", "\na ".join([header, *blocks[::-1], blocks[0]]))
    first, second = (
        run_retention(
            maf, tree=simulated / "tree.nwk", output=tmp_path / maf.stem, k=6, assemble=False
        )
        for maf in (simulated / "promoters.maf", backwards)
    )
    xr.testing.assert_allclose(first, second, rtol=1e-4)


def test_447_species(data, tmp_path):
    tree = read_tree(data / "trees/cactus.447way.nh")
    store = store_of(Promoters(tree, 40, 1000, {"TGACGTCA": 8.0}, copies=40), tmp_path)
    results = run_retention(store, output=tmp_path / "run", k=8)
    assert (results.sizes["species"], results["rank"].sel(motif="TGACGTCA")) == (447, 1)


def test_genes_that_hold_a_motif(cli, write, tmp_path):
    def block(gene, start, *rows):
        rows = [row + "ACGTTGCAAGGCTATCGATCCA" for row in rows]
        return (
            f"a\nr txupstream 30 {gene}\ns a.1 {start} 30 + 999 {rows[0]}\ns b 0 1 + 1 {rows[1]}\n"
        )

    blocks = [
        block("kept", 0, "TTAATTAA", "TTAATTAC"),
        block("lost", 30, "ATTAACCC", "ATT-ACCC"),
        block("gained", 100, "CCCCCCCC", "CCTTAGCC"),
        block("never", 200, "CCCCCCCC", "CCCCCCCC"),
    ]
    run_retention(
        write("a.maf", blocks), tree=write("t", "(a:1,b:1);"), output=tmp_path / "run", k=4
    )
    out = cli("genes", tmp_path / "run", "ttar").out
    assert out == "motif\tgene\ta\tb\nttar\tkept\t2\t1\nttar\tlost\t1\t0\nttar\tgained\t0\t1\n"
    assert genes(tmp_path / "run", "TTAR")["conservation"].values.tolist() == [[1, 0.5]]


def test_a_query_refuses_a_motif_file_that_has_changed(simulated, write, tmp_path):
    options = {"tree": simulated / "tree.nwk", "motifs": write("m.txt", "cre TGACGTCA\n")}
    run_retention(simulated / "promoters.maf", output=tmp_path / "run", **options)
    assert genes(tmp_path / "run", "cre").sizes["gene"] > 100
    write("m.txt", "cre GGGGCCCC\n")
    with pytest.raises(InputError, match=r"m\.txt has changed since the run"):
        genes(tmp_path / "run", "cre")


def test_s_rises_with_the_selection_coefficient():
    correlation = simulate_population().attrs["correlation"]
    print(correlation)
    assert correlation > 0.3
