"""Each scorer against scoring every variant afresh, and what is learned from examples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import sequences_of
from twins import selection as twin
from twins.alignment import reverse_complement

from clustersel import InputError
from clustersel.scorers import function
from clustersel.scorers.effect_table import EffectTable, read_worths
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.scorers.gkm.model import weights_of
from clustersel.scorers.gkm.training import Trainer, fit_svm
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.scorers.matrix import Matrix, motif_odds, sum_by_sequence, window_odds
from clustersel.scorers.matrix_learning import _count_bases, learn_matrix
from clustersel.scorers.motif_names import nearest_motif, pick_matrix
from clustersel.scorers.repeats import find_copies, shuffle_repeats
from clustersel.sequence.bases import decode
from clustersel.sequence.loci import Loci

TEXTS = st.lists(st.text("ACGTACGTACGTN", max_size=24), min_size=1, max_size=3)
WEIGHTS = np.random.default_rng(0).normal(size=4**4).astype(np.float32)
BY_NAME = twin.weight_dictionary(WEIGHTS, 4)


def random_text(rng, length):
    return "".join(rng.choice(list("ACGT"), length))


def summed(text):
    return twin.summed_weights(text, BY_NAME)


@given(TEXTS)
def test_kmer_weights_equal_rescoring(texts):
    scorer, sites = KmerWeights(WEIGHTS), sequences_of(texts)
    assert scorer.summed(sites) == pytest.approx(list(map(summed, texts)))
    assert scorer.effects(sites) == pytest.approx(twin.single_effects(texts, summed), abs=1e-6)


@given(TEXTS, st.integers(1, 9))
def test_a_matrix_equals_rescoring(texts, width):
    odds = motif_odds(np.random.default_rng(width).dirichlet([0.3] * 4, width))
    scorer, sites = Matrix(odds), sequences_of(texts)
    assert scorer.score(sites) == pytest.approx([twin.matrix_score(x, odds) for x in texts])
    expected = twin.single_effects(texts, lambda text: twin.matrix_score(text, odds))
    assert scorer.effects(sites) == pytest.approx(expected, abs=1e-6)


@given(TEXTS)
def test_a_function_equals_rescoring(texts):
    scorer = function.Function(lambda batch: list(map(summed, batch)))
    assert scorer.effects(sequences_of(texts)) == pytest.approx(twin.single_effects(texts, summed))


def test_a_function_is_called_in_batches():
    sizes = []
    scorer = function.Function(lambda batch: sizes.append(len(batch)) or np.ones((len(batch), 1)))
    scorer.effects(sequences_of(["ACGT" * 100]))
    assert sizes == [1, function.BATCH, 1200 - function.BATCH]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1.0], "not as many numbers"),
        (None, "not as many"),
        ("ab", "not as many"),
        ([1, np.nan], 'nan for "GG"'),
    ],
)
def test_a_functions_wrong_result_is_named(result, message):
    with pytest.raises(InputError, match=message):
        function.Function(lambda _: result).score(sequences_of(["AC", "GG"]))


SITES, LOCI = sequences_of(["ACG", "GT"]), Loci.of(["chr1", "chr1"], [10, 12], [13, 14])
ROWS = [
    ("chr1", at, ref, alt, at + i / 4)
    for at, ref in enumerate("ACGT", 11)
    for i, alt in enumerate("ACGT")
    if alt != ref
]


def table(rows=ROWS, line="{0}\t{1}\t{2}\t{3}\t{4}\n", header="chrom\tpos\tref\talt\teffect\n"):
    return header + "".join(line.format(*row) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(header=""),
        table().replace("\t", ",").replace("\n", "\r\n\r\n"),
        table().replace("\t", ";").lower().replace("chr1", "1"),
        table().replace("\t", "  "),
        table().replace("\t", " , "),
        table(
            line='"{0}",{4},"{3}","{2}",{1}\n', header='"Chr","my_model","Alt","Ref","Position"\n'
        ),
        table(line="{0}\t{1}\t.\t{2}\t{3}\t{4}\n", header="##x\n#CHROM\tPOS\tID\tREF\tALT\tSAD\n"),
        "# a comment\nEffects\n" + table() + "chr1\t11\tA\t-\t9\nchr2\t11\tC\tG\t1\n\t\t\t\t\n",
        table(ROWS + ROWS[:2] + [("chr1", 99, "A", "C", "NA")]),
    ],
)
def test_a_table_of_effects_as_people_save_it(write, text):
    worths = read_worths(write("e.tsv", text), SITES, LOCI)
    expected = np.array([11, 12, 13, 13, 14])[:, None] + np.arange(4) / 4
    expected[np.arange(5), SITES.bases] = 0
    assert worths == pytest.approx(expected)
    ancestor = sequences_of(["TCG"])
    assert EffectTable(SITES, worths).effects(ancestor)[0].tolist() == [0, -0.25, -0.5, -11.75]
    assert EffectTable(SITES, worths).score(ancestor).tolist() == [11.75]


def test_a_position_that_lacks_an_effect_is_left_out(write, caplog):
    worths = read_worths(write("e.tsv", table(ROWS[1:])), SITES, LOCI)
    assert np.isnan(worths).all(axis=1).tolist() == [True, False, False, False, False]
    assert "lacks a substitution at 1 of the sites' 4 positions" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            table([(c, at - 1, *rest) for c, at, *rest in ROWS]),
            "line 5: ref is C, and the site has A",
        ),
        (table([*ROWS, (*ROWS[0][:4], 5)]), "line 2: this variant is listed twice"),
        (table(ROWS[::3]), "all three substitutions at no position"),
        (table([]), "all three substitutions at no position"),
        (table().replace(".", ","), 'line 2: expected an effect.*"11,25"'),
        (table().replace("12\t", "x\t"), 'line 5: expected a position.*"x"'),
        (table(header="a\tb\tc\td\te\n"), "line 1: expected the columns chrom, pos"),
        (table() + "chr1\t11\tA\tC\t1\t2\t3\n", "line 14"),
        ("", "holds no effects"),
    ],
)
def test_a_wrong_table_of_effects_is_named(write, text, message):
    with pytest.raises(InputError, match=f"e.tsv.*{message}"):
        read_worths(write("e.tsv", text), SITES, LOCI)


def test_a_matrix_is_picked_by_name_and_named_by_likeness():
    motifs = {"MA1 CTCF": "CCACCAGGGG", "MA2 CEBPA": "TTGCGCAA", "MA3 CEBPA": "TTGCACAAT"}
    assert pick_matrix(motifs, "ctcf", "f").consensus == "CCACCAGGGG"
    assert pick_matrix(motifs, "MA3", "f").consensus == "TTGCACAAT"
    for name, message in {
        "CEBPA": "2 motifs named",
        "SP1": "no motifs named",
        None: "3 motifs;",
    }.items():
        with pytest.raises(InputError, match=f"f has {message}"):
            pick_matrix(motifs, name, "f")
    assert nearest_motif(Matrix(motif_odds("NNCCCCTGGTGG")), motifs) == (
        "MA1 CTCF",
        pytest.approx(1),
    )
    assert nearest_motif(Matrix(motif_odds("TATATATA")), motifs)[1] < 0.5


@given(TEXTS)
def test_the_bases_of_likely_matches_are_counted(texts):
    odds, sites = (
        motif_odds(np.array([[4.0, 1, 2, 3], [1, 2, 1, 1], [1, 1, 5, 2]])),
        sequences_of(texts),
    )
    windows = window_odds(sites.bases, sites.offsets, Matrix(odds).strands)
    sums, bound = sum_by_sequence(windows, sites.offsets), np.arange(len(texts)) % 2 == 0
    expected = np.zeros((2, 3, 4))
    for text, total, own in zip(texts, sums, bound, strict=True):
        for strand in (text, reverse_complement(text)):
            for word in (strand[i : i + 3] for i in range(len(text) - 2)):
                if "N" not in word:
                    cells = np.arange(3), ["ACGT".index(base) for base in word]
                    expected[int(own)][cells] += 2 * odds[cells].prod() / total
    found = _count_bases(
        sites.bases, sites.offsets, windows, sums, np.full(len(sums), 2.0), bound, 3
    )
    assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("consensus", ["TGACGCAA", "GGTCANNNTGACC", "TGGCCACCAGGGGGCGCTA"])
def test_a_planted_matrix_is_learned_despite_poly_a(consensus):
    rng, truth = np.random.default_rng(0), Matrix(motif_odds(consensus) + 0.2)
    texts = [random_text(rng, 100) + "A" * 15 * (i % 2) + random_text(rng, 50) for i in range(2000)]
    for i in range(700):
        texts[i] = (
            texts[i][:40]
            + "".join(rng.choice(list("ACGT"), p=p) for p in truth.shares)
            + texts[i][60:]
        )
    examples, gkm = sequences_of(texts), Kernel()
    _, rho, weights = fit_svm(examples, np.repeat([1, -1], 1000), Trainer(gkm, 1, 1))
    classes = examples.take(range(1000)), examples.take(range(1000, 2000))
    learned = learn_matrix(*classes, KmerWeights(weights_of(weights, rho, gkm)))
    assert nearest_motif(learned, {"truth": truth.odds})[1] > 0.97


def test_later_copies_of_a_repeat_are_shuffled_and_a_motif_is_not():
    rng, motif = np.random.default_rng(0), "TGGCCACCAGGGGGCGCTAG"
    family = random_text(rng, 150)

    def copy(i):
        text = "".join(random_text(rng, 1) if rng.random() < 0.1 else base for base in family)
        return reverse_complement(text) if i % 2 else text

    texts = [random_text(rng, 60) + motif + random_text(rng, 70) + copy(i) for i in range(200)]
    sites = sequences_of(texts)
    copied = find_copies(sites.bases, sites.offsets).reshape(200, 300)
    assert not copied[0].any()
    assert copied[1:, 150:].mean() > 0.93
    assert copied[:, :130].mean() < 0.02
    shuffled = [decode(shuffle_repeats(sites, 0)[i]) for i in range(200)]
    assert list(map(sorted, shuffled)) == list(map(sorted, texts))
    assert sum(motif in text for text in shuffled) > 190
    assert (
        sum(family[70:82] in text for text in shuffled)
        <= 2
        < sum(family[70:82] in x for x in texts)
    )
