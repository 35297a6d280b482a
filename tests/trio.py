"""Three small genomes with indels and an inversion, their alignment in every format, and peaks."""

import itertools
import random

from twins.alignment import reverse_complement

SPECIES = ("man", "chimp", "ape")
FLIPPED = {("chimp", "2")}  # assembled on the other strand


def ungapped(text):
    return text.replace("-", "")


class Trio:
    def __init__(self, folder):
        self.folder, rng = folder, random.Random(0)
        self.rows, self.peaks = {}, []
        for chrom in "12":
            root = rng.choices("ACGT", k=40_000)
            for start in range(300, len(root) - 300, 500):
                root[start : start + 8] = "TGACGCAA"
            for name in SPECIES:
                row = [rng.choice("ACGT") if rng.random() < 0.04 else base for base in root]
                for start in rng.sample(range(len(root) - 9), 150):
                    row[start : start + 3] = "---"
                self.rows[name, chrom] = "".join(row)
            for start in range(300, len(root) - 300, 500):
                at = len(ungapped(self.rows["man", chrom][:start]))
                self.peaks.append((chrom, at - 50, at + 50))
        for name in SPECIES:
            self.write(f"{name}.fa", (f">chr{c}\n{self.genome(name, c)}\n" for c in "12"))
        self.write_bed("focal.bed", self.peaks)
        self.write("all.maf", self.maf(SPECIES))
        for name in SPECIES[1:]:
            self.write(f"{name}.maf", self.maf(["man", name]))
            self.write(f"{name}.axt", self.axt(name))
            self.write(f"{name}.chain", self.chain("man", name))
            self.write(f"{name}.back.chain", self.chain(name, "man"))

    def options(self, **others):
        files = {"genome": self.folder / "man.fa", "alignment": self.folder / "all.maf"}
        return files | dict(zip(("focal", "sister", "outgroup"), SPECIES, strict=True)) | others

    def write(self, name, parts):
        (self.folder / name).write_text("".join(parts))
        return self.folder / name

    def write_bed(self, name, peaks):
        return self.write(name, (f"chr{chrom}\t{start}\t{end}\n" for chrom, start, end in peaks))

    def genome(self, name, chrom):
        text = ungapped(self.rows[name, chrom])
        return reverse_complement(text) if (name, chrom) in FLIPPED else text

    def blocks(self, names, width=3001):
        """Rows of (species, chromosome, start, size, strand, source size, text)."""
        for chrom, first in itertools.product("12", range(0, 40_000, width)):
            yield [
                (
                    name,
                    chrom,
                    len(ungapped(row[:first])),
                    len(ungapped(text)),
                    "+-"[(name, chrom) in FLIPPED],
                    len(ungapped(row)),
                    text,
                )
                for name in names
                for row in [self.rows[name, chrom]]
                for text in [row[first : first + width]]
            ]

    def maf(self, names):
        for rows in self.blocks(names):
            yield "a\n" + "".join("s {}.{} {} {} {} {} {}\n".format(*row) for row in rows) + "\n"

    def axt(self, name):
        for n, (a, b) in enumerate(self.blocks(["man", name])):
            spans = " ".join(f"chr{row[1]} {row[2] + 1} {row[2] + row[3]}" for row in (a, b))
            yield f"{n} {spans} {b[4]} 1000\n{a[6]}\n{b[6]}\n\n"

    def chain(self, target, query):
        for a, b in self.blocks([target, query], 40_000):
            top, bottom, strand = a[6], b[6], "+-"[a[4] != b[4]]
            if a[4] == "-":
                top, bottom = top[::-1], bottom[::-1]
            t = q = 0
            runs = []  # target start, query start, length
            for x, y in zip(top, bottom, strict=True):
                if "-" not in x + y:
                    if not runs or (runs[-1][0] + runs[-1][2], runs[-1][1] + runs[-1][2]) != (t, q):
                        runs.append([t, q, 0])
                    runs[-1][2] += 1
                t, q = t + (x != "-"), q + (y != "-")
            (t0, q0, _), (t1, q1, n) = runs[0], runs[-1]
            yield f"chain 99 chr{a[1]} {t} + {t0} {t1 + n} chr{b[1]} {q} {strand} {q0} {q1 + n} 1\n"
            for (t, q, size), (next_t, next_q, _) in itertools.pairwise(runs):
                yield f"{size}\t{next_t - t - size}\t{next_q - q - size}\n"
            yield f"{n}\n\n"

    def on_genome_of(self, name, peak):
        """Where a peak of the focal species lies in another."""
        chrom, start, end = peak
        columns = [i for i, base in enumerate(self.rows["man", chrom]) if base != "-"]
        row = self.rows[name, chrom]
        start, end, size = (len(ungapped(row[:i])) for i in (columns[start], columns[end], None))
        return (
            (chrom, size - end, size - start) if (name, chrom) in FLIPPED else (chrom, start, end)
        )

    def substitutions(self, branch, others):
        """(chromosome, position, old, new) within the peaks, by walking the columns."""
        found = set()
        for chrom in "12":
            rows = (self.rows[name, chrom] for name in ("man", branch, *others))
            columns = (column for column in zip(*rows, strict=True) if column[0] != "-")
            for at, (_, new, old, witness) in enumerate(columns):
                if old == witness != new and "-" not in old + new:
                    found.add((f"chr{chrom}", at, old, new))
        inside = {(f"chr{c}", at) for c, start, end in self.peaks for at in range(start, end)}
        return {substitution for substitution in found if substitution[:2] in inside}
