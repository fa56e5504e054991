"""`refused-call`: another distribution's function raises for the very arguments that a call gives it."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import lineage_of

RULE = "refused-call"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for scope in objects.crossing.scopes(module):
        for call in scope.flow.calls:
            if not (found := objects.preconditions.refusal(scope, call)):
                continue
            provider = found.scope.module
            if found.key is not None and (call in scope.flow.tests or not linked.is_straight(scope, call)):
                doubt: str | None = "a condition may leave it out where the key is taken"
            else:
                doubt = found.doubt
            what = f"registers {found.key!r} with" if found.key is not None else "calls"
            why = "has that key already" if found.key is not None else "refuses these arguments"
            yield Evidence(
                rule=RULE,
                site=linked.site(scope, call),
                failure=lineage_of(found.exception),
                detail=found.message,
                message=f"{module.package} {what} {found.callee}(), and {provider.package} {why}",
                provider=provider.package,
                module=provider.name,
                symbol=f"{found.callee}({found.key or ''})",
                doubt=doubt,
                hints=(f"it raises at {provider.file}:{found.line}",),
            )
