"""`duplicate-distribution`: several metadata folders for one project."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.grading.installs import of_oddity
from depcheck.model import Finding

RULE = "duplicate-distribution"


def check(context: Context) -> Iterator[Finding]:
    for name, copies in duplicates(context.environment).items():
        rivals = [copy for copy in copies if copy.location == copies[0].location]
        mixed = len({copy.version for copy in rivals}) > 1
        if mixed:
            versions = " and ".join(copy.version for copy in rivals)
            message = f"{name} is installed as {versions} in one folder, so its version depends on which is read"
        elif len(rivals) == len(copies):
            message = f"{copies[0].package} has {len(copies)} metadata folders"
        else:
            hidden = copies[len(rivals)]
            message = f"{copies[0].package} in {copies[0].location} hides {hidden.package} in {hidden.location}"
        yield Finding(
            rule=RULE,
            severity=of_oddity(mixed and context.in_use(name)),
            message=message,
            importer=copies[0].package,
            provider=copies[0].package,
            symbol=name,
            hints=tuple(_on_disk(context.environment, rivals)) if mixed else (),
        )


def duplicates(environment: Environment) -> dict[str, list[Distribution]]:
    """The copies of each project that has several, in search order."""
    copies = defaultdict(list)
    for distribution in environment.distributions:
        copies[distribution.name].append(distribution)
    return {name: found for name, found in copies.items() if len(found) > 1}


def _on_disk(environment: Environment, rivals: list[Distribution]) -> Iterator[str]:
    """Which copy the code belongs to, by the sizes in each RECORD."""

    def is_intact(copy: Distribution) -> bool:
        sizes = {path: record.size for path, record in copy.files.items() if path.endswith((".py", ".so"))}
        return bool(sizes) and all((info := environment.tree.info(path)) and info.size == sizes[path] for path in sizes)

    if len(intact := [copy for copy in rivals if is_intact(copy)]) == 1:
        stale = ", ".join(posixpath.basename(copy.metadata_path) for copy in rivals if copy not in intact)
        yield f"the files on disk are those of {intact[0].version}; {stale} is left over"
