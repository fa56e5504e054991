"""`missing-attribute`, on objects: `self.gone`, `super().gone`, `config.gone` and `getattr(module, "gone")`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import get_close_matches

from depcheck.facts.summary import string_of
from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.kinds import Basis, Kind, Kinds, Object, Plain, Super, present
from depcheck.objects.linked import ModuleValue, lineage_of
from depcheck.objects.scopes import Scope
from depcheck.objects.suppliers import Absence
from depcheck.objects.syntax import is_probed, last_name

RULE = "missing-attribute"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    for scope in objects.crossing.scopes(module):
        for node, receiver, name in _lookups(scope):
            kinds = present(objects.inference.of(scope, receiver)) or objects.likeness.of(scope, receiver)
            if not kinds or (isinstance(node, ast.Attribute) and objects.inference.is_static(scope, receiver)):
                continue
            if len(kinds) == 1 and isinstance(kinds[0], ModuleValue):
                evidence = _on_module(objects, scope, node, kinds[0].name, name)
            else:
                evidence = _on_object(objects, scope, node, receiver, kinds, name)
            if evidence and not (is_probed(scope.flow, node, receiver) or objects.uses.is_reassigned(scope, receiver)):
                yield evidence


def _lookups(scope: Scope) -> Iterator[tuple[ast.expr, ast.expr, str]]:
    yield from ((node, node.value, node.attr) for node in scope.flow.attributes)
    for call in scope.flow.calls:
        is_getattr = isinstance(call.func, ast.Name) and last_name(call) == "getattr" and len(call.args) == 2
        if is_getattr and (name := string_of(call.args[1])):
            yield call, call.args[0], name


def _on_module(objects: Objects, scope: Scope, node: ast.expr, owner: str, name: str) -> Evidence | None:
    linked, user = objects.linked, scope.module
    provider, answer = linked.module(owner), objects.names.has(owner, name)
    if provider is None or answer.status != "missing" or not objects.crossing.is_foreign(user, provider):
        return None
    if objects.names.fails_to_load(provider) or objects.suppliers.is_asked_for(user, name):
        return None
    return Evidence(
        rule=RULE,
        site=linked.site(scope, node),
        failure=answer.raises or lineage_of("AttributeError"),
        detail=f"module {owner!r} has no attribute {name!r}",
        message=f"{user.package} uses {owner}.{name}, which {provider.package} does not have",
        provider=provider.package,
        module=owner,
        symbol=name,
        doubt=None if answer.certain else answer.reason,
        only_with=answer.only_with,
    )


def _on_object(
    objects: Objects, scope: Scope, node: ast.expr, receiver: ast.expr, kinds: Kinds, name: str
) -> Evidence | None:
    linked, user = objects.linked, scope.module
    owners = [one.receiver if isinstance(one, Super) else one for one in kinds if isinstance(one, Object | Super)]
    cls = next(filter(None, (objects.crossing.provider(user, one.cls) for one in owners)), None)
    if cls is None or any(objects.members.definer(one.cls, name, isinstance(kinds[0], Super)) for one in owners):
        return None
    absences = [_absence(objects, user, kind, name) for kind in kinds]
    if not all(absences):
        return None
    is_own = owners[0].basis is Basis.SELF and scope.function is not None
    if is_own and (objects.openness.is_catch_all(cls) or (scope.function and objects.uses.is_lent(scope.function))):
        return None
    doubt = next((one.doubt for one in absences if one and one.doubt), None)
    if isinstance(kinds[0], Super) and objects.uses.instantiation(owners[0].cls):
        doubt = None if doubt == Basis.SELF.doubt else doubt
    elif doubt is None and not objects.uses.is_untouched(scope, receiver):
        doubt = "the object may have been changed since it was made"
    if doubt is None and not linked.surely_lacks(cls if isinstance(kinds[0], Super) else owners[0].cls, name):
        doubt = "other code may add to the class"
    home = linked.home(cls)
    known = [one for base in linked.ancestry(cls).classes for one in linked.member_names(base)]
    return Evidence(
        rule=RULE,
        site=linked.site(scope, node),
        failure=lineage_of("AttributeError"),
        detail=f"{'super' if isinstance(kinds[0], Super) else owners[0].cls.name!r} object has no attribute {name!r}",
        message=f"{user.package} uses {home.name}.{cls.name}.{name}, which {home.package} does not have",
        provider=home.package,
        module=home.name,
        symbol=f"{cls.name}.{name}",
        doubt=objects.uses.doubt_at(scope, node, doubt),
        hints=(
            f"{cls.name} is defined at {linked.place_of(cls)}",
            *(f"did you mean {near}?" for near in get_close_matches(name, known, 1, 0.8)),
        ),
    )


def _absence(objects: Objects, user: Module, kind: Kind, name: str) -> Absence | None:
    if isinstance(kind, Super):
        return objects.suppliers.absence(user, kind.receiver, name, 1)
    if isinstance(kind, Plain):
        return None if kind.type is object or hasattr(kind.type, name) else Absence()
    return objects.suppliers.absence(user, kind, name) if isinstance(kind, Object) else None
