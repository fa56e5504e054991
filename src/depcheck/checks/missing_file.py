"""`missing-file`: modules and libraries that RECORD lists and the disk lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from depcheck.checks.context import Context
from depcheck.checks.damage import failed_uses, is_code, module_name, relative, with_consequence
from depcheck.checks.duplicate_distribution import duplicates
from depcheck.environment.distribution import Distribution
from depcheck.model import Finding
from depcheck.trees.base import Kind, Tree

RULE = "missing-file"


def check(context: Context) -> Iterator[Finding]:
    environment = context.environment
    repeated = duplicates(environment)
    for distribution in environment.installed.values():
        copies = [
            copy for copy in repeated.get(distribution.name, [distribution]) if copy.location == distribution.location
        ]
        if distribution.unreadable or not context.in_use(distribution.name):
            continue
        # The RECORD of a stale copy lists files that its successor rightly removed.
        gone = min((_gone(environment.tree, copy) for copy in copies), key=len)
        if gone:
            use = next(failed_uses(context, distribution, gone), None)
            yield with_consequence(_finding(distribution, gone, use), use)


def _finding(distribution: Distribution, gone: list[str], use: Finding | None) -> Finding:
    files = sorted((relative(distribution, path) for path in gone), key=lambda file: (file.count("/"), file))
    needed = (use.module, f"{use.module}.{use.symbol}") if use else ()
    file = next((file for file in files if module_name(file) in needed), files[0])
    others = f" and {len(files) - 1} more of its files" if len(files) > 1 else ""
    return Finding(
        rule=RULE,
        severity="warning",
        message=f"{distribution.package} has lost {file}{others}",
        importer=distribution.package,
        provider=distribution.package,
        file=file,
        reason="no reached import is known to need them" if others else "no reached import is known to need it",
        hints=(f"pip install --force-reinstall --no-deps {distribution.name}=={distribution.version}",),
    )


def _gone(tree: Tree, distribution: Distribution) -> list[str]:
    gone = []
    listings: dict[str, Mapping[str, Kind] | None] = {}
    for path in distribution.files:
        if path.endswith((".py", ".pyd")) or ".so" in path:
            folder, _, name = path.rpartition("/")
            if folder not in listings:
                listings[folder] = _listing(tree, folder) if is_code(distribution, f"{folder}/_.py") else None
            listing = listings[folder]
            # A module that was compiled in place, with its source removed, still imports.
            if (
                listing is not None
                and name not in listing
                and f"{name}c" not in listing
                and is_code(distribution, path)
            ):
                gone.append(path)
    return gone


def _listing(tree: Tree, folder: str) -> Mapping[str, Kind] | None:
    try:
        return tree.entries(folder)
    except OSError:
        return None
