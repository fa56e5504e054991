"""Places in the code, found from a line or a word, and what guards each within its module."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from depcheck.facts.model import END, Step, Use, line_of
from depcheck.graph.reach import Reach
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import OPEN, Exposure, Failure, Verdict, worst
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import Lineage

_NO_USE = re.compile(r"(?:from [\w.]+ )?import [\w., ]+(?:#.*)?|#[^{]*")
_INSISTS = re.compile(r"(?i)[\w.]*(requir|ensure|assert|check|raise|verify)")


class Site(NamedTuple):
    frame: Frame
    block: int
    at: int
    tests: tuple[tuple[str, bool], ...] = ()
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

    def of_import(self, module: Module, seen: Step) -> Site | None:
        """The place of an import that the sieve saw in a function. None when it was no import after all."""
        line = line_of(seen.at)
        frame = self._linker.sources.frames_at(module, line)[-1]
        for step in frame.scope.steps:
            if step.text == seen.text and step.kind == seen.kind and line_of(step.at) == line:
                return Site(frame, step.block, step.at, deferred=step.kind == "lazy")
        # A call of import_module within a larger expression is no step of its own.
        calls = (use for use in frame.scope.uses if use.call and line_of(use.at) == line)
        return next((site_of_use(frame, use) for use in calls if re.search("import|azy", use.parts[-1])), None)

    def on_line(self, module: Module, line: int) -> Site:
        """The place of whatever stands on a line, as nearly as the facts tell."""
        frame = self._linker.sources.frames_at(module, line)[-1]
        uses = frame.scope.uses if frame.function else self._linker.sources.top_level_uses(module)
        items: list[Use | Step] = [*uses, *frame.scope.steps]
        placed = [(item.at, item.block) for item in items if line_of(item.at) <= line]
        bound = [
            (item.at, item.block)
            for items in frame.scope.bindings.values()
            for item in items
            if line_of(item.at) >= line
        ]
        exact = [place for place in placed if line_of(place[0]) == line]
        at, block = min(exact or bound, default=max(placed, default=(0, 0)))
        return Site(frame, block, at)

    def lines_with(self, module: Module, pattern: str) -> list[int]:
        text, lines, line, done = self._linker.sources.text(module), [], 1, 0
        for found in re.finditer(pattern, text):
            line += text.count("\n", done, found.start())
            done = found.start()
            lines.append(line)
        return lines

    def lines_using(self, module: Module, word: str) -> list[int]:
        """As `lines_with`, less the lines that are all import or comment: nothing need be parsed for them."""
        line = self._linker.sources.line
        found = dict.fromkeys(self.lines_with(module, word))
        return [number for number in found if not _NO_USE.fullmatch(line(module, number) or "")]

    def uses_on(self, module: Module, lines: Iterable[int], in_functions: bool = True) -> Iterator[tuple[Frame, Use]]:
        """Every use in the scopes that hold these lines."""
        sources = self._linker.sources
        top = sources.frame(module)
        frames: dict[Frame, None] = {}
        for line in lines:
            function = sources.function_at(top, line)
            if function is None or in_functions:
                frames.update(dict.fromkeys(sources.frames_at(module, line)[1:] or [top]))
            elif function.binding and line <= function.binding.line + function.binding.text.count("\n"):
                frames.update(dict.fromkeys(filter(None, [sources.function_frame(function)])))
        for frame in frames:
            if frame.function is None:
                yield from ((frame, use) for use in sources.top_level_uses(module))
                continue
            if in_functions:
                yield from ((frame, use) for use in frame.scope.uses)
            yield from self._header_uses(frame)

    def _header_uses(self, frame: Frame) -> Iterator[tuple[Frame, Use]]:
        function = frame.function
        assert function and function.binding
        members = self._linker.sources.members(function.owner) if function.owner else {}
        for use in frame.scope.header_uses:
            if use.parts[0] not in members:
                yield function.frame, Use(use.parts, use.at, function.binding.block, use.tests, use.call, use.deferred)

    def verdict(self, site: Site, failure: Lineage | None) -> Verdict:
        """Conditions, handlers, and earlier statements that stop the code for want of an optional package."""
        linker, frame = self._linker, site.frame
        if site.precedes_all:
            return OPEN
        result = linker.guards.verdict(frame, site.block, site.at, None if site.deferred else failure, site.tests)
        if result.exposure is Exposure.DEAD:
            return result
        return worst(result, self._earlier_absence(site))

    def _earlier_absence(self, site: Site) -> Verdict:
        linker, frame = self._linker, site.frame
        # What start-up needs is no option: once it is installed, the next fault would strike.
        is_optional = not self._reach.is_always_loaded(frame.module.name)
        stopped_at = linker.failures.of_module(frame.module).absence_at if is_optional else END
        if stopped_at < (site.at if site.runs_on_import else END) and (line := line_of(stopped_at)) != site.line:
            return Verdict(Exposure.GUARDED, f"the module stops at line {line}, for want of a package", True)
        for package in ancestors(frame.module.name) if is_optional else ():
            if (
                (failure := linker.failures.load_failure(package))
                and failure.is_optional
                and failure.file != frame.module.file
            ):
                return Verdict(Exposure.GUARDED, f"{package} does not load, for want of a package", True)
        for step in frame.scope.steps if site.block or frame.function else ():
            if line_of(step.at) >= site.line:
                break
            if frame.is_within(site.block, step.block) and self._stops(frame, step):
                return Verdict(Exposure.GUARDED, f"line {line_of(step.at)} fails first, for want of a package", True)
        return OPEN

    def _stops(self, frame: Frame, step: Step) -> bool:
        linker = self._linker
        if step.kind == "import":
            result = linker.failures.importing(frame.module, step.text, step.names, 0)
            return isinstance(result, Failure) and result.is_optional
        if step.kind == "evaluate" and frame.function and _INSISTS.match(step.text):
            return linker.evaluator.attempt(frame, step.text, step.block, step.at).raised is not None
        return False
