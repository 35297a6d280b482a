"""Choosing the sequences that a model is trained on."""

from clustersel.scorers.gkm.training import read_examples, usable_examples
from clustersel.selection.settings import SelectionSettings
from clustersel.sequence.sequences import Sequences

MIN_EXAMPLES = 50  # of each class


def choose_examples(
    settings: SelectionSettings, sites: Sequences, source: str, matched: Sequences | None
) -> tuple[Sequences, Sequences | None]:
    """The positives and the negatives: the user's own, or else the sites and their matches.

    `source` names the sites' file in messages. Without negatives of either kind, there is None.
    """
    least = settings.l, MIN_EXAMPLES
    if settings.positives:
        positives = read_examples(settings.positives, *least)
    else:
        positives = usable_examples(sites, source, *least)
    if settings.negatives:
        matched = read_examples(settings.negatives, *least)
    elif matched is not None:
        matched = usable_examples(matched, f"negatives from {settings.genome}", *least)
    return positives, matched
