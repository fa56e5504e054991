"""Whether decorators leave a function's parameters and result, or a class, as they are."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from depcheck.objects.flow import Def, Flow
from depcheck.objects.kinds import Inner, Method, Object, only
from depcheck.objects.scopes import Class, Function, Scope
from depcheck.objects.syntax import body_of, is_parameter, last_name, positional

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_STANDARD = ("builtins.", "abc.", "functools.", "typing.", "typing_extensions.", "contextlib.", "warnings.", "enum.")
_KEEP_ALL = frozenset({"property", "cached_property", "abstractproperty"}).union(
    ("staticmethod", "classmethod", "abstractmethod", "final", "override", "cache", "lru_cache", "deprecated"),
    ("wraps", "no_type_check", "total_ordering", "runtime_checkable", "dataclass_transform", "unique"),
)
_KEEP_PARAMETERS = ("contextmanager", "asynccontextmanager")


class Decorators:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self._hands_on = objects.linked.memo(self._read_hands_on, False)

    def names(self, definition: Class | Function) -> list[str]:
        return list(map(last_name, self._linked.header(definition).decorators))

    def is_property(self, function: Function) -> bool:
        return any(name.endswith("property") for name in self.names(function))

    def keep_the_parameters(self, function: Function) -> bool:
        header = self._linked.header(function)
        return all(self.is_harmless(header.scope, one, *_KEEP_PARAMETERS) for one in header.decorators)

    def keep_the_result(self, function: Function) -> bool:
        header = self._linked.header(function)
        return all(self.is_harmless(header.scope, one) for one in header.decorators)

    def is_harmless(self, scope: Scope, decorator: ast.expr, *also: str) -> bool:
        """Whether it gives back what it decorates, or a wrapper that passes every argument on."""
        inference, name = self._objects.inference, last_name(decorator)
        is_called = isinstance(decorator, ast.Call)
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        if inference.spelling(scope, named).startswith(_STANDARD):
            return name in _KEEP_ALL or name in also
        found = only(inference.of(scope, named))
        if isinstance(found, Object):  # a context manager that also decorates, such as `no_grad()`
            return is_called and bool(self._objects.members.function(found.cls, "__enter__"))
        if isinstance(found, Method):
            return bool(self._hands_on(found.function, self._objects.calls.given_already(found), is_called))
        return isinstance(found, Function) and self._hands_on(found, 0, is_called)

    def _read_hands_on(self, decorator: Function, skip: int, is_called: bool) -> bool:
        scope = self._linked.scope_of(decorator)
        if scope is None or not isinstance(scope.flow.root, Def):
            return False
        if not is_called:
            return self._decorates(scope, scope.flow, scope.flow.root, skip)
        # Some factories also decorate directly, and then return a call of their inner function.
        values = [value.func if isinstance(value, ast.Call) else value for value in scope.flow.returns]
        inner = [only(self._objects.inference.of(scope, value)) for value in values]
        return bool(inner) and all(
            isinstance(one, Inner) and isinstance(one.node, Def) and self._decorates(scope, scope.flow, one.node, 0)
            for one in inner
        )

    def _decorates(self, scope: Scope, flow: Flow, node: Def, skip: int) -> bool:
        decorated = next(iter(positional(node)[skip:]), None)
        returns = _own_returns(node)
        if decorated is None or not returns:
            return False
        changes = (store.target for store in flow.stores if is_parameter(flow, store.target.value, decorated))
        if any(target.attr in ("__init__", "__new__", "__defaults__", "__kwdefaults__") for target in changes):
            return False
        if any(last_name(call.func) == "setattr" for call in flow.calls):
            return False
        for value in returns:
            if isinstance(value, ast.Call) and last_name(value.func) == "cast" and len(value.args) == 2:
                value = value.args[1]
            for found in (flow.reaching.get(value, ()) if isinstance(value, ast.Name) else ()) or (None,):
                is_wrapper = found and isinstance(found.node, Def) and _passes_all_on(flow, found.node, decorated)
                if not (is_wrapper or (found and found.node is decorated)):
                    return False
        return True


def _own_returns(node: Def) -> list[ast.expr | None]:
    found, pending = [], list[ast.AST](node.body)
    for inner in pending:
        if isinstance(inner, ast.Return):
            found.append(inner.value)
        elif not isinstance(inner, Def | ast.ClassDef | ast.expr):
            pending += ast.iter_child_nodes(inner)
    return found


def _passes_all_on(flow: Flow, wrapper: Def, decorated: ast.arg) -> bool:
    """Whether it calls the function with just its own arguments, and does nothing else with those."""
    given = wrapper.args
    if not (given.vararg and given.kwarg) or given.kwonlyargs or given.defaults or not body_of(wrapper):
        return False
    if any(last_name(one) != "wraps" for one in wrapper.decorator_list):
        return False
    own = ", ".join([*(one.arg for one in positional(wrapper)), f"*{given.vararg.arg}", f"**{given.kwarg.arg}"])
    nodes = [inner for statement in wrapper.body for inner in ast.walk(statement)]
    calls = [inner for inner in nodes if isinstance(inner, ast.Call) and is_parameter(flow, inner.func, decorated)]
    reads = sum(isinstance(inner, ast.Name) and inner.id in (given.vararg.arg, given.kwarg.arg) for inner in nodes)
    if any(isinstance(inner, ast.ExceptHandler) and not isinstance(inner.body[-1], ast.Raise) for inner in nodes):
        return False
    written = (", ".join(map(ast.unparse, [*call.args, *call.keywords])) for call in calls)
    return bool(calls) and reads == 2 * len(calls) and all(text == own for text in written)
