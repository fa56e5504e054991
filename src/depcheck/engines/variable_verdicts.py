"""Whether the engine reads each of its environment variables that a launch sets, and takes the value."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from depcheck.engines.display import Quoter, variable
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Refusal
from depcheck.engines.program import Program
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.facts.summary import last_name, string_of
from depcheck.model import Package
from depcheck.resolve.interpreter.dry_run import Stop, dry_run
from depcheck.resolve.values import ClassValue, FunctionValue, Value


def variable_refusals(quoter: Quoter, package: Package, program: Program) -> Iterator[Refusal]:
    engine, invocation = quoter.engine, program.invocation
    rule = engine.rules.variables
    own = {name: value for name, value in invocation.variables.items() if name not in invocation.unexported}
    variables = {**program.places.environment.variables, **own}
    names = [name for name in variables if rule and name.startswith(rule.prefix)]
    if rule is None or not names or not (table := _table(engine, rule.tables)):
        return
    known = {name: value for name, value in variables.items() if UNKNOWN not in value}
    for name in names:
        start = invocation.arguments[0]
        file, line = program.variable_lines.get(name, (start.file, start.line)) if name in own else (None, None)
        refusal = Refusal(cause="unknown-variable", engine=package, subject=variable(name), file=file, line=line)
        if name not in table:
            # An image sets some for its own build, and a script for itself.
            if name in own and name not in program.referenced and not _is_read(engine, name):
                doubt = "it does not stop the launch, and compiled code or another package may read it"
                yield replace(refusal, accepted=tuple(table), doubt=doubt)
        elif name in known and (stop := _stop(engine, table[name], known)):
            is_sure = engine.constants.first(rule.read_at_start) is not None
            yield replace(
                refusal,
                cause="refused-variable",
                value=quoter.choice(name.lower(), known[name], stop.accepted),
                accepted=stop.accepted,
                what=stop.message,
                doubt=None if is_sure else "this release reads a variable only when it needs it",
            )


def _stop(engine: InstalledEngine, reader: Value, variables: dict[str, str]) -> Stop | None:
    return (
        dry_run(engine.constants.linker.evaluator, reader, {}, variables).stop
        if isinstance(reader, FunctionValue)
        else None
    )


def _table(engine: InstalledEngine, places: tuple[str, ...]) -> dict[str, Value]:
    """By name, the function that reads each, where there is one."""
    table = engine.constants.first(places)
    if isinstance(table, ClassValue):
        return dict.fromkeys(filter(str.isupper, engine.constants.linker.sources.members(table)))
    return {name: value for name, value in table.items() if isinstance(name, str)} if isinstance(table, dict) else {}


def _is_read(engine: InstalledEngine, name: str) -> bool:
    """Whether the engine or a plugin spells it anywhere."""
    with suppress(Unreadable):
        nodes = engine.code.nodes((engine.rules.package, *engine.plugins), name)
        return any(name in (string_of(node), last_name(node)) for _, node in nodes)
    return True
