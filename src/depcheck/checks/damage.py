"""What the checks of damaged installs share: which recorded files matter, and which failed uses they explain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from depcheck.checks.context import Context
from depcheck.environment.distribution import Distribution
from depcheck.facts.digests import is_library
from depcheck.grading.installs import NEVER_RUN, proven
from depcheck.model import Finding

_USE_RULES = ("missing-module", "missing-name", "missing-attribute", "call-mismatch")


def is_code(distribution: Distribution, path: str) -> bool:
    """Whether a recorded file is a module or a library, and not one of its tests or examples."""
    if not (path.endswith((".py", ".pyd")) or is_library(path)) or not path.startswith(distribution.location + "/"):
        return False
    return NEVER_RUN.isdisjoint(relative(distribution, path).split("/")[:-1])


def relative(distribution: Distribution, path: str) -> str:
    return path.removeprefix(distribution.location + "/")


def module_name(file: str) -> str:
    """Of a file whose path is relative to its search-path entry."""
    folder, slash, name = file.rpartition("/")
    return (folder + slash + name.partition(".")[0]).removesuffix("/__init__").replace("/", ".")


def failed_uses(context: Context, distribution: Distribution, paths: Sequence[str]) -> Iterator[Finding]:
    """The findings of earlier checks that these files are the subject of, and that are sure to strike."""
    files = [relative(distribution, path) for path in paths]
    modules, names = set(map(module_name, files)), {file.rpartition("/")[2] for file in files}
    for finding in context.found:
        if finding.rule in _USE_RULES and not modules.isdisjoint(
            (finding.module, f"{finding.module}.{finding.symbol}")
        ):
            if finding.severity == "error" or _is_unguarded_import(context, finding):
                yield finding
        elif finding.rule == "missing-library" and finding.symbol in names and finding.severity == "error":
            yield finding


def with_consequence(damage: Finding, use: Finding | None) -> Finding:
    """An error that shows the use which fails, if there is one."""
    if use is None:
        return damage
    place = f" at {use.file}:{use.line}" if use.line else ""
    return proven(damage, f"{use.importer or 'code'} fails for it{place}", use)


def _is_unguarded_import(context: Context, finding: Finding) -> bool:
    """Inside one distribution such a failure is no error, until RECORD shows that it is not by design."""
    if finding.rule not in ("missing-module", "missing-name") or finding.function or not finding.file:
        return False
    route = context.program.route(module_name(finding.file), line=finding.line)
    return route is not None and route.exposure == "open"
