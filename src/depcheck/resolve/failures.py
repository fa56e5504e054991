"""Which statement of a `try` body, or of a whole module, is the first to fail."""

from __future__ import annotations

import builtins
import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from depcheck import limits
from depcheck.facts.code import Code
from depcheck.facts.model import END, Step
from depcheck.facts.summary import Summary
from depcheck.modules.module import Module, ancestors
from depcheck.queries.ledger import Entry
from depcheck.queries.results import Kept
from depcheck.resolve.answers import Cause, Failure, State
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import IMPORT_ERROR, NO_MODULE, Lineage, Raised, Unknown, builtin_lineage, lineage_of

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError", "PackageNotFoundError", "DistributionNotFound")
_MAY_IMPORT = re.compile(r"(?i)import|require|load|check|version|distribution")


@dataclass(slots=True)
class Outcome:
    """It is filled in statement by statement, and each statement may consult what is known of those before it."""

    failure: Failure | None = None
    failed_at: int = END
    failed_end: int = END
    doubted_at: int = END  # the first statement that may fail
    absence: Step | None = None  # the first that fails because a package is not installed

    @property
    def is_doubted(self) -> bool:
        return self.doubted_at < self.failed_at


def only_import_errors(caught: list[str], code: Summary) -> bool:
    """Whether handlers catch nothing that this code, which cannot be followed, is likely to raise."""
    return all(name.endswith(_IMPORT_ERRORS) for name in caught) and not code.matches(_MAY_IMPORT)


class Failures:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._ledger = linker.ledger
        self._imports: dict[tuple[str, bool, str], Entry[Failure | bool]] = self._ledger.table()
        self._bodies: dict[tuple[Frame, int], Entry[Outcome]] = self._ledger.table()
        self._loading: dict[str, bool] = {}  # the modules in hand, and whether each has been taken to load
        self._modules: Kept[Outcome] = linker.archive.kept("outcomes", Outcome)

    def load_failure(self, name: str) -> Failure | None:
        """Why importing a module raises, its parents aside. A cycle alone fails nothing."""
        module = self._linker.finder.find(name)
        if module is None or module.is_stdlib:
            return None
        if module.kind == "foreign":
            return Failure(NO_MODULE, f"No module named {name!r}", module.file, 0, name)
        return None if module.is_stubbed else self.of_module(module).failure

    def of_module(self, module: Module) -> Outcome:
        name = module.name
        if self._modules.recall(name) is None:
            self.load_failure(name.rpartition(".")[0])  # its package loads first, and may enter a cycle elsewhere
        outcome = Outcome()
        found = self._modules.get(name, lambda: self._load(module, outcome), outcome)
        if name in self._loading and found.failure is None:
            self._loading[name] = True
        return found

    def outcome(self, frame: Frame, body: int) -> Outcome:
        """Of a `try` body."""
        outcome = Outcome()
        return self._ledger.remember(self._bodies, (frame, body), lambda: self._work_out(frame, body, outcome), outcome)

    def _load(self, module: Module, outcome: Outcome) -> Outcome:
        self._linker.finder.note(module)
        self._request_imports(frame := self._linker.sources.frame(module))
        self._loading[module.name] = False
        self._work_out(frame, 0, outcome)
        if self._loading.pop(module.name) and outcome.failure and not self._is_entered_by_its_package(module.name):
            self._ledger.retract()  # or else the others in its cycle would fail only when asked about first
        return outcome

    def _request_imports(self, frame: Frame) -> None:
        """The workers read the later ones while the first is weighed."""
        linker = self._linker
        for step in frame.scope.steps if not linker.sources.has_depth(frame.module) else ():
            if step.kind == "import" and not step.block and (imported := linker.finder.locate(step.module)):
                linker.sources.request(imported)

    def _is_entered_by_its_package(self, name: str) -> bool:
        """CPython then enters the cycle there too, and the members that have finished stay loaded."""
        linker, (parent, _, last) = self._linker, name.rpartition(".")
        packages = filter(None, map(linker.finder.find, ancestors(name)))
        steps = (step for package in packages for step in linker.sources.facts(package).scope.steps)
        is_named = any(step.module == name or (step.module == parent and last in step.names) for step in steps)
        return is_named or not self._loading.keys().isdisjoint(ancestors(name))

    def _work_out(self, frame: Frame, body: int, outcome: Outcome) -> Outcome:
        try:
            self._run(frame, body, outcome)
        except RecursionError:  # at the far end of an enormous chain of imports
            outcome.doubted_at = 0
        return outcome

    def thrown_by(self, frame: Frame, handler: int) -> Raised | None:
        """The exception that a handler puts in the place of the one that it caught."""
        raises = (step for step in frame.scope.steps if step.kind == "raise" and frame.is_within(step.block, handler))
        step = next((step for step in reversed([*raises]) if step.code), None)  # those before it have conditions
        if step is None or (lineage := self._lineage(frame, step)) is None:
            return None
        said = self._linker.evaluator.evaluate(frame, step.code, step.block, step.at)
        return Raised(lineage, said.message if isinstance(said, Raised) else "")

    def first_attempt(self, frame: Frame, block: int) -> Failure | None:
        """For a line in a handler, the failure that led there."""
        handlers = (held for _, held in frame.enclosing(block) if held.kind == "handler")
        return self.outcome(frame, handler.partner).failure if (handler := next(handlers, None)) else None

    def importing(self, importer: Module | None, name: str, symbols: tuple[str, ...], at: int = 0) -> Failure | bool:
        """The failure of an import statement; or else whether it might fail."""
        linker, file = self._linker, importer.file if importer else ""
        result = self._import_module(importer, name)
        if isinstance(result, Failure):
            return result if result.file else replace(result, file=file, at=at)
        for symbol in symbols:
            if symbol == "*":
                continue
            answer = linker.names.lookup(name, symbol)
            is_missing = answer.status == "missing" and answer.certain
            if is_missing and linker.modules.status(f"{name}.{symbol}", importer).cause is not Cause.EDITED_PATH:
                detail = f"cannot import name {symbol!r} from {name!r}"
                absent = answer.only_with is not None or linker.modules.is_absence(f"{name}.{symbol}")
                return Failure(IMPORT_ERROR, detail, file, at, name, symbol, absent, absent)
            result = result or answer.status != "present" or not answer.certain
            for loaded in answer.loads or self._own_submodule(importer, name, symbol, at):
                if failure := self.load_failure(loaded):
                    return failure
        return result

    def _own_submodule(self, importer: Module | None, name: str, symbol: str, at: int) -> tuple[str, ...]:
        """What `from . import x` loads in a package's `__init__.py`, whatever `x` is bound to in the end."""
        if importer is None or importer.name != name or not at or not self._linker.finder.find(f"{name}.{symbol}"):
            return ()
        scope = self._linker.sources.facts(importer).scope
        may_be_bound = any(one.at < at for one in (*scope.bindings.get(symbol, ()), *scope.stars[:1]))
        return () if may_be_bound or "__getattr__" in scope.bindings else (f"{name}.{symbol}",)

    def _import_module(self, importer: Module | None, name: str) -> Failure | bool:
        """A failure of the importing line itself has no file yet."""
        # The user's folder may have the name of a distribution, and has none of its requirements.
        key = (importer.dist_name, importer.owner is None, name) if importer else ("", True, name)
        return self._ledger.remember(self._imports, key, lambda: self._import_with_parents(importer, name))

    def _import_with_parents(self, importer: Module | None, name: str) -> Failure | bool:
        parent = name.rpartition(".")[0].rstrip(".") if name.count(".") < limits.MODULE_NAME_PARTS else ""
        doubted = self._import_module(importer, parent) if parent else False
        if isinstance(doubted, Failure):
            return doubted
        answer = self._linker.modules.status(name, importer)
        if answer.status == "missing" and answer.certain:
            absent = self._linker.modules.is_absence(name)
            optional = absent and not self._linker.modules.is_promised(importer, name)
            return Failure(NO_MODULE, f"No module named {name!r}", "", 0, name, None, absent, optional)
        failure = self.load_failure(name)
        if failure and failure.is_optional and importer and self._linker.modules.is_promised(importer, name):
            provider = self._linker.finder.find(name)
            # A required package that cannot even be imported is a fault. Only parts of it may be optional.
            is_a_part = provider and "." in provider.name and failure.file.startswith(provider.file.partition("/")[0])
            return replace(failure, is_optional=bool(is_a_part))
        return failure or doubted or answer.status != "present"

    def _run(self, frame: Frame, body: int, outcome: Outcome) -> None:
        guards, steps, blocks = self._linker.guards, frame.scope.steps, frame.scope.blocks
        caught = frame.caught_by(body)
        for step in steps[bisect_left(steps, blocks[body].at, key=lambda step: step.at) if body else 0 :]:
            if body and not frame.is_within(step.block, body):
                break
            if blocks[step.block].inert or (not body and step.kind not in ("import", "raise")):
                continue
            # A look-up costs less than a condition, and evaluating an expression costs more.
            result = self._step(frame, step, caught) if step.kind == "import" else True
            if not result or (result is True and not body and step.kind == "import"):
                continue
            state = guards.state(frame, step.block, step.at, body) if step.block != body else State.LIVE
            if state is State.DEAD or (state is not State.LIVE and not body):
                continue
            result = result if step.kind == "import" else self._step(frame, step, caught)
            if not result or self._is_caught_inside(frame, step.block, body, result):
                continue
            if result is True or state is not State.LIVE:
                outcome.doubted_at = min(outcome.doubted_at, step.at)
                continue
            if outcome.failure is None:
                outcome.failure, outcome.failed_at, outcome.failed_end = result, step.at, step.end
            if result.is_optional:
                outcome.absence = step
            if result.is_optional or body:
                return

    def _is_caught_inside(self, frame: Frame, block: int, body: int, result: Failure | bool) -> bool:
        for index, held in frame.enclosing(block):
            if index == body:
                return False
            lineage = result.lineage if isinstance(result, Failure) else NO_MODULE
            if held.kind == "try" and self._linker.guards.catcher(frame, held, lineage):
                return True
            if held.kind == "with" and self._linker.guards.verdict(frame, index, held.at, lineage).exposure:
                return True
        return False

    def _step(self, frame: Frame, step: Step, caught: list[str]) -> Failure | bool:
        if step.kind == "import":
            result = self.importing(frame.module, step.module, step.names, step.at)
            if isinstance(result, Failure) and result.is_absence and step.block:
                # A fallback that is not installed does not make the first choice's failure optional.
                attempt = self.first_attempt(frame, step.block)
                if attempt and not attempt.is_absence:
                    return replace(result, is_absence=False, is_optional=False)
            return result
        if step.kind == "raise":
            return self._raise(frame, step)
        if step.kind == "lazy":
            return False
        if step.code.name.isidentifier() and self._is_undefined(frame, step):
            return Failure(
                lineage_of("NameError"), f"name {step.code.name!r} is not defined", frame.module.file, step.at
            )
        run = self._linker.evaluator.attempt(frame, step.code, step.block, step.at) if step.kind == "evaluate" else None
        if run and (raised := run.raised):
            return Failure(raised.lineage, raised.message, frame.module.file, step.at, is_absence=run.trace.met_absence)
        may_fail = run is None or run.trace.risks > 0 or isinstance(run.value, Unknown)
        return may_fail and not only_import_errors(caught, step.code.summary)

    def _is_undefined(self, frame: Frame, step: Step) -> bool:
        """A bare name in a `try` asks whether a build or a shell has defined it."""
        linker, name = self._linker, step.code.name
        if linker.names.find(frame, name, step.block, step.at).status != "missing" or hasattr(builtins, name):
            return False
        return name not in ("__file__", "__path__", "__builtins__") and not linker.patches.adds("builtins", name)

    def _raise(self, frame: Frame, step: Step) -> Failure | bool:
        attempt = self.first_attempt(frame, step.block)
        lineage = self._lineage(frame, step) if step.code else None
        if attempt:
            return replace(attempt, lineage=lineage or attempt.lineage)
        if lineage is None and not step.code:
            return True
        lineage = lineage or lineage_of("Exception")
        # A module that declines to load under some condition is, as a rule, asking for a package or a platform.
        conditional = any(held.kind in ("if", "else") for _, held in frame.enclosing(step.block))
        return Failure(
            lineage, str(step.code), frame.module.file, step.at, frame.module.name, None, conditional, conditional
        )

    def _lineage(self, frame: Frame, step: Step) -> Lineage | None:
        name = step.code.head
        evaluator = self._linker.evaluator
        return builtin_lineage(name) or evaluator.lineage(evaluator.evaluate(frame, Code(name), step.block, step.at))
