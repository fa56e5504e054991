"""The parameters that a callee takes, where that is certain, and whether a call fits them."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from depcheck.facts import traits
from depcheck.facts.code import NO_CODE, Code
from depcheck.facts.model import END, Shape, start
from depcheck.facts.parameters import parameters_of
from depcheck.facts.parsing import dotted_name
from depcheck.modules.module import Module
from depcheck.resolve.classes import PLAIN_DECORATORS, decorator_name
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, FunctionValue, Value

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

# The standard library's decorators that leave a function's parameters as they are.
_TRANSPARENT = frozenset(
    "staticmethod classmethod abstractmethod final override cache lru_cache contextmanager asynccontextmanager "  # noqa: SIM905
    "deprecated no_type_check".split()
)
_FORWARDING_DEPTH = 4
_NO_FIELD = re.compile("ClassVar|KW_ONLY")


class Signature(Struct, frozen=True):
    name: str  # as a TypeError would give it
    module: Module
    positional: tuple[str, ...] = ()
    by_position_only: int = 0
    keyword_only: tuple[str, ...] = ()
    required: frozenset[str] = frozenset()
    takes_more: bool = False  # *args
    takes_any: str | None = None  # the name of **kwargs
    function: FunctionValue | None = None

    def bound(self) -> Signature:
        """With `self` or `cls` given."""
        return replace(
            self,
            positional=self.positional[1:],
            by_position_only=max(self.by_position_only - 1, 0),
            required=self.required.difference(self.positional[:1]),
        )

    @property
    def keywords(self) -> tuple[str, ...]:
        return self.positional[self.by_position_only :] + self.keyword_only


class Mismatch(NamedTuple):
    callee: Signature
    argument: str | None
    problem: str  # "an unexpected keyword argument 'x'"
    raises: str


class Signatures:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self.of = linker.ledger.memo(self._of)
        self._of_function = linker.ledger.memo(self._read_function)
        self._forwarding = linker.ledger.memo(self._read_forwarding)

    def mismatch(self, signature: Signature, call: Shape, depth: int = 0) -> Mismatch | None:
        """Only keywords are judged past the first callee, since it may add to the rest."""
        name = signature.name
        unknown = [keyword for keyword in call.keywords if keyword not in signature.keywords]
        if unknown and not signature.takes_any:
            problem = f"an unexpected keyword argument {unknown[0]!r}"
            return Mismatch(signature, unknown[0], problem, f"{name}() got {problem}")
        if not depth and (found := _count_mismatch(signature, call)):
            return found
        function = signature.function
        if unknown and function and depth < _FORWARDING_DEPTH and (forwarding := self._forwarding(function)):
            passed = tuple(keyword for keyword in unknown if keyword not in forwarding[1])
            return self.mismatch(forwarding[0], Shape(0, passed), depth + 1)
        return None

    def of_method(self, cls: ClassValue, name: str, skip: int = 0) -> Signature | None:
        """Called on an instance, or through `super()` when `skip` is 1."""
        classes = self._linker.classes
        if name == "__init__":
            return self._initialiser(cls, skip)
        found = classes.inherited(cls, name, skip)
        method = found.value if found else None
        if not isinstance(method, FunctionValue) or not (signature := self._of_function(method)):
            return None
        return signature if name == "__new__" or _is_decorated(method, "staticmethod") else signature.bound()

    def is_replaced(self, signature: Signature) -> bool:
        """Whether some code puts another callee in its place. Costly, so it is asked only of a mismatch."""
        function, linker = signature.function, self._linker
        if function is None:
            return False
        node = linker.sources.node(function)
        if node and isinstance(node.body[-1], ast.Raise) and len(node.body) <= 2 and function.owner is None:
            return True  # a marker that a compiler of some kind rewrites
        if function.owner is None:
            return linker.patches.touches(signature.module, function.name)
        hook = linker.classes.inherited(function.owner, "__init_subclass__")
        return (
            linker.sources.summary(hook and hook.value).mentions("setattr", function.name)
            or linker.patches.hands_out(function.owner)
            or linker.classes.is_patched(function.owner, function.name)
            or bool(linker.sources.file(signature.module).stores(function.name))
        )

    def _of(self, callee: Value) -> Signature | None:
        if isinstance(callee, FunctionValue):
            signature = self._of_function(callee)
            return signature.bound() if signature and _is_decorated(callee, "classmethod") else signature
        if not isinstance(callee, ClassValue):
            return None
        classes = self._linker.classes
        ancestry = classes.ancestry(callee)
        if ancestry.has_metaclass or ancestry.is_enum or classes.defines(callee, "__new__"):
            return None
        return self._initialiser(callee, 0)

    def _initialiser(self, cls: ClassValue, skip: int) -> Signature | None:
        classes = self._linker.classes
        ancestry = classes.ancestry(cls)
        for base in ancestry.classes[skip : ancestry.known]:
            decorators = set(map(decorator_name, base.binding.decorators))
            if base.frame.module.kind != "source" or decorators - {*PLAIN_DECORATORS, "deprecated"}:
                return None
            if classes.own_bindings(base, "__init__"):
                found = classes.inherited(base, "__init__")
                signature = self._of_function(found.value) if found and isinstance(found.value, FunctionValue) else None
                return signature and signature.bound()
            if "dataclass" in decorators:
                return self._of_dataclass(base)
            if ancestry.builtins or ancestry.has_metaclass:
                return None
        takes_nothing = not skip and ancestry.is_complete and not classes.defines(cls, "__init_subclass__")
        return (
            Signature(cls.name, cls.frame.module) if takes_nothing and not classes.is_patched(cls, "__init__") else None
        )

    def _of_dataclass(self, cls: ClassValue) -> Signature | None:
        linker = self._linker
        ancestry = linker.classes.ancestry(cls)
        fields: dict[str, tuple[bool, bool]] = {}  # whether each is required, and by keyword only
        for base in reversed(ancestry.classes):
            mark = next((code for code in base.binding.decorators if decorator_name(code) == "dataclass"), None)
            if mark is None:
                continue
            if not ancestry.is_complete or "init" in _keywords(mark) or not self._is_standard(base.frame, mark):
                return None
            by_keyword = _keywords(mark).get("kw_only") is True
            for name, bindings in linker.sources.members(base).items():
                annotation = next((binding.annotation for binding in bindings if binding.annotation), NO_CODE)
                if annotation and any(binding.block != base.binding.block for binding in bindings):
                    return None
                default = next((binding for binding in reversed(bindings) if binding.kind != "declare"), None)
                is_field = default is not None and default.value.callee.rpartition(".")[2] == "field"
                options = _keywords(default.value) if default else {}
                by_keyword = by_keyword or annotation.name.endswith("KW_ONLY")
                if options.get("init") is False:
                    fields.pop(name, None)
                elif annotation and not annotation.summary.matches(_NO_FIELD):
                    is_bare = is_field and not options.keys() & {"default", "default_factory", None}
                    inherited = any(
                        name in linker.sources.members(other) for other in ancestry.classes if other is not base
                    )
                    fields[name] = is_bare or not (default or inherited), by_keyword or options.get("kw_only") is True
        return Signature(
            f"{cls.name}.__init__",
            cls.frame.module,
            positional=tuple(name for name, (_, by_keyword) in fields.items() if not by_keyword),
            keyword_only=tuple(name for name, (_, by_keyword) in fields.items() if by_keyword),
            required=frozenset(name for name, (required, _) in fields.items() if required),
        )

    def _is_standard(self, frame: Frame, decorator: Code) -> bool:
        """Whether a decorator is the standard library's own, and not another of the same name."""
        root = decorator.head.partition(".")[0]
        origins = frame.scope.bindings.get(root, [])
        modules = [self._linker.finder.find(origin.module) for origin in origins]
        return all(module and (module.is_stdlib or module.name == "typing_extensions") for module in modules)

    def _read_function(self, function: FunctionValue) -> Signature | None:
        binding, frame = function.binding, function.frame
        if binding is None or frame.module.kind != "source":
            return None
        if not all(
            decorator_name(code) in _TRANSPARENT and self._is_standard(frame, code) for code in binding.decorators
        ):
            return None
        given = binding.parameters
        if given is None and (node := self._linker.sources.node(function)):
            given = parameters_of(node.args)
        name = f"{function.owner.name}.{function.name}" if function.owner else function.name
        return given and Signature(name, frame.module, *given, function)

    def _read_forwarding(self, function: FunctionValue) -> tuple[Signature, set[str]] | None:
        """The one callee that always gets a function's `**kwargs`, and the keys that are named on the way."""
        node = self._linker.sources.node(function)
        found = traits.forwarding(node) if node else None
        signature = self._callee_of(function, found[0]) if found else None
        return (signature, found[1]) if found and signature else None

    def _callee_of(self, function: FunctionValue, call: ast.Call) -> Signature | None:
        match call.func:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr=method) if function.owner:
                return self.of_method(function.owner, method, skip=1)
        frame = self._linker.sources.function_frame(function)
        at = start(call) if frame else END
        return self.of(self._linker.names.resolve(frame or function.frame, dotted_name(call.func) or "", 0, at))


def _count_mismatch(signature: Signature, call: Shape) -> Mismatch | None:
    name, most = signature.name, len(signature.positional)
    if call.positional > most and not signature.takes_more:
        problem = f"{call.positional} positional argument{'s' * (call.positional != 1)}, where at most {most} fit"
        return Mismatch(
            signature, None, problem, f"{name}() takes {most} positional arguments but {call.positional} were given"
        )
    filled = signature.positional[: call.positional]
    if twice := next((keyword for keyword in call.keywords if keyword in filled[signature.by_position_only :]), None):
        problem = f"multiple values for argument {twice!r}"
        return Mismatch(signature, twice, problem, f"{name}() got {problem}")
    open_to_keywords = (*(() if call.star else signature.positional[call.positional :]), *signature.keyword_only)
    missing = [item for item in open_to_keywords if item in signature.required and item not in call.keywords]
    if missing and not call.double_star:
        problem = f"no value for the required argument {missing[0]!r}"
        return Mismatch(signature, missing[0], problem, f"{name}() missing required argument: {missing[0]!r}")
    return None


def _is_decorated(function: FunctionValue, name: str) -> bool:
    return function.binding is not None and name in map(decorator_name, function.binding.decorators)


def _keywords(call: Code) -> dict[str | None, object]:
    """With their values, where those are constants."""
    keywords = node.keywords if isinstance(node := call.callee and call.node, ast.Call) else ()
    return {keyword.arg: getattr(keyword.value, "value", None) for keyword in keywords}
