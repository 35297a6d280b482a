"""Inputs of different shapes: memory against their size, and `--dry-run` against what is used."""

import numpy as np
from cactus import cactus_maf
from genome import TREE
from genome import simulate as simulate_genome
from measure import DATA, clustersel, options, write_once
from scan import PLANTED
from scan import simulate as simulate_promoters

import clustersel as library
from clustersel.formats.newick import format_newick, parse_newick

TRIO = "((a:0.02,b:0.02):0.02,c:0.04);"


def short_blocks(count, apart):
    """Blocks of about 12 bases in three species. If they lie `apart`, each is a region."""
    for text in cactus_maf(parse_newick(TRIO, "trio"), 12 * count, PLANTED, block=12, gap=apart):
        yield text.decode()


def small_files(work, count):
    """The same promoters as many files, and as one."""
    tree, whole = simulate_promoters(work, count, 12)
    (folder := work / f"small{count}").mkdir(exist_ok=True)
    blocks = whole.read_text().split("\n\n")[:-1]
    return tree, whole, [write_once(folder / f"{i}.maf", str, x) for i, x in enumerate(blocks)]


def compare(name, run, function, command, **arguments):
    forecast = library.forecast(function, output=run, **arguments)
    words = [] if command == "selection" else [arguments.pop("alignment")]
    for option, value in arguments.items():
        words += [("-" if len(option) == 1 else "--") + option, *np.atleast_1d(value)]
    dry = clustersel(command, *words, "--dry-run", output=run)
    cost = clustersel(command, *words, "--no-progress", output=run)
    print(
        f"{name}: {cost.seconds:.1f} s (dry run {dry.seconds:.1f} s); "
        f"memory {cost.gigabytes:.2f} GB, forecast {forecast.memory / 1e9 / cost.gigabytes:.2f} "
        f"times that; disk {cost.disk:.3f} GB, forecast {forecast.disk / 1e9 / cost.disk:.2f} times"
    )


if __name__ == "__main__":
    given = options(__doc__, only="blocks,files,forecasts")
    work, run = given.work, given.work / "shapes"
    trio = write_once(work / "trio.nwk", format_newick, parse_newick(TRIO, "trio"))
    for apart in (0, 1) * ("blocks" in given.only):
        for count in (10_000, 1_000_000, 8_000_000):  # the first compiles the kernels
            maf = write_once(work / f"short{count}x{apart}.maf", short_blocks, count, apart)
            cost = clustersel("ingest", maf, "--tree", trio, "--no-progress", output=run)
            print(f"{count:>9,} blocks, {('abutting', 'apart')[apart]}: {cost}")
    if "files" in given.only:
        tree, whole, files = small_files(work, 2000)
        for name, paths in (("one file", [whole]), ("2,000 files", files)):
            print(
                f"{name}:",
                clustersel("ingest", *paths, "--tree", tree, "--no-progress", output=run),
            )
    if "forecasts" in given.only:
        scan, ingest = (run, library.run_retention, "retention"), (run, library.ingest, "ingest")
        yeast, apes, mammals = DATA / "yeast", DATA / "chr22", DATA / "mammals"
        short = write_once(work / "short8000000x1.maf", short_blocks, 8_000_000, 1)
        compare("447 species", *scan, alignment=simulate_genome(work, 1_500_000, 0), tree=TREE, k=9)
        compare("8 million short blocks", *ingest, alignment=short, tree=trio)
        compare("yeast", *scan, alignment=yeast / "sacCer3.6way.maf.gz", tree=yeast / "species.nwk")
        compare(
            "49 promoters, as published",
            *scan,
            alignment=mammals / "hg18.ENm001_ENm002.18mammals.upstream5000.maf.gz",
            tree=mammals / "18mammals.phyloFit.nh",
            method="paper",
        )
        compare(
            "CEBPA peaks",
            *(run, library.run_selection, "selection"),
            peaks=apes / "CEBPA.liver.chr22.lifted.bed",
            genome=apes / "hg19.chr22.from_maf.fa.gz",
            alignment=apes / "epo.Hsap_Ptro_Ggor_Ppyg.chr22.maf.gz",
            **{"focal": "Hsap", "sister": "Ptro", "outgroup": "Ggor"},
        )
