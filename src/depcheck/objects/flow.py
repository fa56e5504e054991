"""One pass over a function, or over a module's top level. It knows syntax only.

For each name that is read, it finds the *definitions* that may reach it. In

    x = Plain()
    if fast:
        x = Fast()
    x.run()

the last `x` has two. `isinstance(x, C)` counts as a definition, in the branch where it holds.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

Def: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
How: TypeAlias = Literal["parameter", "value", "element", "entered", "narrowed", "import", "function", "unknown"]
Tests: TypeAlias = tuple[ast.expr, ...]


class Definition(Struct, eq=False):
    how: How
    node: ast.AST | None = None  # the parameter, the value, the iterable, the manager, the class or the `def`
    annotation: ast.expr | None = None
    path: tuple[int, ...] = ()  # which item of the value, where it is unpacked
    holder: ast.AST | None = None  # a parameter's function, or the statement of an import


class Store(Struct, eq=False):
    """`target.name = value`"""

    target: ast.Attribute
    definition: Definition

    @property
    def is_plain(self) -> bool:
        """Whether it is assigned a value of its own, or only annotated."""
        return self.definition.how == "value" and not self.definition.path


_Names: TypeAlias = dict[str, tuple[Definition, ...]]
_UNKNOWN = Definition("unknown")
_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)


class Flow:
    """Of a module, the names that its statements bind are left out: the linker knows those better."""

    def __init__(self, root: Def | ast.Module) -> None:
        self.root = root
        self.reaching: dict[ast.Name, tuple[Definition, ...]] = {}
        self.tests: dict[ast.AST, Tests] = {}  # the conditions that decide whether a node runs
        self.names: list[ast.Name] = []
        self.attributes: list[ast.Attribute] = []  # those that are read
        self.calls: list[ast.Call] = []
        self.subscripts: list[ast.Subscript] = []
        self.strings: list[ast.Constant] = []
        self.stores: list[Store] = []
        self.unpackings: list[tuple[ast.Tuple | ast.List, ast.expr]] = []
        self.globals: list[tuple[ast.Name, ast.AST | None]] = []  # what a module's own statements assign
        self.classes: list[ast.ClassDef] = []
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.returns: list[ast.expr | None] = []  # the root's own
        self.parameters: dict[ast.arg, Definition] = {}
        self.annotations: list[ast.expr | None] = []
        self.is_generator = False
        self._now: _Names = {}
        self._ever: _Names = {}
        self._outer: _Names = {}
        self._shared: set[str] = set()  # under `global` or `nonlocal`
        self._walruses: list[str] = []
        self._tests: Tests = ()
        self._inner: list[tuple[Def | ast.Lambda, Tests]] = []
        self._is_root = True
        self._in_class = False  # where an annotation speaks of the instances, and not of the value
        self._binds = not isinstance(root, ast.Module)
        if isinstance(root, ast.Module):
            self._block(root.body)
            self._read_inner()
        else:
            self._function(root)
        for name in self.names if self._shared else ():
            if name.id in self._shared:
                self.reaching[name] = (_UNKNOWN,)
        del self._now, self._ever, self._outer

    def _function(self, node: Def | ast.Lambda) -> None:
        given = node.args
        for parameter in (*given.posonlyargs, *given.args, *given.kwonlyargs):
            self.parameters[parameter] = Definition("parameter", parameter, parameter.annotation, holder=node)
            self._bind(parameter.arg, self.parameters[parameter])
            self.annotations.append(parameter.annotation)
        for parameter in filter(None, (given.vararg, given.kwarg)):
            self._bind(parameter.arg, _UNKNOWN)
        if isinstance(node, ast.Lambda):
            self._expression(node.body)
        else:
            self._block(node.body)
        self._read_inner()

    def _read_inner(self) -> None:
        """An inner function may run at any time, so it sees every definition of the outer one."""
        inner, outer = self._inner, {**self._outer, **self._ever}
        self._is_root, self._binds = False, True
        for node, tests in inner:
            self._now, self._ever, self._outer, self._inner, self._tests = {}, {}, outer, [], tests
            self._function(node)

    def _bind(self, name: str, definition: Definition) -> None:
        if self._binds or definition.how == "element":
            self._now[name] = (definition,)
            self._ever[name] = (*self._ever.get(name, ()), definition)
        else:
            self._now.pop(name, None)

    def _block(self, statements: Sequence[ast.stmt]) -> bool:
        """Whether it may run to its end."""
        tests, goes_on = self._tests, True
        for statement in statements:
            goes_on = self._statement(statement) and goes_on
        self._tests = tests
        return goes_on

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign():
                self._expression(node.value)
                for target in node.targets:
                    self._assign(target, Definition("value", node.value))
            case ast.Expr():
                self._expression(node.value)
            case ast.If():
                return self._if(node)
            case ast.AnnAssign():
                self._children(node.value)
                self.annotations.append(node.annotation)
                self._assign(node.target, Definition("value", node.value, None if self._in_class else node.annotation))
            case ast.AugAssign():
                self._children(node.value, node.target)
                self._assign(node.target, _UNKNOWN, is_read=True)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self._expression(item.context_expr)
                    if item.optional_vars:
                        self._assign(item.optional_vars, Definition("entered", item.context_expr, holder=node))
                self._block(node.body)  # the manager may swallow what the body raises
            case ast.Assert():
                self._children(node.test, node.msg)
                self._narrow(node.test, True)
            case ast.Import() | ast.ImportFrom():
                self.imports.append(node)
                for alias in node.names:
                    self._bind(alias.asname or alias.name.partition(".")[0], Definition("import", alias, holder=node))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                # A module's tree may lack the parameters of its functions, so they never count.
                defaults = () if isinstance(self.root, ast.Module) else (*node.args.defaults, *node.args.kw_defaults)
                self._children(*node.decorator_list, *defaults)
                self._bind(node.name, Definition("function", node))
                if not isinstance(self.root, ast.Module):
                    self._inner.append((node, self._tests))
            case ast.ClassDef():
                self._class(node)
            case ast.Global() | ast.Nonlocal():
                self._shared.update(node.names)
            case ast.Match():
                self._match(node)
            case _ if hasattr(node, "handlers"):  # `try`, with a star or without
                return self._try(node)  # type: ignore[arg-type]
            case _:
                if isinstance(node, ast.Return) and self._is_root:
                    self.returns.append(node.value)
                if isinstance(node, _LEAVES) and self._tests:
                    self.tests[node] = self._tests
                self._children(*ast.iter_child_nodes(node))
                return not isinstance(node, _LEAVES)
        return True

    def _if(self, node: ast.If) -> bool:
        self._expression(node.test)
        before, tests, ends = self._now, self._tests, []
        for holds, body in ((True, node.body), (False, node.orelse)):
            self._now, self._tests = dict(before), (*tests, node.test)
            self._narrow(node.test, holds)
            if self._block(body):
                ends.append(self._now)
        self._now = _merged(ends) if ends else before
        if len(ends) == 2:  # otherwise the test also decides whether the rest of the block runs
            self._tests = tests
        return bool(ends)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if not isinstance(node, ast.While):
            self._expression(node.iter)
        before, known, first, tests = dict(self._now), dict(self._ever), len(self.names), self._tests
        if isinstance(node, ast.While):
            self._expression(node.test)
            self._tests = (*tests, node.test)
        else:
            self._assign(node.target, Definition("element", node.iter) if isinstance(node, ast.For) else _UNKNOWN)
        self._block(node.body)
        self._tests, made = tests, self._made_since(known)
        for name in self.names[first:] if made else ():
            found = self.reaching.get(name, ())
            if name.id in made and not (found and all(one in made[name.id] for one in found)):
                self.reaching[name] = _joined(found, made[name.id])  # from an earlier turn
        self._now = _merged([before, made])
        self._block(node.orelse)

    def _try(self, node: ast.Try) -> bool:
        before, known = dict(self._now), dict(self._ever)
        goes_on = self._block(node.body)
        within = _merged([before, self._made_since(known)])
        ends = [self._now] if self._block(node.orelse) and goes_on else []
        for handler in node.handlers:
            self._now = dict(within)
            self._children(handler.type)
            if handler.name:
                self._bind(handler.name, Definition("narrowed", handler.type))
            if self._block(handler.body):
                ends.append(self._now)
        self._now = _merged(ends) if ends else within
        return self._block(node.finalbody) and bool(ends)

    def _match(self, node: ast.Match) -> None:
        self._expression(node.subject)
        before, tests, ends = self._now, self._tests, [self._now]
        for case in node.cases:
            self._now, self._tests = dict(before), (*tests, node.subject)
            if isinstance(node.subject, ast.Name):
                self._now[node.subject.id] = (_UNKNOWN,)
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self._bind(name, _UNKNOWN)
            self._children(case.guard)
            self._block(case.body)
            ends.append(self._now)
        self._now, self._tests = _merged(ends), tests

    def _class(self, node: ast.ClassDef) -> None:
        self._children(*node.decorator_list, *node.bases, *node.keywords)
        self.classes.append(node)
        outer = self._now, self._ever, self._binds, self._in_class
        self._now, self._ever, self._binds, self._in_class = dict(self._now), dict(self._ever), True, True
        self._block(node.body)
        self._now, self._ever, self._binds, self._in_class = outer
        self._bind(node.name, _UNKNOWN)

    def _made_since(self, known: _Names) -> _Names:
        fresh = ((name, found[len(known.get(name, ())) :]) for name, found in self._ever.items())
        return {name: found for name, found in fresh if found}

    def _assign(self, target: ast.expr, definition: Definition, is_read: bool = False) -> None:
        if isinstance(target, ast.Name):
            if not self._binds:
                self.globals.append((target, definition.node))
            self._bind(target.id, definition)
        elif isinstance(target, ast.Attribute):
            self.stores.append(Store(target, definition))
            if self._tests:
                self.tests[target] = self._tests
            if not is_read:
                self._expression(target.value)
        elif isinstance(target, ast.Tuple | ast.List):
            if definition.how == "value" and not definition.path and isinstance(definition.node, ast.expr):
                self.unpackings.append((target, definition.node))
                self.tests[target] = self._tests
            is_exact = not any(isinstance(item, ast.Starred) for item in target.elts)
            for index, item in enumerate(target.elts):
                part = Definition(definition.how, definition.node, None, (*definition.path, index), definition.holder)
                self._assign(item, part if is_exact else _UNKNOWN)
        elif isinstance(target, ast.Starred):
            self._assign(target.value, _UNKNOWN)
        elif not is_read:
            self._expression(target)

    def _narrow(self, test: ast.expr, holds: bool) -> None:
        match test:
            case ast.UnaryOp(op=ast.Not()):
                self._narrow(test.operand, not holds)
            case ast.BoolOp() if isinstance(test.op, ast.And) == holds:
                for value in test.values:
                    self._narrow(value, holds)
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=name), cls]) if holds and name in self._now:
                self._now[name] = (Definition("narrowed", cls),)

    def _children(self, *nodes: ast.AST | None) -> None:
        for node in nodes:
            if node is not None:
                self._expression(node)

    def _expression(self, node: ast.AST) -> None:
        if type(node) is ast.Name:
            self.names.append(node)
            if found := self._now.get(node.id) or self._outer.get(node.id):
                self.reaching[node] = found
        elif type(node) is ast.Attribute:
            self._expression(node.value)
            if type(node.ctx) is ast.Load:
                self.attributes.append(node)
                if self._tests:
                    self.tests[node] = self._tests
        elif type(node) is ast.Constant:
            if type(node.value) is str:
                self.strings.append(node)
        elif type(node) is ast.Call:
            self._children(node.func, *node.args, *[keyword.value for keyword in node.keywords])
            self.calls.append(node)
            if self._tests:
                self.tests[node] = self._tests
        elif type(node) is ast.Subscript:
            self._children(node.value, node.slice)
            self.subscripts.append(node)
            if self._tests:
                self.tests[node] = self._tests
        else:
            self._other_expression(node)

    def _other_expression(self, node: ast.AST) -> None:
        before, tests, walruses = self._now, self._tests, len(self._walruses)
        if isinstance(node, ast.BoolOp):
            self._now = dict(before)
            for value in node.values:
                self._expression(value)
                self._tests = (*self._tests, value)
                self._narrow(value, isinstance(node.op, ast.And))
        elif isinstance(node, ast.IfExp):
            self._expression(node.test)
            for holds, value in ((True, node.body), (False, node.orelse)):
                self._now, self._tests = dict(before), (*tests, node.test)
                self._narrow(node.test, holds)
                self._expression(value)
        elif isinstance(node, _COMPREHENSIONS):
            self._comprehension(node)
        elif isinstance(node, ast.Lambda):
            self._inner.append((node, tests))
        elif isinstance(node, ast.NamedExpr):
            self._expression(node.value)
            self._bind(node.target.id, Definition("value", node.value))
            self._walruses.append(node.target.id)
        else:
            self.is_generator |= self._is_root and isinstance(node, ast.Yield | ast.YieldFrom)
            self._children(*[child for child in ast.iter_child_nodes(node) if child._fields])
        for name in self._walruses[walruses:] if self._now is not before else ():
            before[name] = _joined(before.get(name, ()), self._now.get(name, (_UNKNOWN,)))
        self._now, self._tests = before, tests

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        ever, binds = self._ever, self._binds
        self._now, self._ever, self._binds = dict(self._now), {}, True
        for clause in node.generators:
            self._expression(clause.iter)
            self._assign(clause.target, _UNKNOWN if clause.is_async else Definition("element", clause.iter))
            for test in clause.ifs:
                self._expression(test)
                self._tests = (*self._tests, test)
                self._narrow(test, True)
        self._children(*((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)))
        for name, found in self._ever.items():  # for a lambda within it
            ever[name] = (*ever.get(name, ()), *found) if binds else (_UNKNOWN,)
        self._ever, self._binds = ever, binds


def _joined(first: tuple[Definition, ...], second: Iterable[Definition]) -> tuple[Definition, ...]:
    return (*first, *[one for one in second if one not in first])


def _merged(branches: Sequence[_Names]) -> _Names:
    merged = branches[0]
    for branch in branches[1:]:
        for name, found in branch.items():
            if (known := merged.get(name)) is not found:
                merged[name] = _joined(known, found) if known else found
    return merged
