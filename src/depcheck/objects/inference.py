"""The kinds of an expression, worked out on demand from the definitions that reach it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING

from depcheck.facts.summary import string_of
from depcheck.modules.module import Module
from depcheck.objects.flow import Def, Definition
from depcheck.objects.kinds import (
    NONE,
    Awaitable,
    Basis,
    Inner,
    Kind,
    Kinds,
    Method,
    Object,
    Partial,
    Plain,
    Super,
    only,
    present,
    union,
    weakened,
)
from depcheck.objects.linked import ModuleValue
from depcheck.objects.names import builtin
from depcheck.objects.scopes import Class, Function, Named, Scope, Variable
from depcheck.objects.syntax import last_name

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_LITERALS: dict[type, type] = {
    ast.JoinedStr: str,
    ast.List: list,
    ast.ListComp: list,
    ast.Dict: dict,
    ast.DictComp: dict,
    ast.Set: set,
    ast.SetComp: set,
}


class Inference:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        memo = objects.linked.memo
        self.defined = objects.linked.memo_of_trees(self._defined, ())
        self._global = memo(self._read_global, ())
        self._variable = memo(self._read_variable, ())
        self._result = memo(self._read_result, ())
        self.returned = memo(self._returned, ())

    def of(self, scope: Scope, node: ast.AST | None) -> Kinds:
        if type(node) is ast.Name:
            if found := scope.flow.reaching.get(node):
                return union([self.defined(scope, definition) for definition in found])
            return self._global(scope.module, node.id, self._objects.names.place(scope, node))
        if type(node) is ast.Attribute:
            return union([self.attribute(kind, node.attr) for kind in present(self.of(scope, node.value))])
        match node:
            case ast.Call():
                return self._call(scope, node)
            case ast.Constant():
                return () if node.value is ... else (Plain(type(node.value)),)
            case ast.Await():
                return union(one.result if isinstance(one, Awaitable) else () for one in self.of(scope, node.value))
            case ast.IfExp():
                return union(self.of(scope, value) for value in (node.body, node.orelse))
            case ast.BoolOp(op=ast.Or()):
                return union(self.of(scope, value) for value in node.values)
            case ast.NamedExpr():
                return self.of(scope, node.value)
            case ast.Subscript():
                return union(_item(kind, node.slice) for kind in present(self.of(scope, node.value)))
            case ast.Tuple():
                is_fixed = not any(isinstance(item, ast.Starred) for item in node.elts)
                return (Plain(tuple, (), tuple(self.of(scope, item) for item in node.elts) if is_fixed else None),)
            case ast.Lambda():
                return (Inner(node),)
        return (Plain(_LITERALS[type(node)]),) if type(node) in _LITERALS else ()

    def attribute(self, owner: Kind, name: str) -> Kinds:
        if isinstance(owner, ModuleValue):
            return self._kinds_of(self._objects.names.exported(owner.name, name))
        if isinstance(owner, Object):
            if name == "__class__" and not owner.is_class:
                return (Object(owner.cls, owner.basis, True),)
            return self._objects.members.kinds(owner, name, 0)
        return self._objects.members.kinds(owner.receiver, name, 1) if isinstance(owner, Super) else ()

    def spelling(self, scope: Scope, node: ast.AST | None) -> str:
        """The dotted name under which something is imported: `functools.partial`, `builtins.len`. Else empty."""
        if isinstance(node, ast.Attribute):
            return f"{owner}.{node.attr}" if (owner := self.spelling(scope, node.value)) else ""
        if not isinstance(node, ast.Name):
            return ""
        if found := scope.flow.reaching.get(node):
            return ".".join(self._imported(scope, found[0])) if found[0].how == "import" else ""
        if origins := self._objects.names.origins(scope.module, node.id):
            return origins[0]
        return (
            f"builtins.{node.id}" if builtin(node.id) and not self._objects.names.binds(scope.module, node.id) else ""
        )

    def meanings(self, scope: Scope, node: ast.expr) -> tuple[Named | Variable, ...]:
        """What a module binds, for a name that leads to a module's top level."""
        if isinstance(node, ast.Attribute) and isinstance(owner := only(self.of(scope, node.value)), ModuleValue):
            return self._objects.names.exported(owner.name, node.attr)
        if not isinstance(node, ast.Name):
            return ()
        if found := scope.flow.reaching.get(node):
            origin = self._imported(scope, found[0]) if len(found) == 1 and found[0].how == "import" else ()
            return self._objects.names.exported(*origin) if len(origin) == 2 else ()
        return self._objects.names.global_(scope.module, node.id, self._objects.names.place(scope, node))

    def is_static(self, scope: Scope, node: ast.expr) -> bool:
        """Whether it is an imported or global name of a module, a class or a function, which the linker knows too."""
        if isinstance(node, ast.Name):
            is_named = all(one.how == "import" for one in scope.flow.reaching.get(node, ()))
        else:
            is_named = isinstance(node, ast.Attribute) and self.is_static(scope, node.value)
        kind = only(self.of(scope, node)) if is_named else None
        return kind.is_class if isinstance(kind, Object) else isinstance(kind, ModuleValue | Function | Method)

    def value_of(self, scope: Scope, node: ast.expr, is_local: bool = False) -> tuple[Scope, ast.expr]:
        """The expression that a name was given, through any names between, where there is only one."""
        seen = set()
        while node not in seen:
            seen.add(node)
            local = scope.flow.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
            if len(local) == 1 and local[0].how == "value" and not local[0].path:
                node = local[0].node if isinstance(local[0].node, ast.expr) else node
            elif is_local:
                break
            elif len(found := self.meanings(scope, node)) == 1 and isinstance(found[0], Variable) and found[0].value:
                scope, node = found[0].scope, found[0].value
        return scope, node

    def result(self, callee: Kind) -> Kinds:
        if isinstance(callee, Object):
            if not callee.is_class:
                return union(self.result(one) for one in self.attribute(callee, "__call__") if isinstance(one, Method))
            basis = self._objects.hierarchy.instance_basis(callee.cls)
            return () if basis is None else (Object(callee.cls, max(basis, callee.basis)),)
        if isinstance(callee, Method):
            return tuple(dict.fromkeys(_seen_from(callee.receiver, one) for one in self._result(callee.function)))
        return weakened(self._result(callee), Basis.DECLARED) if isinstance(callee, Function) else ()

    def variable(self, variable: Variable) -> Kinds:
        found: Kinds = self._variable(variable)
        return found

    def _read_variable(self, variable: Variable) -> Kinds:
        return self._assigned(variable.scope, variable.value, variable.annotation)

    def _assigned(self, scope: Scope, value: ast.AST | None, annotation: ast.expr | None) -> Kinds:
        if annotation is None or last_name(annotation) == "TypeAlias":
            return self.of(scope, value)
        return self._objects.annotations.read(Scope(scope.module, scope.function, scope.flow), annotation)

    def _read_global(self, module: Module, name: str, at: int) -> Kinds:
        return self._kinds_of(self._objects.names.global_(module, name, at))

    def _kinds_of(self, meanings: Iterable[Named | Variable]) -> Kinds:
        return union(
            self.variable(one)
            if isinstance(one, Variable)
            else (Object(one, Basis.MADE, True) if isinstance(one, Class) else one,)
            for one in meanings
        )

    def _defined(self, scope: Scope, definition: Definition) -> Kinds:
        node = definition.node
        kinds: Kinds = ()
        match definition.how:
            case "parameter":
                return self._objects.parameters.kinds(scope, definition)
            case "narrowed":
                return self._objects.annotations.read(scope, node if isinstance(node, ast.expr) else None)
            case "function":
                is_plain = isinstance(node, Def) and all(last_name(one) == "wraps" for one in node.decorator_list)
                return (Inner(node),) if isinstance(node, Def) and is_plain else ()
            case "import":
                origin = self._imported(scope, definition)
                return (
                    (ModuleValue(origin[0]),)
                    if len(origin) == 1
                    else self._kinds_of(self._objects.names.exported(*origin))
                )
            case "value":
                kinds = self._assigned(scope, node, definition.annotation)
            case "element":
                kinds = self._elements(scope, node)
            case "entered":
                kinds = self._entered(self.of(scope, node), isinstance(definition.holder, ast.AsyncWith))
        for index in definition.path:
            kinds = union(_item(kind, ast.Constant(index)) for kind in present(kinds))
        return kinds

    def _imported(self, scope: Scope, definition: Definition) -> tuple[str, ...]:
        """A module, or a module and a name."""
        alias, statement = definition.node, definition.holder
        assert isinstance(alias, ast.alias)
        if isinstance(statement, ast.ImportFrom):
            return self._objects.names.absolute(scope.module, statement), alias.name
        return (alias.name if alias.asname else alias.name.partition(".")[0],)

    def _elements(self, scope: Scope, node: ast.AST | None) -> Kinds:
        match node:
            case ast.Call(func=ast.Name(id="enumerate"), args=[inner, *_]):
                return (Plain(tuple, (), ((Plain(int),), self._elements(scope, inner))),)
            case ast.Call(func=ast.Name(id="zip")) if not any(isinstance(one, ast.Starred) for one in node.args):
                return (Plain(tuple, (), tuple(self._elements(scope, inner) for inner in node.args)),)
            case ast.Call(func=ast.Name(id="reversed" | "sorted" | "list" | "tuple"), args=[inner]):
                return self._elements(scope, inner)
            case ast.Call(func=ast.Attribute(value=table, attr="values" | "items" as how), args=[]):
                values = union(map(_values, present(self.of(scope, table))))
                return values if how == "values" else (Plain(tuple, (), ((), values)),)
        found = present(self.of(scope, node))
        return union(one.items if isinstance(one, Plain) and one.type is not dict else () for one in found)

    def _entered(self, managers: Kinds, is_async: bool) -> Kinds:
        name = "__aenter__" if is_async else "__enter__"
        found = union(map(self.result, union(self.attribute(manager, name) for manager in present(managers))))
        return union(one.result if isinstance(one, Awaitable) else () for one in found) if is_async else found

    def _call(self, scope: Scope, node: ast.Call) -> Kinds:
        match last_name(node.func), node.args:
            case "super", [] | [ast.Name(), ast.Name()] if isinstance(node.func, ast.Name):
                return self._super(scope, node)
            case "cast", [annotation, _] if self.spelling(scope, node.func).startswith("typing"):
                return self._objects.annotations.read(scope, annotation)
            case "type", [value] if self.spelling(scope, node.func) == "builtins.type":
                return union(self.attribute(kind, "__class__") for kind in present(self.of(scope, value)))
            case "getattr", [value, ast.Constant(value=str(name))] if isinstance(node.func, ast.Name):
                return union(self.attribute(kind, name) for kind in present(self.of(scope, value)))
            case "copy" | "deepcopy" | "replace", [value] if self.spelling(scope, node.func).startswith(
                ("copy.", "dataclasses.")
            ):
                return self.of(scope, value)
            case "partial", [_, *_] if self.spelling(scope, node.func) == "functools.partial":
                return (Partial(scope, node),)
            case "import_module", [name] if self.spelling(scope, node.func) == "importlib.import_module":
                text = string_of(name)
                return (ModuleValue(text),) if text and self._linked.module(text) else ()
            case "get" | "pop", [_] if isinstance(node.func, ast.Attribute):
                if isinstance(table := only(self.of(scope, node.func.value)), Plain):
                    return table.items
        return union([self.result(callee) for callee in present(self.of(scope, node.func))])

    def _super(self, scope: Scope, node: ast.Call) -> Kinds:
        function, flow = scope.function, scope.flow
        if function is None or function.owner is None or flow.classes:
            return ()
        if node.args and only(self.of(scope, node.args[0])) != Object(function.owner, Basis.MADE, True):
            return ()
        receiver = self._objects.parameters.own_object(function)
        return (Super(receiver),) if receiver else ()

    def _read_result(self, function: Function) -> Kinds:
        node, scope = self._linked.node(function), Scope(self._linked.home(function), function)
        if node is None or not self._objects.decorators.keep_the_result(function):
            return ()
        if node.returns:
            found = self._objects.annotations.read(scope, node.returns)
        else:
            each = self.returned(function)
            known = present(union(filter(None, each)))
            is_factory = all(isinstance(one, Object) and one.basis is Basis.MADE for one in known)
            found = union(each) or (weakened(known, Basis.LIKELY) if is_factory else ())
            found = found if present(found) else ()
        return (Awaitable(found),) if isinstance(node, ast.AsyncFunctionDef) else found

    def _returned(self, function: Function) -> tuple[Kinds, ...]:
        """What each `return` gives."""
        scope = self._linked.scope_of(function)
        if scope is None or scope.flow.is_generator or scope.module.is_stubbed:
            return ()
        return tuple(self.of(scope, value) if value else (NONE,) for value in scope.flow.returns)


def _values(kind: Kind) -> Kinds:
    return kind.items if isinstance(kind, Plain) and kind.type is dict else ()


def _item(kind: Kind, index: ast.expr) -> Kinds:
    if not isinstance(kind, Plain) or isinstance(index, ast.Slice):
        return ()
    if kind.shape is None:
        return kind.items
    number = index.value if isinstance(index, ast.Constant) else None
    return kind.shape[number] if isinstance(number, int) and number < len(kind.shape) else ()


def _seen_from(receiver: Object, kind: Kind) -> Kind:
    """A method's own object is the one that it is called on. A subclass may have another method."""
    if isinstance(kind, Awaitable):
        return Awaitable(tuple(_seen_from(receiver, one) for one in kind.result))
    if isinstance(kind, Object) and kind.basis is Basis.SELF:
        return Object(receiver.cls, max(receiver.basis, Basis.DECLARED), kind.is_class)
    return weakened((kind,), max(receiver.basis, Basis.DECLARED))[0]
