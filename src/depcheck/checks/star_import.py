"""`missing-name`, through `from module import *`: a name that `__all__` lists in vain, or that is not brought."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import lineage_of
from depcheck.objects.scopes import Scope, Star

RULE = "missing-name"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    stars = objects.crossing.stars(module)
    for star in stars:
        yield from _listed_in_vain(objects, module, star)
    # With several, nothing tells whose name it was.
    if len(stars) == 1 and objects.linked.is_root(module) and not objects.names.fails_to_load(stars[0].provider):
        for scope in objects.crossing.scopes(module):
            yield from _not_brought(objects, scope, stars[0].provider)


def _listed_in_vain(objects: Objects, user: Module, star: Star) -> Iterator[Evidence]:
    provider = star.provider
    for name in objects.names.listed_names(provider):
        answer = objects.names.has(provider.name, name)
        if answer.status == "missing" and not answer.only_with and not objects.names.fails_to_load(provider):
            yield Evidence(
                rule=RULE,
                site=star.site,
                failure=lineage_of("AttributeError"),
                detail=f"module {provider.name!r} has no attribute {name!r}",
                message=f"{user.package} imports all of {provider.name}, "
                f"where {provider.package} lists {name} in __all__ and does not have it",
                provider=provider.package,
                module=provider.name,
                symbol=name,
                doubt=None if answer.certain else answer.reason,
            )


def _not_brought(objects: Objects, scope: Scope, provider: Module) -> Iterator[Evidence]:
    linked, user = objects.linked, scope.module
    free = [
        node for node in scope.flow.names if node not in scope.flow.reaching and objects.names.is_unbound(user, node.id)
    ]
    bound = _bound_names(scope.flow.root) if free else set()
    for node in (node for node in free if node.id not in bound):
        yield Evidence(
            rule=RULE,
            site=linked.site(scope, node),
            failure=lineage_of("NameError"),
            detail=f"name {node.id!r} is not defined",
            message=f"{user.package} uses {node.id}, which `from {provider.name} import *` "
            f"does not bring with {provider.package}",
            provider=provider.package,
            module=provider.name,
            symbol=node.id,
            doubt="the name may never have come from there" if scope.function else None,
        )


def _bound_names(root: ast.AST) -> set[object]:
    """Anywhere within it: type parameters and the captures of `match` too."""
    stored = (node for node in ast.walk(root) if not isinstance(getattr(node, "ctx", None), ast.Load))
    return {getattr(node, field, None) for node in stored for field in ("id", "name", "asname", "rest")}
