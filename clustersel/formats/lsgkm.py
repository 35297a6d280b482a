"""LS-GKM's model files: a header of settings, "SV", then a coefficient and a sequence a line."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, read_lines
from clustersel.jit import Floats
from clustersel.sequence.bases import INVALID, STATE, UNKNOWN, decode, encode
from clustersel.sequence.sequences import Sequences

Value = TypeVar("Value")


@dataclass(frozen=True)
class ModelText:
    """The contents of a model file, with its header's settings still as text."""

    path: PathLike
    header: dict[str, tuple[int, str]]  # each setting's line and value
    coefficients: Floats
    support: Sequences

    def setting(self, name: str, parse: Callable[[str], Value]) -> Value:
        """Parse one setting of the header. It is an error if that is absent or malformed."""
        if name not in self.header:
            raise InputError(f'{self.path} has no "{name}" line. Give a model from gkmtrain.')
        line, value = self.header[name]
        try:
            return parse(value)
        except ValueError:
            raise InputError(
                f"{self.path} line {line}: {quote(value)} is not a value of {name}. Mend the line."
            ) from None


def finite(text: str) -> float:
    """Parse a number, and raise ValueError if it is NaN or infinite."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def read_model_text(path: PathLike) -> ModelText:
    header: dict[str, tuple[int, str]] = {}
    lines = read_lines(path)
    for number, line in lines:
        name, *values = line.split()
        if not header and name != "svm_type":
            raise InputError(
                f'{path} line {number}: an LS-GKM model starts with "svm_type", not '
                f"{quote(name)}. A table of k-mer weights goes to --weights."
            )
        if name == "SV":
            break
        header[name] = number, " ".join(values)

    coefficients, rows = [], []
    for number, line in lines:
        try:
            coefficient, letters = line.split()
            coefficients.append(finite(coefficient))
            rows.append(encode(letters))
            if INVALID in rows[-1].tobytes():
                raise ValueError(letters)
        except ValueError:
            raise InputError(
                f"{path} line {number}: expected a coefficient and a DNA sequence, found "
                f"{quote(line)}. Mend the line, or copy the model again."
            ) from None
    support = Sequences.join([""] * len(rows), rows)
    model = ModelText(path, header, np.array(coefficients), support)
    if not rows or model.setting("total_sv", int) != len(rows):
        raise InputError(
            f"{path} holds {len(rows):,} support vectors, and its header promises "
            f"{model.setting('total_sv', int):,}. Copy the model again."
        )
    return model


def format_model_text(
    settings: Mapping[str, object], coefficients: Floats, support: Sequences, rho: float
) -> Iterator[str]:
    """Yield the text of a model file, with `settings` as the header's lines on the kernel.

    The positive support vectors come first, as LS-GKM requires.
    """
    positives = int(np.sum(coefficients > 0))
    header = {
        "svm_type": "c_svc",
        **settings,
        "nr_class": 2,
        "total_sv": len(support),
        "rho": rho,
        "label": "1 -1",
        "nr_sv": f"{positives} {len(support) - positives}",
    }
    yield "".join(f"{name} {value}\n" for name, value in header.items()) + "SV\n"
    for i in np.argsort(coefficients < 0, kind="stable").tolist():
        yield f"{float(coefficients[i])!r} {decode(np.minimum(support[i] & STATE, UNKNOWN))}\n"
