"""However an alignment is divided among tasks, spools, tiles and chunks, the result is the same."""

import gzip
import random
from itertools import pairwise

import numpy as np
import pytest
from Bio import bgzf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from shrunk import shrink
from test_formats import MAF

import clustersel
from clustersel import InputError, ingest, run_retention
from clustersel.alignment import chunks, parse_blocks, spools
from clustersel.alignment.stored import open_alignment, sample_windows
from clustersel.formats import maf
from clustersel.formats.byte_ranges import ByteRange
from clustersel.retention.calibrated import partitions, repeat_share
from clustersel.retention.catalogue import Kmers
from clustersel.store.arrays import Store

TREE = "((a:0.04,b:0.02):0.01,c:0.02);"


def write_bgzf(path, content, block=5000):
    with bgzf.BgzfWriter(path, "wb") as file:
        for start in range(0, len(content), block):
            file.write(content[start : start + block])
            file.flush()
    return path


def rows_of(batches, first_line=1):
    return [
        (line + first_line - 1, source)
        for batch in batches
        for line, source in zip(
            batch.rows["line"], batch.sources(np.arange(len(batch.rows))), strict=True
        )
    ]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.sets(st.floats(0.001, 0.999), max_size=12))
def test_ranges_share_out_the_blocks_and_know_their_lines(write, packed, line_end, cuts):
    path = write("x.maf", content := (MAF * 6).replace("\n", line_end).encode("utf-8-sig"))
    path = write_bgzf(path, content, 37) if packed else path
    edges = sorted({int(share * path.stat().st_size) for share in {0, 1, *cuts}})
    found = [
        row
        for span in map(ByteRange._make, pairwise(edges))
        for row in rows_of(maf.read_maf_range(path, span, 1, 50), maf.first_line_of(path, span))
    ]
    assert found == rows_of(maf.read_maf(path))


def genomic_blocks(count=3000):
    """Short blocks on two chromosomes, which abut, overlap or stand apart, on either strand."""
    rng, size = random.Random(0), 20 * count
    genomes = {chrom: "".join(rng.choices("ACGT", k=size + 99)) for chrom in "12"}
    for number in range(count):
        chrom, length = "12"[2 * number // count], rng.choice([10, 20, 20, 20, 35])
        rows = []
        for name in "abc":
            text, start = genomes[chrom][20 * number :][:length], 20 * number
            text = "".join(
                rng.choice("ACGT") if name != "a" and rng.random() < 0.04 else x for x in text
            )
            if minus := number % 7 == 0:
                text, start = (
                    text[::-1].translate(str.maketrans("ACGT", "TGCA")),
                    size + 99 - start - length,
                )
            start += (name == "b") * (number % 5 == 0)
            rows.append(f"s {name}.{chrom} {start} {length} {'+-'[minus]} {size + 99} {text}\n")
        yield f"a\n{''.join(rows)}\n"


@pytest.fixture
def store(write, tmp_path):
    def make(files, **options):
        output = tmp_path / f"store{len(list(tmp_path.glob('store*')))}"
        return ingest(files, tree=write("t", TREE), output=output, **options).load()

    return make


@pytest.mark.parametrize("regions", [False, True])
@pytest.mark.parametrize("shuffled", [False, True])
def test_every_division_gives_the_same_store(
    store, write, tmp_path, monkeypatch, shuffled, regions
):
    blocks = list(genomic_blocks())
    if shuffled:
        blocks[1:] = random.Random(1).sample(blocks[1:], len(blocks) - 1)
    text = "".join(blocks).encode()
    loci = (
        f"{1 + at // 30_000} {at} {at + 700} x{at} 0 {'+-'[at % 3 == 0]}\n"
        for at in range(0, 59_000, 500)
    )
    options = {"regions": write("r.bed", loci)} if regions else {}
    whole = store(write("x.maf", text), **options)
    assert whole.sizes["region"] > (40 if regions else 500)
    shrink(monkeypatch.setattr)
    forms = {
        "ranges": write("x.maf", text),
        "bgzip": write_bgzf(tmp_path / "x.maf.bgz", text),
        "gzip": write("x.maf.gz", gzip.compress(text)),
        "batches": [write(f"{i}.maf", blocks[i : i + 10]) for i in range(0, len(blocks), 10)],
    }
    for number, (form, files) in enumerate(forms.items(), 1):
        assert store(files, **options).equals(whole), form
        tasks = {
            own.name: own.partitions
            for own in clustersel.status(tmp_path / f"store{number}").stages
        }
        assert (tasks["parse"] > 1, tasks["parse"] <= 64) == (form != "gzip", True)
        assert min(tasks["layout"], tasks["stitch"]) > 1


def test_a_fault_in_a_range_is_named_by_its_line_in_the_file(store, write, monkeypatch):
    shrink(monkeypatch.setattr)
    blocks = list(genomic_blocks())
    wrong = blocks[2500].replace(" + ", " ? ")
    clash = blocks[2500].replace("A", "C").replace("G", "T")
    for block, message in ((wrong, "the strand must be"), (clash, "different bases")):
        with pytest.raises(InputError, match=f"x.maf line {5 * 3000 + 2}\\b.*{message}"):
            store(write("x.maf", [*blocks, block]))


def test_a_gzip_stream_resumes_from_its_last_spool(store, write, tmp_path, monkeypatch):
    path = write("x.maf.gz", gzip.compress("".join(genomic_blocks()).encode()))
    whole, cut = store(path), []

    def cut_and_stop(blocks, *others, cut_blocks=parse_blocks.cut_blocks):
        cut.append(len(blocks.anchors))
        if len(cut) == 15:
            raise OSError(28, "No space left on device")
        return cut_blocks(blocks, *others)

    monkeypatch.setattr(spools, "MOST_PIECES", 300)
    monkeypatch.setattr(maf.read_maf, "__defaults__", (20_000, None))
    monkeypatch.setattr(parse_blocks, "cut_blocks", cut_and_stop)
    with pytest.raises(clustersel.ClusterselError, match="is full"):
        store(path, workers=1)
    assert clustersel.resume(tmp_path / "store1", workers=1).equals(whole)
    assert sum(cut[:15]) > 1500
    assert sum(cut) < 3000 + 600


def test_parts_and_merges_leave_the_totals_as_they_are(simulated, tmp_path, monkeypatch):
    def scan(name):
        options = {"tree": simulated / "tree.nwk", "k": 6, "assemble": False, "report": False}
        found = run_retention(
            simulated / "promoters.maf", output=tmp_path / name, clades="all", **options
        )
        return found[["occurrences", "losses", "gains", "s", "clade_s"]].load()

    whole = scan("whole")
    shrink(monkeypatch.setattr)
    monkeypatch.setattr(partitions, "_PASS_BYTES", 1)
    monkeypatch.setattr(chunks, "_FEW_SPECIES", 64)  # the rates lose a context at each shard's edge
    divided = scan("divided")
    assert "merge" in {stage.name for stage in clustersel.status(tmp_path / "divided").stages}
    assert divided[["occurrences", "losses", "gains"]].equals(
        whole[["occurrences", "losses", "gains"]]
    )
    for name in ("s", "clade_s"):
        assert divided[name].values == pytest.approx(whole[name].values, rel=1e-5, nan_ok=True)


def test_the_regions_around_any_positions_are_found(store, write, tmp_path, monkeypatch):
    shrink(monkeypatch.setattr)
    made = store(write("x.maf", genomic_blocks()))
    edges, alignment = (
        np.append(made["region_offset"], made.sizes["position"]),
        open_alignment(Store(tmp_path / "store0")),
    )
    starts = [0, *edges[[63, 64, 65, 128, -2]], *range(1, edges[-1], 4001)]
    for start, stop in ((start, start + width) for start in starts for width in (1, 20, 9000)):
        holds = np.flatnonzero((edges[:-1] < stop) & (edges[1:] > start))
        assert (
            alignment.region_edges(start, stop).tolist() == edges[holds[0] : holds[-1] + 2].tolist()
        )


def test_repeats_are_sampled_to_the_end_of_a_genome(store, write, tmp_path, monkeypatch):
    assert sample_windows(1000, 400, 200, 4) == [slice(x, x + 50) for x in (0, 316, 633, 950)]
    rng = random.Random(0)
    repeat = "".join(rng.choices("ACGT", k=150))
    text = "".join(rng.choices("ACGT", k=150_000)) + repeat * 300
    store(write("x.maf", ["a\n", *(f"s {x}.1 0 {len(text)} + {len(text)} {text}\n" for x in "ab")]))
    monkeypatch.setattr(repeat_share, "SAMPLED_POSITIONS", 64_000)
    shares = repeat_share.copy_shares(open_alignment(Store(tmp_path / "store0")), Kmers(8))
    assert shares[int(repeat[60:68].translate(str.maketrans("ACGT", "0123")), 4)] > 0.9
