"""A package that checks a version itself, and says so in its own words."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from depcheck.diagnosis.suspects.names import refusal
from depcheck.diagnosis.suspicion import Scene, Suspicion, who
from depcheck.logs.stated import VERSION
from depcheck.model import STDLIB
from depcheck.settings.package_rules import package_rules
from depcheck.settings.version_ranges import admits

# Other exceptions quote the user's input, which may hold a version too.
_OF_A_GUARD = re.compile(
    r"(?:Import|ModuleNotFound|Runtime|System|Value|Assertion|Type|OS)Error$|^Exception$|Version[CME]"
)
_DEMANDS = re.compile(r"(?i)requir|compatib|match|support|upgrad|downgrad|at least|must|need|too old")
_ABOUT_VERSIONS = re.compile(r"(?i)versions?\b|upgrad|downgrad|incompatib|[<>=]=\s?\d|or (?:newer|later|higher)")
_SPELT_AS_REQUIREMENT = re.compile(r"([A-Za-z][\w-]+) ?[<>=]=|(?:version of |newer of '?)([\w-]+)|(\w+-[\w-]+) version")
_RANGE = r"(?:[<>=!~]=?=? ?\d[\w.*+]*\w,? ?)+"


def version_guard(scene: Scene) -> Iterator[Suspicion]:
    last, raised = scene.last, scene.raised
    text = raised.message + raised.more
    is_guard = _OF_A_GUARD.search(raised.exception) and _DEMANDS.search(text) and _ABOUT_VERSIONS.search(text)
    if (last and not last.package) or not is_guard:
        yield from refusal(scene)
        return
    raiser = last.name if last else None
    caller = scene.caller_of(raiser)
    listed = scene.stack.environment.installed
    known = {
        *scene.stack.declared(raiser),
        *listed,
        *package_rules().import_names.values(),
        STDLIB,
    }
    named = _named(text, known | {raiser or ""}, is_loose=not scene.stack.is_complete and last is not None)
    if others := [name for name in named if name != raiser]:
        provider, site = scene.stack.package(others[0]), last
        wanted = _wanted(scene, text, provider.name, raiser)
        yield Suspicion(
            provider=provider,
            importer=site.package if site else None,
            site=site,
            explanation=f"{who(site)} checks the version of {provider.name}, and refuses "
            + (provider.version or "the installed one"),
            probe=(lambda code: admits(wanted, code.package.version or "")) if wanted else None,
            quality=f"meets {wanted}",
        )
    elif named and last and caller and caller.package and caller.frame.function in ("<module>", ""):
        yield Suspicion(
            provider=last.package,
            importer=caller.package,
            site=caller,
            explanation=f"{last.package} refuses {caller.package}, which was made for another version of it",
            advice=f"Upgrade {caller.name}, or go back to a {raiser} of its own age.",
        )
    else:
        yield from refusal(scene)


def _named(text: str, known: set[str], *, is_loose: bool) -> list[str]:
    """The distributions that stand near a version number. Many have ordinary words for names, hence "near"."""
    words = [(found[0], found.start()) for found in re.finditer(r"(?<![\w./-])[A-Za-z](?:[\w-]*\w)?(?![\w/])", text)]
    numbers = [found.start() for found in re.finditer(VERSION, text)]
    # With no list of what is installed, a word that is spelt like a requirement is taken for one.
    spelt = _SPELT_AS_REQUIREMENT.findall(text.partition("\n")[0])
    loose = {word for groups in spelt for word in groups if word} if is_loose else set()
    names = []
    for word, start in words:
        name = package_rules().import_names.get(word, canonicalize_name(word))
        if (name in known or word in loose) and any(-40 < number - start < 60 for number in numbers):
            names.append(name)
    return sorted(dict.fromkeys(names), key=lambda name: name == STDLIB)


def _wanted(scene: Scene, text: str, provider: str, raiser: str | None) -> SpecifierSet | None:
    """The range that the message gives, or else the one that the package declares."""
    spelt = re.search("[-_]".join(map(re.escape, provider.split("-"))) + f" ?({_RANGE})", text, re.IGNORECASE)
    try:
        if spelt and not spelt[1].startswith("=="):  # "==" more often quotes what is installed
            return SpecifierSet(spelt[1].strip(", "))
    except InvalidSpecifier:
        return None
    declared = [one.specifier for one in scene.stack.requirements(raiser) if canonicalize_name(one.name) == provider]
    return next(filter(None, declared), None)
