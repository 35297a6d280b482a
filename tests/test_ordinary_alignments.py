"""Alignments and genomes as their producers write them, and those that do not belong together."""

import re
import struct

import pandas as pd
import pytest
from twins.alignment import stored_regions

from clustersel import InputError, ingest, run_selection
from clustersel.formats.genome import read_chromosomes
from clustersel.sequence.bases import REPEAT, decode

TREE = "((a:0.04,b:0.02):0.01,c:0.02);"


@pytest.fixture
def store(write, tmp_path):
    def make(files, tree=TREE, **options):
        paths = [write(name, text) for name, text in files.items()]
        output = tmp_path / f"store{len(list(tmp_path.glob('store*')))}"
        return ingest(paths, tree=write("tree.nwk", tree), output=output, **options)

    return make


def texts(store):
    return [{x: "".join(row) for x, row in region.items()} for region in stored_regions(store)]


def block(start, text, size=5000, skipped=0):
    places = {"a": start, "b": start + skipped}
    return "a\n" + "".join(f"s {x} {at} {len(text)} + {size} {text}\n" for x, at in places.items())


def test_rows_without_a_chromosome_keep_their_coordinates(store, write):
    blocks = (
        block(0, "TTG") + block(3, "GGC") + block(6, "AT", skipped=9) + block(8, "GGC", skipped=9)
    )
    whole = {"a": "TTGGGCATGGC", "b": "TTGGGC^ATGGC"}
    assert texts(store({"x.maf": blocks})) == [whole]
    others = {"x.maf": blocks + block(0, "CC", size=70), "y.maf": block(0, "AA")}
    assert [region["a"] for region in texts(store(others))] == [whole["a"], "CC", "AA"]
    assert texts(store({"x.maf": blocks}, regions=write("r", "a 2 5\n")))[0]["a"] == "GGG"
    with pytest.raises(InputError, match=r"x.maf line 2.*cannot be placed"):
        store({"x.maf": blocks}, regions=write("r", "chr1 2 5\n"))
    with pytest.raises(InputError, match=r"different bases.*species.chromosome"):
        store({"x.maf": blocks + block(0, "CC")})


FASTA = {
    "Clustal Omega": ">a\nACG-T\nTA\n>b\n--GATTA\n>c\nAC--TT-\n",
    "MAFFT": ">a some gene\nacg-tta\n>_R_b\n--gatta\n>c\nac--tt-\n",
    "PRANK": ">a_some_gene\nACG-TTA\n>#1#\nACGATTA\n>c_x\nAC--TT-\n>b_y\n--GATTA\n",
    "Galaxy": ">a.chr1(+):5-11\nACG-TTA\n>b\n--GATTA\n>c\nAC--TT-\n",
    "genes first": ">YAL1|a\nACG-TTA\n>g7|b\n--GATTA\n>g9|c\nAC--TT-\n",
}


@pytest.mark.parametrize("program", FASTA)
def test_aligned_fasta(store, program):
    made = store({"gene1.aln.fa": FASTA[program]})
    assert texts(made) == [{"a": "ACGTTA", "b": "..G^TTA", "c": "AC-TT."}]
    assert made["locus"].values.tolist() == ["gene1"]
    assert not (made["bases"].values & REPEAT).any()


def test_a_fasta_for_each_gene(store, caplog):
    files = {
        "g1.fa": ">a\nACgt\n>b\nACGA\n",
        "g2.fa": ">c\nGG\n>a\nGC\n",
        "g3.fa": ">b\nT\n>c\nT\n",
    }
    with pytest.raises(InputError, match=r'g2.fa and the files before.*"a", "c".*--reference'):
        store(files)
    made = store(files, reference="a")
    assert texts(made) == [
        {"a": "ACGT", "b": "ACGA", "c": "...."},
        {"a": "GC", "b": "..", "c": "GG"},
    ]
    assert (made["bases"].values[0] & REPEAT > 0).tolist() == [0, 0, 1, 1, 0, 0]
    assert '1 files have no bases of the reference, and are left out: "g3.fa"' in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\n>b\nACG\n", 'line 3: "b" has 3 columns.*Align the sequences'),
        (">a_1\nAC\n>b\nAC\n>a_2\nGG\n", 'line 5: "a_2" is a second sequence of "a"'),
        (">a\nAC\n>fox\nAC\n", 'line 3, row "fox": species "fox" is not in'),
    ],
)
def test_a_fasta_that_is_no_alignment_of_one_gene(store, text, message):
    with pytest.raises(InputError, match=f"g.fa {message}"):
        store({"g.fa": text})


def as_last_writes(text):
    """Rows are named after their sequences alone, and lines of probabilities follow them."""
    text = re.sub(r"(?m)^s \w+\.", "s chr", text).replace("\n\n", "\np   %*/48\nc 102 1.27\n\n")
    return "# LAST version 1447\n#\n" + text.replace("a\n", "a score=346 mismap=1e-09\n")


def test_pairwise_files_make_the_store_of_the_whole_alignment(store, trio):
    tree, read = "((man:1,chimp:1):1,ape:2);", lambda name: (trio.folder / name).read_text()
    whole = store({"all.maf": read("all.maf")}, tree)
    last = {f"man-{x}.maf": as_last_writes(read(f"{x}.maf")) for x in ("ape", "chimp")}
    with pytest.raises(InputError, match=r"names no species.*--reference"):
        store(last, tree)
    for files in (last, {f"{x}.axt": read(f"{x}.axt") for x in ("ape", "chimp")}):
        assert store(files, tree, reference="man")["bases"].equals(whole["bases"])


@pytest.fixture
def select(trio, write, tmp_path):
    def run(**options):
        output = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        given = trio.options(peaks=trio.folder / "focal.bed", motif=write("m", "TGACGCAA"))
        return run_selection(**given | options, output=output, report=False)

    return run


def test_selection_takes_last_and_aliases(select, trio, write):
    def renamed(name, old, new):
        return write(name, re.sub(old, new, (trio.folder / name).read_text()))

    expected = select()["p"]
    last = [
        write(f"{i}.maf", as_last_writes((trio.folder / f"{x}.maf").read_text()))
        for i, x in enumerate(("chimp", "ape"))
    ]
    assert select(alignment=last)["p"].equals(expected)
    aliases = write("aliases", "chr1\tNC_1.1\tCM1\nchr2\tNC_2.1\tCM2\n")
    genome = renamed("man.fa", r">chr(\d)", r">NC_\1.1")
    with pytest.raises(InputError, match="--chrom-aliases"):
        select(genome=genome)
    maf = renamed("all.maf", r"man\.", "man.CM")
    assert select(genome=genome, alignment=maf, chrom_aliases=aliases)["p"].equals(expected)
    genomes = {"sister_genome": trio.folder / "chimp.fa", "outgroup_genome": trio.folder / "ape.fa"}
    expected = select(alignment=[trio.folder / f"{x}.chain" for x in ("chimp", "ape")], **genomes)
    chains = [renamed(f"{x}.chain", "chain 99 chr", "chain 99 CM") for x in ("chimp", "ape")]
    found = select(genome=genome, chrom_aliases=aliases, alignment=chains, **genomes)
    assert found["p"].equals(expected["p"])


def test_places_beyond_a_chromosome_show_another_assembly(select, trio, write):
    shifted = trio.write_bed("shifted.bed", [(c, a + 4000, b + 4000) for c, a, b in trio.peaks])
    with pytest.raises(InputError, match=r"shifted.bed has 14 places beyond the ends.*man.fa"):
        select(peaks=shifted)
    others = {"sister_peaks": shifted, "outgroup_peaks": trio.folder / "focal.bed"}
    with pytest.raises(InputError, match=r"shifted.bed has 14 places beyond.*chimp.chain"):
        select(**others, sister_chain=trio.folder / "chimp.chain")


def test_genes_of_another_assembly_are_refused(data, write, tmp_path):
    genes = pd.read_table(data / "yeast/genes.bed", header=None)
    genes[[1, 2]] += 20_000
    with pytest.raises(InputError, match=r"g.bed has \d+ places beyond the ends.*6way.maf.gz"):
        ingest(
            data / "yeast/sacCer3.6way.maf.gz",
            tree=data / "yeast/species.nwk",
            genes=write("g.bed", genes.to_csv(header=False, index=False)),
            upstream=50,
            output=tmp_path / "store",
        )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [0, 1])
def test_2bit_of_either_version_and_byte_order(write, version, order):
    head = struct.pack(f"{order}4I", 0x1A412743, version, 1, 0) + b"\x01x"
    head += struct.pack(order + "IQ"[version], len(head) + (4 << version))
    content = head + struct.pack(f"{order}8I", 6, 1, 1, 2, 1, 2, 3, 0) + bytes([0b00011011, 0xE0])
    ((name, bases),) = read_chromosomes(write("g.2bit", content))
    assert (name, decode(bases), (bases & REPEAT > 0).tolist()) == (
        "x",
        "TNNGGA",
        [0, 0, 1, 1, 1, 0],
    )
    for size in range(len(content)):
        with pytest.raises(InputError, match=r"g\.2bit is not a whole 2bit file"):
            list(read_chromosomes(write("g.2bit", content[:size])))


def test_a_genome_with_two_mitochondria(write, caplog):
    found = dict(read_chromosomes(write("g.fa", ">chrM\nAC\n>chr1\nT\n>chrMT\nGGG\n")))
    assert {name: decode(bases) for name, bases in found.items()} == {"chrM": "AC", "chr1": "T"}
    assert '"chrM" is used, and "chrMT" is passed over' in caplog.text
