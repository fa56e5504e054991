"""The calls in one source file that may end in `dlopen`, and the strings that may name what is opened.

Paths are built in too many ways to evaluate. It is enough to know which literals can flow into a call's arguments,
since they are then matched against the few libraries that the distribution really ships.

Only files and functions with a sign of loading count. The syntax tree decides which those are. The `may_…` tests look
for the same signs in the bytes, only to spare the parser, and so must never miss one.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from depcheck import limits
from depcheck.facts.flow import blocks_of, inner_statements
from depcheck.facts.model import END, position
from depcheck.facts.outline import Outline
from depcheck.facts.parsing import Unparsable, decode_source, dotted_name, parse
from depcheck.facts.summary import last_name

# Last parts of a callee's name. Any that opens a library itself, or may be a helper that does.
OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen", "load_library", "load_module", "spec_from_file_location")
_NAMES_A_LOADER = re.compile(r"(?i)load|dll|dlopen|lib|bootstrap|init|ext|native|import_module|spec_from_file")
_OPENER = re.compile(r"CDLL|PyDLL|LoadLibrary|dlopen")
_HELPER = re.compile(r"load\w{0,40}(?:[Ll]ib|[Ee]xt|[Ss]hared|_so|dll|DLL|_deps|_ops|_module|[Nn]ative)\w{0,40}")
_LIBRARY_NAME = re.compile(r"\.so\b|^lib\w")
_HELPER_TEXT = re.compile(_HELPER.pattern.encode() + rb"[\s\\)]*[(#]")
# A string may also be written with escapes, or in pieces.
_LIBRARY_TEXT = re.compile(rb"""RTLD_|\.so\b|["']lib\w|import_module|\\[xuUN0-7]|(?:\.s?|["'](?:l|li|lib))["'\\]""")
_PLAUSIBLE_WORD = re.compile(r"[\w.*+/{}%-]{2,200}")
_GLOBAL_MODES = (0x100, 0x101, 0x102)  # RTLD_GLOBAL on Linux: alone, with RTLD_LAZY, and with RTLD_NOW
_ANY_FLAGS = frozenset({"RTLD_GLOBAL", "RTLD_LAZY"})
_SETS_FLAGS = "setdlopenflags"
_NAMING = (ast.Call, ast.FunctionDef, ast.alias, ast.Assign)
_PRESENCE_TESTS = ("exists", "isfile", "is_file")
_CATCHES_A_FAILED_LOAD = ("OSError", "IOError", "EnvironmentError", "ImportError", "Exception", "BaseException")


class Flow(msgspec.Struct, frozen=True, array_like=True):
    """What may flow into a value."""

    words: frozenset[str] = frozenset()  # "*" stands for a part that is formatted in
    results_of: frozenset[str] = frozenset()  # functions, by their dotted names in this file
    parameters: bool = False


class Call(msgspec.Struct, frozen=True, array_like=True):
    callee: str
    line: int
    arguments: Flow
    literal: str | None  # the first argument, when it is exactly one string
    conditional: bool
    caught: bool


class Function(msgspec.Struct, frozen=True, array_like=True):
    calls: tuple[Call, ...]
    returns: Flow = Flow()


class LoadFacts(msgspec.Struct, frozen=True, array_like=True):
    calls: tuple[Call, ...] = ()  # those that run on import
    functions: dict[str, Function] = {}  # methods as "Class.name"
    imported: dict[str, str] = {}  # local name to dotted origin, with leading dots when relative
    # The positions that run after `sys.setdlopenflags` in its module or function: (first, last, the flags' names).
    flagged: tuple[tuple[int, int, frozenset[str]], ...] = ()
    helper_flags: frozenset[str] = frozenset()  # those that a function which it uses leaves set for its caller
    helpers: dict[str, frozenset[str]] = {}  # its functions and classes that leave flags set, with those flags
    opens: bool = False  # it names ctypes' openers or `dlopen`
    calls_helper: bool = False  # it calls or defines a function that is named for opening a library

    @property
    def opens_lazily(self) -> bool:
        calls = (*self.calls, *(call for function in self.functions.values() for call in function.calls))
        return any(call.callee.endswith("DLL") and "RTLD_LAZY" in call.arguments.words for call in calls)


def load_facts(data: bytes, sieve: bool = True) -> LoadFacts:
    """Empty for a file that cannot be parsed, which the scan of its imports lists as unchecked, or is too large."""
    with suppress(Unparsable, RecursionError):
        text = decode_source(data)
        if not sieve:
            return _read(parse(text))
        source = _without_other_functions(text.encode("utf-8", "replace"))
        if len(source) <= limits.LIBRARY_OPENER_BYTES:
            return _read(parse(source.decode()))
    return LoadFacts()


def _read(module: ast.Module) -> LoadFacts:
    definitions = (node for node in _statements(module.body) if isinstance(node, ast.FunctionDef))
    extraction = _Extraction({node.name for node in definitions if _concerns_libraries(node)})
    calls = tuple(extraction.block(module.body, _Scope(module.body, (), None), _Setting()))
    nodes = [node for node in ast.walk(module) if isinstance(node, _NAMING)]
    opens, calls_helper = bool(extraction.flagged) or any(map(_names_an_opener, nodes)), any(map(_is_helper, nodes))
    flagged, helpers = tuple(extraction.flagged), extraction.leaving
    used = {last_name(node) for node in ast.walk(module)} if helpers else set()
    left = frozenset[str]().union(*(helpers[name] for name in used & helpers.keys()))
    return LoadFacts(calls, extraction.functions, extraction.imported, flagged, left, helpers, opens, calls_helper)


def _concerns_libraries(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    nodes = (function, *(node for statement in function.body for node in ast.walk(statement)))
    telling = (node for node in nodes if isinstance(node, (*_NAMING, ast.Constant, ast.JoinedStr)))
    if any(_names_an_opener(node) or _is_helper(node) or _names_a_library(node) for node in telling):
        return True
    return any(isinstance(node, ast.Attribute) and node.attr.startswith(("RTLD_", _SETS_FLAGS)) for node in nodes)


def _names_an_opener(node: ast.AST) -> bool:
    name = node.name if isinstance(node, ast.FunctionDef | ast.alias) else _called_name(node)
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Attribute):
        name = node.value.attr
    return _OPENER.search(name) is not None


def _is_helper(node: ast.AST) -> bool:
    name = node.name if isinstance(node, ast.FunctionDef) else _called_name(node)
    return name == "spec_from_file_location" or any(found.end() == len(name) for found in _HELPER.finditer(name))


def _names_a_library(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return _called_name(node) == "import_module" and any((_word(each) or "").isidentifier() for each in node.args)
    word = _word(node) or ""
    return bool(_LIBRARY_NAME.search(word) and _PLAUSIBLE_WORD.fullmatch(word))


def may_call_a_loader(data: bytes) -> bool:
    return b"spec_from_file_location" in data or _HELPER_TEXT.search(data) is not None


def may_open(data: bytes) -> bool:
    return b"CDLL" in data or b"PyDLL" in data or b"LoadLibrary" in data or b"dlopen" in data


def _without_other_functions(source: bytes) -> bytes:
    outline, lines = Outline(source), source.split(b"\n")
    if not outline.has_unusual_f_string and _SETS_FLAGS.encode() not in source:  # any function may call its setter
        outline.cut_functions()
    bodies = ((span, b"\n".join(lines[span.line - 1 : span.end])) for span in outline.functions)
    outline.functions = [
        span for span, body in bodies if not (may_open(body) or may_call_a_loader(body) or _LIBRARY_TEXT.search(body))
    ]
    return outline.skeleton()


@dataclass(frozen=True)
class _Setting:
    conditional: bool = False
    caught: bool = False
    prefix: str = ""


class _Scope:
    """Every value that each name is given, in no order."""

    def __init__(self, body: Sequence[ast.stmt], parameters: Iterable[str], outer: _Scope | None) -> None:
        self._parameters, self._outer = frozenset(parameters), outer
        self._values: dict[str, list[ast.expr]] = {}
        # Shared by the file's scopes: each call may draw on every assignment, which would take quadratic time.
        self._budget: Iterator[int] = outer._budget if outer else iter(range(limits.LIBRARY_OPENER_BYTES))
        self._setters: dict[str, bool] = {}
        self.returned: list[ast.expr] = []
        self.yields = False
        self.end = position(body[-1].end_lineno or 0, body[-1].end_col_offset or 0) if outer else END
        for statement in _statements(body):
            self._note(statement)

    def flow(self, expressions: Iterable[ast.expr]) -> Flow:
        words, results_of, parameters = set[str](), set[str](), False
        pending: list[tuple[ast.AST, _Scope]] = [(expression, self) for expression in expressions]
        seen: set[tuple[str, _Scope]] = set()
        while pending and next(self._budget, None) is not None:
            node, scope = pending.pop()
            if (word := _word(node)) is not None and _PLAUSIBLE_WORD.fullmatch(word):
                words.add(re.sub(r"\{\w*\}|%[sd]", "*", word))
            if isinstance(node, ast.Attribute) and node.attr.startswith("RTLD_"):
                words.add(node.attr)
            elif isinstance(node, ast.Constant) and node.value in _GLOBAL_MODES:
                words.add("RTLD_GLOBAL")
            elif isinstance(node, ast.Call) and (callee := dotted_name(node.func)):
                results_of.add(callee)
            if isinstance(node, ast.Name):
                words.update([node.id] if node.id.startswith("RTLD_") else [])
                owner = scope._owner(node.id)
                if owner and (node.id, owner) not in seen:
                    seen.add((node.id, owner))
                    parameters |= node.id in owner._parameters
                    pending += [(value, owner) for value in owner._values.get(node.id, ())]
            elif isinstance(node, ast.JoinedStr):
                pending += [(part.value, scope) for part in node.values if isinstance(part, ast.FormattedValue)]
            else:
                pending += [(child, scope) for child in ast.iter_child_nodes(node)]
        return Flow(frozenset(words), frozenset(results_of), parameters)

    def sets_flags(self, name: str) -> bool:
        """Whether a name may stand for `sys.setdlopenflags`, also by way of `getattr` or of other names."""
        owner = self._owner(name)
        if owner and name not in owner._setters:
            owner._setters[name] = False  # for names that lead back to it
            values = owner._values.get(name, ())
            spelt = (_word(node) or last_name(node) for value in values for node in ast.walk(value))
            others = (value.id for value in values if isinstance(value, ast.Name))
            owner._setters[name] = _SETS_FLAGS in spelt or any(map(owner.sets_flags, others))
        return bool(owner and owner._setters[name])

    def literal(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Name) and (owner := self._owner(node.id)) and node.id not in owner._parameters:
            node = owner._values[node.id][0] if len(owner._values[node.id]) == 1 else node
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None

    def _owner(self, name: str) -> _Scope | None:
        if name in self._values or name in self._parameters:
            return self
        return self._outer._owner(name) if self._outer else None

    def _note(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                self._bind(targets, value)
            case ast.AnnAssign(target=target, value=ast.expr() as given) | ast.AugAssign(target=target, value=given):
                self._bind([target], given)
            case ast.For(target=target, iter=items):
                self._bind([target], ast.Starred(items))
            case ast.With(items=entered):
                for item in entered:
                    self._bind([item.optional_vars] if item.optional_vars else [], ast.Starred(item.context_expr))
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as holder, "append" | "extend" | "insert"), added)):
                self._bind([holder], ast.Tuple(added))
            case ast.ImportFrom(names=names):
                for alias in names:
                    if alias.asname and alias.name.startswith("RTLD_"):
                        self._bind([ast.Name(alias.asname)], ast.Constant(alias.name))
            case ast.Expr(ast.Yield()):
                self.yields = True
            case ast.Return(ast.expr() as result):
                self.returned.append(result)

    def _bind(self, targets: Iterable[ast.expr], value: ast.expr) -> None:
        for node in (node for target in targets for node in ast.walk(target)):
            if isinstance(node, ast.Name):
                self._values.setdefault(node.id, []).append(value)


class _Extraction:
    def __init__(self, helpers: set[str]) -> None:
        self._helpers = helpers  # this file's functions that have to do with libraries, whatever their names
        self.functions: dict[str, Function] = {}
        self.imported: dict[str, str] = {}
        self.flagged: list[tuple[int, int, frozenset[str]]] = []
        self.leaving: dict[str, frozenset[str]] = {}  # the flags that a function or a class leaves set for its user

    def block(self, body: Sequence[ast.stmt], scope: _Scope, setting: _Setting) -> Iterator[Call]:
        for statement in body:
            for call in self._statement(statement, scope, setting):
                if call.callee.endswith(_SETS_FLAGS) and isinstance(statement, ast.Expr):
                    flags = _ANY_FLAGS if self._has_imported_flag(statement) else _flags(call.arguments)
                    self.flagged.append((position(call.line, statement.col_offset), scope.end, flags))
                yield call
            if isinstance(statement, ast.If) and _may_leave(statement):
                setting = replace(setting, conditional=True)

    def _has_imported_flag(self, statement: ast.stmt) -> bool:
        sides = (
            side for node in ast.walk(statement) if isinstance(node, ast.BinOp) for side in (node.left, node.right)
        )
        origins = (self.imported.get(side.id) for side in sides if isinstance(side, ast.Name))
        return any(origin and ".RTLD_" not in origin for origin in origins)

    def _statement(self, statement: ast.stmt, scope: _Scope, setting: _Setting) -> Iterator[Call]:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() if scope.end == END and not _concerns_libraries(statement):
                self.functions[setting.prefix + statement.name] = Function(())
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                parameters = (node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg))
                inner, earlier = _Scope(statement.body, parameters, scope), len(self.flagged)
                calls = tuple(self.block(statement.body, inner, _Setting()))
                self.functions[setting.prefix + statement.name] = Function(calls, inner.flow(inner.returned))
                own = [flags for _, last, flags in self.flagged[earlier:] if last == inner.end]
                if left := _ANY_FLAGS & frozenset[str]().union(*(own if inner.yields else own[-1:])):
                    is_called_for_its_class = setting.prefix and statement.name in ("__init__", "__enter__")
                    self.leaving[setting.prefix[:-1] if is_called_for_its_class else statement.name] = left
            case ast.ClassDef():
                yield from self.block(statement.body, scope, replace(setting, prefix=f"{statement.name}."))
            case ast.Import():
                for alias in statement.names:
                    top = alias.name.partition(".")[0]
                    self.imported[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom():
                origin = "." * statement.level + (f"{statement.module}." if statement.module else "")
                self.imported.update({alias.asname or alias.name: origin + alias.name for alias in statement.names})
            case ast.Assign([ast.Name(id=name)], value) if _names_an_opener(statement) and dotted_name(value):
                root, _, rest = str(dotted_name(value)).partition(".")
                self.imported[name] = f"{self.imported.get(root, root)}.{rest}"
            case ast.Try():
                caught = setting.caught or any(map(_swallows, statement.handlers))
                yield from self.block(statement.body, scope, replace(setting, caught=caught))
                for body in (*(handler.body for handler in statement.handlers), statement.orelse):
                    yield from self.block(body, scope, replace(setting, conditional=True))
                yield from self.block(statement.finalbody, scope, setting)
            case _:
                yield from self._other(statement, scope, setting)

    def _other(self, statement: ast.stmt, scope: _Scope, setting: _Setting) -> Iterator[Call]:
        for _, held in ast.iter_fields(statement):
            for node in held if isinstance(held, list) else [held]:
                if isinstance(node, ast.expr | ast.withitem):
                    yield from self._calls(node, scope, setting)
        for body in blocks_of(statement):
            if isinstance(statement, ast.With):
                suppressed = any("suppress" in _called_name(item.context_expr) for item in statement.items)
                yield from self.block(body, scope, replace(setting, caught=setting.caught or suppressed))
            else:
                certain = isinstance(statement, ast.If) and body is statement.body and _tests_presence(statement.test)
                yield from self.block(body, scope, replace(setting, conditional=setting.conditional or not certain))

    def _calls(self, root: ast.AST, scope: _Scope, setting: _Setting) -> Iterator[Call]:
        pending = [(root, setting.conditional)]
        while pending:
            node, conditional = pending.pop()
            if isinstance(node, ast.Call):
                name = _called_name(node)
                callee = dotted_name(node.func) or f"?.{name}"
                if (origin := self.imported.get(callee, "")).startswith(("ctypes.", "sys.")):
                    name = callee = origin  # whatever it was imported as
                elif node is root and node.args and callee == name and scope.sets_flags(name):
                    name = callee = _SETS_FLAGS
                if name in self._helpers or _NAMES_A_LOADER.search(name):
                    arguments = scope.flow([*node.args, *(keyword.value for keyword in node.keywords)])
                    literal = scope.literal(node.args[0]) if node.args else None
                    yield Call(callee, node.lineno, arguments, literal, conditional, setting.caught)
            if not isinstance(node, ast.Lambda):
                branches = isinstance(node, ast.IfExp | ast.BoolOp)
                pending += [(child, conditional or branches) for child in ast.iter_child_nodes(node)]


def _flags(given: Flow) -> frozenset[str]:
    """Flags that come from elsewhere may be any. Those from `getdlopenflags` alone are the old ones, put back."""
    is_known = any(word.startswith("RTLD_") for word in given.words)
    is_restored = any(callee.endswith("getdlopenflags") for callee in given.results_of)
    return given.words if is_known or is_restored else _ANY_FLAGS


def _statements(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Those of one scope, at any depth."""
    pending = list(body)
    while pending:
        statement = pending.pop()
        yield statement
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            pending += inner_statements(statement)


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    catches = any(kind is None or (dotted_name(kind) or "").endswith(_CATCHES_A_FAILED_LOAD) for kind in caught)
    return catches and not isinstance(handler.body[-1], ast.Raise)


def _may_leave(statement: ast.If) -> bool:
    """Whether it returns early for a reason other than the library's own absence."""
    return isinstance(statement.body[-1], ast.Return) and not _tests_presence(statement.test)


def _tests_presence(test: ast.expr) -> bool:
    if isinstance(test, ast.UnaryOp):
        return _tests_presence(test.operand) or "path" in (dotted_name(test.operand) or "").lower()
    return _called_name(test) in _PRESENCE_TESTS


def _word(node: ast.AST) -> str | None:
    if isinstance(node, ast.JoinedStr):
        return "".join(_word(part) or "*" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _called_name(node: ast.AST) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return node.func.attr if isinstance(node.func, ast.Attribute) else dotted_name(node.func) or ""
