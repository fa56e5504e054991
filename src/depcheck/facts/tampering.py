"""What a file writes into other namespaces, and how it changes the import system."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable, Iterator

from depcheck.facts.model import Tampering
from depcheck.facts.parsing import dotted_name
from depcheck.facts.spelling import Spellings
from depcheck.facts.summary import ASSIGNED, ITEM_ASSIGNED, Index, Summary, is_of_sys, last_name, string_of

_ADDING = (ASSIGNED, ITEM_ASSIGNED, "insert", "append", "extend", "update", "setdefault")
_ONLY_LOOKS = re.compile(
    r"(?i)register|dispatch|overload|wraps|implements|doc|isinstance|issubclass|append|add$|set_module$"
)
_VARIABLE_NAME = re.compile(r"[\w.-]+")
_MODULE_NAME = re.compile(r"[\w.]*")


def tampering(
    summary: Summary, top_level_calls: list[tuple[str, ast.Call]], spellings: Spellings, whole: Callable[[], ast.AST]
) -> Tampering:
    """Each call comes with the name that it decorates, if any. `whole` parses the file, which few need."""

    def adds_to(attribute: str) -> bool:
        return any(
            change.how in _ADDING and is_of_sys(change.target, attribute) for change in summary.changes(attribute)
        )

    stores = (one for one in summary.changes("modules") if one.how in _ADDING[1:] and is_of_sys(one.target, "modules"))
    found = Tampering(
        sorted(set(_patches(summary, spellings))),
        sorted({module_key(store.key, spellings.module) for store in stores}),
        sorted({name for node in summary.of(ast.Global) for name in node.names}),
        adds_to("path") or bool(summary.calls("addsitedir")),
        adds_to("meta_path") or any(map(_hands_over_the_finders, summary.of(ast.Call))),
        sorted(set(_handouts(top_level_calls))),
        sorted(set(_variables(summary))),
    )
    may_serve, may_set = found.installs_finder or "*" in found.aliases, "*" in found.variables
    nodes = list(ast.walk(whole())) if may_serve or may_set else []
    if may_serve:
        found.quoted = sorted({text for text in map(string_of, nodes) if text and _MODULE_NAME.fullmatch(text)})
    if may_set:
        keys = {*found.variables, *(key for node in nodes for key in _possible_variables(node))}
        found.variables = sorted(key for key in keys if key and _VARIABLE_NAME.fullmatch(key))
    return found


def _possible_variables(node: ast.AST) -> Iterator[str | None]:
    """For a file that sets computed names: those that it gives a value, or keeps in a constant.

    A table of readers, or a list of names to pass on, sets nothing.
    """
    match node:
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            yield from (string_of(key) for key, value in pairs if isinstance(value, ast.Constant))
        case ast.Assign(value=key) | ast.Subscript(slice=key, ctx=ast.Store()):
            yield string_of(key)
        case ast.keyword(arg=name):
            yield name


def _variables(summary: Summary) -> Iterator[str]:
    changes = (change for change in summary.changes("environ") if change.how in _ADDING)
    yield from (
        string_of(change.key) or "*" for change in changes if change.how != ASSIGNED or _is_of_os(change.target)
    )
    yield from ("*" for alias in summary.named("environ") if isinstance(alias, ast.alias) and alias.asname)
    patchers = (call for call in summary.calls("dict") if isinstance(call.func, ast.Attribute))  # `mock.patch.dict`
    yield from ("*" for call in patchers if call.args and _is_of_os(call.args[0]))


def _is_of_os(node: ast.expr) -> bool:
    return dotted_name(node) == "os.environ"


def _hands_over_the_finders(call: ast.Call) -> bool:
    return any(is_of_sys(item, "meta_path") for item in call.args) and not hasattr(builtins, last_name(call.func))


def module_key(key: ast.expr | None, module: str) -> str:
    """A key of sys.modules as a name, or as its constant start and "*"."""
    text = _constant_start(key, module)
    known = _MODULE_NAME.match(text)
    return text if known and known[0] == text else f"{known[0] if known else ''}*"


def _constant_start(key: ast.expr | None, module: str) -> str:
    match key:
        case ast.Constant(value=str(text)):
            return text
        case ast.FormattedValue(value=value):
            return _constant_start(value, module)
        case ast.JoinedStr(values=parts):
            return "".join(_constant_start(part, module) for part in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _constant_start(left, module) + _constant_start(right, module)
        case ast.BinOp(left=ast.Constant(value=str(text))) | ast.Call(ast.Attribute(ast.Constant(value=str(text)))):
            return f"{text}*"
    return module if key and dotted_name(key) in ("__name__", "__spec__.name") else "*"


def _patches(summary: Summary, spellings: Spellings) -> Iterator[str]:
    attributes = summary.of(ast.Attribute)
    written = [
        (node.value, node.attr)
        for node in attributes
        if isinstance(node.ctx, ast.Store)
        and not isinstance(summary.parent(node), ast.AugAssign)
        and summary.change_of(node)
    ]
    written += [
        (call.args[0], string_of(call.args[1]) or "*") for call in summary.calls("setattr") if len(call.args) > 1
    ]
    written += namespace_writes(summary)
    for owner, name in written:
        if name == "*" or name.isidentifier():
            yield from (f"{target}.{name}" for target in _owners(owner, spellings))


def namespace_writes(code: Index) -> Iterator[tuple[ast.expr, str]]:
    """Each object whose `__dict__` or `vars()` is added to, with the key, or "*" for one that is not written out."""
    tables: list[tuple[ast.AST, ast.expr]] = [(call, call.args[0]) for call in code.calls("vars") if call.args]
    tables += [(node, node.value) for node in code.named("__dict__") if isinstance(node, ast.Attribute)]
    for table, owner in tables:
        match outer := code.parent(table):
            case ast.Subscript(value=value, slice=key, ctx=ast.Store()) if value is table:
                yield owner, string_of(key) or "*"
            case ast.Attribute(attr="setdefault" | "update") if isinstance(call := code.parent(outer), ast.Call):
                keys = [*map(string_of, call.args[:1]), *(keyword.arg for keyword in call.keywords)]
                yield from ((owner, key or "*") for key in keys if call.func is outer)


def _owners(owner: ast.expr, spellings: Spellings) -> list[str]:
    if isinstance(owner, ast.Subscript) and last_name(owner.value) == "modules":
        if dotted_name(owner.slice) == "__package__":
            return [spellings.module.rpartition(".")[0]]
        return [*filter(None, [string_of(owner.slice)])]
    return spellings.spelt_out(dotted_name(owner) or "")


def _handouts(calls: list[tuple[str, ast.Call]]) -> Iterator[str]:
    for decorated, call in calls:
        if call.args and (callee := dotted_name(call.func)) and not _ONLY_LOOKS.search(callee):
            if dotted_name(call.args[0]):
                yield last_name(call.args[0])
            elif (module := string_of(call.args[0])) and _MODULE_NAME.fullmatch(module):
                yield f"{module}:{decorated}"
