"""What follows a run: its checks against outside evidence, its figures and its report."""

import io
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec

from clustersel.engine.hold import hold
from clustersel.engine.publish import is_published, publish
from clustersel.engine.record import Record
from clustersel.errors import InputError, require_choice, require_range
from clustersel.formats.files import PathLike, as_paths
from clustersel.formats.table import format_table
from clustersel.retention import pipeline as retention
from clustersel.selection import pipeline as selection

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

    from clustersel.report.page import Contents

Arguments = ParamSpec("Arguments")


def _ending_with_report(
    analysis: Callable[Arguments, "xr.Dataset"],
) -> Callable[Arguments, "xr.Dataset"]:
    @wraps(analysis)
    def run(*positional: Arguments.args, **named: Arguments.kwargs) -> "xr.Dataset":
        results, folder = analysis(*positional, **named), Path(str(named["output"]))
        if named.get("report", True) and not is_published(folder, "report.html"):
            write_report(folder)
        return results

    return run


run_retention = _ending_with_report(retention.run_retention)
run_selection = _ending_with_report(selection.run_selection)


def validate(
    run: PathLike,
    *,
    motif_db: PathLike | None = None,
    chip_peaks: PathLike | Sequence[PathLike] = (),
    genome: PathLike | None = None,
    paralogs: PathLike | None = None,
    variants: PathLike | None = None,
    samples: Sequence[str] | None = None,
    min_frequency: float = 0.0,
    signal: PathLike | None = None,
    genes: PathLike | None = None,
    expression: PathLike | None = None,
    gene_sets: PathLike | None = None,
    gene_map: PathLike | None = None,
    top: int = 231,
    seed: int = 0,
) -> dict[str, "pd.DataFrame"]:
    """Run each check whose evidence is given, write validation/*.tsv, and renew the report.

    Args:
        run: The folder of a finished run.
        motif_db: Retention: known motifs, in JASPAR, MEME or TRANSFAC form.
        chip_peaks: Retention: peak files, each named after its protein, as in CTCF.K562.bed.
        genome: The genome of those peaks.
        paralogs: Retention: pairs of paralogous genes, to leave out of the expression check.
        variants: Selection: a VCF file of polymorphisms.
        samples: Only the polymorphisms among these samples of it.
        min_frequency: Only those whose minor alleles reach this frequency.
        signal: Selection: a BED file of binding intensities, besides the peaks' own.
        genes: Selection: an annotation, to find each site's nearest transcript.
        expression: A table of genes by samples, such as TPM.
        gene_sets: A GMT file.
        gene_map: A table from the run's transcripts to the evidence's genes.
        top: Retention: the motifs in each of the top, middle and bottom sets.
        seed: Fixes the permutations.
    """
    from clustersel.validation.evidence import Evidence, check_scan, check_test

    require_range("--top", top, 1, 5000)
    require_range("--min-frequency", min_frequency, 0, 0.5)
    require_range("--seed", seed, 0, 2**63)
    files = {
        "motif_db": motif_db,
        "genome": genome,
        "paralogs": paralogs,
        "variants": variants,
        "signal": signal,
    }
    files |= {
        "genes": genes,
        "expression": expression,
        "gene_sets": gene_sets,
        "gene_map": gene_map,
    }
    paths: dict[str, Any] = {name: Path(path) if path else None for name, path in files.items()}
    evidence = Evidence(
        chip_peaks=as_paths(chip_peaks),
        samples=samples,
        min_frequency=min_frequency,
        top=top,
        seed=seed,
        **paths,
    )
    folder = Path(run)
    opened = _open(folder)
    with hold(folder):
        tables = (check_scan if opened.attributes["kind"] == "retention" else check_test)(
            opened, evidence
        )
        for name, table in tables.items():
            publish(
                folder,
                f"validation/{name}.tsv",
                format_table({c: table[c].to_numpy() for c in table}),
            )
    write_report(folder)
    return tables


def write_report(run: PathLike, *, figures: Literal["svg", "pdf"] | None = None) -> Path:
    """Write report.html, and a selection run's sites.bed. `figures` writes each to figures/."""
    from clustersel.report.page import render_page, save_figure

    require_choice("--figures", figures or "svg", ["svg", "pdf"])
    folder = Path(run)
    contents = _contents(folder)
    with hold(folder):
        for name, parts in contents.files.items():
            publish(folder, name, parts)
        for name, (figure, _) in contents.figures.items() if figures else ():
            save_figure(figure, image := io.BytesIO(), str(figures))
            publish(folder, f"figures/{name}.{figures}", [image.getvalue()])
        return publish(folder, "report.html", [render_page(contents)])


def figures(run: PathLike) -> dict[str, "Figure"]:
    """The report's figures by name, as Matplotlib figures to restyle or save."""
    return {name: figure for name, (figure, _) in _contents(Path(run)).figures.items()}


def _open(folder: Path) -> Any:
    from clustersel.retention.finished import FinishedScan
    from clustersel.selection.finished import FinishedTest

    command = Record.load(folder).command
    if command not in ("retention", "selection"):
        raise InputError(
            f"{folder} is a run of `{command}`. Give the folder of a retention or selection run."
        )
    return FinishedScan(folder) if command == "retention" else FinishedTest(folder)


def _contents(folder: Path) -> "Contents":
    from clustersel.report import motif_report, site_report
    from clustersel.report.page import read_checks

    opened = _open(folder)
    describe = (
        motif_report.describe if opened.attributes["kind"] == "retention" else site_report.describe
    )
    return describe(opened, read_checks(folder))
