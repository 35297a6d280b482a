"""Models on disk: Zarr stores, and LS-GKM's text."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.lsgkm import ModelText, finite, format_model_text, read_model_text
from clustersel.jit import Floats
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.scorers.gkm.model import Model
from clustersel.store.arrays import Store, Written, variables
from clustersel.store.layouts.models import Examples, Svm, Text, Weights
from clustersel.store.texts import put_text, read_text

MODEL_VARIABLES = [*variables(Svm), *variables(Text), *variables(Examples)]
LSGKM_NAMES = {
    "gkm_cnt": "gkm_cnt",
    "gkm_estfull": "gkm_estfull",
    "gkm_esttrunc": "gkm",
    "gkm": "gkm",
    "wgkm": "wgkm",
}


def read_model(path: PathLike) -> Model:
    """Read a model from a Zarr store, or from LS-GKM's text."""
    if Path(path).is_dir():
        store = Store(Path(path))
        gkm = Kernel(**store.attributes("model")["kernel"])
        return Model(gkm, read_text(store), store.read(Svm.COEFFICIENT), store.read(Svm.RHO).item())
    text = read_model_text(path)
    return Model(_kernel_of(text), text.support, text.coefficients, text.setting("rho", finite))


def save_model(store: Store, model: Model, attributes: dict[str, Any]) -> Written:
    """Write a model and these attributes to a store, and seal it."""
    written = put_text(store, model.support)
    written += store.put({Svm.COEFFICIENT: model.coefficients, Svm.RHO: [model.rho]})
    own = {"kind": "model", "kernel": asdict(model.kernel), "support_vectors": len(model.support)}
    return written + store.seal(MODEL_VARIABLES, own | attributes)


def save_weights(store: Store, weights: Floats, attributes: dict[str, Any]) -> Written:
    """Write the store of every k-mer's weight."""
    written = store.put({Weights.WEIGHT: weights})
    return written + store.seal([Weights.WEIGHT], {"kind": "weights"} | attributes)


def format_model(model: Model) -> Iterator[str]:
    """Yield the text of a model in LS-GKM's format."""
    gkm = model.kernel
    name = next(name for name, kind in LSGKM_NAMES.items() if kind == gkm.kind)
    settings: dict[str, object] = {"kernel_type": name, "L": gkm.l, "k": gkm.k, "d": gkm.d}
    if not gkm.both_strands:  # only LS-GKM's later versions know this line
        settings["norc"] = 1
    if gkm.kind == "wgkm":
        settings |= {"M": gkm.peak, "H": f"{gkm.half_life:g}"}
    return format_model_text(settings, model.coefficients, model.support, model.rho)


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
