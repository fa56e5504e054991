"""Read one TOML rule file into a typed value, with errors that name the file and the key."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from depcheck.errors import CannotCheck
from depcheck.settings.locations import shipped_rules
from depcheck.settings.text import read_text
from depcheck.settings.toml import tomllib

Shape = TypeVar("Shape")
SCHEMA = 1


def read_rule_file(path: Path, shape: type[Shape]) -> Shape:
    try:
        # To guess an encoding costs more than a small scan, and ours are known.
        table = tomllib.loads(path.read_text("utf-8") if path.is_relative_to(shipped_rules()) else read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as problem:
        raise CannotCheck(f"{path}: not valid TOML: {problem}") from problem
    if (schema := table.pop("schema", None)) != SCHEMA:
        found = "it is missing" if schema is None else f"this depcheck cannot read {schema!r}"
        raise CannotCheck(f"{path}: key `schema` must be {SCHEMA}: {found}")
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as problem:
        message = re.sub(r"(.*) - at `\$\.(.*)`$", r"key `\2`: \1", str(problem))
        message = message.replace("Object missing required field", "missing key")
        raise CannotCheck(f"{path}: {message.replace('Object contains unknown field', 'unknown key')}") from problem
