"""Statements, run in the abstract. At a condition that cannot be decided, each way is tried in turn."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from depcheck.facts.literal_imports import absolute_name
from depcheck.facts.summary import Summary
from depcheck.resolve.failures import only_import_errors
from depcheck.resolve.interpreter import operations
from depcheck.resolve.interpreter.expressions import Expressions
from depcheck.resolve.interpreter.state import Activation
from depcheck.resolve.values import (
    OPAQUE,
    FunctionValue,
    Instance,
    Lineage,
    ModuleValue,
    Raised,
    Unknown,
    Value,
    raised,
    unknown_from,
)

_CAUGHT = "<exception>"


class Returned(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


class Statements(Expressions):
    def run(self, body: Sequence[ast.stmt], place: Activation) -> None:
        for statement in body:
            self.spend()
            place.line = statement.lineno if place.function is None else 0
            if visit := getattr(self, f"_{type(statement).__name__}", None):
                visit(statement, place)
            else:
                self.give_up()

    def assign(self, target: ast.expr, value: Value, place: Activation) -> None:
        match target:
            case ast.Name(id=name):
                place.variables[name] = value
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                self._unpack(parts, operations.listed(value), place)
            case ast.Attribute(value=ast.Name(id=name), attr=attribute) if holder := place.holder(name):
                if isinstance(owner := holder.variables[name], Instance):
                    if self.may_change(owner):
                        owner.attributes[attribute] = value
                    else:
                        holder.variables[name] = OPAQUE
            case ast.Subscript(value=owner, slice=index):
                container, key = self.expression(owner, place), self.expression(index, place)
                is_own = not isinstance(owner, ast.Name) or place.holder(owner.id)
                if is_own and isinstance(container, dict) and isinstance(key, str | int) and self.may_change(container):
                    container[key] = value
                elif is_own and isinstance(container, dict | list):
                    self.assign(owner, OPAQUE, place)

    def _unpack(self, parts: list[ast.expr], items: list[Value] | Unknown, place: Activation) -> None:
        star = next((index for index, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
        if not isinstance(items, Unknown) and star is not None and len(items) >= len(parts) - 1:
            end = len(items) - (len(parts) - star - 1)
            items = [*items[:star], items[star:end], *items[end:]]
        if not isinstance(items, Unknown) and len(items) != len(parts):
            raise raised("ValueError", "wrong number of values to unpack")
        for index, part in enumerate(parts):
            item = unknown_from(items) if isinstance(items, Unknown) else items[index]
            self.assign(part.value if isinstance(part, ast.Starred) else part, item, place)

    def _Pass(self, node: ast.stmt, place: Activation) -> None:
        pass

    _Delete = _Nonlocal = _Pass

    def _Global(self, node: ast.Global, place: Activation) -> None:
        place.globals.update(node.names)

    def _Expr(self, node: ast.Expr, place: Activation) -> None:
        self.expression(node.value, place)

    def _Assign(self, node: ast.Assign, place: Activation) -> None:
        value = self.expression(node.value, place)
        for target in node.targets:
            self.assign(target, value, place)

    def _AnnAssign(self, node: ast.AnnAssign, place: Activation) -> None:
        if node.value:
            self.assign(node.target, self.expression(node.value, place), place)

    def _AugAssign(self, node: ast.AugAssign, place: Activation) -> None:
        left, right = self.expression(node.target, place), self.expression(node.value, place)
        if isinstance(left, list) and isinstance(right, tuple | set | dict):
            right = operations.listed(right)
        self.assign(node.target, operations.binary(node.op, left, right), place)

    def _FunctionDef(self, node: ast.FunctionDef, place: Activation) -> None:
        place.variables[node.name] = FunctionValue(node.name, place.frame, None, None, node, place)

    def _ClassDef(self, node: ast.ClassDef | ast.AsyncFunctionDef, place: Activation) -> None:
        place.variables[node.name] = OPAQUE

    _AsyncFunctionDef = _ClassDef

    def _Return(self, node: ast.Return, place: Activation) -> None:
        raise Returned(self.expression(node.value, place) if node.value else None)

    def _Break(self, node: ast.Break, place: Activation) -> None:
        raise _Break

    def _Continue(self, node: ast.Continue, place: Activation) -> None:
        raise _Continue

    def _Raise(self, node: ast.Raise, place: Activation) -> None:
        problem = self._as_exception(self.expression(node.exc, place) if node.exc else place.variables.get(_CAUGHT))
        problem.raised_in = problem.raised_in or place.frame.module.name
        raise problem.with_traceback(None)

    def _Assert(self, node: ast.Assert, place: Activation) -> None:
        if self.truth(self.expression(node.test, place)) is False:
            message = self.expression(node.msg, place) if node.msg else ""
            problem = raised("AssertionError", message if isinstance(message, str) else "")
            problem.raised_in = place.frame.module.name
            raise problem

    def _Import(self, node: ast.Import, place: Activation) -> None:
        for alias in node.names:
            module, top = self.import_module(alias.name, place), alias.name.partition(".")[0]
            place.variables[alias.asname or top] = module if alias.asname else ModuleValue(top)

    def _ImportFrom(self, node: ast.ImportFrom, place: Activation) -> None:
        name = absolute_name(node.module or "", node.level, place.frame.package)
        module = self.import_module(name, place, tuple(alias.name for alias in node.names))
        for alias in node.names:
            place.variables[alias.asname or alias.name] = self.attribute(module, alias.name)

    def _If(self, node: ast.If, place: Activation) -> None:
        truth = self.truth(self.expression(node.test, place))
        if isinstance(truth, Unknown):
            if _only_logs([*node.body, *node.orelse]):
                return
            truth = self.decide(truth)
        self.run(node.body if truth else node.orelse, place)

    def _Match(self, node: ast.Match, place: Activation) -> None:
        subject = self.expression(node.subject, place)
        for case in node.cases:
            truth = self._matches(case.pattern, subject, place)
            if truth is not False and case.guard:
                guard = self.truth(self.expression(case.guard, place))
                truth = truth if guard is True else guard
            if self.decide(truth) if isinstance(truth, Unknown) else truth:
                self.run(case.body, place)
                return

    def _matches(self, pattern: ast.pattern, subject: Value, place: Activation) -> bool | Unknown:
        match pattern:
            case ast.MatchValue(value=value):
                return operations.compare(ast.Eq(), subject, self.expression(value, place))
            case ast.MatchAs(pattern=None, name=name):
                place.variables[name or "_"] = subject
                return True
            case ast.MatchOr(patterns=options):
                truths = [self._matches(option, subject, place) for option in options]
                return True in truths or next((truth for truth in truths if truth is not False), False)
        return self.give_up()

    def _For(self, node: ast.For, place: Activation) -> None:
        items = operations.listed(self.expression(node.iter, place))
        if isinstance(items, Unknown):
            self.give_up()
        for item in items:
            self.assign(node.target, item, place)
            try:
                self.run(node.body, place)
            except _Continue:
                continue
            except _Break:
                return
        self.run(node.orelse, place)

    def _With(self, node: ast.With, place: Activation) -> None:
        swallowed: list[ast.expr] = []
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and ast.unparse(manager.func).endswith("suppress"):
                swallowed += manager.args
            if item.optional_vars:
                self.assign(item.optional_vars, OPAQUE, place)
        handlers = [ast.ExceptHandler(ast.Tuple(swallowed, ast.Load()), None, [])] if swallowed else []
        self._attempt(ast.Try(node.body, handlers, [], []), place)

    def _Try(self, node: ast.Try, place: Activation) -> None:
        try:
            self._attempt(node, place)
        except (Raised, Returned, _Break, _Continue):
            self.run(node.finalbody, place)
            raise
        self.run(node.finalbody, place)

    def _attempt(self, node: ast.Try, place: Activation) -> None:
        risks, before = self.trace.risks, dict(place.variables)
        try:
            self.run(node.body, place)
        except Raised as problem:
            handler = next((item for item in node.handlers if self.catches(item, problem.lineage, place)), None)
            if handler is None:
                raise
            self._handle(handler, problem, place)
            return
        except (Returned, _Break, _Continue):
            if not self._fails_unseen(node, risks, before, place):
                raise
            return
        if not self._fails_unseen(node, risks, before, place):
            self.run(node.orelse, place)

    def _fails_unseen(self, node: ast.Try, risks: int, before: dict[str, Value], place: Activation) -> bool:
        """Take a handler for an exception from code that could not be followed."""
        if self.trace.risks == risks:
            return False
        code = Summary(*node.body)
        for handler in node.handlers:
            caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
            names = [ast.unparse(item) if item else "BaseException" for item in caught]
            if not only_import_errors(names, code) and self.decide(OPAQUE):
                changed = [name for name, value in place.variables.items() if before.get(name) is not value]
                place.variables.update(dict.fromkeys(changed, OPAQUE))
                self._handle(handler, raised(names[0].rpartition(".")[2]), place)
                return True
        return False

    def catches(self, handler: ast.ExceptHandler, lineage: Lineage, place: Activation) -> bool:
        if handler.type is None:
            return True
        caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
        for item in caught:
            names = self.evaluator.exception_names(self.expression(item, place), ast.unparse(item))
            if self.decide(OPAQUE) if names is None else not names.isdisjoint(lineage):
                return True
        return False

    def _as_exception(self, value: Value) -> Raised:
        if isinstance(value, Raised):
            return value
        lineage = self.evaluator.lineage(value)
        return Raised(lineage) if lineage else raised("Exception")

    def _handle(self, handler: ast.ExceptHandler, problem: Raised, place: Activation) -> None:
        place.variables[_CAUGHT] = place.variables[handler.name or _CAUGHT] = problem
        self.run(handler.body, place)


def _only_logs(body: list[ast.stmt]) -> bool:
    return all(
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Call)
        and getattr(statement.value.func, "attr", "").startswith(("warn", "debug", "info"))
        for statement in body
    )
