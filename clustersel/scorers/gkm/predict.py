"""Using a model: the scores of sequences, and the weights of k-mers."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from clustersel.engine.functions import public_function
from clustersel.errors import InputError, examples
from clustersel.formats.fasta import fasta_records
from clustersel.formats.files import PathLike, write_new
from clustersel.formats.weight_table import format_weights
from clustersel.jit import Bytes, Floats
from clustersel.scorers.gkm.files import format_model, read_model
from clustersel.scorers.gkm.settings import ExportQuery, ScoreQuery, WeightQuery
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.kmers import kmer_names
from clustersel.sequence.sequences import Sequences

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger("clustersel")

_BATCH_BASES = 1 << 22
_LSGKM_LONGEST = 2047


def _score(query: ScoreQuery) -> "xr.Dataset":
    import xarray as xr

    names, scores = score_file(query.sequences, query.model)
    return xr.Dataset({"score": ("name", scores)}, {"name": np.array(names, object)})


def _weights(query: WeightQuery) -> "xr.Dataset":
    import xarray as xr

    values, l = export_weights(query.model, query.output)
    names = np.array(kmer_names(np.arange(len(values)), l), object)
    return xr.Dataset({"weight": ("kmer", values)}, {"kmer": names})


def _export(query: ExportQuery) -> str | None:
    svm = read_model(model := query.model)
    remedy = "Use `clustersel score` or `clustersel weights`, or train on other sequences."
    if (longest := int(svm.support.lengths.max())) > _LSGKM_LONGEST:
        raise InputError(
            f"{model} has a support vector of {longest:,} bases, and gkmpredict would cut it at "
            f"{_LSGKM_LONGEST:,}. {remedy}"
        )
    if unknown := np.count_nonzero(svm.support.count(svm.support.bases & STATE >= UNKNOWN)):
        message = (
            "%s: %d support vectors hold N, which gkmpredict reads as A, so its scores differ."
        )
        log.warning(message, model, unknown)
    if query.output is None:
        return "".join(format_model(svm))
    write_new(query.output, format_model(svm))
    return None


score = public_function("score", ScoreQuery, _score, "A Dataset of each `score`, along `name`.")
weights = public_function(
    "weights", WeightQuery, _weights, "A Dataset of each `weight`, along `kmer`."
)
export = public_function("export", ExportQuery, _export, "The text, if there is no `output`.")


def score_file(sequences: PathLike, model: PathLike) -> tuple[list[str], Floats]:
    """Score each record of a FASTA file, and return the names and the scores.

    A record with no window of l known bases scores NaN, with a warning.
    """
    svm = read_model(model)
    names: list[str] = []
    parts = []
    for batch in _batches(sequences):
        names += batch.names
        parts.append(svm.score(batch))
    scores = np.concatenate(parts)
    if unscored := [names[i] for i in np.flatnonzero(np.isnan(scores))]:
        message = "%s: %d records have no window of %d known bases, and so no score: %s"
        log.warning(message, sequences, len(unscored), svm.kernel.l, examples(unscored))
    return names, scores


def export_weights(model: PathLike, output: PathLike | None) -> tuple[Floats, int]:
    """Return a model's weight for every l-mer, and l. Write the table too if `output` is given."""
    svm = read_model(model)
    values = svm.weights()
    if output is not None:
        write_new(output, format_weights(values, svm.kernel.both_strands))
    return values, svm.kernel.l


def _batches(path: PathLike) -> Iterator[Sequences]:
    names: list[str] = []
    rows: list[Bytes] = []
    size = 0
    for name, bases in fasta_records(path):
        if size > _BATCH_BASES:
            yield Sequences.join(names, rows)
            names, rows, size = [], [], 0
        names.append(name)
        rows.append(bases)
        size += len(bases)
    yield Sequences.join(names, rows)
