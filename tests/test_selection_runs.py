"""The default test as users run it: each scorer, trees, factors, samples, losses and genes."""

import gzip
import shutil

import evolution
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from evolution import LENGTH, PLACE, Scenario, simulate_trio, stabilising, write_trio
from strategies import sequences_of
from twins.alignment import reverse_complement

import clustersel
from clustersel import InputError, run_selection
from clustersel.formats.fasta import format_fasta
from clustersel.formats.motifs import format_meme
from clustersel.formats.newick import parse_newick
from clustersel.scorers.matrix import Matrix, motif_odds
from clustersel.sequence.bases import decode, encode

TRUTH = Matrix(motif_odds(evolution.COUNTS))
SIX = "((((sp0:0.01,sp1:0.01):0.01,sp2:0.02):0.01,(sp3:0.02,sp4:0.02):0.01):0.01,sp5:0.04)"


def read(run, name):
    return pd.read_table(run / f"{name}.tsv")


def score_texts(texts):
    return TRUTH.score(sequences_of(texts))


@pytest.fixture(scope="module")
def climbed(tmp_path_factory):
    """The arguments for 300 peaks of which the first 30 climbed, and a run with the true matrix."""
    folder = tmp_path_factory.mktemp("climbed")
    rows = simulate_trio(Scenario(stabilising(0), adaptive=30, count=300))
    arguments = write_trio(folder, *rows) | {"sister_control": True, "report": False}
    for kind, bases in {"derived": rows[0], "ancestors": rows[3]}.items():
        (folder / kind).write_text("".join(format_fasta(sequences_of(list(map(decode, bases))))))
    run_selection(**arguments, output=folder / "run")
    del arguments["motif"]
    return folder, arguments


def test_a_function_gives_what_its_matrix_gives(climbed, tmp_path):
    folder, arguments = climbed
    run_selection(**arguments | {"report": True}, scorer=score_texts, output=tmp_path)
    found, expected = read(tmp_path, "branches"), read(folder / "run", "branches")
    assert found["effect"].tolist() == pytest.approx(expected["effect"].tolist(), abs=1e-3)
    assert np.nanmedian(np.abs(found["p"] / expected["p"] - 1)) < 1e-3
    assert np.sum(found["q"][:30] < 0.05) >= 20
    assert read(tmp_path, "scorers")["kind"].tolist() == ["function"]
    assert read(tmp_path, "sites")["delta_svm"].isna().all()

    with pytest.raises(InputError, match="call run_selection with the function itself"):
        clustersel.resume(tmp_path)
    with pytest.raises(InputError, match="job cannot be given a function"):
        clustersel.submit(run_selection, cluster="slurm", scorer=score_texts, output=tmp_path)


def test_a_changed_function_of_the_same_name_is_refused(climbed, tmp_path):
    pair = {kind: climbed[0] / kind for kind in ("ancestors", "derived")}

    def run(motif, **options):
        def count(texts):
            return [text.count(motif) for text in texts]

        return run_selection(**pair, scorer=count, output=tmp_path, report=False, **options)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        first = run("TGCAATC", client=client)["p"].load()
    with pytest.raises(InputError, match="gave other scores than this one"):
        run("GCAAT")
    assert run("TGCAATC")["p"].equals(first)


@pytest.mark.parametrize("route", ["peaks", "pairs"])
def test_listed_variants_come_back_as_effects(cli, climbed, tmp_path, route):
    folder, arguments = climbed
    sites = {name: arguments[name] for name in ("peaks", "genome")}
    texts = {"1": (folder / "genome").read_text().split()[1]}
    if route == "pairs":
        sites = arguments = {kind: folder / kind for kind in ("ancestors", "derived")}
        words = (folder / "derived").read_text().replace(">", "").split()
        texts = dict(zip(words[::2], words[1::2], strict=True))
    words = [word for name, path in sites.items() for word in (f"--{name}", path)]
    for name in ("v.tsv", "v.vcf.gz"):
        assert cli("variants", *words, "-o", tmp_path / name).status == 0
    table = pd.read_table(tmp_path / "v.tsv", dtype={"chrom": str})
    assert len(table.drop_duplicates()) == len(table) == 3 * 300 * LENGTH
    vcf = gzip.decompress((tmp_path / "v.vcf.gz").read_bytes()).decode().splitlines()
    assert vcf[2] == "{}\t{}\t.\t{}\t{}\t.\t.\t.".format(*table.iloc[0])

    olds, news = [], []
    for chrom, pos, ref, alt in table.itertuples(index=False):
        start, at = (pos - 1) // LENGTH * LENGTH, (pos - 1) % LENGTH
        olds.append(old := texts[chrom][start : start + LENGTH])
        news.append(old[:at] + alt + old[at + 1 :])
        assert old[at] == ref
    table.assign(effect=score_texts(news) - score_texts(olds)).to_csv(
        tmp_path / "e.csv", index=False
    )
    run_selection(**arguments, effects=tmp_path / "e.csv", output=tmp_path / "table")
    run_selection(**arguments, motif=folder / "motif", output=tmp_path / "matrix")
    found, expected = (read(tmp_path / name, "sites") for name in ("table", "matrix"))
    assert found["effect"].tolist() == pytest.approx(expected["effect"].tolist(), abs=1e-3)
    assert np.nanmedian(np.abs(found["p"] / expected["p"] - 1)) < 1e-3


def test_a_scorer_is_learned_and_named_and_its_model_can_be_given_back(
    cli, climbed, write, tmp_path
):
    arguments = climbed[1]
    known = write("db.meme", format_meme({"other": motif_odds("CCACCAGGGG"), "truth": TRUTH.odds}))
    run_selection(**arguments, motif_db=known, output=tmp_path / "learned")
    (scorer,) = read(tmp_path / "learned", "scorers").itertuples()
    assert (scorer.kind, scorer.status, scorer.known_motif) == ("kmer_weights", "fits", "truth")
    assert scorer.roc_area == scorer.svm_roc_area > scorer.matrix_roc_area - 0.02 > 0.9
    learned = read(tmp_path / "learned", "sites")
    assert np.sum(learned["q"][:30] < 0.05) >= 20

    chosen = run_selection(**arguments, learn="matrix", output=tmp_path / "matrix")
    assert chosen["scorer_kind"].item() == "matrix"
    assert chosen["scorer_roc_area"].item() == pytest.approx(scorer.matrix_roc_area, abs=1e-5)
    with pytest.raises(InputError, match=r"is a folder.*its stores: .*learned/model\.zarr"):
        run_selection(**arguments, model=tmp_path / "learned")
    assert "of the kind selection" in cli("occurrences", tmp_path / "learned", "CACGTG").err

    assert cli("weights", tmp_path / "learned/model.zarr", "-o", tmp_path / "w.tsv").status == 0
    given = {"model": "learned/model.zarr", "weights": "w.tsv", "motif": "learned/motif.meme"}
    for option, path in given.items():
        found = run_selection(**arguments, **{option: tmp_path / path}, output=tmp_path / option)
        assert np.sum(found["q"][:30] < 0.05) >= 15
        if option != "motif":
            assert found["delta_svm"].values == pytest.approx(learned["delta_svm"].values, abs=2e-3)
    for name, claims in {
        "learned": ["gapped k-mer SVM (Lee 2016). This scorer was learned", "has not seen it"],
        "matrix": ["summed odds. This scorer was learned", "has not seen it"],
        "model": ["SVM (Lee 2016). This scorer was given", "too good if the scorer was trained"],
    }.items():
        page = clustersel.write_report(tmp_path / name).read_text()
        assert [claim for claim in claims if claim not in page] == []


def test_the_sister_is_a_branch_like_any_other(climbed):
    run = climbed[0] / "run"
    sites, branches, changes = (read(run, x) for x in ("sites", "branches", "branch_substitutions"))
    assert branches.columns[:9].tolist() == [
        *("site", "branch", "status", "substitutions", "effect", "p", "q", "p_upper", "p_lower")
    ]
    for name, prefix, direction in (("focal", "", "backward"), ("sister", "sister_", "forward")):
        own = branches[branches["branch"] == name].reset_index(drop=True)
        assert set(own["direction"]) == {direction}
        for column in ("substitutions", "effect", "p", "q", "p_upper", "p_lower"):
            assert own[column].equals(sites[prefix + column])
        sums = changes[changes["branch"] == name].groupby("site")["effect"].agg(["size", "sum"])
        sums = sums.reindex(own["site"], fill_value=0)
        assert sums["size"].tolist() == own["substitutions"].tolist()
        assert sums["sum"].tolist() == pytest.approx(own["effect"].tolist(), abs=1e-4)
    focal = changes[changes["branch"] == "focal"].drop(columns="branch").reset_index(drop=True)
    assert focal.equals(read(run, "substitutions"))
    sets = read(run, "sets")
    assert sets["p_lower"].isna().tolist() == [True, False]
    assert sets["changed_sites"][0] == np.sum(sites["substitutions"] > 0) > sets["sites"][0]


def test_a_trios_substitutions_are_the_true_ones(climbed):
    focal, _, _, ancestor = simulate_trio(Scenario(stabilising(0), adaptive=30, count=300))
    true = {
        (4 * LENGTH * site + at, "ACGT"[ancestor[site, at]], "ACGT"[focal[site, at]])
        for site, at in np.argwhere(focal != ancestor)
    }
    table = read(climbed[0] / "run", "substitutions")
    found = set(table[["position", "ancestral", "derived"]].itertuples(index=False, name=None))
    assert len(found & true) > 0.94 * max(len(found), len(true))


def test_the_lower_tail_makes_no_call_on_the_anchors_lineage(climbed, tmp_path, caplog):
    folder, arguments = climbed
    found = run_selection(
        **arguments | {"report": True}, motif=folder / "motif", tail="lower", output=tmp_path
    )
    assert found["q"].isnull().all()
    assert found["sister_p"].equals(found["sister_p_lower"])
    assert np.isnan(found["set_adaptive_share"].values).tolist() == [True, False]
    assert "no evidence of selection for a loss" in caplog.text


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    """600 conserved peaks. The focal species broke the first 40 at three positions."""
    folder = tmp_path_factory.mktemp("lost")
    focal, *others = simulate_trio(Scenario(stabilising(0), count=600))
    focal[:40, PLACE.start + 2 : PLACE.start + 9 : 3] ^= 1
    arguments = write_trio(folder, focal, *others)
    (folder / "kept").write_text("".join((folder / "peaks").read_text().splitlines(True)[40:]))
    return folder, {name: value for name, value in arguments.items() if name != "motif"}


def test_losses_are_tested_forward_among_all_the_other_species_peaks(lost, tmp_path):
    folder, arguments = lost
    shared = {"sister_peaks": folder / "peaks", "outgroup_peaks": folder / "peaks"}
    run_selection(
        **arguments | {"peaks": folder / "kept"},
        **shared,
        sister_control=True,
        output=tmp_path / "a",
    )
    sites, sets = (
        read(tmp_path / "a", "sites"),
        read(tmp_path / "a", "sets").query("branch == 'focal'"),
    )
    losses = sites[sites["site_class"] == "loss"]
    assert (len(sites), len(losses), set(losses["direction"])) == (600, 40, {"forward"})
    assert losses["p"].equals(losses["p_lower"])
    assert np.sum(losses["q"] < 0.05) >= 30
    assert sets["name"].tolist() == ["all", "conserved", "loss", "other_species"]
    assert sets["adaptive_share"].isna().tolist() == [False, True, True, False]
    assert sets["p_upper"].isna().tolist() == [False, True, True, False]
    family = sets.iloc[-1]
    assert family["adaptive_share_low"] < 40 / 600 < family["adaptive_share_high"]
    assert (family["scored_sites"], family["p_lower"] < 1e-9) == (600, True)

    alike = run_selection(**arguments, ascertainment="none", tail="lower", output=tmp_path / "b")
    assert alike["q"].values[:40] == pytest.approx(losses["q"].values, rel=1e-4, nan_ok=True)


@pytest.fixture(scope="module")
def two_factors(tmp_path_factory):
    """500 peaks of one factor, as two samples, and 100 of another. The last 20 of them climbed."""
    folder = tmp_path_factory.mktemp("factors")
    rows = simulate_trio(Scenario(stabilising(0), count=600))
    for bases in rows:
        bases[500:, PLACE] = encode("CCACGAGGTG")
    for bases in rows[1:]:
        bases[580:, PLACE] = encode("CTACTAGATG")
    arguments = write_trio(folder, *rows)
    lines = (folder / "peaks").read_text().splitlines(True)
    for name, own in {"liver": lines[:300], "brain": lines[200:500], "lesser": lines[500:]}.items():
        (folder / f"{name}.bed").write_text("".join(own))
    return folder, {name: x for name, x in arguments.items() if name not in ("motif", "peaks")}


def test_a_sample_of_another_factor_gets_no_p(two_factors, tmp_path, caplog):
    folder, arguments = two_factors
    peaks = [folder / f"{x}.bed" for x in ("liver", "brain", "lesser")]
    run_selection(**arguments, peaks=peaks, motif=folder / "motif", output=tmp_path)
    scorers, sites, sets = (read(tmp_path, name) for name in ("scorers", "sites", "sets"))
    assert scorers["sample"].tolist() == ["all", "liver", "brain", "lesser"]
    assert scorers["status"].tolist() == ["fits", "fits", "fits", "does_not_fit"]
    assert set(sites["status"][500:]) == {"scorer_does_not_fit"}
    assert sites[["p", "effect", "delta_svm"]][500:].isna().all(axis=None)
    assert sets["adaptive_share"].isna().tolist() == [False, False, False, True]
    assert (
        read(tmp_path, "contrasts")[["first", "second"]].values.tolist() == [["liver", "brain"]] * 2
    )
    assert 'does not fit the sample "lesser"' in caplog.text


def test_samples_that_differ_are_named(climbed, write):
    """The first 30 peaks gained their sites by selection."""
    arguments = dict(climbed[1])
    lines = arguments.pop("peaks").read_text().splitlines(keepends=True)
    beds = write("gained.bed", lines[:60]), write("old.bed", lines[60:])
    page = clustersel.write_report(run_selection(**arguments, peaks=beds)).read_text()
    assert "0.05): gained and old in adaptive share, by 0." in page


def test_factors_share_a_run_and_keep_their_own_results(cli, two_factors, tmp_path):
    folder, arguments = two_factors
    config = {name: str(value) for name, value in arguments.items()}
    lines = [f"{name}: {value}\n" for name, value in config.items()]
    (folder / "run.yaml").write_text(
        "".join(lines) + 'factor: ["B=lesser.bed", "A=liver.bed,brain.bed"]\n'
    )
    outcome = cli("selection", "--config", folder / "run.yaml", "-o", tmp_path / "both")
    assert outcome.status == 0
    assert "B: As a set, the sites show selection for a gain" in outcome.out
    assert "A: As a set, the sites give no significant evidence of selection" in outcome.out
    sites, contrasts = (read(tmp_path / "both", name) for name in ("sites", "contrasts"))
    assert sites["factor"].tolist() == ["A"] * 500 + ["B"] * 100
    assert np.sum(sites["q"][580:] < 0.05) >= 17
    (between,) = contrasts.query("kind == 'factor' and quantity == 'adaptive_share'").itertuples()
    assert between.difference_low < -0.2 < between.difference_high < 0
    assert (tmp_path / "both/factors/B/motif.meme").is_file()

    alone = run_selection(**arguments, peaks=folder / "lesser.bed", output=tmp_path / "alone")
    assert np.corrcoef(alone["effect"], sites["effect"][500:])[0, 1] > 0.99
    (tmp_path / "both/sites.tsv").unlink()
    assert cli("resume", tmp_path / "both").status == 0
    assert read(tmp_path / "both", "sites").equals(sites)
    assert (
        "test"
        in cli("selection", "--config", folder / "run.yaml", "-o", tmp_path / "x", "--dry-run").out
    )


def test_each_factor_takes_its_own_matrix(two_factors, write, tmp_path):
    folder, arguments = two_factors
    motifs = write("m.meme", format_meme({"M1 A": TRUTH.odds, "M2 B": motif_odds("CCACGAGGTG")}))
    factors = {"A": folder / "liver.bed", "B": [folder / "lesser.bed"]}
    found = run_selection(**arguments, factors=factors, motif=motifs, output=tmp_path)
    assert found["scorer_consensus"].values.tolist() == ["TGCAATCAGT", "CCACGAGGTG"]


def test_a_weak_scorer_is_an_error_that_names_the_cause(climbed, write, tmp_path):
    arguments = climbed[1]
    elsewhere = write("p.bed", (f"1 {at + 110} {at + 200}\n" for at in range(0, 240_000, 800)))
    with pytest.raises(InputError, match=r"p.bed: .*ROC area of 0\.[45].*another assembly"):
        run_selection(**arguments | {"peaks": elsewhere}, output=tmp_path / "run")
    wrong = write("wrong.txt", "CCACGAGGTG\n")
    with pytest.raises(InputError, match=r"ROC area of 0\.[45].*wrong.txt is another factor's"):
        run_selection(**arguments, motif=wrong, output=tmp_path / "run")
    assert (
        run_selection(**arguments, motif=wrong, min_roc_area=0, output=tmp_path / "run")[
            "p"
        ].count()
        > 100
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ascertainment": "absent"}, "no valid null.*--ascertainment none"),
        ({"ascertainment": "typo"}, "choose from present, none"),
        ({"tree": "motif"}, "cannot be used with --tree"),
        ({"branches": "all"}, "--branches needs --tree"),
        ({"factors": ["A=peaks"]}, "--peaks cannot be used with --factor"),
        ({"peaks": (), "factors": ["../A=peaks"]}, "give a name of letters"),
        ({"peaks": (), "factors": ["A=peaks", "a=peaks"]}, "comes twice"),
        (
            {"peaks": (), "factors": ["A=peaks"], "effects": "e"},
            "--effects cannot be used with --factor",
        ),
        ({"motif": "m", "method": "paper"}, "--motif cannot be used with --method paper"),
        ({"motif": "m", "effects": "e"}, "either --motif or --effects"),
        ({"motif_name": "m"}, "--motif-name chooses"),
        ({"scorer": "model.pt"}, "not a function"),
        ({"effects": "e", "ascertainment": "none"}, "another species'"),
    ],
)
def test_options_that_do_not_go_together(climbed, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_selection(**climbed[1] | options, output=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_changes_beside_indels_and_in_repeats_and_excluded_ones_do_not_count(write, tmp_path):
    flank = "GATTACAGCATGCTAGGCTA"
    pairs = {
        "plain": ("TGCTATCAGA", "TGCAATCAGT"),
        "gap": ("TGCTA-CTGTGA", "TGCAATCAGTGT"),
        "poly_a": ("CAAAGAAAATAC", "CAAAAAAAAAAC"),
        "cpg": ("TGCGATCAGA", "TGCAATCAGT"),
        "adjacent": ("TGTTATCAGA", "TGCAATCAGT"),
        "short": ("", ""),
    }
    files = {
        kind: write(
            kind, (f">{n}\n{flank * (n != 'short')}{pair[i]}\n" for n, pair in pairs.items())
        )
        for i, kind in enumerate(("ancestors", "derived"))
    }
    motif = write("m.txt", "TGCAATCAGT\n")
    found = run_selection(**files, motif=motif, output=tmp_path / "a")
    assert found["substitutions"].values.tolist() == [2, 1, 0, 2, 3, 0]
    assert found["status"].values[-1] == "too_short"
    options = {"exclude_cpg": True, "exclude_adjacent": True, "transition_ratio": 2}
    found = run_selection(**files, motif=motif, **options, output=tmp_path / "b")
    assert found["substitutions"].values.tolist() == [2, 1, 0, 1, 1, 0]


@pytest.fixture(scope="module")
def six_species(tmp_path_factory):
    """400 peaks of sp0. Twenty gained their motif on an inner branch, and twenty on a leaf's."""
    folder, tree, rng = (
        tmp_path_factory.mktemp("six"),
        parse_newick(SIX, "six"),
        np.random.default_rng(0),
    )
    nodes = np.tile(rng.integers(4, size=(400, LENGTH), dtype=np.uint8), (11, 1, 1))
    nodes[:, :, PLACE] = evolution.CONSENSUS
    nodes[:, :40, PLACE.start + 2 : PLACE.start + 9 : 3] ^= 2
    for node in range(9, -1, -1):
        nodes[node] = evolution.evolve(
            nodes[tree.parents[node]], tree.lengths[node], stabilising(0, 0), rng
        )
        for gainer, sites in ((tree.parents[0], slice(20)), (0, slice(20, 40))):
            if node == gainer:
                nodes[node, sites, PLACE] = evolution.CONSENSUS
    arguments = write_trio(folder, *nodes[:3])
    blocks = (
        f"s {name}.1 {800 * i} {LENGTH} + 320000 {decode(nodes[leaf, i])}\n".replace(
            "s sp0", "a\ns sp0"
        )
        for i in range(400)
        for leaf, name in zip(tree.leaves, tree.species, strict=True)
    )
    (folder / "alignment").write_text("".join(blocks))
    (folder / "tree").write_text(f"({SIX}:0.1,absent:0.2);")
    del arguments["sister"], arguments["outgroup"]
    return arguments | {"focal": "sp0", "tree": folder / "tree"}


def test_a_gain_is_found_on_its_own_branch(six_species, tmp_path, caplog):
    arguments, inner = six_species, "sp0_sp1"
    found = run_selection(**arguments, branches="all", output=tmp_path / "all")
    assert '1 species are not aligned at any peak, and are left out: "absent"' in caplog.text
    names = found["branch"].values.tolist()
    assert (len(names), names[0], len(read(tmp_path / "all", "branches"))) == (8, "sp0", 8 * 400)
    called = (found["branch_q"] < 0.05).to_pandas()
    assert called.loc[inner].iloc[:20].sum() >= 17
    assert called.loc["sp0"].iloc[20:40].sum() >= 17
    assert (
        called.sum(axis=None)
        <= called.loc[inner].iloc[:20].sum() + called.loc["sp0"].iloc[20:40].sum() + 3
    )
    sets = read(tmp_path / "all", "sets")
    assert sets.query("p_upper < 0.025")["branch"].tolist() == ["sp0", inner]
    assert len(read(tmp_path / "all", "contrasts").query("quantity == 'adaptive_share'")) == 28

    some = run_selection(**arguments, branches=[inner.replace("_", "+")], output=tmp_path / "one")
    assert some["branch_p"].equals(found["branch_p"].sel(branch=["sp0", inner]))
    with pytest.raises(InputError, match='has no branch "sp9"'):
        run_selection(**arguments, branches="sp1,sp9", output=tmp_path / "typo")
    assert not (tmp_path / "typo/alignment.zarr").exists()


def test_genes_and_gene_sets_get_their_answers(climbed, write, tmp_path):
    run = shutil.copytree(climbed[0] / "run", tmp_path / "run")
    genes = write("g.bed", (f"1 {4000 * i + 1700} {4000 * i + 1800} t{i} 0 +\n" for i in range(60)))
    mapping = write("map.tsv", (f"t{i}\tg{i}\n" for i in range(60)))
    members = {"climbers": range(6), "others": range(6, 60), "small": range(2)}
    sets = write(
        "s.gmt",
        (f"{n}\tx\t" + "\t".join(f"g{i}" for i in own) + "\n" for n, own in members.items()),
    )
    tables = clustersel.validate(run, genes=genes, gene_sets=sets, gene_map=mapping)
    by_gene = tables["gene_answers"].query("branch == 'focal'").set_index("gene")
    assert by_gene["scored_sites"].tolist() == [5] * 60
    assert set(by_gene.query("q < 0.05").index) == {f"g{i}" for i in range(6)}
    climbers, others = tables["gene_set_answers"].query("branch == 'focal'").itertuples()
    assert climbers.adaptive_share_low > 0.6
    assert (others.adaptive_share_low, others.constraint_low > 0.4) == (0, True)


def test_chr22_cebpa_learns_its_motif_and_calls_no_slippage(data, tmp_path):
    folder = data / "chr22"
    found = run_selection(
        peaks=folder / "CEBPA.liver.chr22.lifted.bed",
        genome=folder / "hg19.chr22.from_maf.fa.gz",
        alignment=folder / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz",
        **{"focal": "Hsap", "sister": "Ptro", "outgroup": "Ggor"},
        motif_db=data / "motifs/JASPAR2024_CORE_vertebrates.jaspar.gz",
        output=tmp_path,
    )
    assert "CEBP" in found["scorer_known_motif"].item()
    for kmer in read(tmp_path, "kmers")["kmer"][:5]:
        assert "TTGC" in kmer + " " + reverse_complement(kmer)
    (slipped,) = read(tmp_path, "sites").query("start == 30313263").itertuples()
    assert (slipped.substitutions, slipped.status) == (1, "too_few_substitutions")
    assert not (found["q"] < 0.05).any()


@pytest.mark.parametrize(
    ("species", "is_swapped"),
    [
        ({"sister": "Ptro", "outgroup": "Ppyg"}, False),
        ({"sister": "Ppyg", "outgroup": "Ptro"}, True),
        ({"tree": "(((Hsap,Ptro),Ggor),Ppyg);"}, False),
        ({"tree": "(((Hsap:0.006,Ppyg:0.007):0.002,Ggor:0.009):0.009,Ptro:0.018);"}, True),
    ],
)
def test_apes_that_have_changed_places_are_noticed(data, caplog, species, is_swapped):
    folder = data / "chr22"
    run_selection(
        peaks=folder / "CTCF.Hela.chr22.bed",
        genome=folder / "hg19.chr22.from_maf.fa.gz",
        alignment=folder / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz",
        **{"focal": "Hsap", "motif": "CCASYAGRKGGC", "min_roc_area": 0, "report": False},
        **species,
    )
    assert ('"Ppyg" a closer relative of "Hsap" than "Ptro"' in caplog.text) == is_swapped
    assert ("closer relative" in caplog.text) == is_swapped


def test_cebpa_among_ctcfs_samples_gets_no_p_from_ctcfs_motif(data, tmp_path, caplog):
    folder = data / "chr22"
    run_selection(
        peaks=[*sorted(folder.glob("CTCF.*.bed")), folder / "CEBPA.liver.chr22.lifted.bed"],
        genome=folder / "hg19.chr22.from_maf.fa.gz",
        alignment=folder / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz",
        **{"focal": "Hsap", "sister": "Ptro", "outgroup": "Ggor"},
        motif_db=data / "motifs/JASPAR2024_CORE_vertebrates.jaspar.gz",
        output=tmp_path,
    )
    scorers, sites = read(tmp_path, "scorers"), read(tmp_path, "sites")
    assert ("CTCF" in scorers["known_motif"][0], scorers["kind"][0]) == (True, "matrix")
    assert scorers["status"].tolist() == ["fits"] * 4 + ["does_not_fit"]
    assert scorers["roc_area"][1:4].min() > 0.8
    (untrained,) = (text for text in caplog.messages if "have no window" in text)
    assert untrained.count(".bed") == 4  # the sites are those of all the files
    assert sites["p"][sites["samples"] == "CEBPA.liver.chr22.lifted"].isna().all()


@pytest.mark.parametrize("scorer", ["motif", "weights", "function"])
@pytest.mark.parametrize("regular", [0, 1, 160])
def test_every_peak_gets_a_status_whatever_the_scorer(
    trio, simulated, write, tmp_path, scorer, regular
):
    genome = f">chr1\n{'N' * 200}{trio.genome('man', '1')[200:]}\n>chr2\n{trio.genome('man', '2')}"
    peaks = {
        "chr1 100 3000": "tested",
        "chr1 0 150": "unknown_bases",
        "chr1 700 700": "too_short",
        "chr1 39000 41000": "off_chromosome",
        "chr7 1000 1400": "unknown_chromosome",
        "chr3 10 100": "unaligned",
    }
    lines = [*peaks, *("chr{} {} {}".format(*peak) for peak in trio.peaks[:regular])]
    scorers = {
        "motif": {"motif": write("m.txt", "TGACGCAA\n"), "regimes": True},
        "weights": {"weights": simulated / "weights.tsv"},
        "function": {"scorer": lambda texts: [text.count("GACG") for text in texts]},
    }
    others = dict.fromkeys(["sister_peaks", "outgroup_peaks"], write("o.bed", "chr1 100 300\n"))
    options = {
        "peaks": write("p.bed", "\n".join(lines)),
        "genome": write("g.fa", genome + "\n>chr3\n" + "ACGGT" * 40),
    }
    found = run_selection(
        **trio.options(**options),
        **others,
        **scorers[scorer],
        min_roc_area=0,
        output=tmp_path / "run",
    )
    assert found["status"].values[:6].tolist() == list(peaks.values())
    assert np.array_equal(found["p"].notnull(), found["status"] == "tested")
    assert (tmp_path / "run/report.html").is_file()
