"""The parts of linking, which call on each other as the code that they read does."""

from __future__ import annotations

from collections.abc import Sequence

from depcheck.environment.model import Environment
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.facts.library import Library
from depcheck.facts.store import Store
from depcheck.linking.answers import Answer, Failure
from depcheck.linking.classes import Classes
from depcheck.linking.dynamic.handouts import Handouts
from depcheck.linking.dynamic.hooks import Dynamic
from depcheck.linking.dynamic.patches import Patches
from depcheck.linking.dynamic.replacements import Replacements
from depcheck.linking.dynamic.writes import Writes
from depcheck.linking.failures import Failures
from depcheck.linking.finder import Finder, Module
from depcheck.linking.guards import Guards
from depcheck.linking.interpreter.evaluator import Evaluator
from depcheck.linking.modules import Modules
from depcheck.linking.names import Names
from depcheck.linking.projects import Project
from depcheck.linking.sources import Sources
from depcheck.linking.values import ModuleValue


class Linker:
    """Everything is worked out on demand, and once."""

    def __init__(
        self, environment: Environment, store: Store, jobs: int | None = 1, projects: Sequence[Project] = ()
    ) -> None:
        self.environment, self.store = environment, store
        self.variables = environment.variables  # those that are known to be set
        self.library = Library(store, jobs)
        self.finder = Finder(environment, projects)
        # What the user's own files and folders could be imported as, by a script that lies beside them.
        self.project_names = {part for project in projects for name, _ in project.modules() for part in name.split(".")}
        self.sources = Sources(self.library, environment.python.version)
        self.patches = Patches()
        self.modules = Modules(self)
        self.names = Names(self)
        self.classes = Classes(self)
        self.dynamic = Dynamic(self)
        self.replacements = Replacements(self)
        self.writes = Writes(self)
        self.handouts = Handouts(self)
        self.guards = Guards(self)
        self.failures = Failures(self)
        self.evaluator = Evaluator(self)

    def text(self, module: Module) -> str:
        return self.sources.text(module)

    def lookup(self, module_name: str, name: str) -> Answer:
        return with_deep_stack(lambda: self.names.lookup(module_name, name))

    def load_failure(self, module_name: str) -> Failure | None:
        return with_deep_stack(lambda: self.failures.load_failure(module_name))

    def resolve_dotted(self, dotted: str) -> Answer:
        """Whether a module, or a name within one, exists."""
        return with_deep_stack(lambda: self._resolve_dotted(dotted))

    def _resolve_dotted(self, dotted: str) -> Answer:
        parent, _, name = dotted.rpartition(".")
        if self.finder.find(dotted) or not parent:
            return self.modules.status(dotted)._replace(value=ModuleValue(dotted))
        owner = self._resolve_dotted(parent)
        return self.names.attribute(owner.value, name) if owner.status == "present" else owner
