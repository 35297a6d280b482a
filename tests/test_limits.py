"""Input past a limit is refused before it is read: here it has no end, and memory is capped."""

import subprocess
import sys

import pytest

CHILD = """
import importlib, os, resource, sys, threading
from clustersel import InputError

module, call, first, repeated, gigabytes = sys.argv[1:]
names = vars(importlib.import_module("clustersel.formats." + module))
path, writer = os.pipe()


def write_for_ever():
    os.write(writer, first.encode())
    with open(writer, "wb") as pipe:
        while True:
            pipe.write(repeated.encode() * (1 + 2**20 // len(repeated)))


threading.Thread(target=write_for_ever, daemon=True).start()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + int(float(gigabytes) * 2**30),) * 2)
try:
    eval(call, names | {"path": f"/dev/fd/{path}"})
except InputError as error:
    print(error, flush=True)
os._exit(0)
"""


@pytest.mark.parametrize(
    ("module", "call", "first", "repeated", "gigabytes", "message"),
    [
        ("fasta", "read_fasta(path)", ">chr1\n", "ACGT\n", 0.3, "over 1,000,000 bases"),
        ("fasta", "read_fasta(path)", ">", "x", 0.3, "over 1,000,000 bases"),
        ("bed", "read_bed(path)", "chr1 1 2\n", "x", 0.3, "line 2: longer than the limit"),
        ("newick", "read_tree(path)", "", "(", 0.3, "the limit for a tree"),
        ("motifs", "read_motifs(path)", "", "ACGT\n", 0.5, "20,000 motifs, the limit"),
        (
            "vcf",
            "read_snps(path, Loci.of([], [], []), None, 0)",
            "#CHROM\n",
            "0/1\t",
            0.5,
            "line 2: longer",
        ),
        ("expression", "read_expression(path)", "", "1,", 0.3, "line 1: longer"),
        ("settings_file", "read_settings(path)", "", "- a\n", 0.3, "the limit for settings"),
        ("maf", "list(read_maf(path))", "a\ns a 0 1 + 1 ", "A", 2, "line 1: this block is over"),
    ],
)
def test_endless_input_is_refused(module, call, first, repeated, gigabytes, message):
    command = [sys.executable, "-c", CHILD, module, call, first, repeated, str(gigabytes)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert message in done.stdout, done.stderr


@pytest.mark.parametrize(
    "tree",
    ["(" * 10**6, "(" + ",".join(f"s{i}:1" for i in range(5001)) + ");"],
    ids=["deep", "wide"],
)
def test_too_large_a_tree_is_refused(cli, simulated, write, tmp_path, tree):
    arguments = simulated / "promoters.maf", "--tree", write("big.nwk", tree), "-o", tmp_path / "s"
    assert "big.nwk has over 5,000 species" in cli("ingest", *arguments).err
