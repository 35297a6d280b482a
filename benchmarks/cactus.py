"""A simulated alignment in the manner of Cactus: short genomic blocks of hundreds of species."""

import numba
import numpy as np
from isal import isal_zlib

from clustersel.sequence.bases import GAP, REPEAT, UNALIGNED

CHROMOSOME = 10_000_000
_PIECE = 50_000  # positions, which evolve at one time
_LETTERS = np.frombuffer(b"ACGTN-.".ljust(REPEAT) + b"acgtn-.", np.uint8)
_BGZF_TEXT = 65280


def cactus_maf(tree, positions, planted, block=150, gap=0, seed=0):
    """The text, piece by piece. The first leaf is the reference, and `block` the mean length.

    Branch lengths are substitutions for each site. Clades lose short runs to deletions and long
    ones to the limits of alignment. Each planted motif has a copy in every 20 kb, which changes
    five times as slowly. Each block leaves out its last `gap` columns.
    """
    rng, names = np.random.default_rng(seed), [name.encode() for name in tree.species]
    labels = np.array(names).view(np.uint8).reshape(len(names), -1)
    above_reference = tree.descendants()[:, tree.leaves[0]]
    motifs = np.array([[b"ACGT".index(base) for base in motif.encode()] for motif in planted], "u1")
    yield b"##maf version=1 scoring=N/A\n\n"
    for first in range(0, positions, _PIECE):
        nodes = _evolve(tree.parents, tree.lengths, above_reference, motifs, _PIECE, rng)
        ends = np.minimum(np.cumsum(rng.geometric(1 / block, 2 * _PIECE // block + 99)), _PIECE)
        edges = np.unique(np.append(0, ends))
        out = np.empty(len(names) * (_PIECE + len(edges) * (labels.shape[1] + 60)), np.uint8)
        size = _write_blocks(
            nodes[tree.leaves], labels, edges, gap, *divmod(first, CHROMOSOME), out
        )
        yield out[:size].tobytes()


def bgzipped(texts):
    """The same bytes as bgzip would pack them, at isal's quickest level."""

    def block(text):
        packed = isal_zlib.compress(text, 1, wbits=-15)
        size = (len(packed) + 25).to_bytes(2, "little")
        check = isal_zlib.crc32(text).to_bytes(4, "little") + len(text).to_bytes(4, "little")
        return bytes.fromhex("1f8b08040000000000ff060042430200") + size + packed + check

    for text in map(memoryview, texts):
        yield b"".join(block(text[at : at + _BGZF_TEXT]) for at in range(0, len(text), _BGZF_TEXT))
    yield bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@numba.njit(cache=True)
def _evolve(parents, lengths, above_reference, motifs, n, rng):
    nodes, slow = np.empty((len(parents), n), np.uint8), np.zeros(n, np.bool_)
    for at in range(n):
        nodes[-1, at] = int(rng.random() * 4) | REPEAT * (at // 300 % 5 < 2)
    for motif in motifs:
        for _ in range(rng.poisson(n / 20_000)):
            at = int(rng.random() * (n - len(motif)))
            nodes[-1, at : at + len(motif)], slow[at : at + len(motif)] = motif, True
    for node in range(len(parents) - 2, -1, -1):
        row, above = nodes[node], nodes[parents[node]]
        for at in range(n):
            row[at] = above[at]
        for _ in range(rng.poisson(lengths[node] * n)):
            at, kind = int(rng.random() * n), rng.random()
            if row[at] & 7 < 4 and not (slow[at] and rng.random() < 0.8):
                row[at] ^= 2 if kind < 2 / 3 else 1 if kind < 5 / 6 else 3
        for state, rate, stop in ((GAP, 0.04, 0.3), (UNALIGNED, 0.001, 0.002)):
            for _ in range(rng.poisson(lengths[node] * n * rate * (not above_reference[node]))):
                at = int(rng.random() * n)
                row[at : at + rng.geometric(stop)] = state
    return nodes


@numba.njit(cache=True)
def _write_blocks(leaves, labels, edges, gap, chrom, origin, out):
    """A species that is unaligned at a block's first column has no row in it."""
    at, passed = 0, np.full(len(leaves), origin)
    for first, stop in zip(edges[:-1], edges[1:]):  # noqa: B905, RUF007
        at, kept = _put(b"a\n", out, at), max(stop - gap, first + 1)
        for leaf in range(len(leaves)):
            row, size = leaves[leaf, first:kept], 0
            if row[0] == UNALIGNED:
                continue
            for state in row:
                size += state & 7 < GAP
            at = _put(b".chr", out, _put(labels[leaf], out, _put(b"s\t", out, at)))
            for number in (chrom + 1, passed[leaf], size):
                at = _put(b"\t", out, _put_number(number, out, at))
            at = _put(b"\t", out, _put_number(CHROMOSOME, out, _put(b"+\t", out, at)))
            for i in range(len(row)):
                out[at + i] = _LETTERS[GAP if row[i] == UNALIGNED else row[i]]
            at, passed[leaf] = _put(b"\n", out, at + len(row)), passed[leaf] + size + stop - kept
        at = _put(b"\n", out, at)
    return at


@numba.njit(cache=True, inline="always")
def _put(text, out, at):
    for letter in text:
        out[at] = letter
        at += letter != 0
    return at


@numba.njit(cache=True, inline="always")
def _put_number(number, out, at):
    end, rest = at + 1, number // 10
    while rest:
        end, rest = end + 1, rest // 10
    for place in range(end - 1, at - 1, -1):
        out[place], number = 48 + number % 10, number // 10
    return end
