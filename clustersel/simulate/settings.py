"""The options of the demonstration."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from clustersel.engine.options import option
from clustersel.engine.request import Request


@dataclass(frozen=True)
class DemoSettings(Request):
    """Run both analyses on simulated data, and set their results beside the planted answers."""

    command: ClassVar[str] = "demo"
    output: Path = option(
        Path("clustersel-demo"),
        "The folder for the data and both runs.",
        flags=("-o", "--output"),
        metavar="RUN",
    )
