"""Names that a module writes into its own namespace, through `globals()`, `setattr` and the like."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from depcheck.facts import traits
from depcheck.facts.code import Code
from depcheck.facts.name_patterns import ANYTHING, COPIED, key_pattern
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import Summary
from depcheck.modules.module import Module
from depcheck.queries.results import Kept
from depcheck.resolve.answers import PERHAPS, PRESENT, Answer, Cause, unknown
from depcheck.resolve.dynamic.openings import Openings, Search
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_COPIED = unknown("it copies names into its namespace", Cause.COPIED)
_LOOKS_UP_THE_STACK = ("_getframe", "currentframe", "stack")


class Writes:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._kept: Kept[Openings] = linker.archive.kept("openings", Openings)

    def lookup(self, module: Module, name: str) -> Answer | None:
        openings = self._openings(module)
        if name in openings.names:
            return PERHAPS
        if openings.descriptor and _is_described(name, openings.descriptor):
            return PRESENT
        for origin in openings.copied:
            if (answer := self._linker.names.lookup(origin, name)).status != "missing":
                return answer
        for lister in filter(None, map(self._linker.finder.find, openings.listed_by)):
            answer = self._linker.names.lookup(lister.name, name)
            bindings = self._linker.sources.facts(lister).scope.bindings.get(name, ())
            is_deleted = any(binding.kind == "del" for binding in bindings)  # perhaps only after the copy
            is_mentioned = is_deleted or self._linker.sources.file(lister).quotes(name)
            if answer.status != "missing" or not answer.certain or is_mentioned:
                return PERHAPS if answer.status == "present" else _COPIED
        exporters = filter(None, map(self._linker.finder.find, openings.exporters))
        named = (self._linker.sources.file(other).has_word(name) for other in exporters)
        matching = {pattern for pattern in openings.patterns if re.fullmatch(pattern, name)}
        if matching - {COPIED} or any(named):
            return unknown("it writes computed names into its namespace")
        return _COPIED if matching else None

    def adds_names(self, module: Module) -> bool:
        return self._openings(module) != Openings()

    def copies_a_namespace(self, module: Module) -> bool:
        """Whether it takes over all that another module has, and so its `__path__` too."""
        return self._openings(module).takes_all

    def may_set(self, writer: Module, target: Module, name: str) -> bool:
        """Whether a computed `setattr` on another module can have this name."""
        linker = self._linker
        frame, file = linker.sources.frame(writer), linker.sources.file(writer)
        for owner, key, *_ in (call.args for call in file.calls("setattr") if len(call.args) == 3):
            value = linker.names.resolve(frame, dotted_name(owner) or "")
            is_target = value == ModuleValue(target.name) or not isinstance(value, ModuleValue | ClassValue)
            if is_target and re.fullmatch(key_pattern(key), name):
                return True
        return file.mentions("__dict__")

    def _openings(self, module: Module) -> Openings:
        key = f"{module.name} {module.is_stubbed}"
        return self._kept.get(key, lambda: self._read_openings(module), Openings(patterns=[ANYTHING]))

    def _read_openings(self, module: Module) -> Openings:
        linker, openings = self._linker, Openings()
        linker.finder.note(module)
        frame = linker.sources.frame(module)
        Search(linker, frame, openings).run()
        decorators = [code for items in frame.scope.bindings.values() for item in items for code in item.decorators]
        calls = [(step.code, step.at) for step in frame.scope.steps if step.kind == "evaluate" and step.code.callee]
        if any(
            code.head.endswith(("._convert_", "._convert", "global_enum"))
            for code in (*decorators, *(code for code, _ in calls))
        ):
            openings.patterns.append("_?[A-Z].*")  # an enum and its members become globals
        if "__getattr__" not in frame.scope.bindings:  # or else such a call makes that hook, which is weighed
            calls += [(code, at) for code, at in _assigned_calls(frame) if code.summary.mentions("__name__")]
        if any(self._writes_to_its_caller(frame, *call) for call in calls):
            openings.patterns.append(ANYTHING)
        for name in sorted({code.head for code in decorators}):
            decorator = linker.names.resolve(frame, name)
            if isinstance(decorator, FunctionValue | ClassValue) and not decorator.frame.module.is_stdlib:
                code = linker.sources.summary(decorator)
                if (traits.indexes_modules(code) or code.mentions("__globals__", "f_globals")) and traits.stores_by_key(
                    code
                ):
                    openings.exporters += [module.name, decorator.frame.module.name]
                    openings.patterns += map(key_pattern, traits.derived_keys(code))
        return openings

    def _writes_to_its_caller(self, frame: Frame, call: Code, at: int) -> bool:
        """A helper that is handed `__name__`, or that looks up the stack, can fill the module that calls it."""
        names, summary = self._linker.names, self._linker.sources.summary
        callee, node = names.resolve(frame, call.callee, 0, at), call.node
        if not isinstance(callee, FunctionValue) or callee.frame.module.is_stdlib or not isinstance(node, ast.Call):
            return False
        code, given = summary(callee), [*node.args, *(keyword.value for keyword in node.keywords)]
        if code.calls("setattr"):
            arguments = Summary(*given)
            held = (item for name in arguments.of(ast.Name) for item in frame.scope.bindings.get(name.id, ()))
            helpers = [
                *(dotted_name(inner.func) or "" for inner in arguments.of(ast.Call)),
                *(one.value.callee for one in held),
            ]
            if any(summary(names.resolve(frame, name, 0, at)).calls(*_LOOKS_UP_THE_STACK[:2]) for name in helpers):
                return True
        if "__name__" not in map(dotted_name, given) and not code.calls(*_LOOKS_UP_THE_STACK):
            return False
        namespaces = (code.parent(one) for one in code.spelling("f_globals"))
        reaches = traits.indexes_modules(code) or bool(code.changes("f_globals") or code.changes("f_locals"))
        reaches = reaches or any(isinstance(parent, ast.Assign | ast.Return) for parent in namespaces)
        writes = traits.stores_by_key(code) or code.calls("update", "setdefault", "exec") or code.stores("__class__")
        return bool(reaches and writes)


def _assigned_calls(frame: Frame) -> Iterator[tuple[Code, int]]:
    for binding in (one for bound in frame.scope.bindings.values() for one in bound if one.kind == "assign"):
        if (call := binding.value.unpacked or binding.value).callee and not call.callee.lower().endswith("logger"):
            yield call, binding.at


def _is_described(name: str, descriptor: bytes) -> bool:
    """Messages, enums, their values and extensions go by their own names; their descriptors by capitals."""
    if name.startswith("_") or name.endswith(("_FIELD_NUMBER", "_Stub")):
        parts = name.removesuffix("_FIELD_NUMBER").removesuffix("_Stub").strip("_").upper().split("_")
        return all(part.encode() in descriptor.upper() for part in parts)
    return len(name) > 127 or bytes([len(name)]) + name.encode() in descriptor
