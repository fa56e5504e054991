"""`missing-file`: modules and libraries that RECORD lists and the disk lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.utils import canonicalize_name

from depcheck.checks.context import Context
from depcheck.checks.damage import failed_uses, is_code, module_name, relative, with_consequence
from depcheck.checks.duplicate_distribution import duplicates
from depcheck.environment.distribution import Distribution
from depcheck.grading.installs import of_oddity, proven
from depcheck.model import Finding, Unchecked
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
            found = with_consequence(_finding(distribution, gone, use), use)
            yield found if use else _with_lost_root(context, distribution, gone, found)


def _with_lost_root(context: Context, distribution: Distribution, gone: list[str], found: Finding) -> Finding:
    """The user imports a root's main package, though no file says so."""
    for path in filter(context.program.starts.lost.__contains__, gone):
        name, folder = module_name(relative(distribution, path)), path.rpartition("/")[0]
        inside = {file for file in distribution.files if file.startswith(f"{folder}/") and is_code(distribution, file)}
        if "/__init__." not in path or inside.issubset(gone):
            # Python takes a folder with no modules for an empty namespace package.
            raises = None if context.view.module(name) else f"ModuleNotFoundError: No module named {name!r}"
            return proven(found, f"nothing of {name} can be imported", replace(found, when="startup", raises=raises))
        # Distributions that share a namespace package remove each other's copy of its `__init__.py`, with no harm.
        if distribution.files[path].size != 0 and not distribution.name.startswith(f"{canonicalize_name(name)}-"):
            reason = f"it is gone, so what `import {name}` should do could not be checked"
            context.unchecked.append(Unchecked(relative(distribution, path), reason, essential=True))
    return found


def _finding(distribution: Distribution, gone: list[str], use: Finding | None) -> Finding:
    files = sorted((relative(distribution, path) for path in gone), key=lambda file: (file.count("/"), file))
    needed = (use.module, f"{use.module}.{use.symbol}") if use else ()
    file = next((file for file in files if module_name(file) in needed), files[0])
    others = f" and {len(files) - 1} more of its files" if len(files) > 1 else ""
    return Finding(
        rule=RULE,
        severity=of_oddity(matters=True),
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
            is_gone = listing is not None and name not in listing and f"{name}c" not in listing
            if is_gone and is_code(distribution, path):
                gone.append(path)
    return gone


def _listing(tree: Tree, folder: str) -> Mapping[str, Kind] | None:
    try:
        return tree.entries(folder)
    except OSError:
        return None
