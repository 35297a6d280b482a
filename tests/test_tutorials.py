"""The commands that the tutorials show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["retention.md", "selection.md"])
def test_a_tutorial_runs(trio, write, tmp_path, page):
    rows = (trio.folder / "all.maf").read_text()
    write("primates.maf", rows.replace("s man.", "s human.").replace("s ape.", "s gorilla."))
    write("genome.fa", (trio.folder / "man.fa").read_text())
    shares = {"liver": trio.peaks[:120], "brain": trio.peaks[60:], "chimp": trio.peaks[40:]}
    for name, peaks in (shares | {"gorilla": trio.peaks[50:], "kidney": trio.peaks[::2]}).items():
        write(f"{name}.bed", ("chr{}\t{}\t{}\n".format(*peak) for peak in peaks))
    write("primates.nwk", "((human:1,chimp:1):1,gorilla:2);")
    write("genes.bed", "chr1\t500\t900\tgene\t0\t+\n")
    alleles = {at: trio.genome("man", "1")[at - 1] for at in range(1, 30_000, 70)}
    records = (f"1\t{at}\t.\t{x}\t{'GA'[x == 'G']}\t.\tPASS\tAF=0.2\n" for at, x in alleles.items())
    write("variants.vcf", ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n", *records])

    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", (DOCS / page).read_text()))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    assert len(list(tmp_path.glob("*/report.html"))) >= 3
