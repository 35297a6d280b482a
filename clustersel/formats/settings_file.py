"""YAML files of settings."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

import yaml

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, open_text


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 1:30:00 as a number in base 60. Here it stays a wall time."""


def _integer(loader: Any, node: Any) -> Any:
    return node.value if ":" in node.value else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)


def read_settings(path: PathLike) -> dict[str, Any]:
    with open_text(path) as text:
        try:
            content = yaml.load(text, _Loader)
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return as_settings(content, path)


def as_settings(content: Any, path: PathLike) -> dict[str, Any]:
    """Keys may be written with "_" or "-"."""
    if not isinstance(content, dict):
        raise InputError(f'{path}: expected lines of "key: value", found {quote(str(content))}.')
    return {str(key).replace("_", "-"): value for key, value in content.items()}


def require_known(settings: Mapping[str, Any], known: Collection[str], path: PathLike) -> None:
    if unknown := [key for key in settings if key not in known]:
        hints = (
            quote(key)
            + "".join(f" (perhaps {near})" for near in difflib.get_close_matches(key, known, 1))
            for key in unknown
        )
        raise InputError(f"{path}: unknown keys {', '.join(hints)}. Mend or remove them.")
