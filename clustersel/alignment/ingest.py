"""The ingest pipeline: parse each file into pieces, lay out the regions, and stitch the store."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from clustersel.alignment.anchors import LEFT_OUT, first_chromosome
from clustersel.alignment.pieces import Source, parse_file
from clustersel.alignment.readers import AlignmentFile, assign_queries, read_batches, recognise
from clustersel.alignment.reference import make_roster
from clustersel.alignment.regions import count_uncovered, lay_out
from clustersel.alignment.species import Roster
from clustersel.alignment.stitch import plan_shards, stitch_shard
from clustersel.alignment.stored import shard_width
from clustersel.alignment.targets import save_loci
from clustersel.engine.execution import Execution
from clustersel.engine.opening import open_run
from clustersel.engine.run import Run
from clustersel.errors import InputError, examples, quote, require_range
from clustersel.formats.aliases import SAME_NAMES, Renaming, renaming
from clustersel.formats.bed import read_bed
from clustersel.formats.files import PathLike, as_paths
from clustersel.formats.genes import read_promoters
from clustersel.formats.newick import format_newick, read_tree
from clustersel.jit import Ints
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Loci
from clustersel.sequence.same_assembly import require_within_chromosomes
from clustersel.store.arrays import Store, Written
from clustersel.store.datasets import as_dataset
from clustersel.store.layouts import SPECIES, Alignment, Pieces, variables

log = logging.getLogger("clustersel")

MAX_POSITIONS = 50_000_000_000

_VARIABLES = [SPECIES, *variables(Alignment)]


@as_dataset
def ingest(
    alignment: PathLike | Sequence[PathLike],
    *,
    tree: PathLike,
    output: PathLike,
    species: Sequence[str] | None = None,
    reference: str | None = None,
    genes: PathLike | None = None,
    upstream: int | None = None,
    regions: PathLike | None = None,
    chrom_aliases: PathLike | None = None,
    **execution: Unpack[Execution],
) -> Store:
    """Turn alignment files into an alignment store, which `run_retention` takes in their place.

    Args:
        alignment: One file or several, plain or compressed: MAF, axt, or a FASTA for each gene.
        tree: A Newick file with branch lengths. It is pruned to the species in use.
        output: The folder of the store. An interrupted ingest there is resumed.
        species: The species to keep. The default is every species in the files.
        reference: The species whose positions the store follows. The default is the first row's.
        genes: GTF, GFF, genePred or BED. Only the promoters of its transcripts are kept.
        upstream: The length of those promoters. The default is 5,000.
        regions: A BED file of the regions to keep, in place of `genes`. Without either, all is.
        chrom_aliases: UCSC's chromAlias file or NCBI's assembly report, where `genes` or `regions`
            names the chromosomes otherwise than the alignment does.
    """
    request = Request.of(
        alignment, tree, species, reference, genes, upstream, regions, chrom_aliases
    )
    with open_run(
        output,
        "ingest",
        parameters=request.parameters,
        inputs=request.inputs,
        products=["zarr.json", *(variable.name for variable in _VARIABLES)],
        execution=execution,
    ) as run:
        build_store(run, Store(run.folder), request.plan)
    return Store(run.folder)


@dataclass(frozen=True)
class Plan:
    """What to ingest."""

    files: Sequence[AlignmentFile]
    roster: Roster
    loci: Loci | None = None  # the default is all that the files align
    loci_path: PathLike = ""  # the file that they come from
    rename: Renaming = SAME_NAMES  # gives the files' chromosomes the names that the loci use


@dataclass(frozen=True)
class Request:
    """The arguments that `ingest` and `run_retention` share."""

    files: list[Path]
    tree: Path | None
    species: list[str] | None
    reference: str | None
    genes: Path | None
    upstream: int
    regions: Path | None
    chrom_aliases: Path | None

    @classmethod
    def of(
        cls,
        alignment: PathLike | Sequence[PathLike],
        tree: PathLike | None,
        species: Sequence[str] | None,
        reference: str | None,
        genes: PathLike | None,
        upstream: int | None,
        regions: PathLike | None,
        chrom_aliases: PathLike | None,
    ) -> "Request":
        if not (files := as_paths(alignment)):
            raise InputError("Give at least one alignment file.")
        if tree is None and not any(path.is_dir() for path in files):
            raise InputError(f"{files[0]} needs the tree of its species. Give --tree.")
        if genes and regions:
            raise InputError("Give --genes or --regions, but not both.")
        if upstream is not None and not genes:
            raise InputError("--upstream is the length of the promoters of --genes. Give that too.")
        require_range("--upstream", upstream := 5000 if upstream is None else upstream, 1, 10**6)
        if chrom_aliases and not (genes or regions):
            raise InputError("--chrom-aliases renames those of --genes or --regions. Give one too.")
        tree, genes, regions, aliases = (
            Path(x) if x else None for x in (tree, genes, regions, chrom_aliases)
        )
        return cls(
            files,
            tree,
            sorted(species) if species else None,
            reference,
            genes,
            upstream,
            regions,
            aliases,
        )

    @property
    def parameters(self) -> dict[str, Any]:
        upstream = self.upstream if self.genes else None
        return {"species": self.species, "reference": self.reference, "upstream": upstream}

    @property
    def inputs(self) -> dict[str, Path | list[Path] | None]:
        return {
            "alignment": self.files,
            "tree": self.tree,
            "genes": self.genes,
            "regions": self.regions,
            "chrom_aliases": self.chrom_aliases,
        }

    def plan(self) -> Plan:
        tree = read_tree(self.tree or "")
        files = recognise(self.files, tree.species)
        roster = make_roster(files, tree, self.tree or "", self.species, self.reference)
        others = [name for name in roster.species if name != roster.reference]
        files = assign_queries(files, roster.reference, others, {})
        if not (self.genes or self.regions):
            return Plan(files, roster)
        loci = (
            read_promoters(self.genes, self.upstream)
            if self.genes
            else read_bed(self.regions or "").loci
        )
        if self.chrom_aliases:
            loci = renaming(self.chrom_aliases, [first_chromosome(files[0], roster)]).of_loci(loci)
        if np.sum(loci.ends - loci.starts) > MAX_POSITIONS:
            raise InputError(
                f"{self.genes or self.regions} spans over {MAX_POSITIONS:,} bases, the limit."
            )
        if (empty := loci.ends == loci.starts).any():
            log.warning("Left out, since they have no bases: %s", examples(loci.names[empty]))
        return Plan(files, roster, loci[~empty], self.genes or self.regions or "")


def build_store(run: Run, store: Store, make_plan: Callable[[], Plan]) -> None:
    """The stages of ingest, within any run. A store that is whole needs no plan."""
    if run.is_done("layout", "stitch", "seal"):
        run.clear_scratch("ingest")
        return
    plan, scratch = make_plan(), Store(run.scratch / "ingest")
    roster, loci = plan.roster, plan.loci
    sources = [Source(file, i, Store(scratch.path / str(i))) for i, file in enumerate(plan.files)]
    if loci is not None:
        run.step("loci", lambda: save_loci(scratch, loci))
    wanted, threads = None if loci is None else scratch, run.threads // len(sources)
    run.stage("parse", partial(parse_file, roster, wanted, plan.rename, threads), sources)

    rows = _species_in_use(sources, roster)
    if loci is not None and not any(source.store.shape(Pieces.TABLE)[0] for source in sources):
        raise InputError(
            f"{sources[0].file.path} covers none of the regions, which are on "
            f"{examples(dict.fromkeys(loci.chroms))}. Check the assembly, the chromosomes' names "
            "(--chrom-aliases takes other names) and the reference species."
        )
    if loci is not None:
        require_within_chromosomes(
            loci, _chromosome_sizes(sources), plan.loci_path, plan.files[0].path
        )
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
        "left_out": _report_left_out(sources, count_uncovered(scratch, store)),
    }
    run.step("seal", lambda: store.seal(_VARIABLES, attributes | run.provenance()))
    run.clear_scratch("ingest")


def _species_in_use(sources: Sequence[Source], roster: Roster) -> Ints:
    """The indices of the roster's species that the files hold."""
    seen = np.array([source.store.read(Pieces.ROWS) for source in sources])
    lacking = np.flatnonzero(seen[:, roster.species.index(roster.reference)] == 0).tolist()
    lacking = [i for i in lacking if not sources[i].file.is_pairwise]
    if len(lacking) == len(sources):
        problem = f"has no bases of the reference, {quote(roster.reference)}"
        raise _absent(sources[0].file, roster, problem)
    if lacking:
        message = "%d files have no bases of the reference, and are left out: %s."
        log.warning(message, len(lacking), examples(sources[i].file.path.name for i in lacking))
    rows = np.flatnonzero(seen.sum(axis=0))
    if absent := sorted(set(roster.required) - {roster.species[row] for row in rows}):
        raise _absent(
            sources[-1].file, roster, f"aligns nothing of {examples(absent)} to the reference"
        )
    if len(rows) < 2:
        raise InputError(
            f"{sources[0].file.path} has no species in use but {quote(roster.reference)}. "
            "Give an alignment of two species or more."
        )
    return rows


def _chromosome_sizes(sources: Sequence[Source]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for source in sources:
        names, own = map(source.store.read, (Pieces.CHROM, Pieces.CHROM_SIZE))
        stated = {
            x: n for x, n in zip(names.tolist(), own.tolist(), strict=True) if n < MAX_POSITION
        }
        sizes |= stated
    return sizes


def _absent(file: AlignmentFile, roster: Roster, problem: str) -> InputError:
    if file.is_pairwise:
        return InputError(f"{file.path} {problem}. Check that it covers the sites.")
    batch = next(read_batches(file, roster))
    names = dict.fromkeys(name.split(".")[0] for name in batch.sources(np.arange(len(batch.rows))))
    return InputError(
        f"{file.path} {problem}. Its first rows are of {examples(names)}. Mend the species' names."
    )


def _report_left_out(sources: Sequence[Source], uncovered: int) -> dict[str, int]:
    counts = np.sum([source.store.read(Pieces.LEFT_OUT) for source in sources], axis=0)
    left_out = dict(zip(LEFT_OUT, counts.tolist(), strict=True))
    left_out["loci that no block covers"] = uncovered
    for reason, count in left_out.items():
        if count:
            log.warning("Left out of the alignment: %s %s.", f"{count:,}", reason)
    return left_out
