"""`result-shape`: the result of another distribution's function is unpacked, indexed or read as what it is not."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.kinds import Basis, Kind, Kinds, Method, Object, Plain, only, present, union
from depcheck.objects.linked import lineage_of
from depcheck.objects.scopes import Function, Scope
from depcheck.objects.syntax import is_probed

RULE = "result-shape"
_WRITTEN_OUT = (ast.Tuple, ast.List, ast.ListComp, ast.Dict, ast.DictComp, ast.Constant, ast.Call)
_Judge = Callable[[Kind], str | None]  # what the result is, if the use fails on it


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    for scope in objects.crossing.scopes(module):
        for node, value, use, exception, judge in _uses(objects, scope):
            source = _source(objects, scope, value)
            kinds = _results(objects, source[0]) if source else ()
            verdicts = list(map(judge, kinds))
            if source and verdicts and all(verdicts) and not _is_unsure(objects, scope, node, value, source[1]):
                function, linked = source[0], objects.linked
                provider, signature = linked.home(function), objects.calls.written(function)
                if signature is None or linked.is_replaced(signature):
                    continue
                is_written = _is_written_out(objects, function)
                if exception != "ValueError" and isinstance(kinds[0], Plain) and not is_written:
                    continue  # a named tuple is often annotated as a plain one
                yield Evidence(
                    rule=RULE,
                    site=linked.site(scope, node),
                    failure=lineage_of(exception if isinstance(kinds[0], Plain) else "TypeError"),
                    detail=f"the result is {verdicts[0]}",
                    message=f"{module.package} {use} {signature.name}(), "
                    f"which returns {verdicts[0]} in {provider.package}",
                    provider=provider.package,
                    module=provider.name,
                    symbol=signature.name,
                    doubt=_doubt(source[1], kinds, is_written),
                    hints=(f"it is defined at {linked.place_of(function)}",),
                )


def _uses(objects: Objects, scope: Scope) -> Iterator[tuple[ast.expr, ast.expr, str, str, _Judge]]:
    for target, value in scope.flow.unpackings:
        use = f"unpacks {len(target.elts)} values from"
        yield target, value, use, "ValueError", partial(_cannot_unpack, objects, scope.module, target)
    for item in scope.flow.subscripts:
        yield (
            item,
            item.value,
            "indexes the result of",
            "TypeError",
            partial(_cannot_index, objects, scope.module, item),
        )
    for node in scope.flow.attributes:
        yield node, node.value, f"reads .{node.attr} on the result of", "AttributeError", partial(_lacks, node.attr)


def _source(objects: Objects, scope: Scope, value: ast.expr) -> tuple[Function, Kind] | None:
    """The other distribution's function whose result a value is, with the callee as the call has it."""
    if isinstance(value, ast.Name) and value in scope.flow.reaching:
        value = objects.inference.value_of(scope, value, is_local=True)[1]
    call = value.value if isinstance(value, ast.Await) else value
    callee = only(objects.inference.of(scope, call.func)) if isinstance(call, ast.Call) else None
    function = callee.function if isinstance(callee, Method) else callee
    if not (callee and isinstance(function, Function)):
        return None
    if not objects.crossing.is_foreign(scope.module, objects.linked.home(function)):
        return None
    is_async = isinstance(objects.linked.node(function), ast.AsyncFunctionDef)
    return (
        (function, callee) if is_async == (call is not value) and objects.decorators.keep_the_result(function) else None
    )


def _results(objects: Objects, function: Function) -> Kinds:
    """What its `return` statements give. Annotations are often wrong, and count only where those say nothing else."""
    each = objects.inference.returned(function)
    if found := present(union(each)):
        return found
    node = objects.linked.node(function)
    declared = objects.annotations.read(Scope(objects.linked.home(function), function), node.returns) if node else ()
    return present(union([declared, *filter(None, each)])) if each else ()


def _is_written_out(objects: Objects, function: Function) -> bool:
    """Whether every `return` has a literal or calls a class, so that no annotation is relied on."""
    scope = objects.linked.scope_of(function)
    values = (
        [objects.inference.value_of(scope, one, is_local=True)[1] for one in scope.flow.returns if one] if scope else []
    )
    makers = (only(objects.inference.of(scope, one.func)) for one in values if scope and isinstance(one, ast.Call))
    is_literal = all(isinstance(one, _WRITTEN_OUT) for one in values)
    return is_literal and all(isinstance(maker, Object) and maker.is_class for maker in makers)


def _is_unsure(objects: Objects, scope: Scope, node: ast.expr, value: ast.expr, callee: Kind) -> bool:
    is_tested = any(
        isinstance(inner, ast.Name)
        and isinstance(value, ast.Name)
        and inner.id == value.id
        and isinstance(test, ast.Call)
        for test in scope.flow.tests.get(node, ())
        for inner in ast.walk(test)
    )
    if is_tested or is_probed(scope.flow, node, value):
        return True
    if isinstance(callee, Method) and objects.linked.is_swapped(callee.receiver.cls):
        return True
    is_overridable = isinstance(callee, Method) and callee.receiver.basis > Basis.MADE
    return isinstance(callee, Method) and is_overridable and objects.suppliers.has_other_method(scope.module, callee)


def _doubt(callee: Kind, kinds: Kinds, is_written: bool) -> str | None:
    bases = [one.basis for one in (getattr(callee, "receiver", None), *kinds) if isinstance(one, Object)]
    is_exact = is_written and all(isinstance(one, Object) or getattr(one, "shape", None) for one in kinds)
    return max(bases, default=Basis.MADE).doubt or (None if is_exact else "the result's type may be only declared")


def _cannot_unpack(objects: Objects, user: Module, target: ast.Tuple | ast.List, kind: Kind) -> str | None:
    count = None
    if isinstance(kind, Plain) and kind.type in (int, float, bool):
        return f"one {kind.type.__name__}"
    if isinstance(kind, Plain) and kind.shape is not None:
        count = len(kind.shape)
    elif isinstance(kind, Object) and not kind.is_class:
        if not objects.hierarchy.is_tuple(kind.cls):
            return _without(objects, user, kind, "__iter__", "__getitem__")
        count = None if objects.members.definer(kind.cls, "__iter__") else len(objects.hierarchy.fields(kind.cls))
    stars = sum(isinstance(item, ast.Starred) for item in target.elts)
    fits = count is None or (count >= len(target.elts) - 1 if stars else count == len(target.elts))
    return None if fits else f"{count} values"


def _cannot_index(objects: Objects, user: Module, node: ast.Subscript, kind: Kind) -> str | None:
    index = node.slice.value if isinstance(node.slice, ast.Constant) else None
    if isinstance(kind, Plain):
        if kind.type in (tuple, list) and isinstance(index, str):
            return f"a {kind.type.__name__}"
        is_beyond = kind.shape is not None and isinstance(index, int) and index >= len(kind.shape)
        return f"{len(kind.shape or ())} values" if is_beyond else None
    if not isinstance(kind, Object) or kind.is_class:
        return None
    if objects.hierarchy.is_tuple(kind.cls):
        is_refused = isinstance(index, str) and not objects.members.definer(kind.cls, "__getitem__")
        return f"a {kind.cls.name}" if is_refused else None
    return _without(objects, user, kind, "__getitem__", "__setitem__")


def _without(objects: Objects, user: Module, kind: Object, *methods: str) -> str | None:
    return f"a {kind.cls.name}" if objects.suppliers.lacks_special(user, kind, methods) else None


def _lacks(name: str, kind: Kind) -> str | None:
    is_sure = isinstance(kind, Plain) and kind.type in (tuple, list, dict, str, bytes) and not hasattr(kind.type, name)
    return f"a {kind.type.__name__}" if isinstance(kind, Plain) and is_sure else None
