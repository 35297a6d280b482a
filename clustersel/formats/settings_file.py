"""YAML files of settings."""

import difflib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from clustersel.errors import InputError, quote
from clustersel.formats.files import MAX_LINE, PathLike, read_whole


class _AsTyped(yaml.SafeLoader):
    """A loader that leaves a time as it was typed."""


class _Loader(_AsTyped):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """YAML forbids a key to come twice, but PyYAML would take the last."""
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).replace("_", "-")) in seen:
                raise ValueError(f"line {key.start_mark.line + 1} gives {quote(name)} again.")
            seen.add(name)
        return super().construct_mapping(node, deep)


def _integer(loader: Any, node: Any) -> Any:
    """YAML 1.1 reads 1:30:00 in base 60, and 010 in base 8. Here they stay as they were typed."""
    return node.value if re.search(r":|^0\d", node.value) else loader.construct_yaml_int(node)


_AsTyped.add_constructor("tag:yaml.org,2002:int", _integer)


def read_as_typed(path: Path) -> dict[str, Any]:
    """Read another program's YAML file, which that program has already found valid."""
    return dict(yaml.load(path.read_bytes(), _AsTyped))


def read_settings(path: PathLike) -> dict[str, Any]:
    text = read_whole(path, "settings", MAX_LINE)
    try:
        content = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path} is not valid YAML: {problem}") from None
    return as_settings(content, path)


def as_settings(content: Any, path: PathLike) -> dict[str, Any]:
    """Check that parsed YAML is a mapping, and return it with "-" for every "_" in its keys."""
    if not isinstance(content, dict):
        raise InputError(f'{path}: expected lines of "key: value", found {quote(str(content))}.')
    return {str(key).replace("_", "-"): value for key, value in content.items()}


def require_known(settings: Mapping[str, Any], known: Collection[str], path: PathLike) -> None:
    """Refuse settings whose keys are not `known`, and suggest the nearest key for each."""
    if unknown := [key for key in settings if key not in known]:
        hints = (
            quote(key)
            + "".join(f" (perhaps {near})" for near in difflib.get_close_matches(key, known, 1))
            for key in unknown
        )
        raise InputError(f"{path}: unknown keys {', '.join(hints)}. Mend or remove them.")
