"""`unmet-requirement`: what a distribution declares, against what is installed."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.grading.installs import of_oddity
from depcheck.model import Finding
from depcheck.modules.requirements import installed_package, violations

RULE = "unmet-requirement"


def check(context: Context) -> Iterator[Finding]:
    environment = context.environment
    for distribution in environment.installed.values():
        for provider, declared in violations(environment, distribution).items():
            installed = installed_package(environment, provider)
            state = f"{installed} is installed" if installed.version else "it is not installed"
            in_use = context.in_use(distribution.name)
            yield Finding(
                rule=RULE,
                severity=of_oddity(in_use),
                message=f"{distribution.package}{declared.removeprefix(distribution.name)}, but {state}",
                importer=distribution.package,
                provider=installed,
                declared=declared,
                reason="a violated range is not proof of a failure" if in_use else "the chosen roots do not use it",
            )
