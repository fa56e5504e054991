"""An engine's flags, found by following its parser from function to function."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.constants import Constants, Scope
from depcheck.engines.reading.fields import Field, annotated_flag, fields_of, typed_flag
from depcheck.engines.reading.flag import Flag, with_keywords
from depcheck.engines.reading.nodes import keywords
from depcheck.facts.flow import inner_statements
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.values import OPAQUE, ClassValue, Value
from depcheck.settings.engines import OptionsRule

_MAKES_PARSER = ("ArgumentParser", "add_parser", "add_argument_group", "add_mutually_exclusive_group")
_HARMLESS = ("isinstance", "hasattr", "getattr", "cast", "print", "vars")


@dataclass(frozen=True)
class OptionTable:
    flags: Mapping[str, Flag]  # by every spelling
    positionals: int = 0
    gap: str | None = None  # why there may be more


@dataclass
class _Frame:
    """What is known of one function's local names."""

    scope: Scope
    parsers: set[str]
    tables: dict[str, ClassValue] = field(default_factory=dict)  # `x = get_kwargs(Class)`
    fields: dict[str, Field] = field(default_factory=dict)  # `y = x["field"]`


def read_options(constants: Constants, rule: OptionsRule) -> OptionTable:
    reader = _Reader(constants, rule)
    try:
        builder = constants.at(rule.builder)
        parameters = constants.body(builder)[0].args.args
        reader.follow(builder, {name.arg for name in parameters if "parser" in name.arg}, None)
    except (Unreadable, RecursionError) as problem:
        reader.gaps.append(f"{rule.builder} was not recognised ({problem})")
    if not reader.flags:
        return OptionTable({}, 0, next(iter(reader.gaps), f"{rule.builder} declares no options"))
    reader.add(["--help", "-h"], Flag(takes="none"))
    changed = {
        key: replace(flag, default=OPAQUE) for key, flag in reader.flags.items() if flag.dest in reader.other_defaults
    }
    return OptionTable(reader.flags | changed, reader.positionals, next(iter(reader.gaps), None))


class _Reader:
    def __init__(self, constants: Constants, rule: OptionsRule) -> None:
        self.constants = constants
        self.rule = rule
        self.flags: dict[str, Flag] = {}
        self.positionals = 0
        self.gaps: list[str] = []
        self.other_defaults: set[str] = set()
        self.followed: set[tuple[ast.AST, ClassValue | None]] = set()
        self.adjusted: dict[str, dict[str, dict[str, ast.expr]]] = {}
        inverses = constants.first(rule.inverse_prefixes)
        self.inverses = {str(key): str(value) for key, value in inverses.items()} if isinstance(inverses, dict) else {}

    def follow(self, function: Value, parsers: set[str], owner: ClassValue | None) -> None:
        node, scope = self.constants.body(function)
        if (node, owner) not in self.followed:
            self.followed.add((node, owner))
            self.walk(node.body, _Frame(scope.knowing({"cls": owner, "self": owner} if owner else {}), parsers))

    def walk(self, body: Iterable[ast.stmt], frame: _Frame) -> None:
        for statement in body:
            if isinstance(statement, ast.For):
                self.loop(statement, frame)
            elif inner := inner_statements(statement):
                self.walk(inner, frame)
            elif (value := getattr(statement, "value", None)) is not None:
                try:
                    self.expression(value, frame)
                    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
                        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
                        self.assignment(last_name(target), value, frame)
                except Unreadable as problem:
                    self.gaps.append(f"line {statement.lineno} of {frame.scope.module} was not followed ({problem})")

    def loop(self, loop: ast.For, frame: _Frame) -> None:
        match loop.iter:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="items")) if name in frame.tables:
                if any(last_name(node) == "add_argument" for node in ast.walk(loop)):
                    for each in fields_of(self.constants, frame.tables[name]).values():
                        self.add([each.flag_name, *self.extra_spellings(each, frame)], self.typed(each, frame))
                return
        try:
            turns = list(self.constants.turns(frame.scope, loop))
        except Unreadable:
            turns = [frame.scope]
        for scope in turns:
            self.walk(loop.body, replace(frame, scope=scope))

    def assignment(self, name: str, value: ast.expr, frame: _Frame) -> None:
        if self.is_parser(value, frame):
            frame.parsers.add(name)
        elif isinstance(value, ast.Call) and last_name(value.func) in self.rule.field_tables and value.args:
            with suppress(Unreadable):  # its flags are still declared by name, and only their types are lost
                if isinstance(found := self.constants.value(frame.scope, value.args[0]), ClassValue):
                    frame.tables[name] = found
        elif (found_field := self.field(value, frame)) is not None:
            frame.fields[name] = found_field

    def is_parser(self, node: ast.expr, frame: _Frame) -> bool:
        if isinstance(node, ast.Call):
            return last_name(node.func).endswith(_MAKES_PARSER) or bool(self.parser_arguments(node, frame))
        return last_name(node) in frame.parsers

    def parser_arguments(self, call: ast.Call, frame: _Frame) -> list[int | str]:
        given: list[tuple[int | str, ast.expr]] = [*enumerate(call.args), *keywords(call).items()]
        return [position for position, argument in given if self.is_parser(argument, frame)]

    def expression(self, node: ast.expr, frame: _Frame) -> None:
        if isinstance(node, ast.Call) and last_name(node.func) == "add_argument":
            return self.declare(node, frame)
        for call in ast.walk(node):
            if not isinstance(call, ast.Call):
                continue
            name = last_name(call.func)
            if name == "parse_known_args" or "parents" in keywords(call):
                raise Unreadable("the parser takes options that it does not declare")
            if name == "add_argument":
                self.declare(call, frame)
            elif name == "set_defaults":
                self.other_defaults.update(keywords(call))
            elif name in self.rule.annotated_fields:
                self.declare_fields(call, frame)
            elif name not in (*self.rule.plugin_calls, *_HARMLESS) and (passed := self.parser_arguments(call, frame)):
                self.enter(call, passed, frame)
        return None

    def enter(self, call: ast.Call, passed: list[int | str], frame: _Frame) -> None:
        callee = self.constants.value(frame.scope, call.func)
        owner = callee if isinstance(callee, ClassValue) else None
        if owner:
            callee = self.constants.linker.classes.member(owner, "__init__").value
        elif isinstance(call.func, ast.Attribute):
            holder = self.constants.value(frame.scope, call.func.value)
            owner = holder if isinstance(holder, ClassValue) else None
        parameters = self.constants.body(callee)[0].args.args
        names = [argument.arg for argument in parameters if argument.arg not in ("self", "cls")]
        parsers = {"".join(names[place : place + 1]) if isinstance(place, int) else place for place in passed}
        self.follow(callee, parsers - {""}, owner)

    def declare(self, call: ast.Call, frame: _Frame) -> None:
        spellings = self.constants.strings(frame.scope, ast.copy_location(ast.List(call.args), call))
        flag = Flag(default=None, stores=str)
        for keyword in call.keywords:
            if keyword.arg is None:
                flag = self.unpacked(keyword.value, frame)
        flag = with_keywords(flag, keywords(call), frame.scope, self.constants, self.rule)
        self.add(spellings, flag)

    def unpacked(self, node: ast.expr, frame: _Frame) -> Flag:
        """The flag that `**node` describes."""
        if isinstance(node, ast.Dict) and node.keys and node.keys[0] is None:
            given = {string_of(key) or "": value for key, value in zip(node.keys, node.values, strict=True) if key}
            return with_keywords(self.unpacked(node.values[0], frame), given, frame.scope, self.constants, self.rule)
        found = self.field(node, frame)
        return self.typed(found, frame) if found else Flag(takes="unknown", negatable=True)

    def field(self, node: ast.expr, frame: _Frame) -> Field | None:
        if isinstance(node, ast.Subscript) and (table := frame.tables.get(last_name(node.value))):
            return fields_of(self.constants, table).get(string_of(node.slice) or "")
        return frame.fields.get(last_name(node))

    def typed(self, found: Field, frame: _Frame) -> Flag:
        flag = typed_flag(self.constants, found)
        changes = dict(self.adjustments(frame.scope.module).get(found.name, {}))
        if changes.pop("choices", None):
            flag = replace(flag, choices=None, has_unread_choices=True)
        if changes.pop("nargs", None):
            changes.pop("action", None)
            flag = replace(flag, takes="unknown")
        return with_keywords(flag, changes, frame.scope, self.constants, self.rule)

    def extra_spellings(self, found: Field, frame: _Frame) -> list[str]:
        listed = self.adjustments(frame.scope.module).get(found.name, {}).get("flags")
        return self.constants.strings(frame.scope, listed) if listed else []

    def adjustments(self, module: str) -> dict[str, dict[str, ast.expr]]:
        if module not in self.adjusted:
            self.adjusted[module] = _adjustments(self.constants.code.tree(module))
        return self.adjusted[module]

    def declare_fields(self, call: ast.Call, frame: _Frame) -> None:
        listed = self.constants.first(self.rule.field_classes) or ()
        classes = [*(self.constants.value(frame.scope, node) for node in call.args[1:2]), *self.constants.items(listed)]
        before = len(self.flags)
        for definition in classes:
            if not isinstance(definition, ClassValue):
                raise Unreadable("the class of options was not found")
            for each in fields_of(self.constants, definition).values():
                if declared := annotated_flag(self.constants, each, self.rule):
                    self.add(*declared)
        if len(self.flags) == before:
            raise Unreadable("the class of options has no annotated fields")

    def add(self, spellings: list[str], flag: Flag) -> None:
        spellings = [spelling for spelling in spellings if spelling.startswith("-")]
        long = [spelling for spelling in spellings if spelling.startswith("--")]
        if not spellings:
            self.positionals += 1
            return
        name = (long or spellings)[0]
        dest = "" if flag.takes == "unknown" and not flag.field else flag.dest or name.lstrip("-").replace("-", "_")
        flag = replace(flag, name=name, dest=dest, default=OPAQUE if name in self.flags else flag.default)
        for spelling in spellings:
            # Declared twice means declared in two branches, and either may hold.
            twice = self.flags.get(spelling, flag) != flag
            self.flags[spelling] = Flag(name=flag.name, takes="unknown") if twice else flag
        if flag.negatable:
            negated = Flag(name=f"--no-{flag.name[2:]}", takes="none", dest=dest, switches_to=False)
            for spelling in long:
                self.flags.setdefault(f"--no-{spelling[2:]}", negated)
                for prefix, inverse in self.inverses.items():
                    if spelling.startswith(prefix):
                        self.flags.setdefault(inverse + spelling.removeprefix(prefix), negated)


def _adjustments(tree: ast.Module) -> dict[str, dict[str, ast.expr]]:
    """By field, the keywords that a module changes after the type has set them: `table["field"]["type"] = …`."""
    aliases: dict[str, str] = {}
    found: dict[str, dict[str, ast.expr]] = {}
    pending: list[ast.stmt] = tree.body[::-1]
    while pending:
        statement = pending.pop()
        pending += inner_statements(statement)[::-1]
        match statement:
            case ast.Assign(targets=[ast.Name(id=alias)], value=ast.Subscript(slice=key)) if string_of(key):
                aliases[alias] = string_of(key) or ""
                continue
            case ast.Assign(targets=[target], value=value) | ast.AugAssign(target=target, value=value):
                pass
            case ast.Delete(targets=[target]):
                value = target
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr="append" | "extend")) as value):
                pass
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=holder, attr="pop"), args=[key, *_]) as value):
                target = ast.Subscript(holder, key)
            case _:
                continue
        if isinstance(target, ast.Subscript) and (keyword := string_of(target.slice)):
            holder = target.value
            name = string_of(holder.slice) if isinstance(holder, ast.Subscript) else aliases.get(last_name(holder))
            found.setdefault(name or "", {})[keyword] = value
    return found
