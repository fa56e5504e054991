"""One container of a deployment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from depcheck.engines.containers import Container
from depcheck.engines.deployments.documents import Node
from depcheck.engines.shell.slips import Slip


@dataclass(frozen=True, kw_only=True)
class Workload:
    name: str  # the service, or "resource/container"
    container: Container
    node: Node
    words: tuple[Node, ...]  # the values that its command is made from
    variable_nodes: Mapping[str, Node]
    files: Mapping[str, Node] = field(default_factory=dict)  # those that the deployment itself holds, by their paths
    substituted: Mapping[str, str] = field(default_factory=dict)  # the variables that Compose put into it
    slips: tuple[Slip, ...] = ()

    def is_called(self, name: str) -> bool:
        return name in (self.name, *self.name.split("/"))


def unquoted(nodes: list[Node]) -> tuple[Slip, ...]:
    """Both Compose and Kubernetes refuse a number where a string belongs."""
    return tuple(Slip("unquoted", node.file, node.line, harm="fatal") for node in nodes if node.is_unquoted_number)
