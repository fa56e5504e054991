"""The setting of a scan: the Python version and the options. If it changes, every stored result is dropped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from depcheck.environment.model import Environment
from depcheck.modules import stdlib
from depcheck.modules.projects import Project
from depcheck.queries.store import whole_code_version


def setting_of(
    environment: Environment,
    options: tuple[object, ...],
    variables: Mapping[str, str] | None,
    projects: Sequence[Project],
) -> str:
    """The prefix is left out, so that a copy of the environment has the same."""
    target = (
        environment.python,
        environment.search_path,
        sorted(environment.mapped_modules.items()),
        environment.startup_lines,
        environment.has_binaries,
        [(project.folder, project.search_path) for project in projects],
    )
    ours = whole_code_version(), stdlib.typeshed_folder(), stdlib.typeshed_release()
    asked = options, sorted((environment.variables if variables is None else variables).items())
    prefix = ascii(f"{(environment.prefix or '').rstrip('/')}/")[1:-1]
    return ascii((ours, asked)) + ascii(target).replace(f"'{prefix}", "'")
