"""`known-issue`: the installed versions and the launch command, against recorded breakages."""

from __future__ import annotations

import json
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from depcheck.checks.context import Context
from depcheck.engines.launch import Launch
from depcheck.environment.model import Environment
from depcheck.grading.installs import of_known_issue
from depcheck.model import Finding
from depcheck.modules.requirements import installed_package, violation
from depcheck.settings.known_issues import Condition, KnownIssue, load_known_issues
from depcheck.settings.version_ranges import admits

RULE = "known-issue"

_ESTABLISHED = {"reproduced": "reproduced", "reported": "reported, not reproduced", "read": "read from source, not run"}


def check(context: Context) -> Iterator[Finding]:
    launches = (context.launch, *context.launch.others) if context.launch else (None,)
    for name, issue in load_known_issues(context.request.rules).items():
        if _versions_match(context.environment, issue) and any(_launch_matches(launch, issue) for launch in launches):
            yield _finding(context, name, issue)


def _finding(context: Context, name: str, issue: KnownIssue) -> Finding:
    environment = context.environment
    importer, provider = (installed_package(environment, side) for side in (issue.fails, issue.because_of))
    subject = str(importer) if importer == provider else f"{importer} with {provider}"
    route = context.program.route(issue.module) if issue.module else None
    applies = route is not None if issue.module else context.in_use(importer.name) or bool(issue.launch)
    established = f"{_ESTABLISHED[issue.established]}: {_one_line(issue.evidence)}"
    return Finding(
        rule=RULE,
        severity=of_known_issue(issue.level, applies),
        message=f"{subject}: {_one_line(issue.summary)}",
        when=issue.when or (route.when if route else None),
        importer=importer,
        provider=provider,
        module=issue.module,
        symbol=name,
        chain=route.chain if route else (),
        raises=_one_line(issue.symptom),
        declared=violation(environment, importer.name, provider.name),
        reason=None if applies else f"the roots do not reach {issue.module or importer.name}",
        hints=(_one_line(issue.cure), established),
    )


def _versions_match(environment: Environment, issue: KnownIssue) -> bool:
    return all(
        (version := installed_package(environment, name).version) and admits(SpecifierSet(specifier), version)
        for name, specifier in issue.versions.items()
    )


def _launch_matches(launch: Launch | None, issue: KnownIssue) -> bool:
    if launch is None:
        return not issue.launch and not issue.engine
    if issue.engine and canonicalize_name(issue.engine) != launch.engine:
        return False
    return all(_holds(condition, launch) for condition in issue.launch)


def _holds(condition: Condition, launch: Launch) -> bool:
    """What could not be worked out of the command satisfies nothing."""
    given, value = _subject(condition, launch)
    if condition.one_of:
        return value is not None and _spelling(value) in map(_spelling, condition.one_of)
    if given:
        if condition.none_of:
            return value is not None and _spelling(value) not in map(_spelling, condition.none_of)
        return condition.given
    return (bool(condition.none_of) or not condition.given) and _absence_is_certain(condition, launch)


def _subject(condition: Condition, launch: Launch) -> tuple[bool, object]:
    """Whether the command gives it, and its value."""
    if condition.variable:
        return condition.variable in launch.variables, launch.variables.get(condition.variable)
    if condition.flag is None:
        return any(condition.architecture in model.architectures for model in launch.models), None
    flag = condition.flag.replace("_", "-")
    if condition.key is None:
        return launch.has(flag), launch.value(flag)
    value = launch.json(flag, *condition.key.split("."))
    return value is not None, value


def _absence_is_certain(condition: Condition, launch: Launch) -> bool:
    if condition.flag is None:
        return bool(condition.variable or launch.models)
    flag = condition.flag.replace("_", "-")
    return launch.complete and not any(option.flag == flag and None in option.values for option in launch.options)


def _spelling(value: object) -> str:
    """One form for a word of the command line and a JSON or TOML value, so that 1, "1", true and "True" compare."""
    return (value if isinstance(value, str) else json.dumps(value)).casefold()


def _one_line(text: str) -> str:
    return " ".join(text.split())
