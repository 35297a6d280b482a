"""The long commands: each one's settings, and the plan that they give."""

from dataclasses import MISSING, dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from clustersel.alignment.settings import IngestSettings
from clustersel.engine.options import option
from clustersel.engine.request import Execution, Request
from clustersel.retention.settings import RetentionSettings
from clustersel.scorers.gkm.settings import TrainSettings
from clustersel.selection.settings import SelectionSettings
from clustersel.simulate.settings import DemoSettings

if TYPE_CHECKING:
    from clustersel.engine.plan import Plan

# A planner is loaded only when it is needed, so that a run does not wait for another's imports.
_PLANNERS: dict[type[Request], tuple[str, str]] = {
    IngestSettings: ("alignment.ingest", "plan_ingest"),
    RetentionSettings: ("retention.plan", "plan_retention"),
    SelectionSettings: ("selection.plan", "plan_selection"),
    TrainSettings: ("scorers.gkm.plan", "plan_training"),
    DemoSettings: ("simulate.demo", "plan_demo"),
}
SETTINGS = {kind.command: kind for kind in _PLANNERS}


@dataclass(frozen=True)
class Resumption(Execution):
    """Finish a run that stopped, or mend one whose files are damaged."""

    run: Path = option(MISSING, "The run's folder.", is_argument=True)


def as_request(given: Request | Resumption) -> Request:
    """A resumed run has the inputs and the parameters that it was started with."""
    if isinstance(given, Request):
        return given
    from clustersel.engine.record import Record

    record = Record.load(given.run)
    return SETTINGS[record.command](output=given.run, **record.arguments(), **given.execution)


def plan_of(request: Request) -> "Plan":
    """Check all that can be checked without reading the bulk of the input, and give the stages."""
    from clustersel.engine.inputs import require_inputs
    from clustersel.engine.plan import Needs, step
    from clustersel.engine.warnings import listening, warnings_among

    request.check()
    require_inputs(request)
    module, name = _PLANNERS[type(request)]
    planner = getattr(import_module(f"clustersel.{module}"), name)
    with listening() as heard:
        plan: Plan = (
            planner(request, run) if isinstance(request, DemoSettings) else planner(request)
        )
    stages = list(plan.stages)
    if request.report and "report.html" in plan.products:
        write, needs = partial(_write_report, request.output), Needs(1, 1.5e8, 2e5)
        stages.append(step("report", write, after=[stages[-1].name], needs=lambda: needs))
    return replace(plan, stages=stages, warnings=warnings_among(heard))


def run(request: Request) -> Path:
    """Plan a run and execute it. Returns the path of its store."""
    from clustersel.engine.lifecycle import execute

    execute(plan := plan_of(request))
    return plan.result


def _write_report(folder: Path) -> list[Path]:
    from clustersel.report.writing import publish_report

    return [publish_report(folder)]
