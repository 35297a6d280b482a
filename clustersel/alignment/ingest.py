"""The stages that make an alignment store: parse the files, lay out the regions, and stitch."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from clustersel.alignment import layout as laying
from clustersel.alignment.chunks import choose_chunking
from clustersel.alignment.file_parts import FilePart, divide_files
from clustersel.alignment.layout import REGION_VARIABLES, REGIONS_IN_A_CHUNK, Layout
from clustersel.alignment.parse_blocks import parse_part
from clustersel.alignment.piece_index import TILE_PIECES, PieceIndex, write_index
from clustersel.alignment.readers import Naming
from clustersel.alignment.reference import make_roster
from clustersel.alignment.settings import ALIGNMENT_OPTIONS, AlignmentSettings
from clustersel.alignment.size import AlignmentSize, estimate_size
from clustersel.alignment.species import Roster, choose_species
from clustersel.alignment.spools import MOST_PIECES
from clustersel.alignment.stitch import stitch_shard
from clustersel.alignment.targets import save_targets
from clustersel.engine.plan import Job, Needs, Plan, Stage, Task, step
from clustersel.engine.receipts import SCRATCH, WORK
from clustersel.engine.record import provenance
from clustersel.engine.request import Request
from clustersel.formats.bed import read_bed
from clustersel.formats.genes import read_promoters
from clustersel.formats.newick import format_newick, read_tree
from clustersel.sequence.loci import Loci
from clustersel.sequence.tree import Tree
from clustersel.store.arrays import Store, Written, variables
from clustersel.store.layouts.alignment import SPECIES, Alignment

log = logging.getLogger("clustersel")

STORED = "seal"  # the stage after which the store is whole

_VARIABLES = [SPECIES, *variables(Alignment)]
_PARSING = 4e7  # bytes that a task holds for its batches
_PER_PIECE = 400  # bytes, while pieces are sorted


@dataclass(frozen=True)
class WantedLoci:
    """The loci to which a store is confined."""

    read: Callable[[], Loci]  # is called by a task
    source: Path  # their file, for messages
    aliases: Path | None
    uses: Sequence[str]
    after: Sequence[str] = ()
    guess_positions: Callable[[], int] | None = None  # if they cannot be read before the run


@dataclass(frozen=True)
class Ingest:
    """One store, and what it is made from. No file is read until a stage or a forecast needs it."""

    request: Request
    store: Store
    files: Sequence[Path]
    make_naming: Callable[[], Naming]
    uses: Sequence[str]  # the options behind the naming
    wanted: WantedLoci | None = None

    def stages(self) -> list[Stage]:
        loci = ["loci"] * bool(self.wanted)
        laid_out = [*loci, "index", "layout"]
        return [
            *self._loci_stage(),
            Stage("parse", self._parse, loci, self.uses, self._parse_needs, divides="alignment"),
            Stage("index", self._index, [*loci, "parse"], light=True),
            Stage("layout", self._lay_out, [*loci, "parse", "index"], needs=self._layout_needs),
            Stage("declare", self._declare, laid_out, light=True),
            Stage("regions", self._regions, [*laid_out, "declare"], needs=self._region_needs),
            Stage(
                "stitch",
                self._stitch,
                ["parse", "index", "layout", "declare"],
                needs=self._stitch_needs,
            ),
            step(
                STORED, partial(_seal, self.request.output, self.store), after=["regions", "stitch"]
            ),
        ]

    @cached_property
    def size(self) -> AlignmentSize:
        """An estimate, for a forecast."""
        wanted = self.wanted
        if wanted and wanted.guess_positions:
            return estimate_size(self._parts, self._naming, None, wanted.guess_positions())
        return estimate_size(self._parts, self._naming, wanted.read() if wanted else None)

    @cached_property
    def _naming(self) -> Naming:
        return self.make_naming()

    @cached_property
    def _parts(self) -> list[FilePart]:
        return list(divide_files(self.files, self._naming))

    def _scratch(self, stage: str) -> Path:
        return self.request.output / SCRATCH / stage

    @property
    def _targets(self) -> Path | None:
        return self._scratch("loci") / "targets" if self.wanted else None

    @property
    def _index_path(self) -> Path:
        return self._scratch("index") / "pieces"

    def _loci_stage(self) -> list[Stage]:
        if not (self.wanted and self._targets):
            return []
        wanted = self.wanted
        save = partial(_save_loci, self._targets, wanted.read, wanted.source, wanted.aliases)
        return [step("loci", save, after=wanted.after, uses=wanted.uses)]

    def _parse(self) -> list[Task]:
        naming, threads = self._naming, self.request.threads // len(self._parts)
        parse = partial(parse_part, self._scratch("parse"), naming, self._targets, threads)
        shared = naming.roster.reference, naming.in_order
        return [
            Task(
                partial(parse, part),
                part.label,
                [*part.files.values()],
                [*shared, part.span, [path.name for path in part.files.values()]],
            )
            for part in self._parts
        ]

    def _index(self) -> list[Job]:
        labels, spools = [part.label for part in self._parts], self._scratch("parse")
        given = labels, self.files, self._naming.roster, self._targets
        return [partial(write_index, self._index_path, spools, *given)]

    def _lay_out(self) -> list[Job]:
        folder, index = self._scratch("layout"), self._index_path
        tiles = range(len(PieceIndex(index).facts["tiles"]) - 1)
        return [
            partial(laying.lay_out_tile, folder / str(n), index, self._targets, n) for n in tiles
        ]

    def _declare(self) -> list[Job]:
        given = self.store, self._naming.roster, self._index_path, self._targets
        return [partial(_declare, self.request.output, *given)]

    def _regions(self) -> list[Job]:
        layout = _read_layout(self.request.output)
        given = self.store, layout, self._index_path
        firsts = range(0, layout.first_regions[-1], REGIONS_IN_A_CHUNK)
        return [
            partial(laying.write_loci, *given, self._targets),
            *(partial(laying.write_regions, *given, first) for first in firsts),
        ]

    def _stitch(self) -> list[Job]:
        folder = self.request.output
        layout, facts = _read_layout(folder), _notes(folder).notes()
        positions, reference = (
            layout.first_positions[-1],
            facts["species"].index(facts["reference"]),
        )
        width = choose_chunking(len(facts["species"]), positions).shard_width
        stitch = partial(stitch_shard, self.store, layout, self._index_path, reference, folder)
        starts = range(0, positions, width)
        return [partial(stitch, slice(start, min(start + width, positions))) for start in starts]

    def _parse_needs(self) -> Needs:
        count, size = len(self._parts), self.size
        memory = _PARSING + _PER_PIECE * min(size.pieces / count, MOST_PIECES)
        return Needs(count, memory, scratch=size.spool_bytes + 10 * size.pieces)

    def _layout_needs(self) -> Needs:
        size = self.size
        memory = _PER_PIECE * min(size.pieces, TILE_PIECES)
        return Needs(1 + size.pieces // TILE_PIECES, memory, scratch=4 * size.regions)

    def _region_needs(self) -> Needs:
        count = self.size.regions
        memory = _PER_PIECE * min(count, REGIONS_IN_A_CHUNK)
        return Needs(2 + count // REGIONS_IN_A_CHUNK, memory, disk=4 * count)

    def _stitch_needs(self) -> Needs:
        size = self.size
        pieces = size.pieces / size.shards * (_PER_PIECE + 5 * size.species)
        return Needs(size.shards, 2 * size.shard_cells + pieces, disk=size.store_bytes)


def ingest_files(settings: AlignmentSettings, store: Store, tree: Tree) -> Ingest:
    """The ingest that `clustersel ingest` and `clustersel retention` ask for."""
    source, wanted = settings.genes or settings.regions, None
    chosen = settings.tree or "", settings.species, settings.reference
    choose_species(tree, *chosen)
    if source:
        read = partial(_read_loci, source, settings.upstream)
        uses = "genes", "upstream", "regions", "chrom_aliases"
        wanted = WantedLoci(read, source, settings.chrom_aliases, uses)

    def make_naming() -> Naming:
        return Naming.of(settings.alignment, make_roster(settings.alignment, tree, *chosen), {})

    return Ingest(settings, store, settings.alignment, make_naming, ALIGNMENT_OPTIONS[1:], wanted)


def plan_ingest(settings: AlignmentSettings) -> Plan:
    ingest = ingest_files(settings, Store(settings.output), read_tree(settings.tree or ""))
    products = ["zarr.json", *(variable.name for variable in _VARIABLES)]
    return Plan(settings, ingest.stages(), products, settings.output)


def _read_loci(path: Path, upstream: int | None) -> Loci:
    return read_promoters(path, upstream) if upstream else read_bed(path).loci


def _save_loci(path: Path, read: Callable[[], Loci], source: Path, aliases: Path | None) -> Written:
    return save_targets(path, read(), source, aliases)


def _notes(folder: Path) -> Store:
    return Store(folder / WORK / "declare")


def _read_layout(folder: Path) -> Layout:
    facts = _notes(folder).notes()
    return Layout(folder / SCRATCH / "layout", facts["first_positions"], facts["first_regions"])


def _declare(
    folder: Path, store: Store, roster: Roster, index_path: Path, targets: Path | None
) -> Written:
    """Now that the store's size is known, declare its arrays, and note what its seal will say."""
    index = PieceIndex(index_path)
    layout = Layout.of_tiles(folder / SCRATCH / "layout", len(index.facts["tiles"]) - 1)
    names = [roster.species[row] for row in index.facts["rows"]]
    left_out = index.facts["left_out"]
    left_out["loci that no block covers"] = laying.count_uncovered(layout, targets)
    for reason, count in left_out.items():
        if count:
            log.warning("Left out of the alignment: %s %s.", f"{count:,}", reason)

    shape, n_regions = (len(names), layout.first_positions[-1]), layout.first_regions[-1]
    chunking = choose_chunking(*shape)
    shard = -(-len(names) // chunking.chunk[0]) * chunking.chunk[0], chunking.shard_width
    written = store.declare(Alignment.BASES, shape, chunking.chunk, shard, chunking.joins_species)
    for variable in REGION_VARIABLES:
        written += store.declare(variable, (n_regions,), (min(n_regions, REGIONS_IN_A_CHUNK),))
    facts = {"species": names, "reference": roster.reference, "left_out": left_out}
    facts |= {"tree": format_newick(roster.tree.prune(names))}
    facts |= {"first_positions": layout.first_positions, "first_regions": layout.first_regions}
    return written + store.put({SPECIES: names}) + _notes(folder).note("layout", facts)


def _seal(folder: Path, store: Store) -> Written:
    facts = _notes(folder).notes()
    attributes = {"kind": "alignment"} | {x: facts[x] for x in ("reference", "tree", "left_out")}
    return store.seal(_VARIABLES, attributes | provenance(folder, STORED))
