"""The readers, on files as people save them and on files that are wrong."""

import bz2
import dataclasses
import gzip
import io
import lzma
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from twins.gkm import all_kmers

from clustersel import InputError
from clustersel.formats import fasta
from clustersel.formats.axt import read_axt
from clustersel.formats.bed import read_bed
from clustersel.formats.chain import read_chains
from clustersel.formats.expression import read_expression
from clustersel.formats.fasta import read_fasta
from clustersel.formats.gene_tables import read_gene_sets
from clustersel.formats.genes import read_promoters
from clustersel.formats.maf import read_maf
from clustersel.formats.motifs import read_motifs
from clustersel.formats.newick import format_newick, parse_newick, read_tree
from clustersel.formats.settings_file import read_settings
from clustersel.formats.table import format_table
from clustersel.formats.vcf import read_snps
from clustersel.formats.weight_table import format_weights, read_weights
from clustersel.scorers.gkm.files import read_model
from clustersel.scorers.gkm.folds import read_folds
from clustersel.sequence.loci import Loci
from clustersel.simulate.sites import motif_weights

MAF = """##maf version=1
a score=1
r txupstream 5 gene1
s ref.chr1 10 5 + 100 AC-GTA
s cat 0 6 + 6 ACTGTA
i cat C 0 C 0

a
s ref.chr1 20 3 - 100 ggg
e dog.chr2 5 10 + 50 I
"""
FASTA = ">one first\nACGT\nNNAC\n>two\nGGT\n"
NEWICK = "((a:0.1,\nb:0.2):0.3,\nc:0.4);\n"
MODEL = """svm_type c_svc
kernel_type gkm_esttrunc
L 4
k 3
d 1
nr_class 2
total_sv 2
rho 0.1
label 1 -1
nr_sv 1 1
SV
1 ACGTTGCA
-0.5 GGGGCATA
"""
BED = "chr1 5 9 p 2.5 +\nchr2 10 30 q 3 -\n"
GTF = """chr1 x exon 151 200 . + . gene_id=g;transcript_id=t1
chr1 x mRNA 301 400 . - . ID=t2
"""
AXT = "0 chr1 3 6 chr2 11 13 - 70\nACGT\nAC-T\n\n1 chr1 9 9 chr2 1 1 + 5\nA\nC\n"
CHAIN = "chain 90 chr1 100 + 10 25 chr2 80 - 0 14 1\n5 2 1\n8\n"
JASPAR = ">m one\nA [ 1 2 ]\nC [ 0 2 ]\nG [ 9 2 ]\nT [ 1 4 ]\n"
MEME = "MEME version 4\nMOTIF m\nletter-probability matrix: w= 2\n1 0 0 0\n0 0.5 0.5 0\n"
TRANSFAC = "AC M1\nP0 A C G T\n01 1 2 3 4 T\n02 5 0 0 0 A\nXX\n//\n"
VCF = """##fileformat=VCFv4.2
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT x y
1 10 . A G . PASS AF=0.3 GT 0/0 0|1
1 40 . AC GC,A . . . GT:DP 1/0:5 ./.:0
"""
VCF_SITE = Loci.of(["1"], [9], [40])
EXPRESSION = "gene x y z\nNA 1 2.5 3\nnan 4 5 6\n"
WEIGHTS = "".join(
    format_weights(
        motif_weights("ACG") + np.float32(0.001) * motif_weights("AAA"), both_strands=True
    )
)


def maf_rows(path, batch_bytes=1 << 20):
    return [
        (source, *row[["start", "length", "minus"]].tolist(), text)
        for batch in read_maf(path, batch_bytes)
        for row, source, text in zip(
            batch.rows,
            batch.sources(np.arange(len(batch.rows))),
            batch.words(batch.rows["text"], batch.rows["text"] + batch.rows["columns"]),
            strict=True,
        )
    ]


def fasta_records(path):
    sequences = read_fasta(path)
    return sequences.names, sequences.offsets.tolist(), sequences.bases.tolist()


def plain(value):
    """Dataclasses and arrays as lists, without the file's name and line numbers."""
    if dataclasses.is_dataclass(value):
        value = {k: v for k, v in vars(value).items() if k not in ("path", "line", "lines")}
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(plain, value)) if isinstance(value, list | tuple | Iterator) else value


READERS = {
    "bed": (BED, lambda path: plain(read_bed(path))),
    "gtf": (GTF, lambda path: plain(read_promoters(path, 10))),
    "genes": (BED, lambda path: plain(read_promoters(path, 10))),
    "axt": (AXT, lambda path: plain(read_axt(path, "a", "b"))),
    "chain": (CHAIN, lambda path: plain(read_chains(path))),
    "strings": ("ap1 TGASTCA\nCGGN{3}CCG\n", lambda path: plain(read_motifs(path))),
    "jaspar": (JASPAR, lambda path: plain(read_motifs(path))),
    "meme": (MEME, lambda path: plain(read_motifs(path))),
    "transfac": (TRANSFAC, lambda path: plain(read_motifs(path))),
    "vcf": (VCF, lambda path: plain(read_snps(path, VCF_SITE, None, 0.1))),
    "expression": (EXPRESSION, lambda path: read_expression(path).to_dict("split")),
    "gmt": ("set\tabout\ta\tb\nnext\t\tc\n", read_gene_sets),
    "folds": ("a 1\nb 2\n", lambda path: plain(read_folds(path, ["a", "b"]))),
    "maf": (MAF, maf_rows),
    "fasta": (FASTA, fasta_records),
    "newick": (NEWICK, lambda path: format_newick(read_tree(path))),
    "model": (MODEL, lambda path: read_model(path).weights().tolist()),
    "weights": (WEIGHTS, lambda path: read_weights(path).tolist()),
}
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in parts": lambda text: b"".join(gzip.compress(p.encode()) for p in (text[:9], text[9:])),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}
SPOILINGS = {
    "empty": lambda text: b"",
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip cut short": lambda text: gzip.compress(text.encode())[:-12],
    "bzip2 cut short": lambda text: bz2.compress(text.encode())[:-12],
    "gzip damaged": lambda text: gzip.compress(text.encode())[:14] + b"\xff" * 40,
    "a web page": lambda text: b"<html>\n<h1>404 Not Found</h1>\n</html>\n",
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("reader", READERS)
def test_a_file_as_people_save_it_reads_the_same(write, reader, saving):
    text, read = READERS[reader]
    assert read(write("saved", SAVINGS[saving](text))) == read(write("clean", text))


@pytest.mark.parametrize("spoiling", SPOILINGS)
@pytest.mark.parametrize("reader", READERS)
def test_a_spoiled_file_is_refused_by_name(write, reader, spoiling):
    text, read = READERS[reader]
    with pytest.raises(InputError, match="spoiled"):
        read(write("spoiled", SPOILINGS[spoiling](text)))


@pytest.mark.parametrize("reader", READERS)
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(choices=st.data())
def test_an_edited_file_is_read_or_refused_but_never_crashes(write, reader, choices):
    text, read = READERS[reader]
    at = choices.draw(st.integers(0, len(text)))
    edit = choices.draw(st.text("as >(),:;'\"#=\t[]-.09eAN\n\r\0é", max_size=3))
    path = write("edited", text[:at] + edit + text[at + choices.draw(st.integers(0, 4)) :])
    refusal = "edited"
    try:
        assert read(path)
    except InputError as error:
        refusal = str(error)
    assert "edited" in refusal
    assert "\n" not in refusal


@pytest.mark.parametrize(
    ("reader", "old", "new", "message"),
    [
        ("maf", "ACTGTA", "ACTGT", 'line 5, "s cat.*not as long as the first row'),
        ("maf", " ACTGTA", "", "line 5.*seven fields"),
        ("maf", "cat 0 6", "cat -1 6", "line 5.*whole numbers"),
        ("maf", "6 + 6", "6 x 6", "line 5.*strand"),
        ("maf", "a score=1\n", "", "line 3.*in no block"),
        ("maf", "i cat", "cat", "line 6.*a MAF line starts with"),
        ("fasta", ">one first\n", "", "line 1: expected a header"),
        ("fasta", ">two", ">", "line 4: the header has no name"),
        ("fasta", "NNAC", "NN*C", 'line 3: record "one" holds "\\*"'),
        ("newick", "b:0.2", "b", 'line 2, column 2: expected ":" and the length.*"b"'),
        ("newick", "0.2", "-0.2", "the branch length -0.2 is not usable"),
        ("newick", "0.2", "nan", "line 2, column 3: the branch length nan"),
        ("newick", "0.4)", "0.4", 'line 3, column 6: expected "," or'),
        ("newick", ";", ";(a:1,b:1);", "expected the end of the file"),
        ("newick", "c:", "a:", '2 leaves are named "a"'),
        ("model", "gkm_esttrunc", "gkmrbf", "line 2.*RBF"),
        ("model", "L 4", "L 14", "l is 14"),
        ("model", "rho 0.1\n", "", 'no "rho" line'),
        ("model", "total_sv 2", "total_sv 3", "holds 2 support vectors.*promises 3"),
        ("model", "-0.5 G", "nan G", "line 13"),
        ("bed", " 30", " 3E+01", 'line 2: expected a start and an end.*"3E\\+01"'),
        ("gtf", "151", "0", "line 1: the start is 0"),
        ("axt", " 70", " 1e99", "line 1: expected an axt summary"),
        ("axt", "AC-T", "ACT", "line 1: two texts of one length"),
        ("chain", "\n8", "\n9", "line 1: .*do not add up"),
        ("vcf", "#CHROM", "##CHROM", "line 3: expected the #CHROM line"),
        ("vcf", "1 40", "1 -40", "line 4: expected a VCF record"),
        ("expression", "2.5", "2,5", 'line 2, gene "NA": expected 3 levels.*"1 2,5 3"'),
        ("expression", " 6", "", 'line 3, gene "nan": expected 3 levels'),
        ("weights", "AAC\t", "AAA\t", 'line 1: "AAA" comes again'),
        ("weights", "AAC\t", "AANC\t", 'line 2: "AANC" has 4 letters'),
        ("weights", "AAC\t", "ANC\t", 'line 2: "ANC" is not made of'),
        ("weights", "AAC\t", "#AAC\t", 'no weight on either strand for 2 of the 64.*"AAC"'),
        ("weights", ".", ",", "line 1: expected a k-mer and its weight, with a point"),
    ],
)
def test_a_malformed_record_is_named(write, reader, old, new, message):
    text, read = READERS[reader]
    with pytest.raises(InputError, match=f"wrong.*{message}"):
        read(write("wrong", text.replace(old, new, 1)))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_maf_batches_may_end_anywhere(write, line_end):
    text = ("track name=x\n" + MAF * 3).replace("\n", line_end)
    path, wrong = write("good.maf", text), write("wrong.maf", text + "s ref.chr1 1 1 + 9 A")
    expected = [
        ("ref.chr1", 10, 5, 0, "AC-GTA"),
        ("cat", 0, 6, 0, "ACTGTA"),
        ("ref.chr1", 20, 3, 1, "ggg"),
    ]
    for size in range(1, 200):
        assert maf_rows(path, size) == expected * 3
        with pytest.raises(InputError, match="line 32,"):
            maf_rows(wrong, size)


def test_fasta_blocks_may_end_anywhere():
    class Trickle(io.StringIO):
        def read(self, _):
            return super().read(size)

    for size in range(1, 12):  # noqa: B007
        assert list(fasta._split_records(Trickle("a\nAC\n\n>b\n>c\nG\n"), 99)) == [
            "a\nAC\n",
            "b",
            "c\nG",
        ]


def test_a_quoted_name_may_hold_the_separator(write):
    loci = read_bed(write("p.csv", 'chr1,5,9,"a, b",0,-\n')).loci
    assert (loci.names.tolist(), loci.minus.tolist()) == (["a, b"], [True])


def test_genes_without_an_id_or_with_one_id_all_count(write):
    lines = (f"{c} x gene 11 20 . + . {tag}\n" for tag in ("ID=g", ".") for c in "XY")
    assert read_promoters(write("g", lines), 5).names.tolist() == ["g", "g", "line3", "line4"]


def test_a_padded_snp_counts_and_a_frequency_at_the_threshold_does(write):
    found = read_snps(write("v", VCF.replace("0.3", "0.1")), VCF_SITE, None, 0.1)
    assert found.snps.starts.tolist() == [9, 39]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "#1.2\n2\t3\n" + text,
        lambda text: text.removeprefix("gene "),
        lambda text: text.replace("x y z", "0 2 4"),
        lambda text: (
            text.replace("gene", "gene entrez").replace("NA", "NA 7").replace("n 4", "n 8 4")
        ),
        lambda text: text + "NA 7 7 7\n",
    ],
)
def test_expression_from_gtex_r_and_biomart(write, change):
    table = read_expression(write("saved", change(EXPRESSION)))
    assert table.loc[["NA", "nan"]].to_numpy().tolist() == [[1, 2.5, 3], [4, 5, 6]]


def test_an_empty_symbol_names_no_gene(write):
    table = read_expression(write("e.csv", "id,symbol,x,y,z\ng1,,1,2,3\ng2,b,4,5,6\n"))
    assert table.index.tolist() == ["g1", "g2", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_draws: 1\nmax-draws: 2\n", 'line 2 gives "max-draws" again'),
        ("output: 2027-13-45\n", "month must be"),
        ("k: [\n", "at line 2"),
        ("k: " + "[" * 5000, "recursion"),
    ],
    ids=["twice", "date", "open", "deep"],
)
def test_bad_settings_are_named(write, text, message):
    with pytest.raises(InputError, match=f"run.yaml is not valid YAML: .*{message}"):
        read_settings(write("run.yaml", text))


def test_settings_keep_what_yaml_would_read_in_another_base(write):
    found = read_settings(write("run.yaml", "\ufeffwalltime: 1:30:00\r\nseed: 010\r\nk: 8"))
    assert found == {"walltime": "1:30:00", "seed": "010", "k": 8}


def test_newick_takes_quotes_comments_and_support_values():
    tree = parse_newick("[&R] (('it''s a':1e-1[x],\"b\":2)95:3, c:4)root:9", "tree")
    assert tree.species == ["it's a", "b", "c"]
    assert tree.lengths.tolist() == [0.1, 2, 3, 4, 0]
    assert parse_newick(format_newick(tree), "again").names == tree.names


def test_a_deep_tree_needs_no_recursion():
    text = "(" * 3000 + "a:1" + "".join(f",s{i}:1):1" for i in range(3000))
    tree = parse_newick(format_newick(parse_newick(text, "tree")), "again")
    assert tree.prune(["a", "s2999"]).distances_from("a").tolist() == [0, 3001]


def test_the_public_trees_are_read(data):
    sizes = {path.name: len(read_tree(path).species) for path in (data / "trees").iterdir()}
    assert sizes["cactus.447way.nh"] == 447
    assert sizes["hg18.44way.nh"] == 44
    assert sizes["hg19.46way.nh"] == 46
    assert sizes["hg18.44way.placental.mod"] == 32


@pytest.mark.parametrize(
    "change",
    [
        str.lower,
        lambda text: "kmer\tweight\n" + text,
        lambda text: text.replace("\t", ","),
        lambda text: "".join(f'"{line[:3]}";{line[4:]};\n' for line in text.splitlines()) + ";;\n",
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
    ],
)
def test_weight_tables_from_spreadsheets(write, change):
    clean = read_weights(write("clean", WEIGHTS))
    assert read_weights(write("saved", change(WEIGHTS))).tolist() == clean.tolist()


def test_a_table_of_both_strands_is_taken_as_it_stands(write):
    lines = (f"{kmer} {i}\n" for i, kmer in enumerate(all_kmers(3)))
    assert read_weights(write("weights", lines)).tolist() == list(range(64))


@settings(max_examples=300)
@given(st.floats(allow_nan=False) | st.floats(1e-6, 1e7), st.integers(0, 2**63 - 1))
def test_numbers_are_written_as_python_writes_them(x, n):
    text = "".join(format_table({"x": np.array([x]), "n": np.array([n])}, header=False))
    neighbours = (x * (1 + sign * 1e-15) + 0.0 for sign in (0, -1, 1))  # a tie may go either way
    assert text in [f"{near:.6g}\t{n}\n" for near in neighbours]


def test_one_long_name_does_not_swell_a_table():
    names = ["x" * 100_000, *map(str, range(5000))]
    parts = list(format_table({"name": names, "n": np.arange(5001)}, header=False))
    assert len(parts) > 1
    assert "".join(parts) == "".join(f"{name}\t{i}\n" for i, name in enumerate(names))


def test_tables_keep_users_text_as_text():
    names = ["=1+1", 'a"b', "tab\there", "plain", ""]
    numbers = {"n": np.array([1, 2, 3, -1, 5]), "x": np.array([-0.1234567, np.nan, 1e-9, 1, 2])}
    table = pd.read_table(io.StringIO("".join(format_table({"name": names, **numbers}))))
    assert table["name"][:4].tolist() == ["'=1+1", 'a"b', "tab\there", "plain"]
    assert table.isna().sum().tolist() == [1, 1, 1]
    assert table["x"][0] == -0.123457
