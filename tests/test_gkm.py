import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import gkm as twin

from clustersel import InputError, score, weights
from clustersel.formats.weight_table import read_weights
from clustersel.scorers.gkm.kernel import KINDS, Kernel
from clustersel.scorers.gkm.model import Model
from clustersel.scorers.gkm.transform import Smoother
from clustersel.sequence.bases import encode
from clustersel.sequence.sequences import Sequences


def sequences(texts):
    return Sequences.join(texts, [encode(text) for text in texts])


@pytest.mark.parametrize("kind", KINDS)
def test_profiles_equal_a_sum_over_all_kmers(kind):
    assert Kernel(kind, 5, 3, 4).profile() == pytest.approx(twin.profile(kind, 5, 3, 4))


def test_profiles_equal_lsgkms():
    assert Kernel("gkm", 10, 7, 3).profile()[:4] == pytest.approx([1, 0.20933083, 0.02860377, 0])
    assert Kernel("gkm", 10, 6, 3).profile()[1:4] == pytest.approx(
        [0.32862833, 0.0881524, 0.01638518]
    )


@pytest.mark.parametrize("l", [3, 7])
def test_smoothing_applies_the_profile(l):
    gkm, kmers = Kernel("gkm", l, l - 1, 2, both_strands=False), twin.all_kmers(l)
    table, t = np.zeros(4**l), gkm.profile()
    table[[5, 4**l - 7]] = 2, -1
    Smoother(gkm)(table)
    expected = [2 * t[twin.distance(x, kmers[5])] - t[twin.distance(x, kmers[-7])] for x in kmers]
    assert table == pytest.approx(expected, abs=1e-12)


dna = st.text("ACGTTN", max_size=80).map(lambda text: text + "ACGTA")


@given(dna, dna, dna, st.sampled_from(KINDS), st.sampled_from([3, 5]), st.booleans())
def test_scores_and_weights_equal_the_sum_over_pairs(x, a, b, kind, l, both_strands):
    """With l = 3, the longer sequences take the path through the table."""
    gkm = Kernel(kind, l, l - 1, 2, both_strands, peak=20, half_life=7)
    model = Model(gkm, sequences([a, b]), np.array([1.0, -0.5]), 0.25)

    def expected(text):
        return twin.similarity(text, a, gkm) - 0.5 * twin.similarity(text, b, gkm) - 0.25

    assert model.score(sequences([x]))[0] == pytest.approx(expected(x), abs=1e-6)
    assert model.weights()[27] == pytest.approx(expected(twin.all_kmers(l)[27]), abs=1e-6)


def test_weights_equal_gkmpredicts(data, tmp_path):
    model, output = data / "liu2020/human/CEBPA.model.txt.gz", tmp_path / "weights.tsv.gz"
    published = pd.read_table(data / "liu2020/human/CEBPA.gkmpredict_10mers.tsv", header=None)
    found = weights(model, output=output)["weight"]
    assert np.abs(found.sel(kmer=published[0].values) - published[1].values).max() < 1e-4
    assert len(pd.read_table(output, header=None)) == (4**10 + 4**5) // 2
    assert np.abs(read_weights(output) - found).max() < 1e-5
    with pytest.raises(InputError, match="exists"):
        weights(data / "lsgkm/NFE2.model.txt", output=output)


@pytest.mark.parametrize("name", ["NFE2.test", "NFE2.neg.test"])
def test_scores_equal_gkmpredicts(data, cli, name):
    folder = data / "lsgkm"
    published = pd.read_table(folder / f"{name}.pred.txt", header=None)
    out = cli("score", folder / f"{name}.fa", "--model", folder / "NFE2.model.txt").out
    table = pd.read_table(io.StringIO(out))
    assert table["name"].tolist() == published[0].tolist()
    assert np.abs(table["score"] - published[1]).max() < 1e-4


def test_a_record_without_a_window_is_reported(data, write, caplog):
    fasta = write("x.fa", ">short\nACGT\n>fine\nACGTACGTACGT\n>empty\n")
    scores = score(fasta, model=data / "lsgkm/NFE2.model.txt")["score"]
    assert np.isnan(scores.values).tolist() == [True, False, True]
    assert '"short", "empty"' in caplog.text
