"""The paragraph of methods in a selection run's report, for a paper to start from."""

from collections.abc import Iterator, Sequence

from clustersel.selection.calibrated.design import LEARNED, Design, given_scorer
from clustersel.selection.open_results import FinishedTest
from clustersel.selection.sets.verdicts import Row, read_rows
from clustersel.selection.settings import SelectionSettings

CITATIONS = [
    "Liu and Robinson-Rechavi (2020). Robust inference of positive selection on regulatory "
    "sequences in the human brain. Science Advances 6:eabc9863.",
    "Lee (2016). LS-GKM: a new gkm-SVM for large-scale datasets.",
]

_SCORERS = {
    "matrix": "a position weight matrix, as the log of its summed odds",
    "kmer_weights": "the k-mer weights of a gapped k-mer SVM (Lee 2016)",
    "effects": "a table of single-base effects",
    "function": "a function",
}


def describe_methods(test: FinishedTest) -> str:
    version = test.attributes["versions"]["clustersel"]
    middle = (
        _default(test.design, read_rows(test.results, "scorers"))
        if test.design
        else _drawn(test.settings)
    )
    return (
        f"Sites were tested for positive selection with clustersel {version}, after Liu and "
        f"Robinson-Rechavi (2020). {' '.join(middle)} Sites needed two substitutions to be tested "
        "on their own. q-values are Benjamini and Hochberg's."
    )


def _default(design: Design, scorers: Sequence[Row]) -> Iterator[str]:
    """The sentences on the default test. `scorers` are the rows of scorers.tsv."""
    settings = design.settings
    origin = "learned in this run" if given_scorer(settings) == LEARNED else "given"
    for row in (row for row in scorers if row["sample"] == "all"):
        scorer = "a table of k-mer weights" if settings.weights else _SCORERS.get(row["kind"])
        subject = f"Affinity for {row['factor']}" if row.get("factor") else "Affinity"
        if scorer:  # a factor may have had too few sites to learn one
            yield f"{subject} was predicted by {scorer}. This scorer was {origin}."
    if settings.focal:
        yield (
            "Ancestral bases were drawn from their posterior under Kimura's model, with branch "
            "lengths fitted to the sites."
        )
    yield (
        "On each branch, the sequence nearer to the species in which the sites were chosen was "
        "held fixed. The summed single effects of the differences at the other end were compared "
        "with the distribution of as many random ones, which was computed by convolution."
    )
    if settings.transition_ratio is None:
        yield "Those followed the branch's own trinucleotide rates."
    yield "Positions beside indels and in short tandem repeats were left out."


def _drawn(settings: SelectionSettings) -> Iterator[str]:
    """The sentences on a test by random draws: the published one, or format 1's default."""
    yield (
        "The change in affinity (deltaSVM) was predicted by a gapped k-mer SVM (Lee 2016), and "
        f"compared with at least {settings.draws:,} random sets of as many substitutions in the "
        "ancestor."
    )
    if settings.focal:
        yield (
            f"Substitutions on the {settings.focal} branch were called where {settings.sister} and "
            f"{settings.outgroup} agree."
        )
    if settings.calibrated:
        yield (
            "This run is of format 1: its models were cross-fitted, and its draws were weighted by "
            "their chance of having been chosen as a site."
        )
