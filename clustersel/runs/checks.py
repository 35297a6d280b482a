"""What follows a run: its checks against outside evidence, its figures and its report."""

from pathlib import Path
from typing import Literal

import pandas as pd
from matplotlib.figure import Figure

from clustersel.engine.lifecycle import explaining_disk_errors
from clustersel.engine.lock import locking
from clustersel.engine.options import PathLike
from clustersel.engine.publish import publish
from clustersel.engine.queries import querying
from clustersel.engine.warnings import keeping_warnings
from clustersel.errors import require_choice
from clustersel.formats.table import format_frame
from clustersel.report.page import read_checks
from clustersel.report.writing import open_finished, publish_report, report_contents
from clustersel.store.provenance import fingerprint
from clustersel.validation.settings import Evidence


def check_run(evidence: Evidence) -> dict[str, pd.DataFrame]:
    """Run each check whose evidence is given, write its table, and renew the report."""
    from clustersel.retention.open_results import FinishedScan
    from clustersel.validation.of_motifs import check_motifs
    from clustersel.validation.of_sites import check_sites

    evidence.check()
    folder, opened = evidence.run, open_finished(evidence.run)
    with explaining_disk_errors(folder), locking(folder), keeping_warnings(folder):
        with querying(folder, evidence, is_locked=True) as dispatcher:
            if isinstance(opened, FinishedScan):
                tables = check_motifs(opened, evidence, dispatcher)
            else:
                tables = check_sites(opened, evidence, dispatcher)
        listed = {"evidence": _list_evidence(folder, evidence.files())}
        for name, table in (tables | listed).items():
            publish(folder, f"validation/{name}.tsv", format_frame(table))
        publish_report(folder)
    return tables


def write_report(run: PathLike, *, figures: Literal["svg", "pdf"] | None = None) -> Path:
    """Write report.html. With `figures`, each figure is written to figures/ too."""
    require_choice("--figures", figures or "svg", ["svg", "pdf"])
    open_finished(folder := Path(run))
    with explaining_disk_errors(folder), locking(folder):
        return publish_report(folder, figures)


def figures(run: PathLike) -> dict[str, Figure]:
    """The report's figures by name, as Matplotlib figures to restyle or save."""
    return {name: figure for name, (figure, _) in report_contents(Path(run)).figures.items()}


def _list_evidence(folder: Path, files: list[tuple[str, Path]]) -> pd.DataFrame:
    """Each option's file and its hash, with those of earlier checks, whose tables remain."""
    rows = [{"option": option, **fingerprint(path)} for option, path in files]
    table = pd.DataFrame(rows, columns=["option", "path", "xxh128"])
    earlier = read_checks(folder).get("evidence", table)
    return pd.concat([earlier[~earlier["option"].isin(table["option"])], table])
