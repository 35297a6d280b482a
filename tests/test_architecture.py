"""Imports point one way."""

import ast
import re
from pathlib import Path

import clustersel

LAYERS = [
    {"errors", "jit", "limits"},
    {"sequence"},
    {"formats", "store"},
    {"engine"},
    {"alignment", "scorers"},
    {"ancestry"},
    {"retention", "selection"},
    {"report", "simulate", "validation"},
    {"runs"},
    {"api", "cli"},
    {"__init__", "__main__"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}


def test_each_part_imports_only_from_those_below_it():
    package, upward = Path(clustersel.__file__).parent, []
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("clustersel."):
                other = node.module.split(".")[1]
                if other != part and HEIGHT[other] >= HEIGHT[part]:
                    upward.append(f"{path.name} imports {node.module}")
    assert upward == []


def test_no_call_climbs_back_through_the_root():
    for path in Path(clustersel.__file__).parent.rglob("*.py"):
        roots = re.findall(
            r"(?m)^ *(?:import clustersel$|from clustersel import (.*))", path.read_text()
        )
        assert set(roots) <= {"__version__"}, path
