"""The questions that a check may ask about the scanned code. Checks see nothing else of `resolve/` or `graph/`.

The ledger notes what each answer rests on, so findings that come from these alone can serve a later scan.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from depcheck.facts.source_file import SourceFile, holds_word
from depcheck.graph.program import Program
from depcheck.graph.sites import Site
from depcheck.model import STDLIB, Package
from depcheck.modules.module import Module
from depcheck.modules.requirements import installed_package
from depcheck.queries.results import Kept
from depcheck.resolve.answers import Answer, Failure
from depcheck.resolve.dynamic.unheard_of import doubted_lookup
from depcheck.resolve.receivers import receivers

Result = TypeVar("Result")


class View:
    def __init__(self, program: Program) -> None:
        linker = self._linker = program.linker
        self._memos: dict[Callable[..., Any], Callable[..., Any]] = {}
        self.environment = linker.environment
        self.cannot_check = linker.ledger.remark

        # Modules
        self.module, self.module_status = linker.finder.find, linker.modules.status
        self.is_absence, self.first_missing = linker.modules.is_absence, linker.modules.first_missing
        self.owning_module, self.alias_target = linker.modules.owning_module, linker.replacements.alias_target
        self.requirement_for, self.load_failure = linker.modules.requirement_for, linker.failures.load_failure
        self.import_failure = linker.failures.importing
        self.is_root, self.reached_in = program.is_root, program.reach.names_in
        self.checks_functions_of, self.is_the_users = program.checks_functions_of, program.is_the_users

        # Their code
        sources, sites = linker.sources, program.sites
        self.facts, self.frame, self.mentions = sources.facts, sources.frame, sources.mentions
        self.file, self.summary, self.refusal = sources.file, sources.summary, sources.refusal
        self.function_at, self.frames_of = sources.function_at, sites.frames_of
        self.imports, self.site_of, self.uses = program.imports, sites.of_import, program.uses

        # What names stand for
        names = linker.names
        self.attribute, self.follow = names.attribute, names.follow
        self.qualified, self.resolve = names.qualified, names.resolve
        self.lookup, self.receivers = partial(doubted_lookup, linker), partial(receivers, linker)
        self.ancestry, self.members = linker.classes.ancestry, sources.members
        self.instance_member = linker.classes.instance_member
        self.signatures = linker.signatures

        # What conditions and helpers come to
        self.state, self.evaluator = linker.guards.state, linker.evaluator

    def once(self, work: Callable[..., Result], *key: object) -> Result:
        """`work(view, *key)`, for all modules alike."""
        if work not in self._memos:
            self._memos[work] = self._linker.ledger.memo(partial(work, self))
        result: Result = self._memos[work](*key)
        return result

    def is_missing(self, dotted: str) -> bool:
        """The answer serves later scans, which helps the checks of the whole target: they run in every scan."""
        answers: Kept[bool] = self._linker.archive.kept("missing names", bool)
        return answers.get(dotted, lambda: self.qualified(dotted).status == "missing")

    def spelt(self, module: Module, name: str) -> Answer:
        """What a name in a module's `Mentions` stands for."""
        if not name.startswith((".", f"{module.name}.")):
            return self.qualified(name)
        frame, (_, root, *attributes) = self.frame(module), name.removeprefix(module.name).split(".")
        if name.startswith("."):
            found = self._linker.names.own(frame, root)
            return self.follow(found, attributes) if found.status == "present" else found
        # Its own class may be defined under a condition, or be deleted in the end.
        bindings = frame.scope.bindings.get(root, ())
        own = next((binding for binding in reversed(bindings) if binding.kind in ("class", "def")), None)
        return self.follow(self._linker.names.bound(frame, root, own), attributes) if own else self.qualified(name)

    def files_with(self, member: Module, word: str) -> Iterator[SourceFile]:
        """Those that have a word, of the reached modules in one's distribution."""
        related = (one for one in map(self.module, self.reached_in(member.dist_name)) if one and not one.is_stubbed)
        return (self.file(one) for one in related if holds_word(one.tree, one.source or "", word))

    def package_of(self, module: Module) -> Package:
        owner = self.owning_module(module)
        return installed_package(self.environment, STDLIB) if owner.is_stdlib else owner.package

    def first_attempt(self, site: Site) -> Failure | None:
        """For a fallback, the failure that leads to it."""
        return self._linker.failures.first_attempt(site.frame, site.block)
