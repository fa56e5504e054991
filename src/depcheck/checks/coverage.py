"""How much a scan looked at, and how much of that it could decide."""

from __future__ import annotations

from collections import Counter

from depcheck.checks.context import Context
from depcheck.model import Coverage


def coverage(context: Context) -> Coverage:
    linker = context.program.linker
    tally: Counter[tuple[bool, bool]] = Counter()
    for importer, step, _, _ in context.imports:
        provider = linker.finder.find(step.text) if step.names else None
        if provider and provider.home != importer.home and not provider.is_stdlib:
            for name in step.names:
                if name != "*":
                    tally[not provider.is_stubbed, linker.names.lookup(step.text, name).status == "unknown"] += 1
    installed = context.environment.installed.values()
    reached = sum(not module.is_stdlib for module in context.program.reached.values())
    return Coverage(
        distributions=len(installed),
        source_files=max(sum(path.endswith(".py") for owner in installed for path in owner.files), reached),
        modules_reached=reached,
        names_checked=tally.total(),
        names_unknown=tally[True, True] + tally[False, True],
        names_checked_in_source=tally[True, True] + tally[True, False],
        names_unknown_in_source=tally[True, True],
    )
