"""The checks with which a function begins, tried on the constants and the defaults of one call.

    def register(key, exist_ok=False):
        if key in KNOWN and not exist_ok:
            raise ValueError(key)

Only the keys that its module writes out, or registers as it loads, are known.
So `key in KNOWN` can come out true, and never false.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from depcheck.facts.summary import string_of
from depcheck.objects.flow import Def
from depcheck.objects.kinds import Basis, Inner, Method, Object, only
from depcheck.objects.scopes import Function, Scope
from depcheck.objects.syntax import arguments, defaults, is_own_object, is_parameter, is_probed, last_name, unpacks

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_DEEPEST = 2  # calls that hand the arguments on
_TABLE_DEPTH = 8
_REMOVERS = ("pop", "remove", "discard", "clear")
_UNDOERS = ("unregister", "deregister")
_UNKNOWN: Any = object()
_COMPARISONS: dict[type, Callable[[Any, Any], object]] = {
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Refusal(NamedTuple):
    callee: str
    scope: Scope
    line: int
    exception: str
    message: str
    key: str | None  # that a table has already
    doubt: str | None
    table: str = ""


@dataclass
class _Run:
    scope: Scope
    values: dict[ast.AST | None, Any] = field(default_factory=dict)  # by parameter
    extra: list[str] = field(default_factory=list)  # the keywords in its `**kwargs`
    made: tuple[Scope, ast.expr] | None = None  # the expression that made its own object
    is_the_callers: bool = False
    key: str | None = None
    table: str = ""  # the last name of the one that has `key`
    is_decided: bool = False  # it has passed a test on its arguments


class Preconditions:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked

    def refusal(self, scope: Scope, call: ast.Call) -> Refusal | None:
        kind = only(self._objects.inference.of(scope, call.func))
        target = self._target(scope, call) if kind and self._objects.calls.may_cross(scope.module, kind) else None
        if target is None or not self._objects.crossing.is_foreign(scope.module, self._linked.home(target[0])):
            return None
        found = self._call(_Run(scope, is_the_callers=True), call, 0)
        signature = found and self._objects.calls.written(target[0])
        if not (found and signature) or self._linked.is_replaced(signature) or is_probed(scope.flow, call, call.func):
            return None
        if not found.key and any(isinstance(one, ast.Constant) and one.value is False for one in call.args):
            return None  # `check(False, "why")` is meant to raise
        if found.key and (
            _removes(scope.flow.root) or self._objects.spelling.mentions(scope.module, found.table, *_UNDOERS)
        ):
            found = found._replace(doubt="the code may take the key out first")
        return found._replace(callee=signature.name.removesuffix(".__init__"), doubt=found.doubt or target[2].doubt)

    def may_refuse(self, function: Function) -> bool:
        """Whether it begins with a check of the sort that is tried."""
        node = self._linked.node(function)
        bodies = [node, *(one for one in node.body if isinstance(one, Def))] if node else []
        checks = (one for body in bodies for one in body.body if isinstance(one, ast.If))
        tests = [one.test for one in checks if isinstance(one.body[0], ast.Raise)]
        untried = (ast.Call, ast.Attribute, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
        nodes = ([*ast.walk(test)] for test in tests)
        return any(
            any(isinstance(one, ast.In) for one in each) or not any(isinstance(one, untried) for one in each)
            for each in nodes
        )

    def _target(self, scope: Scope, call: ast.Call) -> tuple[Function, int, Basis] | None:
        objects = self._objects
        kind = only(objects.inference.of(scope, call.func))
        callee = objects.calls.callee(kind) if kind else None
        if callee is None or (function := callee.signature.function) is None:
            return None
        if isinstance(kind, Method):
            return function, objects.calls.given_already(kind), kind.receiver.basis
        return function, int(isinstance(kind, Object)), Basis.LIKELY if callee.doubt else Basis.MADE

    def _call(self, caller: _Run, call: ast.Call, depth: int) -> Refusal | None:
        target = self._target(caller.scope, call)
        if target is None or (depth and target[2]) or self._linked.home(target[0]).is_stdlib:
            return None
        scope = self._linked.scope_of(target[0])
        if scope is None or not isinstance(node := scope.flow.root, ast.FunctionDef) or scope.flow.is_generator:
            return None
        run = _Run(scope)
        if not unpacks(call):
            run.values = {name: one.value for name, one in defaults(node).items() if isinstance(one, ast.Constant)}
        given = arguments(call, node, target[1])
        run.values.update((name, self._value(caller, value)) for name, value in given.items())
        run.extra = [one.arg for one in call.keywords if one.arg and one.value not in given.values()]
        if depth and all(run.values[name] is _UNKNOWN for name in given):
            return None
        if isinstance(call.func, ast.Attribute):
            run.made = caller.scope, call.func.value
        found = self._block(run, node.body, depth)
        return found if isinstance(found, Refusal) else None

    def _block(self, run: _Run, statements: Sequence[ast.stmt], depth: int) -> Refusal | bool:
        """True when every path that does not raise goes on after it."""
        for statement in statements:
            found: Refusal | bool = True
            match statement:
                case ast.Raise():
                    return self._refusal(run, statement.lineno, statement.exc) if run.is_decided else False
                case ast.Assert() if self._truth(run, statement.test) is False and run.key:
                    return self._refusal(run, statement.lineno, ast.Call(ast.Name("AssertionError"), [], []))
                case ast.If() if (truth := self._truth(run, statement.test)) is not None:
                    was_decided, run.is_decided = run.is_decided, True
                    found = self._block(run, statement.body if truth else statement.orelse, depth)
                    run.is_decided, run.key = was_decided, None
                case _ if _removes(statement):
                    return False
                case ast.Return(value=ast.Name() as name) if not depth:  # a decorator that does the registering
                    inner = only(self._objects.inference.of(run.scope, name))
                    body = inner.node.body if isinstance(inner, Inner) and isinstance(inner.node, Def) else ()
                    found = self._block(run, body, _DEEPEST)
                    return found if isinstance(found, Refusal) and found.key else False
                case ast.Expr(value=ast.Call() as call) | ast.Return(value=ast.Call() as call) if depth < _DEEPEST:
                    found = self._call(run, call, depth + 1) or isinstance(statement, ast.Expr)
                case _:
                    found, run.key = not _may_return(statement), None
            if found is not True:
                return found
        return True

    def _refusal(self, run: _Run, line: int, raised: ast.expr | None) -> Refusal:
        text = raised.args[0] if isinstance(raised, ast.Call) and raised.args else None
        parts = text.values if isinstance(text, ast.JoinedStr) else [text] if text else []
        values = (self._value(run, one.value if isinstance(one, ast.FormattedValue) else one) for one in parts)
        message = " ".join("".join("…" if value is _UNKNOWN else str(value) for value in values).split())
        return Refusal("", run.scope, line, last_name(raised) or "Exception", message[:300], run.key, None, run.table)

    def _value(self, run: _Run, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        found = run.scope.flow.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
        if len(found) == 1 and found[0].how == "parameter":
            return run.values.get(found[0].node, _UNKNOWN)
        return self._named_string(run.scope, node) if run.is_the_callers else _UNKNOWN

    def _named_string(self, scope: Scope, node: ast.expr) -> Any:
        """`KEY` or `Config.model_type`, where it is given one string."""
        owner = only(self._objects.inference.of(scope, node.value)) if isinstance(node, ast.Attribute) else None
        if isinstance(node, ast.Attribute) and isinstance(owner, Object) and owner.is_class and not owner.basis:
            values = [one.value for one in self._linked.variables(owner.cls, node.attr)]
            is_fixed = len(values) == 1 and not self._linked.is_patched(owner.cls, node.attr)
            return (is_fixed and string_of(values[0])) or _UNKNOWN
        is_constant = isinstance(node, ast.Name) and node.id.isupper()
        return (is_constant and string_of(self._objects.inference.value_of(scope, node)[1])) or _UNKNOWN

    def _truth(self, run: _Run, node: ast.expr) -> bool | None:
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return None if (inner := self._truth(run, node.operand)) is None else not inner
            case ast.BoolOp():
                decisive, each = isinstance(node.op, ast.Or), [self._truth(run, value) for value in node.values]
                return decisive if decisive in each else None if None in each else not decisive
            case ast.Compare(ops=[ast.In() | ast.NotIn() as how], comparators=[table]):
                holds = self._holds(run, table, node.left)
                return None if holds is None else holds == isinstance(how, ast.In)
            case ast.Compare(ops=[how], comparators=[right]) if type(how) in _COMPARISONS:
                sides = self._value(run, node.left), self._value(run, right)
                is_identity = isinstance(how, ast.Is | ast.IsNot)
                if _UNKNOWN in sides or (
                    is_identity and not any(one is None or isinstance(one, bool) for one in sides)
                ):
                    return None
                return bool(_COMPARISONS[type(how)](*sides))
            case ast.Name() if (value := self._value(run, node)) is not _UNKNOWN:
                return bool(value)
        return None

    def _holds(self, run: _Run, table: ast.expr, asked: ast.expr) -> bool | None:
        flow, key = run.scope.flow, self._value(run, asked)
        if isinstance(table, ast.Call) and isinstance(table.func, ast.Attribute) and table.func.attr == "keys":
            table = table.func.value
        if key is _UNKNOWN or not isinstance(flow.root, Def):
            return None
        if isinstance(table, ast.Tuple | ast.List | ast.Set):
            items = [self._value(run, item) for item in table.elts]
            return True if key in items else None if _UNKNOWN in items else False
        if isinstance(table, ast.Name) and flow.root.args.kwarg and table.id == flow.root.args.kwarg.arg:
            is_first = next(name for name in flow.names if name.id == table.id) is table
            return True if key in run.extra and is_first else None
        written = (one for place in self._tables(run, table) for one in self._keys(*place, 0))
        if not isinstance(key, str) or key not in chain(written, self._registered(run.scope, table, asked)):
            return None
        loading = (one for one in self._linked.top_level(run.scope.module).flow.root.body if not isinstance(one, Def))
        if any(_removes(statement, last_name(table)) for statement in loading):
            return None
        run.key, run.table = key, last_name(table)
        return True

    def _registered(self, scope: Scope, table: ast.expr, asked: ast.expr) -> Iterator[str | None]:
        """The keys that a function's own module always gives it as it loads, where it stores them."""
        flow, top = scope.flow, self._linked.top_level(scope.module)
        stores = (one for one in flow.subscripts if isinstance(one.ctx, ast.Store))
        if not isinstance(flow.root, Def) or all(
            ast.dump(one.value) + ast.dump(one.slice) != ast.dump(table) + ast.dump(asked) for one in stores
        ):
            return
        for call in (one for one in top.flow.calls if last_name(one.func) == flow.root.name):
            target = self._target(top, call)
            if target and target[0] is scope.function and self._linked.is_straight(top, call):
                given = arguments(call, flow.root, target[1])
                yield from (string_of(value) for name, value in given.items() if is_parameter(flow, asked, name))

    def _tables(self, run: _Run, table: ast.expr) -> Iterator[tuple[Scope, ast.expr]]:
        """`self.table` is what the constructor was given, or what it writes out."""
        objects, function = self._objects, run.scope.function
        if not (isinstance(table, ast.Attribute) and is_own_object(run.scope.flow, table.value)):
            yield run.scope, table
            return
        if not (function and function.owner):
            return
        stores, written = (
            objects.members.stores(function.owner, table.attr),
            self._linked.variables(function.owner, table.attr),
        )
        if not stores:
            yield from ((one.scope, one.value) for one in written[:1] if one.value)
        elif len(stores) == 1 and run.made and isinstance(value := stores[0][1].definition.node, ast.expr):
            scope, (where, made) = stores[0][0], objects.inference.value_of(*run.made)
            cls = only(objects.inference.of(where, made.func)) if isinstance(made, ast.Call) else None
            is_its_own = isinstance(cls, Object) and objects.members.function(cls.cls, "__init__") is scope.function
            if isinstance(made, ast.Call) and is_its_own and isinstance(scope.flow.root, Def):
                given = arguments(made, scope.flow.root, 1)
                found = scope.flow.reaching.get(value, ()) if isinstance(value, ast.Name) else ()
                passed = [given[one.node] for one in found if isinstance(one.node, ast.arg) and one.node in given]
                yield (where, passed[0]) if len(passed) == len(found) == 1 else (scope, value)

    def _keys(self, scope: Scope, node: ast.expr, depth: int) -> Iterator[str | None]:
        scope, node = self._objects.inference.value_of(scope, node)
        inner: list[ast.expr] = []
        if isinstance(node, ast.Dict):
            yield from map(string_of, node.keys)
            inner = [value for key, value in zip(node.keys, node.values, strict=True) if key is None]
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            yield from map(string_of, node.elts)
        elif isinstance(node, ast.Call) and last_name(node.func) in ("dict", "OrderedDict"):
            yield from (one.arg for one in node.keywords)
            pairs = (pair for one in node.args if isinstance(one, ast.List | ast.Tuple) for pair in one.elts)
            yield from (string_of(pair.elts[0]) for pair in pairs if isinstance(pair, ast.Tuple) and pair.elts)
            inner = [*node.args, *(one.value for one in node.keywords if not one.arg)]
        for table in inner if depth < _TABLE_DEPTH else ():
            yield from self._keys(scope, table, depth + 1)


def _removes(code: ast.AST, table: str = "") -> bool:
    """Whether it takes something out of a table that has this name, or of any but a function's keywords."""
    deleted = (one.value for one in ast.walk(code) if isinstance(one, ast.Subscript) and isinstance(one.ctx, ast.Del))
    emptied = (one.value for one in ast.walk(code) if isinstance(one, ast.Attribute) and one.attr in _REMOVERS)
    return any(last_name(one) == table if table else last_name(one) != "kwargs" for one in chain(deleted, emptied))


def _may_return(statement: ast.stmt) -> bool:
    pending: list[ast.AST] = [statement]
    for node in pending:
        if not isinstance(node, Def):
            pending += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return any(isinstance(node, ast.Return) for node in pending)
