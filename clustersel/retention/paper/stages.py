"""The stages of `--method paper`: count each species against the reference, then fit by blocks."""

from functools import partial

from clustersel.engine.plan import Job, Needs, Stage, step
from clustersel.retention.estimates import blocks_of
from clustersel.retention.paper import kmers, patterns
from clustersel.retention.paper.species_pairs import SPAN, screen_span, spans_of
from clustersel.retention.study import Sizer, Study


def paper_stages(study: Study, size: Sizer) -> list[Stage]:
    n_motifs, screened = study.catalogue.n_motifs, ["screen"] * (study.settings.gap_filter == "all")
    counter = patterns if study.patterns else kmers

    def screen() -> list[Job]:
        return [partial(screen_span, study, n) for n in spans_of(study.alignment.positions)]

    def count() -> list[Job]:
        leaves = range(len(study.alignment.rows))
        return [partial(counter.count_species, study, leaf) for leaf in leaves]

    def count_needs() -> Needs:
        species, seen = size().species, study.catalogue.seen_in(size(), 1)
        memory = 8 * min(size().positions, SPAN) + 40 * n_motifs
        return Needs(species, memory, 2 * species * seen, 3 * species * seen)

    def fit_needs() -> Needs:
        blocks = blocks_of(n_motifs)
        return Needs(len(blocks), 30 * size().species * blocks[0].stop, 10 * n_motifs)

    options = "k", "motifs", "threshold", "threshold_p", "gap_filter"
    return [
        *(
            Stage(name, screen, ["tree"], needs=lambda: Needs(len(spans_of(size().positions))))
            for name in screened
        ),
        step(
            "declare-counts", partial(counter.declare_counts, study), after=["tree"], uses=options
        ),
        Stage("count", count, ["declare-counts", *screened], needs=count_needs),
        step("gather", partial(counter.gather_counts, study), after=["count"]),
        Stage(
            "fit",
            lambda: [partial(counter.fit_block, study, block) for block in blocks_of(n_motifs)],
            ["rate", "count", "gather"],
            needs=fit_needs,
        ),
    ]
