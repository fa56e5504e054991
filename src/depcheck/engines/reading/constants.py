"""The values of tables and constants, worked out from their source.

Lists, sets and `Literal`s become tuples. Whatever may be added to a container counts, and removals and
filters do not, so a container is never smaller than the real one. What cannot be worked out raises `Unreadable`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from depcheck.engines.reading.scopes import Definition, Imported, Scope, index, last_name
from depcheck.engines.reading.sources import Sources, Unreadable

_MOST_ITEMS = 50_000
_MOST_STEPS = 1_000_000
_DEEPEST = 100
_Item = TypeVar("_Item")

OPAQUE = object()  # an item of a container that could not be worked out, and may not be needed


class Member(NamedTuple):
    """Of an enumeration."""

    name: str
    value: object


class Constants:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._scopes: dict[str | ast.AST, Scope] = {}
        self._values: dict[tuple[Scope, str], object] = {}
        self._steps = 0
        self._depth = 0

    def scope(self, module: str) -> Scope:
        if module not in self._scopes:
            self._scopes[module] = Scope(module, index(self.sources.tree(module).body))
        return self._scopes[module]

    def body(self, definition: Definition) -> Scope:
        if definition.node not in self._scopes:
            self._scopes[definition.node] = definition.scope.inner(definition.node.body)
        return self._scopes[definition.node]

    def at(self, place: str) -> object:
        """The value at "module:Class.name"."""
        module, _, names = place.partition(":")
        value: object = Imported(module)
        for name in names.split("."):
            value = self.attribute(value, name)
        return self.force(value)

    def first(self, places: Iterable[str]) -> object:
        """The value at the first of these places that this release has, or None."""
        for place in places:
            with suppress(Unreadable):
                return self.at(place)
        return None

    def force(self, value: object) -> object:
        for _ in range(_DEEPEST):
            if not isinstance(value, Imported) or value.name is None:
                return value
            value = self.attribute(Imported(value.module), value.name)
        raise Unreadable("a name is imported in a circle")

    def forced(self, scope: Scope, node: ast.expr) -> object:
        return self.force(self.value(scope, node))

    def items(self, value: object) -> tuple[object, ...]:
        """What iterating over it gives."""
        value = self.force(value)
        if isinstance(value, Definition) and isinstance(value.node, ast.ClassDef):
            return self._members(value, value.node)
        if isinstance(value, (tuple, dict)):
            return tuple(value)
        raise Unreadable("not a collection")

    def strings(self, value: object) -> list[str]:
        """A string, or a collection that holds nothing else."""
        value = self.force(value)
        items = [value] if isinstance(value, str) else [self.force(item) for item in self.items(value)]
        if not all(isinstance(item, str) for item in items):
            raise Unreadable("a name is computed")
        return list(map(str, items))

    def attribute(self, holder: object, name: str) -> object:
        holder = self.force(holder)
        if isinstance(holder, Member) and name in Member._fields:
            return getattr(holder, name)
        if isinstance(holder, Imported):
            with suppress(Unreadable):
                if name in (scope := self.scope(holder.module)).statements:
                    found = self.name(scope, name)
                    if found != Imported(holder.module, name):
                        return found
            if self.sources.exists(f"{holder.module}.{name}"):
                return Imported(f"{holder.module}.{name}")
        if isinstance(holder, Definition):
            for ancestor in self.ancestors(holder):
                if name in (scope := self.body(ancestor)).statements:
                    return self.name(scope, name)
        raise Unreadable(f"{name} was not found")

    def ancestors(self, definition: Definition) -> Iterator[Definition]:
        """The class, then those of its bases that are in the same top-level package."""
        pending, seen = [definition], set()
        while pending:
            current = pending.pop(0)
            if current.node in seen:
                continue
            seen.add(current.node)
            yield current
            for base in getattr(current.node, "bases", ()):
                with suppress(Unreadable):
                    if (found := self.own_definition(current.scope, base)) is not None:
                        pending.append(found)

    def own_definition(self, scope: Scope, node: ast.expr) -> Definition | None:
        """The class or function that an expression names. None when it belongs to another top-level package."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        origin = self.value(scope, root)
        if isinstance(origin, Imported) and origin.module.split(".")[0] != scope.module.split(".")[0]:
            return None
        found = self.forced(scope, node)
        return found if isinstance(found, Definition) else None

    def name(self, scope: Scope, name: str) -> object:
        current: Scope | None = scope
        while current and name not in current.known and name not in current.statements:
            current = current.parent
        if current is None:
            raise Unreadable(f"{name} is not a constant")
        if name in current.known:
            return current.known[name]
        if (current, name) not in self._values:
            self._values[current, name] = self._fold(current, name)
        return self._values[current, name]

    def _fold(self, scope: Scope, name: str) -> object:
        first, *rest = scope.statements[name]
        held = self._given(scope, name, first)
        for statement in rest:
            if isinstance(held, Definition):  # decorated by hand, as in `C = wrap(C)`
                break
            given = self._given(scope.knowing({name: held}), name, statement)
            held = held if given == held else self._joined(held, given)
        return held

    def _given(self, scope: Scope, name: str, statement: ast.stmt) -> object:
        """What one statement binds a name to, or adds to it."""
        match statement:
            case ast.ClassDef() | ast.FunctionDef():
                return Definition(scope, statement)
            case ast.Import(names=aliases):
                return Imported(next((alias.name for alias in aliases if alias.asname == name), name))
            case ast.ImportFrom(names=aliases):
                alias = next(alias for alias in aliases if (alias.asname or alias.name) == name)
                return Imported(self.origin(scope.module, statement), alias.name)
            case ast.Assign(targets=[ast.Subscript(slice=key)], value=value):
                return {self._key(scope, key): self._or_opaque(scope, value)}
            case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self.value(scope, value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="extend" | "update"), args=[value], keywords=[])):
                return self.value(scope, value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="append" | "add" | "insert"), args=[*_, value])):
                return (self.value(scope, value),)
        raise Unreadable(f"{name} is changed in a way that is not followed")

    def origin(self, module: str, statement: ast.ImportFrom) -> str:
        if not statement.level:
            return statement.module or ""
        parts = module.split(".")
        kept = len(parts) + self.sources.is_package(module) - statement.level
        return ".".join([*parts[: max(kept, 0)], *filter(None, [statement.module])])

    def _joined(self, left: object, right: object) -> object:
        left, right = self.force(left), self.force(right)
        if isinstance(left, dict) and isinstance(right, dict):
            return {**left, **right}
        if isinstance(left, Definition) or isinstance(right, Definition):
            raise Unreadable("a name has two meanings")
        return _bounded((*self.items(left), *self.items(right)))

    def _members(self, definition: Definition, node: ast.ClassDef) -> tuple[Member, ...]:
        if not any(last_name(base).endswith("Enum") for base in node.bases):
            raise Unreadable(f"{node.name} is not an enumeration")
        scope = self.body(definition)
        return tuple(
            Member(name, self._or_opaque(scope, first.value))
            for name, (first, *_) in scope.statements.items()
            if isinstance(first, (ast.Assign, ast.AnnAssign)) and first.value and not name.startswith("_")
        )

    def _or_opaque(self, scope: Scope, node: ast.expr) -> object:
        try:
            return self.value(scope, node)
        except Unreadable:
            return OPAQUE

    def _key(self, scope: Scope, node: ast.expr) -> object:
        key = self.forced(scope, node)
        if not isinstance(key, (str, int)):
            raise Unreadable("a key is not a constant")
        return key

    def value(self, scope: Scope, node: ast.expr) -> object:
        self._steps += 1
        if self._depth > _DEEPEST or self._steps > _MOST_STEPS:
            raise Unreadable("a constant is too involved")
        self._depth += 1
        try:
            return self._evaluate(scope, node)
        finally:
            self._depth -= 1

    def _evaluate(self, scope: Scope, node: ast.expr) -> object:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self.name(scope, name)
            case ast.Attribute(value=holder, attr=name):
                return self.attribute(self.value(scope, holder), name)
            case ast.List(elts=elements) | ast.Tuple(elts=elements) | ast.Set(elts=elements):
                return self.sequence(scope, elements)
            case ast.Dict():
                return self._dictionary(scope, node)
            case ast.BinOp(left=left, op=ast.Add() | ast.BitOr(), right=right):
                return self._joined(self.value(scope, left), self.value(scope, right))
            case ast.IfExp(body=body, orelse=otherwise):
                return self._joined(self.value(scope, body), self.value(scope, otherwise))
            case ast.Subscript(value=generic, slice=listed) if last_name(generic) == "Literal":
                values = map(self.force, self.sequence(scope, getattr(listed, "elts", [listed])))
                return _bounded(item for value in values for item in (value if isinstance(value, tuple) else [value]))
            case ast.JoinedStr(values=pieces):
                return "".join(_bounded(self._piece(scope, piece) for piece in pieces))[:_MOST_ITEMS]
            case ast.ListComp(elt=element, generators=[loop]) | ast.GeneratorExp(elt=element, generators=[loop]):
                turns = self.turns(scope, loop.target, self.value(scope, loop.iter))
                return tuple(self.value(turn, element) for turn in turns)
            case ast.DictComp(key=key, value=element, generators=[loop]):
                turns = self.turns(scope, loop.target, self.value(scope, loop.iter))
                return {self._key(turn, key): self._or_opaque(turn, element) for turn in turns}
            case ast.Call():
                return self._call(scope, node)
        raise Unreadable(f"{type(node).__name__} is not a constant")

    def _piece(self, scope: Scope, piece: ast.expr) -> str:
        return str(self._key(scope, piece.value if isinstance(piece, ast.FormattedValue) else piece))

    def sequence(self, scope: Scope, elements: Iterable[ast.expr]) -> tuple[object, ...]:
        found: list[object] = []
        for element in elements:
            if isinstance(element, ast.Starred):
                found += self.items(self.value(scope, element.value))
            else:
                found.append(self._or_opaque(scope, element))
        return _bounded(found)

    def _dictionary(self, scope: Scope, node: ast.Dict) -> dict[object, object]:
        table: dict[object, object] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                table.update(self._mapping(self.value(scope, value)))
            else:
                table[self._key(scope, key)] = self._or_opaque(scope, value)
        return table

    def _mapping(self, value: object) -> dict[object, object]:
        value = self.force(value)
        if isinstance(value, dict):
            return value
        pairs = self.items(value)
        table = {pair[0]: pair[1] for pair in pairs if isinstance(pair, tuple) and pair[1:] and type(pair[0]) is str}
        if not all(isinstance(pair, tuple) and pair[1:] and type(pair[0]) is str for pair in pairs):
            raise Unreadable("not a table")
        return dict(table.items())

    def turns(self, scope: Scope, target: ast.expr, iterable: object) -> Iterator[Scope]:
        """A scope for each turn of a loop."""
        for item in self.items(iterable):
            yield scope.knowing(dict(self._unpacked(target, item)))

    def _unpacked(self, target: ast.expr, value: object) -> Iterator[tuple[str, object]]:
        if isinstance(target, ast.Tuple):
            for inner, item in zip(target.elts, self.items(value), strict=False):
                yield from self._unpacked(inner, item)
        else:
            yield last_name(target), value

    def _call(self, scope: Scope, call: ast.Call) -> object:
        function = call.func.value if isinstance(call.func, ast.Subscript) else call.func  # `dict[str, str](…)`
        match last_name(function), function, call.args:
            case "list" | "tuple" | "set" | "frozenset" | "sorted" | "get_args", _, [argument]:
                return self.items(self.value(scope, argument))
            case "dict" | "OrderedDict", _, arguments:
                table: dict[object, object] = {}
                for argument in [*arguments, *(keyword.value for keyword in call.keywords if not keyword.arg)]:
                    table.update(self._mapping(self.value(scope, argument)))
                return table | {item.arg: self._or_opaque(scope, item.value) for item in call.keywords if item.arg}
            case "keys" | "copy" | "items" | "lower" | "upper" as method, ast.Attribute(value=holder), []:
                value = self.forced(scope, holder)
                if isinstance(value, str if method in ("lower", "upper") else dict):
                    result = getattr(value, method)()
                    return result if isinstance(result, (str, dict)) else tuple(result)
        raise Unreadable("a call is not a constant")


def _bounded(items: Iterable[_Item]) -> tuple[_Item, ...]:
    found = tuple(items)
    if len(found) > _MOST_ITEMS:
        raise Unreadable("a table is too large")
    return found
