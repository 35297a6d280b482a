"""What is shown of one motif: its logo, its s, its retention along the tree, and its copies."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustersel.errors import InputError, examples, quote
from clustersel.formats.motifs import read_motifs
from clustersel.formats.newick import parse_newick
from clustersel.jit import Floats, Ints
from clustersel.report import panels
from clustersel.report.drawing import BLUE, GREY, HALF, ORANGE, PALE, Panel, Scale, View
from clustersel.report.page import Checks, text_rows
from clustersel.report.panels import Estimate
from clustersel.retention.open_results import (
    FinishedScan,
    assembled_matrices,
    known_name,
    named_after,
)
from clustersel.retention.strands import distinct_ranks
from clustersel.sequence.kmers import kmer_length, kmer_names
from clustersel.sequence.patterns import bases_in, masks_of
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.arrays import variables
from clustersel.store.layouts.retention import (
    Assembled,
    AssembledNames,
    BestCopies,
    Clades,
    Mapped,
    MappedProfiles,
    Retention,
    TargetGenes,
)

Row = Mapping[Any, Any]

_MOST_GENES = 10
_LEAST_EXPECTED = 3  # losses on a branch, for their ratio to be worth a colour
_SLOWER = {
    "under 1": ORANGE,
    "1-2": GREY,
    "2-4": "#8cc4e6",
    "4-8": BLUE,
    "8+ times fewer": "#00304d",
}


class Motifs:
    """The motifs of a finished scan, with all that the run and its checks know of each."""

    def __init__(self, scan: FinishedScan, checks: Checks):
        self.scan, self.checks, results = scan, checks, scan.results
        self.columns = results.table([v for v in variables(Retention) if v != Retention.MOTIF])
        self.ranks = distinct_ranks(self.columns["rank"], scan.attributes)
        self.are_given = "consensus" in self.columns
        self.tree = parse_newick(scan.attributes["tree"], str(scan.folder))

    def best(self, count: int) -> pd.DataFrame:
        """The best rows of motifs.tsv, in order."""
        best = np.flatnonzero((self.ranks > 0) & (self.ranks <= count))
        return self._rows(best[np.argsort(self.ranks[best])])

    @cached_property
    def assembled(self) -> pd.DataFrame:
        """The assembled motifs, the least P first. A check's names replace the run's own."""
        table = self._table("assembled_", Assembled, AssembledNames)
        if len(table) and (names := self.checks.get("assembled_names")) is not None:
            table = table.drop(columns=names.columns[1:], errors="ignore").merge(names, how="left")
        return table.sort_values("p", kind="stable") if len(table) else table

    @cached_property
    def mapped(self) -> pd.DataFrame:
        return self._table("mapped_", Mapped)

    def find(self, text: str) -> Row:
        """The row of an assembled motif, a given one or a k-mer.

        A word of a given or known motif's name is enough. Of several assembled motifs that
        resemble it, that with the least P is taken.
        """
        assembled: list[Row] = self.assembled.to_dict("records")
        if own := [row for row in assembled if row["motif"] == text.upper()]:
            return own[0]
        if self.are_given:
            name = text if text in self._given else self.scan.pattern(text).name
            if name in self._given:
                return self._row(self._given.index(name))
        elif set(text.upper()) <= set("ACGT") and 4 ** len(text) == len(self.ranks):
            code = int(text.upper().translate(str.maketrans("ACGT", "0123")), 4)
            return self._row(code)
        if row := named_after(text, assembled):
            return row
        names = [row["motif"] for row in assembled] + self.best(5)["motif"].tolist()
        raise InputError(
            f"{self.scan.folder} has no motif {quote(text)}. It has {examples(names)}."
        )

    def counts(self, row: Row) -> Floats:
        """A motif's matrix, or else the bases that its letters allow, by position and base."""
        has_matrix = self.are_given or "seed" in row
        own = self._matrices.get(row["motif"]) if has_matrix else None
        own = row.get("consensus", row["motif"]) if own is None else own
        return bases_in(masks_of(own)) + 1e-9 if isinstance(own, str) else own

    def view(self, row: Row) -> View:
        """The view of a row of `assembled`, or of `best`."""
        name, view = row["motif"], View(row["motif"], label_of(row), _describe(row))
        view.panels.append(panels.logo(self.counts(row), "Sequence"))
        if not np.isnan(row["s"]):
            view.panels.append(self._estimates(row))
        if name in (mapped := self.mapped.get("motif", pd.Series()).tolist()):
            self._add_copies(view, mapped.index(name))
        elif len(self.mapped) and "seed" in row:
            view.sentences.append(f"Copies are mapped only for motifs with q < {SIGNIFICANT}.")
        return view

    def _table(self, prefix: str, *declared: type) -> pd.DataFrame:
        wanted = [variable for layout in declared for variable in variables(layout)]
        return pd.DataFrame(self.scan.results.table(wanted, prefix))

    def _row(self, number: int) -> Row:
        return dict(self._rows(np.array([number])).to_dict("records")[0])

    def _rows(self, numbers: Ints) -> pd.DataFrame:
        if self.are_given:
            names = [self._given[number] for number in numbers]
        else:
            names = kmer_names(numbers, kmer_length(len(self.ranks)))
        rows = pd.DataFrame({"motif": names} | {k: x[numbers] for k, x in self.columns.items()})
        if "known_motifs" in self.checks:
            known = self.checks["known_motifs"].drop_duplicates("motif").set_index("motif")
            rows["matches"] = rows["motif"].map(known["matches"])
        return rows.assign(number=numbers)

    @cached_property
    def _given(self) -> list[str]:
        return list(self.scan.results.read(Retention.MOTIF).tolist())

    @cached_property
    def _matrices(self) -> Mapping[str, Floats | str]:
        """The given or assembled motifs; none if their file is gone or, if given, has changed."""
        with suppress(InputError, FileNotFoundError):
            if not self.are_given:
                return assembled_matrices(self.scan.folder)
            if path := self.scan.record.unchanged_input("motifs"):
                return read_motifs(path)
        return {}

    @cached_property
    def _clades(self) -> dict[str, Any]:
        return self.scan.results.table([Clades.CLADE, Clades.S, Clades.S_LOW, Clades.S_HIGH])

    @cached_property
    def _copies(self) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
        profiles = self.scan.results.table(variables(MappedProfiles), "mapped_")
        best = self._table("best_", BestCopies)
        return profiles, best, self._table("target_", TargetGenes)

    def _estimates(self, row: Row) -> Panel:
        label = "held-out regions" if "seed" in row else "all regions"
        rows = [Estimate(label, row["s"], row.get("s_low", np.nan), row.get("s_high", np.nan))]
        if not np.isnan(row.get("s_unshrunk", np.nan)):
            rows.append(Estimate("before shrinking", row["s_unshrunk"], colour=GREY))
        for i, clade in enumerate(self._clades.get("clade", ()) if "number" in row else ()):
            arrays = (self._clades.get(f"clade_s{end}") for end in ("", "_low", "_high"))
            s, low, high = (np.nan if x is None else x[i, row["number"]] for x in arrays)
            rows += [] if np.isnan(s) else [Estimate(f"in {clade}", s, low, high, GREY)]
        caption = "A bar is a 95% interval. " * ("s_low" in row) + "The line at 1 is neutral."
        return panels.estimates(rows, "Retention coefficient", caption, "s", is_ratio=True)

    def _add_copies(self, view: View, i: int) -> None:
        (profiles, best, targets), row = self._copies, self.mapped.iloc[i].to_dict()
        view.sentences += _describe_copies(row)
        if profiles["expected_losses"][i].max() >= _LEAST_EXPECTED:
            view.panels.append(
                self._along_tree(profiles["losses"][i], profiles["expected_losses"][i])
            )
        if np.nansum(profiles["bin_copies"][i]) > 0:
            view.panels.append(
                _in_promoters(*(profiles[f"bin_{x}"][i] for x in ("edges", "copies", "retained")))
            )
        tables = {
            "Its best copies": best,
            "Its likeliest target genes": targets,
            "Gene sets among its targets": self.checks.get("target_gene_sets"),
            "How alike its targets are expressed": self.checks.get("target_coherence"),
        }
        for title, table in tables.items():
            if table is not None and len(table):
                own = table.iloc[np.flatnonzero(table["motif"] == view.name)[:_MOST_GENES]]
                if len(own):
                    view.tables[title] = text_rows(own, without=["motif"])

    def _along_tree(self, losses: Floats, expected: Floats) -> Panel:
        colours = list(_SLOWER.values())
        classes = np.digitize(expected / np.maximum(losses, 1), [1, 2, 4, 8])
        branches = {
            node: (colours[classes[node]], f"{losses[node]:.0f} / {expected[node]:.0f}")
            for node in np.flatnonzero(expected >= _LEAST_EXPECTED).tolist()
        }
        caption = (
            "The colour is how many times fewer the losses are than neutral. A branch on which "
            f"under {_LEAST_EXPECTED} are expected is thin. The lengths are not to scale. The "
            "counts are from all regions and uncorrected, so their ratio differs from s."
        )
        title = "Retention along the tree: losses seen / expected"
        return panels.coloured_tree(self.tree, branches, _SLOWER, title, caption)


def label_of(row: Row) -> str:
    """A motif's letters or its given name, with the known motif that it resembles."""
    return f"{row['motif']} ({known_name(row)})" if known_name(row) else str(row["motif"])


def describe_s(row: Row) -> str:
    interval = (
        f" (95% interval {row['s_low']:.2f} to {row['s_high']:.2f})" if "s_low" in row else ""
    )
    return f"s = {row['s']:.2f}{interval}"


def _describe(row: Row) -> list[str]:
    if np.isnan(row["s"]):
        return ["It has no aligned occurrence, and so no estimate."]
    where = " in the held-out regions" if "seed" in row else ""
    size = f"{describe_s(row)}, from {row['occurrences']:,} occurrences{where}"
    if "q" not in row:
        return [f"By the published estimator, which has no test, it has {size}."]
    verdict = "is" if row["q"] < SIGNIFICANT else "is not shown to be"
    sentences = [
        f"It {verdict} lost more slowly than neutral DNA (q = {row['q']:.2g}; the threshold is "
        f"{SIGNIFICANT}): {size}."
    ]
    if row["q"] < SIGNIFICANT and row["s_low"] <= 1:
        sentences.append("The test is one-sided, and so passes though the interval includes 1.")
    if known_name(row) and "similarity" in row:
        sentences.append(
            f"It resembles {known_name(row)} (correlation {row['similarity']:.2f}, P = "
            f"{row['known_p']:.2g}), which does not prove that this factor binds it."
        )
    return sentences


def _describe_copies(row: Row) -> list[str]:
    sentences = [
        f"Of its {row['copies']:,} copies in all regions, {row['retained_copies']:,} are likelier "
        "than not to be retained."
    ]
    if not np.isnan(row["retained_share"]):
        sentences.append(
            f"The retained share is {row['retained_share']:.0%} (95% interval "
            f"{row['retained_share_low']:.0%} to {row['retained_share_high']:.0%})."
        )
    if not np.isnan(row["distance"]):
        sentences.append(
            f"Half of the retained copies lie between {row['distance_q1']:+.0f} and "
            f"{row['distance_q3']:+.0f} bases from a gene's start, and {row['target_genes']:,} "
            "genes likely have one."
        )
    return sentences


def _in_promoters(edges: Floats, copies: Floats, retained: Floats) -> Panel:
    caption = "A negative distance is upstream. Up to 1% of the copies lie beyond each end."
    panel = Panel("Where its copies lie", caption, 230)
    x, y = Scale(edges[0], edges[-1], 58, HALF - 16), Scale(0, 1.05 * copies.max(), 188, 26)
    for counts, colour in ((copies, PALE), (retained, BLUE)):
        for i in np.flatnonzero(counts).tolist():
            panel.box(x(edges[i]), y(counts[i]), x(edges[i + 1]) - 0.5, y(0), colour)
    if edges[0] < 0 < edges[-1]:
        panel.line([x(0), y.start, x(0), y.end], GREY)
    panel.x_axis(x, y.start, "distance from the gene's start (bases)", 1)
    panel.y_axis(y, x.start, "copies", 1)
    panel.legend(x.start + 8, 10, {"likely retained": BLUE, "other copies": PALE})
    return panel
