"""Gene and motif files, and alignments cut by genes."""

import gzip

import numpy as np
import pytest
from Bio import motifs as bio_motifs
from twins.alignment import stored_regions
from twins.gkm import all_kmers, distance

from clustersel import InputError, ingest, run_retention
from clustersel.formats.genes import read_promoters
from clustersel.formats.motifs import read_motifs
from clustersel.retention.paper.patterns import edge_fractions
from clustersel.sequence.bases import encode
from clustersel.sequence.patterns import Pattern

GENES = {
    "bed": "track name=x\nchr1\t100\t200\tt1\t0\t+\nchr1\t300\t400\tt2\t0\t-\n",
    "csv": '"chrom","start","end"\n"chr1",100,200,"t1",0,"+"\nchr1,300,400,t2,0,-\n',
    "genePred": "t1\tchr1\t+\t100\t200\t100\t200\t1\t100,\t200,\nt2\tchr1\t-\t300\t400\t0\t0\t1\n",
    "with a bin": "#bin\tname\n5\tt1\tchr1\t+\t100\t200\r\n5\tt2\tchr1\t-\t300\t400\r\n",
    "gtf": (
        'chr1\tx\tgene\t90\t200\t.\t+\t.\tgene_id "g";\n'
        'chr1\tx\texon\t151\t200\t.\t+\t.\tgene_id "g"; transcript_id "t1";\n'
        'chr1\tx\texon\t101\t120\t.\t+\t.\tgene_id "g"; transcript_id "t1";\n'
        'chr1\tx\ttranscript\t301\t400\t.\t-\t.\tgene_id "h"; transcript_id "t2";\n'
    ),
    "gff3": (
        "##gff-version 3\nchr1\tx\tregion\t1\t999\t.\t.\t.\tID=chr1\n"
        "chr1\tx\tgene\t90\t200\t.\t+\t.\tID=gene:g\n"
        "chr1\tx\tmRNA\t101\t200\t.\t+\t.\tID=transcript:t1;Parent=gene:g\n"
        "chr1\tx\tCDS\t131\t200\t.\t+\t0\tID=c;Parent=transcript:t1\n"
        "chr1\tx\tgene\t301\t400\t.\t-\t.\tID=t%32\n##FASTA\n>chr1\nACGT\n"
    ),
}


def promoters(path, upstream=150):
    loci = read_promoters(path, upstream)
    return set(zip(*(field.tolist() for field in vars(loci).values()), strict=True))


@pytest.mark.parametrize("form", GENES)
def test_every_form_of_gene_file_gives_the_same_promoters(write, form):
    assert promoters(write("g", GENES[form])) == {
        ("t1", "chr1", 0, 100, 0),
        ("t2", "chr1", 400, 550, 1),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t100\t200\n", "line 1: .* has no strand"),
        (GENES["gtf"] + "chr1\tx\texon\t5\n", "line 5: a GTF or GFF line has nine fields"),
        ("chr1\tx\texon\t1\t9\t.\t+\t.\tnote=x\n", "line 1: this exon has no transcript_id"),
        ("#\n", "holds no genes"),
    ],
)
def test_bad_gene_files_are_named(write, text, message):
    with pytest.raises(InputError, match=f"genes {message}"):
        read_promoters(write("genes", text), 100)


def test_the_public_gene_files(data):
    folder = data / "annotation"
    bed, gtf = (promoters(folder / f"hg19.chr21.refseq.{form}.gz") for form in ("bed12", "gtf"))
    # The files are of two RefSeq releases, between which two transcripts moved.
    assert {promoter[0] for promoter in bed - gtf} == {"NM_004571", "NM_058180"}
    assert len(promoters(folder / "GRCh38.86.chr7.gff3.gz")) > 9000
    assert len(promoters(folder / "refSeq.genePredExt.gp")) == len(
        (folder / "refSeq.genePredExt.gp").read_text().splitlines()
    )
    jgi = promoters(data / "fungal_promoters/Ztritici_IPO323.JGI.gff.gz", 1000)
    assert ("e_gw1.1.1304.1", "chr_1", 84103, 85103, True) in jgi


def test_promoters_cut_from_tiles_equal_the_upstream_file(data, tmp_path):
    folder, name = data / "mammals", "hg18.ENm001_ENm002"
    tree, genes = folder / "18mammals.phyloFit.nh", folder / f"{name}.refGene.bed"
    given = ingest(
        folder / f"{name}.18mammals.upstream5000.maf.gz", tree=tree, output=tmp_path / "a"
    )
    cut = ingest(
        folder / f"{name}.18mammals.tiles10kb.maf.gz", tree=tree, genes=genes, output=tmp_path / "b"
    )

    def by_gene(store):
        bases, columns = store["bases"].values, ("locus", "locus_offset", "locus_length")
        loci = zip(*(store[column].values for column in columns), strict=True)
        return {gene: bases[:, offset : offset + length].tobytes() for gene, offset, length in loci}

    assert len(by_gene(given)) == 49
    assert by_gene(given).items() <= by_gene(cut).items()


def test_regions_are_cut_from_many_files_and_turned_by_strand(write, tmp_path):
    files = [
        write("2.maf", "a\ns a.chr1 6 4 + 99 GGTT\ns b.x 6 4 + 99 GCTT\n"),
        write("1.maf", "a\ns a.chr1 0 4 + 99 AAAC\ns b.x 0 4 + 99 ATAC\n"),
    ]
    regions = write("r.bed", "1 1 8 minus 0 -\n1 2 4\n1 3 4\n2 0 2\n")
    store = ingest(files, tree=write("t", "(a:1,b:1);"), regions=regions, output=tmp_path / "s")
    assert sorted("".join(region["b"]) for region in stored_regions(store)) == [
        "..",
        "AC",
        "GC..GTA",
    ]
    assert store.attrs["left_out"]["loci that no block covers"] == 1


def star(names):
    return "(" + ",".join(f"{name}:0.1" for name in names) + ");"


def test_every_public_maf_ingests_or_names_its_defect(data, write, tmp_path):
    refused = {}
    for folder in ("multiz", "mammals", "chr22", "formats"):
        for path in sorted((data / folder).glob("*.maf*")):
            raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            rows = (
                line.split(None, 2)[1]
                for line in raw.decode().splitlines()
                if line[:2] in ("s ", "s\t")
            )
            names = {
                row.split(".")[0] for row in rows if not row.startswith(("Anc", "ancestral", "NM_"))
            }
            tree = write("tree", star(names | ({"hg16"} if "hg16" in path.name else set())))
            try:
                assert ingest(path, tree=tree, output=tmp_path / path.name).sizes["position"] >= 50
            except InputError as error:
                refused[path.name] = str(error)
    assert list(refused) == ["ensembl106.epo10primates.TRUNCATED.maf"]
    assert "the size is 20,485, but the row has" in refused.popitem()[1]


def test_a_polytomy_in_a_mod_file_scans(data, write, tmp_path):
    tree = write(
        "t.mod", f"ALPHABET: A C G T\nTREE: {star(['hg18', 'panTro2', 'ponAbe2', 'rheMac2'])}\n"
    )
    results = run_retention(
        data / "multiz/hg18.chr1_100k.4primates.maf.gz", tree=tree, output=tmp_path / "run", k=5
    )
    assert results["s"].median() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("JASPAR2024_CORE_fungi.jaspar.gz", "jaspar"),
        ("MA0056.1.transfac", "transfac"),
        ("transfac.dat", "transfac"),
    ],
)
def test_matrices_equal_biopythons(data, name, form):
    with (gzip.open if name.endswith("gz") else open)(data / "motifs" / name, "rt") as text:
        expected = [
            np.array([m.counts[base] for base in "ACGT"]).T.tolist()
            for m in bio_motifs.parse(text, form, strict=False)
        ]
    assert [counts.tolist() for counts in read_motifs(data / "motifs" / name).values()] == expected


def test_the_public_meme_file(data):
    path = data / "motifs/macisaac_yeast.v1.meme.gz"
    found = read_motifs(path)
    assert len(found) == gzip.decompress(path.read_bytes()).count(b"\nMOTIF")
    assert np.concatenate(list(found.values())).sum(axis=1) == pytest.approx(1, abs=0.01)


def test_motif_strings(write):
    found = read_motifs(write("m", "name,motif\r\ntgastca\r\nGal4,CGGN{11}CCG\n>x y\nAC..GU\n"))
    assert found == {"TGASTCA": "TGASTCA", "Gal4": "CGG" + "N" * 11 + "CCG", "x y": "ACNNGT"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ACGT\nAC?T\n", 'line 2: "AC\\?T" is not a motif'),
        ("ACGT\nacgt\n", 'line 2: "ACGT" comes again'),
        (">m\nA [1 2]\nC [1 2]\nG [1]\nT [1 2]\n", 'line 1: the matrix "m" needs four counts'),
        (">m\nA [1 2]\nG [1 2]\n", 'line 1: the matrix "m" needs four counts'),
        (">m\nA [1 2]\nC [1 x]\n", "line 3: expected a matrix's numbers"),
        ("MOTIF m\nletter-probability matrix: w= 2\n1 0 0 0\n", 'line 1: the matrix "m"'),
    ],
)
def test_bad_motif_files_are_named(write, text, message):
    with pytest.raises(InputError, match=f"motifs {message}"):
        read_motifs(write("motifs", text))


def test_edge_fractions_sum_the_edges_of_the_graph():
    background = np.array([0.1, 0.2, 0.3, 0.4])
    pattern = Pattern.of_matrix("m", np.random.default_rng(0).dirichlet([0.5] * 4, 4), 0.7)
    inside = {w: pattern.costs[range(4), encode(w)].sum() <= pattern.budget for w in all_kmers(4)}
    weights = np.zeros((2, 2))
    for a in inside:
        for b in (b for b in inside if distance(a, b) == 1):
            weights[int(inside[a]), int(inside[b])] += background[
                encode(b)[encode(a) != encode(b)]
            ].item()
    expected = weights[0, 1] / weights[0].sum(), weights[1, 0] / weights[1].sum()
    assert edge_fractions(pattern, background) == pytest.approx(expected)


def test_a_plain_word_as_a_motif_equals_the_papers_kmer(simulated, write, tmp_path):
    words = ["AAAAA", "TGACG", "CACAC"]
    options = {"tree": simulated / "tree.nwk", "method": "paper"}
    maf = simulated / "promoters.maf"
    kmers = run_retention(maf, output=tmp_path / "k", k=5, **options).sel(motif=words)
    strings = run_retention(
        maf, output=tmp_path / "m", motifs=write("words", "\n".join(words)), **options
    )
    for name in ("s", "occurrences"):
        assert strings[name].values == pytest.approx(kmers[name].values)
