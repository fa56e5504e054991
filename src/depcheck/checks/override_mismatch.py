"""`override-mismatch`: a base class's package calls a method in a way that another package's override refuses."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.callers import Call, takes_all
from depcheck.objects.kinds import Basis, Method, Object, only, union
from depcheck.objects.linked import Mismatch, Signature, lineage_of
from depcheck.objects.scopes import Class, Function

RULE = "override-mismatch"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for cls in objects.crossing.subclasses(module) if linked.is_root(module) else ():
        for override in _methods(objects, cls):
            if base := _foreign_original(objects, cls, override):
                yield from _judge(objects, cls, override, base)
                yield from _check_stand_in(objects, override, base)


def _methods(objects: Objects, cls: Class) -> Iterator[Function]:
    """Its own, and those that its own package's mixins put before the base's."""
    linked, module = objects.linked, objects.linked.home(cls)
    for one in linked.ancestry(cls).classes:
        if one is cls or (
            linked.home(one).dist_name == module.dist_name and not objects.crossing.provider(module, one)
        ):
            yield from (
                method for method in linked.methods(one) if objects.members.function(cls, method.name) is method
            )


def _foreign_original(objects: Objects, cls: Class, override: Function) -> Function | None:
    linked = objects.linked
    for index, one in enumerate(linked.ancestry(cls).classes):
        if override.name in linked.member_names(one) and objects.crossing.is_foreign(
            linked.home(cls), linked.home(one)
        ):
            return objects.members.function(cls, override.name, index)
    return None


def _judge(objects: Objects, cls: Class, override: Function, base: Function) -> Iterator[Evidence]:
    if override.name.startswith("__"):
        return
    ours, theirs = _signature(objects, cls, override), _signature(objects, cls, base)
    if (
        ours is None
        or theirs is None
        or takes_all(ours, theirs)
        or not objects.decorators.keep_the_parameters(override)
    ):
        return
    calls = objects.callers.of_method(cls, base)
    if (found := objects.callers.first_misfit(calls, theirs, ours)) and not objects.linked.is_replaced(ours):
        yield _evidence(objects, override, base, *found, _doubt(objects, cls, found[0]))


def _check_stand_in(objects: Objects, override: Function, base: Function) -> Iterator[Evidence]:
    """An override may return an object of its own in place of the base's, and the base's package then calls that."""
    linked, inference, user = objects.linked, objects.inference, objects.linked.home(override)
    result = only(union(inference.returned(override)))
    if not isinstance(result, Object) or result.basis or result.is_class or linked.home(result.cls) is not user:
        return
    made = result.cls
    expected = [one.cls for one in inference.result(base) if isinstance(one, Object) and not one.is_class]
    if len(expected) != 1 or objects.hierarchy.derives(made, expected[0]) or base.owner is None:
        return
    for original in linked.methods(expected[0]):
        method = objects.members.function(made, original.name)
        ours, theirs = method and _signature(objects, made, method), _signature(objects, expected[0], original)
        if method and ours and theirs and not takes_all(ours, theirs) and not method.name.startswith("__"):
            calls = [
                call
                for call in objects.callers.of_method(expected[0], original)
                if call.receiver and call.holder and call.holder.owner is base.owner and override.owner
                if objects.callers.runs_for(override.owner, call.holder)
            ]
            found = objects.callers.first_misfit(calls, theirs, ours)
            if found and objects.decorators.keep_the_parameters(method):
                doubt = f"the object is known only from what {override.name}() returns"
                yield _evidence(objects, method if method.owner is made else made, original, *found, doubt)


def _signature(objects: Objects, cls: Class, function: Function) -> Signature | None:
    if objects.decorators.is_property(function):
        return None
    written = objects.calls.written(function)
    is_bound = objects.calls.given_already(Method(function, Object(cls, Basis.MADE)))
    return written.bound() if written and is_bound else written


def _doubt(objects: Objects, cls: Class, call: Call) -> str | None:
    """It is proven where the package itself calls the inherited method that always makes the call."""
    is_straight = call.holder is call.scope.function and objects.linked.is_straight(call.scope, call.node)
    is_own = call.receiver is not None and call.receiver.basis is Basis.SELF
    if is_own and is_straight and call.holder and objects.uses.calls_method(cls, call.holder):
        return None
    return f"it fails only where {call.place} runs with such an object"


def _evidence(
    objects: Objects, ours: Class | Function, base: Function, call: Call, found: Mismatch, doubt: str | None
) -> Evidence:
    linked = objects.linked
    user, provider = linked.home(ours), call.scope.module
    name = found.callee.name if isinstance(ours, Function) else f"{ours.name}.{base.name}"
    return Evidence(
        rule=RULE,
        site=linked.site_of(ours, is_later=True),
        failure=lineage_of("TypeError"),
        detail=found.raises,
        message=f"{provider.package} calls {name}() of {user.package} with {found.problem}",
        provider=provider.package,
        module=linked.home(base).name,
        symbol=f"{name}({found.argument or ''})",
        doubt=doubt,
        hints=(f"the call is at {call.place}", f"the base's method is at {linked.place_of(base)}"),
    )
