"""A scorer made of the user's own Python function, such as a neural model."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from clustersel.engine.options import callable_name
from clustersel.errors import InputError, quote
from clustersel.jit import Floats
from clustersel.sequence.bases import UNKNOWN, decode
from clustersel.sequence.sequences import Sequences

ScoringFunction = Callable[[list[str]], Any]
"""From a list of DNA strings in A, C, G, T and N, to one number for each."""

BATCH = 1024  # the most strings in one call

_ONE_AT_A_TIME = threading.Lock()  # the function need not be safe to call from several threads


@dataclass(frozen=True)
class Function:
    """A scorer that calls `function` on batches of DNA strings.

    To get a sequence's effects, it scores the sequence and three variants for each known base.
    """

    function: ScoringFunction
    width: int = 1

    def score(self, sequences: Sequences) -> Floats:
        return self._call(decode(sequences[i]) for i in range(len(sequences)))

    def effects(self, sequences: Sequences) -> Floats:
        effects, known = np.zeros((len(sequences.bases), 4)), sequences.bases < UNKNOWN
        before = np.repeat(self.score(sequences), sequences.lengths)[known, None]
        effects[known, 1:] = self._call(_variants(sequences)).reshape(-1, 3) - before
        return effects

    def _call(self, texts: Iterable[str]) -> Floats:
        parts: list[Floats] = [np.empty(0)]
        remaining = iter(texts)
        while batch := list(islice(remaining, BATCH)):
            with _ONE_AT_A_TIME:
                returned = self.function(list(batch))
            parts.append(self._as_scores(returned, batch))
        return np.concatenate(parts)

    def _as_scores(self, returned: Any, batch: list[str]) -> Floats:
        name = callable_name(self.function)
        remedy = "Return one finite number for each string, as a list or an array."
        try:
            scores = np.asarray(returned, np.float64).reshape(len(batch))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"The scorer {name} was given {len(batch):,} strings, and its "
                f"result is not as many numbers ({error}). {remedy}"
            ) from None
        for i in np.flatnonzero(~np.isfinite(scores))[:1]:
            raise InputError(f"The scorer {name} gave {scores[i]} for {quote(batch[i])}. {remedy}")
        return scores


def _variants(sequences: Sequences) -> Iterator[str]:
    """Each sequence with each single substitution, in the order of bases and then of changes."""
    for i in range(len(sequences)):
        text = decode(sequences[i])
        for at, base in enumerate(sequences[i].tolist()):
            for change in (1, 2, 3) if base < UNKNOWN else ():
                yield text[:at] + "ACGT"[base ^ change] + text[at + 1 :]
