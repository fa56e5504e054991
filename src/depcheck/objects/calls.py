"""The signature that a call meets, and the arguments that it brings."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

from depcheck.facts.parameters import parameters_of
from depcheck.facts.summary import string_of
from depcheck.modules.module import Module
from depcheck.objects.flow import Def
from depcheck.objects.kinds import Basis, Kind, Method, Object
from depcheck.objects.linked import Shape, Signature
from depcheck.objects.scopes import Class, Function, Scope
from depcheck.objects.syntax import is_constant, last_name

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects


class Callee(NamedTuple):
    signature: Signature
    doubt: str | None = None


class Calls:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self.callee = objects.linked.memo(self._callee, None)

    def given_already(self, method: Method) -> int:
        """1 when looking the method up gives it its first argument."""
        own = self._objects.parameters.own_object(method.function)
        is_bound = own and method.function.name != "__new__" and (own.is_class or not method.receiver.is_class)
        return int(bool(is_bound))

    def may_cross(self, user: Module, kind: Kind) -> bool:
        """Whether calling it runs another distribution's code."""
        crossing = self._objects.crossing
        if isinstance(kind, Object):
            return crossing.provider(user, kind.cls) is not None
        function = kind.function if isinstance(kind, Method) else kind
        return isinstance(function, Function) and crossing.is_foreign(user, self._linked.home(function))

    def written(self, function: Function) -> Signature | None:
        """As its `def` has it, whatever decorates it."""
        node, module = self._linked.node(function), self._linked.home(function)
        name = f"{function.owner.name}.{function.name}" if function.owner else function.name
        return signature_of(node, name, module, function) if node and not module.is_stubbed else None

    def _callee(self, kind: Kind) -> Callee | None:
        if isinstance(kind, Function):
            signature = self.written(kind) if self._objects.decorators.keep_the_parameters(kind) else None
            return Callee(signature) if signature else None
        if isinstance(kind, Method):
            if kind.function.name == "__init__" and not kind.receiver.is_class:
                return None  # a record's is not written out, so the linker judges it
            found: Callee | None = self.callee(kind.function)
            if found is None:
                return None
            return Callee(
                found.signature.bound() if self.given_already(kind) else found.signature, kind.receiver.basis.doubt
            )
        if isinstance(kind, Object) and kind.is_class:
            return self._constructor(kind)
        method = self._objects.members.function(kind.cls, "__call__") if isinstance(kind, Object) else None
        return self.callee(Method(method, kind)) if method and isinstance(kind, Object) else None

    def _constructor(self, owner: Object) -> Callee | None:
        linked, hierarchy, cls = self._linked, self._objects.hierarchy, owner.cls
        basis, ancestry = hierarchy.instance_basis(cls), linked.ancestry(cls)
        # A subclass may well have a constructor of its own.
        if basis is None or owner.basis is not Basis.MADE or not hierarchy.is_known(cls) or ancestry.is_enum:
            return None
        doubt = "its `__new__` may make an object of another class" if basis else None
        for base in ancestry.classes:
            if hierarchy.is_rebuilt(base):
                return None
            mark = hierarchy.record_mark(base)
            if "__init__" in linked.member_names(base):
                found = (
                    self.callee(function) if (function := self._objects.members.function(base, "__init__")) else None
                )
                return found and Callee(found.signature.bound(), doubt)
            if mark and not is_constant(mark[1].get("init"), False):
                is_plain = not ancestry.builtins and not self._objects.members.definer(cls, "__new__")
                is_plain = is_plain and not any(map(linked.has_conditional_fields, ancestry.classes))
                return Callee(self._of_record(base, mark[0]), doubt) if is_plain else None
        return None

    def _of_record(self, cls: Class, maker: str) -> Signature:
        fields = [field for field in self._objects.hierarchy.fields(cls) if field.is_parameter]
        is_attrs = maker.startswith("attr")  # which has aliases, and defaults in decorated methods
        names = [field.name.lstrip("_") if is_attrs else field.name for field in fields]
        written = (one for field in fields for one in self._linked.members(field.owner, field.name))
        values = filter(None, (getattr(one, "value", None) for one in written))
        bases = self._linked.ancestry(cls).classes
        bare = (
            one
            for base in bases
            for name in self._linked.member_names(base)
            for one in self._linked.variables(base, name)
        )
        has_bare_fields = is_attrs and any(isinstance(one.value, ast.Call) and not one.annotation for one in bare)
        has_aliases = any(getattr(node, "arg", None) == "alias" for value in values for node in ast.walk(value))
        return Signature(
            f"{cls.name}.__init__",
            self._linked.home(cls),
            positional=tuple(name for name, field in zip(names, fields, strict=True) if not field.by_keyword),
            keyword_only=tuple(name for name, field in zip(names, fields, strict=True) if field.by_keyword),
            required=frozenset(field.name for field in fields if not field.has_default and not is_attrs),
            takes_any="fields" if is_attrs and (has_aliases or has_bare_fields or not fields) else None,
            takes_more=has_bare_fields,
        )

    def shape(self, scope: Scope, call: ast.Call, skip: int = 0) -> Shape:
        """With the keys of a literal `**dict` as keywords. The first `skip` arguments are left out."""
        stars = sum(isinstance(one, ast.Starred) for one in call.args)
        keywords, is_open = [one.arg for one in call.keywords if one.arg], False
        for table in (one.value for one in call.keywords if not one.arg):
            keys, is_whole = _keys(scope, table)
            keywords += [key for key in keys if key not in keywords]
            is_open |= not is_whole
        return Shape(len(call.args) - stars - skip, tuple(keywords), stars > 0, is_open)


def signature_of(node: Def | ast.Lambda, name: str, module: Module, function: Function | None = None) -> Signature:
    return Signature(name, module, *parameters_of(node.args), function)


def _keys(scope: Scope, table: ast.expr) -> tuple[list[str], bool]:
    """Those that a table surely has, and whether they are all."""
    flow, is_whole = scope.flow, True
    if isinstance(table, ast.Name) and len(found := flow.reaching.get(table, ())) == 1:
        reads = {name for name in flow.names if found[0] in flow.reaching.get(name, ())}
        passed = {one.value for call in flow.calls for one in call.keywords if not one.arg}
        grown = {node.value for node in flow.subscripts if isinstance(node.ctx, ast.Store)}
        grown.update(node.value for node in flow.attributes if node.attr in ("update", "setdefault"))
        if (
            found[0].how != "value"
            or found[0].path
            or not isinstance(found[0].node, ast.expr)
            or reads - passed - grown
        ):
            return [], False
        table, is_whole = found[0].node, reads <= passed
    if isinstance(table, ast.Dict):
        keys = list(map(string_of, table.keys))
    elif isinstance(table, ast.Call) and isinstance(table.func, ast.Name) and last_name(table) == "dict":
        keys = [*(None for _ in table.args), *(one.arg for one in table.keywords)]
    else:
        return [], False
    return list(filter(None, keys)), is_whole and None not in keys
