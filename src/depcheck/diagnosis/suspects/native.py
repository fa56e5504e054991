"""Libraries, symbols, operators and drivers."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from depcheck.diagnosis.stack import Site
from depcheck.diagnosis.suspicion import Scene, Suspicion
from depcheck.model import STDLIB, Package
from depcheck.settings.symptoms import symptom_rules


def missing(scene: Scene) -> Iterator[Suspicion]:
    symbol, is_library = scene.symptom["symbol"], scene.symptom.kind == "native-library"
    importer, site = _owner_of_binary(scene)
    provider = _provider(scene, symbol, importer)
    holder = f"a binary of {importer}" if importer else "a binary"
    if is_library:
        explanation = f"{holder} needs {symbol}, which the loader does not find"
        advice = f"Install {provider.name if provider else 'the package that holds it'}, or put its folder on "
        advice += "LD_LIBRARY_PATH, or take a build that was made for the libraries that you have."
    else:
        explanation = f"{holder} was built against another {provider.name if provider else 'library'} than it loads"
        advice = "Take builds that were made for each other, or build the binary again."
    if importer or provider or not scene.symptom["path"]:
        yield Suspicion(
            provider=provider or (Package(symbol) if is_library else None),
            importer=importer,
            site=site,
            symbol=symbol,
            explanation=explanation,
            advice=advice,
        )


def as_the_rule_says(scene: Scene) -> Iterator[Suspicion]:
    rule = scene.symptom.rule
    importer, site = _owner_of_binary(scene, other_than=rule.provider)
    yield Suspicion(
        provider=scene.stack.package(rule.provider) if rule.provider else importer,
        importer=importer if rule.provider else None,
        site=site,
        symbol=scene.symptom["symbol"] or None,
        explanation=rule.says,
        advice=rule.advice,
    )


def operator(scene: Scene) -> Iterator[Suspicion]:
    """An operator is absent when the binary that registers it did not load, or when its owner has dropped it."""
    namespace, symbol, host = scene.symptom["module"], scene.symptom["symbol"], scene.symptom.rule.provider or ""
    site = scene.caller_of(host)
    if site is None or site.package is None:
        return
    owner = scene.stack.owner(namespace, site.name) or scene.stack.expected_owner(namespace, site.name)
    is_foreign = owner is not None and owner.name != site.name
    provider = owner if is_foreign else scene.stack.package(host)
    yield Suspicion(
        provider=provider,
        importer=site.package,
        site=site,
        symbol=f"{namespace}::{symbol}",
        explanation=f"{site.package} needs the operator {namespace}::{symbol}, "
        + (f"which {provider} does not register" if is_foreign else f"and its binary does not load with {provider}"),
        advice=f"Take the releases of {site.name} and {provider and provider.name} that were made for each other.",
    )


def _owner_of_binary(scene: Scene, other_than: str | None = None) -> tuple[Package | None, Site | None]:
    """The owner of the file that the message names, or else of the innermost module that was being loaded."""
    sites = [site for site in scene.whole_chain if site.package and site.name != other_than]
    loading = [site for site in sites if site.frame.function in ("<module>", "") and scene.symptom.kind != "gpu"]
    site = next(reversed(loading or sites), None)
    placed = scene.stack.place(posixpath.normpath(scene.symptom["path"])) if scene.symptom["path"] else None
    return placed[1] if placed else site.package if site else None, site


def _provider(scene: Scene, symbol: str, importer: Package | None) -> Package | None:
    name = next((name for start, name in symptom_rules().native_providers.items() if re.match(start, symbol)), None)
    if name is None or name == STDLIB:
        return Package(STDLIB, scene.stack.environment.python.full_version) if name else None
    major = re.search(r"\.so\.(\d+)", symbol)
    stem = name.removesuffix("-cu{}")
    if stem != name and major:
        # From CUDA 13 on, the wheels have no suffix.
        return scene.stack.package(name.format(major[1]) if int(major[1]) < 13 else stem)
    known = [*scene.stack.declared(importer.name if importer else None), *scene.stack.environment.installed]
    return scene.stack.package(next((one for one in known if re.fullmatch(rf"{stem}(-cu\d+)?", one)), stem))
