"""A trained gkm-SVM: its score for a sequence x is Σ coefficient · K(x, support vector) − rho."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.lsgkm import ModelText, finite, read_model_text
from clustersel.gkm.features import extract_features, mismatches
from clustersel.gkm.kernel import Kernel
from clustersel.gkm.transform import Smoother
from clustersel.jit import Floats, kernel
from clustersel.sequence.kmers import reverse_complement
from clustersel.sequence.sequences import Sequences

LSGKM_NAMES = {
    "gkm_cnt": "gkm_cnt",
    "gkm_estfull": "gkm_estfull",
    "gkm_esttrunc": "gkm",
    "gkm": "gkm",
    "wgkm": "wgkm",
}


@dataclass(frozen=True)
class Model:
    kernel: Kernel
    support: Sequences
    coefficients: Floats
    rho: float

    @cached_property
    def table(self) -> Floats:
        """What each l-mer adds to a score, before the sequence's own scaling."""
        features = extract_features(self.support, self.kernel)
        table = features.scatter(self.coefficients, np.empty(4**self.kernel.l))
        return Smoother(self.kernel)(table)

    def score(self, sequences: Sequences) -> Floats:
        """NaN for a sequence with no window of l known bases."""
        return extract_features(sequences, self.kernel).gather(self.table) - self.rho

    def weights(self) -> Floats:
        """The score of each l-mer as a sequence of its own."""
        gkm = self.kernel
        scaled = _scale_kmers(self.table, gkm.l, gkm.profile()) if gkm.both_strands else self.table
        return scaled - self.rho


@kernel
def _scale_kmers(table: Floats, l: int, profile: Floats) -> Floats:
    """The two strands of an l-mer get the very same number."""
    scaled = np.empty_like(table)
    scales = 1 / np.sqrt(1 + profile)
    for code in range(len(table)):
        other = reverse_complement(code, l)
        scaled[code] = table[min(code, other)] * scales[mismatches(code, other)]
    return scaled


def read_model(path: PathLike) -> Model:
    text = read_model_text(path)
    return Model(_kernel_of(text), text.support, text.coefficients, text.setting("rho", finite))


def _kernel_of(text: ModelText) -> Kernel:
    name = text.setting("kernel_type", str)
    if name not in LSGKM_NAMES:
        raise InputError(
            f"{text.path} line {text.header['kernel_type'][0]}: the kernel is {quote(name)}. Only "
            "a linear kernel's score is a sum of k-mer weights, so RBF models cannot be used. "
            "Train with gkm or wgkm (LS-GKM's -t 0, 1, 2 or 4)."
        )
    l, k, d = (text.setting(setting, int) for setting in "Lkd")
    both_strands = "norc" not in text.header or not text.setting("norc", int)
    decay = (text.setting("M", int), text.setting("H", finite)) if name == "wgkm" else ()
    try:
        return Kernel(LSGKM_NAMES[name], l, k, d, both_strands, *decay)
    except InputError as error:
        raise InputError(f"{text.path}: {error}") from None
