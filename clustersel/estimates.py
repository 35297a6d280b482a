"""What a run would submit and need, from the sizes of its inputs. Nothing is written."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustersel.alignment.stored import shard_width
from clustersel.engine.opening import plan
from clustersel.engine.profiles import load_profile
from clustersel.formats.files import PathLike, as_paths, open_bytes
from clustersel.formats.newick import read_tree
from clustersel.retention.calibrated import count_blocks, count_parts
from clustersel.selection.calibrated.anchors import bases_per_part
from clustersel.selection.calibrated.learning import HALVES
from clustersel.selection.paper.null_stages import SITES_PER_TASK
from clustersel.selection.settings import SCORERS
from clustersel.store.arrays import Store
from clustersel.store.layouts import Alignment

_SAMPLE = 1 << 22
_PACKING = 4  # text in a compressed file, for each of its bytes
_PROCESS = 0.4e9  # Python and the libraries
_SITE = 300  # bases, where only the number of peaks is known


@dataclass(frozen=True)
class Forecast:
    """Estimates, in bytes. An alignment's size is exact only for a store."""

    partitions: dict[str, int]
    memory_per_thread: float
    disk: float  # at its fullest
    job_script: str | None


def forecast(
    function: Callable[..., Any], *, cluster: PathLike | None = None, **arguments: Any
) -> Forecast:
    """Check a call of a long function, such as `run_retention`, and estimate what it needs."""
    planned = plan(function, cluster=cluster, **arguments)
    command, given = planned.request.command, planned.request.arguments()
    needs = {"ingest": _alignment, "retention": _alignment, "train": _sites, "selection": _sites}
    partitions, memory, disk = needs[command](given) if command in needs else ({}, 0.0, 1e8)
    script = load_profile(cluster).script(planned.folder, "worker", "worker-1") if cluster else None
    return Forecast(partitions, _PROCESS + memory, disk, script)


def _alignment(given: dict[str, Any]) -> tuple[dict[str, int], float, float]:
    files = as_paths(given["alignment"])
    if stored := files[0].is_dir():
        n_species, positions = Store(files[0]).shape(Alignment.BASES)
    else:
        n_species = len(given["species"] or read_tree(given["tree"]).species)
        positions = int(sum(_text(path)[0] for path in files) / n_species)
        if genes := given.get("genes"):
            positions = min(positions, int(_text(Path(genes))[1]) * given["upstream"])
    width, cells = shard_width(n_species), n_species * positions
    shards, shard_bytes = -(-positions // width), n_species * min(width, positions)
    partitions = {} if stored else {"parse": len(files), "stitch": shards}
    memory, disk = 4.0 * shard_bytes, 0 if stored else 0.6 * cells
    if "method" in given:
        motifs, paper = 4 ** given["k"], given["method"] == "paper"
        counts = n_species if paper else count_parts(2 * cells)
        partitions |= {"survey": shards} | ({} if paper else {"ancestors": shards})
        partitions |= {"count": counts, "fit": count_blocks(motifs)}
        memory += (40 if paper else 140) * motifs
        disk += (100 + 4 * counts) * motifs if paper else 0.3 * cells + (200 + 20 * counts) * motifs
    return partitions, memory, disk


def _sites(given: dict[str, Any]) -> tuple[dict[str, int], float, float]:
    factors = list(given.get("factors", {"": given.get("peaks", ())}).values())
    if peaks := [path for files in factors for path in as_paths(files)]:
        bases = _SITE * sum(_text(path)[1] for path in peaks)
    else:
        bases = _text(Path(given.get("derived") or given["positives"]))[0]
    calibrated = given.get("method") == "calibrated"
    models = len(factors) * (1 + (HALVES if calibrated else given.get("folds") or 0))
    partitions = {} if any(map(given.get, SCORERS)) else {"train": models}
    species = len(read_tree(given["tree"]).species) if given.get("tree") else 3
    asked = given.get("branches") or ()
    branches = 2 * species - 4 if "all" in asked else 2 + len(asked)
    if "method" in given:
        per_task = bases_per_part(int(bases), 2 * species) if calibrated else _SITE * SITES_PER_TASK
        partitions["test"] = int(1 + bases / per_task)
    genome = 4 * min(_text(Path(given["genome"]))[0], 2.5e8) if given.get("genome") else 0
    kmers, cells = 4 ** given["l"], calibrated * (species / 2 + 4 * branches)
    return (
        partitions,
        max(16 * bases + 40 * kmers, genome),
        (6 + cells) * bases + 4 * models * kmers,
    )


def _text(path: Path) -> tuple[float, float]:
    """About how many characters and lines a file holds."""
    with open_bytes(path) as stream, path.open("rb") as raw:
        sample = stream.read(_SAMPLE)
        packed = raw.read(64) != sample[:64]
    size = len(sample)
    if size == _SAMPLE:
        size = path.stat().st_size * (_PACKING if packed else 1)
    return size, size * sample.count(b"\n") / max(len(sample), 1)
