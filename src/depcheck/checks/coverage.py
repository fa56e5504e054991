"""How much a scan looked at, and how much of that it could decide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from depcheck.checks.context import Context
from depcheck.graph.view import View
from depcheck.model import Coverage
from depcheck.modules.module import Module


class Edges(NamedTuple):
    """How many names a module imports from other distributions."""

    known_in_compiled: int = 0
    unknown_in_compiled: int = 0
    known_in_source: int = 0
    unknown_in_source: int = 0


def edges_of(view: View, module: Module) -> Edges:
    counts = [0, 0, 0, 0]
    for statement in view.imports(module):
        step = statement.step
        provider = view.module(step.module) if step.names else None
        if provider and provider.dist_name != module.dist_name and not provider.is_stdlib:
            for name in step.names:
                if name != "*":
                    is_unknown = view.lookup(step.module, name).status == "unknown"
                    counts[2 * (not provider.is_stubbed) + is_unknown] += 1
    return Edges(*counts)


def coverage(context: Context, edges: Sequence[Edges]) -> Coverage:
    total = Edges(*map(sum, zip(*edges, strict=True)))
    installed = context.environment.installed.values()
    reached = sum(not module.is_stdlib for module in context.program.reached.values())
    return Coverage(
        distributions=len(installed),
        source_files=max(sum(path.endswith(".py") for owner in installed for path in owner.files), reached),
        modules_reached=reached,
        names_checked=sum(total),
        names_unknown=total.unknown_in_source + total.unknown_in_compiled,
        names_checked_in_source=total.unknown_in_source + total.known_in_source,
        names_unknown_in_source=total.unknown_in_source,
    )
