"""Choosing the sequences that a model is trained on."""

from clustersel.scorers.gkm.training import read_examples, usable_examples
from clustersel.selection.settings import Inputs, Settings
from clustersel.sequence.sequences import Sequences

MIN_EXAMPLES = 50  # of each class


def choose_examples(
    inputs: Inputs, settings: Settings, sites: Sequences, source: str, matched: Sequences | None
) -> tuple[Sequences, Sequences | None]:
    """The positives and the negatives: the user's own, or else the sites and their matches.

    `source` names the sites' file in messages. Without negatives of either kind, there is None.
    """
    least = settings.l, MIN_EXAMPLES
    if inputs.positives:
        positives = read_examples(inputs.positives, *least)
    else:
        positives = usable_examples(sites, source, *least)
    if inputs.negatives:
        matched = read_examples(inputs.negatives, *least)
    elif matched is not None:
        matched = usable_examples(matched, f"negatives from {inputs.genome}", *least)
    return positives, matched
