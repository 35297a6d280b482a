"""A check that two inputs name their chromosomes alike."""

import logging
from collections.abc import Collection

from clustersel.errors import InputError, examples
from clustersel.sequence.intervals import chrom_key

log = logging.getLogger("clustersel")


def require_shared_chromosomes(
    path: object,
    listed: Collection[str],
    own: Collection[str],
    what: str,
    outcome: str = "They are left out of its check",
) -> None:
    """Warn of the things that lie on chromosomes which a file lacks, or refuse the file.

    `listed` has the chromosome of each of the file's records, and `own` that of each of `what`,
    such as "tested sites". Either may be a part of the other's genome. But where most of both find
    no partner, the names differ, even though a stray one such as chrM may match.
    """
    listed_keys, own_keys = ([chrom_key(name) for name in names] for names in (listed, own))
    shared = {*listed_keys} & {*own_keys}
    absent = [name for name, key in zip(own, own_keys, strict=True) if key not in shared]
    foreign = [name for name, key in zip(listed, listed_keys, strict=True) if key not in shared]
    if not absent:
        return
    problem = (
        f"{path} has nothing on the chromosomes of {len(absent):,} of the {len(own):,} {what}, "
        f"such as {examples(dict.fromkeys(absent), 3)}"
    )
    if 2 * len(absent) > len(own) and 2 * len(foreign) > len(listed):
        raise InputError(
            f"{problem}; it has {examples(dict.fromkeys(foreign), 3)}. Give a file of the same "
            "assembly, or --chrom-aliases if only the names differ."
        )
    log.warning("%s. %s.", problem, outcome)
