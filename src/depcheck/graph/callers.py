"""Whether a function's failure is guarded by those who call it."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.facts import traits
from depcheck.facts.model import Use, line_of
from depcheck.graph.reach import Reach
from depcheck.graph.sites import Site, Sites, site_of_use
from depcheck.modules.module import Module
from depcheck.resolve.answers import OPEN, Exposure, State, Verdict, worst
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import ClassValue, FunctionValue, Lineage

_DEPTH = 5
_CHOSEN = Verdict(Exposure.UNSURE, "nothing calls it by name, and its file reads a version")
_Met = dict[tuple[FunctionValue, Lineage | None], Verdict]


class Callers:
    def __init__(self, linker: Linker, reach: Reach, sites: Sites) -> None:
        self._linker, self._reach, self._sites = linker, reach, sites
        self._references_in = linker.ledger.memo(self._find_references)
        self.verdict = linker.ledger.memo(lambda function, failure: self._verdict(function, failure, {}, 0))

    def _verdict(self, function: FunctionValue, failure: Lineage | None, met: _Met, depth: int) -> Verdict:
        key = (function, failure)
        if key not in met:
            met[key] = Verdict(Exposure.DEAD)  # a function's calls of itself add nothing
            defined = self._definition(function)
            is_dead = defined.exposure is Exposure.DEAD
            met[key] = defined if is_dead else worst(defined, self._by_callers(function, failure, met, depth))
        return met[key]

    def _definition(self, function: FunctionValue) -> Verdict:
        linker, binding, frame = self._linker, function.binding, function.frame
        assert binding
        result = linker.guards.verdict(frame, binding.block, binding.at, None)
        if frame.function and result.exposure is not Exposure.DEAD:
            result = worst(result, self._definition(frame.function))
        if linker.guards.state(frame, binding.block, binding.at) is State.DEAD and result.exposure < Exposure.DEAD:
            return Verdict(Exposure.DEAD, "the `try` that defines it fails first")
        return worst(result, linker.guards.decorator_verdict(function), self._by_owner(function))

    def _by_owner(self, method: FunctionValue) -> Verdict:
        """A class that its package chooses only for another version has methods that were written for that one."""
        reason = None
        for frame, use in self.references(method.owner) if method.owner else ():
            verdict = self._sites.verdict(site_of_use(frame, use), None)
            if verdict.exposure is not Exposure.DEAD:
                return OPEN
            reason = reason or verdict.reason
        return Verdict(Exposure.UNSURE, f"its class is not chosen: {reason}") if reason else OPEN

    def _by_callers(self, function: FunctionValue, failure: Lineage | None, met: _Met, depth: int) -> Verdict:
        # What calls a special method is not written out, but what makes the object is.
        is_special = function.owner and function.name.startswith("__") and function.name.endswith("__")
        subject = function.owner if is_special and function.owner else function
        if function.name != "__init__" and is_special:
            failure = None
        best: Verdict | None = None
        is_called, is_choice = False, self._may_be_chosen(function)
        for frame, use in self.references(subject):
            site, is_called = site_of_use(frame, use), is_called or use.call is not None
            found = self._at_reference(site, failure if use.call else None, met, depth)
            if found.exposure is Exposure.OPEN and not use.call and failure:
                found = self.as_a_value(site, failure)
            if found.exposure is Exposure.OPEN and (use.call or use.tests or not is_choice):
                return OPEN
            if found.exposure is Exposure.OPEN:
                best = _CHOSEN
            if found.reason and (best is None or found.exposure < best.exposure):
                best = Verdict(
                    found.exposure, f"its caller at {frame.module.file}:{site.line} is guarded: {found.reason}"
                )
        is_hidden = _is_private(subject) and not (subject.binding and subject.binding.decorators)
        if best is None and self._is_defined_again(function):
            return Verdict(Exposure.DEAD, "a later definition takes its place")
        if best is None and is_hidden and function.owner is None and not self._is_quoted(function):
            return Verdict(Exposure.UNSURE, f"nothing refers to {function.name}()")
        if best is None:
            return _CHOSEN if is_choice else OPEN
        if best.exposure is Exposure.DEAD and not is_called and not is_hidden:
            return best._replace(exposure=Exposure.GUARDED)  # a patch that is never put in place
        # Anyone may call a public function, with no such guard.
        return best if is_hidden else best._replace(exposure=Exposure.UNSURE)

    def _at_reference(self, site: Site, failure: Lineage | None, met: _Met, depth: int) -> Verdict:
        result = self._sites.verdict(site, failure)
        caller = site.frame.function
        if caller is None or result.exposure is Exposure.DEAD:
            return result
        if depth < _DEPTH and _is_private(caller):
            return worst(result, self._verdict(caller, failure, met, depth + 1))
        return worst(result, self._definition(caller))

    def as_a_value(self, site: Site, failure: Lineage) -> Verdict:
        """A function that is passed on may be called under any `try` around it, or in a helper of that statement."""
        linker, frame = self._linker, site.frame
        bodies = (block for block in frame.scope.blocks if block.kind == "try") if frame.function else ()
        if not site.deferred and any(linker.guards.catcher(frame, body, failure) for body in bodies):
            return Verdict(Exposure.UNSURE, "a `try` there may catch it")
        scope = linker.sources.with_uses(frame)
        first = scope.statement_at(site.at)[0]
        for use in (use for use in scope.uses if use.call and first <= use.at < site.at):
            helper = linker.names.resolve(frame, ".".join(use.parts), use.block, use.at)
            inner = linker.sources.function_frame(helper) if isinstance(helper, FunctionValue) else None
            if inner and any(linker.guards.catcher(inner, body, failure) for body in inner.scope.blocks):
                return Verdict(Exposure.UNSURE, f"it is handed to {use.parts[-1]}(), which may catch it")
        return OPEN

    def _may_be_chosen(self, function: FunctionValue) -> bool:
        """Tables, loops and computed names choose among private functions in too many ways to follow."""
        file = self._linker.sources.file(function.frame.module)
        is_private = _is_private(function) and function.frame.function is None
        return (is_private and traits.reads_a_version(file)) or traits.is_named_by_version(file, function.name)

    def _is_defined_again(self, function: FunctionValue) -> bool:
        linker, frame, binding = self._linker, function.frame, function.binding
        if binding is None or binding.decorators or frame.function:
            return False
        if function.owner:
            final = linker.classes.own_bindings(function.owner, function.name)
        else:
            final = linker.names.reaching(frame, frame.scope.bindings.get(function.name, [])).bindings
        return bool(final) and all(one.kind == "def" and one is not binding for one in final)

    def _is_quoted(self, function: FunctionValue) -> bool:
        strings = self._linker.sources.file(function.frame.module).strings_with(function.name)
        return function.name in (text.rpartition(":")[2] for text in strings)

    def references(self, subject: FunctionValue | ClassValue) -> Iterator[tuple[Frame, Use]]:
        definer = subject.frame.module
        for module in self._users(definer) if subject.frame.function is None else [definer]:
            yield from self._references_in(module, subject)

    def _find_references(self, module: Module, subject: FunctionValue | ClassValue) -> list[tuple[Frame, Use]]:
        is_method = isinstance(subject, FunctionValue) and subject.owner is not None
        return [
            (frame, use)
            for frame, use in self._sites.uses(module, [subject.name])
            if not frame.scope.blocks[use.block].inert and self._means(frame, use, subject, is_method)
        ]

    def _means(self, frame: Frame, use: Use, subject: FunctionValue | ClassValue, is_method: bool) -> bool:
        index = use.parts.index(subject.name)
        if is_method:
            return index > 0
        if isinstance(subject, ClassValue) and subject.binding.line <= line_of(use.at) <= subject.binding.end:
            return frame.module is not subject.frame.module
        value = self._linker.names.resolve(frame, ".".join(use.parts[: index + 1]), use.block, use.at)
        return value is subject or (index == 0 and not isinstance(value, FunctionValue | ClassValue))

    def _users(self, module: Module) -> list[Module]:
        """The module, those of its distribution that import it, and those that import a package which does."""
        direct = self._reach.own_importers(module.name)
        packages = [package for package in direct if module.name.startswith(f"{package}.")]
        names = [*direct, *(user for package in packages for user in self._reach.own_importers(package))]
        return list(dict.fromkeys([module, *filter(None, map(self._linker.finder.find, names))]))


def _is_private(definition: FunctionValue | ClassValue) -> bool:
    is_special = definition.name.endswith("__")
    return (definition.name.startswith("_") and not is_special) or definition.frame.function is not None
