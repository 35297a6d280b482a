"""Motif discovery: its kernels against twins, planted motifs, and the yeast genome."""

import gzip
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planting import Evolved, Planted, most_in_common

from clustersel import InputError, occurrences, run_retention, validate
from clustersel.formats.motifs import read_motifs
from clustersel.formats.newick import format_newick
from clustersel.retention.discovery import sample, seeds
from clustersel.retention.discovery.track import read_track
from clustersel.scorers.motif_names import name_motifs
from clustersel.sequence.bases import decode
from clustersel.sequence.kmers import kmer_names
from clustersel.sequence.patterns import masks_of
from clustersel.simulate.promoters import random_tree
from clustersel.store.frames import Frames, write_frames


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("track") / "track"
    bases = rng.choice(5, 1500, p=[0.4, 0.19, 0.19, 0.2, 0.02]).astype(np.uint8)
    arrays = {"changes": rng.poisson(2, 1500).astype(np.uint8), "expected": rng.uniform(1, 3, 1500)}
    write_frames(path, {"bases": bases, **arrays})
    return path


def test_each_triplet_of_a_track_saves_nothing(track):
    bases, evidence = read_track(track)
    text, saved = decode(bases), pd.Series(evidence[1:-1, 0])
    sums = saved.groupby([text[i : i + 3] for i in range(len(saved))]).sum()
    assert sums.abs().max() < 0.1 * np.abs(evidence[:, 0]).sum() / len(sums)


@pytest.mark.parametrize("shape", [(3, 0), (3, 11), (4, 2)])
def test_spaced_words_are_summed_window_by_window(track, tmp_path, shape):
    (run, gap), (bases, evidence) = shape, read_track(track)
    asked, expected = np.r_[:run, run + gap : 2 * run + gap], {}
    for start in range(len(bases) - asked[-1]):
        if "N" not in (word := decode(bases[start + asked])):
            expected[word] = expected.get(word, 0) + evidence[start + asked].sum(axis=0)
    seeds.sum_spaced_words(tmp_path / "sums", [track], [shape])
    sums = Frames(tmp_path / "sums")[str(shape)]
    words = kmer_names(np.arange(len(sums)), 2 * run)
    assert sums == pytest.approx(np.array([expected.get(word, (0, 0)) for word in words]), abs=1e-4)


@given(st.text("AACTRWB", min_size=3, max_size=5), st.integers(0, 30), st.booleans())
def test_a_tally_equals_comparing_every_window(track, letters, gap, both_strands):
    held, masks = (
        sample.Sample([track], both_strands),
        masks_of(f"N{letters[0]}{'N' * gap}{letters[1:]}N"),
    )
    (bases, evidence), weights, width = held.track, sample.WEIGHTS[masks], len(masks)
    windows = []
    for start in range(len(bases) - width):
        own, terms = bases[start : start + width], evidence[start : start + width]
        for row, values in [(own, terms), (np.where(own < 4, 3 - own, 4)[::-1], terms[::-1])][
            : 1 + both_strands
        ]:
            if len(missed := np.flatnonzero((masks != 15) & (masks >> row & 1 == 0))) < 2:
                windows.append((start, row, values, missed))
    expected, copies = (
        np.zeros((width, 4, 2, 2)),
        np.array([w[0] for w in windows if not len(w[3])]),
    )
    for start, row, values, missed in windows:
        vote = 1 if len(missed) else 1 / np.sum(np.abs(copies - start) < width - 2)
        for i in (i for i in (missed if len(missed) else range(width)) if row[i] < 4):
            expected[i, row[i]] += vote * np.array(
                [weights @ values - weights[i] * values[i], values[i]]
            )
    assert held.tally(masks) == pytest.approx(expected, abs=1e-3)
    held.erase([masks])
    assert not held.tally(masks, with_neighbours=False).any()


SPACED = ["CGGNNNCCG", "TCATNNNNNNACG", "CTGNNNNNNNNNNNCAA"]
RELATIVES = ["TGACGTCA", "TTACGTAA"]
OTHER_LENGTHS = ["GATAC", "GCTTAGGACCTATCAGTC"]


@pytest.mark.parametrize(("k", "both_strands"), [(6, True), (10, False)])
def test_planted_motifs_come_back_once_with_their_gaps(write, tmp_path, k, both_strands):
    tree, words = random_tree(12, 0.2), [*SPACED, *RELATIVES, *OTHER_LENGTHS]
    planted = [Planted(word, 5.0, 0.9 if len(word) == 5 else 0.2) for word in words]
    maf = write("a.maf", Evolved(tree, 1500, 700, planted, seed=k).maf())
    known = write("known.txt", (f"{word.lower()} {word}\n" for word in words))
    options = {"tree": write("t.nwk", format_newick(tree)), "k": k, "both_strands": both_strands}
    run_retention(maf, output=tmp_path / "run", motif_db=known, report=False, **options)
    found = pd.read_table(tmp_path / "run/assembled.tsv").query("q < 0.05")
    print(found["motif"].tolist())

    # Copies of the longest that have changed twice in the reference may yield a piece of it again.
    found = found[~(found.duplicated("known_motif") & (found["known_motif"].str.len() == 18))]
    assert sorted(found["known_motif"].str.upper()) == sorted(words)
    for motif, word in zip(found["motif"], found["known_motif"].str.upper(), strict=True):
        assert most_in_common(motif, word) >= 0.8 * len(word.replace("N", ""))
        if word in SPACED:
            assert re.findall("N+", motif) == re.findall("N+", word)
    assert found["known_p"].max() < 0.05


def test_a_match_to_a_known_motif_has_a_valid_p(data):
    rng = np.random.default_rng(0)
    unrelated = [rng.dirichlet([0.1] * 4, rng.integers(6, 13)) for _ in range(100)]
    known = read_motifs(data / "motifs/JASPAR2024_CORE_fungi.jaspar.gz")
    p = np.array([row["known_p"] for row in name_motifs(unrelated, known, 0)])
    assert np.mean(p <= 0.05) < 0.1
    assert 0.4 < p.mean() < 0.6


def scan_yeast(data, maf, folder, **options):
    inputs = {"tree": data / "yeast/species.nwk", "regions": data / "yeast/intergenic.bed"}
    run_retention(maf, output=folder, k=8, both_strands=True, report=False, **inputs, **options)
    return pd.read_table(folder / "assembled.tsv")


def test_the_known_motifs_of_yeast_are_found(data, write, tmp_path):
    """A motif counts for its nearest known factor, if they are alike and chance seldom comes so
    near."""
    maf, genes = data / "yeast/sacCer3.6way.maf.gz", data / "yeast/genes.bed"
    jaspar = data / "motifs/JASPAR2024_CORE_fungi.jaspar.gz"
    assembled = scan_yeast(data, maf, tmp_path / "run", annotation=genes, motif_db=jaspar)
    held, matrices = (
        assembled.query("q < 0.05")["motif"],
        read_motifs(tmp_path / "run/assembled.meme"),
    )
    known = read_motifs(jaspar)
    known |= read_motifs(data / "motifs/macisaac_yeast.v1.meme.gz")
    named = pd.DataFrame(name_motifs([matrices[motif] for motif in held], known, 0), held)
    matches = named.query("similarity >= 0.8 and known_p <= 0.1")["known_motif"]
    factors = {
        re.split("[ :]", name.upper())[name.startswith("MA") and " " in name] for name in matches
    }
    print(named.index.tolist(), len(assembled), len(held), len(factors), sorted(factors))
    assert len(assembled) <= 80
    assert len(factors) >= 28
    assert {"ABF1", "RPN4", "MBP1"} <= factors

    run = tmp_path / "run"
    assert set(occurrences(run, "reb1")["motif"]) == {"CGGGTAA"}
    with pytest.raises(InputError, match=r'^RGTGGCAAA is nearest to "RPN4", but no nearer than'):
        occurrences(run, "RPN4")

    # Rpn4 drives the genes of the proteasome.
    proteasome = (
        "YER012W YPR103W YER094C YOL038W YMR314W YOR362C YBL041W YJL001W YFR050C YOR157C YKL145W"
    )
    others = " ".join(pd.read_table(genes, header=None)[3])
    gene_sets = write("sets.gmt", f"proteasome x {proteasome}\nall x {others}\n".replace(" ", "\t"))
    best = validate(tmp_path / "run", gene_sets=gene_sets, top=5)["target_gene_sets"].iloc[0]
    assert (best["gene_set"], matches[best["motif"]][-4:]) == ("proteasome", "RPN4")
    assert best["q"] < 1e-9


def test_yeast_with_shuffled_columns_has_no_motif(data, tmp_path):
    """The reference's columns are shuffled within each region, and its gaps stay in place."""
    rng, blocks = np.random.default_rng(0), []
    for block in gzip.decompress((data / "yeast/sacCer3.6way.maf.gz").read_bytes()).split(b"\na")[
        1:
    ]:
        heads, texts = zip(
            *(x.rsplit(None, 1) for x in block.split(b"\n") if x[:1] == b"s"), strict=True
        )
        rows = np.array([np.frombuffer(text, np.uint8) for text in texts])
        chrom, start = heads[0].split()[1].partition(b".")[2].decode(), int(heads[0].split()[2])
        columns = np.flatnonzero(rows[0] != ord("-"))
        regions = edges_of(data, chrom).searchsorted(start + np.arange(len(columns)), "right")
        rows[:, columns] = rows[:, columns[np.argsort(regions + rng.random(len(columns)))]]
        blocks += [
            b"a\n",
            *(b"%s %s\n" % (x, y.tobytes()) for x, y in zip(heads, rows, strict=True)),
        ]
    (tmp_path / "shuffled.maf").write_bytes(b"".join(blocks))
    assembled = scan_yeast(data, tmp_path / "shuffled.maf", tmp_path / "run")
    print(assembled)
    assert np.sum(assembled["q"] < 0.05) == 0


@cache
def edges_of(data, chrom):
    regions = pd.read_table(data / "yeast/intergenic.bed", header=None)
    return np.sort(regions[regions[0] == chrom][[1, 2]].to_numpy().ravel())
