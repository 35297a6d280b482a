"""How many sites a selection run has, and how long they are, for its forecast."""

from dataclasses import dataclass
from functools import cached_property

from clustersel.engine.plan import Needs
from clustersel.formats.byte_ranges import is_plain, text_size
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.peaks import read_samples

_USUAL_SITE = 200  # bases, where only the size of a FASTA file is known
_PACKING = 4  # bases in a byte of a packed genome, whose start is mostly N and so no sample
_LONGEST_CHROMOSOME = 2.5e8


@dataclass(frozen=True)
class SitesSize:
    """It reads the peaks, but only the start of any other file."""

    settings: SelectionSettings

    @cached_property
    def _measured(self) -> tuple[int, int]:
        if derived := self.settings.derived:
            return int(text_size(derived) / _USUAL_SITE), int(text_size(derived))
        sites = read_samples(self.settings).sites
        return len(sites), int((sites.ends - sites.starts).sum())

    @property
    def count(self) -> int:
        return self._measured[0]

    @property
    def bases(self) -> int:
        return self._measured[1]

    @property
    def chromosome(self) -> float:
        """The most bases of the genome that are held at once."""
        if not (genome := self.settings.genome):
            return 0
        packing = 1 if genome.suffix.lower() != ".2bit" and is_plain(genome) else _PACKING
        return min(packing * genome.stat().st_size, _LONGEST_CHROMOSOME)


def table_needs(size: SitesSize, branches: int) -> Needs:
    """What results.zarr and the tables take. About one base in fifty changes on a branch."""
    substitutions = size.bases / 50
    memory = 1000 * size.count + 500 * substitutions
    return Needs(1, memory, branches * (250 * size.count + 70 * substitutions))
