"""Drawings that compare sets of sites: the branches on their tree, and samples and factors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from clustersel.report import panels
from clustersel.report.drawing import BLUE, GREY, ORANGE, PALE, Panel
from clustersel.report.panels import Estimate
from clustersel.selection.calibrated.design import Design
from clustersel.selection.sets.verdicts import LEVEL

_MOST_SETS, _MOST_TREES = 40, 6
_EVIDENCE = {"P < 0.001": "#8f2d00", f"P < {LEVEL}": ORANGE, f"P ≥ {LEVEL}": GREY, "no test": PALE}
_QUANTITIES = {
    "adaptive_share": ("Adaptive share", "sites with a selected change (%)", 100),
    "constraint": ("Constraint", "share of the expected change in affinity that is missing", 1),
}


def branch_trees(design: Design, sets: pd.DataFrame) -> Iterator[tuple[str, Panel]]:
    """For each factor, the tree coloured by each branch's evidence, with its figure's name."""
    if design.settings.derived:
        return
    wholes, colours = sets[sets["kind"] == "all"], list(_EVIDENCE.values())
    factors = wholes.get("factor", pd.Series("", wholes.index))
    for i, factor in enumerate(factors.unique()[:_MOST_TREES]):
        rows, tail = wholes[factors == factor], design.settings.tail
        branches = {
            design.names.index(name): (colours[np.digitize(p, [0.001, LEVEL])], f"P = {p:.2g}")
            for name, p in zip(rows["branch"], rows[f"p_{tail}"], strict=True)
            if not np.isnan(p)
        }
        change = "gains" if tail == "upper" else "losses"
        title = f"{factor}: " * bool(factor) + f"Evidence of selected {change}, by branch"
        caption = (
            "Each P is for all the sites as a set, and is not corrected for the number of "
            "branches. The lengths are not to scale."
        )
        if branches:
            tree = panels.coloured_tree(design.tree, branches, _EVIDENCE, title, caption)
            yield f"tree_{i + 1}" if i else "tree", tree


def side_by_side(sets: pd.DataFrame) -> Iterator[tuple[str, Panel]]:
    """Each answer for the focal branch's samples and factors, and then for each branch."""
    groups = {
        "": ("on the focal branch", sets[sets["branch"] == sets["branch"].iloc[0]]),
        "_by_branch": ("by branch", sets[sets["kind"] == "all"]),
    }
    for suffix, (where, rows) in groups.items():
        if suffix and rows["branch"].nunique() < 2:
            continue
        for name, (title, label, unit) in _QUANTITIES.items():
            shown = rows.dropna(subset=name)
            if name == "constraint":  # which two branches may share
                shown = shown.assign(branch=shown["constraint_branch"])
                shown = shown[~shown.filter(["factor", "name", "branch"]).duplicated()]
            if shown.empty:
                continue
            parts = shown.filter(["factor", "branch" if suffix else "name"]).to_numpy().tolist()
            values = unit * shown[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
            estimates = [
                Estimate(", ".join(filter(None, own)), x, low, high, ORANGE if low > 0 else BLUE)
                for own, (x, low, high) in zip(parts, values.tolist(), strict=True)
            ][:_MOST_SETS]
            caption = "Bars are 95% intervals, and one that lies above 0 is orange."
            if shown["kind"].eq("sample").sum() > 1:
                caption += " Samples may share sites, so compare them by the table of contrasts."
            if len(shown) > _MOST_SETS:
                caption += f" These are the first {_MOST_SETS} of {len(shown)} sets."
            borrowed = name == "constraint" and not suffix
            place = f"on the {shown['branch'].iloc[0]} branch" if borrowed else where
            yield name + suffix, panels.estimates(estimates, f"{title} {place}", caption, label)
