"""A finished selection run, opened for queries."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.engine.record import Record
from clustersel.jit import Flags, Floats, Ints
from clustersel.selection.calibrated.design import Design, make_design
from clustersel.selection.paper.null_stages import read_pairs_range
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.tables import LEVEL, read_table
from clustersel.sequence.contexts import NO_CONTEXT
from clustersel.store.layouts.models import Examples
from clustersel.store.layouts.selection import Branches
from clustersel.store.layouts.selection_work import FamilyWork, SelectionWork


class FinishedTest:
    """The tables and stores of a selection run, of either method and of any format."""

    def __init__(self, folder: Path):
        self.folder, self.stores = folder, Folder(folder)
        self.results = self.stores.results
        self.attributes = self.results.attributes("selection")
        self._record = Record.load(folder)
        self.settings = SelectionSettings(output=folder, **self._record.arguments())

    @cached_property
    def design(self) -> Design | None:
        """The run's design, or None for a run of the published test or of store format 1."""
        if not self.results.has(Branches.BRANCH):
            return None
        return make_design(self.settings)

    def table(self, name: str) -> pd.DataFrame:
        """One of the run's tables, such as "sets". It is empty if the run has no such table."""
        return pd.DataFrame(read_table(self.results, name))

    @cached_property
    def sites(self) -> pd.DataFrame:
        """The columns of sites.tsv, with a class for every site and whether it is `selected`."""
        sites = self.table("sites")
        return sites.assign(site_class=sites.get("site_class", "all"), selected=sites["p"] < LEVEL)

    @cached_property
    def substitutions(self) -> pd.DataFrame:
        return self.table("substitutions")

    def callable_contexts(self) -> Ints:
        """The ancestors' bases at which a substitution could be called, counted by context."""
        if self.design:
            return self.stores.work.read(SelectionWork.CONTEXTS)
        contexts = read_pairs_range(self.stores.branches[0]).contexts
        return np.bincount(contexts, minlength=NO_CONTEXT)[:NO_CONTEXT]

    @property
    def statistic(self) -> str:
        """The column of sites.tsv that was compared with the null."""
        return "effect" if self.design else "delta_svm"

    def judged_scores(self) -> Iterator[tuple[str, Floats, Flags]]:
        """For each judged scorer: its factor, its examples' scores, and which of them are bound."""
        for family in self.design.families if self.design else ():
            judged = family.stores.judged
            if judged.has(FamilyWork.SCORES) and not family.of_others:
                scores, labels = judged.read(FamilyWork.SCORES)[:, 0], judged.read(Examples.LABEL)
                shown = (labels != 0) & ~np.isnan(scores)
                yield family.factor, scores[shown], labels[shown] > 0
        if not self.design and self.stores.model.has(Examples.HELD_OUT):
            scores, labels = map(self.stores.model.read, (Examples.HELD_OUT, Examples.LABEL))
            yield "", scores, labels > 0
