"""The names and attributes that expressions read, and the calls that they make."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

from depcheck.facts.code import Code
from depcheck.facts.model import IN_CLASS, Shape, Use, position
from depcheck.facts.parsing import dotted_name
from depcheck.facts.source_text import SourceText

CALLED = "()"
UNKNOWN_KEY = "__key__"  # in a condition: what a table will be asked for
_VERSION = re.compile(r"v?\d+(\.\d+)*")


class _Place(NamedTuple):
    block: int
    hidden: Mapping[str, object]  # names that mean something else here; a tuple holds the names looped over
    tests: tuple[tuple[Code, bool], ...] = ()
    deferred: bool = False


def shape_of(call: ast.Call) -> Shape:
    stars = sum(isinstance(argument, ast.Starred) for argument in call.args)
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    return Shape(len(call.args) - stars, keywords, stars > 0, len(keywords) < len(call.keywords))


def listed_names(node: ast.expr | None) -> tuple[str, ...]:
    """The items of a tuple or list that holds only dotted names."""
    names = [dotted_name(item) for item in node.elts] if isinstance(node, ast.Tuple | ast.List) else []
    return tuple(filter(None, names)) if all(names) else ()


class UseReader:
    def __init__(self, source: SourceText) -> None:
        self.uses: list[Use] = []
        self._source = source

    def read(self, node: ast.expr, block: int, hidden: Mapping[str, object]) -> None:
        self._visit(node, _Place(block, hidden))

    def _visit(self, node: ast.AST, place: _Place, call: Shape | None = None) -> None:
        match node:
            case ast.Constant():
                pass
            case ast.Name() | ast.Attribute():
                self._chain(node, place, call)
            case ast.Call():
                self._visit(node.func, place, shape_of(node))
                for argument in (*node.args, *node.keywords):
                    self._visit(argument, place)
            case ast.BoolOp():
                for value in node.values:
                    self._visit(value, place)
                    place = self._under(place, value, isinstance(node.op, ast.And))
            case ast.IfExp():
                self._visit(node.test, place)
                self._visit(node.body, self._under(place, node.test, True))
                self._visit(node.orelse, self._under(place, node.test, False))
            case ast.Subscript(ast.Dict() | ast.Tuple() | ast.List() as table, selector):
                self._visit(selector, place)
                self._table(table, self._source.of(selector), place)
            case ast.Dict(keys=[_, _, *_]) if all(map(_is_a_version, node.keys)):
                self._table(node, UNKNOWN_KEY, place)
            case ast.Lambda():
                names = {item.arg: None for item in ast.walk(node.args) if isinstance(item, ast.arg)}
                self._visit(node.args, place)
                self._visit(node.body, place._replace(hidden={**place.hidden, **names}, deferred=True))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._comprehension(node, place)
            case _:
                for child in ast.iter_child_nodes(node):
                    self._visit(child, place)

    def _table(self, table: ast.Dict | ast.Tuple | ast.List, selector: str, place: _Place) -> None:
        """A function that a table only names is called when its key is chosen."""
        items = table.values if isinstance(table, ast.Dict) else table.elts
        keys = table.keys if isinstance(table, ast.Dict) else map(ast.Constant, range(len(items)))
        for key, item in zip(keys, items, strict=True):
            first = len(self.uses)
            self._visit(ast.Tuple([*filter(None, [key]), item]), place)
            for use in self.uses[first:] if key and isinstance(item, ast.Name | ast.Lambda) else ():
                if use.deferred or use.at == position(item.lineno, item.col_offset):
                    use.tests += ((Code(_text=f"({selector}\n) == ({ast.unparse(key or item)})"), True),)

    def _under(self, place: _Place, test: ast.expr, holds: bool) -> _Place:
        return place._replace(tests=(*place.tests, (self._source.code(test), holds)))

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp, place: _Place) -> None:
        for clause in node.generators:
            self._visit(clause.iter, place)
            over = listed_names(clause.iter) if isinstance(clause.target, ast.Name) else ()
            names = {name.id: over for name in ast.walk(clause.target) if isinstance(name, ast.Name)}
            deferred = place.deferred or isinstance(node, ast.GeneratorExp)
            place = place._replace(hidden={**place.hidden, **names}, deferred=deferred)
            for test in clause.ifs:
                self._visit(test, place)
                place = self._under(place, test, True)
        for result in (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,):
            self._visit(result, place)

    def _chain(self, node: ast.Name | ast.Attribute, place: _Place, call: Shape | None) -> None:
        parts: list[str] = []
        root: ast.expr = node
        if not isinstance(node.ctx, ast.Load):
            if isinstance(node, ast.Attribute):
                self._visit(node.value, place)
            return
        while isinstance(root, ast.Attribute):
            parts.insert(0, root.attr)
            root = root.value
        if isinstance(root, ast.Name):
            parts.insert(0, root.id)
        else:
            self._visit(root, place)
            callee = dotted_name(root.func) if isinstance(root, ast.Call) else None
            if not callee or (callee == "super" and _skips_classes(root)):
                return
            parts[:0] = [*callee.split("."), CALLED]
        looping = place.hidden.get(parts[0], ())
        if isinstance(looping, list) and any(binding.kind in ("module", "from") for binding in looping):
            parts[0], looping = IN_CLASS + parts[0], ()
        if parts[0] not in place.hidden or (looping and isinstance(looping, tuple)):
            assert isinstance(looping, tuple)
            at = position(node.lineno, node.col_offset)
            self.uses.append(Use(tuple(parts), at, place.block, place.tests, call, place.deferred, looping))


def _is_a_version(key: ast.expr | None) -> bool:
    if isinstance(key, ast.Tuple):
        return all(map(_is_a_version, key.elts))
    return isinstance(key, ast.Constant) and (isinstance(key.value, int) or bool(_VERSION.fullmatch(str(key.value))))


def _skips_classes(call: ast.expr) -> bool:
    """Whether `super(…)` has arguments other than the usual class and `self`."""
    arguments = call.args if isinstance(call, ast.Call) else []
    return bool(arguments) and not (len(arguments) == 2 and all(isinstance(item, ast.Name) for item in arguments))
