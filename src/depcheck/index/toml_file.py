"""TOML that a user wrote: project files, lock files and uv's settings."""

from __future__ import annotations

import os
from typing import Any

from depcheck.errors import CannotCheck
from depcheck.settings.text import read_text
from depcheck.settings.toml import tomllib


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as problem:
        raise CannotCheck(f"{name} is not valid TOML: {problem}") from problem


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    return parse_toml(read_text(path), os.fspath(path))
