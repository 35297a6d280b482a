"""What a run would submit and need, read off its plan. Nothing is written."""

from collections.abc import Iterator
from dataclasses import dataclass

from clustersel.engine.clusters.configuration import load_profile
from clustersel.engine.plan import Plan

_PROCESS = 3e8  # bytes, for Python and the libraries


@dataclass(frozen=True)
class Forecast:
    """Estimates, in bytes. They rest on a few samples of the inputs, unless those are a store."""

    partitions: dict[str, int]  # of each stage that has any
    memory_per_thread: float  # of a worker with one
    memory: float  # of a run in this process, with the threads that it would use
    disk: float  # at its fullest
    job_script: str | None


def forecast_of(plan: Plan) -> Forecast:
    request, needs = plan.request, {stage.name: stage.needs() for stage in plan.stages}
    kept, fullest, scratch = 0.0, 0.0, dict[str, float]()
    for number, stage in enumerate(plan.stages):
        kept, scratch[stage.name] = kept + needs[stage.name].disk, needs[stage.name].scratch
        fullest = max(fullest, kept + sum(scratch.values()))
        unread = {name for later in plan.stages[number + 1 :] for name in later.after}
        scratch = {name: size for name, size in scratch.items() if name in unread}
    profile = load_profile(request.cluster) if request.cluster else None
    return Forecast(
        {name: own.tasks for name, own in needs.items() if own.tasks},
        _PROCESS + max(own.memory for own in needs.values()),
        _PROCESS + max(own.memory * min(own.tasks, request.threads) for own in needs.values()),
        fullest,
        profile.script(plan.folder, "worker", "worker-1") if profile else None,
    )


def describe_forecast(forecast: Forecast) -> Iterator[str]:
    if forecast.job_script:
        yield f"Each job's script:\n\n{forecast.job_script}"
    partitions = ", ".join(f"{stage} {count:,}" for stage, count in forecast.partitions.items())
    yield f"Partitions, estimated from samples of the inputs: {partitions}"
    in_all = "" if forecast.job_script else f", and {_gigabytes(forecast.memory)} in all"
    yield f"Memory: about {_gigabytes(forecast.memory_per_thread)} with one core{in_all}"
    yield f"Disk: about {_gigabytes(forecast.disk)} at most"


def _gigabytes(size: float) -> str:
    return f"{float(f'{size / 1e9:.2g}'):,g} GB"
