"""`class-definition`: a `class` statement that fails because of what another distribution's base is."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.hierarchy import Field
from depcheck.objects.kinds import NONE
from depcheck.objects.linked import lineage_of
from depcheck.objects.scopes import Class, Function
from depcheck.objects.syntax import body_of, is_constant, is_own_object, last_name

RULE = "class-definition"
_DATACLASS = "dataclasses.dataclass"


class _Problem(NamedTuple):
    base: Class | Function  # the other distribution's
    detail: str
    because: str
    exception: str = "TypeError"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for cls in objects.crossing.subclasses(module):
        finders = (_metaclass_conflict, _base_order, _refusal, _field_order, _frozen)
        if problem := next(filter(None, (find(objects, cls) for find in finders)), None):
            provider = linked.home(problem.base)
            yield Evidence(
                rule=RULE,
                site=linked.site_of(cls),
                failure=lineage_of(problem.exception),
                detail=problem.detail,
                message=f"{module.package} cannot define {cls.name}: in {provider.package}, {problem.because}",
                provider=provider.package,
                module=provider.name,
                symbol=cls.name,
                hints=(f"{problem.base.name} is defined at {linked.place_of(problem.base)}",),
            )
    for cls in linked.classes(module) if linked.is_root(module) else ():
        yield from _base_is_no_class(objects, cls)


def _foreign_bases(objects: Objects, cls: Class) -> Iterator[tuple[Class, Class]]:
    """Each direct base that leads to another distribution's class, with that class."""
    user = objects.linked.home(cls)
    for base in filter(None, (one.cls for one in objects.hierarchy.bases(cls))):
        if provider := objects.crossing.provider(user, base):
            yield base, provider


def _metaclass_conflict(objects: Objects, cls: Class) -> _Problem | None:
    hierarchy, linked = objects.hierarchy, objects.linked
    if len(hierarchy.bases(cls)) < 2 and not hierarchy.own_metaclass(cls):
        return None
    found = hierarchy.metaclasses(cls) or ()
    lineages = [hierarchy.lineage(one) or [] for one in found]
    if len(found) < 2 or not all(lineages) or not hierarchy.is_known(cls):
        return None
    # `typing` swaps its bases and metaclasses as the statement runs.
    if any(linked.home(one).name.startswith("typing") for one in found):
        return None
    if any(set(found) <= set(lineage) for lineage in lineages):
        return None
    parents = filter(None, (one.cls for one in hierarchy.bases(cls)))
    holders = (one for base in parents for one in linked.ancestry(base).classes if hierarchy.metaclasses(one))
    if any(map(hierarchy.is_decorated, holders)):
        return None
    for base, provider in _foreign_bases(objects, cls):
        if theirs := hierarchy.metaclasses(base):
            other = next((one for one in found if one not in (hierarchy.lineage(theirs[0]) or ())), found[0])
            because = f"{provider.name} has the metaclass {theirs[0].name}, which conflicts with {other.name}"
            return _Problem(provider, "metaclass conflict", because)
    return None


def _base_order(objects: Objects, cls: Class) -> _Problem | None:
    hierarchy, user = objects.hierarchy, objects.linked.home(cls)
    bases = [one.cls for one in hierarchy.bases(cls) if one.cls and not objects.linked.home(one.cls).is_stdlib]
    for first, later in combinations(bases, 2):
        provider = objects.crossing.provider(user, later)
        is_plain = not (hierarchy.is_decorated(first) or hierarchy.is_decorated(later))
        if provider and is_plain and hierarchy.derives(later, first) and not hierarchy.is_rebuilt(cls):
            if first is later:
                return _Problem(provider, f"duplicate base class {first.name}", f"two of its bases are {first.name}")
            because = f"{later.name} derives from {first.name}, which stands before it"
            return _Problem(provider, "Cannot create a consistent method resolution order (MRO)", because)
    return None


def _refusal(objects: Objects, cls: Class) -> _Problem | None:
    linked = objects.linked
    hook = objects.members.function(cls, "__init_subclass__", 1)
    node = linked.node(hook) if hook and objects.crossing.is_foreign(linked.home(cls), linked.home(hook)) else None
    if hook is None or hook.owner is None or node is None or objects.hierarchy.is_rebuilt(cls):
        return None
    statements = [one for one in body_of(node) if not isinstance(one, ast.Expr)]
    if statements and isinstance(first := statements[0], ast.Raise):
        because = f"{hook.owner.name} refuses subclasses"
        return _Problem(hook.owner, because, because, last_name(first.exc) or "TypeError")
    signature = objects.calls.written(hook) if objects.decorators.keep_the_parameters(hook) else None
    if signature and (signature.bound().required or not signature.takes_any):
        shape = objects.hierarchy.keywords_shape(cls)
        if found := linked.own_mismatch(signature.bound(), shape):
            return _Problem(hook.owner, found.raises, f"{signature.name}() gets {found.problem}")
    return None


def _field_order(objects: Objects, cls: Class) -> _Problem | None:
    hierarchy, linked = objects.hierarchy, objects.linked
    mark = hierarchy.record_mark(cls)
    if not mark or mark[0] != _DATACLASS or is_constant(mark[1].get("init"), False) or not hierarchy.is_known(cls):
        return None
    if hierarchy.is_rebuilt(cls, by_hook=False) or any(
        map(linked.has_conditional_fields, linked.ancestry(cls).classes)
    ):
        return None
    fields = [] if hierarchy.has_hidden_options(cls) else hierarchy.fields(cls)
    if hook := _dataclass_hook(objects, cls):
        fields = _after_first_pass(cls, fields, hook[1])
    positional = [field for field in fields if field.is_parameter and not field.by_keyword]
    for first, later in combinations(positional, 2):
        is_theirs = objects.crossing.is_foreign(linked.home(cls), linked.home(first.owner))
        if is_theirs and first.is_plain and first.has_default and not later.has_default and later.owner is cls:
            detail = f"non-default argument {later.name!r} follows default argument"
            because = f"{first.owner.name}.{first.name} has a default, and {later.name} follows it with none"
            return _Problem(first.owner, detail, because)
    return None


def _dataclass_hook(objects: Objects, cls: Class) -> tuple[Function, bool] | None:
    """A base's `__init_subclass__` that makes every subclass a dataclass, and whether by keyword only."""
    hook = objects.members.function(cls, "__init_subclass__", 1)
    scope = objects.linked.scope_of(hook) if hook else None
    for call in scope.flow.calls if scope else ():
        is_maker = scope and call.args and objects.inference.spelling(scope, call.func) == _DATACLASS
        if hook and scope and is_maker and is_own_object(scope.flow, call.args[0]) and call not in scope.flow.tests:
            return hook, any(one.arg == "kw_only" for one in call.keywords)
    return None


def _after_first_pass(cls: Class, fields: list[Field], by_keyword: bool) -> list[Field]:
    """`dataclass` replaces each `field(…)` with its plain default, so that a second pass sees none of its options."""
    return [
        field._replace(is_parameter=True, has_default=field.has_default and not field.has_factory)
        if field.owner is cls
        else field._replace(by_keyword=field.by_keyword or (by_keyword and field.owner is not fields[0].owner))
        for field in fields
    ]


def _frozen(objects: Objects, cls: Class) -> _Problem | None:
    hierarchy = objects.hierarchy
    mark = hierarchy.record_mark(cls)
    bases = hierarchy.bases(cls)
    if not mark or mark[0] != _DATACLASS or len(bases) != 1 or hierarchy.has_hidden_options(cls):
        return None
    for base, provider in _foreign_bases(objects, cls):
        theirs = hierarchy.record_mark(base) if base is provider and hierarchy.fields(base) else None
        options = [one[1].get("frozen", ast.Constant(False)) for one in (mark, theirs) if one and one[0] == _DATACLASS]
        if {getattr(option, "value", None) for option in options} == {True, False}:
            state = "frozen" if is_constant(options[1], True) else "not frozen"
            detail = "cannot mix frozen and non-frozen dataclasses"
            return _Problem(provider, detail, f"{provider.name} is a dataclass that is {state}")
    return None


def _base_is_no_class(objects: Objects, cls: Class) -> Iterator[Evidence]:
    """`Base = None` stands in for a name that is gone, or the name has become a function."""
    linked, inference = objects.linked, objects.inference
    header, user = linked.header(cls), linked.home(cls)
    for node in header.bases:
        spelling = inference.spelling(header.scope, node)
        if not spelling or not objects.crossing.names_foreign(user, spelling):
            continue
        owner, _, name = spelling.rpartition(".")
        provider, kinds = linked.module(owner), inference.of(header.scope, node)
        is_gone = kinds == (NONE,) and objects.names.has(owner, name).status == "missing"
        function = kinds[0] if len(kinds) == 1 and isinstance(kinds[0], Function) else None
        is_function = function and not (
            linked.header(function).decorators or objects.spelling.mentions(linked.home(function), "__mro_entries__")
        )
        if provider and (is_gone or is_function) and not objects.hierarchy.own_metaclass(cls):
            because = f"there is no {spelling}, and None stands in for it" if is_gone else f"{spelling} is a function"
            yield Evidence(
                rule=RULE,
                site=linked.site_of(cls),
                failure=lineage_of("TypeError"),
                detail="a base is not a class",
                message=f"{user.package} cannot define {cls.name}: in {provider.package}, {because}",
                provider=provider.package,
                module=owner,
                symbol=cls.name,
            )
