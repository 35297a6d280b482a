"""Find natural selection in regulatory DNA, on a laptop or a cluster.

Each function loads on first use, so that importing the package costs neither numba nor Dask.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from clustersel.errors import ClusterselError, InputError

if TYPE_CHECKING:
    from clustersel.api import (
        forecast,
        genes,
        ingest,
        occurrences,
        resume,
        run_demo,
        run_retention,
        run_selection,
        submit,
        train,
        validate,
    )
    from clustersel.engine.clusters.doctor import doctor
    from clustersel.engine.status import status
    from clustersel.runs.checks import draw_motif, draw_site, figures, write_report
    from clustersel.runs.submission import cancel
    from clustersel.scorers.gkm.predict import export, score, weights
    from clustersel.selection.sites.variants import list_variants
    from clustersel.simulate.population import simulate_population

__version__ = "0.1.0"

__all__ = [
    "ClusterselError",
    "InputError",
    "cancel",
    "doctor",
    "draw_motif",
    "draw_site",
    "export",
    "figures",
    "forecast",
    "genes",
    "ingest",
    "list_variants",
    "occurrences",
    "resume",
    "run_demo",
    "run_retention",
    "run_selection",
    "score",
    "simulate_population",
    "status",
    "submit",
    "train",
    "validate",
    "weights",
    "write_report",
]

_OUTSIDE_THE_API = {
    "cancel": "runs.submission",
    "doctor": "engine.clusters.doctor",
    "draw_motif": "runs.checks",
    "draw_site": "runs.checks",
    "export": "scorers.gkm.predict",
    "figures": "runs.checks",
    "list_variants": "selection.sites.variants",
    "score": "scorers.gkm.predict",
    "simulate_population": "simulate.population",
    "status": "engine.status",
    "weights": "scorers.gkm.predict",
    "write_report": "runs.checks",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'clustersel' has no attribute {name!r}")
        return getattr(import_module(f"clustersel.{_OUTSIDE_THE_API.get(name, 'api')}"), name)

    def __dir__():
        return [*__all__, "__version__"]
