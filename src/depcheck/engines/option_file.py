"""The YAML file behind an engine's `--config`, as arguments."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

import yaml

from depcheck import limits
from depcheck.engines.places import Place
from depcheck.engines.reading.flag import Flag
from depcheck.engines.shell.script import Argument
from depcheck.errors import CannotCheck


def read_option_file(place: Place, flags: Mapping[str, Flag], keeps_keys: bool) -> list[Argument]:
    text = place.text(limits.LAUNCH_FILE_BYTES)
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is None:
            return []
        if not isinstance(root, yaml.MappingNode):
            raise CannotCheck(f"{place.path} does not hold a mapping of options")
        require_small([root], place.path, limits.LAUNCH_FILE_BYTES)
        lines = {key.value: key.start_mark.line + 1 for key, _ in root.value if isinstance(key, yaml.ScalarNode)}
        return [
            Argument(word.replace("\0", ""), place.path, lines.get(key))
            for key, value in loader.construct_document(root).items()
            for word in _words(str(key), value, flags, keeps_keys)
        ]
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as problem:
        raise CannotCheck(f"{place.path} is not valid YAML: {yaml_cause(problem)}") from None


def yaml_cause(problem: Exception) -> str:
    """PyYAML quotes the line, which may hold a key."""
    said = str(problem)
    if isinstance(problem, yaml.MarkedYAMLError) and (mark := problem.problem_mark):
        said = f"line {mark.line + 1}: {problem.problem}"
    return re.sub(r"'[^'<]{3,}'", "'…'", " ".join(said.split()))[:200]


def require_small(roots: list[yaml.Node], name: str, limit: int) -> None:
    """Aliases let a short file stand for an endless one."""
    pending, size = [*roots], 0
    while pending:
        node = pending.pop()
        size += 1 + len(node.value)
        if size > limit:
            raise CannotCheck(f"{name} expands beyond the limit of {limit:,} characters")
        if isinstance(node, yaml.MappingNode):
            pending += [part for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value


def _words(key: str, value: object, flags: Mapping[str, Flag], keeps_keys: bool) -> list[str]:
    name, dot, keys = key.partition(".")
    dashed = f"--{name.replace('_', '-')}{dot}{keys}"
    flag = f"--{key}" if keeps_keys else dashed
    if isinstance(value, bool):
        takes_value = bool(dot) or (dashed in flags and flags[dashed].takes == "one")
        return [] if not value else [flag, "true"] if takes_value else [flag]
    if isinstance(value, list):
        return [flag, *map(str, value)] if value else []
    return [flag, json.dumps(value, default=str) if isinstance(value, dict) else str(value)]
