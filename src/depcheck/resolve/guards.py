"""Whether a line runs in this environment, and whether a failure on it would be caught."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from depcheck.facts import flow, traits
from depcheck.facts.code import Code
from depcheck.facts.model import Block, is_main_test, line_of
from depcheck.facts.uses import UNKNOWN_KEY
from depcheck.resolve.answers import OPEN, Exposure, State, Verdict, worst
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, Doubt, FunctionValue, Lineage, Raised, Unknown, builtin_lineage

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_VERSION_ERRORS = ("ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "NameError")
_DATA_ERRORS = ("KeyError", "IndexError", "ValueError", "StopIteration", "FileNotFoundError", "TimeoutError")
_INSPECTS_A_SIGNATURE = re.compile(r"signature|argspec|co_varnames|_fields\b")
_MAY_SWALLOW = re.compile(r"(?i)import|suppress|ignore|optional|catch_(?!warn)|safe|try|lazy|error|exception")
_GUARDING_DECORATOR = re.compile(r"(?i)requir|skip|only|needs|availab|version|suppress|catch|ignore|safe|jit|kernel$")
_STAND_INS = {UNKNOWN_KEY: "a table's key", flow.UNKNOWN_MATCH: "a `case`"}
_CONDITION_CHARACTERS = 80


class Guards:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._decided = linker.ledger.memo(self._decide, State.UNSURE)

    def state(self, frame: Frame, block: int, at: int, given: int = 0, *, by_default: bool = False) -> State:
        """Whether a position is reached, supposing that the block `given` is. `by_default`: and no variable is set."""
        if not block:
            return State.LIVE
        if frame.scope.blocks[block].inert:
            return State.DEAD
        result = State.LIVE
        for index, held in reversed(list(frame.enclosing(block))):
            if given and frame.is_within(given, index):
                continue
            state = self._own_state(frame, index, held, at)
            if by_default and state is State.UNSURE and held.kind in ("if", "else"):
                truth = self._linker.evaluator.test(frame, held.test, held.parent, held.at, by_default=True).value
                state = (
                    state if not isinstance(truth, bool) else State.LIVE if truth is (held.kind == "if") else State.DEAD
                )
            result = max(result, state)
            if result is State.DEAD:
                break
        return result

    def verdict(
        self,
        frame: Frame,
        block: int,
        at: int,
        failure: Lineage | None,
        tests: Iterable[tuple[Code, bool]] = (),
    ) -> Verdict:
        """What stands, within one scope, between a position and its failure being felt."""
        result = OPEN
        for index, held in reversed(list(frame.enclosing(block))):
            # A `try` body is judged by its handlers. One failure in it does not hide the next.
            if held.kind != "try" or self._stops_for_absence(frame, index, at):
                state = self._own_state(frame, index, held, at)
                if state is State.UNSURE and held.kind == "handler" and self._is_idle_fallback(frame, held):
                    reason = f"it is the fallback at line {line_of(held.at)}, for code that is not known to fail"
                    result = worst(result, Verdict(Exposure.GUARDED, reason))
                is_open = state is State.UNSURE and held.kind in ("if", "else")
                result = worst(result, self._by_default(frame, held) if is_open else _verdict(state, held))
            if result.exposure is Exposure.DEAD:
                return result
        for test, holds in tests:
            state = self._condition(frame, test, holds, block, at)
            result = worst(result, _verdict(state, Block("if", 0, at, test)))
        return worst(result, self._protection(frame, block, failure)) if failure else result

    def catcher(self, frame: Frame, body: Block, failure: Lineage) -> tuple[int, bool] | None:
        """The handler that takes an exception, and whether that is certain."""
        for index in body.handlers:
            handler = frame.scope.blocks[index]
            for caught in handler.catches:
                names = self._caught_names(frame, caught, handler)
                if names is None:
                    return index, False
                if not names.isdisjoint(failure):
                    return index, True
        return None

    def rethrown(self, frame: Frame, block: int, failure: Lineage) -> Raised | None:
        """What leaves the scope in the place of a failure, after the handlers that raise an exception of their own."""
        found = None
        for _, held in frame.enclosing(block):
            catcher = self.catcher(frame, held, found.lineage if found else failure) if held.kind == "try" else None
            if catcher and catcher[1] and (thrower := self._thrower(frame, catcher[0])):
                found = self._linker.failures.thrown_by(*thrower) or found
        return found

    def _caught_names(self, frame: Frame, caught: Code, handler: Block) -> set[str] | None:
        if lineage := builtin_lineage(caught.name):
            return {lineage[0]}
        evaluator = self._linker.evaluator
        return evaluator.exception_names(evaluator.evaluate(frame, caught, handler.parent, handler.at), caught.name)

    def _stops_for_absence(self, frame: Frame, body: int, at: int) -> bool:
        outcome = self._linker.failures.outcome(frame, body)
        return bool(outcome.failure and outcome.failure.is_absence and outcome.failed_end < at)

    def _own_state(self, frame: Frame, index: int, block: Block, at: int) -> State:
        if block.kind == "try":
            outcome = self._linker.failures.outcome(frame, index)
            if at > outcome.failed_at:
                return State.DEAD
            return State.UNSURE if at > outcome.doubted_at else State.LIVE
        if block.kind in ("handler", "no-exception"):
            return self._after_try(frame, index, block)
        return self._decided(frame, index)

    def _decide(self, frame: Frame, index: int) -> State:
        block = frame.scope.blocks[index]
        if block.inert:
            return State.DEAD
        if block.kind == "with":
            return State.LIVE
        if is_main_test(block) and frame.module in self._linker.sources.scripts:
            return State.ON_INPUT
        if block.kind == "loop":
            truth = self._linker.evaluator.truth(frame, block.test, block.parent, block.at)
            asks = truth is False or (isinstance(truth, Unknown) and truth.doubt is Doubt.ENVIRONMENT)
            return State.ON_INPUT if truth is True or (frame.function and not asks) else State.UNSURE
        return self._condition(frame, block.test, block.kind == "if", block.parent, block.at)

    def _condition(self, frame: Frame, test: Code, wanted: bool, block: int, at: int) -> State:
        truth = self._linker.evaluator.truth(frame, test, block, at)
        if isinstance(truth, Unknown):
            return State.ON_INPUT if truth.doubt is Doubt.INPUT else State.UNSURE
        return State.LIVE if truth == wanted else State.DEAD

    def _is_idle_fallback(self, frame: Frame, handler: Block) -> bool:
        """Code for another version is expected not to fit this one."""
        is_fallback = any(name in _VERSION_ERRORS for name in frame.caught_by(handler.partner))
        return is_fallback and self._linker.failures.outcome(frame, handler.partner).failure is None

    def _by_default(self, frame: Frame, block: Block) -> Verdict:
        """A line that runs unless some environment variable is set is as good as unguarded."""
        run = self._linker.evaluator.test(frame, block.test, block.parent, block.at, by_default=True)
        if run.value is (block.kind == "if") or (isinstance(run.value, Unknown) and run.value.doubt is Doubt.INPUT):
            return OPEN
        if isinstance(run.value, bool) and run.trace.versions:  # a test of versions, which a variable could override
            return _verdict(State.DEAD, block)._replace(exposure=Exposure.GUARDED)
        return _verdict(State.UNSURE, block)

    def _after_try(self, frame: Frame, index: int, block: Block) -> State:
        body = frame.scope.blocks[block.partner]
        outcome = self._linker.failures.outcome(frame, block.partner)
        is_about_data = frame.function and all(name in _DATA_ERRORS for name in frame.caught_by(block.partner))
        doubted = State.ON_INPUT if is_about_data else State.UNSURE
        if block.kind == "no-exception":
            return State.DEAD if outcome.failure else doubted if outcome.is_doubted else State.LIVE
        if outcome.failure is None:
            return doubted if outcome.is_doubted else State.DEAD
        catcher = self.catcher(frame, body, outcome.failure.lineage)
        if catcher and (catcher[0] == index or index not in body.handlers):
            return State.LIVE if catcher[1] and (len(body.handlers) == 1 or not outcome.is_doubted) else State.UNSURE
        return State.UNSURE if outcome.is_doubted or (catcher and not catcher[1]) else State.DEAD

    def _protection(self, frame: Frame, block: int, failure: Lineage) -> Verdict:
        result = OPEN
        for _, held in frame.enclosing(block):
            where = f"line {line_of(held.at)}"
            if held.kind == "with" and self._may_swallow(frame, held):
                result = Verdict(Exposure.UNSURE, f"the `with` at {where} may swallow the exception")
            elif held.kind == "try" and (catcher := self.catcher(frame, held, failure)):
                rethrows, thrower = frame.scope.blocks[catcher[0]].rethrows, self._thrower(frame, catcher[0])
                if thrower:
                    failure = getattr(self._linker.failures.thrown_by(*thrower), "lineage", failure)
                elif rethrows == "never" and catcher[1]:
                    return Verdict(Exposure.GUARDED, f"the `try` at {where} catches it", is_caught=True)
                if rethrows != "always":
                    result = Verdict(Exposure.UNSURE, f"the `try` at {where} may catch it")
        return result

    def _thrower(self, frame: Frame, handler: int) -> tuple[Frame, int] | None:
        """The block that raises whenever a handler runs: itself, or a helper, as in `fail(problem)`."""
        if frame.scope.blocks[handler].rethrows == "always":
            return frame, handler
        for step in (step for step in frame.scope.steps if step.block == handler and step.code.callee):
            callee = self._linker.names.resolve(frame, step.code.callee, step.block, step.at)
            if isinstance(callee, FunctionValue):
                node, inner = self._linker.sources.node(callee), self._linker.sources.function_frame(callee)
                if inner and node and flow.rethrows(node.body) == "always":
                    return inner, 0
        return None

    def decorator_verdict(self, function: FunctionValue) -> Verdict:
        """A decorator may skip a function, catch what it raises, or compile it as another language."""
        linker, frame = self._linker, function.frame
        for binding in filter(None, (function.binding, function.owner.binding if function.owner else None)):
            for name in (decorator.head for decorator in binding.decorators):
                value = linker.names.resolve(frame, name, binding.block, binding.at - 1)
                is_read = isinstance(value, FunctionValue) and not value.frame.module.is_stdlib
                if _GUARDING_DECORATOR.search(name) or (is_read and traits.swallows(linker.sources.summary(value))):
                    return Verdict(Exposure.UNSURE, f"@{name} may guard it")
        return OPEN

    def _may_swallow(self, frame: Frame, block: Block) -> bool:
        linker, name = self._linker, block.test.head
        manager = linker.names.resolve(frame, name, block.parent, block.at)
        if isinstance(manager, ClassValue) and not manager.frame.module.is_stdlib:
            manager = linker.classes.member(manager, "__exit__").value
        if isinstance(manager, FunctionValue) and not manager.frame.module.is_stdlib:
            return traits.may_stop_exceptions(linker.sources.summary(manager))
        return bool(_MAY_SWALLOW.search(getattr(manager, "name", name)))


def _verdict(state: State, block: Block) -> Verdict:
    if state <= State.ON_INPUT:
        return OPEN
    line = line_of(block.at)
    condition = str(block.test)
    what = f"`{condition}`" if len(condition) <= _CONDITION_CHARACTERS else "the condition"
    what = what if condition else "an exception"
    what = next((words for mark, words in _STAND_INS.items() if block.test.summary.mentions(mark)), what)
    if state is State.UNSURE and block.test.summary.matches(_INSPECTS_A_SIGNATURE):
        return Verdict(Exposure.GUARDED, f"{what} at line {line} asks what the callee takes")
    if state is State.UNSURE:
        return Verdict(Exposure.UNSURE, f"it depends on {what} at line {line}, which files cannot decide")
    return Verdict(Exposure.DEAD, f"{what} at line {line} rules it out here")
