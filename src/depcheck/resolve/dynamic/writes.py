"""Names that a module writes into its own namespace, through `globals()`, `setattr` and the like."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from depcheck.facts.model import END
from depcheck.facts.parsing import Unparsable, dotted_name, parse_statement
from depcheck.modules.module import Module
from depcheck.queries.results import Kept
from depcheck.resolve.answers import PERHAPS, PRESENT, Answer, unknown
from depcheck.resolve.dynamic.openings import ANYTHING, COPIED, Openings, Search, key_pattern
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

COPIES_NAMES = "it copies names into its namespace"
_REACHES_ITS_CALLER = re.compile(
    r"f_globals(?:\[[^\n]*\] *=[^=]|\.update|\s*$)|f_locals\[|sys\.modules\[", re.MULTILINE
)
_WRITES_SOMEWHERE = re.compile(r"setattr\(|\] *=[^=]|\.update\(|\.setdefault\(|__class__ *=|exec\(")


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
            is_mentioned = is_deleted or name in self._linker.modules.quoted_in(lister)
            if answer.status != "missing" or not answer.certain or is_mentioned:
                return PERHAPS if answer.status == "present" else unknown(COPIES_NAMES)
        exporters = filter(None, map(self._linker.finder.find, openings.exporters))
        named = (re.search(rf"\b{re.escape(name)}\b", self._linker.sources.text(other)) for other in exporters)
        matching = {pattern for pattern in openings.patterns if re.fullmatch(pattern, name)}
        if matching - {COPIED} or any(named):
            return unknown("it writes computed names into its namespace")
        return unknown(COPIES_NAMES) if matching else None

    def adds_names(self, module: Module) -> bool:
        return self._openings(module) != Openings()

    def copies_a_namespace(self, module: Module) -> bool:
        """Whether it takes over all that another module has, and so its `__path__` too."""
        return self._linker.sources.facts(module).tampering.writes_globals and self._openings(module).takes_all

    def may_set(self, writer: Module, target: Module, name: str) -> bool:
        """Whether a computed `setattr` on another module can have this name."""
        linker = self._linker
        frame = linker.sources.frame(writer)
        for node in ast.walk(linker.sources.tree_around(writer, re.compile(r"setattr\(|__dict__"))):
            match node:
                case ast.Call(func=ast.Name(id="setattr"), args=[owner, key, _]):
                    value = linker.names.resolve(frame, dotted_name(owner) or "", 0, END).value
                    is_target = value == ModuleValue(target.name) or not isinstance(value, ModuleValue | ClassValue)
                    if is_target and re.fullmatch(key_pattern(key), name):
                        return True
                case ast.Attribute(attr="__dict__"):
                    return True
        return False

    def _openings(self, module: Module) -> Openings:
        key = f"{module.name} {module.is_stubbed}"
        return self._kept.get(key, self._read_openings, module, stand_in=Openings(patterns=[ANYTHING]))

    def _read_openings(self, module: Module) -> Openings:
        linker, openings = self._linker, Openings()
        linker.finder.note(module)
        frame = linker.sources.frame(module)
        if linker.sources.facts(module).tampering.writes_globals:
            Search(linker, frame, openings).run()
        calls = list(self._top_level_calls(frame))
        if any(call.partition("(")[0].endswith(("._convert_", "global_enum")) for call, _ in calls):
            openings.patterns.append("_?[A-Z].*")  # an enum and its members become globals
        if any(self._writes_to_its_caller(frame, *call) for call in calls):
            openings.patterns.append(ANYTHING)
        decorators = {
            text.partition("(")[0]
            for items in frame.scope.bindings.values()
            for item in items
            for text in item.decorators
        }
        for name in sorted(decorators):
            decorator = linker.names.resolve(frame, name, 0, END).value
            if isinstance(decorator, FunctionValue | ClassValue) and not decorator.frame.module.is_stdlib:
                code = linker.sources.span_text(decorator)
                if re.search(r"sys\.modules\[|__globals__|f_globals", code) and re.search(r"setattr\(|\] *=[^=]", code):
                    openings.exporters += [module.name, decorator.frame.module.name]
                    openings.patterns += map(key_pattern, _derived_keys(code))
        return openings

    def _top_level_calls(self, frame: Frame) -> Iterator[tuple[str, int]]:
        yield from ((step.text, step.at) for step in frame.scope.steps if step.kind == "evaluate")
        for bindings in frame.scope.bindings.values():
            yield from ((text, binding.at) for binding in bindings for text in binding.decorators if "enum" in text)

    def _writes_to_its_caller(self, frame: Frame, call: str, at: int) -> bool:
        """A helper that is handed `__name__`, or that looks up the stack, can fill the module that calls it."""
        linker = self._linker
        name = call.partition("(")[0]
        callee = linker.names.resolve(frame, name, 0, at).value
        if not isinstance(callee, FunctionValue) or callee.frame.module.is_stdlib:
            return False
        code = linker.sources.span_text(callee)
        held = (item for word in re.findall(r"\w+", call[len(name) :]) for item in frame.scope.bindings.get(word, ()))
        arguments = " ".join([call[len(name) :], *(item.text[:100] for item in held if item.kind == "assign")])
        helpers = (
            linker.names.resolve(frame, inner, 0, at).value for inner in re.findall(r"([\w.]+)\(", arguments)[:4]
        )
        given = (linker.sources.span_text(helper) for helper in helpers if isinstance(helper, FunctionValue))
        if "setattr(" in code and any("currentframe" in text or "_getframe" in text for text in given):
            return True
        reaches = (
            re.search(r"[(,=]\s*__name__\s*[,)]", call)
            or "_getframe" in code
            or "currentframe" in code
            or "stack()" in code
        )
        return bool(reaches and _REACHES_ITS_CALLER.search(code) and _WRITES_SOMEWHERE.search(code))


def _derived_keys(code: str) -> Iterator[ast.expr]:
    """The names that a decorator makes up, as in `setattr(module, f"{name}_async", …)`. No file spells them."""
    try:
        nodes = ast.walk(parse_statement(code)[0])
    except Unparsable:
        return
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id="setattr"), args=[_, key, _]) | ast.Subscript(
                ast.Attribute(attr="__globals__" | "f_globals" | "__dict__"), key, ast.Store()
            ) if isinstance(key, ast.BinOp | ast.JoinedStr | ast.Call):
                yield key


def _is_described(name: str, descriptor: bytes) -> bool:
    """Messages, enums, their values and extensions go by their own names; their descriptors by capitals."""
    if name.startswith("_") or name.endswith(("_FIELD_NUMBER", "_Stub")):
        parts = name.removesuffix("_FIELD_NUMBER").removesuffix("_Stub").strip("_").upper().split("_")
        return all(part.encode() in descriptor.upper() for part in parts)
    return len(name) > 127 or bytes([len(name)]) + name.encode() in descriptor
