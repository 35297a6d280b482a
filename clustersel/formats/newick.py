"""Newick trees, alone, in a Nexus file, in a PHAST .mod file or in a Cactus seqFile."""

import logging
import math
import re
from collections import Counter
from dataclasses import replace
from itertools import islice, takewhile

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, read_whole
from clustersel.sequence.tree import Tree

log = logging.getLogger("clustersel")

MAX_SPECIES = 5000
_SLIGHTLY = 0.1  # of the longest branch; neighbour joining gives such negative lengths
_MAX_TOKENS = 20 * MAX_SPECIES  # twice what a tree with a label on each node takes
_TOKEN = re.compile(
    r"""\s+ | \[ (?: [^\[\]] | \[[^\[\]]*+\] )*+ \]
    | (?P<quoted> '(?:[^']|'')*+' | "[^"]*" ) | (?P<word> [^\s()\[\]',:;"]+ ) | (?P<mark> . )""",
    re.VERBOSE,
)
_NEXUS_TREE = re.compile(r"(?im)(?:^|;)[ \t]*u?tree\b(?P<name>(?:[^=\[\n]|\[[^\]\n]*\])*+)=")
_TRANSLATE = re.compile(r"(?im)(?:^|;)[ \t]*translate\b")
_COMMENT_LINES = re.compile(r"(?:\s*+#.*)*+")
_GENOME_LINES = re.compile(r"[ \t]*(?:\n\s*+(?:#.*|[^\s(]++[ \t]++[^\s(].*))++\s*")


def read_tree(path: PathLike) -> Tree:
    """The one tree in a file. Spaces in its names become underscores, which Newick takes for the
    same, since an alignment's names cannot hold spaces."""
    text, source = read_whole(path, "a tree"), str(path)
    if text.lstrip()[:6].upper() == "#NEXUS":
        tree = _parse_nexus(text, source)
    else:
        before = re.search(r"^TREE:", text, re.MULTILINE) or _COMMENT_LINES.match(text)
        start = before.end() if before else 0
        end = _end_of_tree(text, start)
        # A Cactus seqFile goes on with a name and a path on each line.
        tree = parse_newick(
            text[:end] if _GENOME_LINES.fullmatch(text, end) else text, source, start
        )
    tree = replace(tree, names=tuple("_".join(name.split()) or name for name in tree.names))
    _require_distinct_leaves(tree, source)
    return tree


def _end_of_tree(text: str, start: int) -> int:
    """The position after the first semicolon that is in no comment or quotes."""
    tokens = islice(_TOKEN.finditer(text, start), 4 * _MAX_TOKENS)
    return next((token.end() for token in tokens if token[0] == ";"), len(text))


def _parse_nexus(text: str, source: str) -> Tree:
    """The one tree of a Nexus file, with its leaves' numbers translated to names."""
    trees = list(_NEXUS_TREE.finditer(text))
    # MrBayes's simple format gives its consensus twice, with and without support values.
    if len(trees) == 2 and all(tree["name"].strip().startswith("con_") for tree in trees):
        trees.pop()
    if len(trees) != 1:
        raise InputError(f"{source} holds {len(trees):,} trees. Give one, such as their consensus.")
    start = trees[0].end()
    tree = parse_newick(text[: _end_of_tree(text, start)], source, start)
    names, leaves = _translations(text[:start]), set(tree.leaves.tolist())
    return replace(
        tree, names=tuple(names.get(x, x) if i in leaves else x for i, x in enumerate(tree.names))
    )


def _translations(text: str) -> dict[str, str]:
    """The name for each number in a Nexus TRANSLATE command. ape leaves spaces unquoted there."""
    command = _TRANSLATE.search(text)
    tokens = _TOKEN.finditer(text, command.end() if command else len(text))
    entries: list[list[str]] = [[]]
    for token in takewhile(lambda token: token[0] != ";", tokens):
        if token[0] == ",":
            entries.append([])
        elif token["word"] or token["quoted"]:
            entries[-1].append(_label(token))
    return {entry[0]: " ".join(entry[1:]) for entry in entries if len(entry) > 1}


def _require_distinct_leaves(tree: Tree, source: str) -> None:
    name, copies = Counter(tree.species).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{source}: {copies} leaves are named {quote(name)}. Name each once.")


def _label(token: re.Match[str]) -> str:
    return token["word"] or token[0][1:-1].replace("''", "'")


def parse_newick(text: str, source: str, start: int = 0) -> Tree:
    """The tree in `text` from `start` on. If any leaf has a length, every branch needs one.
    If no leaf has, as in ASTRAL's trees, all lengths are 0.

    Comments are passed over, and inner labels are kept as names.
    """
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
        return _label(tokens.pop())

    def take_length() -> float:
        try:
            length = float(tokens[-1][0])
        except (ValueError, IndexError):
            raise expected("a branch length") from None
        if not math.isfinite(length) and not gaps:  # ape writes NaN for a length that it lacks
            gaps.append(refuse(f"the branch length {length} is not usable. Make it 0 or more."))
        tokens.pop()
        return length

    gaps: list[InputError] = []  # for the first branch without a length
    names: list[str] = []
    parents: list[int] = []
    lengths: list[float] = []
    clades: list[list[int]] = []  # the children so far of each open bracket

    def add_node(name: str) -> None:
        if take(":"):
            lengths.append(take_length())
        else:
            lengths.append(math.nan)
            if not gaps:
                branch = quote(name or "this clade")
                gaps.append(expected(f'":" and the length of the branch to {branch}'))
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
    if not all(map(math.isfinite, lengths)):
        if not np.isnan(np.delete(lengths, parents)).all():
            raise gaps[0]
        if any(length > 0 for length in lengths):
            log.warning("%s gives its leaves no lengths, so only its topology is used.", source)
        lengths = [0.0] * len(lengths)
    if min(lengths) < -_SLIGHTLY * max(lengths):
        raise InputError(
            f"{source}: the branch length {min(lengths)} is not usable. Make it 0 or more."
        )
    if negative := sum(length < 0 for length in lengths):
        log.warning("%s: %d branch lengths are slightly below 0, and count as 0.", source, negative)
    tree = Tree(tuple(names), np.array(parents), np.maximum(lengths, 0))
    _require_distinct_leaves(tree, source)
    if len(tree.leaves) > MAX_SPECIES:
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
