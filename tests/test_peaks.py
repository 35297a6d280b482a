"""Selection from peaks, a genome and an alignment."""

import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bx.align import axt, maf
from twins.alignment import reverse_complement

from clustersel import InputError, run_selection
from clustersel.formats.bed import read_bed
from clustersel.formats.genome import read_chromosomes
from clustersel.sequence.bases import decode


@pytest.fixture
def run(trio, simulated, tmp_path):
    """A quick run with given weights, for the tests that are not about training."""

    def run_trio(**options):
        output = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        quick = {
            "method": "paper",
            "weights": simulated / "weights.tsv",
            "draws": 99,
            "max_draws": 99,
        }
        defaults = trio.options(peaks=trio.folder / "focal.bed", **quick)
        return run_selection(output=output, **defaults | options).load()

    return run_trio


def substitutions(results):
    fields = ("chrom", "position", "ancestral", "derived")
    return set(zip(*(results[f"substitution_{f}"].values.tolist() for f in fields), strict=True))


@pytest.mark.parametrize(
    "files", ["all.maf", "chimp.maf ape.maf", "ape.axt chimp.axt", "chimp.chain ape.chain"]
)
def test_every_kind_of_alignment_gives_the_direct_count(run, trio, files):
    results = run(
        alignment=[trio.folder / name for name in files.split()],
        sister_genome=trio.folder / "chimp.fa",
        outgroup_genome=trio.folder / "ape.fa",
        sister_control=True,
    )
    assert substitutions(results) == trio.substitutions("man", ["chimp", "ape"])
    assert results["substitutions"].sum() == results.sizes["substitution"] > 300
    assert results["sister_substitutions"].sum() == len(trio.substitutions("chimp", ["man", "ape"]))


def test_of_overlapping_pairwise_blocks_the_best_scoring_wins(run, trio, write):
    chrom, start, end = trio.peaks[0]
    text = trio.genome("man", chrom)[start:end]
    paralog = f"0 chr{chrom} {start + 1} {end} chr9 1 100 + 5\n{text}\n{text[::-1]}\n\n"
    files = [write("a.axt", [paralog, *trio.axt("chimp")]), write("b.axt", trio.axt("ape"))]
    assert substitutions(run(alignment=files)) == trio.substitutions("man", ["chimp", "ape"])


@pytest.mark.parametrize("chain", [None, "{}.chain", "{}.back.chain"])
def test_sites_are_classed_by_the_other_species_peaks(run, trio, write, chain):
    holders = ["man chimp ape", "man", "chimp ape", "man chimp", "ape"]
    options = {}
    for role, name in (("", "man"), ("sister_", "chimp"), ("outgroup_", "ape")):
        peaks = [peak for i, peak in enumerate(trio.peaks) if name in holders[i % 5]]
        if chain and role:
            peaks = [*(trio.on_genome_of(name, peak) for peak in peaks), ("Un", 5, 50)]
            options[f"{role}chain"] = trio.folder / chain.format(name)
        options[f"{role}peaks"] = write(f"{name}.bed", ("chr{} {} {}\n".format(*p) for p in peaks))
    results = run(**options)
    expected = ["conserved", "gain", "loss", "ambiguous", None] * 32
    centres = {(f"chr{c}", (a + b) // 2): expected[i] for i, (c, a, b) in enumerate(trio.peaks)}
    sites = results[
        ["chrom", "start", "end", "site_class", "p", "p_upper", "p_lower"]
    ].to_dataframe()
    assert Counter(sites["site_class"]) == Counter(filter(None, centres.values()))
    for site in sites.itertuples():
        (kind,) = (
            k for (c, at), k in centres.items() if c == site.chrom and site.start < at < site.end
        )
        assert site.site_class == kind
    assert sites["p"].equals(
        sites["p_upper"].where(sites["site_class"] != "loss", sites["p_lower"])
    )
    assert results.attrs["unlifted_peaks"] == ({"sister": 1, "outgroup": 1} if chain else {})


def test_samples_merge_on_one_base_and_keep_their_signal(run, write, tmp_path):
    narrow = "1\t100\t200\ta\t0\t.\t7.5\t-1\t-1\t50\n1\t150\t180\tb\t0\t.\t9\t-1\t-1\t5\n"
    results = run(
        peaks=[write("x.narrowPeak", narrow), write("y.bed", "chr1 199 300 c 3\nchr1 300 400\n")]
    )
    assert results["site"].values.tolist() == ["1:100-300", "1:300-400"]
    assert results["samples"].values.tolist() == ["x,y", "y"]
    assert results["signal"].fillna(-1).values.tolist() == [[9, 3], [-1, -1]]
    peaks = pd.read_table(tmp_path / "run0/peaks.tsv")
    assert peaks["site"].tolist() == ["1:100-300"] * 3 + ["1:300-400"]
    assert results["set_name"].values.tolist() == ["all", "x", "y"]


def test_every_peak_gets_a_status(run, trio, write):
    genome = f">chr1\n{'N' * 200}{trio.genome('man', '1')[200:]}\n>chr3\n{'ACGT' * 50}\n"
    peaks = {
        "chr1 1000 1400 p": "tested",
        "chr1 100 600 p": "tested",
        "chr1 0 150": "unknown_bases",
        "chr1 500 503": "too_short",
        "chr1 700 700": "too_short",
        "chr1 39000 41000": "off_chromosome",
        "chr2 1000 1400": "unknown_chromosome",
        "chr3 10 100": "unaligned",
    }
    results = run(peaks=write("p.bed", "\n".join(peaks)), genome=write("g.fa", genome))
    assert results["status"].values.tolist() == list(peaks.values())
    assert results["site"].values[:3].tolist() == ["p", "p#2", "chr1:0-150"]
    assert np.isfinite(results["p"].values).tolist() == [s == "tested" for s in peaks.values()]


@pytest.mark.parametrize(
    ("name", "content", "option", "message"),
    [
        (
            "p.bed",
            "chrZ 1 9\n",
            "peaks",
            'p.bed line 1: chromosome "chrZ" is not in .*"chr1", "chr2"',
        ),
        ("p.bed", "chr1 1 9\nchr1 9 1\n", "peaks", "p.bed line 2: the start is 9"),
        ("p.bed", "chr1 1.73E+07 9\n", "peaks", "p.bed line 1: expected a start and an end"),
        ("p.bed", "chr1 0 2000000\n", "peaks", "p.bed line 1: the peak is over"),
        ("p.bed", "track name=x\n", "peaks", "p.bed holds no interval"),
        (
            "g.fa",
            ">chr1\n" + "ACGGT" * 8000,
            "genome",
            "g.fa and .*all.maf differ at 7.*one assembly",
        ),
        ("g.fa", ">chr1\nA\n>1\nA\n", "genome", "name the same chromosome"),
        ("g.2bit", "not 2bit", "genome", "g.2bit is not a whole 2bit"),
        (
            "a.maf",
            "a\ns man.7 0 1 + 9 A\ns chimp.7 0 1 + 9 A\ns ape.7 0 1 + 9 A\n",
            "alignment",
            "covers none",
        ),
        (
            "a.maf",
            "a\ns man.1 0 1 + 9 A\ns Ptro.1 0 1 + 9 A\n",
            "alignment",
            'nothing of "ape", "chimp".*"Ptro"',
        ),
        (
            "a.axt",
            "0 chr1 1 4 chr1 1 4 + 9\nACGT\nACGT\n",
            "alignment",
            'one file for each of "chimp", "ape"',
        ),
        (
            "chimp.axt",
            "0 chr1 1 4 chr1 1 4 + 9\nACGT\nACG\n",
            "alignment",
            "line 1: two texts of one length",
        ),
        (
            "chimp.axt",
            "0 chr1 1 4 chr1 1 4 9\nACGT\nACGT\n",
            "alignment",
            "line 1: expected an axt summary",
        ),
        ("chimp.chain", "chain 1 chr1 9 + 0 4 chr1 9 + 0 4\n4\n", "alignment", "--sister-genome"),
    ],
)
def test_bad_files_are_named(run, write, name, content, option, message):
    with pytest.raises(InputError, match=message):
        run(**{option: write(name, content)})


def test_a_chain_must_fit_its_genomes(run, trio, write):
    options = {"sister_genome": trio.folder / "ape.fa", "outgroup_genome": trio.folder / "ape.fa"}
    with pytest.raises(InputError, match=r'chimp.chain line 1: .*ape.fa has no "chimp.chr1" of'):
        run(alignment=[trio.folder / "chimp.chain", trio.folder / "ape.chain"], **options)
    with pytest.raises(InputError, match=r"chimp.chain line 1: .*do not add up"):
        run(alignment=write("chimp.chain", "chain 1 chr1 9 + 0 4 chr1 9 + 0 4\n3\n"), **options)


def test_too_few_peaks_to_train_on(run, trio, write):
    with pytest.raises(InputError, match=r"p.bed: 2 sequences .* too few to train on"):
        run(peaks=write("p.bed", "chr1 0 99\nchr1 200 299\n"), method="calibrated", weights=None)


@pytest.mark.parametrize(
    "text",
    [
        "browser position chr1\ntrack name=a description='b c'\n#x\nchr1\t5\t9\tp\t2\n",
        "chrom\tstart\tend\tname\tscore\r\n\r\nchr1\t5\t9\tp\t2\t\t\r\n\t\t\r\n",
        '"chr1",5,9,"p",2\n,,,\n',
        "chr1  5  9 p 2.0",
        "chr1\t5\t9\tp\t2\t.\t5\t9\t255,0,0",
    ],
)
def test_bed_as_people_save_it(write, text):
    bed = read_bed(write("p.bed", text))
    assert [field.tolist() for field in vars(bed.loci).values()] == [["p"], ["chr1"], [5], [9], [0]]
    assert bed.signal.tolist() == [2]


def test_2bit_reads_as_its_fasta(data):
    packed, text = (
        dict(read_chromosomes(data / f"formats/hg38.chr16_piece.{x}")) for x in ("2bit", "fa.gz")
    )
    assert packed.keys() == text.keys()
    assert all(np.array_equal(packed[name], text[name]) for name in text)


def direct_count(columns, results):
    """From {position: [focal, sister, outgroup]}."""
    sites = zip(*(results[name].values.tolist() for name in ("chrom", "start", "end")), strict=True)
    return {
        (chrom, at, old, new)
        for chrom, start, end in sites
        for at in range(start, end)
        for new, old, witness in [columns(at)]
        if old == witness != new and old in "ACGT" and new in "ACGT"
    }


def test_ctcf_on_chr22(data, cli, tmp_path):
    folder = data / "chr22"
    alignment = folder / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz"
    outcome = cli(
        *("selection", "--peaks", *sorted(folder.glob("CTCF.*.bed")), "--alignment", alignment),
        *("--genome", folder / "hg19.chr22.from_maf.fa.gz", "-o", tmp_path),
        *("--focal", "Hsap", "--sister", "Ptro", "--outgroup", "Ggor", "--method", "paper"),
    )
    assert outcome.status == 0
    results = xr.open_zarr(tmp_path / "results.zarr").load()
    assert results.attrs["matching"]["within_tolerance"] > 0.9 * results.attrs["positives"]
    for kmer in pd.read_table(tmp_path / "kmers.tsv")["kmer"][:3]:
        assert "CAGGGG" in kmer + " " + reverse_complement(kmer)

    rows = np.full((3, 51_304_566), b"N")
    with gzip.open(alignment, "rt") as text:
        for block in maf.Reader(text):
            by_name = {row.src.split(".")[0]: row for row in block.components}
            texts = np.array(
                [
                    np.frombuffer(by_name[n].text.upper().encode(), "S1")
                    for n in ("Hsap", "Ptro", "Ggor")
                ]
            )
            rows[:, by_name["Hsap"].start : by_name["Hsap"].end] = texts[:, texts[0] != b"-"]
    assert substitutions(results) == direct_count(
        lambda at: rows[:, at].tobytes().decode(), results
    )


def test_the_axt_route_on_the_mammals(data, write, tmp_path):
    folder = data / "mammals"
    results = run_selection(
        peaks=write("p.bed", (f"ENm001 {at} {at + 400}\n" for at in range(0, 1_800_000, 6000))),
        genome=folder / "ENm001.human.fa.gz",
        alignment=sorted(folder.glob("*.axt.gz")),
        focal="human",
        sister="chimp",
        outgroup="baboon",
        method="paper",
        output=tmp_path,
    ).load()
    ((_, genome),) = read_chromosomes(folder / "ENm001.human.fa.gz")
    rows = [list(decode(genome))]
    for name in ("chimp", "baboon"):
        rows.append(["N"] * len(genome))
        with gzip.open(folder / f"ENm001.human_{name}.lastz.axt.gz", "rt") as text:
            blocks = sorted(axt.Reader(text, "human", name), key=lambda block: block.score)
        for human, other in (block.components for block in blocks):
            pairs = zip(human.text, other.text.upper(), strict=True)
            rows[-1][human.start : human.end] = [base for anchor, base in pairs if anchor != "-"]
    assert substitutions(results) == direct_count(lambda at: [row[at] for row in rows], results)
    assert results.sizes["substitution"] > 300
