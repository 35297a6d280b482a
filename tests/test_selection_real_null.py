"""Error rates and power of the default test in real DNA, and its results on the paper's sites.

The design was settled on decoys 0 to 39, and these tests use others. `pytest -s` prints the figures
that docs/methods.md quotes.
"""

import gzip

import numpy as np
import pandas as pd
import pytest
from decoys import Decoy, Genomes

from clustersel import ingest, run_selection

APES = "(((Hsap:0.006,Ptro:0.006):0.002,Ggor:0.008):0.01,Ppyg:0.018);"


@pytest.fixture(scope="module")
def run_decoy(data, tmp_path_factory):
    """Runs a decoy's peaks on chromosome 22. Returns branches.tsv and sets.tsv."""
    folder = tmp_path_factory.mktemp("apes")
    (folder / "tree").write_text(APES)
    maf = data / "chr22/epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz"
    ingest(maf, tree=folder / "tree", reference="Hsap", output=folder / "store")
    genomes, genome = Genomes(folder / "store"), folder / "genome.fa"
    genome.write_bytes(gzip.decompress((data / "chr22/hg19.chr22.from_maf.fa.gz").read_bytes()))
    trio = {"focal": "Hsap", "sister": "Ptro", "outgroup": "Ggor", "sister_control": True}

    def run(number, scorers, **planting):
        decoy = Decoy.number(data / "motifs/JASPAR2024_CORE_vertebrates.jaspar.gz", number)
        own = tmp_path_factory.mktemp("decoy")
        files = genomes.write(own, decoy, **planting) | {"genome": genome, "report": False}
        for scorer in scorers:
            motif = own / "decoy.meme" if scorer == "true" else None
            run_selection(**files, **trio, motif=motif, output=own / scorer)
            tables = (pd.read_table(own / scorer / name) for name in ("branches.tsv", "sets.tsv"))
            yield [table.assign(decoy=str(decoy), scorer=scorer) for table in tables]

    def run_all(numbers, scorers, **planting):
        runs = [tables for number in numbers for tables in run(number, scorers, **planting)]
        return map(pd.concat, zip(*runs, strict=True))

    return run_all


@pytest.mark.verification
def test_decoys_hold_the_error_rate(run_decoy):
    branches, sets = run_decoy(range(100, 124), ["learned"])
    sets["z"] = sets["mean_z"] * np.sqrt(sets["changed_sites"])
    print(sets.filter(regex="decoy|^branch|^z|p_|high|constraint_low").round(3).to_string())
    for name, own in branches.query("status == 'tested'").groupby("branch"):
        shares = {x: (own[["p_upper", "p_lower"]] < x).mean().tolist() for x in (0.01, 0.001)}
        runs = own.query("q < 0.05")["decoy"].nunique()
        print(name, len(own), shares, "runs with a call:", runs)
        assert 0.005 < min(shares[0.01]) <= max(shares[0.01]) <= 0.012
        assert max(shares[0.001]) <= 0.0015
        assert runs <= 2
    assert sets["p_upper"].min() >= 0.002
    assert np.sum(sets.query("branch == 'focal'")["constraint_low"] > 0) <= 2


@pytest.mark.verification
@pytest.mark.parametrize(
    ("worse", "decoys", "least"),
    [(10, range(124, 148), (0.88, 0.9)), (2, range(100, 112), (0.8, 0.82))],
)
def test_planted_sites_are_found(run_decoy, worse, decoys, least):
    """150 of the 2,000 peaks have an ancestor with `worse` times lower odds at 2 to 4 positions."""
    branches, sets = (
        x.query("branch == 'focal'")
        for x in run_decoy(decoys, ["learned", "true"], planted=150, worse=worse)
    )
    for (scorer, own), bound in zip(branches.groupby("scorer"), least, strict=True):
        planted, called = own["site"].str.startswith("planted"), own["q"] < 0.1
        power, false = called[planted].mean(), 1 - planted[called].mean()
        print(worse, scorer, f"found {power:.1%} of {planted.sum()}, with {false:.1%} false")
        assert power >= bound
        assert false <= 0.08
    covered = (sets["adaptive_share_low"] <= 0.075) & (sets["adaptive_share_high"] >= 0.075)
    print("median share", sets["adaptive_share"].median(), "covered", covered.mean())
    assert covered.mean() >= 0.85


def test_every_branch_of_the_yeasts_holds_the_error_rate(data, tmp_path):
    folder = data / "yeast"
    ingest(folder / "sacCer3.6way.maf.gz", tree=folder / "species.nwk", output=tmp_path / "store")
    genomes, worst = Genomes(tmp_path / "store"), 0
    for number in range(100, 104):
        decoy, run = (
            Decoy.number(data / "motifs/JASPAR2024_CORE_fungi.jaspar.gz", number),
            tmp_path / str(number),
        )
        found = run_selection(
            peaks=genomes.write(run, decoy)["peaks"],
            alignment=folder / "sacCer3.6way.maf.gz",
            **{"genome": folder / "sacCer3.fa.gz", "tree": folder / "species.nwk"},
            **{"focal": "Scer", "branches": "all", "report": False},
            output=run / "run",
        )
        sets = pd.read_table(run / "run/sets.tsv", index_col="branch")
        shares = sets[["significant_upper", "significant_lower"]].div(sets["sites"], axis=0)
        print(decoy, "calls:", int((found["branch_q"] < 0.05).sum()))
        print(shares.join(sets.filter(regex="^p_|constraint")).round(3).to_string())
        assert len(shares) == 8
        worst = max(worst, shares.max(axis=None))
    assert worst <= 0.02


@pytest.mark.parametrize(
    ("files", "model", "most"),
    [
        ("human/CEBPA.{}.fa.gz", "human/CEBPA.model.txt.gz", 65),
        ("fly/CTCF.gain.{}.fa", "fly/CTCF.model.txt", 4),
    ],
)
def test_the_papers_sites(data, tmp_path, files, model, most):
    pair = {kind: data / "liu2020" / files.format(kind) for kind in ("ancestors", "derived")}
    published = {"model": data / "liu2020" / model}
    runs = {"paper": published | {"method": "paper"}, "published model": published, "learned": {}}
    counts = {}
    for name, options in runs.items():
        found = run_selection(**pair, **options, report=False, output=tmp_path / name)
        counts[name] = int((found["p"] < 0.01).sum())
        print(
            files,
            name,
            int(found["p"].count()),
            counts[name],
            int((found["q"] < 0.05).sum()),
            found.attrs.get("roc_area"),
            found.attrs.get("scorer"),
        )
        print(
            pd.read_table(tmp_path / name / "sets.tsv")
            .filter(regex="p_|share|constraint")
            .to_string()
        )
    assert max(counts["published model"], counts["learned"]) <= most
