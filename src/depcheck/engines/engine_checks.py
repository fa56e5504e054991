"""The checks that an engine makes after parsing, and the code that an option selects, run on paper."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from depcheck.engines.idle_imports import after_return, imports_in
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Line, Option, Refusal
from depcheck.engines.option_values import given_options, namespace
from depcheck.engines.option_verdicts import OptionJudge
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.fields import fields_of
from depcheck.resolve.interpreter.dry_run import MISSING_NAME, Known, Result, Stop, dry_run
from depcheck.resolve.values import FunctionValue, Instance, Record, Value
from depcheck.settings.engines import CheckRule


def check_refusals(judge: OptionJudge, launch: Launch) -> Iterator[Refusal]:
    engine = judge.engine
    values, options = namespace(engine.options.flags, launch), given_options(engine.options.flags, launch)
    for rule in engine.rules.checks:
        selected = _selected(judge, rule, launch)
        if rule.flag and selected is None:
            continue
        if selected and rule.needs:
            yield from _absent(engine, rule, selected)
            continue
        (_, stop, _), read = _run(engine, rule, launch, values)
        if stop and read:  # only then is it worth finding out what the engine rewrites
            (_, stop, _), read = _run(engine, rule, launch, _settled(engine, values))
        blamed = next((options[name] for name in reversed(read) if name in options), None)
        refusal = selected or (blamed and judge.refuse("refused-value", blamed, value=(blamed.values or (None,))[-1]))
        if stop and refusal:
            yield _with_stop(refusal, stop)


def idle_in_checks(engine: InstalledEngine, launch: Launch) -> frozenset[Line]:
    """The imports in a function that serves one option, when it returns before them."""
    idle: frozenset[Line] = frozenset()
    for rule in engine.rules.checks:
        if rule.serves and isinstance(function := engine.constants.first(rule.places), FunctionValue):
            result, _ = _run(engine, rule, launch, _settled(engine, namespace(engine.options.flags, launch)))
            idle |= after_return(imports_in(engine, function), result.returned_at)
    return idle


def _settled(engine: InstalledEngine, values: Mapping[str, Value]) -> dict[str, Value]:
    """Those that are still the same when the engine checks them."""
    rewritten = engine.rewritten_options
    return {
        name: value for name, value in values.items() if name not in rewritten or not (rewritten[name] or value is None)
    }


def _selected(judge: OptionJudge, rule: CheckRule, launch: Launch) -> Refusal | None:
    """A refusal to fill in, if the launch selects what the rule is about."""
    if rule.flag is None:
        return None
    option, value = launch.setting([rule.flag]) or (None, None)
    if option and value and (value in rule.values or not rule.values):
        return replace(
            judge.refuse("refused-value", option),
            subject=rule.flag,
            value=judge.quoter.choice(rule.flag, value, rule.values),
        )
    registry = judge.engine.registry_of(rule.flag)
    for model in launch.models if option is None and registry and registry.quantizes else ():
        if model.quantization in rule.values:
            place = Option(flag=rule.flag, written=rule.flag, file=f"{model.folder}/config.json")
            return replace(judge.refuse("refused-value", place), value=model.quantization)
    return None


def _absent(engine: InstalledEngine, rule: CheckRule, selected: Refusal) -> Iterator[Refusal]:
    """For a module whose name the engine computes. Its source must still name it."""
    if any(map(engine.code.exists, rule.needs)):
        return
    with suppress(Unreadable):
        for _, node in engine.code.nodes(rule.places, rule.needs[0]):
            named = node.value if isinstance(node, ast.Constant) else getattr(node, "module", None)
            if isinstance(named, str) and named.partition(".")[0] == rule.needs[0]:
                yield replace(selected, cause="needs-module", what=rule.needs[0])
                return


def _run(
    engine: InstalledEngine, rule: CheckRule, launch: Launch, values: Mapping[str, Value]
) -> tuple[Result, list[str]]:
    """What the function does, and the options that it read on its way there."""
    function = engine.constants.first(rule.places)
    if not isinstance(function, FunctionValue):
        return Result(), []
    read: list[str] = []
    given: dict[str, Value] = {"self": Instance(function.owner)} if function.owner else {}
    model = next((each for each in launch.models if not each.is_draft and not each.other_format), None)
    for path, source in rule.given.items():
        kind, _, name = source.partition(":")
        if kind == "options" and path == "self" and function.owner:
            own = fields_of(engine.constants, function.owner)
            given[path] = Instance(function.owner, Known({key: values[key] for key in own if key in values}, read))
        elif kind == "options":
            _put(given, path, Record(Known(values, read)))
        elif kind == "option" and name in values:
            read.append(name)
            _put(given, path, values[name])
        elif kind == "model" and model and name in model.sizes:
            _put(given, path, model.sizes[name])
        elif kind == "text":
            _put(given, path, name)
    return dry_run(engine.constants.linker.evaluator, function, given), read


def _put(attributes: dict[str, Value], path: str, value: Value) -> None:
    name, _, rest = path.partition(".")
    if rest and isinstance(inner := attributes.setdefault(name, Record({})), Record | Instance):
        _put(inner.attributes, rest, value)
    else:
        attributes[name] = value


def _with_stop(refusal: Refusal, stop: Stop) -> Refusal:
    where = f"{stop.file}:{stop.line} raises {stop.exception}"
    if stop.exception == MISSING_NAME:  # the scan has its own finding at that line
        return replace(refusal, cause="failing-import", file=stop.file, line=stop.line)
    if stop.absent:
        return replace(refusal, cause="needs-module", what=stop.absent, remarks=(where,))
    return replace(refusal, what=stop.message or stop.exception, remarks=(where,))
