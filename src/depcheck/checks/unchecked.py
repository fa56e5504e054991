"""What a scan could not look at, and which of that is essential: without it, a pass would mean nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.environment.ownership import modules_in
from depcheck.model import Unchecked
from depcheck.modules.module import Module
from depcheck.settings.package_rules import package_rules


def unchecked(context: Context) -> tuple[Unchecked, ...]:
    found = {
        *context.environment.unchecked,
        *(context.launch.unchecked if context.launch else ()),
        *context.unchecked,
        *_unread_files(context),
        *_unlistable_folders(context),
        *_unread_roots(context),
        *_without_metadata(context),
        *_nothing_reached(context),
    }
    essential = {(each.subject, each.reason) for each in found if each.essential}
    return tuple(sorted(each for each in found if each.essential or (each.subject, each.reason) not in essential))


def _unread_files(context: Context) -> Iterator[Unchecked]:
    program = context.program
    ledger = program.linker.ledger
    compiled = (module for module in program.reached.values() if module.kind == "bytecode" and not module.source)
    gaps = [
        *ledger.remarks(ledger.used),
        *(Unchecked(module.file, "it is bytecode with no source") for module in compiled),
    ]
    # A file that is proven not to compile has been checked.
    broken = {finding.file for finding in context.found if finding.rule == "syntax-error"}
    modules = {module.file: module for module in program.linker.finder.found.values() if module} if gaps else {}
    for gap in gaps:
        module = modules.get(gap.subject)
        if gap.subject not in broken:
            yield replace(gap, essential=module is not None and (module.is_stdlib or _is_started(context, module)))


def _is_started(context: Context, module: Module) -> bool:
    """Whether a root surely loads it as it starts."""
    program = context.program
    route = program.route(module.name, "SyntaxError") if module in program.startup_path else None
    return route is not None and route.exposure != "guarded" and route.is_direct and program.starts.is_run(route.root)


def _unlistable_folders(context: Context) -> Iterator[Unchecked]:
    program = context.program
    for folder, why in program.linker.finder.unlistable.items():
        packages = (module for module in program.startup_path if folder in module.locations)
        essential = folder in context.environment.search_path or any(_is_started(context, each) for each in packages)
        essential |= any(path.startswith(f"{folder}/") for path in program.starts.lost)
        yield Unchecked(folder, f"cannot be listed: {why}", essential)


def _unread_roots(context: Context) -> Iterator[Unchecked]:
    environment, starts = context.environment, context.program.starts
    for owner in filter(None, map(environment.distribution, starts.names)):
        subject = str(owner.package)
        if owner.unreadable and owner.editable:
            yield Unchecked(subject, owner.unreadable, True, "packages")
        elif owner.name in starts.empty:
            # A package that only installs a .pth file, or only requires others, has no code to check.
            essential = owner.editable or bool(owner.flaws) or (not starts.are_default and not owner.files)
            yield Unchecked(subject, "no module of it was found", essential, "packages")


def _without_metadata(context: Context) -> Iterator[Unchecked]:
    """The default roots are distributions, so code that belongs to none is read only if something imports it."""
    environment, program = context.environment, context.program
    for folder in environment.site_folders if program.starts.are_default else ():
        for name, path in modules_in(environment.tree, folder).items():
            is_package = "__init__.py" in environment.tree.listing(path)
            if is_package and name not in program.reached and not environment.owners(f"{path}/__init__.py"):
                yield Unchecked(
                    name, "no distribution lists it, and nothing imports it; --entry checks it", area="packages"
                )


def _nothing_reached(context: Context) -> Iterator[Unchecked]:
    program = context.program
    seeded = {seed.name for seed in package_rules().seeded} - program.roots
    if not any(not module.is_stdlib and module.dist_name not in seeded for module in program.reached.values()):
        has_own = any(name not in seeded for name in context.environment.installed)
        cause = "no root has code that can be read" if has_own else "no package but the installer's has metadata here"
        yield Unchecked(context.environment.path, f"no module was reached: {cause}", True, "packages")
