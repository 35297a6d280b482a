"""The dashboard's first page: the run's stages in order, with their progress and time left."""

import asyncio
from html import escape
from pathlib import Path
from typing import Any

from tornado.web import RequestHandler

from clustersel.engine.progress import duration
from clustersel.engine.status import Status, status
from clustersel.errors import ClusterselError

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="3">
<title>clustersel</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em }}
td, th {{ padding: 0.1em 1em 0.1em 0; text-align: left }} progress {{ width: 14em }}
.upcoming {{ color: #666 }}
</style>
<h1>{folder}</h1>{body}<p><a href="status">Dask's panels</a> show the workers and tasks.</p>"""


class StagesPage(RequestHandler):
    def initialize(self, dask_server: Any) -> None:
        self._scheduler = dask_server

    async def get(self) -> None:
        folder: Path = self._scheduler.run_folder
        try:
            body = _describe(await asyncio.to_thread(status, folder), len(self._scheduler.workers))
        except ClusterselError as error:
            body = f"<p>{escape(str(error))}</p>"
        self.write(_PAGE.format(folder=escape(folder.name), body=body))


def _describe(found: Status, workers: int) -> str:
    rows = ["<tr><th>Stage<th>Progress<th>Tasks<th>Time left"]
    for stage in found.stages:
        left = "done" if stage.done >= stage.partitions else duration(stage.seconds_left)
        bar = f'<progress value="{stage.done}" max="{stage.partitions}"></progress>'
        count = f"{stage.done:,} of {stage.partitions:,}"
        rows.append(f"<tr><td>{escape(stage.name)}<td>{bar}<td>{count}<td>{left}")
    rows += [f'<tr class="upcoming"><td>{escape(x)}<td>to come<td><td>' for x in found.upcoming]
    summary = f"{found.command}: {found.state}. Workers: {workers}. {found.waiting or ''}"
    return f"<p>{escape(summary)}</p><table>{''.join(rows)}</table>"


routes: list[tuple[str, type, dict[str, Any]]] = [("/stages", StagesPage, {})]
"""Dask looks for this name in the modules of `distributed.scheduler.http.routes`."""
