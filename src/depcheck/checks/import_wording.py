"""What the checks of imports say alike."""

from __future__ import annotations

from depcheck.graph.imports import Import
from depcheck.graph.sites import Site
from depcheck.graph.view import View


def doubt_about(view: View, statement: Import) -> str | None:
    """A string is an import only if something imports it."""
    is_idle = statement.place == "string" and not view.file(statement.importer).mentions("import_module", "__import__")
    return "the string may never be imported" if is_idle else None


def fallback_clause(view: View, site: Site) -> str:
    attempt = view.first_attempt(site)
    if attempt is None or attempt.module is None:
        return ""
    wanted = f"{attempt.module}.{attempt.symbol}" if attempt.symbol else attempt.module
    return f"; it is the fallback for {wanted}, which fails too"
