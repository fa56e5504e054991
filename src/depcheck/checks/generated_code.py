"""`generated-code`: code from an old generator calls classes that the installed runtime keeps for itself."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.kinds import Object, only
from depcheck.objects.linked import lineage_of
from depcheck.objects.syntax import last_name
from depcheck.settings.object_rules import Generated, object_rules

RULE = "generated-code"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    for rule in object_rules().generated:
        if any(origin == rule.module for _, origin in objects.names.imports(module)):
            yield from _judge(objects, module, rule)


def _judge(objects: Objects, module: Module, rule: Generated) -> Iterator[Evidence]:
    linked = objects.linked
    runtime = linked.module(rule.module)
    if runtime is None or runtime.dist_name == module.dist_name or not linked.module(rule.compiled):
        return
    guarded = _guarded(objects, runtime, rule)
    called = {name.rpartition(".")[2] for name in objects.names.callees_on_import(module, guarded)}
    if linked.variable(rule.variable) == "python" or guarded.isdisjoint(called):
        return
    scope = linked.top_level(module)
    for call in scope.flow.calls:  # in the order in which they run
        made = only(objects.inference.of(scope, call.func))
        if isinstance(made, Object) and made.cls.name in guarded and call not in scope.flow.tests:
            is_switched = any(
                objects.spelling.spells_as_data(one, rule.variable)
                for one in linked.search.modules_with(module, rule.variable)
            )
            yield Evidence(
                rule=RULE,
                site=linked.site(scope, call),
                failure=lineage_of("TypeError"),
                detail=rule.raises,
                message=f"generated code of {module.package} calls {made.cls.name}(), which {runtime.package} refuses",
                provider=runtime.package,
                module=runtime.name,
                symbol=made.cls.name,
                doubt=f"its package may set {rule.variable}" if is_switched else None,
                is_offered=linked.is_a_collection(module),
                hints=(rule.cure,),
            )
            return


def _guarded(objects: Objects, runtime: Module, rule: Generated) -> set[str]:
    """The classes whose `__new__` asks who calls it."""
    linked = objects.linked
    constructors = (one for one in linked.functions(runtime) if one.name == "__new__")
    return {
        one.owner.name
        for one in constructors
        if one.owner and (scope := linked.scope_of(one))
        if any(last_name(call.func) == rule.check for call in scope.flow.calls)
    }
