"""Each check finds a planted effect, and holds its error rate where there is none."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from twins.alignment import reverse_complement
from twins.gkm import all_kmers

from clustersel import InputError, genes, run_retention, run_selection, validate
from clustersel.formats.expression import read_expression
from clustersel.formats.gene_tables import read_gene_sets
from clustersel.formats.vcf import read_snps
from clustersel.scorers.matrix import motif_odds
from clustersel.sequence.bases import encode
from clustersel.sequence.loci import Loci, nearest_starts
from clustersel.sequence.patterns import Pattern
from clustersel.validation import known_motifs, motif_checks, site_checks
from clustersel.validation.statistics import compare_groups, enrich


def assert_holds(p_values):
    """At most 5% below 0.05, allowing for chance."""
    p = np.array(p_values)
    assert np.mean(p <= 0.05) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / len(p))


@pytest.mark.parametrize("width", [5, 6, 9])
def test_known_motif_matches_equal_a_direct_search(width):
    rng = np.random.default_rng(width)
    counts = np.eye(4)[rng.integers(4, size=width)] + rng.dirichlet([0.1] * 4, width) / 3
    odds = 1.3 * np.log2(motif_odds(counts, 0.0025))
    expected = []
    for matrix in (odds, odds[::-1, ::-1]):
        padded = np.pad(matrix, [(2, 2), (0, 0)])
        for window in (padded[i : i + 6] for i in range(len(padded) - 5)):
            scores = np.array([window[range(6), encode(word)].sum() for word in all_kmers(6)])
            expected += np.flatnonzero(scores >= max(10, scores.max() - 2)).tolist()
    assert sorted(known_motifs._matches(odds, 6)[0]) == sorted(expected) != []


def test_known_motifs_at_the_top_are_found_and_others_are_not():
    rng, kmers = np.random.default_rng(0), np.array(all_kmers(6))
    p = []
    for planted in [True] + [False] * 25:
        words = rng.choice(kmers, 12)
        order = np.argsort(
            rng.random(4096) - planted * np.isin(kmers, [*words, *map(reverse_complement, words)])
        )
        sets = {"top": order[:100], "middle": order[2000:2100], "bottom": order[-100:]}
        tables = known_motifs.check_known_motifs(
            np.argsort(order) + 1, np.ones(4096), sets, {w: str(w) for w in words}, 0
        )
        p.append(tables["known_motif_test"]["p"][0])
        if planted:
            assert words[0] in tables["known_motifs"].set_index("motif")["matches"][words[0]]
    assert p[0] == 0.005
    assert_holds(p[1:])


def test_known_motifs_are_not_enriched_by_abundance_alone():
    rng, kmers = np.random.default_rng(0), np.array(all_kmers(6))
    common = np.char.find(kmers, "CG") < 0
    order = np.argsort(rng.random(4096) - common)
    sets = {"top": order[:100], "middle": order[2000:2100], "bottom": order[-100:]}
    known = {word: str(word) for word in rng.choice(kmers[common], 300)}
    ranks, occurrences = np.argsort(order) + 1, np.where(common, 100, 10)
    test = known_motifs.check_known_motifs(ranks, occurrences, sets, known, 0)["known_motif_test"]
    assert test["ks_p_if_independent"][0] < 1e-6 < 0.05 < test["p"][0]


def test_chip_enrichment(write):
    rng = np.random.default_rng(0)
    bases = rng.choice(list("ACGT"), 400_000)
    for start in range(50, 400_000, 2000):
        bases[start : start + 6] = list("TGACCA")
    words = ["TGGTCA", *rng.choice(all_kmers(6), 200)]
    motifs = pd.DataFrame({"set": ["top"] + ["middle"] * 200, "motif": words})
    files = [
        write(f"{name}.x.bed", (f"chr1 {s} {s + 200}\n" for s in range(at, 399_000, 2000)))
        for name, at in (("ER", 0), ("IgG", 900))
    ]
    genome = write("g.fa", ">1\n" + "".join(bases))
    tables = motif_checks.check_chip(motifs, [Pattern.of_iupac(w, w) for w in words], files, genome)
    found = tables["chip_seq"]
    text = "".join(bases)
    assert found["in_peaks"][0] == sum(
        text[s : s + 205].count(w) for s in range(0, 399_000, 2000) for w in ("TGACCA", "TGGTCA")
    )
    assert tables["chip_seq_proteins"].query("set == 'top'")["enriched"].tolist() == [1, 0]
    for column in ("p", "p_control"):
        assert_holds(found.query("protein == 'IgG'")[column])


def test_expression_coherence():
    rng, p = np.random.default_rng(0), []
    for effect in [1] + [0] * 30:
        top, bottom = rng.random((2, 8, 200)) < 0.08
        levels = rng.normal(size=(200, 12)) + effect * top.T @ rng.normal(size=(8, 12))
        found = motif_checks.check_coherence(
            top, bottom, levels, np.arange(200) % 3, np.argwhere(top)[:, [1, 1]] + [0, 0], 0
        )
        p.append(found["expression_coherence"]["p"].tolist())
    assert p[0] == [0.005] * 3
    assert_holds([row[0] for row in p[1:]])


def test_gene_sets():
    rng, names = np.random.default_rng(0), [f"g{i}" for i in range(500)]
    sets = {f"set{i}": rng.choice(names, 40).tolist() for i in range(50)}
    chosen = rng.random((41, 500)) < 0.1
    chosen[0] |= np.isin(names, sets["set7"][:20])
    found = enrich(chosen, names, sets)
    assert found.query("q < 0.05")[["row", "gene_set"]].to_numpy().tolist() == [[0, "set7"]]
    assert 0.01 < np.sum(found["row"] > 0) / (40 * 50) <= 0.05


def test_site_checks_find_an_effect_and_hold_on_shuffled_labels():
    rng = np.random.default_rng(0)
    selected = np.arange(2000) < 150
    substitutions = 2 + rng.poisson(0.8, 2000)
    polymorphisms = rng.poisson(np.where(selected, 1.8, 3))
    signal = rng.normal(selected * 0.5)
    held = rng.random((2000, 5)) < np.where(selected, 0.3, 0.6)[:, None]

    def tests(labels):
        pleiotropy = site_checks.check_tissues(labels, held, "abcde")["pleiotropy"]["p"][0]
        return (
            site_checks.mcdonald_kreitman(labels, substitutions, polymorphisms)["p"],
            compare_groups(signal, labels)["p"],
            pleiotropy,
        )

    assert max(tests(selected)) < 1e-3
    for p in zip(*(tests(rng.permutation(selected)) for _ in range(100)), strict=True):
        assert_holds(p)


def test_adjusted_variance_is_free_of_the_mean():
    rng = np.random.default_rng(0)
    means, factors = rng.uniform(1, 9, 3000), np.where(np.arange(3000) < 300, 0.5, 1)
    levels = (
        means[:, None]
        + rng.normal(size=(3000, 60)) * (0.02 * means * (10 - means) * factors)[:, None]
    )
    adjusted = site_checks.adjusted_variance(levels)
    assert np.median(adjusted[:300]) / np.median(adjusted[300:]) == pytest.approx(0.25, rel=0.1)
    assert np.ptp(pd.Series(adjusted).groupby(means.astype(int)).median()) < 0.2


def test_nearest_starts():
    promoters = Loci.of(
        ["chr1", "chr1", "chr2"], [99, 501, 9], [100, 502, 10], minus=[False, True, False]
    )
    sites = Loci.of(["1", "1", "1", "3"], [90, 250, 400, 5], [110, 290, 450, 9])
    assert np.array(nearest_starts(sites, promoters)).tolist() == [
        [0, 0, 1, -1],
        [0, 150, 51, -1],
    ]


def test_the_published_polymorphism_test(data):
    folder = data / "liu2020/human"
    sites = pd.read_table(folder / "CEBPA.published.tsv", names=["site", "delta", "n", "p"])
    place = sites["site"].str.extract(r"(?P<chr>.+)_\d+_(?P<end>\d+)_pos").astype({"end": int})
    counts = pd.read_table(folder / "CEBPA.substitutions_polymorphisms.tsv", na_values="N_VARIANTS")
    assert counts["polyNumb"].isna().sum() == 603
    table = counts.dropna().merge(place.assign(p=sites["p"]))
    found = site_checks.mcdonald_kreitman(
        *(x.to_numpy() for x in (table["p"] < 0.01, table["subNumb"], table["polyNumb"]))
    )
    assert list(found.values())[1:] == pytest.approx(
        [1224, 1197, 13600, 14600, 0.029, 0.089], abs=5e-4
    )


def test_the_published_intensities(data):
    folder = data / "liu2020/mouse"
    sites = pd.read_table(folder / "CEBPA.gain.published.tsv", names=["site", "delta", "n", "p"])
    place = (
        sites["site"]
        .str.extract(r"chr(?P<chr>.+)_\d+_(?P<end_bl6>\d+)_pos")
        .astype({"end_bl6": int})
    )
    table = place.assign(selected=sites["p"] < 0.01, site_class="gain").merge(
        pd.read_table(folder / "CEBPA.peaks_intensity.tsv.gz", dtype={"chr": str})
    )
    (found,) = site_checks.check_intensity(table, {"liver": table["intensity"].to_numpy()})[
        "intensity"
    ].itertuples()
    assert (found.selected_sites, found.other_sites) == (264, 1181)
    assert (found.selected_median, found.other_median) == pytest.approx((109.3, 75.6), abs=0.05)


VCF = """##fileformat=VCFv4.2
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT x y
1 10 . A G . PASS AF=0.3 GT 0/0 0|1
1 20 . A AT . PASS . GT 0/1 0/1
1 30 . A G . q10 . GT 0/1 0/1
1 40 . A G,T . . . GT:DP 1/2:5 ./.:0
1 50 . A G . PASS AC=1;AN=100;AF=0.00 GT 1/1 1/1
""".replace(" ", "\t")
SITES = Loci.of(["1"] * 3, [9, 8, 9], [50, 50, 51])


@pytest.mark.parametrize(
    ("samples", "frequency", "starts"),
    [(None, 0, [9, 39, 49]), (None, 0.05, [9, 39]), (["x"], 0, [39])],
)
def test_snps_by_sample_and_frequency(write, samples, frequency, starts):
    found = read_snps(write("v.vcf", VCF), SITES, samples, frequency)
    assert (found.snps.starts.tolist(), found.covered.tolist()) == (starts, [True, False, False])


def test_bad_evidence_is_named(write):
    with pytest.raises(InputError, match=r'v.vcf has no sample "z"'):
        read_snps(write("v.vcf", VCF), SITES, ["z"], 0)
    with pytest.raises(InputError, match=r"v.vcf line 8: expected a VCF record"):
        read_snps(write("v.vcf", VCF + "1\t60\n"), SITES, None, 0)
    with pytest.raises(InputError, match=r'e.csv line 3, gene "b": expected 3 levels.*"1 -1 3"'):
        read_expression(write("e.csv", "gene,x,y,z\na,1,2,3\nb,1,-1,3\n"))


def test_expression_as_spreadsheets_save_it(write):
    saved = read_expression(write("e.csv", "gene;x;y;z;\r\na;1;2;3;\r\n;;;;\r\nb;4;5;6;\r\n"))
    assert saved.loc["b"].tolist() == [4, 5, 6]
    with pytest.raises(InputError, match="needs a header, then"):
        read_expression(write("e.csv", "gene,x,y,z\n"))


def test_the_public_evidence_loads(data):
    expression = read_expression(data / "genes/GTEx.29tissues.tpm.tsv.gz")
    assert expression.shape[1] == 29
    assert expression.loc["TSPAN6"].equals(expression.loc["ENSG00000000003"].rename("TSPAN6"))
    reactome = data / "genes/ReactomePathways.gmt.gz"
    assert len(read_gene_sets(reactome)) == gzip.decompress(reactome.read_bytes()).count(b"\n")


def test_a_retention_run_against_all_its_evidence(cli, undisturbed, write, tmp_path):
    run = shutil.copytree(undisturbed("calibrated"), tmp_path / "run")
    rng = np.random.default_rng(0)
    found = genes(run, "TGACGTCA")["occurrences"].isel(motif=0, species=0).to_series()
    holders, names = set(found.index[found > 0]), [f"gene{i}" for i in range(200)]
    levels = (
        f"G{n}," + ",".join(map(str, rng.random(6) + (n in holders) * np.arange(6))) + "\n"
        for n in names
    )
    outcome = cli(
        *("validate", run, "--top", 20, "--motif-db", write("known", "CREB TGACGTCA\n")),
        *("--gene-map", write("map", (f"{n}\tG{n}\n" for n in names[:190]))),
        *("--expression", write("levels.csv", ["id,a,b,c,d,e,f\n", *levels])),
        *("--paralogs", write("paralogs", "Ggene1 Ggene2\n")),
        *(
            "--gene-sets",
            write(
                "sets.gmt",
                (
                    "\t".join([s, "x", *(f"G{n}" for n in g)]) + "\n"
                    for s, g in (("held", holders), ("all", names))
                ),
            ),
        ),
    )
    assert "190 of the run's 200 names matched" in outcome.err
    table = {path.stem: pd.read_table(path) for path in run.glob("validation/*.tsv")}
    assert table["known_motifs"].iloc[0].tolist() == ["TGACGTCA", 1, "CREB"]
    assert table["gene_sets"].loc[0, ["motif", "gene_set"]].tolist() == ["TGACGTCA", "held"]
    assert table["expression_coherence"]["top_pairs"][0] > 100
    assert table["conservation"]["sp4"][0] > 0.7
    page = (run / "report.html").read_text()
    assert "match a known motif" in page
    assert '<figure id="gene_sets">' in page
    assert "is for a selection run" in cli("validate", run, "--variants", "x").err


def test_fungal_top_motifs_are_named(data, tmp_path):
    folder = data / "fungal_promoters"
    maf, tree = folder / "Ztritici.13way.upstream1000.maf.gz", folder / "13way.phyloFit.nh"
    run_retention(maf, tree=tree, output=tmp_path, k=8, assemble=False, report=False)
    tables = validate(tmp_path, motif_db=data / "motifs/JASPAR2024_CORE_fungi.jaspar.gz")
    matches = tables["known_motifs"].set_index("motif")["matches"]
    for motif, factor in {"CACGTGAC": "CBF1", "GCCAAGCC": "RIM101", "TTAGGGTT": "TBF1"}.items():
        assert factor in matches[motif]
    assert tables["known_motif_test"]["top_p"][0] <= 0.01


def test_chr22_against_its_vcf_and_genes(data, write, tmp_path):
    folder, run = data / "chr22", tmp_path / "run"
    vcf = folder / "1000G.phase1.chr22_50.3-51Mb.vcf.gz"
    run_selection(
        peaks=sorted(folder.glob("CTCF.*.bed")),
        genome=folder / "hg19.chr22.from_maf.fa.gz",
        alignment=folder / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz",
        **{"focal": "Hsap", "sister": "Ptro", "outgroup": "Ggor"},
        output=run,
        report=False,
    )
    expression = data / "genes/GTEx.29tissues.tpm.tsv.gz"
    symbols = pd.read_table(expression)["symbol"][:300]
    annotation = write(
        "g.bed",
        (f"22 {17 * 10**6 + i * 10**5} {10**8} {name} 0 +\n" for i, name in enumerate(symbols)),
    )
    tables = validate(
        run,
        variants=vcf,
        genes=annotation,
        expression=expression,
        gene_sets=data / "genes/ReactomePathways.gmt.gz",
    )

    records = pd.read_table(vcf, comment="#", header=None)
    snps = (
        records[1][
            records[7].str.contains("VT=SNP") & ~records[7].str.contains(r"\bAC=(?:0|2184)\b")
        ]
        - 1
    )
    sites = pd.read_table(run / "sites.tsv").query(
        "status == 'tested' and start >= 50300077 and end <= 50999964"
    )
    whole = tables["polymorphisms"].iloc[0]
    assert whole["sites"] == len(sites) == 19
    assert whole["selected_polymorphisms"] + whole["other_polymorphisms"] == sum(
        snps.between(s.start, s.end - 1).sum() for s in sites.itertuples()
    )
    assert len(tables["polymorphisms"]) == 4
    holders = pd.read_table(run / "sites.tsv").query("status == 'tested'")["samples"]
    counts = [holders.str.contains(name).sum() for name in ("Gm12878", "Hela", "K562")]
    assert tables["tissues"]["sites"].tolist()[:3] == counts == [385, 397, 476]
    rates = tables["substitution_types"].set_index(["cpg", "ancestral", "derived"])["rate"]
    assert rates["CpG", "C", "T"] > 3 * rates["other", "C", "T"] > 3 * rates["other", "C", "A"]
    assert tables["expression_variance"]["other_sites"][0] > 500
