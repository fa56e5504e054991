"""The word after an engine's console script, as in `vllm serve`."""

from __future__ import annotations

import ast
import posixpath
from difflib import get_close_matches

from depcheck.engines.display import Quoter
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Refusal
from depcheck.engines.program import Program
from depcheck.engines.program_finder import console_scripts
from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.engines.reading.nodes import keywords
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import last_name, string_of
from depcheck.settings.engines import CommandRule


def refused_subcommand(engine: InstalledEngine, program: Program) -> Refusal | None:
    """None unless the program is the engine's script, and surely stops at its first word."""
    named = (rule for rule in engine.rules.commands if rule.subcommand and program.name in (rule.script, rule.module))
    command = next(named, None)
    if command is None or engine.package is None or not program.arguments or program.kind == "file":
        return None
    word, words = program.arguments[0], [argument.text for argument in program.arguments]
    is_handed_off = any(hand_off.flag in words for hand_off in engine.rules.options.hand_offs)
    if word.text.startswith("-") or UNKNOWN in word.text or is_handed_off:
        return None
    folder = posixpath.dirname(program.invocation.words[0])
    may_be_another = program.is_guessed or posixpath.basename(folder) not in ("", "bin")
    if may_be_another and not get_close_matches(word.text.lower(), [command.subcommand or ""], cutoff=0.8):
        return None
    try:
        if has_subcommand(engine, command, word.text):
            return None
        accepted = _declared(engine.code, command)
    except (Unreadable, RecursionError):
        return None
    quoter = Quoter(engine, program.variables, program.places)
    return Refusal(
        cause="not-a-choice",
        engine=engine.package,
        subject=command.script or command.module,
        value=quoter.path("--model", word.text) if "/" in word.text else quoter.choice("", word.text, accepted),
        what="subcommand",
        accepted=accepted,
        file=word.file,
        line=word.line,
    )


def has_subcommand(engine: InstalledEngine, command: CommandRule, word: str) -> bool:
    """Raises `Unreadable` when its absence cannot be proven."""
    if console_scripts(engine.code.environment).get(command.script or "", command.module) != command.module:
        raise Unreadable("another distribution has taken over the command")
    if word in _declared(engine.code, command):
        return True
    engine.require_unmentioned(word, (command.module.rpartition(".")[0], *engine.plugins))
    return False


def _declared(code: InstalledCode, command: CommandRule) -> tuple[str, ...]:
    """The names that `add_parser` is given in the script's package."""
    _require_plain_parser(code.tree(command.module))
    package = command.module.rpartition(".")[0]
    if code.has_compiled_modules(package):
        raise Unreadable(f"{package} has modules with no source")
    names: list[str | None] = []
    for module in code.nominated([package], "add_parser"):
        for statement in code.tree(module).body:
            calls = _calls(statement, "add_parser")
            names += [_name_of(call, statement) for call in calls if dotted_name(call.func) == "subparsers.add_parser"]
    if None in names or command.subcommand not in names:
        raise Unreadable(f"the subcommands of {command.module} are computed")
    return tuple(dict.fromkeys(filter(None, names)))


def _name_of(call: ast.Call, holder: ast.stmt) -> str | None:
    """A literal, or the `name` of the class that makes the call."""
    given = call.args[0] if call.args else keywords(call).get("name", call)
    if dotted_name(given) == "self.name" and isinstance(holder, ast.ClassDef):
        assignments = (each for each in holder.body if isinstance(each, ast.Assign))
        return next((string_of(each.value) for each in assignments if last_name(each.targets[0]) == "name"), None)
    return string_of(given)


def _require_plain_parser(main: ast.Module) -> None:
    """A fork may put in a default subcommand before argparse sees the words."""
    parsings = [*_calls(main, "parse_args"), *_calls(main, "parse_known_args")]
    edited = [
        node.value if isinstance(node, ast.Subscript) else node
        for node in ast.walk(main)
        if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del))
    ]
    edited += [node.value for node in ast.walk(main) if isinstance(node, ast.Attribute) and node.attr == "insert"]
    is_plain = parsings and not any(call.args or call.keywords for call in parsings)
    if not is_plain or not _calls(main, "add_subparsers") or "sys.argv" in map(dotted_name, edited):
        raise Unreadable("its command line is not parsed in a known way")


def _calls(tree: ast.AST, name: str) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and last_name(node.func) == name]
