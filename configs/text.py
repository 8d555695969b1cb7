"""Read the small text files that people write by hand."""

from pathlib import Path
from typing import Any

import yaml

from mmsar.configs.errors import MmsarError

MAX_BYTES = 2**18


def read_small_file(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise MmsarError(
            f"{path} is over {MAX_BYTES >> 10} KiB, so it is no settings file. Check the name."
        )
    return content


class _Loader(yaml.BaseLoader):
    """Leaves values as text for pydantic, since YAML would read 010 as 8 and 77e9 as a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = str(self.construct_scalar(key_node)).lower().replace("-", "_")
            if key in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"{key} is set twice", problem_mark=key_node.start_mark
                )
            mapping[key] = self.construct_object(value_node, deep)
        return {key: value for key, value in mapping.items() if value not in ("", "~", "null")}


def read_yaml(path: Path) -> dict[str, Any]:
    """A mapping whose keys are in lower case and whose values are text."""
    try:
        content = yaml.load(read_small_file(path), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or "this is not YAML in UTF-8"
        raise MmsarError(
            f"{place}: {problem}. Write one `key: value` a line, and indent with spaces."
        ) from error
    if not isinstance(content, dict):
        raise MmsarError(f"{path} holds no settings. Write one `key: value` a line.")
    return content
