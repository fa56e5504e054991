"""The architecture that an engine puts in place of the one in config.json.

Engines do it with `if config.model_type == "x": config.architectures = ["Y"]`, and in their own config classes.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.constants import Constants, Scope
from depcheck.engines.reading.nodes import assigned, keywords
from depcheck.facts.flow import inner_statements
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.values import Unknown


class Rename(NamedTuple):
    architecture: str | None  # None when it is computed
    certain: bool


class _Match(NamedTuple):
    holds: bool | None
    names_model: bool = False  # whether the test singles this model out


def renames(
    constants: Constants, packages: Iterable[str], architecture: str, model_type: str | None, is_draft: bool
) -> list[Rename]:
    code, packages = constants.code, list(packages)
    modules = dict.fromkeys(
        module
        for name in filter(None, (architecture, model_type))
        for quote in "\"'"
        for module in code.nominated(packages, f"{quote}{name}{quote}", "architectures")
    )
    found: list[Rename] = []
    for module in modules:
        walker = _Walker(constants, constants.scope(module), architecture, is_draft, found, {model_type or "": True})
        walker.walk(code.tree(module).body, _Match(True))
    return found


@dataclass
class _Walker:
    constants: Constants
    scope: Scope
    architecture: str
    is_draft: bool
    found: list[Rename]
    model_types: dict[str, bool] = field(default_factory=dict)  # those it may have by now, and whether surely

    def walk(self, body: Iterable[ast.stmt], path: _Match) -> None:
        for statement in body:
            if isinstance(statement, ast.If):
                test = self.test(statement.test)
                if test.holds is not False:
                    self.walk(statement.body, _both(path, test))
                if test.holds is not True:
                    self.walk(statement.orelse, _both(path, _Match(True if test.holds is False else None)))
            elif isinstance(statement, ast.ClassDef):
                is_ours = any(string_of(assigned(item, "model_type")) in self.model_types for item in statement.body)
                self.walk(statement.body, _Match(None, True) if is_ours else path)
            elif inner := inner_statements(statement):
                # A function may be one that only a draft model goes through.
                is_function = isinstance(statement, ast.FunctionDef)
                self.walk(inner, _both(path, _Match(None if is_function and not self.is_draft else True)))
            elif path.names_model:
                self.effect(statement, bool(path.holds))

    def effect(self, statement: ast.stmt, certain: bool) -> None:
        for name, value in _settings(statement):
            first = value.elts[0] if isinstance(value, ast.List) and value.elts else value
            if name.endswith("architectures"):
                self.found.append(Rename(string_of(first), certain))
            elif name == "model_type" and (model_type := string_of(value)):
                self.model_types.setdefault(model_type, certain)

    def test(self, node: ast.expr) -> _Match:
        match node:
            case ast.BoolOp(op=operator, values=values):
                tests = [self.test(value) for value in values]
                decisive = isinstance(operator, ast.Or)
                results = {test.holds for test in tests}
                holds = decisive if decisive in results else None if None in results else not decisive
                return _Match(holds, any(test.names_model for test in tests))
            case ast.Compare(left=left, ops=[ast.Eq() | ast.In()], comparators=[right]):
                return self.compare(left, right) or self.compare(right, left) or _Match(None)
        return _Match(self.is_draft if last_name(node).startswith("is_draft") else None)

    def compare(self, subject: ast.expr, constant: ast.expr) -> _Match | None:
        names = " ".join(last_name(node) or string_of(node) or "" for node in ast.walk(subject))
        if "arch" not in names and "model_type" not in names:
            return None
        try:
            wanted = set(_strings(self.constants.value(self.scope, constant)))
        except Unreadable:
            return None
        actual = self.model_types if "model_type" in names else {self.architecture: True}
        surely = [certain for name, certain in actual.items() if name in wanted]
        return _Match(any(surely) or None, True) if surely else _Match(False)


def _both(outer: _Match, inner: _Match) -> _Match:
    return _Match(outer.holds and inner.holds, outer.names_model or inner.names_model)


def _strings(value: object) -> list[str]:
    if isinstance(value, Unknown):
        raise Unreadable("a name is computed")
    if isinstance(value, (tuple, list, set, dict)):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _settings(statement: ast.stmt) -> Iterable[tuple[str, ast.expr]]:
    """Each name that a statement gives a value: by assignment, key, keyword or setter."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Assign):
            for target in node.targets:
                if isinstance(target, ast.Subscript):
                    yield string_of(target.slice) or last_name(target.value), node.value
                else:
                    yield last_name(target), node.value
        elif isinstance(node, ast.Dict):
            yield from ((string_of(key) or "", value) for key, value in zip(node.keys, node.values, strict=True))
        elif isinstance(node, ast.Call):
            yield from keywords(node).items()
            if node.args and "set_" in last_name(node.func):
                yield last_name(node.func), node.args[-1]
