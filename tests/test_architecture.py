"""Imports point one way."""

import ast
from pathlib import Path

import clustersel

LAYERS = [
    {"errors", "jit"},
    {"sequence"},
    {"formats", "store"},
    {"engine"},
    {"alignment", "scorers"},
    {"ancestry"},
    {"retention", "selection"},
    {"report", "simulate", "validation"},
    {"estimates", "finished", "rerun", "submission"},
    {"analyses"},
    {"demonstration"},
    {"cli"},
    {"node", "__init__", "__main__"},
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
