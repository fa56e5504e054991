"""`clobbered-file`: one path in two RECORD files, with different content."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.checks.context import Context
from depcheck.checks.damage import failed_uses, is_code, module_name, relative, with_consequence
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.facts.source_file import SourceFile, shares_its_path
from depcheck.grading.installs import of_oddity
from depcheck.model import Finding, Unchecked
from depcheck.trees.base import as_recorded

RULE = "clobbered-file"

_NAMESPACE_STUB_BYTES = 1024  # an `__init__.py` that only makes a shared folder importable, under a licence header


def check(context: Context) -> Iterator[Finding]:
    lost: dict[tuple[Distribution, Distribution], list[str]] = defaultdict(list)
    for path, owners in _disputed(context.environment):
        if winner := _winner(context, path, owners):
            for loser in owners:
                if loser.name != winner.name and _differ(loser, winner, path):
                    lost[loser, winner].append(path)
    for (loser, winner), paths in lost.items():
        uses = (use for use in failed_uses(context, loser, paths) if _expected_the_loser(context, use, loser, winner))
        yield with_consequence(_finding(context, loser, winner, paths), next(uses, None))


def _finding(context: Context, loser: Distribution, winner: Distribution, paths: list[str]) -> Finding:
    running = (path for path in paths if _may_run(context, loser, path))
    telling = [path for path in running if not _is_namespace_stub(context, loser, winner, path)]
    file = min((relative(loser, path) for path in telling or paths), key=lambda file: (file.count("/"), file))
    others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    matters = bool(telling) and (context.in_use(loser.name) or context.in_use(winner.name))
    return Finding(
        rule=RULE,
        severity=of_oddity(matters),
        message=f"{winner.package} has overwritten files of {loser.package}: {file}{others}",
        importer=loser.package,
        provider=winner.package,
        module=module_name(file).partition(".")[0] if telling else None,
        file=file,
        reason="no reached use is known to fail for it" if matters else "none of the files is code that the roots run",
        hints=("uninstall both, then install the one that you want: removing only one deletes the shared files",),
    )


def _disputed(environment: Environment) -> Iterator[tuple[str, tuple[Distribution, ...]]]:
    for path in sorted(environment.shared_files):
        owners = environment.owners(path)
        if any(one.name != other.name and _differ(one, other, path) for one in owners for other in owners):
            yield path, owners


def _differ(one: Distribution, other: Distribution, path: str) -> bool:
    first, second = one.files[path], other.files[path]
    if first.digest and first.digest.partition("=")[0] == second.digest.partition("=")[0]:
        return first.digest.rstrip("=") != second.digest.rstrip("=")
    return first.size is not None and second.size is not None and first.size != second.size


def _winner(context: Context, path: str, owners: tuple[Distribution, ...]) -> Distribution | None:
    """Whose copy is on disk. The size nearly always tells, which spares hashing a library of a gigabyte."""
    info = context.environment.tree.info(path)
    fitting = [owner for owner in owners if info and owner.files[path].size in (None, info.size)]
    if info is None or len(fitting) == 1:
        return fitting[0] if fitting else None
    for owner in fitting:
        algorithm, _, recorded = owner.files[path].digest.partition("=")
        if algorithm in ("sha256", "sha384", "sha512") and recorded.rstrip("=") in _digests(context, path, algorithm):
            return owner
    return None


def _digests(context: Context, path: str, algorithm: str) -> list[str]:
    """As the wheel specification spells a hash, and in the hexadecimal that some tools write."""
    tree = context.environment.tree

    def compute() -> list[str]:
        digest = tree.digest(path, algorithm)
        return [as_recorded(digest), digest.hex()]

    try:
        info = tree.info(path)
        return context.program.linker.store.memo(algorithm, [info.stamp], list[str], compute) if info else []
    except OSError as problem:
        context.unchecked.append(
            Unchecked(path, f"two distributions claim it, and it cannot be read: {problem.strerror}")
        )
        return []


def _may_run(context: Context, loser: Distribution, path: str) -> bool:
    """Wheels leave build scripts at the top level by mistake. Such a stray counts only when something imports it."""
    file = relative(loser, path)
    if "/" in file or module_name(file).replace("_", "-").lower() in loser.name:
        return is_code(loser, path)
    module = context.program.reached.get(module_name(file))
    return module is not None and bool(context.program.reach.importers.get(module))


def _is_namespace_stub(context: Context, loser: Distribution, winner: Distribution, path: str) -> bool:
    """Whether the file only marks a shared folder, below which each keeps its own code."""
    if not path.endswith("/__init__.py") or (loser.files[path].size or 0) > _NAMESPACE_STUB_BYTES:
        return False
    with suppress(OSError):
        if shares_its_path(SourceFile.of(context.environment.tree.read(path, limits.SOURCE_FILE_BYTES))):
            return True
    folder = path.removesuffix("__init__.py")
    below = (other for other in loser.files if other.startswith(folder) and other.endswith(".py") and other != path)
    return {("/" in other[len(folder) :] and other not in winner.files) for other in below} == {True}


def _expected_the_loser(context: Context, use: Finding, loser: Distribution, winner: Distribution) -> bool:
    """A package that asks for the winner alone fails for another reason than the overwriting."""
    if use.importer is None or use.importer.name in (loser.name, winner.name):
        return True
    required = {canonicalize_name(line.name) for line in context.environment.requirements.get(use.importer.name, ())}
    return loser.name in required or winner.name not in required
