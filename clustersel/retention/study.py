"""What every stage of a retention run starts from: the alignment, its tree and its rate."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from clustersel.alignment.divergent import second_copies
from clustersel.alignment.size import AlignmentSize
from clustersel.alignment.stored import StoredAlignment, open_alignment
from clustersel.ancestry.substitution_rate import Survey, sum_up_survey, survey_shard
from clustersel.ancestry.tree_check import settle_tree, warn_of_nearer_outgroup
from clustersel.engine.plan import Job, Needs, Stage, step
from clustersel.engine.receipts import SCRATCH, WORK
from clustersel.errors import InputError
from clustersel.retention.catalogue import Catalogue, Composites
from clustersel.retention.settings import RetentionSettings
from clustersel.sequence.bases import REPEAT
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.tree import Tree
from clustersel.store.arrays import Store, Written
from clustersel.store.frames import Frames, write_frames

log = logging.getLogger("clustersel")

Sizer = Callable[[], AlignmentSize]
"""Gives the alignment's size for a forecast, which needs no store."""

_SURVEYED_SHARDS = 8  # by the default method, which needs the rate only to draw ancestors
_CASE_SAMPLE = 1 << 24  # positions, in which a soft-masked genome has some lower case


@dataclass(frozen=True)
class Study:
    """One run's settings and store. It is small, and travels to every task.

    Its properties read what earlier stages wrote, so each may be used only after that stage.
    """

    settings: RetentionSettings
    store: Store
    given_tree: Tree | None  # replaces the tree of a store that the run did not make
    catalogue: Catalogue

    def work(self, stage: str, name: object) -> Path:
        """A file that a stage keeps."""
        return Path(self.settings.output, WORK, stage, str(name))

    def scratch(self, stage: str, name: object) -> Path:
        """A file of a stage that goes once it has been read."""
        return Path(self.settings.output, SCRATCH, stage, str(name))

    @property
    def results(self) -> Store:
        return Store(self.settings.output / "results.zarr")

    @property
    def patterns(self) -> list[Pattern]:
        """The motifs that were given, without their decoys; none in a scan of k-mers."""
        own = self.catalogue
        return own.patterns[: own.n_motifs] if isinstance(own, Composites) else []

    def open_store(self) -> StoredAlignment:
        own = self.settings
        return open_alignment(
            self.store, own.species, own.reference, self.given_tree, own.mask_repeats
        )

    @cached_property
    def unsettled(self) -> StoredAlignment:
        """The alignment, with the branch lengths that were given."""
        if not self.settings.both_strands:
            return self.open_store()
        return replace(self.open_store(), hidden=Frames(self.work("divergent", "hidden"))["hidden"])

    @cached_property
    def alignment(self) -> StoredAlignment:
        """The alignment, after the stage "tree"."""
        lengths = Frames(self.work("tree", "lengths"))["lengths"]
        return replace(self.unsettled, tree=replace(self.unsettled.tree, lengths=lengths))

    @cached_property
    def survey(self) -> Survey:
        """After the stage "rate"."""
        return Survey(**Frames(self.work("rate", "survey")).facts)


def study_stages(study: Study, stored: list[str], size: Sizer) -> list[Stage]:
    """The stages that check the tree and find the rate. The store is whole after those `stored`."""
    stages, settings = [], study.settings
    uses = [
        "mask_repeats",
        "both_strands",
        *["alignment", "tree", "species", "reference"] * (not stored),
    ]
    if settings.both_strands:
        width = int(study.catalogue.widths().min())
        hide = partial(_hide_second_copies, study, width)
        stages.append(step("divergent", hide, after=stored, uses=uses, detail=width))
        stored = ["divergent"]

    def surveyed(shards: int) -> range:
        return range(0, shards, 1 if settings.method == "paper" else -(-shards // _SURVEYED_SHARDS))

    def shards() -> range:
        return surveyed(-(-study.unsettled.positions // study.unsettled.shard_width))

    def survey() -> list[Job]:
        return [partial(_survey, study, shard) for shard in shards()]

    def survey_needs() -> Needs:
        return Needs(len(surveyed(size().shards)), 1.5 * size().shard_cells)

    return [
        *stages,
        step("tree", partial(_settle_tree, study), after=stored, uses=uses),
        Stage("survey", survey, stored, [*uses, "method"], survey_needs),
        Stage(
            "rate",
            lambda: [partial(_find_rate, study, shards())],
            ["tree", "survey"],
            ["rate"],
            light=True,
        ),
    ]


def _hide_second_copies(study: Study, width: int) -> Written:
    hidden = second_copies(study.store, width)
    return write_frames(study.work("divergent", "hidden"), {"hidden": hidden})


def _settle_tree(study: Study) -> Written:
    alignment, settings = study.unsettled, study.settings
    sample, source = alignment.sample(), str(settings.tree or study.store.path)
    tree = settle_tree(sample, alignment.tree, source)
    warn_of_nearer_outgroup(sample, alignment.tree, alignment.reference, source)
    if settings.mask_repeats:
        unmasked = replace(alignment, mask_repeats=False)
        if not np.any(unmasked.read_species(alignment.reference, 0, _CASE_SAMPLE) & REPEAT):
            log.warning("--mask-repeats has nothing to mask: the reference has no lower case.")
    is_fitted = tree is not alignment.tree
    return write_frames(study.work("tree", "lengths"), {"lengths": tree.lengths}, fitted=is_fitted)


def _survey(study: Study, shard: int) -> Written:
    return write_frames(study.scratch("survey", shard), survey_shard(study.unsettled, shard))


def _find_rate(study: Study, shards: range) -> Written:
    if study.settings.rate and Frames(study.work("tree", "lengths")).facts["fitted"]:
        raise InputError("--rate is in the units of the tree's own lengths. Leave it out.")
    tallies = (Frames(study.scratch("survey", shard)) for shard in shards)
    found = sum_up_survey(tallies, study.alignment.tree, study.settings.rate)
    return write_frames(study.work("rate", "survey"), {}, **vars(found))
