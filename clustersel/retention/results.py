"""The last stages of a retention run: rank the motifs, and write results.zarr and motifs.tsv."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustersel.engine.plan import EVERY_OPTION, Job, Needs, Stage, step
from clustersel.engine.publish import publish
from clustersel.engine.record import provenance
from clustersel.errors import InputError
from clustersel.formats.newick import format_newick
from clustersel.formats.table import format_table
from clustersel.retention.calibrated.clades import choose_clades
from clustersel.retention.calibrated.evidence import q_values
from clustersel.retention.calibrated.scan import Scan
from clustersel.retention.estimates import blocks_of, read_estimates
from clustersel.retention.study import Sizer, Study
from clustersel.store.arrays import Variable, Written, variables
from clustersel.store.frames import Frames, write_frames
from clustersel.store.layouts.alignment import SPECIES
from clustersel.store.layouts.retention import (
    GENE,
    Assembled,
    AssembledNames,
    BestCopies,
    Clades,
    Mapped,
    MappedProfiles,
    PaperRetention,
    Retention,
    TargetGenes,
)

_NAMED_AT_ONCE = 1 << 17  # motifs, in one chunk of their names
_BY_CLADE = [variable for variable in variables(Clades) if variable != Clades.CLADE]


class _Column(NamedTuple):
    """A column of numbers in motifs.tsv."""

    heading: str
    variable: Variable
    scope: int = 0


def result_stages(
    study: Study, size: Sizer, earlier: Sequence[Stage], n_clades: int
) -> list[Stage]:
    """The stages that follow "fit". The last, "results", waits for all the `earlier` ones."""
    n, blocks = study.catalogue.n_motifs, blocks_of(study.catalogue.n_motifs)
    names = range(0, n, _NAMED_AT_ONCE)
    n_columns = len(_columns(study, ["clade"] * n_clades))

    def columns() -> list[Job]:
        own = _columns(study, _clades(study))
        return [
            *(partial(_write_column, study, column) for column in own),
            *(partial(_write_names, study, first) for first in names),
        ]

    def packed(bytes_for_a_cell: float) -> float:
        """Motifs that the alignment lacks take next to no room."""
        return n_columns * bytes_for_a_cell * study.catalogue.seen_in(size(), 1)

    def column_needs() -> Needs:
        return Needs(n_columns + len(names), 40 * n, packed(3.5) + 4 * n, packed(4) + 4 * n)

    def text_bytes() -> float:
        return packed(3) + (12 + 3 * n_columns) * n

    last = [stage.name for stage in earlier if stage.name in ("gather", "assembled", "tracks")]
    return [
        step(
            "rank",
            partial(_rank, study),
            after=["fit"],
            uses=["assemble", "occurrences"],
            needs=lambda: Needs(1, 64 * n, 0, 12 * n),
        ),
        Stage("columns", columns, ["rank"], needs=column_needs),
        Stage(
            "rows",
            lambda: [partial(_format_rows, study, block) for block in blocks],
            ["rank", "columns"],
            needs=lambda: Needs(len(blocks), scratch=0.7 * text_bytes()),
        ),
        step(
            "table",
            partial(_write_table, study),
            after=["rows"],
            needs=lambda: Needs(disk=text_bytes()),
        ),
        step("results", partial(_seal, study), after=["table", *last], uses=[EVERY_OPTION]),
    ]


def _clades(study: Study) -> list[str]:
    return list(choose_clades(study.unsettled.tree, study.settings.clades))


def _columns(study: Study, clades: Sequence[str]) -> list[_Column]:
    own = [Retention.RANK, Retention.S, Retention.OCCURRENCES]
    if study.settings.method != "paper":
        own = [v for v in variables(Retention) if v.dtype is not str]
    return [_Column(variable.name, variable) for variable in own] + [
        _Column(f"{variable.name}_{clade}", variable, scope)
        for scope, clade in enumerate(clades, 1)
        for variable in _BY_CLADE
    ]


def _estimates(study: Study, name: str, scope: int = 0) -> NDArray[Any]:
    return read_estimates(study.work("fit", ""), name, study.catalogue.n_motifs, scope)


def _rank(study: Study) -> Written:
    """Motifs rank by the lower bound of s, where there is one; then by their occurrences."""
    results, n = study.results, study.catalogue.n_motifs
    merit = _estimates(study, "s" if study.settings.method == "paper" else "s_low")
    if study.settings.method != "paper" and not study.patterns and np.isnan(merit).all():
        raise InputError("No window is aligned along any branch. Check the alignment, or lower -k.")
    order = np.lexsort((-_estimates(study, "occurrences"), -merit))  # NaN is last
    rank = np.empty(n, np.int64)
    rank[order] = np.arange(1, n + 1)
    rank[np.isnan(merit)] = -1
    orders = {str(block.start): order[block] for block in blocks_of(n)}
    written = write_frames(study.scratch("rank", "ranks"), orders | {"rank": rank})

    written += results.put({SPECIES: study.unsettled.tree.species})
    written += results.declare(Retention.MOTIF, (n,), (min(_NAMED_AT_ONCE, n),))
    if study.patterns:
        written += results.put({Retention.CONSENSUS: [p.consensus for p in study.patterns]})
    if clades := _clades(study):
        written += results.put({Clades.CLADE: clades})
        for variable in _BY_CLADE:
            written += results.declare(variable, (len(clades), n), (1, n))
    return written


def _write_column(study: Study, column: _Column) -> Written:
    """Write one array of results.zarr, and keep it in the order of the ranks for the table."""
    ranks, variable = Frames(study.scratch("rank", "ranks")), column.variable
    name = variable.name.removeprefix("clade_")
    if variable == Retention.RANK:
        values = ranks["rank"]
    elif name in ("q", "contrast_q"):
        p = _estimates(study, name.removesuffix("q") + "p", column.scope)
        values = q_values(p, study.catalogue.distinct())
    else:
        values = _estimates(study, name, column.scope)
    values = values.astype(variable.dtype)
    firsts = [str(block.start) for block in blocks_of(len(values))]
    path = study.scratch("columns", f"{variable.name}.{column.scope}")
    written = write_frames(path, {first: values[ranks[first]] for first in firsts})
    if column.scope:
        return written + study.results.write(variable, values[None], column.scope - 1, 0)
    return written + study.results.put({variable: values})


def _write_names(study: Study, first: int) -> Written:
    numbers = np.arange(first, min(first + _NAMED_AT_ONCE, study.catalogue.n_motifs))
    names = np.array(study.catalogue.names(numbers), object)
    return study.results.write(Retention.MOTIF, names, first)


def _format_rows(study: Study, block: slice) -> Written:
    """The text of the rows of motifs.tsv at some ranks."""
    catalogue, first = study.catalogue, str(block.start)
    motifs = Frames(study.scratch("rank", "ranks"))[first]
    table: dict[str, Any] = {"motif": catalogue.names(motifs)}
    columns = _columns(study, _clades(study))
    last = Retention.OCCURRENCES if study.settings.method == "paper" else Retention.GAINS
    for own in columns:
        stored = Frames(study.scratch("columns", f"{own.variable.name}.{own.scope}"))
        table[own.heading] = stored[first]
        if own.variable == last and (patterns := study.patterns):
            table["consensus"] = [patterns[motif].consensus for motif in motifs]
    text = "".join(format_table(table, header=block.start == 0)).encode()
    return write_frames(study.scratch("rows", first), {"text": np.frombuffer(text, "S1")})


def _write_table(study: Study) -> Written:
    blocks = (study.scratch("rows", block.start) for block in blocks_of(study.catalogue.n_motifs))
    texts = (Frames(path)["text"].tobytes() for path in blocks)
    return [publish(study.settings.output, "motifs.tsv", texts)]


def _seal(study: Study) -> Written:
    alignment = study.alignment
    attributes = {
        "kind": "retention",
        "reference": alignment.tree.species[alignment.reference],
        "tree": format_newick(alignment.tree),
        "positions": alignment.positions,
        "left_out": alignment.store.attributes("alignment")["left_out"],
        **vars(study.survey),
    }
    if study.settings.method != "paper":
        attributes["tau"] = Scan(study, study.catalogue).baseline().tau
    tables = Retention, PaperRetention, Clades, Assembled, AssembledNames
    mapped = Mapped, MappedProfiles, BestCopies, TargetGenes
    layout = [SPECIES, GENE, *chain.from_iterable(map(variables, (*tables, *mapped)))]
    return study.results.seal(layout, attributes | provenance(study.settings.output, "results"))
