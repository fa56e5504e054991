"""Work out conditions, tables and small helpers from their syntax. No scanned code is ever run."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from depcheck.facts.code import Code
from depcheck.facts.flow import TYPE_CHECKING_NAMES
from depcheck.facts.model import END, Binding, line_of
from depcheck.facts.summary import ASSIGNED
from depcheck.queries.ledger import Entry
from depcheck.resolve.answers import State
from depcheck.resolve.frame import Frame
from depcheck.resolve.interpreter.calls import Machine
from depcheck.resolve.interpreter.sharing import Shared
from depcheck.resolve.interpreter.state import Activation, OutOfFuel, Trace
from depcheck.resolve.interpreter.surroundings import Surroundings
from depcheck.resolve.names import EVERY_MODULE_HAS
from depcheck.resolve.values import (
    ENVIRONMENT,
    INPUT,
    OPAQUE,
    ClassValue,
    Doubt,
    ExceptionClass,
    FunctionValue,
    Lineage,
    ModuleValue,
    Raised,
    Unknown,
    Value,
    join,
    raised,
    unknown_named,
)

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_NESTED_CALLS = 60
_CONTAINERS = (list, dict, set)
Expression: TypeAlias = Code | ast.expr | None


class Run(NamedTuple):
    value: Value
    raised: Raised | None  # what every path raises
    trace: Trace


_SELF_DEPENDENT = Run(OPAQUE, None, Trace(risks=1))


class Evaluator:
    machine_class = Machine
    replays_local_changes = False

    def __init__(self, linker: Linker) -> None:
        self.linker = linker
        self.surroundings = Surroundings(linker)
        self._bindings: dict[tuple[int, bool], Entry[Run]] = linker.ledger.table()
        self._calls: dict[tuple[object, ...], Entry[Run]] = linker.ledger.table()
        self.shared = Shared()
        linker.memory.holds(self.shared)
        self._nesting = 0
        self._is_filled_later = linker.memory.cache(self._may_be_filled)

    def attempt(self, frame: Frame, code: Expression, block: int, at: int, *, by_default: bool = False) -> Run:
        """With `by_default`, environment variables are taken to be unset."""
        return self._run(lambda machine: _value(machine, code, Activation(frame, block, at)), by_default)

    def test(self, frame: Frame, code: Expression, block: int, at: int, *, by_default: bool = False) -> Run:
        """As `attempt`, for a condition."""
        return self._run(lambda machine: machine.truth(_value(machine, code, Activation(frame, block, at))), by_default)

    def evaluate(self, frame: Frame, code: Expression, block: int, at: int) -> Value:
        return self.attempt(frame, code, block, at).value

    def truth(self, frame: Frame, code: Expression, block: int, at: int) -> bool | Unknown:
        value = self.test(frame, code, block, at).value
        return value if isinstance(value, bool | Unknown) else OPAQUE

    def call_with_constants(
        self, function: FunctionValue, given: tuple[Value, ...], named: tuple[str, ...], by_default: bool
    ) -> Run:
        split = len(given) - len(named)
        arguments, keywords = list(given[:split]), dict(zip(named, given[split:], strict=True))
        key = (function, given, tuple(map(type, given)), named)
        if self._nesting > _NESTED_CALLS:
            return Run(OPAQUE, None, Trace(risks=1))
        self._nesting += 1
        try:
            return self._once(
                self._calls, key, by_default, lambda fresh: fresh.call_function(function, arguments, keywords)
            )
        finally:
            self._nesting -= 1

    def _once(
        self, known: dict[Any, Entry[Run]], key: object, by_default: bool, work: Callable[[Machine], Value]
    ) -> Run:
        """Only what asks for environment variables is worked out a second time, with their defaults."""
        ledger, run = self.linker.ledger, _SELF_DEPENDENT
        for mode in (False, True):
            is_new = (key, mode) not in known
            run = ledger.remember(known, (key, mode), lambda mode=mode: self._run(work, mode), run)  # type: ignore[misc]
            self.shared.add(run.value if is_new else None)
            if not (by_default and run.trace.asks_variables):
                break
        return run

    def execute(self, frame: Frame, code: Code, block: int, at: int) -> Run:
        """Run a whole statement of a module's top level, for what it raises."""
        return self._run(
            lambda machine: machine.explore(_statement(code, line_of(at)), lambda: Activation(frame, block, at)), True
        )

    def call(self, callee: Value, *arguments: Value) -> Run:
        return self._run(lambda machine: machine.call(callee, list(arguments), {}))

    def name(self, frame: Frame, name: str, *, initial: bool = False) -> Value:
        return self._run(lambda machine: self.load(machine, frame, name, 0, END, initial=initial)).value

    def lineage(self, value: Value) -> Lineage | None:
        """The class names of an exception, or of an exception class."""
        if isinstance(value, ExceptionClass | Raised):
            return value.lineage
        if isinstance(value, ClassValue):
            ancestry = self.linker.classes.ancestry(value)
            inherited = [base.__name__ for builtin in ancestry.builtins for base in builtin.__mro__[:-1]]
            if "BaseException" in inherited:
                return (*(base.name for base in ancestry.classes), *inherited)
        return None

    def exception_names(self, caught: Value, written: str) -> set[str] | None:
        """The classes that an `except` clause names; None when that cannot be told."""
        if isinstance(caught, tuple):
            names = [self.exception_names(item, "") for item in caught]
            return None if None in names else set().union(*filter(None, names))
        if isinstance(caught, ClassValue):
            return {caught.name}
        if isinstance(caught, ExceptionClass):
            return {caught.lineage[0]}
        last = written.rpartition(".")[2]
        return {last} if re.fullmatch(r"[A-Z][a-z]\w*|error|timeout", last) else None

    def load(self, machine: Machine, frame: Frame, name: str, block: int, at: int, *, initial: bool = False) -> Value:
        """A name's value at a position. With `initial`, what functions later make of a global is left aside."""
        linker = self.linker
        if name in TYPE_CHECKING_NAMES:
            return False
        frame, block, at = linker.names.scope_of(frame, name, block, at)
        module = frame.module
        is_global = frame.function is None
        if is_global and not initial and self._changes_later(frame, name):
            return unknown_named(name)
        bindings = linker.names.reaching(frame, frame.scope.bindings.get(name, []), block, at).bindings
        starred = self._from_star(machine, frame, name, at) if frame.scope.stars and not bindings else None
        if starred is not None:
            return starred[0]
        if not bindings:
            return self.surroundings.implicit(machine, module, name)
        if bindings[0].kind == "mutate":
            bindings = bindings[:1]
        value = join([self._bound(machine, frame, name, binding) for binding in bindings])
        may_grow = isinstance(value, _CONTAINERS) and not initial
        if may_grow and self._is_filled_later(frame, name, bool(value), at == END):
            return OPAQUE if is_global else INPUT
        return unknown_named(name, value) if isinstance(value, Unknown) and value.at_most is None else value

    def module_attribute(self, machine: Machine, owner: str, name: str) -> Value:
        linker = self.linker
        if (modelled := self.surroundings.attribute(machine, owner, name)) is not None:
            return modelled
        module = linker.finder.find(owner)
        if name == "__dict__":
            return self.surroundings.namespace(module) if module and not module.is_stubbed else OPAQUE
        answer = linker.names.lookup(owner, name)
        if answer.status == "missing" and answer.certain:
            usual = raised("AttributeError", f"module {owner!r} has no attribute {name!r}")
            raise Raised(answer.raises, answer.reason or "") if answer.raises else usual
        if answer.status != "present" or not answer.certain:
            machine.trace.risks += 1
            machine.trace.may_raise = True
        machine.trace.imports += answer.loads
        value: Value = answer.value
        if module and isinstance(value, Unknown) and not module.is_stubbed:
            frame = linker.sources.frame(module)
            is_hooked = "__getattr__" in frame.scope.bindings and linker.names.own(frame, name).status == "missing"
            if is_hooked and answer.status == "present" and not answer.loads and name not in EVERY_MODULE_HAS:
                value = self._served(machine, frame, name, value)
            elif name in frame.scope.bindings or name.startswith("__") or frame.scope.stars:
                value = self.load(machine, frame, name, 0, END)
        if module and module.owner and "version" in name.lower() and not isinstance(value, ModuleValue):
            if isinstance(value, Unknown) and name == "__version__" and "." not in owner:
                value = module.owner.version
            if isinstance(value, str | tuple | int):
                machine.trace.read_version(module.owner.name)
        is_unknown = isinstance(value, Unknown) and value.at_most is None
        return unknown_named(name) if is_unknown else self.surroundings.known(value)

    def _served(self, machine: Machine, frame: Frame, name: str, otherwise: Value) -> Value:
        """What a module's hook gives. CPython does not ask it for a name that is there by other means."""
        written = self.linker.writes.lookup(frame.module, name)
        if not self._changes_later(frame, name) and not (written and written.status == "present"):
            with suppress(Raised):
                return machine.call(self.linker.dynamic.hook_of(frame.module), [name], {})
        return otherwise

    def _run(self, work: Callable[[Machine], Value], by_default: bool = False) -> Run:
        machine = self.machine_class(self, by_default)
        try:
            return Run(work(machine), None, machine.trace)
        except Raised as problem:
            return Run(OPAQUE, problem.with_traceback(None), machine.trace)
        except (OutOfFuel, RecursionError, MemoryError):
            return Run(OPAQUE, None, Trace(risks=1, asks_variables=machine.trace.asks_variables))

    def _from_star(self, machine: Machine, frame: Frame, name: str, at: int) -> tuple[Value] | None:
        linker = self.linker
        if linker.names.own(frame, name, 0, at).status != "present":
            return None
        for star in reversed(frame.scope.stars):
            if star.at < at and linker.names.lookup(star.module, name).status == "present":
                if linker.guards.state(frame, star.block, star.at + 1) is State.LIVE and machine.spend(50):
                    return (self.module_attribute(machine, star.module, name),)
                break
        return (OPAQUE,)

    def _changes_later(self, frame: Frame, name: str) -> bool:
        linker = self.linker
        rebound = name in linker.sources.facts(frame.module).tampering.rebinds
        return rebound or linker.patches.replaces(frame.module.name, name)

    def _may_be_filled(self, frame: Frame, name: str, has_items: bool, is_final: bool) -> bool:
        """Registries start small, and are filled by functions or by other modules."""
        if not has_items and (is_final or frame.function) and name != "__all__":
            return True
        sources = self.linker.sources
        changes = sources.file(frame.module).changes(name) if frame.function is None else ()
        return any(one.how != ASSIGNED and sources.function_at(frame, one.target.lineno) for one in changes)

    def _bound(self, machine: Machine, frame: Frame, name: str, binding: Binding) -> Value:
        run = self._once(
            self._bindings, id(binding), machine.by_default, lambda fresh: self._compute(fresh, frame, name, binding)
        )
        machine.trace.absorb_questions(run.trace)
        return run.value

    def _compute(self, machine: Machine, frame: Frame, name: str, binding: Binding) -> Value:
        place = Activation(frame, binding.block, binding.at - 1)
        is_imported = binding.kind == "from" and binding.module != frame.module.name
        if is_imported and not isinstance(self.linker.names.bound(frame, name, binding).value, ModuleValue):
            return self.module_attribute(machine, binding.module, binding.symbol)
        if binding.kind in ("module", "from", "def", "class"):
            return self.surroundings.known(self.linker.names.bound(frame, name, binding).value)
        if binding.kind == "mutate":
            return self._mutated(machine, frame, name, binding)
        node = binding.value.node
        if binding.kind == "assign" and node:
            return machine.expression(node, place)
        if frame.function is None:
            return OPAQUE
        if binding.kind == "parameter":
            # Few callers pass a flag whose default asks what is installed.
            default = self.evaluate(frame.function.frame, node, 0, END) if node else None
            asks = default is ENVIRONMENT or (isinstance(default, bool) and not binding.value.name)
            return ENVIRONMENT if asks else INPUT
        source = machine.expression(node, place) if node else INPUT
        return source if isinstance(source, Unknown) and source.doubt is Doubt.ENVIRONMENT else INPUT

    def _mutated(self, machine: Machine, frame: Frame, name: str, binding: Binding) -> Value:
        """Replay a change on a copy. One that may not happen leaves only an upper bound."""
        before = self.load(machine, frame, name, binding.block, binding.at - 1, initial=True)
        exact = not isinstance(before, Unknown)
        start = before.at_most if isinstance(before, Unknown) else before
        if start is None or (frame.function and not self.replays_local_changes):
            return INPUT if frame.function and not isinstance(before, Unknown) else unknown_named(name, before)
        blocks = [index for index, held in frame.enclosing(binding.block) if held.kind == "loop"]
        block = frame.scope.blocks[blocks[-1]].parent if blocks else binding.block
        results: list[Activation] = []

        def place() -> Activation:
            results.append(Activation(frame, block, binding.at - 1, {name: copy.copy(start)}))
            return results[-1]

        machine.explore(_statement(binding.value), place)
        after = join([result.variables.get(name, OPAQUE) for result in results])
        if exact and self.linker.guards.state(frame, block, binding.at) is State.LIVE:
            return after
        bound = join([start, after])
        return Unknown(Doubt.OPAQUE, bound) if isinstance(bound, (*_CONTAINERS, tuple)) else bound


def _value(machine: Machine, code: Expression, place: Activation) -> Value:
    node = code.node if isinstance(code, Code) else code
    if node is None:
        raise OutOfFuel
    return machine.expression(node, place)


def _statement(code: Code, line: int = 1) -> list[ast.stmt]:
    if (statement := code.statement(line)) is None:
        raise OutOfFuel
    return [statement]
