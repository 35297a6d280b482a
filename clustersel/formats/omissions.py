"""The records of a file that a reader could not take as they are, told in one warning."""

import logging
from collections import Counter

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike

log = logging.getLogger("clustersel")


class Omissions:
    """Counts records by what became of them, and remembers the first of each kind."""

    def __init__(self, path: PathLike):
        self._path = path
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, str] = {}
        self._refusal = ""

    def add(self, outcome: str, line: int, name: str, refusal: str = "") -> None:
        """Count a record. The `outcome` follows a number, as in "matrices are left out". The
        `refusal` gives the fault and its remedy, in case the file has no usable record."""
        self._counts[outcome] += 1
        self._firsts.setdefault(outcome, f"line {line}: {quote(name)}")
        if refusal and not self._refusal:
            self._refusal = f"line {line}: {refusal}"

    def error(self, otherwise: str) -> InputError:
        """The error for a file with no usable record: its first fault, if it has one."""
        return InputError(f"{self._path} {self._refusal or otherwise}")

    def warn(self) -> None:
        """Log all the counts as one warning, if there are any."""
        if sentences := [
            f"{count:,} {outcome}, the first on {self._firsts[outcome]}."
            for outcome, count in self._counts.items()
        ]:
            log.warning("%s: %s", self._path, " ".join(sentences))
