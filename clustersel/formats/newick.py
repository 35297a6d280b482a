"""Newick trees, alone, in a Nexus file, or on the TREE line of a PHAST .mod file."""

import logging
import math
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, read_whole
from clustersel.sequence.tree import Tree

log = logging.getLogger("clustersel")

MAX_SPECIES = 5000
_SLIGHTLY = 0.1  # of the longest branch; neighbour joining gives such negative lengths
_MAX_TOKENS = 20 * MAX_SPECIES  # twice what a tree with a label on each node takes
_TOKEN = re.compile(
    r"""\s+ | \[[^\[\]]*\]
    | (?P<quoted> '(?:[^']|'')*+' | "[^"]*" ) | (?P<word> [^\s()\[\]',:;"]+ ) | (?P<mark> . )""",
    re.VERBOSE,
)
_NEXUS_TREE = re.compile(r"(?im)^[ \t]*u?tree\b(?:[^=\[\n]|\[[^\]\n]*\])*+=")


def read_tree(path: PathLike) -> Tree:
    text = read_whole(path, "a tree")
    if text.lstrip()[:6].upper() == "#NEXUS":
        return _parse_nexus(text, str(path))
    model = re.search(r"^TREE:", text, re.MULTILINE)
    return parse_newick(text, str(path), model.end() if model else 0)


def _parse_nexus(text: str, source: str) -> Tree:
    """The one tree of a Nexus file. BEAST and MrBayes number its leaves, and list their names."""
    starts = [found.end() for found in _NEXUS_TREE.finditer(text)]
    if len(starts) != 1:
        raise InputError(
            f"{source} holds {len(starts):,} trees. Give one, such as their consensus."
        )
    end = next((token.end() for token in _TOKEN.finditer(text, starts[0]) if token[0] == ";"), None)
    tree = parse_newick(text[:end], source, starts[0])
    table = re.search(r"(?is)\btranslate\b(.*?);", text[: starts[0]])
    labels = [
        _label(t) for t in _TOKEN.finditer(table[1] if table else "") if t["word"] or t["quoted"]
    ]
    names, leaves = dict(zip(labels[::2], labels[1::2], strict=False)), set(tree.leaves.tolist())
    return replace(
        tree, names=tuple(names.get(x, x) if i in leaves else x for i, x in enumerate(tree.names))
    )


def _label(token: re.Match[str]) -> str:
    return token["word"] or token[0][1:-1].replace("''", "'")


def parse_newick(text: str, source: str, start: int = 0) -> Tree:
    """Every branch needs a length, or else none may have one, and then all are 0.

    Comments are passed over, and inner labels are kept as names.
    """
    too_many = InputError(f"{source} has over {MAX_SPECIES:,} species, the limit. Prune it.")
    found = (token for token in _TOKEN.finditer(text, start) if token.lastgroup)
    tokens = list(islice(found, _MAX_TOKENS))[::-1]
    if len(tokens) == _MAX_TOKENS:
        raise too_many

    has_lengths = any(token[0] == ":" for token in tokens)

    def refuse(problem: str) -> InputError:
        at = tokens[-1].start() if tokens else len(text.rstrip())
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        return InputError(f"{source} line {line}, column {column}: {problem}")

    def expected(what: str) -> InputError:
        found = quote(tokens[-1][0]) if tokens else "the end of the file"
        return refuse(f"expected {what}, found {found}. Give one Newick tree, like (a:0.1,b:0.2);")

    def take(mark: str) -> bool:
        return bool(tokens and tokens[-1][0] == mark and tokens.pop())

    def take_label() -> str:
        if not tokens or tokens[-1].lastgroup == "mark":
            return ""
        return _label(tokens.pop())

    def take_length() -> float:
        try:
            length = float(tokens[-1][0])
        except (ValueError, IndexError):
            raise expected("a branch length") from None
        if not abs(length) < math.inf:
            raise refuse(f"the branch length {length} is not usable. Make it 0 or more.")
        tokens.pop()
        return length

    names: list[str] = []
    parents: list[int] = []
    lengths: list[float] = []
    clades: list[list[int]] = []  # the children so far of each open bracket

    def add_node(name: str) -> None:
        if take(":"):
            lengths.append(take_length())
        elif clades and has_lengths:
            raise expected(f'":" and the length of the branch to {quote(name or "this clade")}')
        else:
            lengths.append(0.0)
        if clades:
            clades[-1].append(len(names))
        names.append(name)
        parents.append(-1)

    if not tokens or tokens[-1][0] != "(":
        raise expected('"("')
    while clades or not names:
        while take("("):
            clades.append([])
        if not (name := take_label()):
            raise expected("a species name")
        add_node(name)
        while clades and not take(","):
            if not take(")"):
                raise expected('"," or ")"')
            for child in clades.pop():
                parents[child] = len(names)
            add_node(take_label())
    take(";")
    if tokens:
        raise expected("the end of the file")

    lengths[-1] = 0.0
    if min(lengths) < -_SLIGHTLY * max(lengths):
        raise InputError(
            f"{source}: the branch length {min(lengths)} is not usable. Make it 0 or more."
        )
    if negative := sum(length < 0 for length in lengths):
        log.warning("%s: %d branch lengths are slightly below 0, and count as 0.", source, negative)
    tree = Tree(tuple(names), np.array(parents), np.maximum(lengths, 0))
    leaves = Counter(tree.species)
    name, copies = leaves.most_common(1)[0]
    if copies > 1:
        raise InputError(f"{source}: {copies} leaves are named {quote(name)}. Name each once.")
    if len(leaves) > MAX_SPECIES:
        raise too_many
    return tree


def format_newick(tree: Tree) -> str:
    children: list[list[str]] = [[] for _ in tree.names]
    for node, name in enumerate(tree.names):
        label = name if re.fullmatch(r"[\w.-]*", name) else "'" + name.replace("'", "''") + "'"
        text = f"({','.join(children[node])}){label}" if children[node] else label
        children[node].clear()
        children[tree.parents[node]].append(f"{text}:{float(tree.lengths[node])!r}")
    return text + ";"
