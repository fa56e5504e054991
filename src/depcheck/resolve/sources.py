"""Each module's facts and text, and its functions, which are parsed only when asked for."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec

from depcheck import limits
from depcheck.facts.cache import LAST_TURN, FactCache
from depcheck.facts.compiling import Refusal
from depcheck.facts.extract import (
    Depth,
    Function,
    Reading,
    function_scope,
    parse_function,
    postpones_annotations,
    top_level_uses,
)
from depcheck.facts.mentions import Mentions
from depcheck.facts.model import Binding, Bindings, ModuleFacts, Scope, Use, is_under_main, unreadable
from depcheck.facts.outline import Outline
from depcheck.facts.parsing import Unparsable, decode_source, parse
from depcheck.model import Unchecked
from depcheck.modules.module import Module
from depcheck.queries.ledger import Ledger
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, FunctionValue

_MEMBERS = msgspec.msgpack.Decoder(dict[str, list[Binding]])
_NO_SOURCE = unreadable("has no source")
_TEXTS_KEPT = 512


class Sources:
    def __init__(self, fact_cache: FactCache, ledger: Ledger, python: tuple[int, int]) -> None:
        self._fact_cache, self._ledger, self._python = fact_cache, ledger, python
        self._facts: dict[Module, ModuleFacts] = {}
        self.scripts: set[Module] = set()  # those that may be run as well as imported
        self._frames: dict[Module, Frame] = {}
        self._depths: dict[Module, Depth] = {}
        self._definitions: dict[int, FunctionValue | ClassValue] = {}
        self._members: dict[ClassValue, Bindings] = {}
        self._function_frames: dict[FunctionValue, Frame | None] = {}
        self._nodes: dict[FunctionValue, Function | None] = {}
        self.text = lru_cache(_TEXTS_KEPT)(self._read_text)
        self._lines = lru_cache(64)(lambda module: self.text(module).split("\n"))
        self._last_mentions = lru_cache(1)(lambda it: fact_cache.mentions(it.tree, it.source, self._reading(it)))
        self.top_level_uses = lru_cache(None)(self._read_top_level_uses)

    def deepen(self, module: Module, depth: Depth) -> None:
        """Its own uses are wanted too, and not only the names that it provides."""
        self._depths[module] = depth

    def has_depth(self, module: Module) -> bool:
        return module in self._depths

    def request(self, module: Module, turn: int = 0) -> None:
        """Start reading a module."""
        if module.source and module not in self._facts:
            self._fact_cache.request(module.tree, module.source, self._reading(module), turn)

    def mentions(self, module: Module) -> Mentions:
        """Only the checks of the module itself ask, so they are not kept."""
        found = self._last_mentions(module) if not self.facts(module).problem else Mentions()
        if found is None:
            self._ledger.remark(Unchecked(module.file, "its functions could not be read"))
        return found or Mentions()

    def facts(self, module: Module) -> ModuleFacts:
        found = self._facts.get(module)
        if found is None:
            source = module.source
            found = self._fact_cache.facts(module.tree, source, self._reading(module)) if source else _NO_SOURCE
            self._facts[module] = found
            if module in self.scripts:
                _run_as_main(found.scope)
            if module.kind == "extension" and source:
                _drop_compiler_imports(found)
            if found.lazy_imports and self._python >= (3, 15):
                _put_off_lazy_imports(found)
        if found.problem and module.source:
            self._ledger.remark(Unchecked(module.file, found.problem))
        return found

    def request_refusal(self, module: Module) -> None:
        self._fact_cache.request(module.tree, module.path, "refusal", LAST_TURN)

    def refusal(self, module: Module) -> Refusal | None:
        """Why its source does not compile. This takes a whole parse, so ask only where it matters."""
        try:
            return self._fact_cache.refusal(module.tree, module.path)
        except OSError as problem:
            if not self.facts(module).problem:
                self._ledger.remark(Unchecked(module.file, f"could not be compiled: {problem.strerror or problem}"))
            return None

    def frame(self, module: Module) -> Frame:
        scope = self.facts(module).scope
        found = self._frames.get(module)
        if found is None:
            found = self._frames[module] = Frame(module, scope)
        return found

    def line(self, module: Module, number: int) -> str | None:
        lines = self._lines(module)
        return lines[number - 1].strip()[: limits.QUOTED_LINE_CHARACTERS] if 0 < number <= len(lines) else None

    def definition(
        self, frame: Frame, name: str, binding: Binding, owner: ClassValue | None = None
    ) -> FunctionValue | ClassValue:
        """The one value of a `def` or a `class`."""
        found = self._definitions.get(id(binding))
        if found is None:
            is_class = binding.kind == "class"
            found = ClassValue(name, frame, binding) if is_class else FunctionValue(name, frame, binding, owner)
            self._definitions[id(binding)] = found
        return found

    def members(self, cls: ClassValue) -> Bindings:
        found = self._members.get(cls)
        if found is None:
            found = self._members[cls] = _MEMBERS.decode(cls.binding.members)
        return found

    def span_text(self, definition: FunctionValue | ClassValue) -> str:
        binding = definition.binding
        return self.between(definition.frame.module, binding.line, binding.end) if binding else ""

    def between(self, module: Module, first: int, last: int) -> str:
        return "\n".join(self._lines(module)[first - 1 : last])

    def node(self, function: FunctionValue) -> Function | None:
        if function.node:
            return function.node
        if function not in self._nodes:
            parsed = self._parse_function(function)
            self._nodes[function] = parsed[0] if parsed else None
        return self._nodes[function]

    def function_frame(self, function: FunctionValue) -> Frame | None:
        if function not in self._function_frames:
            self._function_frames[function] = self._read_function(function)
        return self._function_frames[function]

    def frames_at(self, module: Module, line: int) -> list[Frame]:
        """The module's frame, and then that of each function that holds the line, from the outside in."""
        frames = [self.frame(module)]
        while function := self.function_at(frames[-1], line):
            if (frame := self.function_frame(function)) is None:
                break
            frames.append(frame)
        return frames

    def function_at(self, frame: Frame, line: int) -> FunctionValue | None:
        """The function directly in this frame, or in one of its classes, that holds a line."""
        bindings = frame.scope.bindings
        owner = None
        while True:
            holders = (
                (name, item) for name, items in bindings.items() for item in items if item.line <= line <= item.end
            )
            if (holder := next(holders, None)) is None:
                return None
            found = self.definition(frame, *holder, owner)
            if isinstance(found, FunctionValue):
                return found
            owner, bindings = found, self.members(found)

    def tree_around(self, module: Module, telltale: re.Pattern[str], names: Sequence[str] = ()) -> ast.Module:
        """The module's tree, less the bodies of the functions that have neither the pattern nor one of the names."""
        outline = Outline(self.text(module).encode("utf-8", "replace"))
        outline.cut_functions()
        bodies = [outline.masked[span.start_offset : span.end_offset].decode() for span in outline.functions]
        outline.functions = [
            span
            for span, body in zip(outline.functions, bodies, strict=True)
            if not telltale.search(body) and not any(name in body for name in names)
        ]
        for text in (outline.skeleton().decode(), self.text(module)):
            with suppress(Unparsable):
                return parse(text)
        return ast.Module([], [])

    def _reading(self, module: Module) -> Reading:
        """A file's name may be any bytes, but facts hold only UTF-8."""
        name = module.name.partition(":")[0].encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        return Reading(name, bool(module.locations), self._depths.get(module, Depth.NONE))

    def _read_text(self, module: Module) -> str:
        try:
            return decode_source(module.tree.read(module.source, limits.SOURCE_FILE_BYTES)) if module.source else ""
        except (OSError, Unparsable):
            if module in self._facts and not self._facts[module].problem:
                self._ledger.remark(Unchecked(module.file, "could not be read a second time"))
            return ""

    def _parse_function(self, function: FunctionValue) -> tuple[Function, str] | None:
        try:
            return parse_function(self._lines(function.frame.module), function.binding) if function.binding else None
        except Unparsable:
            return None

    def _read_function(self, function: FunctionValue) -> Frame | None:
        module = function.frame.module
        if (parsed := self._parse_function(function)) is None:
            return None
        try:
            return Frame(module, function_scope(*parsed, function.frame.package, self._is_eager(module)), function)
        except RecursionError:
            return None

    def _read_top_level_uses(self, module: Module) -> list[Use]:
        try:
            return top_level_uses(self.text(module), self.frame(module).package, self._is_eager(module))
        except (Unparsable, RecursionError):
            return []

    def _is_eager(self, module: Module) -> bool:
        """Whether annotations are evaluated where they stand."""
        return self._python < (3, 14) and not postpones_annotations(self.text(module))


def _drop_compiler_imports(facts: ModuleFacts) -> None:
    """Cython answers `import cython` itself, so the compiled module never runs that line."""
    for steps in (facts.scope.steps, facts.inner_imports):
        steps[:] = [step for step in steps if step.kind != "import" or step.text.partition(".")[0] != "cython"]


def _put_off_lazy_imports(facts: ModuleFacts) -> None:
    for step in facts.scope.steps:
        if step.kind == "import" and step.at in facts.lazy_imports:
            step.kind = "lazy"


def _run_as_main(scope: Scope) -> None:
    for index in [index for index, block in enumerate(scope.blocks) if block.inert and is_under_main(scope, index)]:
        scope.blocks[index].inert = False
