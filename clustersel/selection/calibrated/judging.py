"""The stage that judges each family's scorer by its ROC area: on all sites, and on each sample.

A family is the sites that share a scorer. A sample is one of a factor's files of peaks.
"""

import logging
from math import nan
from typing import Any

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.motifs import read_motifs
from clustersel.jit import Flags, Floats
from clustersel.scorers.matrix import Matrix
from clustersel.scorers.motif_names import LEAST_SIMILARITY, nearest_motif
from clustersel.selection.calibrated.design import (
    KMER_WEIGHTS,
    LEARNED,
    MATRIX,
    OTHER_SPECIES,
    Design,
    Family,
)
from clustersel.selection.calibrated.learning import FEWEST_JUDGED, held_out_halves
from clustersel.selection.calibrated.scoring import load_scorer
from clustersel.sequence.statistics import roc_area
from clustersel.store.arrays import Written
from clustersel.store.layouts.models import Examples
from clustersel.store.layouts.selection import Samples
from clustersel.store.layouts.selection_work import FamilyWork, SelectionWork
from clustersel.store.texts import read_text

log = logging.getLogger("clustersel")

FITS, MISFIT, NOT_JUDGED = "fits", "does_not_fit", "not_judged"

MATRIX_LEAD = 0.02
"""By this much ROC area, about the error of one, the learned matrix must beat the SVM to be used.
Where both tell the peaks equally well, the SVM sees more: a site's second, weaker match as well."""

Row = dict[str, Any]  # of scorers.tsv


def samples_of(design: Design, family: Family) -> dict[str, Flags]:
    """For each of the family's samples, flag the sites that it holds among all the run's sites.

    The result is empty for a family with one sample, and for the other species' peaks.
    """
    results, (n_sites,) = design.folder.columns, design.folder.peaks.shape(SelectionWork.FAMILY)
    if family.of_others or len(design.settings.peaks_by_factor[family.factor]) < 2:
        return {}
    names, held = results.read(Samples.SAMPLE).tolist(), results.read(Samples.HELD)
    own = results.read(Samples.FACTOR) == family.factor if family.factor else np.ones(len(names))
    return {names[i]: np.pad(held[:, i], (0, n_sites - len(held))) for i in np.flatnonzero(own)}


def judge_scorer(design: Design, family: Family) -> Written:
    """Choose the family's scorer, and store the rows of scorers.tsv and the sites that it fits."""
    stores, samples = family.stores, samples_of(design, family)
    names = [OTHER_SPECIES if family.of_others else "all", *samples]
    rows: list[Row] = [{"factor": family.factor, "sample": name, "roc_area": nan} for name in names]
    kind, written = family.scorer, Written()
    if stores.judged.has(Examples.LABEL):
        scores = _score_examples(design, family)
        areas = [_areas(family, scores, held) for held in (None, *samples.values())]
        best = int(areas[0][-1] > areas[0][0] + MATRIX_LEAD)
        best = {"svm": 0, "matrix": 1, None: best}[design.settings.learn]
        written += stores.judged.put({FamilyWork.SCORES: scores[:, best, None]})
        for row, own in zip(rows, areas, strict=True):
            row["roc_area"] = own[best]
            if kind == LEARNED:
                row["svm_roc_area"], row["matrix_roc_area"] = own
        kind = (KMER_WEIGHTS, MATRIX)[best] if kind == LEARNED else kind
    for row in rows:
        row |= {"kind": kind, "status": _status(design, kind, row["roc_area"])}
    rows[0] |= _describe_matrix(design, family)
    written += stores.work.put({FamilyWork.FITS: _fitting_sites(design, family, samples, rows)})
    return written + stores.work.note("judgement", {"scorer": kind, "rows": rows})


def _status(design: Design, kind: str, area: float) -> str:
    """Say whether a scorer with this ROC area fits, does not fit, or could not be judged.

    A scorer whose kind is still LEARNED had too little to learn from, so it fits nothing.
    """
    if kind == LEARNED or area < design.settings.least_roc_area:
        return MISFIT
    return NOT_JUDGED if np.isnan(area) else FITS


def _fitting_sites(
    design: Design, family: Family, samples: dict[str, Flags], rows: list[Row]
) -> Flags:
    """Flag the sites that belong to at least one sample that the scorer fits.

    If there is none, that is an error, except for the other species' peaks.

    A sample that is too small to judge goes by the verdict on all the sites.
    """
    whole = design.folder.peaks.read(SelectionWork.FAMILY) == family.number
    fitting, fits_all = np.zeros(len(whole), bool), rows[0]["status"] != MISFIT
    for row, held in zip(rows[1:], samples.values(), strict=True):
        fitting |= held & (fits_all if row["status"] == NOT_JUDGED else row["status"] == FITS)
    fitting = fitting if samples else whole & fits_all
    if not (fitting.any() or family.of_others):
        raise _too_weak(design, family, max(r["roc_area"] for r in rows if r["status"] == MISFIT))
    return fitting


def warn_of_misfits(design: Design) -> None:
    """Warn of each sample, and of the other species' peaks, if the scorer does not fit them."""
    for family in design.families:
        for row in family.stores.work.notes()["rows"]:
            if row["status"] == MISFIT and family.of_others:
                log.warning("No scorer fits the other species' peaks, so losses are not tested.")
            elif row["status"] == MISFIT and row["sample"] != "all":
                log.warning(
                    "The scorer does not fit the sample %s (ROC area %.2f), so the sites that only "
                    "it holds are not tested. If it is another factor's, give it its own --factor.",
                    quote(row["sample"]),
                    row["roc_area"],
                )


def _score_examples(design: Design, family: Family) -> Floats:
    """Each example's score: by the given scorer, or by the other half's SVM and matrix.

    The two halves' models have their own scales, so those scores become the share of their half's
    negatives that they beat. A half that no model scored has NaN.
    """
    judged = family.stores.judged
    if family.scorer != LEARNED:
        scorer = load_scorer(design, family, family.scorer, design.members(family))
        return scorer.score(read_text(judged))[:, None]
    folds, unbound = judged.read(Examples.FOLD), judged.read(Examples.LABEL) < 0
    shares = np.full((len(folds), 2), nan)
    for fold in held_out_halves(design, family):
        for column, scores in enumerate(judged.read(FamilyWork.SCORES.numbered(fold)).T):
            others = np.sort(scores[unbound[folds == fold]])
            shares[folds == fold, column] = np.searchsorted(others, scores) / len(others)
    return shares


def _areas(family: Family, scores: Floats, held: Flags | None) -> list[float]:
    """The ROC area of each column of scores: of all examples, or of the sites that are `held`.

    A sample's sites are set against the negatives that resemble them, where there are such.
    """
    labels, sites = (family.stores.judged.read(v) for v in (Examples.LABEL, FamilyWork.SITE))
    scored = ~np.isnan(scores[:, 0])
    bound, unbound = scored & (labels > 0), scored & (labels < 0)
    if held is not None:
        own = scored & (sites >= 0) & held[sites]
        bound, unbound = own & ~unbound, own & unbound if (own & unbound).any() else unbound
    if bound.sum() < FEWEST_JUDGED:
        return [nan] * scores.shape[1]
    return [roc_area(column[bound | unbound], bound[bound | unbound]) for column in scores.T]


def _describe_matrix(design: Design, family: Family) -> Row:
    """The consensus of the family's matrix, if it has one, and the known motif nearest to it."""
    if not family.stores.work.has(FamilyWork.ODDS):
        return {}
    matrix = Matrix(family.stores.work.read(FamilyWork.ODDS))
    row: Row = {"consensus": matrix.consensus}
    if design.settings.motif_db:
        name, row["similarity"] = nearest_motif(matrix, read_motifs(design.settings.motif_db))
        row["known_motif"] = name if row["similarity"] >= LEAST_SIMILARITY else ""
    return row


def _too_weak(design: Design, family: Family, area: float) -> InputError:
    settings, least = design.settings, design.settings.least_roc_area
    source = settings.positives or settings.describe_sites(family.factor)
    given = settings.motif or settings.model or settings.weights or settings.parameters["scorer"]
    causes = (
        "the peaks are on another assembly than the genome, are too few or too wide, or are not "
        "those of a factor that binds a sequence"
    )
    if settings.derived:
        causes = "the sequences are too few or too long, or the negatives are bound too"
    if family.scorer != LEARNED:
        causes = f"{given} is another factor's, or its scores fall as binding rises; or {causes}"
    return InputError(
        f"{source}: the scorer tells these sites from unbound sequences with a ROC area of "
        f"{area:.2f}, where 0.5 is chance and {least:g} is needed. Most likely {causes}. To test "
        "with it all the same, lower --min-roc-area."
    )
