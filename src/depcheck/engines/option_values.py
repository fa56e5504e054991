"""The values that the engine's parser makes of a command."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from depcheck.engines.launch import Launch, Option
from depcheck.engines.reading.flag import Flag
from depcheck.resolve.values import OPAQUE, Value


def typed_value(flag: Flag, option: Option) -> Value:
    if flag.takes == "none":
        return OPAQUE if flag.switches_to is None else flag.switches_to
    text = option.values[-1] if flag.takes == "one" and option.values and not option.key else None
    with suppress(ValueError):
        if flag.stores and text not in (None, "", "None"):  # a converter may turn those words into None
            return flag.stores(text)
    return OPAQUE


def given_options(flags: Mapping[str, Flag], launch: Launch) -> dict[str, Option]:
    """By the name that the parser stores it under, the last use of each."""
    return {flags[option.flag].dest: option for option in launch.options if option.flag in flags}


def namespace(flags: Mapping[str, Flag], launch: Launch) -> dict[str, Value]:
    """Empty when some word may set anything."""
    declared = [flags.get(option.flag) for option in launch.options]
    if not launch.complete or not all(flag and flag.dest for flag in declared):
        return {}
    values: dict[str, Value] = {}
    for flag in flags.values():
        if flag.dest and flag.default is not OPAQUE:
            values[flag.dest] = flag.default if values.get(flag.dest, flag.default) == flag.default else OPAQUE
    return values | {
        name: typed_value(flags[option.flag], option) for name, option in given_options(flags, launch).items()
    }
