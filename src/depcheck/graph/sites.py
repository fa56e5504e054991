"""Places in the code, found from a position or a word, and what guards each within its module."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from depcheck.facts.code import Code
from depcheck.facts.model import Step, Use, line_of, position
from depcheck.graph.imports import Import
from depcheck.graph.reach import Reach
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import OPEN, Exposure, Failure, Verdict, worst
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import Lineage

_INSISTS = re.compile(r"(?i)requir|ensure|assert|check|raise|verify")


class Site(NamedTuple):
    frame: Frame
    block: int
    at: int
    tests: tuple[tuple[Code, bool], ...] = ()
    deferred: bool = False  # in a lambda, a generator expression or a lazy loader
    precedes_all: bool = False  # it strikes as the file is compiled, before any line runs

    @property
    def line(self) -> int:
        return line_of(self.at)

    @property
    def runs_on_import(self) -> bool:
        return self.frame.function is None and not self.deferred


def site_of_use(frame: Frame, use: Use) -> Site:
    return Site(frame, use.block, use.at, use.tests, use.deferred)


class Sites:
    def __init__(self, linker: Linker, reach: Reach) -> None:
        self._linker, self._reach = linker, reach

    def of_import(self, statement: Import) -> Site:
        step, is_lazy = statement.step, statement.step.kind == "lazy"
        if statement.place == "top level":
            return Site(self._linker.sources.frame(statement.importer), step.block, step.at, deferred=is_lazy)
        site = self.at(statement.importer, step.at)
        # A call of import_module may stand under a condition within its statement.
        use = next((use for use in site.frame.scope.uses if step.at <= use.at < step.end and use.call), None)
        return site._replace(tests=use.tests if use else (), deferred=is_lazy or bool(use and use.deferred))

    def at(self, module: Module, at: int) -> Site:
        """The statement that holds a position."""
        sources = self._linker.sources
        frames = sources.frames_at(module, line_of(at))
        start, block = sources.with_uses(frames[-1]).statement_at(at)
        if not start and frames[-1].function:  # in a function's header
            frames.pop()
            start, block = sources.with_uses(frames[-1]).statement_at(at)
        return Site(frames[-1], block, start)

    def on_line(self, module: Module, line: int) -> Site:
        return self.at(module, position(line + 1) - 1)

    def frames_of(self, module: Module, functions: Iterable[int]) -> Iterator[Frame]:
        """Of the outermost functions that start on these lines, and of all within them."""
        sources = self._linker.sources
        for line in sorted(set(functions)):
            for frame in sources.frames_at(module, line)[1:2]:
                yield from (frame, *sources.frames_within(frame, frame.scope.bindings))

    def uses(
        self, module: Module, words: Collection[str], in_functions: bool = True, whole: Collection[int] = ()
    ) -> Iterator[tuple[Frame, Use]]:
        """Those that have one of the words, and all in the functions `whole`, where 0 stands for the top level."""
        sources = self._linker.sources
        top = sources.frame(module)
        frames = dict.fromkeys([*([top] if 0 in whole else []), *self.frames_of(module, whole)], True)
        for line in sources.file(module).lines_with(*words) if words else ():
            for frame in sources.frames_at(module, line)[1:] or [top]:
                frames.setdefault(frame, False)
        for frame, is_whole in frames.items():
            found = [(frame, use) for use in sources.with_uses(frame).uses] if in_functions or frame is top else []
            if frame.function and (in_functions or frame.parent is top):
                found += self._header_uses(frame)
            yield from (pair for pair in found if is_whole or any(part in words for part in pair[1].parts))

    def _header_uses(self, frame: Frame) -> Iterator[tuple[Frame, Use]]:
        function = frame.function
        assert function and function.binding
        members = self._linker.sources.members(function.owner) if function.owner else {}
        for use in frame.scope.header_uses:
            if use.parts[0] not in members:
                yield function.frame, Use(use.parts, use.at, function.binding.block, use.tests, use.call, use.deferred)

    def verdict(self, site: Site, failure: Lineage | None) -> Verdict:
        """Conditions, handlers, and earlier statements that stop the code because an optional package is absent."""
        linker, frame = self._linker, site.frame
        if site.precedes_all:
            return OPEN
        if frame.function and self._reach.is_idle(frame.module, site.at):
            return Verdict(Exposure.DEAD, "the launch's options do not lead here")
        result = linker.guards.verdict(frame, site.block, site.at, None if site.deferred else failure, site.tests)
        if result.exposure is Exposure.DEAD:
            return result
        return worst(result, self._earlier_absence(site))

    def _earlier_absence(self, site: Site) -> Verdict:
        linker, frame = self._linker, site.frame
        # What start-up needs is no option: once it is installed, the next fault would strike.
        is_optional = not self._reach.is_always_loaded(frame.module.name)
        stop = linker.failures.of_module(frame.module).absence if is_optional else None
        if stop and (stop.end < site.at or not (site.runs_on_import or stop.at <= site.at <= stop.end)):
            return _accident(f"the module stops at line {line_of(stop.at)}")
        for package in ancestors(frame.module.name) if is_optional else ():
            failure = linker.failures.load_failure(package)
            if failure and failure.is_optional and failure.file != frame.module.file:
                return _accident(f"{package} does not load")
        for step in frame.scope.steps if site.block or frame.function else ():
            if step.at >= site.at:
                break
            if step.end < site.at and frame.is_within(site.block, step.block) and self._stops(frame, step):
                return _accident(f"line {line_of(step.at)} fails first")
        return OPEN

    def _stops(self, frame: Frame, step: Step) -> bool:
        linker = self._linker
        if step.kind == "import":
            result = linker.failures.importing(frame.module, step.module, step.names)
            return isinstance(result, Failure) and result.is_optional
        if step.kind == "evaluate" and frame.function and step.code.callee:  # a helper that insists on something
            raised = linker.evaluator.attempt(frame, step.code, step.block, step.at).raised
            return raised is not None and bool(raised.raised_in or _INSISTS.search(step.code.callee))
        return False


def _accident(what: str) -> Verdict:
    return Verdict(Exposure.GUARDED, f"{what}, because a package is not installed", is_accident=True)
