"""The outside evidence that a run is checked against."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clustersel.errors import InputError, require_range


@dataclass(frozen=True)
class Evidence:
    """`validate` describes these."""

    motif_db: Path | None
    chip_peaks: Sequence[Path]
    genome: Path | None
    paralogs: Path | None
    variants: Path | None
    samples: Sequence[str] | None
    min_frequency: float
    signal: Path | None
    genes: Path | None
    expression: Path | None
    gene_sets: Path | None
    gene_map: Path | None
    chrom_aliases: Path | None
    top: int
    seed: int

    def __post_init__(self) -> None:
        require_range("--top", self.top, 1, 5000)
        require_range("--min-frequency", self.min_frequency, 0, 0.5)
        require_range("--seed", self.seed, 0, 2**63)

    def files(self) -> list[tuple[str, Path]]:
        """Each file that was given, after the name of its option."""
        lists = {name: x if isinstance(x, list) else [x] for name, x in vars(self).items()}
        return [(name, x) for name, own in lists.items() for x in own if isinstance(x, Path)]

    def require(self, needed: str, names: Sequence[str]) -> None:
        if not getattr(self, needed):
            self.refuse(names, f"needs --{needed.replace('_', '-')}")

    def refuse(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} {reason}.")
