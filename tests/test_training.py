import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare, mannwhitneyu
from twins import gkm as twin
from twins.alignment import reverse_complement

from clustersel import InputError, export, score, train, weights
from clustersel.formats.fasta import fasta_records, format_fasta
from clustersel.scorers.gkm.files import read_model
from clustersel.scorers.gkm.folds import assign_folds, find_groups
from clustersel.scorers.gkm.negatives import Matcher, shuffle_dinucleotides
from clustersel.scorers.gkm.solver import TOLERANCE, solve_dual
from clustersel.sequence.bases import decode, encode
from clustersel.sequence.sequences import Sequences


def sequences(texts):
    return Sequences.join([f"s{i}" for i in range(len(texts))], [encode(text) for text in texts])


def random_texts(count, length, seed=0):
    return list(map("".join, np.random.default_rng(seed).choice(list("ACGT"), (count, length))))


def assert_optimal(matrix, limits, x, rho):
    """The Karush-Kuhn-Tucker conditions, which define the solution."""
    margins, alphas = np.sign(limits) * (matrix @ x - rho), x / limits
    assert abs(x.sum()) < 1e-7 * np.abs(limits).max()
    assert np.all((alphas >= 0) & (alphas <= 1))
    assert np.all(margins[alphas < 1] > 1 - 1.1 * TOLERANCE)
    assert np.all(margins[alphas > 0] < 1 + 1.1 * TOLERANCE)


@given(
    st.integers(0, 999), st.integers(2, 60), st.sampled_from([0.01, 1, 30]), st.sampled_from([1, 5])
)
def test_the_solver_reaches_the_optimum(seed, n, c, weight):
    """On matrices with large eigenvalues, and with copies that carry opposite labels."""
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(n, 30)) * np.geomspace(5, 0.2, 30))[rng.integers(n, size=n)]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    matrix, limits = points @ points.T, c * np.where(np.arange(n) % 3, -1.0, weight)
    assert_optimal(
        matrix, limits, *solve_dual(lambda rows, x: matrix[np.ix_(rows, rows)] @ x, limits)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "gkm_cnt", "c": 5},
        {"kernel": "gkm_estfull", "one_strand": True},
        {"kernel": "gkm", "positive_weight": 0.3},
        {"kernel": "wgkm"},
    ],
)
def test_each_kernel_trains_to_the_optimum_and_exports(write, tmp_path, options):
    texts = random_texts(24, 20)
    files = {"positives": texts[:10], "negatives": texts[10:]}
    files = {name: write(name, format_fasta(sequences(part))) for name, part in files.items()}
    train(**files, output=tmp_path / "model", l=5, k=3, d=2, **options)
    model = read_model(tmp_path / "model")
    found = {decode(model.support[i]): c for i, c in enumerate(model.coefficients)}
    matrix = np.array([[twin.similarity(a, b, model.kernel) for a in texts] for b in texts])
    limits = options.get("c", 1) * np.repeat([options.get("positive_weight", 1), -1.0], [10, 14])
    assert_optimal(matrix, limits, np.array([found.get(text, 0) for text in texts]), model.rho)
    export(tmp_path / "model", output=tmp_path / "model.txt")
    assert weights(tmp_path / "model.txt").equals(weights(tmp_path / "model"))


def test_lsgkms_example_comes_out_again(data, tmp_path):
    folder = data / "lsgkm"
    model = train(
        positives=folder / "NFE2.tr.fa",
        negatives=folder / "NFE2.neg.tr.fa",
        output=tmp_path,
        kernel="gkm",
        k=6,
        fold_file=folder / "NFE2.cvpred.txt",
    )
    assert (model.attrs["support_vectors"], round(float(model["rho"][0]), 3)) == (958, 0.379)
    for name in ("NFE2.test", "NFE2.neg.test"):
        published = pd.read_table(folder / f"{name}.pred.txt", header=None)[1].values
        assert (
            np.abs(score(folder / f"{name}.fa", model=tmp_path)["score"] - published).max() < 5e-3
        )
    published = pd.read_table(folder / "NFE2.cvpred.txt", header=None, index_col=0)[1]
    held_out, positive = model["held_out_score"].values, model["label"].values > 0
    assert np.abs(held_out - published[model["example"].values].values).max() < 5e-3
    pairs = mannwhitneyu(held_out[positive], held_out[~positive]).statistic
    assert model.attrs["roc_area"] == pytest.approx(pairs / positive.sum() / np.sum(~positive))


def test_the_human_model_comes_out_of_its_support_vectors(data, write, tmp_path):
    published = read_model(data / "liu2020/human/CEBPA.model.txt.gz")
    named = Sequences(
        ["s"] * len(published.support), published.support.bases, published.support.offsets
    )
    files = {
        name: write(
            name, format_fasta(named.take(np.flatnonzero(sign * published.coefficients > 0)))
        )
        for name, sign in (("positives", 1), ("negatives", -1))
    }
    train(**files, output=tmp_path / "model")
    assert np.abs(read_model(tmp_path / "model").weights() - published.weights()).max() < 2e-3


def test_threads_do_not_change_the_model(simulated, tmp_path):
    options = {"positives": simulated / "derived.fa", "l": 6, "k": 4, "folds": 3}
    one, three = (train(output=tmp_path / str(n), workers=n, **options) for n in (1, 3))
    assert one.equals(three)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (random_texts(20, 30), {"kernel": "wgkmrbf"}, "RBF"),
        (random_texts(20, 30), {"l": 13}, "l is 13"),
        (random_texts(20, 9), {}, "0 sequences have a window of 10 known bases"),
        (random_texts(1, 30) * 20, {"folds": 5}, "fall in one fold"),
    ],
)
def test_what_cannot_be_trained_is_refused(write, tmp_path, texts, options, message):
    with pytest.raises(InputError, match=message):
        train(
            positives=write("p", format_fasta(sequences(texts))), output=tmp_path / "m", **options
        )


@given(st.text("ACGTN", max_size=40), st.integers(0, 99))
def test_a_shuffle_keeps_the_dinucleotides(text, seed):
    shuffled = decode(shuffle_dinucleotides(sequences([text]), seed).bases)
    assert Counter(itertools.pairwise(f"^{shuffled}$")) == Counter(itertools.pairwise(f"^{text}$"))


def test_shuffles_are_uniform():
    text, pairs = "AACAGCAGA", Counter(itertools.pairwise("^AACAGCAGA"))
    orders = {"".join(order) for order in itertools.permutations(text)}
    possible = {order for order in orders if Counter(itertools.pairwise("^" + order)) == pairs}
    shuffled = shuffle_dinucleotides(sequences([text] * 5000), 0)
    seen = Counter(decode(shuffled[i]) for i in range(5000))
    assert seen.keys() == possible
    assert chisquare(list(seen.values())).pvalue > 0.01


def test_negatives_match_and_avoid_peaks_and_unknown_bases(data):
    genome = dict(fasta_records(data / "mammals/ENm001.human.fa.gz"))["ENm001"].copy()
    genome[::5000] = 4
    spans = [slice(at, at + 200 + at % 7) for at in range(100, len(genome) - 999, 5000)]
    taken, peaks = genome & 7 >= 4, [genome[span] for span in spans]
    for span in spans:
        taken[span] = True
    matcher, free = Matcher(0), ~taken
    matcher.offer("tiny", genome[:300], peaks[:9], np.ones(300, bool))  # these must move on
    matcher.offer("chr", genome, peaks[9:], taken)
    negatives, close = matcher.negatives(), 0
    assert negatives.lengths.tolist() == list(map(len, peaks))
    for i, peak in enumerate(peaks):
        span = slice(*map(int, negatives.names[i].removeprefix("chr:").split("-")))
        assert free[span].all()
        free[span] = False
        gc, repeats = np.subtract(
            *((np.isin(x & 7, [1, 2]).mean(), np.mean(x > 15)) for x in (genome[span], peak))
        )
        close += abs(gc) <= 0.02 and abs(repeats) <= 0.05
    assert close == matcher.quality()["within_tolerance"] > 0.95 * len(peaks)


def test_copies_and_overlaps_share_a_fold():
    texts = random_texts(200, 200)
    a, b, c, d = texts[:4]
    mutated = c[:70] + "N" + c[71:140] + "AAA" + c[143:]
    relatives = [reverse_complement(a), b[-59:] + "ACGT" * 20, mutated, d[:40] + texts[0][::-1]]
    groups = find_groups(sequences([*texts, *relatives, "ACGTTGCAGG", "CCTGCAACGT"]))
    assert groups[200:203].tolist() == groups[:3].tolist()
    assert groups[204] == groups[205]
    assert len(set(groups)) == 202
    folds = assign_folds(groups, np.ones(len(groups)), 5, seed=0)
    assert len(set(zip(groups, folds, strict=True))) == 202
    assert np.ptp(np.bincount(folds)) <= 1
