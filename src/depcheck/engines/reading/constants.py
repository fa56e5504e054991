"""An engine's tables, constants and definitions, from the interpreter. What it cannot work out raises `Unreadable`."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.facts.code import Code
from depcheck.facts.model import Binding
from depcheck.resolve.frame import Frame
from depcheck.resolve.interpreter.definitions import written
from depcheck.resolve.values import FunctionValue, Partial, Unknown, Value


class Scope(NamedTuple):
    frame: Frame
    known: Mapping[str, Value] = {}  # loop variables, and `cls`

    @property
    def module(self) -> str:
        return self.frame.module.name

    def knowing(self, known: Mapping[str, Value]) -> Scope:
        return Scope(self.frame, {**self.known, **known})


class Constants:
    def __init__(self, code: InstalledCode) -> None:
        self.code, self.linker = code, code.linker

    def scope(self, name: str) -> Scope:
        module = self.code.module(name)
        if problem := self.linker.sources.facts(module).problem:
            raise Unreadable(f"{name} {problem}")
        return Scope(self.linker.sources.frame(module))

    def value(self, scope: Scope, node: ast.expr) -> Value:
        value = self.linker.evaluator.value(scope.frame, node, scope.known)
        if isinstance(value, Unknown):
            raise Unreadable("a value is computed when the engine starts")
        return value.callee if isinstance(value, Partial) else value

    def at(self, place: str) -> Value:
        """The value at "module:Class.name"."""
        module, _, names = place.partition(":")
        return self.value(self.scope(module), written(Code(names)))

    def first(self, places: Iterable[str]) -> Value:
        """The value at the first of these places that this release has, or None."""
        for place in places:
            with suppress(Unreadable):
                return self.at(place)
        return None

    def items(self, value: Value) -> list[Value]:
        """What iterating over it gives."""
        value = self.linker.evaluator.members(value)
        if not isinstance(value, list | tuple | dict | set):
            raise Unreadable("not a collection")
        return sorted(value, key=repr) if isinstance(value, set) else list(value)

    def strings(self, scope: Scope, node: ast.expr) -> list[str]:
        """A string, or a collection that holds nothing else."""
        value = self.value(scope, node)
        items = [value] if isinstance(value, str) else self.items(value)
        if len(names := [item for item in items if isinstance(item, str)]) < len(items):
            raise Unreadable("a name is computed")
        return names

    def turns(self, scope: Scope, loop: ast.For) -> Iterator[Scope]:
        """A scope for each turn of a loop."""
        names = [node for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
        each = ast.ListComp(ast.Tuple(list(names)), [ast.comprehension(loop.target, loop.iter, [], 0)])
        for values in map(self.items, self.items(self.value(scope, ast.copy_location(each, loop.iter)))):
            yield scope.knowing({name.id: value for name, value in zip(names, values, strict=True)})

    def body(self, function: Value) -> tuple[ast.FunctionDef, Scope]:
        if isinstance(function, FunctionValue):
            node, frame = self.linker.sources.node(function), self.linker.sources.function_frame(function)
            if isinstance(node, ast.FunctionDef) and frame:
                return node, Scope(frame)
        raise Unreadable("it is not a function")

    def unaliased(self, scope: Scope, node: ast.expr, depth: int = 8) -> tuple[Scope, ast.expr]:
        """Follow `Alias = …` through the engine's own imports. A name with two meanings stays as it is."""
        bindings = scope.frame.scope.bindings.get(node.id, []) if isinstance(node, ast.Name) and depth else []
        match self.linker.names.reaching(scope.frame, bindings).bindings:
            case [Binding(kind="assign", value=value)]:
                return self.unaliased(scope, written(value), depth - 1)
            case [Binding(kind="from", module=module, symbol=name)] if f"{module}.".startswith(
                scope.module.partition(".")[0] + "."
            ):
                with suppress(Unreadable):
                    return self.unaliased(self.scope(module), ast.Name(name), depth - 1)
        return scope, node
