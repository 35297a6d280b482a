"""Find natural selection in regulatory DNA, on a laptop or a cluster.

Each function loads on first use, so that importing the package costs neither numba nor Dask.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from clustersel.errors import ClusterselError, InputError

if TYPE_CHECKING:
    from clustersel.alignment.ingest import ingest
    from clustersel.analyses.retention import run_retention
    from clustersel.analyses.selection import run_selection
    from clustersel.demonstration import run_demo
    from clustersel.engine.doctor import doctor
    from clustersel.engine.record import status
    from clustersel.estimates import forecast
    from clustersel.finished import figures, validate, write_report
    from clustersel.rerun import resume
    from clustersel.retention.genes import genes
    from clustersel.scorers.gkm.predict import export, score, weights
    from clustersel.scorers.gkm.train import train
    from clustersel.selection.sites.variants import list_variants
    from clustersel.simulate.population import simulate_population
    from clustersel.submission import cancel, submit

__version__ = "0.1.0"

__all__ = [
    "ClusterselError",
    "InputError",
    "cancel",
    "doctor",
    "export",
    "figures",
    "forecast",
    "genes",
    "ingest",
    "list_variants",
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

_MODULES = {
    "cancel": "submission",
    "submit": "submission",
    "doctor": "engine.doctor",
    "forecast": "estimates",
    "figures": "finished",
    "validate": "finished",
    "write_report": "finished",
    "export": "scorers.gkm.predict",
    "genes": "retention.genes",
    "ingest": "alignment.ingest",
    "list_variants": "selection.sites.variants",
    "resume": "rerun",
    "run_demo": "demonstration",
    "run_retention": "analyses.retention",
    "run_selection": "analyses.selection",
    "score": "scorers.gkm.predict",
    "simulate_population": "simulate.population",
    "status": "engine.record",
    "train": "scorers.gkm.train",
    "weights": "scorers.gkm.predict",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'clustersel' has no attribute {name!r}")
        return getattr(import_module(f"clustersel.{_MODULES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
