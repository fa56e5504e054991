"""Each module's facts, and the summaries of its file, functions and classes, which are parsed only when asked for."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from depcheck import limits
from depcheck.facts.cache import FactCache
from depcheck.facts.compiling import Refusal
from depcheck.facts.extract import Depth, Reading
from depcheck.facts.mentions import Mentions
from depcheck.facts.model import Binding, Bindings, ModuleFacts, Scope, is_under_main, unreadable
from depcheck.facts.parsing import Function, Unparsable, decode_source
from depcheck.facts.source_file import SourceFile
from depcheck.facts.summary import Summary
from depcheck.model import Unchecked
from depcheck.modules.module import Module
from depcheck.queries.ledger import Ledger
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, FunctionValue, Value

_MEMBERS = msgspec.msgpack.Decoder(dict[str, list[Binding]])
_NO_SOURCE = unreadable("has no source")
_FILES_KEPT = 96


class Sources:
    def __init__(self, fact_cache: FactCache, ledger: Ledger, python: tuple[int, int], sieve: bool) -> None:
        self._fact_cache, self._ledger, self._python, self._sieve = fact_cache, ledger, python, sieve
        self._facts: dict[Module, ModuleFacts] = {}
        self.scripts: set[Module] = set()  # those that may be run as well as imported
        self._frames: dict[Module, Frame] = {}
        self._depths: dict[Module, Depth] = {}
        self._definitions: dict[int, FunctionValue | ClassValue] = {}
        ledger.memory.holds(self._facts, self._frames, self._definitions)
        cache = ledger.memory.cache
        self.members, self.function_frame = cache(self._read_members), cache(self._read_function)
        self._spans = cache(self._read_spans, 4 * _FILES_KEPT)
        self._nodes, self.top_level = cache(self._read_node), cache(self._read_top_level)
        self._summaries = cache(lambda definition: Summary(self._nodes(definition)), _FILES_KEPT)
        self.file = lru_cache(_FILES_KEPT)(self._read_file)
        self._last_mentions = lru_cache(1)(lambda it: fact_cache.mentions(it.tree, it.source, self._reading(it)))
        self._last_refusal = lru_cache(1)(lambda it: fact_cache.refusal(it.tree, it.path))

    def deepen(self, module: Module, depth: Depth) -> None:
        """Its own uses are wanted too, and not only the names that it provides."""
        self._depths[module] = depth

    def has_depth(self, module: Module) -> bool:
        return module in self._depths

    def request(self, module: Module) -> None:
        """Start reading a module."""
        if module.source and module not in self._facts:
            self._fact_cache.request(module.tree, module.source, self._reading(module))

    def mentions(self, module: Module) -> Mentions:
        """Only the checks of the module itself ask, so they are not kept."""
        found = self._last_mentions(module) if not self.facts(module).problem else Mentions()
        if found is None:
            self._ledger.remark(Unchecked(module.file, "its functions could not be read"))
        return found or Mentions()

    def facts(self, module: Module) -> ModuleFacts:
        found = self._facts.get(module)
        if found is None or found.problem:
            found = self._facts[module] = self.glance(module)
        return found

    def glance(self, module: Module) -> ModuleFacts:
        """As `facts`, but they are not kept: decoded, they take four times the memory."""
        found = self._facts.get(module)
        if found is None:
            source = module.source
            found = self._fact_cache.facts(module.tree, source, self._reading(module)) if source else _NO_SOURCE
            if module in self.scripts:
                _run_as_main(found.scope)
            if module.kind == "extension" and source:
                _drop_compiler_imports(found)
            if found.lazy_imports and self._python >= (3, 15):
                _put_off_lazy_imports(found)
        if found.problem and module.source:
            self._ledger.remark(Unchecked(module.file, found.problem))
        return found

    def refusal(self, module: Module) -> Refusal | None:
        """Why its source does not compile. This takes a whole parse, so ask only where it matters."""
        try:
            return self._last_refusal(module)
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

    def summary(self, definition: Value) -> Summary:
        """Of a function or a class, less its decorators. Empty for any other value."""
        return self._summaries(definition) if isinstance(definition, FunctionValue | ClassValue) else Summary()

    def node(self, function: FunctionValue) -> Function | None:
        return node if isinstance(node := self._nodes(function), Function) else None

    def drop_trees(self) -> None:
        self._nodes.cache_clear()

    def with_uses(self, frame: Frame) -> Scope:
        return frame.scope if frame.function else self.top_level(frame.module)

    def frames_within(self, frame: Frame, bindings: Bindings, owner: ClassValue | None = None) -> Iterator[Frame]:
        """Of all the functions that these bindings define, however deep."""
        for name, binding in ((name, one) for name, bound in bindings.items() for one in bound if one.line):
            found = self.definition(frame, name, binding, owner)
            if isinstance(found, ClassValue):
                yield from self.frames_within(frame, self.members(found), found)
            elif inner := self.function_frame(found):
                yield from (inner, *self.frames_within(inner, inner.scope.bindings))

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
        owner = None
        while True:
            spans = self._spans(owner or frame)
            index = bisect_right(spans, line, key=lambda span: span[1].line)
            if not index or line > spans[index - 1][1].end:
                return None
            found = self.definition(frame, *spans[index - 1], owner)
            if isinstance(found, FunctionValue):
                return found
            owner = found

    def _read_spans(self, holder: Frame | ClassValue) -> list[tuple[str, Binding]]:
        """Its functions and classes, in order."""
        bindings = holder.scope.bindings if isinstance(holder, Frame) else self.members(holder)
        spans = ((name, one) for name, bound in bindings.items() for one in bound if one.line)
        return sorted(spans, key=lambda span: span[1].line)

    def _reading(self, module: Module) -> Reading:
        """A file's name may be any bytes, but facts hold only UTF-8."""
        name = module.name.partition(":")[0].encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        return Reading(name, bool(module.locations), self._depths.get(module, Depth.NONE), self._sieve)

    def _read_file(self, module: Module) -> SourceFile:
        text = ""
        try:
            text = decode_source(module.tree.read(module.source, limits.SOURCE_FILE_BYTES)) if module.source else ""
        except (OSError, Unparsable):
            if not self.glance(module).problem:
                self._ledger.remark(Unchecked(module.file, "could not be read a second time"))
        return SourceFile(text, sieve=self._sieve)

    def _read_members(self, cls: ClassValue) -> Bindings:
        return _MEMBERS.decode(cls.binding.members)

    def _read_node(self, definition: FunctionValue | ClassValue) -> ast.stmt | None:
        if definition.binding is None:
            return getattr(definition, "node", None)
        return self.file(definition.frame.module).definition(definition.binding)

    def _read_function(self, function: FunctionValue) -> Frame | None:
        module, package, binding = function.frame.module, function.frame.package, function.binding
        scope = binding and self.file(module).function_scope(binding, package, self._is_eager(module))
        return Frame(module, scope, function) if scope else None

    def _read_top_level(self, module: Module) -> Scope:
        frame = self.frame(module)
        return self.file(module).top_level_scope(frame.package, self._is_eager(module)) or frame.scope

    def _is_eager(self, module: Module) -> bool:
        """Whether annotations are evaluated where they stand."""
        return self._python < (3, 14) and not self.facts(module).postpones_annotations


def _drop_compiler_imports(facts: ModuleFacts) -> None:
    """Cython answers `import cython` itself, so the compiled module never runs that line."""
    for steps in (facts.scope.steps, facts.inner_imports):
        steps[:] = [step for step in steps if step.kind != "import" or step.module.partition(".")[0] != "cython"]


def _put_off_lazy_imports(facts: ModuleFacts) -> None:
    for step in facts.scope.steps:
        if step.kind == "import" and step.at in facts.lazy_imports:
            step.kind = "lazy"


def _run_as_main(scope: Scope) -> None:
    for index in [index for index, block in enumerate(scope.blocks) if block.inert and is_under_main(scope, index)]:
        scope.blocks[index].inert = False
