"""TOML that a user wrote: project files, lock files and uv's settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from depcheck.errors import CannotCheck
from depcheck.index.addresses import redact
from depcheck.settings.text import read_text
from depcheck.settings.toml import tomllib


@dataclass(frozen=True)
class TomlFile:
    """TOML parsers keep no positions, so the text is kept to find a value's line."""

    path: str
    text: str
    document: Mapping[str, Any]

    @classmethod
    def read(cls, path: str) -> TomlFile:
        text = read_text(path)
        return cls(path, text, parse_toml(text, path))


@contextmanager
def naming_faults_of(path: str) -> Iterator[None]:
    """A value of the wrong type shows when it is used."""
    try:
        yield
    except KeyError as problem:
        raise CannotCheck(f"{path} is not valid: it lacks {problem}") from None
    except (AttributeError, TypeError, ValueError, IndexError) as problem:
        raise CannotCheck(f"{path} is not valid: {redact(str(problem).splitlines()[0])}") from None


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as problem:
        raise CannotCheck(f"{name} is not valid TOML: {problem}") from problem
