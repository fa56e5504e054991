"""From a request to the roots of a scan. Cheap to import: the rest of the package loads only for a launch."""

from __future__ import annotations

import os
from contextlib import closing

from depcheck.engines.launch import Launch, Roots
from depcheck.engines.plugins import plugged_in
from depcheck.environment.model import Environment
from depcheck.graph.selection import Selection
from depcheck.queries.store import Store
from depcheck.request import Request
from depcheck.settings.engines import load_engines
from depcheck.settings.locations import cache_folder


def read_launch(request: Request, environment: Environment) -> Launch | None:
    """The command that the request names, or the image's own when that starts an engine."""
    is_given = any(each is not None for each in (request.launch, request.launch_file, request.service, request.model))
    has_roots = request.packages or request.entries or request.sources or request.all
    if not is_given and (has_roots or not environment.command):
        return None
    from depcheck.engines.launch_reader import read_given_launch, read_image_launch

    with closing(Store(cache_folder(request))) as store:
        return read_given_launch(request, environment, store) if is_given else read_image_launch(environment, store)


def select(request: Request, environment: Environment, launch: Launch | None) -> Selection:
    roots = launch.roots if launch else Roots()
    return Selection(
        packages=request.packages,
        entries=(*request.entries, *roots.entries),
        later_entries=roots.later_entries,
        sources=(*map(os.path.abspath, request.sources), *roots.sources),
        ruled_out=roots.ruled_out,
        idle_imports=tuple(sorted(roots.idle_imports)),
        everything=request.all,
        always=_engines_and_plugins(environment),
        startup_groups=tuple(
            group
            for engine in load_engines()
            if environment.distribution(engine.distribution)
            for group in engine.startup_groups
        ),
    )


def _engines_and_plugins(environment: Environment) -> tuple[str, ...]:
    names: list[str] = []
    for engine in load_engines():
        if environment.distribution(engine.distribution):
            names += [
                engine.distribution,
                *(plugin.name for plugin, _ in plugged_in(environment, engine.plugin_groups)),
            ]
    return tuple(dict.fromkeys(names))
