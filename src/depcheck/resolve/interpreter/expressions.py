"""Expressions, evaluated in the abstract: whatever cannot be worked out is an unknown."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, cast

from depcheck.facts.parsing import dotted_name
from depcheck.resolve.interpreter import operations
from depcheck.resolve.interpreter.state import Activation, Evaluation
from depcheck.resolve.values import (
    ENVIRONMENT,
    INPUT,
    OPAQUE,
    ClassValue,
    Doubt,
    FunctionValue,
    Instance,
    Raised,
    Unknown,
    Value,
    join,
    unknown_from,
    unknown_named,
)

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_COLLECTORS: dict[type, Callable[[Any], Value]] = {ast.DictComp: operations.as_dict, ast.SetComp: operations.as_set}


class _NotListable(Exception):
    def __init__(self, doubt: Unknown) -> None:
        self.doubt = doubt


class Expressions(Evaluation, ABC):
    @abstractmethod
    def load(self, name: str, place: Activation) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str) -> Value: ...

    @abstractmethod
    def item(self, value: Value, key: Value) -> Value: ...

    @abstractmethod
    def truth(self, value: Value) -> bool | Unknown: ...

    @abstractmethod
    def call(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, place: Activation) -> None: ...

    def expression(self, node: ast.expr, place: Activation) -> Value:
        if type(node) is ast.Constant:
            return cast(Value, node.value)
        visit: Callable[[ast.expr, Activation], Value] | None = getattr(self, f"_{type(node).__name__}", None)
        if visit is None:
            self.risk()
            return INPUT if place.frame.function else OPAQUE
        return visit(node, place)

    def _Name(self, node: ast.Name, place: Activation) -> Value:
        holder = place.holder(node.id)
        return holder.variables[node.id] if holder else self.load(node.id, place)

    def _Attribute(self, node: ast.Attribute, place: Activation) -> Value:
        owner = self.expression(node.value, place)
        if isinstance(owner, Instance) and not place.holder((dotted_name(node) or "").partition(".")[0]):
            owner = OPAQUE  # a shared object may have changed since it was made
        if owner is INPUT and self.is_own_method(node, place):
            owner = OPAQUE  # no caller chooses what that returns
        return self.attribute(owner, node.attr)

    def _Subscript(self, node: ast.Subscript, place: Activation) -> Value:
        return self.item(self.expression(node.value, place), self.expression(node.slice, place))

    def _Slice(self, node: ast.Slice, place: Activation) -> Value:
        parts = [self.expression(part, place) if part else None for part in (node.lower, node.upper, node.step)]
        return slice(*parts) if operations.is_plain(parts) else unknown_from(*parts)

    def _Await(self, node: ast.Await, place: Activation) -> Value:
        return unknown_from(self.expression(node.value, place))

    def _NamedExpr(self, node: ast.NamedExpr, place: Activation) -> Value:
        value = place.variables[node.target.id] = self.expression(node.value, place)
        return value

    def _Lambda(self, node: ast.Lambda, place: Activation) -> Value:
        function = ast.parse("def _(): return").body[0]
        assert isinstance(function, ast.FunctionDef)
        function.args, function.body = node.args, [ast.Return(node.body)]
        return FunctionValue("<lambda>", place.frame, None, None, function, place)

    def _items(self, nodes: list[ast.expr], place: Activation) -> list[Value] | Unknown:
        items: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                listed = operations.listed(self.expression(node.value, place))
                if isinstance(listed, Unknown):
                    return unknown_from(listed)
                self.spend(len(listed) // 100)
                items += listed
            else:
                items.append(self.expression(node, place))
        return items

    def _List(self, node: ast.List, place: Activation) -> Value:
        return self._items(node.elts, place)

    def _Tuple(self, node: ast.Tuple, place: Activation) -> Value:
        items = self._items(node.elts, place)
        return items if isinstance(items, Unknown) else tuple(items)

    def _Set(self, node: ast.Set, place: Activation) -> Value:
        items = self._items(node.elts, place)
        return items if isinstance(items, Unknown) else operations.as_set(items)

    def _Dict(self, node: ast.Dict, place: Activation) -> Value:
        pairs: list[tuple[Value, Value]] = []
        for key, item in zip(node.keys, node.values, strict=True):
            if key:
                pairs.append((self.expression(key, place), self._table_value(item, place)))
            elif isinstance(merged := self.expression(item, place), dict):
                pairs += merged.items()
            else:
                return unknown_from(merged)
        return operations.as_dict(pairs)

    def _table_value(self, node: ast.expr, place: Activation) -> Value:
        try:
            return self.expression(node, place)
        except Raised:
            return OPAQUE

    def _JoinedStr(self, node: ast.JoinedStr, place: Activation) -> Value:
        parts = [self.expression(part, place) for part in node.values]
        return operations.joined(parts)

    def _FormattedValue(self, node: ast.FormattedValue, place: Activation) -> Value:
        value = self.expression(node.value, place)
        return unknown_from(value) if node.format_spec else operations.as_text(value, node.conversion == ord("r"))

    def _UnaryOp(self, node: ast.UnaryOp, place: Activation) -> Value:
        value = self.expression(node.operand, place)
        if isinstance(node.op, ast.Not):
            truth = self.truth(value)
            return truth if isinstance(truth, Unknown) else not truth
        return -value if isinstance(node.op, ast.USub) and isinstance(value, int | float) else unknown_from(value)

    def _BinOp(self, node: ast.BinOp, place: Activation) -> Value:
        return operations.binary(node.op, self.expression(node.left, place), self.expression(node.right, place))

    def _BoolOp(self, node: ast.BoolOp, place: Activation) -> Value:
        deciding = isinstance(node.op, ast.Or)
        doubts: list[Unknown] = []
        for operand in node.values:
            try:
                value = self.expression(operand, place)
            except Raised:
                if not doubts:
                    raise
                value = OPAQUE
            truth = self.truth(value)
            if isinstance(truth, Unknown):
                doubts.append(truth)
            elif truth is deciding:
                return value if not doubts or isinstance(value, bool) else _weakest(doubts)
        return _weakest(doubts) if doubts else value

    def _IfExp(self, node: ast.IfExp, place: Activation) -> Value:
        truth = self.truth(self.expression(node.test, place))
        if not isinstance(truth, Unknown):
            return self.expression(node.body if truth else node.orelse, place)
        value = join([self._table_value(node.body, place), self._table_value(node.orelse, place)])
        return _weakest([truth]) if isinstance(value, Unknown) and value.at_most is None else value

    def _Compare(self, node: ast.Compare, place: Activation) -> Value:
        left, doubts = self.expression(node.left, place), []
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right = self.expression(operand, place)
            result = operations.compare(operator, left, right, self)
            if result is False:
                return False
            doubts += [result] if isinstance(result, Unknown) else []
            left = right
        return unknown_from(*doubts) if doubts else True

    def _Call(self, node: ast.Call, place: Activation) -> Value:
        self.spend()
        callee = self.expression(node.func, place)
        arguments = self._items(node.args, place)
        keywords: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.expression(keyword.value, place)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(value, dict):
                keywords.update(value)
            else:
                arguments = unknown_from(value)
        if isinstance(arguments, Unknown):
            self.risk()
            result: Value = arguments
        else:
            result = self.call(callee, arguments, keywords)
        if not isinstance(result, Unknown):
            return result
        if result is INPUT and isinstance(node.func, ast.Attribute) and self.is_own_method(node.func, place):
            result = OPAQUE
        method = node.func if isinstance(node.func, ast.Attribute) else None
        if method and isinstance(method.value, ast.Name) and isinstance(callee, operations.Changer):
            self.assign(method.value, OPAQUE, place)  # it now holds what is not known
        name = method.attr if method else getattr(node.func, "id", "")
        return result if result.at_most is not None else unknown_named(name, result)

    def _comprehension(self, node: Comprehension, place: Activation) -> Value:
        inner = place.inner()
        approximate: list[Unknown] = []
        try:
            results: list[Any] = [
                (self.expression(node.key, inner), self.expression(node.value, inner))
                if isinstance(node, ast.DictComp)
                else self.expression(node.elt, inner)
                for _ in self._iterations(node.generators, inner, approximate)
            ]
        except _NotListable as problem:
            return problem.doubt
        value = _COLLECTORS.get(type(node), list)(results)
        return Unknown(Doubt.OPAQUE, value) if approximate and not isinstance(value, Unknown) else value

    _ListComp = _SetComp = _DictComp = _GeneratorExp = _comprehension

    def _iterations(self, clauses: list[ast.comprehension], place: Activation, doubts: list[Unknown]) -> Iterator[None]:
        if not clauses:
            yield None
            return
        source = self.expression(clauses[0].iter, place)
        if isinstance(source, ClassValue) and isinstance(members := self.attribute(source, "__members__"), dict):
            source = Unknown(Doubt.OPAQUE, list(members.values()))  # a loop leaves the aliases out
        if isinstance(source, Unknown) and source.at_most is not None:
            doubts.append(source)
            source = source.at_most
        items = operations.listed(source)
        if isinstance(items, Unknown):
            raise _NotListable(items)
        for item in items:
            self.spend()
            self.assign(clauses[0].target, item, place)
            truths = []
            for test in clauses[0].ifs:
                truths.append(self.truth(self.expression(test, place)))
                if truths[-1] is False:
                    break
            else:
                doubts += [truth for truth in truths if isinstance(truth, Unknown)]
                yield from self._iterations(clauses[1:], place, doubts)


def _weakest(doubts: list[Unknown]) -> Unknown:
    """A compound condition is up to the caller only when all of its unknown parts are."""
    kinds = {doubt.doubt for doubt in doubts}
    return INPUT if kinds == {Doubt.INPUT} else ENVIRONMENT if Doubt.ENVIRONMENT in kinds else OPAQUE
