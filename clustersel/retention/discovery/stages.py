"""The stages of discovery: weigh the spaced words, assemble motifs, and test them."""

from functools import cache, partial
from pathlib import Path

from clustersel.alignment.size import AlignmentSize
from clustersel.engine.plan import Job, Needs, Stage, step
from clustersel.retention.calibrated.partitions import DISCOVERY, HELD_OUT, Partitions
from clustersel.retention.calibrated.scan import Scan
from clustersel.retention.calibrated.stages import Counting, Forecast
from clustersel.retention.discovery import held_out, sample
from clustersel.retention.discovery.assembly import assemble
from clustersel.retention.discovery.seeds import shapes_for, sum_spaced_words
from clustersel.retention.estimates import BLOCK
from clustersel.retention.study import Sizer, Study

_MOST_TASKS = 64  # that sum spaced words; one task then reads all their sums


def discovery_stages(study: Study, size: Sizer) -> list[Stage]:
    """The stages that follow a scan of k-mers. The last is "assembled"."""
    scan, kmers = Scan(study, study.catalogue), study.catalogue

    def tracks(of: AlignmentSize) -> dict[Path, list[Path]]:
        """The file of each task of the stage "seeds", with the tracks that it sums."""
        own = list(map(scan.track, Partitions.of(of, kmers, kmers).of_fold(DISCOVERY)))
        tasks = range(min(len(own), _MOST_TASKS))
        return {study.scratch("seeds", task): own[task::_MOST_TASKS] for task in tasks}

    def seeds() -> list[Job]:
        own = AlignmentSize.of(study.unsettled)
        shapes = shapes_for(own.positions)
        return [partial(sum_spaced_words, *files, shapes) for files in tracks(own).items()]

    def assembly() -> list[Job]:
        own = AlignmentSize.of(study.unsettled)
        every = [path for paths in tracks(own).values() for path in paths]
        return [partial(assemble, scan, list(tracks(own)), shapes_for(own.positions), every)]

    def seeds_needs() -> Needs:
        tasks, part = len(tracks(size())), Partitions.of(size(), kmers, kmers).span(0).stop
        sums = sum(16 * 4 ** (2 * run) for run, _ in shapes_for(size().positions))
        return Needs(tasks, 28 * part + sums, scratch=0.8 * tasks * sums)

    def assembly_needs() -> Needs:
        held = min(2 / 3 * size().positions, sample.MOST_POSITIONS) * sample.BYTES_FOR_A_POSITION
        return Needs(memory=held + 12 * kmers.size + 400 * BLOCK)

    counting = Counting(
        study,
        held_out.LABEL,
        cache(partial(held_out.scan_of_assembled, study)),
        lambda: [len(study.unsettled.tree.names) - 1],
        [HELD_OUT],
    )
    forecast = Forecast(size, kmers, held_out.typical_catalogue(study), 1, [HELD_OUT])
    return [
        Stage("seeds", seeds, ["count"], needs=seeds_needs),
        Stage("assemble", assembly, ["count", "seeds", "sum", "baseline"], needs=assembly_needs),
        *counting.stages(["assemble"], [], forecast),
        step(
            "assembled",
            partial(held_out.publish_assembled, study),
            after=["fit" + held_out.LABEL],
            uses=["motif_db"],
        ),
    ]
