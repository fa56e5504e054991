"""From what the user named to an environment."""

from __future__ import annotations

import os

from depcheck.environment.installation import installations
from depcheck.environment.interpreter import describe
from depcheck.environment.layout import assemble
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.progress import Progress, silent
from depcheck.request import Request
from depcheck.trees.local import LocalTree


def open_environment(request: Request, progress: Progress = silent) -> Environment:
    """Open the request's target. The caller closes the result's tree."""
    tree = LocalTree()
    named = request.target or os.environ.get("VIRTUAL_ENV", "")
    found = installations(tree, os.path.abspath(named))
    if not found:
        raise CannotCheck(f"{named} holds no Python environment")
    one = found[0]
    sites = one.site_folders + one.base_site_folders
    return assemble(tree, describe(tree, one.python, sites), sites, kind=one.kind, path=named, prefix=one.prefix)
