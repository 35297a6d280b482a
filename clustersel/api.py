"""The library's functions for runs. Each checks its request, plans, executes and opens the results.

A function's keywords, defaults and documentation come from its class of settings, as the command's
options do.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from clustersel.alignment.settings import IngestSettings
from clustersel.engine.datasets import open_store
from clustersel.engine.functions import public_function, settings_of_call
from clustersel.engine.options import PathLike, as_path
from clustersel.engine.request import Request
from clustersel.retention.settings import GeneQuery, OccurrenceQuery, RetentionSettings
from clustersel.runs.requests import Resumption, as_request, plan_of, run
from clustersel.scorers.gkm.settings import TrainSettings
from clustersel.selection.settings import SelectionSettings
from clustersel.simulate.settings import DemoSettings
from clustersel.validation.settings import Evidence

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from clustersel.engine.clusters.jobs import BatchJob
    from clustersel.runs.forecast import Forecast


def _run_and_open(given: Request | Resumption) -> "xr.Dataset":
    return open_store(run(as_request(given)))


def _check_run(evidence: Evidence) -> dict[str, "pd.DataFrame"]:
    from clustersel.runs.checks import check_run

    return check_run(evidence)


def _find_genes(query: GeneQuery) -> "xr.Dataset":
    from clustersel.retention.genes import find_genes

    return find_genes(query)


def _find_occurrences(query: OccurrenceQuery) -> "pd.DataFrame":
    from clustersel.retention.occurrences.query import find_occurrences

    return find_occurrences(query).frame()


ingest = public_function(
    "ingest", IngestSettings, _run_and_open, "The store, as an xarray.Dataset."
)
run_retention = public_function(
    "run_retention",
    RetentionSettings,
    _run_and_open,
    "results.zarr, as an xarray.Dataset along the dimension `motif`.",
)
run_selection = public_function(
    "run_selection",
    SelectionSettings,
    _run_and_open,
    "results.zarr, as an xarray.Dataset with the dimensions `site`, `branch` and `set`.",
)
train = public_function(
    "train", TrainSettings, _run_and_open, "The model store, as an xarray.Dataset."
)
run_demo = public_function("run_demo", DemoSettings, _run_and_open, "An xarray.Dataset of both.")
resume = public_function(
    "resume", Resumption, _run_and_open, "What the run's own function returns."
)
validate = public_function("validate", Evidence, _check_run, "Each check's table, by its name.")
genes = public_function(
    "genes",
    GeneQuery,
    _find_genes,
    "An xarray.Dataset. `occurrences` is by motif, gene and species, for the genes that hold any. "
    "`conservation` is the paper's P(the promoter holds the motif in a species | it does in the "
    "reference), among the promoters where the species is aligned at a copy.",
)
occurrences = public_function(
    "occurrences",
    OccurrenceQuery,
    _find_occurrences,
    'A DataFrame with a row for each copy. Its `attrs["summary"]` has a dictionary for each motif, '
    "with the columns of mapped.tsv.",
)


def forecast(function: Callable[..., Any], *positional: Any, **arguments: Any) -> "Forecast":
    """Check a call of a long function, such as `run_retention`, and estimate what it needs."""
    from clustersel.runs.forecast import forecast_of

    with settings_of_call(_long(function), positional, arguments, is_dry=True) as settings:
        return forecast_of(plan_of(as_request(settings)))


def submit(
    function: Callable[..., Any],
    *positional: Any,
    cluster: PathLike,
    jobs: int = 4,
    **arguments: Any,
) -> "BatchJob":
    """Check a call of a long function, such as `run_retention`, and queue a job that makes it.

    Args:
        function: The function. `positional` and `arguments` are its own, and must give `output`.
        cluster: The profile of the driver's job and of its workers'.
        jobs: The most workers' jobs at a time. With 0, the driver does the work within its own
            allocation.
    """
    from clustersel.runs.submission import submit_run

    arguments |= {"cluster": as_path("cluster", cluster, "a name or a path"), "jobs": jobs}
    with settings_of_call(_long(function), positional, arguments) as settings:
        return submit_run(as_request(settings))


def _long(function: Callable[..., Any]) -> Callable[..., Any]:
    if not issubclass(getattr(function, "settings", object), Request | Resumption):
        name = getattr(function, "__name__", repr(function))
        raise TypeError(f"{name} does not start a run. Give a function such as run_retention.")
    return function
