"""`call-mismatch`, on objects: methods, records, `partial`, a literal `**dict`, and pass-through decorators."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import get_close_matches

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.calls import Callee
from depcheck.objects.kinds import Basis, Kind, Kinds, Method, Object, Partial, present
from depcheck.objects.linked import Mismatch, Shape, lineage_of
from depcheck.objects.openness import Level
from depcheck.objects.scopes import Scope
from depcheck.objects.syntax import is_probed

RULE = "call-mismatch"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    for scope in objects.crossing.scopes(module):
        for call in scope.flow.calls:
            kinds, shape, doubt = _called(objects, scope, call)
            if not any(objects.calls.may_cross(module, kind) for kind in kinds):
                continue
            callees = [objects.calls.callee(kind) for kind in kinds]
            each = [objects.linked.mismatch(callee.signature, shape) if callee else None for callee in callees]
            callee, found = (callees[0], each[0]) if each and all(each) else (None, None)
            if not (callee and found and objects.crossing.is_foreign(module, found.callee.module)):
                continue
            if not (_is_judged_by_name(objects, scope, call, kinds[0]) or _may_fit(objects, scope, call, kinds, shape)):
                yield from _evidence(objects, scope, call, callee, found, doubt or _may_be_set(objects, kinds[0]))


def _called(objects: Objects, scope: Scope, call: ast.Call) -> tuple[Kinds, Shape, str | None]:
    inference, calls = objects.inference, objects.calls
    made = (
        inference.of(scope, call) if call.args and inference.spelling(scope, call.func) == "functools.partial" else ()
    )
    if made:  # more arguments may follow
        first = calls.shape(scope, call, 1)
        kinds = present(inference.of(scope, call.args[0]))
        return kinds, Shape(first.positional, first.keywords, True, True), "it fails only when the partial is called"
    kinds = present(inference.of(scope, call.func))
    if not kinds:
        return (), Shape(0), None
    shape = calls.shape(scope, call)
    if len(kinds) == 1 and isinstance(partial := kinds[0], Partial):
        first = calls.shape(partial.scope, partial.call, 1)
        both = Shape(
            first.positional + shape.positional,
            tuple(dict.fromkeys(first.keywords + shape.keywords)),
            first.star or shape.star,
            first.double_star or shape.double_star,
        )
        is_own = partial.scope.module is scope.module
        return present(inference.of(partial.scope, partial.call.args[0])) if is_own else (), both, None
    return kinds, shape, None


def _is_judged_by_name(objects: Objects, scope: Scope, call: ast.Call, kind: Kind) -> bool:
    """`call_mismatch` has the calls of plain names and of inherited methods, where the signature is certain."""
    if (
        any(not keyword.arg for keyword in call.keywords)
        or objects.inference.spelling(scope, call.func) == "functools.partial"
    ):
        return False
    is_static = objects.inference.is_static(scope, call.func)
    return (
        is_static
        and objects.linked.signature(getattr(kind, "function", None) or getattr(kind, "cls", kind)) is not None
    )


def _may_fit(objects: Objects, scope: Scope, call: ast.Call, kinds: Kinds, shape: Shape) -> bool:
    """Whether the code asks first, or another method may be the one that is called."""
    subjects = [call.func, *([call.func.value] if isinstance(call.func, ast.Attribute) else [])]
    if any(is_probed(scope.flow, call, one) or objects.uses.is_reassigned(scope, one) for one in subjects):
        return True
    receivers = (one.receiver if isinstance(one, Method) else one for one in kinds)
    if any(
        objects.linked.is_swapped(one.cls)
        for one in receivers
        if isinstance(one, Object) and one.basis is not Basis.SELF
    ):
        return True
    chosen = (
        one.cls
        for one in kinds
        if isinstance(one, Object) and one.is_class and objects.hierarchy.instance_basis(one.cls)
    )
    if any(objects.suppliers.has_subclass(scope.module, cls) for cls in chosen):
        return True  # `__new__` may pick the package's own subclass
    methods = (kind for kind in kinds if isinstance(kind, Method) and kind.receiver.basis > Basis.MADE)
    return any(objects.suppliers.has_other_method(scope.module, method, shape) for method in methods)


def _may_be_set(objects: Objects, kind: Kind) -> str | None:
    is_made = isinstance(kind, Method) and not kind.receiver.basis and not kind.receiver.is_class
    is_open = isinstance(kind, Method) and is_made and objects.openness.of(kind.receiver.cls) >= Level.BY_NAME
    return "the object may have been given another method" if is_open else None


def _evidence(
    objects: Objects, scope: Scope, call: ast.Call, called: Callee, found: Mismatch, doubt: str | None
) -> Iterator[Evidence]:
    linked, callee, user = objects.linked, found.callee, scope.module
    if linked.is_replaced(called.signature) or linked.is_replaced(callee):
        return
    is_keyword = any(keyword.arg == found.argument for keyword in call.keywords)
    near = get_close_matches(found.argument, callee.keywords, 1) if found.argument and is_keyword else []
    is_raised = any(isinstance(node, ast.Raise) and call in ast.walk(node) for node in ast.walk(scope.flow.root))
    yield Evidence(
        rule=RULE,
        site=linked.site(scope, call),
        failure=lineage_of("TypeError"),
        detail=found.raises,
        message=f"{user.package} calls {callee.name}() of {callee.module.package} with {found.problem}",
        provider=callee.module.package,
        module=callee.module.name,
        symbol=f"{callee.name}({found.argument or ''})",
        doubt=objects.uses.doubt_at(scope, call, doubt or called.doubt)
        or ("the line raises either way" if is_raised else None),
        hints=(
            *([f"it is defined at {linked.place_of(callee.function)}"] if callee.function else []),
            *(f"did you mean {name}?" for name in near if name != found.argument),
        ),
    )
