"""`patch-mismatch`: a patch whose target is gone, or whose replacement does not fit the target's callers."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from depcheck.facts.summary import string_of
from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.callers import Call, takes_all
from depcheck.objects.calls import signature_of
from depcheck.objects.flow import Def
from depcheck.objects.kinds import Inner, Kind, Method, Object, only
from depcheck.objects.linked import Exposure, ModuleValue, Signature, lineage_of
from depcheck.objects.names import builtin
from depcheck.objects.scopes import Function, Scope
from depcheck.objects.syntax import is_probed, last_name
from depcheck.settings.object_rules import Patcher, object_rules

RULE = "patch-mismatch"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    for scope in objects.crossing.scopes(module) if objects.linked.is_root(module) else ():
        for node, receiver, name, value in _assignments(scope):
            owner = only(objects.inference.of(scope, receiver))
            if isinstance(owner, ModuleValue) or (isinstance(owner, Object) and owner.is_class and not owner.basis):
                original = only(objects.inference.attribute(owner, name))
                if isinstance(original, Object) and original.is_class:
                    yield from _misfit_of_class(objects, scope, node, original, name, value)
                elif original:
                    yield from _misfit(objects, scope, node, original, name, value)
                elif not is_probed(scope.flow, node, receiver):
                    yield from _idle(objects, scope, node, owner, name, value)
        for call in scope.flow.calls:
            if call.args or call.keywords:
                yield from _by_helper(objects, scope, call)


def _assignments(scope: Scope) -> Iterator[tuple[ast.expr, ast.expr, str, ast.expr]]:
    for store in scope.flow.stores:
        value = store.definition.node
        if store.is_plain and isinstance(value, ast.expr):
            yield store.target, store.target.value, store.target.attr, value
    for call in scope.flow.calls:
        if last_name(call.func) == "setattr" and len(call.args) == 3 and (name := string_of(call.args[1])):
            yield call, call.args[0], name, call.args[2]


def _misfit(
    objects: Objects, scope: Scope, node: ast.expr, original: Kind, name: str, value: ast.expr
) -> Iterator[Evidence]:
    linked, user = objects.linked, scope.module
    function = original.function if isinstance(original, Method) else original
    if not isinstance(function, Function) or (name.startswith("__") and name != "__init__"):
        return
    home = linked.home(function)
    wrapper = last_name(value) if isinstance(value, ast.Call) and len(value.args) == 1 else ""
    value = value.args[0] if isinstance(value, ast.Call) and wrapper in ("staticmethod", "classmethod") else value
    replacement = only(objects.inference.of(scope, value))
    ours, theirs = _signature(objects, scope, replacement), objects.calls.written(function)
    if not (ours and theirs and (home.is_stdlib or objects.crossing.is_foreign(user, home))):
        return
    if isinstance(original, Method):
        marks = {wrapper, *(objects.decorators.names(ours.function) if ours.function else ())}
        own = objects.parameters.own_object(function)
        if objects.decorators.is_property(function) or (own is None) != ("staticmethod" in marks):
            return
        ours, theirs = (ours.bound(), theirs.bound()) if own else (ours, theirs)
        cls = original.receiver.cls
        if name == "__init__":
            calls = objects.callers.of_function(original.receiver, [linked.search.representative(home)], cls.name)
        else:
            calls = objects.callers.of_method(cls, function, is_patch=True)
    else:
        packages = linked.search.root_packages() if home.is_stdlib else [linked.search.representative(home)]
        calls = objects.callers.of_function(
            function, (one for one in packages if one.dist_name != user.dist_name), name
        )
    replaced = {target.rpartition(".")[2] for target in objects.names.patched_names(user)}
    replaced.discard(name)
    calls = (
        one for one in calls if not (one.scope.module is home and getattr(one.scope.function, "name", "") in replaced)
    )
    yield from _first_misfit(objects, scope, node, calls, theirs, ours)


def _misfit_of_class(
    objects: Objects, scope: Scope, node: ast.expr, original: Object, name: str, value: ast.expr
) -> Iterator[Evidence]:
    linked, replacement = objects.linked, only(objects.inference.of(scope, value))
    home = linked.home(original.cls)
    if isinstance(replacement, Object) and replacement.is_class and objects.crossing.is_foreign(scope.module, home):
        ours, theirs = objects.calls.callee(replacement), objects.calls.callee(original)
        if ours and theirs and not ours.doubt and ours.signature.module.dist_name == scope.module.dist_name:
            calls = objects.callers.of_function(original, [linked.search.representative(home)], name)
            yield from _first_misfit(objects, scope, node, calls, theirs.signature, ours.signature)


def _first_misfit(
    objects: Objects, scope: Scope, node: ast.expr, calls: Iterable[Call], theirs: Signature, ours: Signature
) -> Iterator[Evidence]:
    linked, user, home = objects.linked, scope.module, theirs.module
    if takes_all(ours, theirs) or not (found := objects.callers.first_misfit(calls, theirs, ours)):
        return
    call, mismatch = found
    provider, target = call.scope.module, f"{home.name}.{theirs.name}"
    yield Evidence(
        rule=RULE,
        site=linked.site(scope, node)._replace(deferred=True),
        failure=lineage_of("TypeError"),
        detail=mismatch.raises,
        message=f"{user.package} replaces {target}(), and {provider.package} calls it with {mismatch.problem}",
        provider=provider.package,
        module=home.name,
        symbol=f"{theirs.name}({mismatch.argument or ''})",
        doubt=None if _is_done_once(objects, scope, node) else f"it fails only if {call.place} meets the patch",
        hints=(
            f"the call is at {call.place}",
            *([f"the original is at {linked.place_of(theirs.function)}"] if theirs.function else []),
        ),
    )


def _is_done_once(objects: Objects, scope: Scope, node: ast.expr) -> bool:
    """Whether a mark that the function itself leaves is what puts the patch in doubt already."""
    marks = {store.target.attr for store in scope.flow.stores}
    tests = (inner for test in scope.flow.tests.get(node, ()) for inner in ast.walk(test))
    return (
        any(string_of(one) in marks for one in tests) and objects.linked.exposure(scope, node, None) is Exposure.UNSURE
    )


def _signature(objects: Objects, scope: Scope, replacement: Kind | None) -> Signature | None:
    if isinstance(replacement, Inner):
        node = replacement.node
        return signature_of(node, node.name if isinstance(node, Def) else "<lambda>", scope.module)
    function = (
        replacement.function if isinstance(replacement, Method) and replacement.receiver.is_class else replacement
    )
    if not isinstance(function, Function) or objects.linked.home(function).dist_name != scope.module.dist_name:
        return None
    if isinstance(replacement, Method) and objects.calls.given_already(replacement):
        return None
    return objects.calls.written(function) if objects.decorators.keep_the_parameters(function) else None


def _idle(
    objects: Objects, scope: Scope, node: ast.expr, owner: ModuleValue | Object, name: str, value: ast.expr
) -> Iterator[Evidence]:
    """A function that is put where nothing looks for it. To add one that its own package uses is no patch."""
    linked, user = objects.linked, scope.module
    if name.startswith("__") or not _signature(objects, scope, only(objects.inference.of(scope, value))):
        return
    scopes = objects.spelling.scopes_with(user, [value.id]) if isinstance(value, ast.Name) else ()
    if any(last_name(call.func) == last_name(value) for one in scopes for call in one.flow.calls):
        return
    if isinstance(owner, ModuleValue):
        provider, symbol = linked.module(owner.name), name
        if provider is None or not objects.names.lacks_natively(provider, name):
            return
    else:
        provider, symbol = linked.home(owner.cls), f"{owner.cls.name}.{name}"
        if objects.members.has(owner.cls, name) or not objects.hierarchy.is_known(owner.cls):
            return
    if not objects.crossing.is_foreign(user, provider) or objects.suppliers.is_asked_for(user, name):
        return
    if objects.uses.is_read(user, name) or objects.uses.is_read_on(provider, owner, name):
        return
    yield Evidence(
        rule=RULE,
        site=linked.site(scope, node),
        failure=(),
        detail="",
        message=f"{user.package} patches {provider.name}.{symbol}, which {provider.package} neither has nor reads",
        provider=provider.package,
        module=provider.name,
        symbol=symbol,
        doubt="nothing fails: the patch has no effect, unless it is meant to add the name",
    )


def _by_helper(objects: Objects, scope: Scope, call: ast.Call) -> Iterator[Evidence]:
    spelling = objects.inference.spelling(scope, call.func)
    top, last = spelling.partition(".")[0], spelling.rpartition(".")[2]
    for patcher in object_rules().patchers if spelling else ():
        is_meant = spelling in patcher.callees or f"{top}.{last}" in patcher.callees
        if is_meant and not any(keyword.arg == patcher.unless for keyword in call.keywords):
            for owner, path in _targets(objects, scope, call, patcher):
                yield from _absent(objects, scope, call, owner, path, patcher.is_lazy)


def _targets(objects: Objects, scope: Scope, call: ast.Call, patcher: Patcher) -> Iterator[tuple[Kind, list[str]]]:
    target = _argument(call, patcher.target, patcher.target_keywords)
    named = _argument(call, patcher.name, patcher.name_keywords) if patcher.name is not None else ast.Constant("")
    if target is None or named is None:
        return
    given = only(objects.inference.of(scope, target))
    if isinstance(given, ModuleValue | Object):
        yield from ((given, name.split(".")) for [name] in objects.strings.of(scope, named) if name)
        return
    for dotted, name in objects.strings.of(scope, target, named):
        top, *path = f"{dotted}.{name}".rstrip(".").split(".")
        yield ModuleValue(top), path


def _argument(call: ast.Call, index: int, keywords: tuple[str, ...]) -> ast.expr | None:
    by_keyword = next((one.value for one in call.keywords if one.arg in keywords), None)
    return call.args[index] if index < len(call.args) else by_keyword


def _absent(
    objects: Objects, scope: Scope, call: ast.Call, owner: Kind | None, path: list[str], is_lazy: bool
) -> Iterator[Evidence]:
    linked, user = objects.linked, scope.module
    gap = objects.references.gap(user, owner, path)
    if isinstance(owner, ModuleValue) and builtin(path[-1]):  # `mock` adds a built-in name to a module
        return
    if gap is None or objects.suppliers.is_asked_for(user, gap.name) or objects.references.is_tested(scope, call, gap):
        return
    site, doubt = linked.site(scope, call), "a condition may leave this patch out" if call in scope.flow.tests else None
    yield Evidence(
        rule=RULE,
        site=site._replace(deferred=site.deferred or is_lazy),
        failure=lineage_of(gap.exception),
        detail=gap.detail,
        message=f"{user.package} patches {gap.module}.{gap.symbol}, which {gap.provider.package} does not have",
        provider=gap.provider.package,
        module=gap.module,
        symbol=gap.symbol,
        doubt=gap.doubt or doubt or ("it fails only when the patch is started" if is_lazy else None),
    )
