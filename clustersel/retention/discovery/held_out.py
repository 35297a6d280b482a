"""The test of the assembled motifs, on the regions that played no part in finding them."""

from typing import Any

import numpy as np

from clustersel.engine.publish import publish
from clustersel.formats.motifs import read_motifs
from clustersel.formats.table import format_table
from clustersel.retention.calibrated.evidence import q_values
from clustersel.retention.calibrated.scan import Scan
from clustersel.retention.catalogue import LEAST_DECOYS, Composites
from clustersel.retention.estimates import read_estimates
from clustersel.retention.study import Study
from clustersel.scorers.motif_names import name_motifs
from clustersel.sequence.patterns import Pattern
from clustersel.store.arrays import Written, variables
from clustersel.store.frames import Frames
from clustersel.store.layouts.retention import Assembled, AssembledNames

LABEL = "-held-out"  # ends the names of the test's stages


def scan_of_assembled(study: Study) -> Scan | None:
    """The scan that tests the assembled motifs, if there are any."""
    strings = [row["motif"] for row in Frames(study.work("assemble", "motifs")).facts["rows"]]
    if not strings:
        return None
    motifs, settings = [Pattern.of_iupac(letters, letters) for letters in strings], study.settings
    return Scan(study, Composites.with_decoys(motifs, settings.both_strands, settings.seed), LABEL)


def typical_catalogue(study: Study) -> Composites:
    """A stand-in for the assembled motifs' catalogue, to forecast a run before they are known."""
    word = Pattern.of_iupac("", "A" * study.settings.k)
    return Composites([word] * (1 + LEAST_DECOYS), 1, study.settings.both_strands)


def publish_assembled(study: Study) -> Written:
    """Write the assembled motifs, their tests and their names to results.zarr and assembled.tsv."""
    stored, fitted = Frames(study.work("assemble", "motifs")), study.work("fit" + LABEL, "")
    rows, layout = stored.facts["rows"], variables(Assembled)
    if study.settings.motif_db:
        matrices = [stored[row["motif"]] for row in rows]
        names = name_motifs(matrices, read_motifs(study.settings.motif_db), study.settings.seed)
        rows = [row | own for row, own in zip(rows, names, strict=True)]
        layout += variables(AssembledNames)

    def column(name: str) -> Any:
        if not rows or name in rows[0]:
            return [row[name] for row in rows]
        if name == "q":
            return q_values(column("p"), np.arange(len(rows)))
        return read_estimates(fitted, name, len(rows))

    headings = {variable.name.removeprefix("assembled_"): variable for variable in layout}
    table = {name: variable.array(column(name)) for name, variable in headings.items()}
    written = study.results.put({headings[name]: values for name, values in table.items()})
    return [*written, publish(study.settings.output, "assembled.tsv", format_table(table))]
