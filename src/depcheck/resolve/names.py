"""What a name means at a place in a scope, and whether a module provides it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from depcheck import limits
from depcheck.facts.code import Code
from depcheck.facts.model import END, Binding, Step
from depcheck.modules.module import Module
from depcheck.resolve.answers import MISSING, PERHAPS, PRESENT, Answer, Cause, State, unknown
from depcheck.resolve.frame import Frame
from depcheck.resolve.memo import Memo
from depcheck.resolve.star_index import StarIndex
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue, Referent, Unknown, Value

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

EVERY_MODULE_HAS = frozenset(
    {*dir(type(re)), "__name__", "__file__", "__package__", "__spec__", "__loader__", "__cached__", "__builtins__"}
)
_IN_PROGRESS = unknown("its definition depends on itself")


class Reaching(Struct, frozen=True):
    """The bindings that may be in force, latest first."""

    bindings: list[Binding]
    certain: bool  # whether one of them must be


class Names:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._use = linker.ledger.use
        self._memo = Memo(linker.ledger)
        self._stars = StarIndex(linker)
        self.qualified = linker.ledger.memo(self._qualified)
        self._resolving: set[int] = set()
        self._lists: dict[Module, tuple[Value, frozenset[str] | None]] = {}  # each `__all__` as last seen, and as a set
        linker.memory.holds(self._lists)

    def lookup(self, module_name: str, name: str) -> Answer:
        """Whether `from module import name` finds something."""
        key = (module_name, name)
        entry = self._memo.settled.get(key)
        return self._use(entry) if entry else self._memo.answer(key, self._lookup, _IN_PROGRESS)

    def attribute(self, value: Value, name: str) -> Answer:
        if isinstance(value, ModuleValue):
            return self.lookup(value.name, name)
        if isinstance(value, ClassValue):
            return self._linker.classes.member(value, name)
        return unknown("what it is looked up on is not known")

    def follow(self, start: Answer, attributes: Iterable[str]) -> Answer:
        """Look up one attribute after another. This is the one way from a dotted name to its value."""
        for name in attributes:
            if start.status == "missing":
                break
            owner, start = start.value, self.attribute(start.value, name)
            if start.status == "missing":
                start = start._replace(name=name, value=owner)
        return start

    def resolve(self, frame: Frame, dotted: str, block: int = 0, at: int = END) -> Referent:
        """What a dotted name stands for at a position."""
        root, *attributes = dotted.split(".")
        answer = self.follow(self.find(frame, root, block, at), attributes) if root else MISSING
        return PRESENT.value if answer.status == "missing" else answer.value

    def _qualified(self, dotted: str) -> Answer:
        """What a name that starts with a top-level module stands for."""
        linker, (parent, _, name) = self._linker, dotted.rpartition(".")
        if not parent or dotted.count(".") >= limits.MODULE_NAME_PARTS:
            return linker.modules.status(dotted)._replace(value=ModuleValue(dotted))
        owner = self.qualified(parent)
        answer = self.follow(owner, [name])
        # `from a.b import c` reaches the submodule `b` even where `a.b` is something else.
        if answer.status != "present" and not isinstance(owner.value, ModuleValue) and linker.finder.find(parent):
            return self.follow(Answer("present", value=ModuleValue(parent)), [name])
        return answer

    def scope_of(self, frame: Frame, name: str, block: int, at: int) -> tuple[Frame, int, int]:
        """The frame whose name it is, and the place from which that frame sees it."""
        while frame.parent and name not in frame.scope.bindings:
            frame, block, at = frame.parent, 0, END
        return frame, block, at

    def find(self, frame: Frame, name: str, block: int, at: int) -> Answer:
        frame, block, at = self.scope_of(frame, name, block, at)
        answer = self.own(frame, name, block, at)
        if frame.function is None and name in self._linker.sources.facts(frame.module).tampering.rebinds:
            return PRESENT if answer.status == "present" and answer.certain else PERHAPS
        return answer

    def own(self, frame: Frame, name: str, block: int = 0, at: int = END) -> Answer:
        """What the scope's own statements bind."""
        bindings = frame.scope.bindings.get(name, [])
        if not frame.scope.stars:  # the usual cases, quickly
            if not bindings:
                return MISSING
            only = bindings[0]
            if len(bindings) == 1 and not only.block and only.at <= at and _is_plain(frame, only):
                return self.bound(frame, name, only)
        found = self.reaching(frame, bindings, block, at)
        if found.bindings and self._imports_only_itself(frame, name, found.bindings[-1]):
            found = self.reaching(frame, bindings, block, found.bindings[-1].at - 1)
        bindings, certain = found.bindings, found.certain
        answers = [self.bound(frame, name, binding) for binding in bindings if binding.kind != "mutate"]
        if frame.scope.stars:
            deletions = [one for one in frame.scope.bindings.get(name, ()) if one.kind == "del"]
            cleared = max((one.at for one in deletions if not one.block and one.at < at), default=0)
            since = max(cleared, bindings[-1].at if certain else 0)
            for star in reversed(frame.scope.stars):
                if since < star.at < at and (starred := self._star(frame, star, name)).status != "missing":
                    if any(star.at < one.at for one in deletions):
                        starred = starred._replace(certain=False)
                    if starred.status == "present" and starred.certain and not answers:
                        return starred
                    answers.append(starred)
        if len(answers) == 1 and certain:
            return answers[0]
        present = [answer for answer in answers if answer.status == "present"]
        if not present:
            return answers[0] if answers else MISSING
        value = present[0].value if all(answer.value == present[0].value for answer in answers) else PRESENT.value
        return Answer("present", None, certain, value)

    def reaching(self, frame: Frame, bindings: list[Binding], block: int = 0, at: int = END) -> Reaching:
        found: list[Binding] = []
        may_be_deleted = False
        in_loop = block and any(held.kind == "loop" for _, held in frame.enclosing(block))
        for binding in reversed(bindings):
            if binding.kind == "declare":
                continue
            if binding.at > at:
                if in_loop and any(held.kind == "loop" for _, held in frame.enclosing(binding.block)):
                    found.append(binding)
                continue
            state = self._state(frame, binding, block) if binding.block else State.LIVE
            if state is State.DEAD:
                continue
            if binding.kind == "del":
                if state is State.LIVE:
                    break
                may_be_deleted = True
                continue
            found.append(binding)
            if state is State.LIVE and binding.kind != "mutate":
                return Reaching(found, not may_be_deleted)
        return Reaching(found, False)

    def bound(self, frame: Frame, name: str, binding: Binding, owner: ClassValue | None = None) -> Answer:
        """What one binding makes of a name. Its own failure to import is a finding of its own."""
        linker, kind = self._linker, binding.kind
        if kind in ("def", "class"):
            return Answer("present", value=linker.sources.definition(frame, name, binding, owner))
        if kind == "module":
            return Answer("present", value=ModuleValue(binding.module))
        if kind == "from":
            module, symbol = binding.module, binding.symbol
            if module == frame.module.name and linker.finder.find(f"{module}.{symbol}"):
                return Answer("present", value=ModuleValue(f"{module}.{symbol}"))
            answer = self.lookup(module, symbol)
            if answer is _IN_PROGRESS and linker.finder.find(f"{module}.{symbol}"):
                return Answer("present", value=ModuleValue(f"{module}.{symbol}"))
            return Answer("present", value=answer.value)
        if kind == "assign" and owner is None and id(binding) not in self._resolving and binding.value.name:
            self._resolving.add(id(binding))
            value = self.resolve(frame, binding.value.name, binding.block, binding.at - 1)
            self._resolving.discard(id(binding))
            return Answer("present", value=value)
        return PRESENT

    def _exported(self, module: Module) -> frozenset[str] | None:
        """All that `__all__` may hold; None when there is none, or when it cannot be worked out."""
        frame = self._linker.sources.frame(module)
        if "__all__" not in frame.scope.bindings:
            return None
        listed = self._linker.evaluator.name(frame, "__all__")
        listed = listed.at_most if isinstance(listed, Unknown) else listed
        if not isinstance(listed, list | tuple | set):
            return None
        last = self._lists.get(module)
        if last is None or last[0] is not listed:
            is_known = all(isinstance(item, str) for item in listed)
            last = self._lists[module] = listed, frozenset(listed) if is_known else None
        return last[1]

    def _imports_only_itself(self, frame: Frame, name: str, binding: Binding) -> bool:
        """`from . import x` in a package's `__init__.py` cannot supply the `x` that it asks for."""
        module = frame.module.name
        is_own = frame.function is None and (binding.module, binding.symbol) == (module, name)
        return is_own and self._linker.modules.status(f"{module}.{name}").status == "missing"

    def _state(self, frame: Frame, binding: Binding, seen_from: int) -> State:
        if seen_from and _are_exclusive(frame, binding.block, seen_from):
            return State.DEAD
        state = self._linker.guards.state(frame, binding.block, binding.at, seen_from)
        if state is State.DEAD and binding.kind == "from" and frame.scope.blocks[binding.block].kind == "try":
            # `from m import a, b` binds `a` before it fails on `b`.
            failure = self._linker.failures.outcome(frame, binding.block).failure
            module, symbol = binding.module, binding.symbol
            if failure and failure.module == module and failure.symbol not in (None, symbol):
                return State.UNSURE if self.lookup(module, symbol).status != "missing" else state
        return state

    def _lookup(self, module_name: str, name: str) -> Answer:
        linker = self._linker
        module = linker.finder.find(module_name)
        if not name:  # the sieve's word for `lib.` at the end of a line
            return unknown("it is no name")
        if module is None:
            return linker.modules.name_in_unfound(module_name, name)
        facts = linker.sources.facts(module)
        if facts.scope.stars and (definer := self._stars.definer(module, name)):
            frame = linker.sources.frame(definer)
            answer = self.bound(frame, name, frame.scope.bindings[name][0])
        else:
            answer = MISSING if facts.problem else self.find(linker.sources.frame(module), name, 0, END)
        if answer.status == "present" and not module.is_stubbed:
            if module_name in facts.tampering.aliases and not linker.replacements.keeps_its_names(module):
                theirs = linker.replacements.lookup(module, name)
                return theirs if theirs and theirs.status == "present" else answer._replace(certain=False)
            if isinstance(answer.value, ModuleValue) and answer.value.name == f"{module_name}.{name}":
                return answer._replace(loads=(answer.value.name,))
            return answer._replace(value=PRESENT.value) if linker.patches.replaces(module_name, name) else answer
        if module.locations and linker.finder.find(submodule := f"{module_name}.{name}"):
            value = PRESENT.value if linker.dynamic.may_shadow(module, name) else ModuleValue(submodule)
            return Answer("present", value=value, loads=(submodule,))
        if name in EVERY_MODULE_HAS or (name == "__path__" and module.locations):
            return PRESENT
        return linker.dynamic.lookup(module, name, answer)

    def _star(self, frame: Frame, star: Step, name: str) -> Answer:
        linker = self._linker
        state = linker.guards.state(frame, star.block, star.at + 1)
        if state is State.DEAD:
            return MISSING
        module = linker.finder.find(star.module)
        if module is None:
            found = linker.modules.status(star.module, frame.module).status
            return MISSING if found == "missing" and star.block else unknown(f"it may come from {star.module}")
        # A cycle of star imports adds nothing.
        answer = self._memo.answer((module, name), self._star_export, MISSING)
        return answer if state is State.LIVE else answer._replace(certain=False)

    def _exports(self, frame: Frame, decorator: Code) -> bool:
        """Whether a decorator may add what it decorates to `__all__`."""
        value = self.resolve(frame, decorator.head)
        if isinstance(value, FunctionValue | ClassValue):
            return self._linker.sources.summary(value).mentions("__all__")
        return decorator.head not in ("staticmethod", "property")

    def _star_export(self, module: Module, name: str) -> Answer:
        frame = self._linker.sources.frame(module)
        lists = self.reaching(frame, frame.scope.bindings.get("__all__", []))
        has_list, is_sure = bool(lists.bindings), lists.certain
        if not has_list and name.startswith("_") and not module.is_stubbed and not frame.scope.stars:
            return MISSING
        if has_list and not module.is_stubbed and (listed := self._exported(module)) is not None:
            if name not in listed:
                if not is_sure and name[0] != "_" and (bare := self._in_namespace(module, name)).status != "missing":
                    return bare._replace(certain=False)  # there may be no `__all__` at all
                decorators = [code for binding in frame.scope.bindings.get(name, ()) for code in binding.decorators]
                return PERHAPS if any(self._exports(frame, code) for code in decorators) else MISSING
            answer = self.lookup(module.name, name)
            return PERHAPS if answer.status == "missing" else answer
        if self._memo.is_open((module.name, name)):
            return MISSING
        if not has_list and name.startswith("_") and self.own(frame, "__all__").status == "missing":
            return unknown(f"it may come from {module.name}") if module.is_stubbed and name[:2] != "__" else MISSING
        if not module.is_stubbed and not has_list:
            return self._in_namespace(module, name)
        answer = self.lookup(module.name, name)
        if answer.status == "missing" and not answer.certain:
            return unknown(f"it may come from {module.name}, which is compiled", Cause.COMPILED)
        return answer._replace(certain=False) if answer.status == "present" and has_list else answer

    def _in_namespace(self, module: Module, name: str) -> Answer:
        """With no `__all__`, a star import copies what is there, and asks no hook."""
        linker = self._linker
        facts = linker.sources.facts(module)
        if facts.problem or module.name in facts.tampering.aliases:
            return self.lookup(module.name, name)
        answer = self.find(linker.sources.frame(module), name, 0, END)
        if answer.status != "missing":
            return answer
        if linker.patches.adds(module.name, name) or (module.locations and linker.finder.find(f"{module.name}.{name}")):
            return PERHAPS
        return linker.writes.lookup(module, name) or MISSING


def _is_plain(frame: Frame, binding: Binding) -> bool:
    if binding.kind == "from":
        return binding.module != frame.module.name
    return binding.kind in ("def", "class", "assign", "module")


def _are_exclusive(frame: Frame, first: int, second: int) -> bool:
    """Whether two blocks lie in opposite branches of one `if`."""
    branches = {(held.at, held.parent): held.kind for _, held in frame.enclosing(first) if held.kind in ("if", "else")}
    return any(
        held.kind in ("if", "else") and branches.get((held.at, held.parent), held.kind) != held.kind
        for _, held in frame.enclosing(second)
    )
