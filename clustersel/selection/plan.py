"""The plan of a selection run, from peaks or pairs of sequences to results.zarr and the tables."""

from pathlib import Path

from clustersel.engine.plan import Plan
from clustersel.engine.record import RECORD, Record
from clustersel.errors import InputError
from clustersel.scorers.gkm.training import Trainer
from clustersel.selection.calibrated.stages import calibrated_stages
from clustersel.selection.paper.stages import paper_stages
from clustersel.selection.paths import CALIBRATED_PRODUCTS, PRODUCTS, Folder
from clustersel.selection.settings import SelectionSettings


def plan_selection(settings: SelectionSettings) -> Plan:
    """It reads the tree and any known motifs, but no peaks, genome or alignment."""
    Trainer.of(settings)  # building it checks the SVM's options
    if settings.calibrated:
        _refuse_other_test(settings.output)
    stages = calibrated_stages(settings) if settings.calibrated else paper_stages(settings)
    products = PRODUCTS + CALIBRATED_PRODUCTS * settings.calibrated
    return Plan(settings, stages, products, Folder(settings.output).results.path)


def _refuse_other_test(folder: Path) -> None:
    """Format 1 held another default test, whose tables must not be taken for this one's."""
    if (folder / RECORD).is_file():
        earlier = Record.load(folder)
        if earlier.format_version == 1 and earlier.parameters.get("method") == "calibrated":
            raise InputError(
                f"{folder} holds a run of format 1, whose default test was another. Its tables, "
                "stores, report and checks still open. For this test, choose another folder."
            )
