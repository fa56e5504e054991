"""What distributions declare, against what is installed."""

from __future__ import annotations

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.model import STDLIB, Package
from depcheck.settings.version_ranges import admits


def violation(environment: Environment, importer: str, provider: str) -> str | None:
    """ "vllm requires xgrammar>=0.2.1,<1.0.0", when the importer declares a need that the provider does not meet."""
    distribution = environment.distribution(importer)
    if distribution is None:
        return None
    return violations(environment, distribution, only=canonicalize_name(provider)).get(canonicalize_name(provider))


def violations(environment: Environment, distribution: Distribution, only: str | None = None) -> dict[str, str]:
    """By provider. Of several lines that name one provider, only the first that is violated is given."""
    found: dict[str, str] = {}
    for requirement in environment.requirements[distribution.name]:
        provider = canonicalize_name(requirement.name)
        if only in (None, provider) and provider != distribution.name and not _is_met(environment, requirement):
            found.setdefault(provider, f"{distribution.name} requires {provider}{_written(requirement.specifier)}")
    if only in (None, STDLIB) and (pythons := _excluding_this_python(environment, distribution)):
        found[STDLIB] = f"{distribution.name} requires {STDLIB}{_written(pythons)}"
    return found


def _is_met(environment: Environment, requirement: Requirement) -> bool:
    installed = environment.distribution(requirement.name)
    return installed is not None and admits(requirement.specifier, installed.version) is not False


def _excluding_this_python(environment: Environment, distribution: Distribution) -> SpecifierSet | None:
    try:
        pythons = SpecifierSet(distribution.requires_python or "")
    except InvalidSpecifier:
        return None
    python = environment.python
    # With no micro version at hand, any release of that minor version may be the one that runs.
    micros = range(40) if python.micro is None else (python.micro,)
    admitted = any(admits(pythons, "{}.{}.{}".format(*python.version, micro)) for micro in micros)
    return None if admitted else pythons


def installed_package(environment: Environment, name: str) -> Package:
    """A distribution, or `python`, with the version that is installed, if any."""
    if name == STDLIB:
        return Package(STDLIB, environment.python.full_version)
    distribution = environment.distribution(name)
    return distribution.package if distribution else Package(canonicalize_name(name))


def _written(specifier: SpecifierSet) -> str:
    """Lower bounds first, as people write a range."""
    order = {">": 0, "~": 0, "=": 0, "!": 1, "<": 2}
    return ",".join(sorted(map(str, specifier), key=lambda clause: (order[clause[0]], clause)))
