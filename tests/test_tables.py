"""The reader under all tables, on what R, spreadsheets and the field's programs write."""

import pybigtools
import pytest

from clustersel import InputError
from clustersel.formats.bed import read_bed
from clustersel.formats.effects import read_effects
from clustersel.formats.expression import read_expression
from clustersel.formats.gene_tables import read_name_pairs
from clustersel.formats.genes import read_promoters
from clustersel.formats.weight_table import read_weights


def peaks(path):
    bed = read_bed(path)
    return list(zip(bed.loci.chroms, bed.loci.starts, bed.loci.ends, bed.signal, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        '"";"chrom";"start";"end";"score"\n"1";"1";1000;2000;2,5\n"2";"2";5;9;3\n',
        "name,chrom,start,end,score\n,1,1000,2000,2.5\nmy peak,2,5,9,3\n",
        "name,chrom,start,end,score\n,1,1000,2000,2.5\n,2,5,9,3\n",
        "name,chrom,start,end,score\nmy peak,1,1000,2000,2.5\nmy other peak,2,5,9,3\n",
        '\tchrom\tstart\tend\tscore\n\t1\t"1,000"\t2,000\t2.5\n\t2\t5\t9\t3\n',
        ",,1,1000,2000,p,2.5\n,,2,5,9,q,3\n",
        "chrom start end score\n1 1 1000 2000 2.5\n2 2 5 9 3\n",
        "chrom\tstart\tend\tscore\nchr1\t1000\t2000\t2.5\t7\nchr2\t5\t9\t3\t8\n",
        "chrom,start,end,score\n1,1000,2000,2.5\nchrom,start,end,score\n2,5,9,3\n",
        "Peaks, merged; in liver\n\n1 1000 2000 a,b 2.5\n2 5 9 c,d 3\n",
        "1\t1000\t2000\tp\t2.5\n2 5 9 q 3\n",
        "chromosome_name,start_position,end_position,score\n1,1001,2000,2.5\n2,6,9,3\n",
    ],
)
def test_one_table_in_many_layouts(write, text):
    found = [(chrom.removeprefix("chr"), *rest) for chrom, *rest in peaks(write("t", text))]
    assert found == [("1", 1000, 2000, 2.5), ("2", 5, 9, 3)]


@pytest.mark.parametrize("number", ["100,000", "100.000", "1,73E+07"])
def test_a_number_that_may_have_lost_digits_is_refused(write, number):
    with pytest.raises(InputError, match="line 1: expected a start and an end"):
        read_bed(write("t", f"chr1;5;{number}\n"))


def test_defects_that_a_run_can_do_without_are_counted(write, caplog):
    bed = read_bed(write("t", "chr1\t-20\t80\tp\t2,5\nchr1\t100\t180\tq\t3\n"))
    assert (bed.loci.starts.tolist(), bed.signal[1]) == ([0, 100], 3)
    assert "1 intervals start before base 0 and are cut there, the first on line 1" in caplog.text
    assert '1 scores are not numbers and count as missing, such as "2,5" on line 1' in caplog.text


def test_a_spreadsheets_error_is_no_comment(write):
    assert read_bed(write("t", "# peaks\n#REF!,1,5\nchr1,5,9\n")).loci.chroms[0] == "#REF!"


def test_bigbed(write, tmp_path):
    path, records = (
        tmp_path / "p.bigBed",
        [("chr1", 5, 90, "p\t9\t.\t8.5\t9\t7\t20"), ("chr2", 1, 9, "q\t3")],
    )
    pybigtools.open(str(path), "w").write({"chr1": 100, "chr2": 100}, records)
    assert peaks(path) == [("chr1", 5, 90, 8.5), ("chr2", 1, 9, 3)]
    assert read_bed(path).summits.tolist() == [25, 5]
    pybigtools.open(str(genes := tmp_path / "g.bb"), "w").write({"1": 99}, [("1", 5, 9, "g\t0\t-")])
    assert read_promoters(genes, 3).starts.tolist() == [9]
    content = path.read_bytes()
    for spoiled in (b"", b"chr1\t5\t9\n", content[:100], content[: len(content) // 2]):
        with pytest.raises(InputError, match=r"x\.bb is not a whole bigBed file"):
            read_bed(write("x.bb", spoiled))


@pytest.mark.parametrize(
    "text",
    [
        "#1.3\n2\t3\t2\t1\nid\tsymbol\tis_lm\ta\tb\tc\ndose\tna\tna\t9\t9\t9\n"
        "g\tG\t1\t1\t2.5\t3\nh\tH\t0\t4\t5\t6\n",
        "Table S1: levels in three tissues\n\ngene id,a,b,c\ng,1,2.5,3\nh,4,5,6\n",
        "Levels of every gene\ngene\ta\tb\tc\ng\t1\t2.5\t3\nh\t4\t5\t6\n",
        '"";"a";"b";"c"\n"g";1;2,5;3\n"h";4;5;6\n',
        "gene,a,b,c,length,symbol\ng,1,2.5,3,900,G\nh,4,5,6,800,H\n",
        "gene,a,b,c\ng,1,2.5,3\nx,1,2,\nh,4,5,6\n",
        "a,b,c,gene\n1,2.5,3,g\n2,#DIV/0!,n/a,x\n4,5,6,h\n",
        "gene,a,b,c\nnovel gene 1,7,8,9\ng,1,2.5,3\nh,4,5,6\n",
    ],
)
def test_expression_in_many_layouts(write, text):
    table = read_expression(write("e", text))
    assert table.loc[["g", "h"]].to_numpy().tolist() == [[1, 2.5, 3], [4, 5, 6]]
    assert not {"x", "dose"} & {*table.index}


@pytest.mark.parametrize(
    "header",
    [
        "target_id length eff_length est_counts tpm",
        "gene_id effective_length expected_count TPM FPKM",
        "Gene_ID End Coverage FPKM TPM",
    ],
    ids=["kallisto", "RSEM", "StringTie"],
)
def test_one_samples_measures_are_not_taken_for_samples(write, header):
    with pytest.raises(InputError, match="several measures of one sample"):
        read_expression(write("e", f"{header}\ng 1 2 3 4\nh 5 6 7 8\n"))


def test_headers_decide_the_columns_of_the_other_tables(write):
    biomart = write("m", "Gene stable ID,Transcript stable ID\nG1,T1\nG2,\n")
    assert read_name_pairs(biomart) == [("T1", "G1")]
    weights = write("w", "Weights of 1-mers\nweight;kmer\n1,5;A\n-2;C\n")
    assert read_weights(weights).tolist() == [1.5, -2, -2, 1.5]
    (rows,) = read_effects(
        write("e", 'Table 3\n"alt";"ref";"pos";"chr";"logFC"\n"1";"C";"A";7;"x";0,5\n')
    )
    assert [field.tolist() for field in rows] == [[3], ["x"], [6], [0], [1], [0.5]]
