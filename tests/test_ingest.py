import gzip
import re

import numpy as np
import pytest
import xarray as xr
from shrunk import shrink
from twins.alignment import reverse_complement, stored_regions, upstream_regions

from clustersel import InputError, ingest
from clustersel.alignment import pieces
from clustersel.alignment.overlaps import place_windows
from clustersel.sequence.sequences import Sequences

TREE = "((ref:0.1,cat:0.1):0.1,(dog:0.1,eel:0.3):0.1);"
UPSTREAM = """a
r txupstream 6 gene1
s ref.chr1 10 6 + 100 AC--GTac
s cat 0 7 + 7 ACT-G-NR
s dog 0 0 + 0 ........

"""


@pytest.fixture
def store(write, tmp_path):
    def make(*texts, tree=TREE, **options):
        files = [write(f"{i}.maf", text) for i, text in enumerate(texts)]
        output = tmp_path / f"store{len(list(tmp_path.glob('store*')))}"
        return ingest(files, tree=write("tree.nwk", tree), output=output, **options)

    return make


def texts(store):
    return [
        {species: "".join(cells) for species, cells in region.items()}
        for region in stored_regions(store)
    ]


def in_any_order(regions):
    return sorted(sorted(region.items()) for region in regions)


def mammals(data):
    maf = data / "mammals/hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz"
    return maf, data / "mammals/18mammals.phyloFit.nh"


def test_rows_are_projected_on_the_reference(store, tmp_path):
    made = store(UPSTREAM)
    assert texts(made) == [{"ref": "ACGTAC", "cat": "AC^G-NN", "dog": "......"}]
    assert (made["bases"].values[0] & 16 > 0).tolist() == [0, 0, 0, 0, 1, 1]
    assert made.attrs["tree"] == "((ref:0.1,cat:0.1):0.1,dog:0.2);"
    assert made["locus"].values.tolist() == ["gene1"]
    assert xr.open_zarr(tmp_path / "store0").identical(made)
    assert not list((tmp_path / "store0/checkpoints/scratch").iterdir())


def test_each_position_counts_once_on_its_strand(store):
    def block(gene, start, strand, text):
        rows = f"s ref.chr1 {start} 4 {strand} 100 {text}\ns cat 0 4 + 4 {text}\n"
        return f"a\nr txupstream 4 {gene}\n{rows}"

    made = store(
        block("late", 12, "+", "GTAA") + block("minus", 86, "-", "ACGT"),
        block("early", 10, "+", "ACGT") + block("twin", 12, "+", "GTAA"),
    )
    assert [region["cat"] for region in texts(made)] == ["ACGTAA", "ACGT"]
    assert made["region_start"].values.tolist() == [10, 10]
    assert made["region_strand"].values.tolist() == [1, -1]
    assert made["locus_offset"].to_series().to_dict() == dict(late=2, minus=6, early=0, twin=2)  # noqa: C408


def test_real_promoters_equal_bx_pythons_however_they_are_cut(data, tmp_path, monkeypatch):
    maf, tree = mammals(data)
    whole = ingest(maf, tree=tree, output=tmp_path / "whole")
    assert in_any_order(stored_regions(whole)) == in_any_order(upstream_regions(maf))
    shrink(monkeypatch.setattr)
    monkeypatch.setattr(pieces, "BATCH_CELLS", 500_000)
    assert ingest(maf, tree=tree, output=tmp_path / "cut").equals(whole)


def test_both_layouts_give_the_same_regions(data, store):
    maf, tree = mammals(data)
    text = gzip.decompress(maf.read_bytes()).decode()
    by_gene = re.sub(
        r"r txupstream 5000 (\S+)\ns \S+ +\d+ 5000 (.) \d+", r"s \1 0 5000 \2 5000", text
    )
    assert "hg18" not in by_gene
    first, second = store(text, tree=tree.read_text()), store(by_gene, tree=tree.read_text())
    assert second.attrs["reference"] == "hg18"
    assert in_any_order(texts(second)) == in_any_order(texts(first))
    assert second["locus"].equals(first["locus"])
    windows = (
        own["bases"].values[:, own["locus_offset"].values[:, None] + np.arange(5000)]
        for own in (first, second)
    )
    assert np.array_equal(*windows)


def test_windows_are_placed_by_their_overlaps_and_never_in_a_ring():
    genome = np.random.default_rng(0).integers(4, size=2000, dtype=np.uint8)
    starts = [300, 0, 300, 150, 1000, 1350]  # the last two share too little to be joined
    ring = [np.roll(genome[:400][::-1], shift) for shift in (0, -200)]
    windows = [*(genome[start : start + 400] for start in starts), *ring]
    contigs, positions = place_windows(Sequences.join([""] * 8, windows))
    assert positions[:6].tolist() == [300, 0, 300, 150, 0, 0]
    assert sorted(positions[6:]) == [0, 200]
    assert len(set(contigs[:4])) == len(set(contigs[6:])) == 1
    assert len(set(contigs)) == 4


def test_the_reference_of_the_gene_layout(data, store):
    text = (data / "multiz/hg16.humor.upstream5000.excerpt.maf").read_text()
    tree = "((hg16:0.1,panTro1:0.1):0.1,(mm3:0.1,rn3:0.1):0.2);"
    with pytest.raises(InputError, match=r'leaves "hg16", "panTro1". Choose one with --reference'):
        store(text, tree=tree)
    with pytest.raises(InputError, match="Add the reference species to the tree"):
        store(text, tree="(mm3:0.1,rn3:0.1);")
    with pytest.raises(InputError, match='row "mm3": this upstream block already has a row'):
        store(text, tree=tree, reference="mm3")
    made = store(text, tree=tree, reference="hg16")
    assert made["species"].values.tolist() == ["hg16", "mm3", "rn3"]
    assert made["locus"].values.tolist() == ["NM_006987", "NM_018289"]


def test_blocks_without_coordinates_are_not_taken_for_one_place(store):
    blocks = [f"a\ns ref 0 4 + 4 {text}\ns cat 0 4 + 4 {text}\n" for text in ("ACGT", "GGCC")]
    assert [region["ref"] for region in texts(store("".join(blocks)))] == ["ACGT", "GGCC"]


@pytest.mark.parametrize("flipped", [False, True])
def test_genomic_blocks_are_stitched_in_any_order_and_from_either_strand(store, flipped):
    def row(source, start, text, flip):
        size = len(text.replace("-", ""))
        if flip:
            return f"s {source} {100 - start - size} {size} - 100 {reverse_complement(text)}\n"
        return f"s {source} {start} {size} + 100 {text}\n"

    # Cat runs straight on; dog skips five bases; eel has an insertion at the end of a block.
    first = [
        ("ref.1", 0, "AC-G-"),
        ("cat.5", 10, "ACTG-"),
        ("dog.7", 0, "AC-G-"),
        ("eel.2", 0, "AC-GA"),
    ]
    second = [("cat.5", 14, "TT"), ("ref.chr1", 3, "TC"), ("dog.7", 8, "TC"), ("eel.2", 4, "TC")]
    text = "a\n" + "".join(row(*r, False) for r in second)
    text += "a\n" + "".join(row(*r, flipped) for r in first)
    expected = {"ref": "ACGTC", "cat": "AC^GTT", "dog": "ACG^TC", "eel": "ACG^TC"}
    assert texts(store(text, reference="ref")) == [expected]


def test_what_is_left_out_is_counted(store, caplog):
    text = (
        "a\ns Anc0.x 0 4 + 9 ACGT\ns ref.1 0 4 + 9 ACGT\n"
        "s cat.1 0 4 + 9 TTTT\ns cat.2 0 4 + 9 ACGA\n"
        "a\ns cat.1 0 4 + 9 TTTT\ns dog.1 0 4 + 9 TTTT\n"
    )
    made = store(text)
    assert texts(made) == [{"ref": "ACGT", "cat": "ACGA"}]
    assert list(made.attrs["left_out"].values()) == [1, 1, 0]
    assert "1 blocks without the reference" in caplog.text


def test_species_may_be_chosen_and_hold_dots(store):
    text = UPSTREAM.replace("cat", "GCF_1.2.scaffold").replace("dog", "stranger")
    made = store(text, tree=TREE.replace("cat", "GCF_1.2"), species=["GCF_1.2"])
    assert made["species"].values.tolist() == ["ref", "GCF_1.2"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            UPSTREAM.replace("dog", "fox"),
            {},
            r'0.maf line 5, row "fox": species "fox" is not in .*nwk',
        ),
        (UPSTREAM.replace("ref", "fox"), {}, r'0.maf line 3, row "fox.chr1": species "fox" is not'),
        (
            UPSTREAM.replace("NR", "N*"),
            {},
            r'0.maf line 4, row "cat": column 8 of the text is "\*"',
        ),
        (UPSTREAM.replace("ACT", "AC?"), {}, r'0.maf line 4, row "cat": column 3'),
        (UPSTREAM.replace("10 6", "10 7"), {}, "0.maf line 3.*the size is 7, but the row has 6"),
        (UPSTREAM.replace("10 6", "99 6"), {}, "0.maf line 3.*must not pass the source size"),
        (UPSTREAM + UPSTREAM.replace("AC--", "TC--"), {}, "0.maf line 9.*different bases"),
        (UPSTREAM.replace("dog", "cat"), {}, "0.maf line 5.*already has a row"),
        (UPSTREAM, {"species": ["cat", "fox"]}, 'tree.nwk has no species "fox"'),
        (UPSTREAM, {"species": ["cat", "eel"]}, '0.maf aligns nothing of "eel"'),
        (UPSTREAM, {"species": ["ref"]}, "two species or more"),
        (UPSTREAM, {"reference": "eel"}, '0.maf has no bases of the reference, "eel"'),
    ],
)
def test_bad_alignments_name_the_file_and_the_record(store, text, options, message):
    with pytest.raises(InputError, match=message):
        store(text, **options)
