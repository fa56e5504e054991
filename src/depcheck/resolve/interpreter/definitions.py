"""The interpreter, set to read tables as their modules define them.

A scan asks what a name holds when it is used, so a table that functions fill later is unknown to it. A reader of an
engine's registries asks what the table starts with, and looks for the additions itself. Where a condition cannot be
decided, a container holds the items of both ways, so it is never smaller than the real one.
"""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any, cast

from depcheck.environment.model import Environment
from depcheck.facts.code import Code
from depcheck.facts.model import END, Binding, position
from depcheck.modules.module import Module
from depcheck.queries.store import Store
from depcheck.resolve.answers import Failure
from depcheck.resolve.failures import Failures
from depcheck.resolve.frame import Frame
from depcheck.resolve.interpreter import operations
from depcheck.resolve.interpreter.builtin_functions import BUILTINS
from depcheck.resolve.interpreter.calls import Machine
from depcheck.resolve.interpreter.evaluator import Evaluator
from depcheck.resolve.interpreter.state import Activation
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import ClassValue, Native, Record, Unknown, Value


class LiteralType(tuple[Value, ...]):
    """`Literal[…]`, as the values that it allows."""


def _literal(*listed: Value) -> LiteralType:
    return LiteralType(item for each in listed for item in (_literal(*each) if isinstance(each, tuple) else [each]))


_TYPING: dict[str, Value] = {"Literal": Record({"__getitem__": Native(_literal, True)}), "get_args": BUILTINS["tuple"]}
_MODELS: dict[str, dict[str, Value]] = {
    "typing": _TYPING,
    "typing_extensions": _TYPING,
    "pathlib": {"Path": Native(lambda path: Record({"suffix": posixpath.splitext(path)[1]}))},
}


def written(code: Code) -> ast.expr:
    """The value or the annotation of a binding, as a tree."""
    return code.node or ast.Name("?")


class DefinitionMachine(Machine):
    def expression(self, node: ast.expr, place: Activation) -> Value:
        value = super().expression(node, place)
        return value.at_most if isinstance(value, Unknown) and value.at_most is not None else value

    def item(self, value: Value, key: Value) -> Value:
        return value if isinstance(value, Native) else super().item(value, key)  # `dict[str, int]` is `dict`

    def members(self, value: Value) -> Value:
        """The members of an enumeration. Any other value stays as it is."""
        if not (isinstance(value, ClassValue) and self.linker.classes.ancestry(value).is_enum):
            return value
        return [self.attribute(value, name) for name in self.linker.classes.enum_names(value)]

    def _class_attribute(self, cls: ClassValue, name: str) -> Value:
        ancestry = self.linker.classes.ancestry(cls)
        for base in ancestry.classes:
            match self.linker.classes.own_bindings(base, name):
                case [Binding(kind="assign") as binding]:
                    value = self._in_class(base, binding)
                    return Record({"name": name, "value": value}) if ancestry.is_enum else value
                case [_, *_]:
                    break
        return super()._class_attribute(cls, name)

    def _in_class(self, cls: ClassValue, binding: Binding) -> Value:
        node, members = written(binding.value), self.linker.sources.members(cls)
        named = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} & members.keys()
        earlier = {name: self.attribute(cls, name) for name in sorted(named) if members[name][-1].at < binding.at}
        return self._table_value(node, Activation(cls.frame, cls.binding.block, binding.at, earlier))

    def _BinOp(self, node: ast.BinOp, place: Activation) -> Value:
        left, right = self.expression(node.left, place), self.expression(node.right, place)
        if isinstance(left, LiteralType) and isinstance(right, LiteralType):
            return _literal(left, right)
        return operations.binary(node.op, left, right)

    def _iterations(self, clauses: list[ast.comprehension], place: Activation, doubts: list[Unknown]) -> Iterator[None]:
        if clauses:
            first = clauses[0]
            source = ast.Constant(cast(Any, self.members(self.expression(first.iter, place))))
            clauses = [ast.comprehension(first.target, source, first.ifs, 0), *clauses[1:]]
        return super()._iterations(clauses, place, doubts)


class DefinitionEvaluator(Evaluator):
    machine_class = DefinitionMachine
    replays_local_changes = True

    def value(self, frame: Frame, node: ast.expr, variables: Mapping[str, Value]) -> Value:
        """In a function, the node is read at its own line. At a top level, the module has finished."""
        at = position(node.lineno, node.col_offset) if frame.function else END
        return self._run(lambda machine: machine.expression(node, Activation(frame, 0, at, dict(variables)))).value

    def members(self, value: Value) -> Value:
        return self._run(lambda machine: DefinitionMachine(self, False).members(value)).value

    def load(self, machine: Machine, frame: Frame, name: str, block: int, at: int, *, initial: bool = False) -> Value:
        value = super().load(machine, frame, name, block, at, initial=True)
        frame = self.linker.names.scope_of(frame, name, block, at)[0]
        match frame.scope.bindings.get(name):
            case [Binding(kind="class" | "def") as first, _, *_] if isinstance(value, Unknown):
                return self.linker.sources.definition(frame, name, first)  # decorated by hand, as in `C = wrap(C)`
        return value

    def module_attribute(self, machine: Machine, owner: str, name: str) -> Value:
        if name in _MODELS.get(owner, ()):
            return _MODELS[owner][name]
        return super().module_attribute(machine, "re" if owner == "regex" else owner, name)


class _NearFailures(Failures):
    """Finding out whether an installed module loads means reading all that it imports. It is left open."""

    def load_failure(self, name: str) -> Failure | None:
        return None

    def importing(self, importer: Module | None, name: str, symbols: tuple[str, ...], at: int = 0) -> Failure | bool:
        return super().importing(importer, name, (), at) or True


class DefinitionLinker(Linker):
    evaluator: DefinitionEvaluator

    def __init__(self, environment: Environment, store: Store) -> None:
        super().__init__(environment, store)
        self.failures = _NearFailures(self)
        self.evaluator = DefinitionEvaluator(self)
