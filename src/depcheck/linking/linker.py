"""The parts of linking, which call on each other as the code that they read does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from depcheck.environment.model import Environment
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.facts.library import Library
from depcheck.facts.store import Store
from depcheck.linking.answers import Answer
from depcheck.linking.classes import Classes
from depcheck.linking.dotted import Dotted
from depcheck.linking.dynamic.finders import Finders
from depcheck.linking.dynamic.hooks import Dynamic
from depcheck.linking.dynamic.patches import Patches
from depcheck.linking.dynamic.replacements import Replacements
from depcheck.linking.dynamic.writes import Writes
from depcheck.linking.failures import Failures
from depcheck.linking.guards import Guards
from depcheck.linking.interpreter.evaluator import Evaluator
from depcheck.linking.modules import Modules
from depcheck.linking.names import Names
from depcheck.linking.projects import Project
from depcheck.linking.reuse.archive import Archive
from depcheck.linking.reuse.finder import NotingFinder
from depcheck.linking.reuse.installed import noting
from depcheck.linking.reuse.packages import Packages
from depcheck.linking.signatures import Signatures
from depcheck.linking.sources import Sources
from depcheck.linking.values import ModuleValue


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
    ) -> None:
        self.store, self.archive = store, archive or Archive(store)
        self.ledger = self.archive.ledger
        self.variables = environment.variables if variables is None else variables  # those that are known to be set
        self.library = Library(store, jobs)
        own = [name.split(".") for project in projects for name, _ in project.modules()]
        self.packages = Packages(environment, self.library, self.archive.packages, {parts[0] for parts in own})
        self.environment = noting(environment, self.ledger, self.packages)
        self.finder = NotingFinder(environment, projects, self.ledger, self.packages)
        # What the user's own files and folders could be imported as, by a script that lies beside them.
        self.is_project_name = self.ledger.asked("project name", {part for parts in own for part in parts}.__contains__)
        self.sources = Sources(self.library, self.ledger, environment.python.version)
        self.patches = Patches(self)
        self.modules = Modules(self)
        self.names = Names(self)
        self.dotted = Dotted(self)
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
        """Whether a module, or a name within one, exists."""
        return with_deep_stack(lambda: self._resolve_dotted(dotted))

    def _resolve_dotted(self, dotted: str) -> Answer:
        parent, _, name = dotted.rpartition(".")
        if self.finder.find(dotted) or not parent:
            return self.modules.status(dotted)._replace(value=ModuleValue(dotted))
        owner = self._resolve_dotted(parent)
        return self.names.attribute(owner.value, name) if owner.status == "present" else owner
