"""What a reader does when it meets a damaged file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clustersel.errors import ClusterselError


def report_damage(place: Path, problem: str, suspects: Iterable[Path] = ()) -> ClusterselError:
    """The error for a damaged store or file.

    A resumed run reads again only the files that were touched, and a disk can spoil one without
    touching it. So the `suspects` are touched here.
    """
    for file in suspects:
        with suppress(OSError):
            os.utime(file)
    return ClusterselError(
        f"{place} is damaged: {problem}. Run the command that wrote it again, to mend it."
    )
