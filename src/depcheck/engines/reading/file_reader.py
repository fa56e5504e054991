"""How an engine turns the keys of its `--config` file into flags."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from depcheck.engines.reading.constants import Constants
from depcheck.engines.reading.flag import Flag
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.values import ClassValue


@dataclass(frozen=True)
class FileReader:
    """With the defaults, which stand for a reader that was not recognised, no key is refused."""

    keeps_keys: bool = False  # `a_b:` becomes `--a_b`, not `--a-b`
    refuses_actions: bool = False  # a flag with an action class of its own cannot be set from the file
    spared: frozenset[str] = frozenset()  # every name and string in the reader's module: what it may treat apart

    def refuses(self, flag: Flag) -> bool:
        return self.refuses_actions and bool(flag.action) and self.spared.isdisjoint(flag.action)


def read_file_reader(constants: Constants, places: Sequence[str]) -> FileReader:
    reader = constants.first(places)
    if not isinstance(reader, ClassValue):
        return FileReader()
    nodes = list(ast.walk(constants.code.tree(reader.frame.module.name)))
    flags = [
        node for node in nodes if isinstance(node, ast.JoinedStr) and node.values and string_of(node.values[0]) == "--"
    ]
    keeps_keys = bool(flags) and all(map(_is_plain_key, flags)) and not any(map(_makes_dashes, nodes))
    return FileReader(
        keeps_keys, any(map(_refuses_unsupported, nodes)), frozenset(last_name(n) or string_of(n) or "" for n in nodes)
    )


def _is_plain_key(flag: ast.JoinedStr) -> bool:
    return len(flag.values) == 2 and isinstance(getattr(flag.values[1], "value", None), ast.Name)


def _makes_dashes(node: ast.AST) -> bool:
    """As `key.replace("_", "-")` and `"-".join(…)` do."""
    if not isinstance(node, ast.Call):
        return False
    return "-" in map(string_of, [*node.args[1:], getattr(node.func, "value", None)])


def _refuses_unsupported(node: ast.AST) -> bool:
    """`if key in self.unsupported_actions: raise …`."""
    match node:
        case ast.If(test=ast.Compare(ops=[ast.In()], comparators=[table]), body=[*_, ast.Raise()]):
            return last_name(table) == "unsupported_actions"
    return False
