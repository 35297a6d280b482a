"""A finished selection run, opened for queries."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.engine.record import Record
from clustersel.jit import Floats
from clustersel.selection.ascertainment import prepare_profile, weigh_draws
from clustersel.selection.draws import alias_table, draw_events
from clustersel.selection.effects import prepare_effects, sum_effects
from clustersel.selection.folder import Folder
from clustersel.selection.null import event_rates
from clustersel.selection.sets import LEVEL
from clustersel.selection.settings import Settings
from clustersel.selection.testing import Part, load_null, read_pairs_range
from clustersel.store.layouts import Branch, Selection, Sets, Substitutions, variables

_SAMPLE = 20_480


class FinishedTest:
    def __init__(self, folder: Path):
        self.folder, self.stores = folder, Folder(folder)
        self.results = self.stores.results
        self.attributes = self.results.attributes("selection")
        self.settings = Settings(**Record.load(folder).parameters)

    @cached_property
    def sites(self) -> pd.DataFrame:
        """The columns of sites.tsv, with a class for every site and whether it is `selected`."""
        sites = pd.DataFrame(self.results.table(variables(Selection)))
        return sites.assign(site_class=sites.get("site_class", "all"), selected=sites["p"] < LEVEL)

    @cached_property
    def substitutions(self) -> pd.DataFrame:
        return pd.DataFrame(self.results.table(variables(Substitutions), "substitution_"))

    @cached_property
    def sets(self) -> pd.DataFrame:
        return pd.DataFrame(self.results.table(variables(Sets), "set_"))

    def sample_null(self, site: int) -> tuple[Floats, Floats]:
        """The deltaSVM of some draws from a tested site's null, and the weight of each."""
        store, one = self.stores.branches[0], slice(site, site + 1)
        fold = int(self.sites["fold"][site]) if self.settings.calibrated else None
        null = load_null(self.stores, self.settings, Part(0, fold, one, 0))
        pairs = read_pairs_range(store, one)
        effects = prepare_effects(pairs.ancestors, null.weights, null.l)
        events = np.empty((np.count_nonzero(pairs.changes), _SAMPLE), np.uint32)
        table = alias_table(event_rates(pairs.contexts, null.rates))
        draw_events(table, null.spacing, store.read(Branch.KEYS, one)[0], events)
        totals, chances = np.empty(_SAMPLE), np.ones(_SAMPLE)
        sum_effects(events, effects, null.weights, totals)
        if chosen := store.read(Branch.CHOSEN, one)[0]:
            profile = prepare_profile(effects, null.peak_model, chosen)
            weigh_draws(events, totals, effects, profile, null.weights, chances)
        return totals, chances
