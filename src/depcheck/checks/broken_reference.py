"""`broken-reference`: a string that names a class in another distribution, and leads nowhere."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import ModuleValue, lineage_of
from depcheck.objects.scopes import Scope
from depcheck.objects.syntax import last_name

RULE = "broken-reference"
_LOADERS = ("register", "import", "resolve", "load", "locate")
_SETTINGS = ("cls", "class", "backend")


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for text, line in objects.names.class_strings(module) if linked.is_root(module) else ():
        top, *path = text.split(".")
        if ":" in text or not objects.crossing.names_foreign(module, text):  # `module:Class` counts as an import
            continue
        if gap := objects.references.gap(module, ModuleValue(top), path):
            for scope in objects.spelling.scopes_at(module, [line]):
                for node in _loaded(scope, text):
                    yield Evidence(
                        rule=RULE,
                        site=linked.site(scope, node)._replace(deferred=True),
                        failure=lineage_of(gap.exception),
                        detail=gap.detail,
                        message=f"{module.package} names {text}, which {gap.provider.package} does not have",
                        provider=gap.provider.package,
                        module=gap.module,
                        symbol=gap.symbol,
                        doubt="it fails only when something loads the string",
                    )


def _loaded(scope: Scope, text: str) -> Iterator[ast.expr]:
    """Where it is returned, registered or made a setting. A key or a comparison may well name an old class."""
    flow = scope.flow
    is_getter = scope.function is not None and any(word in scope.function.name for word in (*_SETTINGS, *_LOADERS))
    values = [*(flow.returns if is_getter else ())]
    values += [store.definition.node for store in flow.stores if store.target.attr.endswith(_SETTINGS)]
    values += [value for name, value in flow.globals if name.id.lower().endswith(_SETTINGS)]
    for call in flow.calls:
        values += [one.value for one in call.keywords if one.arg and one.arg.endswith(_SETTINGS)]
        if any(word in last_name(call.func).lower() for word in _LOADERS):
            values += [*call.args[-1:], *(one.value for one in call.keywords)]
    return (node for node in values if isinstance(node, ast.Constant) and node.value == text)
