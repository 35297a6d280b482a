"""The ingest pipeline: parse each file into pieces, lay out the regions, and stitch the store."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from clustersel.alignment.pairwise import Pair
from clustersel.alignment.pieces import LEFT_OUT, Source, parse_file
from clustersel.alignment.regions import lay_out
from clustersel.alignment.species import Roster, make_roster
from clustersel.alignment.stitch import plan_shards, stitch_shard
from clustersel.alignment.stored import shard_width
from clustersel.alignment.targets import save_loci
from clustersel.engine.cluster import Execution
from clustersel.engine.run import Run, open_run
from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike, as_paths
from clustersel.formats.maf import read_maf
from clustersel.formats.newick import format_newick
from clustersel.jit import Ints
from clustersel.sequence.loci import Loci
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import SPECIES, Alignment, Pieces, variables

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger("clustersel")

_VARIABLES = [SPECIES, *variables(Alignment)]


def ingest(
    alignment: PathLike | Sequence[PathLike],
    *,
    tree: PathLike,
    output: PathLike,
    species: Sequence[str] | None = None,
    reference: str | None = None,
    **execution: Unpack[Execution],
) -> "xr.Dataset":
    """Turn MAF files into an alignment store, which `run_retention` takes in their place.

    Args:
        alignment: One MAF file or several, plain or compressed.
        tree: A Newick file with branch lengths. It is pruned to the species in use.
        output: The folder of the store. An interrupted ingest there is resumed.
        species: The species to keep. The default is every species in the files.
        reference: The species whose positions the store follows. The default is the first row's.
    """
    files = as_paths(alignment)
    with open_run(
        output,
        "ingest",
        parameters={"species": species and sorted(species), "reference": reference},
        inputs={"alignment": files, "tree": Path(tree)},
        products=["zarr.json", *(variable.name for variable in _VARIABLES)],
        execution=execution,
    ) as run:
        build_store(run, Store(run.folder), lambda: plan_ingest(files, tree, species, reference))
    return Store(run.folder).dataset()


@dataclass(frozen=True)
class Plan:
    """What to ingest."""

    files: Sequence[Path]
    roster: Roster
    loci: Loci | None = None  # the default is all that the files align
    pairs: Sequence[Pair | None] = ()  # for the files that are pairwise


def plan_ingest(
    files: Sequence[Path], tree: PathLike, species: Sequence[str] | None, reference: str | None
) -> Plan:
    if not files:
        raise InputError("Give at least one alignment file.")
    return Plan(files, make_roster(files[0], tree, species, reference))


def build_store(run: Run, store: Store, make_plan: Callable[[], Plan]) -> None:
    """The stages of ingest, within any run. A store that is whole needs no plan."""
    if run.is_done("layout", "stitch", "seal"):
        run.clear_scratch()
        return
    plan, scratch = make_plan(), Store(run.scratch / "ingest")
    roster, loci = plan.roster, plan.loci
    sources = [
        Source(path.absolute(), Store(scratch.path / str(i)), pair)
        for i, (path, pair) in enumerate(zip_longest(plan.files, plan.pairs))
    ]
    if loci is not None:
        run.step("loci", lambda: save_loci(scratch, loci))
    run.stage("parse", partial(parse_file, roster, None if loci is None else scratch), sources)

    rows = _species_in_use(sources, roster)
    names = [roster.species[row] for row in rows]
    anchor = roster.species.index(roster.reference)
    width = shard_width(len(rows))

    def write_layout() -> Written:
        written = lay_out(sources, anchor, loci, scratch, store) + store.put({SPECIES: names})
        positions = int(store.read(Alignment.REGION_LENGTH).sum())
        chunk = min(width, positions)
        shape = len(rows), positions
        return written + store.declare(Alignment.BASES, shape, (1, chunk), (len(rows), chunk))

    run.step("layout", write_layout)
    stitch = partial(stitch_shard, sources, rows, names.index(roster.reference), scratch, store)
    run.stage("stitch", stitch, plan_shards(scratch, store, width))

    attributes = {
        "kind": "alignment",
        "reference": roster.reference,
        "tree": format_newick(roster.tree.prune(names)),
        "left_out": _report_left_out(sources),
    }
    run.step("seal", lambda: store.seal(_VARIABLES, attributes | run.provenance()))
    run.clear_scratch()


def _species_in_use(sources: Sequence[Source], roster: Roster) -> Ints:
    """The indices of the roster's species that the files hold."""
    seen = np.array([source.store.read(Pieces.ROWS) for source in sources])
    for i in np.flatnonzero(seen[:, roster.species.index(roster.reference)] == 0).tolist():
        if sources[i].pair is None:
            raise _absent(sources[i], f"has no bases of the reference, {quote(roster.reference)}")
    rows = np.flatnonzero(seen.sum(axis=0))
    if absent := sorted(set(roster.required) - {roster.species[row] for row in rows}):
        raise _absent(sources[-1], f"aligns nothing of {examples(absent)} to the reference")
    if len(rows) < 2:
        raise InputError(
            f"{sources[0].path} has no species in use but {quote(roster.reference)}. "
            "Give an alignment of two species or more."
        )
    return rows


def _absent(source: Source, problem: str) -> InputError:
    if source.pair:
        return InputError(f"{source.path} {problem}. Check that it covers the sites.")
    batch = next(read_maf(source.path, 1 << 20))
    names = dict.fromkeys(name.split(".")[0] for name in batch.sources(np.arange(len(batch.rows))))
    return InputError(
        f"{source.path} {problem}. Its first rows are of {examples(names)}. Mend the species' names."
    )


def _report_left_out(sources: Sequence[Source]) -> dict[str, int]:
    counts = np.sum([source.store.read(Pieces.LEFT_OUT) for source in sources], axis=0)
    left_out = dict(zip(LEFT_OUT, counts.tolist(), strict=True))
    for reason, count in left_out.items():
        if count:
            log.warning("Left out of the alignment: %s %s.", f"{count:,}", reason)
    return left_out
