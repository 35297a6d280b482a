"""Writing a finished run's report and figures."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from clustersel.engine.publish import publish
from clustersel.engine.record import Record
from clustersel.engine.warnings import read_warnings
from clustersel.errors import InputError
from clustersel.report.page import Contents, figure_bytes, read_checks, render_page

if TYPE_CHECKING:
    from clustersel.retention.open_results import FinishedScan
    from clustersel.selection.open_results import FinishedTest


def open_finished(folder: Path) -> "FinishedScan | FinishedTest":
    """Only the one analysis is loaded, since each takes a while."""
    command = Record.load(folder).command
    if command not in ("retention", "selection"):
        raise InputError(
            f"{folder} is a run of `{command}`. Give the folder of a retention or selection run."
        )
    if command == "retention":
        from clustersel.retention.open_results import FinishedScan

        return FinishedScan(folder)
    from clustersel.selection.open_results import FinishedTest

    return FinishedTest(folder)


def report_contents(folder: Path) -> Contents:
    opened: Any = open_finished(folder)
    if Record.load(folder).command == "retention":
        from clustersel.report import motif_report

        return motif_report.describe(opened, read_checks(folder))
    from clustersel.report import site_report

    return site_report.describe(opened, read_checks(folder))


def publish_report(folder: Path, figures: str | None = None) -> Path:
    """Write report.html into a folder that the caller holds, and each figure if a form is given."""
    contents = report_contents(folder)
    for name, figure in contents.figures().items() if figures else ():
        publish(folder, f"figures/{name}.{figures}", [figure_bytes(figure, str(figures))])
    return publish(folder, "report.html", [render_page(contents, read_warnings(folder))])
