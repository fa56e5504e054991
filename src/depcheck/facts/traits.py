"""What a function or a class does, as far as its own syntax tells."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from depcheck.facts.parsing import Function, dotted_name
from depcheck.facts.summary import Index, Summary, is_of_sys, last_name, string_of
from depcheck.facts.tampering import module_key

_VERSION = re.compile(r"(?i)version|major|minor|\bver\b")
_BROAD_ERRORS = ("Exception", "ImportError", "AttributeError")


def swallows(function: Summary) -> bool:
    for handler in function.of(ast.ExceptHandler):
        is_broad = not handler.type or any(last_name(node).endswith(_BROAD_ERRORS) for node in ast.walk(handler.type))
        if is_broad and not Summary(*handler.body).of(ast.Raise):
            return True
    return False


def may_stop_exceptions(manager: Summary) -> bool:
    results = (node.value for node in manager.of(ast.Return) if node.value)
    is_true = any(not isinstance(value, ast.Constant) or value.value for value in results)
    return is_true or bool(manager.of(ast.ExceptHandler) or manager.calls("suppress"))


def serves_only_members(maker: Summary) -> bool:
    """A table of a class's members under their own names, and a hook that looks nowhere else."""
    if maker.mentions("getattr", "import_module", "__import__", "modules") or maker.of(ast.alias):
        return False
    for hook in maker.of(ast.FunctionDef):
        match [statement for statement in hook.body if not isinstance(statement, ast.Expr)]:
            case [ast.If(ast.Compare(ast.Name(), [ast.In()], [ast.Name(id=table)]), [ast.Return()], []), ast.Raise()]:
                match [change.value for change in maker.changes(table)]:
                    case [ast.DictComp(key=ast.Name()) | ast.Call() | ast.Attribute() as members]:
                        return Summary(members).mentions("vars", "__dict__") and maker.raises("AttributeError")
    return False


def indexes_modules(code: Summary) -> bool:
    return any(is_of_sys(item.value, "modules") for item in code.of(ast.Subscript))


def gets_modules(file: Index) -> bool:
    """Whether it may take a module from `sys.modules`, under any name for `sys`, or from `import_module`."""
    return file.mentions("import_module", "__import__") or any(
        is_of_sys(node, "modules") or isinstance(use := file.parent(node), ast.Subscript) or last_name(use) == "get"
        for node in file.named("modules")
    )


def stores_by_key(code: Summary) -> bool:
    return bool(code.calls("setattr")) or any(isinstance(item.ctx, ast.Store) for item in code.of(ast.Subscript))


def derived_keys(code: Summary) -> Iterator[ast.expr]:
    """The names that a decorator makes up, as in `setattr(module, f"{name}_async", …)`. No file spells them."""
    keys = [call.args[1] for call in code.calls("setattr") if len(call.args) == 3]
    keys += [one.key for word in ("__globals__", "f_globals", "__dict__") for one in code.changes(word) if one.key]
    return (key for key in keys if isinstance(key, ast.BinOp | ast.JoinedStr | ast.Call))


def tested_suffixes(code: Summary) -> list[str]:
    suffixes = (string_of(call.args[0]) for call in code.calls("endswith") if call.args)
    return [suffix for suffix in suffixes if suffix and suffix.isidentifier()]


def waits_for_one(find_spec: ast.AST) -> bool:
    """Whether its first test compares the name that it is given with some that it knows."""
    match find_spec:
        case ast.FunctionDef(name="find_spec", args=ast.arguments(args=[_, ast.arg(arg=name), *_]), body=body):
            match next((statement.test for statement in body if isinstance(statement, ast.If)), None):
                case (
                    ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.NotIn()])
                    | ast.BoolOp(values=[ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.NotIn()]), *_])
                ):
                    return dotted_name(left) == name
    return False


def only_looks_into(function: Function, held: set[str]) -> bool:
    """Whether it does nothing with these parameters but read from them."""
    unexplained = 0
    for inner in ast.walk(function):
        match inner:
            case ast.Name(id=name) if name in held:
                unexplained += 1
            case (
                ast.Attribute(value=ast.Name(id=name), attr="items" | "keys" | "values" | "get" | "copy")
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Load())
                | ast.Compare(comparators=[ast.Name(id=name)])
                | ast.For(iter=ast.Name(id=name))
                | ast.comprehension(iter=ast.Name(id=name))
                | ast.Call(
                    func=ast.Name(id="list" | "sorted" | "set" | "dir" | "getattr"), args=[ast.Name(id=name), *_]
                )
            ) if name in held:
                unexplained -= 1
    return not unexplained


def forwarding(node: Function) -> tuple[ast.Call, set[str]] | None:
    """The one call that always gets its `**kwargs`, and the keys that are named on the way."""
    if node.args.kwarg is None:
        return None
    kwargs, named, calls = node.args.kwarg.arg, set(), []
    mentions = sum(isinstance(item, ast.Name) and item.id == kwargs for item in ast.walk(node))
    for item in ast.walk(node):
        match item:
            case ast.Call(
                func=ast.Attribute(value=ast.Name(id=held), attr="pop" | "get" | "setdefault"),
                args=[ast.Constant(value=key), *_],
            ) if held == kwargs:
                named.add(key)
                mentions -= 1
            case (
                ast.Subscript(value=ast.Name(id=held), slice=ast.Constant(value=key))
                | ast.Compare(left=ast.Constant(value=key), comparators=[ast.Name(id=held)])
            ) if held == kwargs:
                named.add(key)
                mentions -= 1
    for statement in node.body:
        value = statement.value if isinstance(statement, ast.Expr | ast.Return | ast.Assign) else None
        value = value.value if isinstance(value, ast.Await) else value
        if isinstance(value, ast.Call) and any(
            not item.arg and dotted_name(item.value) == kwargs for item in value.keywords
        ):
            calls.append(value)
        elif not calls and any(isinstance(item, ast.Return) for item in ast.walk(statement)):
            return None
    return (calls[0], {str(key) for key in named}) if len(calls) == mentions == 1 else None


def beside_in_tables(file: Index, name: str) -> list[str]:
    """The strings that a table pairs with a name, such as "a.b" in `{"a.b": ["name"]}` and `{"name": "a.b:name"}`."""
    paired: list[ast.AST | None] = []
    for node in (node for node in file.spelling(name) if isinstance(node, ast.Constant)):
        item: ast.expr = holder if isinstance(holder := file.parent(node), ast.List | ast.Tuple | ast.Set) else node
        match file.parent(item):
            case ast.Dict(keys=keys, values=values):
                paired.append(values[keys.index(item)] if item in keys else keys[values.index(item)])
            case ast.Assign([ast.Subscript(slice=key)]) | ast.Call(ast.Attribute(ast.Subscript(slice=key))):
                paired.append(key)
    texts = (string_of(part) for whole in filter(None, paired) for part in ast.walk(whole))
    return [text.partition(":")[0] for text in texts if text]


def reads_a_version(file: Index) -> bool:
    """The shorter names count only where they come from elsewhere."""
    named = (node for name in ("__version_info__", "VERSION", "version_tuple", "MAJOR") for node in file.named(name))
    taken = (node for node in named if isinstance(node, ast.alias | ast.Attribute))
    is_taken = any(not (dotted_name(node) or "").startswith("self.") for node in taken)
    return is_taken or file.mentions("__version__", "version_info") or bool(file.calls("version"))


def is_named_by_version(file: Index, name: str) -> bool:
    """Whether a `getattr` is given a name that starts as this one does, and that is computed from a version."""
    keys = (call.args[1] for call in file.calls("getattr") if len(call.args) > 1)
    starts = (module_key(key, "").partition("*")[0] for key in keys if Summary(key).has_name(_VERSION))
    return any(start and name.startswith(start) for start in starts)
