"""Modules, and the names in them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from depcheck.diagnosis.code import first_name, module_of
from depcheck.diagnosis.stack import Site
from depcheck.diagnosis.suspicion import Scene, Suspicion, mentions, who
from depcheck.logs.model import is_standard_path
from depcheck.model import STDLIB, Package
from depcheck.modules import stdlib

_NEWEST_PYTHON = (3, 99)


def missing_name(scene: Scene) -> Iterator[Suspicion]:
    symptom, stack = scene.symptom, scene.stack
    module, symbol, path = symptom["module"], symptom["symbol"], symptom["path"]
    placed = stack.place(path) if path else None
    if symptom["partial"] or (path and not placed and not is_standard_path(path)):
        return  # a circular import, or a file of the user's that hides a package
    site = scene.writer_of(symbol) or scene.file_that_spells(symbol) or _importing(scene)
    if not module and site and (written := re.match(r"from (\w[\w.]*) import", site.frame.text)):
        module = written[1]  # Python 3.6 leaves it out
    if not module:
        return
    importer = site.name if site else None
    provider = placed[1] if placed else stack.provider(module, importer)
    if placed and placed[0].endswith(".py"):
        module = module_of(placed[0])  # and not an alias of it
    if provider is None and site and site.package:
        provider = _origin_of_attribute(scene, site, symbol) or _named_as(module)
    if provider is None and not scene.sites and scene.raised.exception == "ImportError":
        provider = _named_as(module)
    if provider:
        is_hidden = not placed and scene.raised.exception != "ImportError" and site is not None and not importer
        yield from _lack(scene, site, provider, module, symbol, is_written=site is not None and not is_hidden)


def missing_module(scene: Scene) -> Iterator[Suspicion]:
    module = scene.symptom["module"]
    top = module.partition(".")[0]
    # A library that imports what it is told to, as a server does with an application, is not the importer.
    site = scene.writer_of(module.rpartition(".")[2]) or scene.writer_of(top)
    provider = scene.stack.provider(module, site.name if site else None)
    if provider is None and site and site.package and re.match(r"(from|import) ", site.frame.text):
        if module == top:
            yield Suspicion(
                provider=_named_as(top),
                importer=site.package,
                site=site,
                module=module,
                explanation=f"{site.package} imports {top}, which is not installed",
                advice=f"Install the distribution that provides {top}. Its name may differ from the module's.",
            )
            return
        provider = _named_as(top)
    if provider:
        yield from _lack(scene, site, provider, module, None, is_written=site is not None)


def refusal(scene: Scene) -> Iterator[Suspicion]:
    """A module that says, in its own words, that a name or the whole of it has gone."""
    last = scene.last
    site = scene.caller_of(last.name) if last else None
    if last is None or site is None or last.package is None or last.file is None or len(scene.sites) < 2:
        return
    module = module_of(last.file)
    if scene.raised.exception == "AttributeError" and last.frame.function.strip("_") == "getattr":
        used = re.findall(r"\.(\w+)", site.frame.text)
        if symbol := next((name for name in used if mentions(scene.raised.message, name)), None):
            yield from _lack(scene, site, last.package, module, symbol, is_written=True)
    elif last.frame.function in ("<module>", "") and site is scene.sites[-2] and last.frame.text.startswith("raise"):
        yield Suspicion(
            provider=last.package,
            importer=site.package,
            site=site,
            module=module,
            explanation=f"{who(site)} imports {module}, which {last.package} refuses to load",
        )


def syntax(scene: Scene) -> Iterator[Suspicion]:
    # The parser's own frame is the only one that names no function.
    if (site := scene.last) and site.package and not site.frame.function and site.frame == scene.raised.frames[-1]:
        python = Package(STDLIB, scene.stack.environment.python.full_version)
        yield Suspicion(
            provider=python,
            importer=site.package,
            site=site,
            explanation=f"{site.package} is written in a syntax that {python} does not read",
            advice=f"Take a release of {site.name} for this Python, or another Python. An edited file fails so too.",
        )


def _lack(
    scene: Scene, site: Site | None, provider: Package, module: str, symbol: str | None, *, is_written: bool
) -> Iterator[Suspicion]:
    """A published package has worked with some release of the provider. The user's code may hold a typing error."""
    dotted = f"{module}.{symbol}" if symbol else module
    importer = site.package if site else None
    is_published = importer is not None and is_written and importer.name != provider.name
    is_absent = symbol is None and "." not in module
    if provider.name == STDLIB and not (is_published or _other_python_has(module, symbol, scene)):
        return
    state = "is not installed" if is_absent and provider.version is None and provider.name != STDLIB else ""
    if state and not scene.stack.is_complete:
        state = "is absent, or is a release without it"
    yield Suspicion(
        provider=provider,
        importer=importer,
        site=site,
        module=module,
        symbol=symbol,
        explanation=f"{who(site)} needs {dotted}, "
        + (f"and {provider} {state}" if state else f"which {provider} lacks"),
        probe=None if provider.name == STDLIB else lambda code: scene.has_name(code, dotted),
        quality=f"has {dotted}",
        needs_proof=provider.name != STDLIB and not is_published and not is_absent,
        advice=f"Take a Python that has {dotted}, or code that does not need it." if provider.name == STDLIB else "",
    )


def _other_python_has(module: str, symbol: str | None, scene: Scene) -> bool:
    version = scene.stack.environment.python.version
    if symbol:
        return stdlib.lacks(module, symbol, version)
    span = stdlib.lifetime(module)
    return span is not None and not span[0] <= version <= min(span[1], _NEWEST_PYTHON)


def _importing(scene: Scene) -> Site | None:
    """The frame of an import that spans several lines, or whose text the log lacks."""
    last = scene.last
    return last if last and (not last.frame.text or last.frame.text.startswith("from ")) else None


def _origin_of_attribute(scene: Scene, site: Site, symbol: str) -> Package | None:
    """A compiled module may call itself anything, so follow the name that the line has for it."""
    code, statement = scene.stack.code_at(site), scene.statement(site)
    if code is None or statement is None or site.file is None:
        return None
    roots = [
        first_name(node) for node in ast.walk(statement) if isinstance(node, ast.Attribute) and node.attr == symbol
    ]
    origins = (origin for root in roots for origin in code.origins(site.file, root))
    return next(filter(None, (scene.stack.provider(origin.module, site.name) for origin in origins)), None)


def _named_as(module: str) -> Package:
    return Package(canonicalize_name(module.partition(".")[0].strip("_")))
