"""`broken-entry-point`: a script or plugin whose module or object does not exist."""

from __future__ import annotations

import re
from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.engines.plugins import plugged_in
from depcheck.environment.distribution import Distribution, EntryPoint
from depcheck.grading.installs import of_entry_point
from depcheck.graph.roots import SCRIPT_GROUPS
from depcheck.model import Finding
from depcheck.settings.engines import load_engines

RULE = "broken-entry-point"

_DOTTED = re.compile(r"[^\W\d]\w*(\.\w+)*")


def check(context: Context) -> Iterator[Finding]:
    environment = context.environment
    groups = [
        group for engine in load_engines() if context.in_use(engine.distribution) for group in engine.plugin_groups
    ]
    plugins = {entry_point for _, entry_point in plugged_in(environment, groups)}
    for distribution in environment.installed.values():
        if context.in_use(distribution.name) and not distribution.unreadable:
            for entry_point in distribution.entry_points:
                if _DOTTED.fullmatch(entry_point.module):
                    yield from _check_one(context, distribution, entry_point, entry_point in plugins)


def _check_one(context: Context, owner: Distribution, entry_point: EntryPoint, is_plugin: bool) -> Iterator[Finding]:
    view, module, attribute = context.view, entry_point.module, entry_point.attribute
    is_run = is_plugin or entry_point.group in SCRIPT_GROUPS
    answer, symbol = view.module_status(module) if view.module(module) else view.qualified(module), None
    if answer.status == "missing":
        problem, raises = f"there is no module {module}", f"ModuleNotFoundError: No module named '{module}'"
    elif attribute and answer.status == "present" and (is_run or module in context.program.reached):
        if not view.is_missing(name := f"{module}.{attribute}"):
            return
        answer, symbol = view.qualified(name), attribute
        problem = f"{module} has no {attribute}"
        raises = f"ImportError: cannot import name '{attribute}' from '{module}'"
    if answer.status != "missing":
        return
    kind = "script" if entry_point.group in SCRIPT_GROUPS else f"{entry_point.group} entry point"
    found = view.module(module)
    severity, reason = of_entry_point(context.program, owner, entry_point, answer, is_run)
    yield Finding(
        rule=RULE,
        severity=severity,
        message=f"the {kind} {entry_point.name} of {owner.package} cannot be loaded: {problem}",
        when="startup" if is_run else "first-use",
        importer=owner.package,
        provider=found.package if found else owner.package,
        module=module,
        symbol=symbol,
        raises=raises,
        reason=reason,
    )
