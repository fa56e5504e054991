"""What a suspect rule is given, and what it answers."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from depcheck.diagnosis.code import Code
from depcheck.diagnosis.stack import NOWHERE, Site, Stack
from depcheck.logs.model import Raised
from depcheck.logs.symptoms import Symptom
from depcheck.model import Package

# Whether a release would not fail this way. None when that cannot be told.
Probe = Callable[[Code], bool | None]


@dataclass(frozen=True, kw_only=True)
class Suspicion:
    provider: Package | None
    explanation: str
    importer: Package | None = None
    site: Site | None = None
    module: str | None = None
    symbol: str | None = None
    probe: Probe | None = None
    quality: str = ""  # what passes the probe, completing "the first release that …"
    # A mistake of the user's would give the same message, so some release must pass the probe before anyone is blamed.
    needs_proof: bool = False
    advice: str = ""


@dataclass(frozen=True)
class Scene:
    """One exception, with its frames placed."""

    raised: Raised
    symptom: Symptom
    sites: Sequence[Site]  # the outermost first
    stack: Stack
    has_name: Callable[[Code, str], bool | None]  # whether a release has a dotted name
    whole_chain: Sequence[Site] = ()  # with the frames of the exceptions that this one led to

    @property
    def last(self) -> Site | None:
        return self.sites[-1] if self.sites else None

    def caller_of(self, name: str | None) -> Site | None:
        """The innermost frame outside a distribution."""
        return next((site for site in reversed(self.sites) if site.name != name), None)

    def statement(self, site: Site) -> ast.stmt | None:
        code = self.stack.code_at(site)
        found = code.around(site.file, site.frame.line) if code and site.file else []
        return found[-1] if found else None

    def writer_of(self, word: str) -> Site | None:
        """The innermost frame whose statement spells a name. A log shows only the statement's first line."""
        for site in reversed(self.sites):
            statement = self.statement(site)
            text = ast.unparse(statement) if statement and not hasattr(statement, "body") else site.frame.text
            if mentions(text, word):
                return site
        return None

    def file_that_spells(self, word: str) -> Site | None:
        """For a name that is passed on as a string or in `**kwargs`."""
        for site in reversed(self.sites):
            code = self.stack.code_at(site)
            if code and site.file and mentions(code.source(site.file).decode(errors="replace"), word):
                return site
        return None


def mentions(text: str, word: str) -> bool:
    return re.search(rf"(?<![A-Za-z0-9_]){re.escape(word)}(?![A-Za-z0-9_])", text) is not None


def who(site: Site | None) -> str:
    return "the program" if site is None or site is NOWHERE else str(site.package or "your code")
