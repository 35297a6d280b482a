"""Newick trees, alone or on the TREE line of a PHAST .mod file."""

import math
import re
from collections import Counter
from itertools import islice

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, read_whole
from clustersel.sequence.tree import Tree

MAX_SPECIES = 5000
_MAX_TOKENS = 20 * MAX_SPECIES  # twice what a tree with a label on each node takes
_TOKEN = re.compile(
    r"""\s+ | \[[^\[\]]*\]
    | (?P<quoted> '(?:[^']|'')*+' | "[^"]*" ) | (?P<word> [^\s()\[\]',:;"]+ ) | (?P<mark> . )""",
    re.VERBOSE,
)


def read_tree(path: PathLike) -> Tree:
    text = read_whole(path, "a tree")
    model = re.search(r"^TREE:", text, re.MULTILINE)
    return parse_newick(text, str(path), model.end() if model else 0)


def parse_newick(text: str, source: str, start: int = 0) -> Tree:
    """Every branch needs a length. Comments are passed over; inner labels are kept as names."""
    too_many = InputError(f"{source} has over {MAX_SPECIES:,} species, the limit. Prune it.")
    found = (token for token in _TOKEN.finditer(text, start) if token.lastgroup)
    tokens = list(islice(found, _MAX_TOKENS))[::-1]
    if len(tokens) == _MAX_TOKENS:
        raise too_many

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
        token = tokens.pop()
        return token["word"] or token[0][1:-1].replace("''", "'")

    def take_length() -> float:
        try:
            length = float(tokens[-1][0])
        except (ValueError, IndexError):
            raise expected("a branch length") from None
        if not 0 <= length < math.inf:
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
        elif clades:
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
    tree = Tree(tuple(names), np.array(parents), np.array(lengths))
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
