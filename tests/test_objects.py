"""The library takes a notebook's objects wherever it takes a path, with the same results."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from cluster_fixtures import state_of
from slurm import until

import clustersel
from clustersel import InputError
from clustersel.engine import driver
from clustersel.formats import objects
from clustersel.formats.expression import read_expression
from clustersel.formats.gene_tables import read_gene_sets, read_name_pairs
from clustersel.formats.motifs import read_motifs

SVM = {"l": 6, "k": 4, "d": 2, "report": False}
COUNTS = pd.DataFrame({base: [1 + 20 * (base == x) for x in "TGACGCAA"] for base in "ACGT"})
PEAKS = pd.DataFrame({"chrom": "chr1", "start": [10, 500], "end": [110, 600]})


def fasta(path):
    return dict(record.split() for record in path.read_text().split(">")[1:])


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_same_tables(one, other):
    names = sorted(path.name for path in one.glob("*.tsv"))
    assert names
    assert names == sorted(path.name for path in other.glob("*.tsv"))
    for name in names:
        assert (one / name).read_text() == (other / name).read_text(), name


def folder_of(dataset):
    return Path(dataset.encoding["source"]).parent


@pytest.fixture(scope="module")
def pairs(simulated):
    return {
        side: dict(list(fasta(simulated / f"{side}.fa").items())[:150])
        for side in ("ancestors", "derived")
    }


@pytest.fixture(scope="module")
def model(pairs):
    return clustersel.train(positives=pairs["derived"], **SVM)


@pytest.fixture(scope="module")
def store(simulated):
    return clustersel.ingest(simulated / "promoters.maf", tree=(simulated / "tree.nwk").read_text())


@pytest.fixture(scope="module")
def scan(store):
    motifs = {"CRE": "TGACGTCA", "NA": "CACGTG", "1e5": "WGATAR"}
    return clustersel.run_retention(store, motifs=motifs, report=False)


@pytest.fixture(scope="module")
def peaks(trio):
    table = pd.read_table(trio.folder / "focal.bed", names=["chrom", "start", "end"])
    return table.assign(name=[f"{i:03}" for i in table.index], score=table.index / 7, width=101)


@pytest.fixture(scope="module")
def sites(trio, peaks):
    return clustersel.run_selection(
        **trio.options(genome=fasta(trio.folder / "man.fa")),
        peaks={"liver 1": peaks[:120], "NA": peaks[40:]},
        motif={"M": COUNTS},
        report=False,
    )


def test_xarrays_usual_calls_work_on_text(sites):
    table = sites[["p", "status"]].to_dataframe()
    assert sites["p"].idxmin().item() == table["p"].idxmin()
    least = sites[["p", "status"]].where(sites["p"] < 0.5, drop=True)
    assert least["status"].to_series().equals(table["status"][table["p"] < 0.5])


def test_peaks_a_genome_and_a_matrix_give_the_tables_of_their_files(sites, trio, peaks, write):
    beds = [
        write(f"{name}.bed", own.iloc[:, :5].to_csv(sep="\t", header=False, index=False))
        for name, own in (("liver 1", peaks[:120]), ("NA", peaks[40:]))
    ]
    rows = (f"{base} [ {' '.join(map(str, own))} ]\n" for base, own in COUNTS.items())
    files = trio.options(peaks=beds, motif=write("M.jaspar", [">M\n", *rows]))
    from_files = clustersel.run_selection(**files, report=False)
    assert_same_tables(folder_of(sites), folder_of(from_files))
    assert sites["sample"].values.tolist() == ["liver 1", "NA"]


def test_evidence_as_objects_gives_the_checks_of_its_files(sites, peaks, write):
    genes = peaks[["chrom", "start", "end"]].assign(name=[f"g{i}" for i in peaks.index], strand="+")
    sets = {"even": set(genes["name"][::2]), "early": genes["name"][:50]}
    levels = pd.DataFrame(np.random.default_rng(0).gamma(2, size=(len(genes), 5)), genes["name"])
    bed = genes.assign(score=0)[["chrom", "start", "end", "name", "score", "strand"]]
    from_files = clustersel.validate(
        folder_of(sites),
        genes=write("genes.bed", bed.to_csv(sep="\t", header=False, index=False)),
        gene_sets=write("sets.gmt", ("\t".join([x, "-", *sets[x]]) + "\n" for x in sets)),
        expression=write("levels.csv", levels.add_prefix("tissue").to_csv()),
    )
    found = clustersel.validate(sites, genes=genes, gene_sets=sets, expression=levels)
    assert {"target_genes", "gene_sets"} <= found.keys() == from_files.keys()
    for name in found.keys() - {"names"}:  # which lists the files
        pd.testing.assert_frame_equal(found[name], from_files[name])
    listed = pd.read_table(folder_of(sites) / "validation" / "evidence.tsv")
    assert all(Path(path).is_file() for path in listed["path"])


def test_a_store_a_tree_and_motifs_give_the_tables_of_their_files(scan, store, simulated, write):
    motifs = write("motifs.txt", "CRE TGACGTCA\nNA CACGTG\n1e5 WGATAR\n")
    from_files = clustersel.run_retention(
        simulated / "promoters.maf", tree=simulated / "tree.nwk", motifs=motifs, report=False
    )
    assert_same_tables(folder_of(scan), folder := folder_of(from_files))
    assert scan["motif"].values.tolist() == ["CRE", "NA", "1e5"]
    assert clustersel.genes(scan, scan["motif"][:1]).equals(clustersel.genes(folder, "CRE"))
    alone = clustersel.run_retention(store, motifs="TGACGTCA", occurrences=False, report=False)
    assert alone["occurrences"].item() == scan["occurrences"].sel(motif="CRE")
    assert clustersel.status(scan).state == "finished"
    assert clustersel.resume(scan, report=False).identical(scan)

    genes = PEAKS.assign(name=["a", "b"], strand=["+", "-"])
    bed = write("genes.bed", "chr1 10 110 a 0 +\nchr1 500 600 b 0 -\n")
    before = contents(folder_of(scan))
    found = clustersel.occurrences(scan, "CRE", annotation=genes)
    pd.testing.assert_frame_equal(found, clustersel.occurrences(folder, "CRE", annotation=bed))
    assert "b" in {*found["gene"]}
    assert contents(folder_of(scan)) == before


def test_a_model_its_text_and_its_weights_score_alike(model, pairs, write):
    path, derived = model.encoding["source"], pairs["derived"]
    expected = clustersel.score(
        write("a.fa", (f">{x}\n{derived[x]}\n" for x in derived)), model=path
    )
    assert clustersel.score(derived, model=model).identical(expected)
    from_text = clustersel.score(list(derived.values()), model=clustersel.export(model))
    np.testing.assert_allclose(from_text["score"], expected["score"], atol=1e-5)

    by_model = clustersel.run_selection(**pairs, model=model, report=False)
    stored = xr.open_zarr(folder_of(by_model) / "weights.zarr")
    for weights in (clustersel.weights(model), stored):
        by_weights = clustersel.run_selection(**pairs, weights=weights, report=False)
        xr.testing.assert_equal(by_weights[["effect", "p"]], by_model[["effect", "p"]])
    with pytest.raises(InputError, match=r"`weights` .* 1024 of the 4096"):
        clustersel.run_selection(**pairs, weights=stored.isel(kmer=slice(1024)))
    with pytest.raises(InputError, match="`weights` has no weight on either strand"):
        clustersel.run_selection(**pairs, weights=clustersel.weights(model).isel(kmer=slice(99)))


def test_listed_variants_come_back_as_effects(pairs, tmp_path):
    variants = clustersel.list_variants(derived=pairs["derived"])
    clustersel.list_variants(derived=pairs["derived"], output=tmp_path / "variants.tsv")
    assert variants.to_csv(sep="\t", index=False) == (tmp_path / "variants.tsv").read_text()
    variants["effect"] = np.random.default_rng(0).normal(size=len(variants))
    variants.to_csv(tmp_path / "effects.csv", index=False)
    runs = [
        clustersel.run_selection(**pairs, effects=effects, report=False)
        for effects in (variants, tmp_path / "effects.csv")
    ]
    assert_same_tables(*map(folder_of, runs))


def test_a_submitted_job_finds_the_objects(pairs, profile, run):
    call = pairs | {"motif": "TGACTC", "report": False}
    clustersel.submit(clustersel.run_selection, cluster=profile(), jobs=0, output=run, **call)
    until(lambda: state_of(run, "finished"), 600)  # the job may have to compile its kernels
    assert_same_tables(run, folder_of(clustersel.run_selection(**call)))


def test_a_run_from_objects_resumes_and_moves(model, pairs, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    call = pairs | {"model": model, "output": tmp_path / "run", "report": False}
    with monkeypatch.context() as patch:
        patch.setattr(driver.Driver, "run", interrupt)
        with pytest.raises(KeyboardInterrupt):
            clustersel.run_selection(**call)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    resumed = clustersel.resume(moved, report=False)
    inputs = resumed.attrs["inputs"]
    assert {"model", "derived"} <= inputs.keys()  # the temporary model has been copied
    assert all(Path(file["path"]).is_relative_to(moved) for file in inputs.values())

    written = (moved / "sites.tsv").stat().st_mtime_ns
    assert clustersel.run_selection(**call | {"output": moved}).identical(resumed)
    assert (moved / "sites.tsv").stat().st_mtime_ns == written
    before = contents(moved)
    with pytest.raises(InputError, match=r"another run: derived \(`derived`\) has other content"):
        clustersel.run_selection(**call | {"output": moved, "derived": pairs["ancestors"]})
    assert contents(moved) == before


def test_refused_and_dry_calls_leave_nothing(pairs, tmp_path):
    (tmp_path / "sites.tsv").write_text("mine")
    before, new = contents(tmp_path), tmp_path / "new" / "run"
    for message, others in {
        "not part of a clustersel run": {"output": tmp_path},
        "is a file": {"output": tmp_path / "sites.tsv"},
        "cannot be used with": {"output": new, "peaks": PEAKS},
        "`motif` at": {"output": new, "motif": {"M": "TGAJ"}},
        "temporary folder": {"cluster": "slurm"},
    }.items():
        with pytest.raises(InputError, match=message):
            clustersel.run_selection(**pairs, **others)
    with pytest.raises(InputError, match="temporary folder"):
        clustersel.submit(clustersel.run_selection, cluster="slurm", **pairs)
    with pytest.raises(InputError, match="holds no run"):
        clustersel.validate(new, signal=PEAKS)
    assert clustersel.forecast(clustersel.run_selection, **pairs, output=new).disk > 0
    assert contents(tmp_path) == before


def test_a_temporary_run_goes_with_its_process():
    code = "import clustersel.engine.temporary as t; p = t.temporary_folder(); p.mkdir(); print(p)"
    folder = Path(subprocess.check_output([sys.executable, "-c", code], text=True).strip())
    assert folder.is_absolute()
    assert not folder.parent.exists()


def test_an_altered_dataset_does_not_stand_for_its_store(scan, store, model):
    edited = xr.open_zarr(store.encoding["source"]).load()
    assert clustersel.status(edited.assign(mine=1)).command == "ingest"
    edited["bases"][0, 5] += 1
    for altered, message in (
        (store.isel(species=[0, 1]), "2 of the 5 entries along `species`"),
        (store.isel(position=slice(None, None, -1)), "`bases` differs"),
        (edited, "`bases` differs"),
        (store.drop_vars("region_start"), "lacks `region_start`"),
        (store.assign_attrs(tree="(a,b);"), "attribute `tree`"),
        (model, "of the kind 'alignment'"),
    ):
        with pytest.raises(InputError, match=f"^`alignment` .*{message}"):
            clustersel.run_retention(altered)
    with pytest.raises(InputError, match=r"^`run` .*1 of the 3 entries along `motif`"):
        clustersel.occurrences(scan.sel(motif=["CRE"]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"peaks": PEAKS.drop(columns="end")}, '`peaks` has no column "end"'),
        ({"peaks": PEAKS.assign(end=[110, 4])}, "`peaks` row 1: the start is 500"),
        ({"peaks": {"a b": PEAKS.assign(start=[np.nan, 4])}}, r'`peaks`\["a b"\] row 0: expected'),
        ({"peaks": {"../a": PEAKS}}, '`peaks` has the name "../a"'),
        ({"peaks": PEAKS.assign(name=["a\tb", "c"])}, "`peaks` holds .* a tab"),
        ({"peaks": PEAKS.assign(chrom=["chr1", "#2"])}, '`peaks` holds "#2"'),
        ({"peaks": PEAKS[:0]}, "`peaks` is empty"),
        ({"genome": {"chr1": "ACGJ"}}, '`genome`: record "chr1" holds "J"'),
        ({"genome": {"chr 1": "ACGT"}}, '`genome` has the name "chr 1"'),
        ({"genome": {"chr1": "AC\n>x\nGT"}}, '`genome` holds ">"'),
        ({"genome": {"chr1": None}}, "`genome` holds NoneType"),
    ],
)
def test_an_error_in_an_object_names_the_argument(arguments, message):
    with pytest.raises(InputError, match=f"^{message}"):
        clustersel.list_variants(**{"peaks": PEAKS, "genome": {"chr1": "A" * 700}} | arguments)


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("k", "8", "a whole number"),
        ("k", 7.5, "a whole number"),
        ("k", None, "a whole number"),
        ("workers", True, "a whole number"),
        ("c", "1", "a number"),
        ("regimes", "no", "True or False"),
        ("focal", 1, "a string"),
        ("method", ["paper"], "'calibrated' or 'paper'"),
        ("branches", [1], "a string or a list of strings"),
        ("output", 3, "a path"),
        ("cluster", 3, "a name or a path"),
        ("client", "local", "a distributed.Client"),
        ("tree", 3, "a path, or Newick text"),
        ("alignment", PEAKS, "a path"),
        ("peaks", np.zeros((2, 3)), "a path, or a DataFrame with chrom"),
        ("factors", PEAKS, "a mapping of each factor's name"),
        ("derived", PEAKS, "a path, or a mapping of names to strings"),
        ("model", {}, "a path, or the Dataset from `train`"),
    ],
)
def test_a_wrong_type_names_the_argument_and_what_it_takes(name, value, wanted):
    with pytest.raises(TypeError, match=f"^`{name}` takes {wanted}") as caught:
        clustersel.run_selection(**{name: value})
    assert isinstance(caught.value, InputError)


def test_a_wrong_call_names_the_function_and_the_argument():
    with pytest.raises(TypeError, match=r"run_selection.* `peak`. Did you mean `peaks`"):
        clustersel.run_selection(peak=PEAKS)
    with pytest.raises(TypeError, match=r"score.*missing .*'model'"):
        clustersel.score("a.fa")
    with pytest.raises(TypeError, match="`run` takes a run's folder"):
        clustersel.status(PEAKS)


def test_each_form_of_a_matrix_or_a_table_is_read_alike(write):
    array = COUNTS.to_numpy()
    for form in (COUNTS[list("TGCA")], COUNTS.T, COUNTS.to_dict("list"), array, array.T.tolist()):
        assert np.array_equal(read_motifs(write("m", objects.motifs({"M 1": form})))["M 1"], array)
    assert np.array_equal(read_motifs(write("m", objects.motifs(array[:4])))["motif"], array[:4])
    with pytest.raises(InputError, match="both strings and matrices"):
        objects.motifs({"A": "ACGT", "B": COUNTS})

    named = {"t1": "007", "t2": "NA"}
    frame = pd.DataFrame({"gene": named.values(), "transcript": named.keys()})
    for form in (named, pd.Series(named), list(named.items()), frame):
        assert read_name_pairs(write("p", objects.name_map(form))) == list(named.items())
    members = pd.DataFrame({"pathway": ["a b", "a b", "c"], "symbol": ["x", "y", "x"]})
    assert read_gene_sets(write("g", objects.gene_sets(members))) == {"a b": ["x", "y"], "c": ["x"]}
    levels = pd.DataFrame(np.arange(6.0).reshape(2, 3), ["7157", "672"])
    for form in (levels, levels.rename(index=int), levels.reset_index(names="gene")):
        pd.testing.assert_frame_equal(read_expression(write("e", objects.expression(form))), levels)


def test_every_store_opens_without_a_warning(sites, scan, store, model, pairs, tmp_path):
    runs = [
        clustersel.run_selection(**pairs, method="paper", draws=100, max_draws=100, **SVM),
        clustersel.run_retention(store, method="paper", k=4, report=False),
        clustersel.run_demo(output=tmp_path, report=False),
        sites,
        scan,
    ]
    stores = [path for run in runs for path in folder_of(run).rglob("*.zarr")]
    stores += [store.encoding["source"], model.encoding["source"]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kinds = {xr.open_zarr(path).load().attrs["kind"] for path in stores}
        assert kinds == {xr.open_dataset(x, engine="zarr").load().attrs["kind"] for x in stores}
        assert kinds == {xr.open_zarr(x, consolidated=False).load().attrs["kind"] for x in stores}
    assert kinds == {"alignment", "demo", "model", "retention", "selection", "weights"}


def test_the_notebook_runs_and_finds_what_it_planted():
    notebook = json.loads((Path(__file__).parents[1] / "docs" / "notebook.ipynb").read_text())
    names = {}
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        assert cell["outputs"] == []
        exec("".join(line for line in cell["source"] if not line.startswith("%")), names)
    assert (names["scan"]["q"] < 0.05).values.tolist() == [True, False, False]
    assert len(names["found"]) >= 200
    assert sorted(names["table"].nsmallest(20, "p").index) == list(range(20))
    assert names["figure"].axes
