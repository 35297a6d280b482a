"""The library's functions for runs. Each checks its request, plans, executes and opens the results.

A function's keywords, defaults and documentation come from its class of settings, as the command's
options do.
"""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import MISSING
from typing import TYPE_CHECKING, Any, TypeVar

from clustersel.alignment.settings import IngestSettings
from clustersel.engine.options import Options, PathLike, options_of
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

Given = TypeVar("Given", bound=Options)
Result = TypeVar("Result")


def _public(
    name: str, kind: type[Given], work: Callable[[Given], Result], returns: str
) -> Callable[..., Result]:
    """The function that takes the fields of `kind` as its arguments, and hands them to `work`."""

    def function(*positional: Any, **named: Any) -> Result:
        return work(kind(*positional, **named))

    declared = sorted(options_of(kind), key=lambda own: not own.option.is_argument)
    parameters = [
        inspect.Parameter(
            own.name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if own.option.is_argument
            else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if own.default is MISSING else own.default,
            annotation=own.type,
        )
        for own in declared
    ]
    wrap = textwrap.TextWrapper(100, initial_indent=" " * 4, subsequent_indent=" " * 8).fill
    arguments = "\n".join(wrap(f"{own.name}: {own.option.help}") for own in declared)
    text = f"{inspect.getdoc(kind)}\n\nArgs:\n{arguments}\n\nReturns:\n{wrap(returns)}\n"
    keywords = {flag: own.name for own in declared for flag in own.flags}
    function.__doc__ = re.sub(r"--[a-z-]+", lambda x: f"`{keywords.get(x[0], x[0])}`", text)
    function.__name__ = function.__qualname__ = name
    vars(function).update(__signature__=inspect.Signature(parameters), settings=kind)
    return function


def _run_and_open(given: Request | Resumption) -> "xr.Dataset":
    store = run(as_request(given))
    import xarray as xr

    return xr.open_dataset(store, engine="zarr", consolidated=True)


def _check_run(evidence: Evidence) -> dict[str, "pd.DataFrame"]:
    from clustersel.runs.checks import check_run

    return check_run(evidence)


def _find_genes(query: GeneQuery) -> "xr.Dataset":
    from clustersel.retention.genes import find_genes

    return find_genes(query)


def _find_occurrences(query: OccurrenceQuery) -> "pd.DataFrame":
    from clustersel.retention.occurrences.query import find_occurrences

    return find_occurrences(query).frame()


ingest = _public("ingest", IngestSettings, _run_and_open, "The store, as an xarray.Dataset.")
run_retention = _public(
    "run_retention",
    RetentionSettings,
    _run_and_open,
    "results.zarr, as an xarray.Dataset along the dimension `motif`.",
)
run_selection = _public(
    "run_selection",
    SelectionSettings,
    _run_and_open,
    "results.zarr, as an xarray.Dataset with the dimensions `site`, `branch` and `set`.",
)
train = _public("train", TrainSettings, _run_and_open, "The model store, as an xarray.Dataset.")
run_demo = _public("run_demo", DemoSettings, _run_and_open, "An xarray.Dataset of both.")
resume = _public("resume", Resumption, _run_and_open, "What the run's own function returns.")
validate = _public("validate", Evidence, _check_run, "Each check's table, by its name.")
genes = _public(
    "genes",
    GeneQuery,
    _find_genes,
    "An xarray.Dataset. `occurrences` is by motif, gene and species, for the genes that hold any. "
    "`conservation` is the paper's P(the promoter holds the motif in a species | it does in the "
    "reference), among the promoters where the species is aligned at a copy.",
)
occurrences = _public(
    "occurrences",
    OccurrenceQuery,
    _find_occurrences,
    'A DataFrame with a row for each copy. Its `attrs["summary"]` has a dictionary for each motif, '
    "with the columns of mapped.tsv.",
)


def forecast(function: Callable[..., Any], **arguments: Any) -> "Forecast":
    """Check a call of a long function, such as `run_retention`, and estimate what it needs."""
    from clustersel.runs.forecast import forecast_of

    return forecast_of(plan_of(_request_of(function, arguments)))


def submit(
    function: Callable[..., Any], *, cluster: PathLike, jobs: int = 4, **arguments: Any
) -> "BatchJob":
    """Check a call of a long function, such as `run_retention`, and queue a job that makes it.

    Args: function: The function. `arguments` are its own. cluster: The profile of the driver's job
    and of its workers'. jobs: The most workers' jobs at a time. With 0, the driver does the work
    within its own allocation.
    """
    from clustersel.runs.submission import submit_run

    return submit_run(_request_of(function, arguments | {"cluster": cluster, "jobs": jobs}))


def _request_of(function: Callable[..., Any], arguments: dict[str, Any]) -> Request:
    kind: Any = getattr(function, "settings", object)
    if not issubclass(kind, Request | Resumption):
        raise TypeError(f"{function.__name__} does not start a run")
    return as_request(kind(**arguments))
