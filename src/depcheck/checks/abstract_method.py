"""`abstract-method`: a class that is put to use, and lacks a method that another distribution's base demands."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import Exposure, lineage_of
from depcheck.objects.scopes import Class, Function

RULE = "abstract-method"
_CONDITIONAL = "is instantiated only under a condition"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for cls in objects.crossing.subclasses(module):
        lacking = objects.hierarchy.unimplemented(cls)
        theirs = [one for one in lacking if objects.crossing.is_foreign(module, linked.home(one))]
        if (
            theirs
            and theirs == lacking
            and not _is_meant_to_be_abstract(objects, cls)
            and _is_plain(objects, cls, theirs)
        ):
            yield from _evidence(objects, cls, theirs)


def _is_meant_to_be_abstract(objects: Objects, cls: Class) -> bool:
    marks = (name for method in objects.linked.methods(cls) for name in objects.decorators.names(method))
    return any(name.startswith("abstract") for name in marks)


def _is_plain(objects: Objects, cls: Class, lacking: list[Function]) -> bool:
    """Whether nothing but its body gives it methods, and calling it makes an object of that very class."""
    linked, hierarchy = objects.linked, objects.hierarchy
    if hierarchy.instance_basis(cls) is None or hierarchy.is_rebuilt(cls):
        return False
    names = ("__abstractmethods__", *(method.name for method in lacking))
    return not any(linked.is_patched(cls, name) for name in names)


def _evidence(objects: Objects, cls: Class, lacking: list[Function]) -> Iterator[Evidence]:
    linked, user = objects.linked, objects.linked.home(cls)
    made = objects.uses.instantiation(cls, "TypeError")
    offer = None if made else objects.uses.offer(cls)
    if not (made or offer):
        return
    provider, names = linked.home(lacking[0]), sorted(method.name for method in lacking)
    is_sure = made is not None and made.exposure is Exposure.OPEN and not objects.hierarchy.instance_basis(cls)
    may_be_filled = linked.is_handed_out(cls) or objects.spelling.mentions(user, "locals")
    is_sure = is_sure and not may_be_filled
    at_once = is_sure and made and made.scope.module is user and made.scope.function is None
    yield Evidence(
        rule=RULE,
        site=linked.site_of(cls, is_later=not at_once),
        failure=lineage_of("TypeError"),
        detail=f"Can't instantiate abstract class {cls.name} with abstract methods {', '.join(names)}",
        message=f"{cls.name} of {user.package} lacks {', '.join(names)}, which {provider.package} makes abstract",
        provider=provider.package,
        module=provider.name,
        symbol=f"{cls.name}.{names[0]}",
        doubt=None if is_sure else f"it {offer or ('may get them at run time' if may_be_filled else _CONDITIONAL)}",
        hints=(
            *([f"it is instantiated at {made.place}"] if made else []),
            *(f"{method.name} is declared at {linked.place_of(method)}" for method in lacking[:3]),
        ),
    )
