"""Members of objects, and classes that no longer fit their bases."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import partial

from depcheck.diagnosis.code import Code, Function, last_name
from depcheck.diagnosis.stack import Site
from depcheck.diagnosis.suspicion import Scene, Suspicion, mentions, who
from depcheck.model import STDLIB

_BUILT_IN = frozenset((*dir(builtins), "NoneType", "function", "method", "generator", "coroutine", "Namespace"))


def missing_member(scene: Scene) -> Iterator[Suspicion]:
    """Whoever passes a wrong object gets this message too, so only another release that has the member is proof."""
    owner, member = scene.symptom["owner"], scene.symptom["symbol"]
    if owner in _BUILT_IN or not scene.sites:
        return
    site = scene.writer_of(member) or _outside_hooks(scene, member)
    for name in scene.stack.neighbours(site, scene.sites):
        code = scene.stack.code(name, site.name)
        if code is None or not (found := code.classes(owner)):
            continue
        if name == site.name:
            yield from _inherited(scene, site, code, found[0][0], owner, member)
        elif site.package and any(scene.stack.builds_on(name, file, site.package.name) for file, _ in found):
            yield _newly_wanted(scene, site, code, owner, member)
        else:
            yield from _removed(scene, site, code, [owner], owner, member)


def definition(scene: Scene) -> Iterator[Suspicion]:
    """A library's class statement has no input, so if it fails, a base from elsewhere has changed."""
    site, owner, member = scene.last, scene.symptom["owner"], scene.symptom["symbol"]
    if owner:
        for name in scene.stack.neighbours(site, scene.sites) if site and site.package else ():
            code = scene.stack.code(name)
            if code and (found := code.classes(owner)):
                if not _is_abstract(code.lineage([owner]), member):  # or else it was never meant to be created
                    yield from _changed_base(scene, None, code, found[0][0], owner, member)
                return
    elif site := next((one for one in reversed(scene.sites) if re.match("class |@", one.frame.text)), None):
        code, statement = scene.stack.code_at(site), scene.statement(site)
        if code and site.file and isinstance(statement, ast.ClassDef):
            yield from _changed_base(scene, site, code, site.file, statement.name, None)


def registration(scene: Scene) -> Iterator[Suspicion]:
    """While it loads, one library registers a name that another already has."""
    last, name = scene.last, scene.symptom["symbol"]
    site = scene.caller_of(last.name) if last else None
    if last and last.package and site and site.package and site.frame.function in ("<module>", ""):
        yield Suspicion(
            provider=last.package,
            importer=site.package,
            site=site,
            symbol=name or None,
            explanation=f"{site.package} registers {name or 'a name'}, which {last.package} already has",
            probe=partial(_never_quotes, name) if name else None,
            quality=f"does not have {name}",
        )


def _removed(
    scene: Scene, site: Site, code: Code, classes: Sequence[str], owner: str, member: str
) -> Iterator[Suspicion]:
    lineage = code.lineage(classes)
    if _assigns(lineage, member):
        return  # it is there once some method has run, as a model's results are after `fit`
    names = [node.name for node in lineage]
    provider = scene.stack.package(code.package.name)
    yield Suspicion(
        provider=provider,
        importer=site.package,
        site=site,
        symbol=f"{owner}.{member}",
        explanation=f"{who(site)} uses {owner}.{member}, which {provider} lacks",
        probe=lambda other: _defines(found := other.lineage(names), member) or _assigns(found, member),
        quality=f"has {owner}.{member}",
        needs_proof=True,
    )


def _inherited(scene: Scene, site: Site, code: Code, file: str, owner: str, member: str) -> Iterator[Suspicion]:
    """The class is the importer's own, so the member may have come from a base of another's."""
    lineage = code.lineage([owner])
    bases = [last_name(base) for node in lineage for base in node.bases]
    for origin in () if _assigns(lineage, member) else code.origins(file, owner):
        provider = scene.stack.provider(origin.module, site.name)
        if provider and provider.name != site.name and (other := scene.stack.code(provider.name, site.name)):
            yield from _removed(scene, site, other, [*bases, origin.name or owner], owner, member)


def _newly_wanted(scene: Scene, site: Site, plugin: Code, owner: str, member: str) -> Suspicion:
    """The class stands in for one of the library that now asks more of it."""
    file = site.file or ""
    return Suspicion(
        provider=site.package,
        importer=scene.stack.package(plugin.package.name),
        site=site,
        symbol=f"{owner}.{member}",
        explanation=f"{site.package} uses {member}, which the {owner} of {plugin.package.name} lacks",
        probe=lambda code: not mentions(text.decode(errors="replace"), member) if (text := code.source(file)) else None,
        quality=f"does not use {member} there",
        needs_proof=True,
    )


def _changed_base(
    scene: Scene, site: Site | None, code: Code, file: str, owner: str, member: str | None
) -> Iterator[Suspicion]:
    importer = scene.stack.package(code.package.name)
    bases = [last_name(base) for node in code.lineage([owner]) for base in node.bases]
    for origin in code.origins(file, owner):
        provider = scene.stack.provider(origin.module, importer.name)
        if provider and provider.name not in (STDLIB, importer.name):
            problem = f"lacks {member}, which its base in {provider} demands" if member else None
            yield Suspicion(
                provider=provider,
                importer=importer,
                site=site or scene.last,
                symbol=f"{owner}.{member}" if member else owner,
                explanation=f"the class {owner} of {importer} {problem or f'does not fit its base in {provider}'}",
                probe=partial(_does_without, bases, member) if member else None,
                quality=f"does not demand {member}",
                advice="" if member else f"Upgrade {importer.name}, or go back to a {provider.name} of its own age.",
            )


def _outside_hooks(scene: Scene, member: str) -> Site:
    """`__getattr__` and `getattr` only pass the name on."""
    plain = [site for site in scene.sites if site.frame.function.strip("_") not in ("getattr", "getattribute")]
    spelt = scene.file_that_spells(member)
    last = (plain or scene.sites)[-1]
    if spelt and spelt in plain:
        return spelt
    return (scene.caller_of(last.name) if "getattr(" in last.frame.text else None) or last


def _defines(lineage: Sequence[ast.ClassDef], member: str) -> bool:
    return any(
        (isinstance(node, Function | ast.ClassDef) and node.name == member)
        or (isinstance(node, ast.Assign) and member in map(last_name, node.targets))
        or (isinstance(node, ast.AnnAssign) and last_name(node.target) == member)
        for one in lineage
        for node in one.body
    )


def _assigns(lineage: Sequence[ast.ClassDef], member: str) -> bool:
    return any(
        isinstance(node, ast.Attribute) and node.attr == member and isinstance(node.ctx, ast.Store)
        for one in lineage
        for node in ast.walk(one)
        if last_name(getattr(node, "value", None) or ast.Constant(None)) == "self"
    )


def _is_abstract(lineage: Sequence[ast.ClassDef], member: str) -> bool:
    return any(
        isinstance(node, Function) and node.name == member and last_name(decorator).startswith("abstract")
        for one in lineage
        for node in one.body
        for decorator in getattr(node, "decorator_list", ())
    )


def _does_without(bases: Sequence[str], member: str, code: Code) -> bool | None:
    lineage = code.lineage(bases)
    return not _is_abstract(lineage, member) if lineage else None


def _never_quotes(name: str, code: Code) -> bool | None:
    quoted = (f'"{name}"'.encode(), f"'{name}'".encode())
    return not any(one in source for source in map(code.source, code.files) for one in quoted) if code.files else None
