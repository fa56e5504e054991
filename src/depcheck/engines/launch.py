"""A launch command, parsed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from depcheck.model import Unchecked


@dataclass(frozen=True, kw_only=True)
class Option:
    """One use of a flag."""

    flag: str  # canonical, such as "--tensor-parallel-size" for "-tp"; as written, with dashes, when not known
    written: str
    values: tuple[str | None, ...] = ()  # None stands for a word that could not be worked out
    key: tuple[str, ...] = ()  # ("a", "b") of `--flag.a.b=value`, which sets one key of a JSON argument
    known: bool | None = None  # whether the engine has the flag; None when that could not be established
    file: str | None = None  # the script or --config file that it stands in
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model that the command loads, as its config.json describes it."""

    name: str  # as the command names it
    folder: str  # where config.json was found
    in_target: bool  # whether `folder` is in the target's tree, or else on this machine
    is_draft: bool = False
    architectures: tuple[str, ...] = ()
    model_type: str | None = None
    auto_map: Mapping[str, str] = field(default_factory=dict)
    quantization: str | None = None


@dataclass(frozen=True, kw_only=True)
class Launch:
    command: str  # for display
    engine: str | None = None  # the distribution, such as "vllm"; None when the command starts no engine
    entries: tuple[str, ...] = ()  # the modules that the command imports to start
    script: str | None = None  # the Python file that it runs, in the target's tree
    options: tuple[Option, ...] = ()  # those of --config files first, as the engines order them
    variables: Mapping[str, str] = field(default_factory=dict)  # an image's ENV, then exports and prefixes
    models: tuple[Model, ...] = ()  # those that are at hand
    complete: bool = True  # False when words that could not be worked out may hold more options
    unchecked: tuple[Unchecked, ...] = ()

    def has(self, flag: str) -> bool:
        return any(option.flag == flag for option in self.options)

    def value(self, flag: str) -> str | None:
        """The flag's last value. None when it is absent, has no value, or could not be worked out."""
        given = [option for option in self.options if option.flag == flag and not option.key]
        return given[-1].values[-1] if given and given[-1].values else None

    def json(self, flag: str, *key: str) -> object:
        """What a JSON argument holds under a path of keys, `--flag.a.b=value` included. None when nothing."""
        dotted = [option for option in self.options if option.flag == flag and option.key and option.values]
        held: object = _decode(self.value(flag))
        for option in dotted:
            held = _with(held, option.key, _decode(option.values[-1]))
        for name in key:
            held = held.get(name) if isinstance(held, dict) else None
        return held


def _decode(text: str | None) -> object:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError):
        return text


def _with(held: object, key: tuple[str, ...], value: object) -> object:
    if not key:
        return value
    table = held if isinstance(held, dict) else {}
    return {**table, key[0]: _with(table.get(key[0]), key[1:], value)}
