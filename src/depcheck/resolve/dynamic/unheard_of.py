"""Names that a dynamic provider might serve, and that stand nowhere in its files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from depcheck.facts.binary_names import mentions
from depcheck.facts.source_file import holds_word
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer, Cause

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_TEXT_FILES = (".py", ".pyi", ".json", ".yaml", ".yml", ".toml", ".txt", ".csv", ".ini", ".cfg")


def doubted_lookup(linker: Linker, module: str, name: str, user: Module | None = None) -> Answer:
    """As `Names.lookup`. For a user in another distribution, files are searched when the answer is unknown.

    That is no proof, since the name may be put together at run time.
    """
    answer = linker.names.lookup(module, name)
    provider = linker.finder.find(module) if user and answer.status == "unknown" and answer.cause else None
    if user and provider and provider.kind == "source" and provider.owner and provider.owner.files:
        is_absent = {Cause.COMPILED: _is_not_compiled_in, Cause.COPIED: _is_nowhere}.get(answer.cause or Cause.COPIED)
        if is_absent and provider.dist_name != user.dist_name and is_absent(linker, provider, name):
            return Answer("missing", f"{answer.reason}, but the name stands nowhere in its files", False)
    return answer


def _is_not_compiled_in(linker: Linker, provider: Module, name: str) -> bool:
    """A name that a package takes from compiled code stands, as a rule, in its docstring, its stubs or those bytes."""
    paths = [provider.path, *_files(provider, ".pyi")]
    if not linker.environment.has_binaries or any(holds_word(provider.tree, path, name) for path in paths):
        return False
    origins = (linker.finder.find(star.module) for star in linker.sources.facts(provider).scope.stars)
    # A stub with `__all__` lists what a star import takes, while the bytes may hold the name as a longer one's tail.
    binaries = (
        origin.path
        for origin in origins
        if origin and origin.kind == "extension" and "__all__" not in linker.sources.facts(origin).scope.bindings
    )
    return not any(mentions(provider.tree, path, name) for path in binaries)


def _is_nowhere(linker: Linker, provider: Module, name: str) -> bool:
    """A name that is copied from elsewhere is spelt out there: in the same package, or in one that it imports."""
    imported = (linker.finder.find(step.module) for step in linker.sources.facts(provider).scope.steps if step.module)
    foreign = (module for module in imported if module and module.dist_name != provider.dist_name)
    if any(linker.names.lookup(module.name, name).status != "missing" for module in foreign):
        return False
    if any(holds_word(provider.tree, path, name) for path in _files(provider, _TEXT_FILES, whole_package=True)):
        return False
    binaries = _files(provider, (".so", ".pyd"))
    return not binaries or (
        linker.environment.has_binaries and not any(mentions(provider.tree, path, name) for path in binaries)
    )


def _files(provider: Module, endings: str | tuple[str, ...], whole_package: bool = False) -> list[str]:
    """Those in and below the provider's folder come first."""
    folder = provider.path.rpartition("/")[0] + "/"
    top = provider.path.removesuffix(provider.file) + provider.file.partition("/")[0]
    listed = provider.owner.files if provider.owner else ()
    paths = (path for path in listed if path.endswith(endings) and path.startswith(top if whole_package else folder))
    return sorted(paths, key=lambda path: (not path.startswith(folder), path))
