"""What follows a run: its checks against outside evidence, its figures and its report."""

from pathlib import Path
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure

from clustersel.engine.lifecycle import explaining_disk_errors
from clustersel.engine.lock import locking
from clustersel.engine.options import run_folder
from clustersel.engine.publish import publish
from clustersel.engine.queries import querying
from clustersel.engine.warnings import keeping_warnings
from clustersel.errors import InputError, require_choice
from clustersel.formats.files import write_new
from clustersel.formats.table import format_frame
from clustersel.report.page import FORMS, figure_bytes, read_checks
from clustersel.report.painting import paint_view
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


def write_report(run: Any, *, figures: Literal["png", "svg", "pdf"] | None = None) -> Path:
    """Write report.html. With `figures`, each figure is written to figures/ too.

    `run` is a run's folder, or the Dataset that the run returned.
    """
    require_choice("--figures", figures or FORMS[0], FORMS)
    open_finished(folder := run_folder(run))
    with explaining_disk_errors(folder), locking(folder):
        return publish_report(folder, figures)


def figures(run: Any) -> dict[str, Figure]:
    """The report's figures by name, as Matplotlib figures to restyle or save."""
    return report_contents(run_folder(run)).figures()


def draw_site(run: Any, site: str) -> Figure:
    """A figure of one site: its alignment, the motif, each substitution's effect, and its null.

    `run` is a selection run's folder, or the Dataset that it returned. `site` is a name in its
    sites.tsv, or that of one of its peaks.
    """
    from clustersel.report.site_views import find_site, site_views
    from clustersel.selection.open_results import FinishedTest

    if not isinstance(test := open_finished(run_folder(run)), FinishedTest):
        raise InputError(f"{test.folder} is a retention run, which has motifs and no sites.")
    (view,) = site_views(test, [find_site(test, str(site))])
    if not view.panels:
        raise InputError(f"{view.name} has no known base to draw. {view.sentences[0]}")
    return paint_view(view)


def draw_motif(run: Any, motif: str) -> Figure:
    """A figure of one motif: its logo, its s, and, if its copies were mapped, where they are kept.

    `run` is a retention run's folder, or the Dataset that it returned. `motif` is an assembled
    motif's letters or known name, a given motif's name, or a k-mer.
    """
    from clustersel.report.motif_views import Motifs
    from clustersel.retention.open_results import FinishedScan

    if not isinstance(scan := open_finished(run_folder(run)), FinishedScan):
        raise InputError(f"{scan.folder} is a selection run, which has sites and no motifs.")
    motifs = Motifs(scan, read_checks(scan.folder))
    return paint_view(motifs.view(motifs.find(str(motif))))


def save_figure(figure: Figure, path: Path) -> None:
    """Save a figure in the form that its file's name gives, unless another file would be lost."""
    if (form := path.suffix[1:].lower()) not in FORMS:
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf.")
    write_new(path, [figure_bytes(figure, form)])


def _list_evidence(folder: Path, files: list[tuple[str, Path]]) -> pd.DataFrame:
    """Each option's file and its hash, with those of earlier checks, whose tables remain."""
    rows = [{"option": option, **fingerprint(path)} for option, path in files]
    table = pd.DataFrame(rows, columns=["option", "path", "xxh128"])
    earlier = read_checks(folder).get("evidence", table)
    return pd.concat([earlier[~earlier["option"].isin(table["option"])], table])
