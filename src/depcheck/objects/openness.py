"""Whether the objects of a class may have attributes that no code spells out."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import IntEnum
from typing import TYPE_CHECKING

from depcheck.facts.summary import string_of
from depcheck.objects.flow import Flow
from depcheck.objects.scopes import Class, Function, Scope, Variable
from depcheck.objects.syntax import is_own_object, is_parameter, last_name, positional, sources_of
from depcheck.settings.object_rules import object_rules

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_CONSTRUCTORS = ("__init__", "__post_init__", "__new__", "__attrs_post_init__")
_COPIERS = ("__setattr__", "__setstate__", "__copy__", "__deepcopy__", "__getstate__")
_SETTERS = ("setattr", "__setattr__")
_NAMESPACE = ("__dict__", "vars")
_HOLDS_DATA = ("__getitem__", "__setitem__", "get", "update")


class Level(IntEnum):
    CLOSED = 0
    HANDED_OUT = 1  # a decorator or a helper gets the class or the object
    BY_NAME = 2  # attributes are set through strings, which stand somewhere in the code
    OPEN = 3  # data or another object supplies them


class Openness:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self.of = objects.linked.memo(self._of, Level.OPEN)
        self._own = objects.linked.memo(self._read_own, Level.OPEN)

    def is_catch_all(self, cls: Class) -> bool:
        """Whether it is a root class with a `__getattr__`, from which classes of every kind derive."""
        return not self._linked.has_bases(cls) and "__getattr__" in self._linked.member_names(cls)

    def holds_any_keyword(self, cls: Class) -> bool:
        """Whether its own constructor makes an attribute of each keyword, as a model's configuration does."""
        for method in self._linked.methods(cls):
            scope = self._linked.scope_of(method) if method.name in _CONSTRUCTORS else None
            if scope and any(_is_data(scope.flow, key) for key in _computed_keys(scope.flow)):
                return not any(name in self._linked.member_names(cls) for name in ("__call__", "__enter__"))
        return False

    def _of(self, cls: Class) -> Level:
        linked, hierarchy = self._linked, self._objects.hierarchy
        ancestry, metaclasses = linked.ancestry(cls), hierarchy.metaclasses(cls)
        if (
            metaclasses is None
            or not hierarchy.is_known(cls, by_typeshed=True)
            or ancestry.is_enum
            or type in ancestry.builtins
        ):
            return Level.OPEN
        is_protocol = any(last_name(base.node) == "Protocol" for base in hierarchy.bases(cls))
        if (
            is_protocol
            or self.is_catch_all(cls)
            or self._has_no_instances(cls)
            or any(map(self._builds_classes, metaclasses))
        ):
            return Level.OPEN
        level = Level.CLOSED
        for base in ancestry.classes:
            if (level := max(level, self._own(base))) is Level.OPEN:
                break
        return level

    def _has_no_instances(self, cls: Class) -> bool:
        """A factory such as `AutoTokenizer` stands in annotations for whatever it makes."""
        constructor = self._objects.members.function(cls, "__init__")
        node = self._linked.node(constructor) if constructor else None
        return node is not None and any(isinstance(statement, ast.Raise) for statement in node.body)

    def _builds_classes(self, metaclass: Class) -> bool:
        linked = self._linked
        return any(
            not linked.home(one).is_stdlib
            and f"{linked.home(one).name}.{one.name}" not in object_rules().plain_makers
            and not {"__new__", "__init__", "__getattr__", "__call__"}.isdisjoint(linked.member_names(one))
            for one in linked.ancestry(metaclass).classes
        )

    def _read_own(self, cls: Class) -> Level:
        return max(self._signs(cls), default=Level.CLOSED)

    def _signs(self, cls: Class) -> Iterator[Level]:
        linked, names = self._linked, self._linked.member_names(cls)
        header = linked.header(cls)
        if linked.home(cls).is_stubbed:
            yield Level.OPEN if "__getattr__" in names or "__setattr__" in names else Level.HANDED_OUT
            return
        if "__getattribute__" in names or self._takes_extra_fields(cls):
            yield Level.OPEN
        if linked.is_filled_from_outside(cls) or linked.is_handed_out(cls):
            yield Level.BY_NAME if self.is_catch_all(cls) else Level.OPEN
        if "__getattr__" in names:
            yield Level.BY_NAME if self._serves_what_is_registered(cls) else Level.OPEN
        yield from (self._decorator(header.scope, decorator) for decorator in header.decorators)
        constructors = self._constructors(cls)
        for scope in self._objects.spelling.methods_with(cls, *_SETTERS, *_NAMESPACE):
            if scope.function and scope.function.name not in _COPIERS:
                is_early = scope.function in constructors or scope.function.name == "__init_subclass__"
                for key in _computed_keys(scope.flow):
                    yield Level.OPEN if is_early and _is_data(scope.flow, key) else Level.BY_NAME
        for scope in filter(None, map(linked.scope_of, constructors)):
            if any(store.target.attr == "__class__" for store in scope.flow.stores):
                yield Level.OPEN
            given = (one for call in scope.flow.calls for one in (*call.args, *(item.value for item in call.keywords)))
            if any(is_own_object(scope.flow, one) for one in given):
                yield Level.HANDED_OUT

    def _constructors(self, cls: Class) -> list[Function]:
        """With the methods that they call."""
        linked = self._linked
        found = [one for one in linked.methods(cls) if one.name in _CONSTRUCTORS]
        flows = (scope.flow for scope in map(linked.scope_of, found) if scope)
        called = {
            call.func.attr
            for flow in flows
            for call in flow.calls
            if isinstance(call.func, ast.Attribute) and is_own_object(flow, call.func.value)
        }
        return [*found, *(one for one in linked.methods(cls) if one.name in called and one not in found)]

    def _decorator(self, scope: Scope, decorator: ast.expr) -> Level:
        inference, rules = self._objects.inference, object_rules()
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        spelling = inference.spelling(scope, named)
        if spelling in rules.record_makers or spelling in rules.plain_makers or spelling.startswith("typing"):
            return Level.CLOSED
        if self._objects.decorators.is_harmless(scope, decorator):
            return Level.HANDED_OUT
        # One that says it makes a dataclass adds only the fields.
        function = next(iter(inference.of(scope, named)), None)
        if isinstance(function, Function) and "dataclass_transform" in self._objects.decorators.names(function):
            return Level.HANDED_OUT
        code = self._linked.scope_of(function) if isinstance(function, Function) else None
        if code is None or any(last_name(call.func) in (*_SETTERS, "type") for call in code.flow.calls):
            return Level.OPEN
        return Level.OPEN if code.flow.classes else Level.BY_NAME

    def _takes_extra_fields(self, cls: Class) -> bool:
        linked, rule = self._linked, object_rules().extra_fields
        header = linked.header(cls)
        members = [one for name in rule.members for one in linked.members(cls, name)]
        members += [
            one
            for inner in members
            if isinstance(inner, Class)
            for name in linked.member_names(inner)
            for one in linked.members(inner, name)
        ]
        values = [
            *linked.keywords(cls),
            *header.decorators,
            *(one.value for one in members if isinstance(one, Variable)),
        ]
        nodes = (node for value in filter(None, values) for node in ast.walk(value))
        return any(rule.word in (string_of(node), last_name(node)) for node in nodes)

    def _serves_what_is_registered(self, cls: Class) -> bool:
        """Whether `__getattr__` only looks in tables of its own, which start empty."""
        linked, members = self._linked, self._objects.members
        hook = members.function(cls, "__getattr__")
        flow = scope.flow if hook and (scope := linked.scope_of(hook)) else None
        if flow is None or isinstance(flow.root, ast.Module) or len(positional(flow.root)) != 2:
            return False
        if linked.ancestry(cls).builtins or any(members.definer(cls, name) for name in _HOLDS_DATA):
            return False
        name = positional(flow.root)[1]
        for value in flow.returns:
            is_item = isinstance(value, ast.Subscript) and is_parameter(flow, value.slice, name)
            if not is_item and last_name(value) not in ("__getattr__", "__getattribute__", "__get__"):
                return False
        for store_flow in (scope.flow for scope in map(linked.scope_of, self._constructors(cls)) if scope):
            values = filter(None, (store.definition.node for store in store_flow.stores))
            if any(_is_data(store_flow, value) for value in values):
                return False
        return bool(flow.returns)


def _computed_keys(flow: Flow) -> Iterator[ast.expr]:
    """What stands for the name, wherever a method sets attributes by a string."""
    for call in flow.calls:
        if last_name(call.func) in _SETTERS and len(call.args) > 1:
            yield call.args[-2]
        elif last_name(call) in ("update", "setdefault") and last_name(getattr(call.func, "value", None)) in _NAMESPACE:
            yield from (*call.args[:1], *(one.value for one in call.keywords))
    for node in flow.subscripts:
        if isinstance(node.ctx, ast.Store) and last_name(node.value) in _NAMESPACE:
            yield node.slice
    for store in flow.stores:
        if store.target.attr == "__dict__" and isinstance(store.definition.node, ast.expr):
            yield store.definition.node


def _is_data(flow: Flow, node: ast.AST) -> bool:
    """Whether a value comes from a caller or from a call, and not from constants."""
    for inner in sources_of(flow, node):
        if isinstance(inner, ast.Name) and not is_own_object(flow, inner):
            if any(one.how in ("parameter", "unknown", "entered") for one in flow.reaching.get(inner, ())):
                return True
        elif isinstance(inner, ast.Call) and last_name(inner.func) not in ("fields", "dict", "set", "OrderedDict"):
            return True
    return False
