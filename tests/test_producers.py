"""Made-up annotation, trees and motifs, in the shapes that databases and programs give them."""

import numpy as np
import pytest

from clustersel.errors import InputError
from clustersel.formats.files import read_lines
from clustersel.formats.genes import read_promoters
from clustersel.formats.motifs import read_motifs
from clustersel.formats.newick import format_newick, read_tree


def gff(text):
    """Nine columns from lines of a type, a start, an end, a strand and attributes."""
    rows = ([*line.split(None, 4), ""][:5] for line in text.strip().splitlines())
    return "".join("c\tx\t{}\t{}\t{}\t.\t{}\t.\t{}\n".format(*row) for row in rows)


def starts(path):
    """Each transcript's name, strand and first base, from 1."""
    loci = read_promoters(path, 10)
    return sorted(
        f"{name} -{start}" if minus else f"{name} +{end + 1}"
        for name, start, end, minus in zip(
            loci.names, loci.starts, loci.ends, loci.minus, strict=True
        )
    )


# A file's lines, its transcripts' starts, and the words of its one warning.
ANNOTATION = {
    "Ensembl GFF3": (
        """RNA 100 900 + ID=gene:G1;gene_id=G1
        aberrant_processed_transcript 150 900 + ID=transcript:T1;Parent=gene:G1
        pseudogene 1000 1900 - ID=gene:G2
        processed_pseudogene 1000 1800 - ID=transcript:T2;Parent=gene:G2
        gene 2000 2900 + ID=gene:G3
        NMD_transcript_variant 2100 2900 + ID=transcript:T3;Parent=gene:G3
        exon 2100 2200 + Parent=transcript:T3;rank=1
        ncRNA_gene 3000 3080 + ID=gene:G4
        miRNA 3000 3080 + ID=transcript:T4;Parent=gene:G4
        biological_region 50 60 . logic_name=cpg""",
        ["T1 +150", "T2 -1800", "T3 +2100", "T4 +3000"],
        "",
    ),
    "a GTF whose gene shares a transcript's name": (
        """gene 100 900 + gene_id "A"; transcript_id "A";
        exon 200 900 + gene_id "A"; transcript_id "A";
        exon 100 900 + gene_id "A"; transcript_id "A.2";""",
        ["A +200", "A.2 +100"],
        "",
    ),
    "RefSeq GFF3": (
        """region 1 9000 + ID=c:1..9000
        pseudogene 100 400 - ID=gene-P1
        gene 500 900 + ID=gene-IGV
        V_gene_segment 520 900 + ID=id-IGV;Parent=gene-IGV
        CDS 560 900 + ID=cds-IGV;Parent=id-IGV
        gene 1000 1090 + ID=gene-MIR1
        primary_transcript 1000 1090 + ID=rna-NR_1.1-2;Parent=gene-MIR1;transcript_id=NR_1.1
        miRNA 1010 1031 + ID=rna-MIR1;Parent=rna-NR_1.1-2
        exon 1010 1031 + ID=exon-MIR1-1;Parent=rna-MIR1
        gene 2000 2300 - ID=gene7;Name=abcD
        CDS 2000 2300 - ID=cds4;Parent=gene7""",
        ["IGV +520", "NR_1.1 +1000", "P1 -400", "abcD -2300"],
        '1 microRNAs are cut from a precursor and are left out, the first on line 8: "MIR1"',
    ),
    "RefSeq GTF": (
        """gene 100 400 + gene_id "b1"; transcript_id "";
        CDS 100 397 + gene_id "b1"; transcript_id "unknown_transcript_1";
        gene 500 900 + gene_id "b2"; transcript_id "";
        CDS 500 897 + gene_id "b2"; transcript_id "unknown_transcript_1";
        CDS 1000 1200 - gene_id "b3"; transcript_id "unassigned_transcript_3";
        gene 1300 1400 - gene_id "p4"; transcript_id ""; pseudo "true";
        transcript 20 90 + gene_id "m"; transcript_id "N"; transcript_biotype "primary_transcript";
        transcript 30 51 + gene_id "m"; transcript_id "N_1"; transcript_biotype "miRNA";
        exon 3000 3070 + gene_id ""; transcript_id "unknown_transcript_1";""",
        ["N +20", "b1 +100", "b2 +500", "b3 -1200", "p4 -1400"],
        "1 features have no identifier and are left out, the first on line 9",
    ),
    "trans-spliced, or across the origin": (
        """mRNA 100 900 ? ID=rna-nad;exception=trans-splicing
        exon 100 200 + ID=exon-nad-2;Parent=rna-nad
        exon 500 600 - ID=exon-nad-1;Parent=rna-nad
        exon 800 900 - ID=exon-nad-3;Parent=rna-nad
        gene 1000 1100 + ID=gene-rps;exception=trans-splicing;part=2
        gene 1500 1600 + ID=gene-rps;exception=trans-splicing;part=1
        CDS 8900 9000 + gene_id "ori"; transcript_id "o"; part "1";
        CDS 1 50 + gene_id "ori"; transcript_id "o"; part "2";
        exon 2000 2100 + transcript_id "mod";
        exon 2500 2600 - transcript_id "mod";""",
        ["nad -600", "o +8900", "rps +1500"],
        "1 transcripts are in pieces of unknown order and are left out, the first on line 9",
    ),
    "FlyBase": (
        """gene 100 900 + ID=g1
        mRNA 100 900 + ID=t1;Parent=g1
        mRNA 300 900 + ID=t2;Parent=g1
        exon 700 900 + Parent=t1,t2
        TSS 95 105 + ID=sf1
        RNAi_reagent 200 400 + ID=sf2
        gene 1000 1090 - ID=g2
        pre_miRNA 1000 1090 - ID=t3;Parent=g2
        miRNA 1010 1031 - ID=t4;Derives_from=t3
        gene 2000 2500 + ID=g3
        pseudogene 2000 2500 + ID=t5;Parent=g3""",
        ["t1 +100", "t2 +300", "t3 -1090", "t5 +2000"],
        "1 microRNAs",
    ),
    "WormBase": (
        """gene 100 900 + ID=Gene:W1
        mRNA 100 900 + ID=Transcript:F1.1;Parent=Gene:W1
        CDS 200 800 + ID=CDS:F1;Parent=Transcript:F1.1
        CDS 250 800 + ID=CDS:F1:wp9
        miRNA_primary_transcript 1000 1900 + ID=Transcript:F2.c;Parent=Gene:W2
        pre_miRNA 1400 1490 + ID=Transcript:F2;Parent=Gene:W2
        miRNA 1410 1431 + ID=Transcript:F2.a;Parent=Gene:W2""",
        ["F1.1 +100", "F2.c +1000"],
        '1 CDSs belong to no transcript and are left out, the first on line 4: "F1:wp9". 2 micro',
    ),
    "SGD": (
        """gene 100 400 - ID=Y1
        CDS 100 400 - Parent=Y1_mRNA
        mRNA 100 400 - ID=Y1_mRNA;Parent=Y1
        tRNA_gene 500 570 + ID=tA
        noncoding_exon 500 570 + Parent=tA
        transposable_element_gene 700 900 + ID=Y2""",
        ["Y1_mRNA -400", "Y2 +700", "tA +500"],
        "",
    ),
    "AUGUSTUS, with two runs joined": (
        """gene 100 900 + g1
        transcript 100 900 + g1.t1
        tss 100 100 + transcript_id "g1.t1"; gene_id "g1";
        start_codon 200 202 + transcript_id "g1.t1"; gene_id "g1";
        CDS 200 800 + transcript_id "g1.t1"; gene_id "g1";
        gene 2000 2900 + g1
        transcript 2000 2900 + g1.t1
        tss 3900 3900 - transcript_id "g2.t1"; gene_id "g2";
        CDS 3000 3700 - transcript_id "g2.t1"; gene_id "g2";""",
        ["g1.t1 +100", "g1.t1 +2000", "g2.t1 -3900"],
        "",
    ),
    "Prokka": (
        """CDS 100 400 + ID=P_1
        tRNA 500 570 - ID=P_2
        gene 700 900 + ID=P_3_gene
        CDS 700 900 + ID=P_3""",
        ["P_1 +100", "P_2 -570", "P_3_gene +700"],
        "1 CDSs belong to no transcript",
    ),
    "a transcript without attributes": (
        """transcript 100 400 +
        transcript 500 900 + transcript_id "t";""",
        ["t +500"],
        "1 features have no identifier and are left out, the first on line 1",
    ),
}


@pytest.mark.parametrize("producer", ANNOTATION)
def test_each_transcript_gives_one_promoter(write, caplog, producer):
    text, expected, warning = ANNOTATION[producer]
    assert starts(write("genes", gff(text))) == expected
    assert len(caplog.records) == bool(warning)
    assert warning in caplog.text


@pytest.mark.parametrize("producer", ANNOTATION)
def test_the_order_of_features_does_not_matter(write, producer):
    text, expected, _ = ANNOTATION[producer]
    assert starts(write("genes", gff(text).splitlines(keepends=True)[::-1])) == expected


def test_features_after_sequences_and_short_lines_are_not_lost(write, caplog):
    first, second = gff("mRNA 100 400 + ID=a"), gff("mRNA 500 900 - ID=b")
    text = f"c\tx\tcontig\t1\n{first}##FASTA\n>c\n{'ACGT' * 300_000}\n##gff-version 3\n{second}"
    assert starts(write("genes", text)) == ["a +100", "b -900"]
    assert "1 lines have too few fields and are left out, the first on line 1" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "G\tt\tc\t-\t99\t400\t120\t380\t1\t99,\t400,\n",
        "bin,name,chrom,strand,txStart,txEnd,name2\n585,t,c,-,99,400,G\n",
        "#chrom\tstrand\tcdsStart\tcdsEnd\ttxStart\ttxEnd\tname\nc\t-\t120\t380\t99\t400\tt\n",
        "#filter: x\n#db1.g.name\tdb1.g.chrom\tdb1.g.txStart\tdb1.g.txEnd\tdb1.g.strand\n"
        "t\tc\t99\t400\t-\n",
    ],
)
def test_tables_of_ucsc(write, text):
    assert starts(write("genes", text)) == ["t -400"]


def test_a_table_of_ucsc_without_chromosomes_is_refused(write):
    with pytest.raises(InputError, match="line 1: give the columns chrom"):
        starts(write("genes", "#bin\tname\tstrand\ttxStart\ttxEnd\n585\tt\t-\t99\t400\n"))


def test_ensembls_promoters_are_those_of_its_transcripts(data):
    path = data / "annotation/GRCh38.86.chr7.gff3.gz"
    rows = (text.split("\t") for _, text in read_lines(path) if "\tID=transcript:" in text)
    assert starts(path) == sorted(
        f"{row[8].split(';')[0].partition(':')[2]} {row[6]}{row[3] if row[6] == '+' else row[4]}"
        for row in rows
    )


NEXUS = "#NEXUS\nbegin trees;\n{}\nend;\n"
NUMBERED = "((1:0.1,2:0.2):0.3,3:0.4);"
TREES = {
    "RAxML": "((a_x:0.1,b:0.2):0.3[100],c:0.4):0.0;",
    "quicktree": "(\n(\na_x:0.1,\nb:0.2)\n:0.3,\nc:0.4);\n",
    "NHX": "((a_x:0.1[&&NHX:S=x:B=9],b:0.2):0.3[&&NHX:D=N],c:0.4);",
    "a quoted space": "\ufeff(('a x':0.1,b:0.2):0.3,c:0.4);",
    "Cactus": "# genomes\n((a_x:0.1,b:0.2):0.3,c:0.4);\n\n*a_x /d/a.fa\n# x\nb b(1).fa\nc c.fa\n",
    "PHAST": "ALPHABET: A C G T\nORDER: 0\nTREE: ((a_x:0.1,b:0.2):0.3,c:0.4);\n",
    "ape": NEXUS.format(f"TRANSLATE\n1\ta x,\n2\tb,\n3\tc\n;\nTREE * UNTITLED = [&U] {NUMBERED}"),
    "MrBayes": NEXUS.format(
        "translate 1 a_x, 2 b, 3 c;\n" + f"[Note]\ntree con_50_majrule = {NUMBERED}\n" * 2
    ),
    "FigTree": NEXUS.format("tree t = [&R] (('a x'[&n=\"p[1]\"]:0.1,b:0.2):0.3,c:0.4);")
    + "begin figtree;\nset trees.order=false;\nend;\n",
    "one line": f"#NEXUS begin trees; translate 1 a_x, 2 b, 3 c; tree t = {NUMBERED} end;",
}


@pytest.mark.parametrize("producer", TREES)
def test_every_form_of_a_tree_reads_the_same(write, producer):
    assert format_newick(read_tree(write("t", TREES[producer]))) == "((a_x:0.1,b:0.2):0.3,c:0.4);"


@pytest.mark.parametrize(
    "text", ["(((a,b)'[pp1=0.9;pp2=0.1]':1.5,c),d);", "(((a:NaN,b:NaN)1:1.5,c:NaN):0,d:NaN);"]
)
def test_astrals_coalescent_lengths_are_not_used(write, caplog, text):
    tree = read_tree(write("t", text))
    assert tree.parents.tolist() == [2, 2, 4, 4, 6, 6, -1]
    assert not tree.lengths.any()
    assert "only its topology is used" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a:1,b:1);\n(a:1, b:2);\n", "line 2, column 1: expected the end of the file"),
        ("((a:1,b:1),c:1);", 'expected ":" and the length of the branch to "this clade"'),
        ("(a:inf,b:inf);", "the branch length inf is not usable"),
        ("('a x':1,a_x:1);", '2 leaves are named "a_x"'),
        (NEXUS.format(f"translate 1 a, 2 a, 3 c;\ntree t = {NUMBERED}"), '2 leaves are named "a"'),
    ],
)
def test_doubtful_trees_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_tree(write("t", text))


COUNTS = np.array([[17, 1, 1, 1], [14, 2, 3, 1], [1, 2, 16, 1], [9, 1, 2, 8], [2, 12, 3, 3]])


def rows(matrix, labels=None):
    labels = labels or [""] * len(matrix)
    labelled = zip(labels, matrix, strict=False)
    return "".join("\t".join([label, *map(str, row)]) + "\n" for label, row in labelled)


def frequencies(counts):
    return counts / counts.sum(axis=1, keepdims=True)


MATRICES = {
    "JASPAR's pfm": lambda m: rows(m.T),
    "JASPAR's pfm with a header": lambda m: ">m.1\n" + rows(m.T),
    "rows in another order": lambda m: rows(m.T[[0, 3, 2, 1]], "ATGC"),
    "RSAT": lambda m: "; MATRIX 1/1 : m.1\n;\n" + rows(m.T, ["a |", "c |", "g |", "t |"]) + "//\n",
    "HOCOMOCO's pcm": lambda m: ">m.1\n" + rows(m),
    "HOCOMOCO's pfm": lambda m: ">m.1\n" + rows(frequencies(m)),
    "HOCOMOCO's pwm": lambda m: ">m.1\n" + rows(np.log(4 * frequencies(m))),
    "log-odds in bits": lambda m: ">m.1\n" + rows(np.log2(4 * frequencies(m)).T),
    "columns in another order": lambda m: "T G C A\n" + rows(m[:, ::-1]),
    "HOMER": lambda m: ">AAGW\tm.1\t5.5\t-20.1\t0\tT:9.0(5%)\n" + rows(frequencies(m)),
    "CIS-BP": lambda m: "Pos\tA\tC\tG\tU\n" + rows(m, "12345"),
    "TRANSFAC": lambda m: "VV 1\n//\nAC m.1\nXX\nPO a c g t\n" + rows(m, "12345") + "XX\n//\n",
    "MEME's report": lambda m: (
        "MOTIF m.1\twidth = 5 sites = 20\nBL   MOTIF m.1 width=5\nlog-odds matrix: alength= 4\n"
        f"{rows(-m)}----\nletter-probability matrix: w= {len(m)}\n{rows(frequencies(m))}----\n"
    ),
}


@pytest.mark.parametrize("width", [4, 5])
@pytest.mark.parametrize("producer", MATRICES)
def test_every_form_of_a_matrix_reads_the_same(write, caplog, producer, width):
    motifs = read_motifs(write("m.1.pfm", MATRICES[producer](COUNTS[:width])))
    assert list(motifs) == ["m.1"]
    assert frequencies(motifs["m.1"]) == pytest.approx(frequencies(COUNTS[:width]))
    assert not caplog.records


def test_a_square_matrix_lies_as_its_neighbours_do_or_is_refused(write):
    square = np.roll(np.eye(4), 1, axis=1)
    for turn in (np.array, np.transpose):
        motifs = read_motifs(write("m", f">a\n{rows(turn(square))}>b\n{rows(turn(COUNTS))}"))
        assert np.array_equal(motifs["a"], square)
    with pytest.raises(InputError, match="either could be the bases"):
        read_motifs(write("m", f">a\n{rows(square)}"))


def test_scores_of_an_unknown_scale_are_refused(write):
    with pytest.raises(InputError, match='line 1: the matrix "a" has negative numbers'):
        read_motifs(write("m", f">a\n{rows(COUNTS - 5)}"))


def test_a_databases_odd_matrices_are_counted(write, caplog):
    entries = [
        ("empty", []),
        ("a", COUNTS),
        ("a", COUNTS),
        ("a", COUNTS[::-1]),
        ("a_2", COUNTS + 1),
        ("gap", COUNTS * [[1], [1], [0], [1], [1]]),
        ("wide", np.tile(COUNTS, (13, 1))),
    ]
    motifs = read_motifs(write("m", (f">{name}\n{rows(counts)}" for name, counts in entries)))
    assert {name: counts[0, 0] for name, counts in motifs.items()} == {"a": 17, "a_3": 2, "a_2": 18}
    (warning,) = caplog.messages
    for words in ("2 matrices are empty", "1 matrices are exact", "1 matrices repeat", "over 64"):
        assert words in warning


@pytest.mark.parametrize(
    "text",
    [
        "Motif\tM1\nPos\tA\tC\tG\tT\n\nMotif\tM2\nPos\tA\tC\tG\tT\n",
        "AC M1\nID x\n//\nAC M2\nP0 A C G T\n",
    ],
)
def test_an_entry_without_a_matrix_is_counted_and_lends_no_name(write, caplog, text):
    assert list(read_motifs(write("m", text + rows(COUNTS, "12345")))) == ["M2"]
    assert "1 matrices are empty" in caplog.text


def test_strings_with_digits_are_no_matrices(write):
    assert read_motifs(write("m", ">a\nCGN{2}CG\n>b\nTGAC\n")) == {"a": "CGNNCG", "b": "TGAC"}
    assert read_motifs(write("m", "Pos TGAC\nPO CACG\n")) == {"Pos": "TGAC", "PO": "CACG"}
