"""`validate` reads its evidence as the usual programs write it, and refuses what does not fit."""

import ctypes
import errno
import gzip
import shutil
from pathlib import Path
from types import SimpleNamespace

import cyvcf2
import numpy as np
import pandas as pd
import pytest
from Bio import bgzf

import clustersel
from clustersel import InputError, validate
from clustersel.engine.clusters.jobs import BatchJob
from clustersel.formats.aliases import Renaming
from clustersel.formats.site_tables import read_site_genes
from clustersel.formats.vcf import read_snps
from clustersel.runs import checks
from clustersel.runs.submission import read_order
from clustersel.sequence.loci import Loci
from clustersel.sequence.patterns import Pattern
from clustersel.validation.motif_checks import check_chip
from clustersel.validation.of_sites import _signal_at

TAGS = {"AC": "Integer", "AN": "Integer", "END": "Integer", "AF": "Float", "MAF": "Float"}
TAGS |= {"FREQ": "String", "CIGAR": "String", "I16": "Float"}
HEADER = "".join(
    [
        "##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=2>\n##contig=<ID=chrM>\n",
        *(f'##INFO=<ID={t},Number=.,Type={kind},Description="">\n' for t, kind in TAGS.items()),
        '##INFO=<ID=PR,Number=0,Type=Flag,Description="">\n##FILTER=<ID=RefCall,Description="">\n',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n',
        '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">\n',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
    ]
)
SITE = Loci.of(["chr1"], [99], [200])


def vcf_text(records, chrom="1"):
    """Each record is POS, REF, ALT, FILTER and INFO, and then any FORMAT and two samples."""
    rows = [record.split() for record in records]
    lines = ("\t".join([chrom, at, ".", ref, alt, ".", *rest]) for at, ref, alt, *rest in rows)
    return "\n".join([HEADER + "\tFORMAT\tx\ty" * (len(rows[0]) > 5), *lines]) + "\n"


def bgzip(path, text):
    with bgzf.BgzfWriter(path) as stream:
        stream.write(text.encode())
    return path


def indexed(path, kind="csi"):
    """cyvcf2 has no call to make an index, but the htslib within it does."""
    htslib = ctypes.CDLL(cyvcf2.cyvcf2.__file__)
    assert htslib.bcf_index_build(bytes(path), {"tbi": 0, "csi": 14}[kind]) == 0
    return path


def as_bcf(path, source):
    reader = cyvcf2.VCF(source)
    writer = cyvcf2.Writer(str(path), reader, "wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    return path


@pytest.fixture
def copies(write, tmp_path):
    """A VCF as text, with each kind of index, and as BCF with and without one."""

    def make(text):
        plain = write("plain.vcf", text)
        packed = [indexed(bgzip(tmp_path / f"{x}.vcf.gz", text), x) for x in ("tbi", "csi")]
        binary = [as_bcf(tmp_path / f"{name}.bcf", plain) for name in ("streamed", "indexed")]
        return [plain, *packed, binary[0], indexed(binary[1])]

    return make


# The records of each producer, and the positions of the SNPs whose minor alleles reach 0.1.
PRODUCERS = {
    "GATK": (
        [
            "100 A <NON_REF> . END=109 GT:DP 0/0:9 0/0:9",
            "110 A G,<NON_REF> . . GT:DP 0/1:9 0/0:9",
            "120 A G,<NON_REF> . . GT:DP 0/0:9 0/0:9",
            "130 A *,G . . GT:DP 0/1:9 1/1:9",
            "140 ACGTA <DEL> . END=190 GT:DP 0/1:9 1/1:9",
        ],
        [110],
    ),
    "bcftools norm": (
        [
            *("110 A G . AC=6;AN=100", "110 A T . AC=6;AN=100"),
            *("120 A G . AC=95;AN=100", "120 A T . AC=5;AN=100"),
            *("130 A G . AC=6;AN=100", "130 A G . AC=6;AN=100"),
        ],
        [110],
    ),
    "FreeBayes": (
        [
            "99 ACG TCA . AF=0.5;CIGAR=1X1M1X",
            "110 ACGT ATGA,ACGA . AF=0.06,0.06;CIGAR=1M1X1M1X,3M1X",
            "120 ACCGT ACGA . AF=0.5;CIGAR=1M1D2M1X",
            "130 ACGTA AGTCA . AF=0.5;CIGAR=1M1D2M1I1M",
        ],
        [101, 113, 124],
    ),
    "DeepVariant": (["110 A G,<*> PASS . GT 0/1 0/1", "120 A G,<*> RefCall . GT 0/1 0/1"], [110]),
    "gnomAD": (["110 A G PASS AC=0;AN=0", "120 A G PASS AC=10;AN=100;AF=0.1"], [120]),
    "dbSNP": (
        [
            "110 A C,G . FREQ=1000Genomes:0.7,.,0.3|TOMMO:1,0,.",
            "120 A G . FREQ=Siberian:0.5,0.5|TOPMED:1,7.9e-06",
            "130 A G . .",
        ],
        [110],
    ),
    "Ensembl": (["110 C W,A,G . MAF=0.2", "120 C T . MAF=0.01", "130 C W . MAF=0.2"], [110]),
    "PLINK": (["110 A G . PR GT 0/1 ./.", "120 A . . PR GT 0/0 0/0"], [110]),
    "haploid": (["110 A G . . GT 0 1", "120 A G . . GT 1 .", "130 A G,T . . GT 1 2"], [110, 130]),
    "many digits": (["110 A G . AF=0.09999999", "120 A G . AF=0.09999"], [110]),
}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_each_producers_snps_by_every_route(copies, capfd, producer):
    records, positions = PRODUCERS[producer]
    for path in copies(vcf_text(records)):
        capfd.readouterr()
        found = read_snps(path, SITE, None, 0.1)
        assert (found.snps.ends.tolist(), found.chroms) == (positions, ["1"])
        assert "::" not in capfd.readouterr().err  # as in htslib's "[W::vcf_parse]"


def snps_at(places):
    return [f"{at} A G . . GT:DP 0/1:9 0/0:9" for at in places]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (snps_at(range(100, 90_000, 100)), [True, True]),
        (snps_at(range(100, 90_000, 1700)), [True, True]),  # one genome
        (snps_at([*range(19_900, 20_300, 20), *range(49_000, 52_000, 1500)]), [True, False]),
        (snps_at([*range(48_000, 48_500, 20), *range(52_000, 52_500, 20)]), [False, False]),
        (
            [
                "1 A <NON_REF> . END=40000 GT:DP 0/0:30 ./.:0",
                "40001 A <NON_REF> . END=90000 GT:DP 0/0:0 ./.:0",
            ],
            [True, False],
        ),
    ],
)
def test_coverage_by_every_route(copies, records, expected):
    sites = Loci.of(["chr1", "chr1"], [20_000, 50_000], [20_200, 50_200])
    for path in copies(vcf_text(records)):
        assert read_snps(path, sites, ["x"], 0).covered.tolist() == expected


def test_defective_records_give_one_warning(write, tmp_path, caplog):
    records = ["110 A G . . GT 0/1", "120 A G . . GT 0/x 0/1", "130 A G . . GT 0/7 0/1"]
    text = vcf_text([*records, *snps_at([140]), "900 A G . . GT 0/1"])
    for path in write("v.vcf", text), indexed(bgzip(tmp_path / "v.vcf.gz", text)):
        caplog.clear()
        assert read_snps(path, SITE, None, 0).snps.ends.tolist() == [140]
        assert [r.message for r in caplog.records if r.levelname == "WARNING"] == [
            f"{path}: 3 records cannot be read and are left out, the first at 1:110."
        ]


def test_files_that_cannot_give_the_answer_are_refused(write):
    with pytest.raises(InputError, match=r"1:110: this is a pileup.*bcftools call"):
        read_snps(write("v", vcf_text(["110 A G,<*> . I16=1,2 DP 3 4"])), SITE, None, 0)
    with pytest.raises(InputError, match="1 of 1 SNPs in the sites have no AF"):
        read_snps(write("v", vcf_text(["110 A G . ."])), SITE, None, 0.1)


@pytest.mark.parametrize("route", [1, 2, 4])
def test_damaged_files_and_stale_indexes_are_refused(copies, route):
    places = np.cumsum(np.random.default_rng(0).integers(1, 40, 9000))
    older = copies(vcf_text(snps_at(places[:-1])))[route]
    (index,) = older.parent.glob(older.name + ".*")
    stale, path = index.read_bytes(), copies(vcf_text(snps_at(places)))[route]
    whole, fresh = path.read_bytes(), index.read_bytes()
    middle, sites = len(whole) // 2, Loci.of(["1"], [0], [200_000])
    for content, listed, message in [
        (whole, stale, "is the index of another version"),
        (whole, fresh[:60], r"(tbi|csi) is damaged"),
        (whole[:middle], fresh, "is cut short"),
        (whole[:middle] + bytes(20) + whole[middle + 20 :], fresh, "cut short or damaged"),
    ]:
        path.write_bytes(content)
        index.write_bytes(listed)
        with pytest.raises(InputError, match=message):
            read_snps(path, sites, None, 0)


def test_1000_genomes_by_every_route(data, copies):
    text = gzip.decompress((data / "chr22/1000G.phase1.chr22_50.3-51Mb.vcf.gz").read_bytes())
    starts = np.arange(50_290_000, 51_010_000, 30_011)
    sites, results = Loci.of(["chr22"] * len(starts), starts, starts + 300), []
    for path in copies(text.decode().replace("#CHROM", "##contig=<ID=22>\n#CHROM")):
        found = read_snps(path, sites, ["HG00096", "HG00097"], 0.05)
        results.append((found.snps.starts.tolist(), found.covered.tolist()))
    assert results == results[:1] * 5
    assert 15 < sum(results[0][1]) < len(sites)


@pytest.fixture
def run(undisturbed, tmp_path):
    return shutil.copytree(undisturbed("peaks"), tmp_path / "run")


def read_tested(run):
    return pd.read_table(run / "sites.tsv").query("status == 'tested'")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{chrom} {start} {end} {chrom} 5 6 g{start}"),
        ("", "{chrom} {start} {end} peak1 0 + {chrom} 5 6 g{start} 0 - 70"),
        ("", "{chrom} {start} {end} g{start}"),
        ("", "{site} g{start}"),
        ("gene,site\n", "g{start},{site}"),
        ("seqnames start end strand geneId distanceToTSS\n", "{chrom} {first} {end} * g{start} 7"),
    ],
)
def test_a_table_of_sites_and_genes(run, write, caplog, header, row):
    sites = read_tested(run)
    rows = [row.format(**own, first=own["start"] + 1) + "\n" for own in sites.to_dict("records")]
    found = validate(run, genes=write("genes", [header, *rows[:0:-1]]))
    assert found["target_genes"]["gene"].tolist() == ["", *(f"g{x}" for x in sites["start"][1:])]
    assert f"no gene for 1 of the {len(sites)} tested sites" in caplog.text


def test_annotations_are_not_taken_for_tables_of_sites(data, write):
    made = [
        write("a.gff", "1\tx\tgene\t5\t9\t.\t+\t.\tID=1\n"),
        write("a.csv", "chrom,start,end,gene,score,strand\n1,5,9,a,0,+\n"),
        write("a.bed", "1 5 90 a 1 + 5 90 1 2 10,10 0,75\n"),
    ]
    assert not any(map(read_site_genes, [*made, *(data / "annotation").iterdir()]))


def test_a_table_of_counts(run, write, caplog):
    sites = read_tested(run)
    rows = [f"{site}\t{3 if i else 'NA'}\n" for i, site in enumerate(sites["site"])]
    (found,) = validate(run, variants=write("n", ["site\tsnps\n", *rows]))["polymorphisms"].values
    assert found[[1]].tolist() == [len(sites) - 1]
    assert found[[3, 5]].sum() == 3 * (len(sites) - 1)
    assert found[[2, 4]].sum() == sites["substitutions"][1:].sum()
    assert "0 have no row and 1 a missing value" in caplog.text
    for text, message in [
        (rows[1] + rows[1].replace("\t3", "\t4"), "line 2: .* comes again"),
        (rows[1].replace("\t3", "\t0.5"), 'line 1: "0.5" is no count'),
        ("other1\t3\n", "has none of the run's sites"),
    ]:
        with pytest.raises(InputError, match=message):
            validate(run, variants=write("n", text))


def test_the_published_tables_of_counts_and_genes(data, write, tmp_path, monkeypatch):
    folder, run = data / "liu2020/human", tmp_path / "run"
    pairs = {name: folder / f"CEBPA.{name}.fa.gz" for name in ("ancestors", "derived")}
    settings = {"method": "paper", "draws": 100, "max_draws": 100, "report": False}
    clustersel.run_selection(**pairs, model=folder / "CEBPA.model.txt.gz", output=run, **settings)
    # The P-values are drawn at random, so the published ones must choose the selected sites.
    opened = checks.open_finished(run)
    published = pd.read_table(folder / "CEBPA.published.tsv", header=None, index_col=0)[3]
    opened.sites["selected"] = opened.sites["site"].map(published) < 0.01
    monkeypatch.setattr(checks, "open_finished", lambda _: opened)
    found = validate(
        run,
        variants=folder / "CEBPA.substitutions_polymorphisms.tsv",
        genes=folder / "CEBPA.target_genes.tsv",
    )
    # The table has 5,806 rows, of which 603 hold N_VARIANTS.
    assert found["polymorphisms"].iloc[0].tolist()[1:7] == pytest.approx(
        [5806 - 603, 1224, 1197, 13600, 14600, 0.029], abs=5e-4
    )
    genes = found["target_genes"].set_index("site")["gene"]
    assert genes["chr1_96439_96732_pos_1"] == "ENSG00000239945"
    assert genes.str.startswith("ENSG").sum() == 5807


@pytest.fixture
def evidence(trio, write):
    """Writes a file for an option, with these names for the two chromosomes."""

    def write_for(option, names, shift=0):
        lines = ["#CHROM\n"] if option == "variants" else []
        for chrom, name in zip("12", names, strict=False):
            genome = trio.genome("man", chrom)
            if option == "variants":
                places = range(0, len(genome), 50)
                lines += [f"{name} {at + 1} . {genome[at]} A,C . . .\n" for at in places]
            else:
                peaks = (peak[1:] for peak in trio.peaks if peak[0] == chrom)
                lines += [f"{name} {a + shift} {b + shift} g{chrom}.{a} {a} +\n" for a, b in peaks]
        return {option: write(option, lines)}

    return write_for


@pytest.mark.parametrize("option", ["variants", "signal", "genes"])
def test_evidence_must_share_the_runs_chromosomes(run, evidence, write, caplog, option):
    expected = validate(run, **evidence(option, "12"))
    accessions = evidence(option, ["NC_01.1", "NC_02.1"])
    with pytest.raises(InputError, match=r'it has "NC_01\.1", "NC_02\.1".*--chrom-aliases'):
        validate(run, **accessions)
    aliases = write("aliases", "chr1\tNC_01.1\nchr2\tNC_02.1\n")
    for name, table in validate(run, **accessions, chrom_aliases=aliases).items():
        pd.testing.assert_frame_equal(table, expected[name])
    validate(run, **evidence(option, "1"))
    chroms = read_tested(run)["chrom"]
    assert f"of {sum(chroms == 'chr2')} of the {len(chroms)} tested sites" in caplog.text


def test_evidence_of_another_assembly_is_refused(run, evidence):
    with pytest.raises(InputError, match=r"signal: \d+ of its 158 peaks overlap a site"):
        validate(run, **evidence("signal", "12", shift=250))
    with pytest.raises(InputError, match=r"genes: \d+ transcripts start past the end.*man\.fa"):
        validate(run, **evidence("genes", "12", shift=2000))


def test_a_site_does_not_borrow_the_signal_of_one_that_overlaps_it(write):
    sites = pd.DataFrame({"site": ["a", "b"], "chrom": "1", "start": [0, 90], "end": [100, 200]})
    peaks = write("signal", "1 0 50 x 3\n1 150 160 y 8\n")
    assert _signal_at(SimpleNamespace(sites=sites), sites, peaks, Renaming()).tolist() == [3, 8]


def test_plinks_provisional_reference_may_be_either_allele(run, trio, write):
    genome, other = trio.genome("man", "1"), dict(zip("ACGT", "CGTA", strict=True))
    rows = [f"1 {i + 1} . {other[genome[i]]} {genome[i]} . . PR\n" for i in range(0, 30_000, 50)]
    found = validate(run, variants=write("v", ["#CHROM\n", *rows]))["polymorphisms"].iloc[0]
    assert found["selected_polymorphisms"] + found["other_polymorphisms"] == 2 * found["sites"] > 0


def test_chip_peaks_and_genome_must_fit_each_other_and_the_run(write):
    motifs, patterns = (
        pd.DataFrame({"set": ["middle"], "motif": ["m"]}),
        [Pattern.of_iupac("m", "AACC")],
    )
    genome = write("g.fa", "".join(f">{x}\n{'AACC' * 50}\n" for x in ("NC_1", "NC_2", "MT")))
    aliases = write("aliases", "chr1\tNC_1\nchr2\tNC_2\n")

    def in_peaks(peaks, run_chroms, aliases=None):
        found = check_chip(motifs, patterns, [write("p.bed", peaks)], genome, run_chroms, aliases)
        return found["chip_seq"]["in_peaks"][0]

    peaks = "chr1 0 40\nchr2 0 40\nchrM 0 40\n"
    assert in_peaks(peaks, ["1", "2"], aliases) == in_peaks(peaks, [], aliases) == 30
    with pytest.raises(InputError, match="chromosomes of 2 of the 3 peaks of"):
        in_peaks(peaks, [])
    with pytest.raises(InputError, match="chromosomes of 2 of the 3 regions of the run"):
        in_peaks("NC_1 0 40\n", ["chr1", "chr2", "chrM"])
    with pytest.raises(InputError, match=r"1 peaks start past the end.*has 200 bases"):
        in_peaks("NC_1 0 40\nNC_1 300 340\n", [])


@pytest.mark.parametrize("command", ["validate", "report", "resume"])
@pytest.mark.parametrize("number", [errno.EROFS, errno.EACCES])
def test_a_read_only_run_folder_is_explained(cli, run, monkeypatch, command, number):
    def open_to_read(path, mode="r", *others, opener=Path.open, **options):
        if run in path.parents and mode[0] != "r":
            raise OSError(number, "Read-only", str(path))
        return opener(path, mode, *others, **options)

    monkeypatch.setattr(Path, "open", open_to_read)
    outcome = cli(command, run)
    assert outcome.status == 1
    assert "cannot be written: Read-only. Mend that, then repeat the command" in outcome.err
    assert cli("status", run).out.startswith("selection: finished")


@pytest.mark.parametrize("options", [[], ["--no-report"]])
def test_submit_passes_no_report_to_its_driver(cli, commands, tmp_path, monkeypatch, options):
    job = BatchJob("driver-0", "driver", "slurm", "1", "scancel")
    monkeypatch.setattr("clustersel.engine.clusters.batch_queue.submit_job", lambda *_: job)
    outcome = cli("submit", *commands["selection"], "-o", tmp_path, "--cluster", "slurm", *options)
    assert outcome.status == 0, outcome.err
    request = read_order(tmp_path)[1]
    assert (request.cluster, request.report, request.draws) == ("slurm", not options, 2000)
