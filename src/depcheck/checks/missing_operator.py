"""`missing-operator`: `torch.ops.PACKAGE.name`, where that package's code and libraries define no such operator."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import lineage_of
from depcheck.objects.syntax import is_probed
from depcheck.settings.object_rules import object_rules

RULE = "missing-operator"


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for rule in object_rules().operators if linked.is_root(module) else ():
        for scope in objects.spelling.scopes_with(module, objects.crossing.namespaces(module, rule.root)):
            for node in scope.flow.attributes:
                root, _, namespace = objects.inference.spelling(scope, node.value).rpartition(".")
                provider = linked.module(namespace) if root == rule.root and not node.attr.startswith("__") else None
                if not (provider and provider.owner and objects.crossing.is_foreign(module, provider)):
                    continue
                if is_probed(scope.flow, node, node.value) or objects.suppliers.is_asked_for(module, node.attr):
                    continue
                if not objects.operators.may_exist(module, provider, node.attr):
                    yield Evidence(
                        rule=RULE,
                        site=linked.site(scope, node),
                        failure=lineage_of("AttributeError"),
                        detail=f"'_OpNamespace' {namespace!r} object has no attribute {node.attr!r}",
                        message=f"{module.package} uses {root}.{namespace}.{node.attr}, "
                        f"which {provider.package} does not define",
                        provider=provider.package,
                        module=namespace,
                        symbol=node.attr,
                        doubt=objects.operators.doubt(module, provider, node.attr),
                    )
