"""Names that a dynamic provider might serve, and that stand nowhere in its files."""

from __future__ import annotations

import re
from collections.abc import Iterable

from depcheck import limits
from depcheck.checks.context import ModuleContext
from depcheck.checks.imports import Import
from depcheck.facts.binary_names import mentions
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer
from depcheck.resolve.dynamic.writes import COPIES_NAMES

_TEXT_FILES = (".py", ".pyi", ".json", ".yaml", ".yml", ".toml", ".txt", ".csv", ".ini", ".cfg")


def is_unheard_of(context: ModuleContext, statement: Import, name: str, answer: Answer) -> bool:
    """For a look-up that came out unknown. It is no proof, since the name may be put together at run time."""
    provider = context.program.linker.finder.find(statement.step.text)
    if not (provider and provider.kind == "source" and provider.owner and provider.owner.files):
        return False
    if provider.dist_name == statement.importer.dist_name or not context.program.is_root(statement.importer):
        return False
    if (answer.reason or "").endswith("compiled"):
        return context.once(_is_not_compiled_in, provider, name)
    return answer.reason == COPIES_NAMES and context.once(_is_nowhere, provider, name)


def _is_not_compiled_in(context: ModuleContext, provider: Module, name: str) -> bool:
    """A name that a package takes from compiled code stands, as a rule, in its docstring, its stubs or those bytes."""
    linker = context.program.linker
    if not context.environment.has_binaries or holds(provider, [provider.path, *_files(provider, ".pyi")], name):
        return False
    origins = (linker.finder.find(star.text) for star in linker.sources.facts(provider).scope.stars)
    # A stub with `__all__` lists what a star import takes, while the bytes may hold the name as a longer one's tail.
    binaries = (
        origin.path
        for origin in origins
        if origin and origin.kind == "extension" and "__all__" not in linker.sources.facts(origin).scope.bindings
    )
    return not any(mentions(provider.tree, path, name) for path in binaries)


def _is_nowhere(context: ModuleContext, provider: Module, name: str) -> bool:
    """A name that is copied from elsewhere is spelt out there: in the same package, or in one that it imports."""
    linker = context.program.linker
    imported = (linker.finder.find(step.text) for step in linker.sources.facts(provider).scope.steps)
    foreign = (module for module in imported if module and module.dist_name != provider.dist_name)
    if any(linker.names.lookup(module.name, name).status != "missing" for module in foreign):
        return False
    if holds(provider, _files(provider, _TEXT_FILES, whole_package=True), name):
        return False
    binaries = _files(provider, (".so", ".pyd"))
    return not binaries or (
        context.environment.has_binaries and not any(mentions(provider.tree, path, name) for path in binaries)
    )


def _files(provider: Module, endings: str | tuple[str, ...], whole_package: bool = False) -> list[str]:
    """Those in and below the provider's folder come first."""
    folder = provider.path.rpartition("/")[0] + "/"
    top = provider.path.removesuffix(provider.file) + provider.file.partition("/")[0]
    listed = provider.owner.files if provider.owner else ()
    paths = (path for path in listed if path.endswith(endings) and path.startswith(top if whole_package else folder))
    return sorted(paths, key=lambda path: (not path.startswith(folder), path))


def holds(provider: Module, paths: Iterable[str], name: str) -> bool:
    word = re.compile(rb"%s\b(?<!\w%s)" % ((re.escape(name).encode(),) * 2))
    try:
        return any(word.search(provider.tree.read(path, limits.SOURCE_FILE_BYTES)) for path in paths)
    except OSError:
        return True
