"""Whether the config class behind an option takes its value: a number, or a JSON argument's keys and values."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from depcheck.engines.launch import Launch, Option, Refusal
from depcheck.engines.option_values import typed_value
from depcheck.engines.option_verdicts import OptionJudge
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.config_classes import Objection, objections
from depcheck.engines.reading.fields import fields_of
from depcheck.facts.summary import string_of


def field_refusals(judge: OptionJudge, launch: Launch) -> Iterator[Refusal]:
    engine = judge.engine
    for name, option in {each.flag: each for each in launch.options}.items():
        flag = engine.options.flags.get(name)
        if flag is None or flag.field is None or flag.form not in ("json", "number"):
            continue
        owner, field_name = flag.field
        value = launch.json(name) if flag.form == "json" else typed_value(flag, option)
        if not isinstance(value, dict if flag.form == "json" else int | float):
            continue
        for objection in objections(engine.constants, fields_of(engine.constants, owner)[field_name], value):
            use = _use_of(launch, option, objection.key)
            if use.key and objection.accepted == ("a list",):
                continue  # `--flag.key+ a,b` makes one
            if isinstance(objection.value, str) and engine.registry_of(".".join([name, *objection.key])):
                continue
            with suppress(Unreadable):  # then a plugin may accept it
                if _stands(judge, objection, field_name):
                    refusal = _refusal(judge, use, objection)
                    is_built = objection.key or owner.name in engine.rules.options.always_built
                    yield (
                        refusal if is_built else replace(refusal, doubt=f"{owner.name} is built only for some launches")
                    )


def _stands(judge: OptionJudge, objection: Objection, field_name: str) -> bool:
    """Whether the engine hands the value to the class as it was given."""
    engine = judge.engine
    if not objection.key:
        return not engine.rewritten_options.get(field_name)
    name = objection.value if isinstance(objection.value, str) else objection.key[-1]
    engine.require_unmentioned(name, (*engine.plugins, *judge.extensions))
    modules = engine.code.nominated(engine.rules.options.rewritten_in[:1], objection.key[-1])
    is_named = any(
        string_of(node) == objection.key[-1] for each in modules for node in ast.walk(engine.code.tree(each))
    )
    return not (is_named and objection.kind.endswith("key"))


def _use_of(launch: Launch, last: Option, key: tuple[str, ...]) -> Option:
    """The option that sets this key."""
    uses = [each for each in launch.options if each.flag == last.flag and each.key == key[: len(each.key)]]
    return uses[-1] if uses else last


def _refusal(judge: OptionJudge, option: Option, objection: Objection) -> Refusal:
    subject = judge.quoter.flag(".".join([option.flag, *objection.key]))
    refusal = replace(judge.refuse("unknown-key", option), subject=subject, accepted=objection.accepted)
    given = objection.value
    shown = (
        str(given) if isinstance(given, int | float) else judge.quoter.choice(subject, str(given), objection.accepted)
    )
    match objection.kind:
        case "unknown-key":
            return refusal
        case "ignored-key":
            return replace(refusal, doubt="this release ignores a key that it does not know")
        case "stop":
            message = objection.stop.message if objection.stop else None
            return replace(refusal, cause="refused-value", value=shown, what=message)
        case "wrong-type" | "out-of-range":
            return replace(
                refusal, cause="out-of-range", value=shown, what=" and ".join(objection.accepted), accepted=()
            )
        case cause:
            return replace(refusal, cause=cause, value=shown)
