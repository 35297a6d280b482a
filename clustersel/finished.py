"""What follows a run: its checks against outside evidence, its figures and its report."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from clustersel.engine.hold import hold
from clustersel.engine.opening import explaining_disk_errors
from clustersel.engine.publish import publish
from clustersel.engine.record import Record
from clustersel.engine.warnings import keeping_warnings, read_warnings
from clustersel.errors import InputError, require_choice
from clustersel.formats.files import PathLike, from_arguments
from clustersel.formats.table import format_frame
from clustersel.store.provenance import fingerprint

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from clustersel.report.page import Contents
    from clustersel.retention.finished import FinishedScan
    from clustersel.selection.open_results import FinishedTest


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
    chrom_aliases: PathLike | None = None,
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
        variants: Selection: a VCF or BCF file, or a table of each site's count of polymorphisms.
        samples: Only the polymorphisms among these samples of it.
        min_frequency: Only those whose minor alleles reach this frequency.
        signal: Selection: a BED file of binding intensities, besides the peaks' own.
        genes: Selection: an annotation, to find each site's nearest transcript, or a table of
            each site's gene.
        expression: A table of genes by samples, such as TPM.
        gene_sets: A GMT file.
        gene_map: A table from the run's transcripts to the evidence's genes.
        chrom_aliases: A chromAlias file or an assembly report, to rename the chromosomes of all
            the evidence.
        top: Retention: the motifs in each of the top, middle and bottom sets.
        seed: Fixes the permutations.
    """
    given = dict(locals())
    from clustersel.retention.finished import FinishedScan
    from clustersel.validation.evidence import Evidence
    from clustersel.validation.of_motifs import check_motifs
    from clustersel.validation.of_sites import check_sites

    evidence, folder = from_arguments(Evidence, given), Path(run)
    opened = _open(folder)
    with explaining_disk_errors(folder), hold(folder), keeping_warnings(folder):
        if isinstance(opened, FinishedScan):
            tables = check_motifs(opened, evidence)
        else:
            tables = check_sites(opened, evidence)
        for name, table in tables.items():
            publish(folder, f"validation/{name}.tsv", format_frame(table))
        publish(
            folder,
            "validation/evidence.tsv",
            format_frame(_list_evidence(folder, evidence.files())),
        )
    write_report(folder)
    return tables


def write_report(run: PathLike, *, figures: Literal["svg", "pdf"] | None = None) -> Path:
    """Write report.html. With `figures`, each figure is written to figures/ too."""
    from clustersel.report.page import render_page, save_figure

    require_choice("--figures", figures or "svg", ["svg", "pdf"])
    folder = Path(run)
    contents = _contents(folder)
    with explaining_disk_errors(folder), hold(folder):
        for name, (figure, _) in contents.figures.items() if figures else ():
            save_figure(figure, image := io.BytesIO(), str(figures))
            publish(folder, f"figures/{name}.{figures}", [image.getvalue()])
        return publish(folder, "report.html", [render_page(contents, read_warnings(folder))])


def figures(run: PathLike) -> dict[str, "Figure"]:
    """The report's figures by name, as Matplotlib figures to restyle or save."""
    return {name: figure for name, (figure, _) in _contents(Path(run)).figures.items()}


def _list_evidence(folder: Path, files: list[tuple[str, Path]]) -> "pd.DataFrame":
    """Each option's file and its hash, with those of earlier checks, whose tables remain."""
    import pandas as pd

    from clustersel.report.page import read_checks

    rows = [{"option": option, **fingerprint(path)} for option, path in files]
    table = pd.DataFrame(rows, columns=["option", "path", "xxh128"])
    earlier = read_checks(folder).get("evidence", table)
    return pd.concat([earlier[~earlier["option"].isin(table["option"])], table])


def _open(folder: Path) -> "FinishedScan | FinishedTest":
    command = Record.load(folder).command
    if command not in ("retention", "selection"):
        raise InputError(
            f"{folder} is a run of `{command}`. Give the folder of a retention or selection run."
        )
    if command == "retention":
        from clustersel.retention.finished import FinishedScan

        return FinishedScan(folder)
    from clustersel.selection.open_results import FinishedTest

    return FinishedTest(folder)


def _contents(folder: Path) -> "Contents":
    """Only the one analysis's report is loaded, since each takes a while."""
    from clustersel.report.page import read_checks

    opened: Any = _open(folder)
    if Record.load(folder).command == "retention":
        from clustersel.report import motif_report

        return motif_report.describe(opened, read_checks(folder))
    from clustersel.report import site_report

    return site_report.describe(opened, read_checks(folder))
