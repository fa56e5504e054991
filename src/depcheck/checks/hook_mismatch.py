"""`hook-mismatch`: a plugin's hook asks for an argument that the host's specification does not have."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import lineage_of
from depcheck.objects.scopes import Function
from depcheck.settings.object_rules import Hooks, object_rules

RULE = "hook-mismatch"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    for hooks in object_rules().hooks:
        plugins = [one.module for one in module.owner.entry_points if one.group == hooks.group] if module.owner else []
        host = objects.linked.module(hooks.specifications) if plugins else None
        if host and objects.crossing.is_foreign(module, host):
            for function in objects.linked.functions(module):
                if function.name.startswith(hooks.prefix):
                    yield from _judge(objects, hooks, host, function, module.name in plugins)


def _judge(objects: Objects, hooks: Hooks, host: Module, hook: Function, is_entry: bool) -> Iterator[Evidence]:
    linked, user = objects.linked, objects.linked.home(hook)
    specification = next(iter(objects.names.exported(host.name, hook.name)), None)
    if not isinstance(specification, Function) or set(objects.decorators.names(hook)) - {"hookimpl", "staticmethod"}:
        return
    if hook.owner is None and hook not in objects.names.global_(user, hook.name):  # deleted, or defined again
        return
    options = (item.arg for one in linked.header(hook).decorators for item in getattr(one, "keywords", ()))
    if "specname" in options:
        return
    ours, theirs = objects.calls.written(hook), objects.calls.written(specification)
    if ours is None or theirs is None:
        return
    ours = ours.bound() if objects.parameters.own_object(hook) else ours
    # Only what has no default is asked of the host.
    for name in (one for one in ours.positional if one in ours.required and one not in theirs.positional):
        is_sure = is_entry and hook.owner is None
        yield Evidence(
            rule=RULE,
            site=linked.site_of(hook, is_later=True),
            failure=lineage_of(hooks.raises),
            detail=f"Argument(s) {{{name!r}}} are declared in the hookimpl but can not be found in the hookspec",
            message=f"{hook.name}() of {user.package} asks for {name}, which {host.package} does not pass to that hook",
            provider=host.package,
            module=host.name,
            symbol=f"{hook.name}({name})",
            doubt=None if is_sure else "it fails only when the plugin registers this hook",
            strikes_at_startup=is_sure,
            hints=(
                f"the specification is at {linked.place_of(specification)}",
                *([f"{host.dist_name} loads this plugin as it starts"] if is_sure else []),
            ),
        )
