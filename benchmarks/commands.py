"""Every command and its library function, whole process, on small and large real inputs.

Cold is the first call after installing, which compiles the kernels. The baseline of each function
is its command.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from measure import DATA, as_of, clustersel, options, process

FUNGI, MAMMALS, CHR22 = DATA / "fungal_promoters", DATA / "mammals", DATA / "chr22"
NFE2, FLY, HUMAN = DATA / "lsgkm", DATA / "liu2020/fly", DATA / "liu2020/human"
FUNCTIONS = {
    "demo": "run_demo",
    "retention": "run_retention",
    "selection": "run_selection",
    "population": "simulate_population",
    "report": "write_report",
    "motif": "draw_motif",
    "site": "draw_site",
}
INPUTS = {
    "small": {
        "maf": MAMMALS / "hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz",
        "tree": MAMMALS / "18mammals.phyloFit.nh",
        "motifs": DATA / "motifs/JASPAR2024_CORE_fungi.jaspar.gz",
        "fasta": NFE2 / "NFE2.tr.fa",
        "model": NFE2 / "NFE2.model.txt",
        "sites": {
            "ancestors": FLY / "CTCF.gain.ancestors.fa",
            "derived": FLY / "CTCF.gain.derived.fa",
        },
        "evidence": {},
    },
    "large": {
        "maf": FUNGI / "Ztritici.13way.upstream1000.maf.gz",
        "tree": FUNGI / "13way.phyloFit.nh",
        "motifs": DATA / "motifs/JASPAR2024_CORE_vertebrates.jaspar.gz",
        "fasta": HUMAN / "CEBPA.derived.fa.gz",
        "model": HUMAN / "CEBPA.model.txt.gz",
        "sites": {
            "peaks": CHR22 / "CTCF.K562.chr22.bed",
            "genome": CHR22 / "hg19.chr22.from_maf.fa.gz",
            "alignment": CHR22 / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz",
            "focal": "Hsap",
            "sister": "Ptro",
            "outgroup": "Ggor",
        },
        "evidence": {"variants": CHR22 / "1000G.phase1.chr22_50.3-51Mb.vcf.gz"},
    },
}


def calls(given, out):
    """A label that starts with the command, the arguments, and the options."""
    store, scan, test, model = (out / name for name in ("store", "scan", "test", "model"))
    yield "ingest", [given["maf"]], {"tree": given["tree"], "output": store}
    yield "retention", [store], {"output": scan}
    yield "retention --method paper", [store], {"method": "paper", "output": out / "paper"}
    yield "retention --motifs", [store], {"motifs": given["motifs"], "output": out / "motifs"}
    yield "genes", [scan, "TGACGTCA"], {}
    yield "occurrences", [scan, "TGACGTCA"], {"output": out / "copies.tsv"}
    yield "validate --motif-db", [scan], {"motif_db": given["motifs"]}
    yield "report", [scan], {}
    yield "motif", [scan, "TGACGTCATC"], {"output": out / "motif.png"}
    yield "resume", [scan], {}
    yield "status", [scan], {}
    yield "selection", [], given["sites"] | {"output": test}
    rows = (row.split("\t") for row in (test / "sites.tsv").read_text().splitlines())
    site = next(row[0] for row in rows if "tested" in row)
    yield "site", [test, site], {"output": out / "site.png"}
    yield "validate (sites)", [test], given["evidence"]
    yield "train", [], {"positives": given["fasta"], "output": model}
    yield "export", [model], {"output": out / "model.txt"}
    yield "score", [given["fasta"]], {"model": given["model"]}
    yield "weights", [given["model"]], {"output": out / "weights.tsv"}
    yield "population", [], {}
    yield "demo", [], {"output": out / "demo"}


def as_command(name, arguments, named):
    words = (word for key, x in named.items() for word in (f"--{key.replace('_', '-')}", x))
    return clustersel(name, *arguments, *words)


def as_function(name, arguments, named):
    texts = {key: str(x) for key, x in named.items()}
    saving = f".savefig({texts.pop('output')!r})" if name in ("motif", "site") else ""
    call = f"{FUNCTIONS.get(name, name)}(*{list(map(str, arguments))}, **{texts}){saving}"
    return process(sys.executable, "-c", f"import clustersel; clustersel.{call}")


def afresh(way, label, arguments, named):
    if output := named.get("output"):
        shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
    return way(label.split()[0], arguments, named).seconds


def cold(*call):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        try:
            return afresh(as_command, *call)
        finally:
            del os.environ["NUMBA_CACHE_DIR"]


if __name__ == "__main__":
    settings = options(__doc__, commit="55ef0af", sizes="small,large")
    work, demo = settings.work, ("demo", [], {"output": settings.work / "demo"})
    with as_of(settings.commit, work):
        then = cold(*demo)
    print(f"the first demo: {cold(*demo):.1f} s; {settings.commit}: {then:.1f} s")
    print(f"--help: {clustersel('--help').seconds:.2f} s")
    for size in filter(None, settings.sizes.split(",")):
        Path(work, size).mkdir(exist_ok=True)
        for call in calls(INPUTS[size], work / size):
            first = f"cold {cold(*call):5.1f}, " if size == "small" else ""
            ways = as_command, as_command, as_function  # the first fills the usual cache
            _, command, function = (afresh(way, *call) for way in ways)
            print(f"{size} {call[0]:<25} {first}command {command:5.2f}, function {function:5.2f}")
