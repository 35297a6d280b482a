"""The size of the two largest kinds of report, and how long Chromium takes to show each."""

import shutil
import time

from measure import clustersel, options, write_once
from playwright.sync_api import sync_playwright
from scan import simulate

from clustersel.formats.fasta import format_fasta
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs


def seconds_to_open(report):
    """From asking for the file until the first motif or site is drawn."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("#view svg")
        return time.perf_counter() - began


if __name__ == "__main__":
    work = options(__doc__).work.resolve()
    tree, maf = simulate(work, 1000, 8)
    pairs = simulate_pairs(Sites(motif_weights("TGACTC"), 100_000, 60, 3, selected=2000))
    old, new = (write_once(work / f"page{i}.fa", format_fasta, own) for i, own in enumerate(pairs))
    for name, command in {
        "a million motifs": ("retention", maf, "--tree", tree),
        "100,000 sites": ("selection", "--ancestors", old, "--derived", new, "--min-roc-area", 0),
    }.items():
        clustersel(*command, "--no-progress", output=work / "page")
        report = work / "page/report.html"
        print(f"{name}: {report.stat().st_size / 1e6:.2f} MB, {seconds_to_open(report):.2f} s")
