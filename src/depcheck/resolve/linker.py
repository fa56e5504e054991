"""The parts that answer what a name stands for. They call on each other as the code that they read does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from depcheck.environment.model import Environment
from depcheck.facts.cache import FactCache
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.modules.installed import noting
from depcheck.modules.noting_finder import NotingFinder
from depcheck.modules.packages import Packages
from depcheck.modules.projects import Project
from depcheck.queries.archive import Archive
from depcheck.queries.store import Store
from depcheck.resolve.answers import Answer
from depcheck.resolve.classes import Classes
from depcheck.resolve.dynamic.finders import Finders
from depcheck.resolve.dynamic.hooks import Dynamic
from depcheck.resolve.dynamic.patches import Patches
from depcheck.resolve.dynamic.replacements import Replacements
from depcheck.resolve.dynamic.writes import Writes
from depcheck.resolve.failures import Failures
from depcheck.resolve.guards import Guards
from depcheck.resolve.importable import Modules
from depcheck.resolve.interpreter.evaluator import Evaluator
from depcheck.resolve.names import Names
from depcheck.resolve.signatures import Signatures
from depcheck.resolve.sources import Sources


class Linker:
    """Everything is worked out on demand, and once. Whatever remembers a result does so through the ledger."""

    def __init__(
        self,
        environment: Environment,
        store: Store,
        jobs: int | None = 1,
        projects: Sequence[Project] = (),
        variables: Mapping[str, str] | None = None,
        archive: Archive | None = None,
        sieve: bool = True,
    ) -> None:
        self.store, self.archive = store, archive or Archive(store)
        self.ledger, self.memory = self.archive.ledger, self.archive.ledger.memory
        self.variables = environment.variables if variables is None else variables  # those that are known to be set
        self.fact_cache = FactCache(store, jobs)
        own = [name.split(".") for project in projects for name, _ in project.modules()]
        self.packages = Packages(environment, self.fact_cache, self.archive.packages, {parts[0] for parts in own})
        self.environment = noting(environment, self.ledger, self.packages)
        self.finder = NotingFinder(environment, projects, self.ledger, self.packages)
        # What the user's own files and folders could be imported as, by a script that lies beside them.
        self.is_project_name = self.ledger.asked("project name", {part for parts in own for part in parts}.__contains__)
        self.sources = Sources(self.fact_cache, self.ledger, environment.python.version, sieve)
        self.patches = Patches(self)
        self.modules = Modules(self)
        self.names = Names(self)
        self.classes = Classes(self)
        self.signatures = Signatures(self)
        self.dynamic = Dynamic(self)
        self.replacements = Replacements(self)
        self.finders = Finders(self)
        self.writes = Writes(self)
        self.guards = Guards(self)
        self.failures = Failures(self)
        self.evaluator = Evaluator(self)

    def resolve_dotted(self, dotted: str) -> Answer:
        """`Names.qualified`, for callers outside a scan."""
        return with_deep_stack(lambda: self.names.qualified(dotted))
