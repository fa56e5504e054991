"""A launch command, parsed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from depcheck.engines.shell.slips import Slip
from depcheck.model import Package, Unchecked

Line = tuple[str, int]  # of a file of the engine

Cause = Literal[
    "unknown-flag",
    "ambiguous-flag",
    "removed-flag",
    "not-in-file",
    "stray-word",
    "refused-early",
    "needs-flag",
    "not-a-choice",
    "needs-value",
    "takes-no-value",
    "not-a-number",
    "not-json",
    "unknown-architecture",
    "unknown-model-type",
    "module-gone",
    "needs-module",
    "failing-import",
    "unknown-key",
    "out-of-range",
    "refused-value",
    "unknown-variable",
    "refused-variable",
    "too-few-gpus",
    "idle-gpus",
]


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

    name: str  # as reports show it
    folder: str  # where config.json was found
    in_target: bool  # whether `folder` is in the target's tree, or else on this machine
    is_draft: bool = False
    architectures: tuple[str, ...] = ()
    inner_architectures: tuple[str, ...] = ()  # those of its text and vision parts
    model_type: str | None = None
    auto_map: Mapping[str, str] = field(default_factory=dict)
    quantization: str | None = None
    sizes: Mapping[str, int] = field(default_factory=dict)  # the whole numbers that describe its text part
    other_format: str | None = None  # why the engine may not go by config.json


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """Something in the command that the installed engine does not take."""

    cause: Cause
    engine: Package
    subject: str  # the flag, the word, the architecture or the module
    value: str | None = None  # the flag's value, or the model type
    what: str | None = None  # "tool parser", "draft model /models/x"
    accepted: tuple[str, ...] = ()  # what the engine takes in its place
    library: Package | None = None  # the distribution that lacks a model type
    remarks: tuple[str, ...] = ()
    doubt: str | None = None  # why the launch may get through all the same
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Roots:
    """What a command loads. The fields are those of `Selection`."""

    entries: tuple[str, ...] = ()
    later_entries: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    ruled_out: frozenset[str] = frozenset()
    idle_imports: frozenset[Line] = frozenset()

    def __or__(self, other: Roots) -> Roots:
        return Roots(
            entries=tuple(dict.fromkeys(self.entries + other.entries)),
            later_entries=tuple(dict.fromkeys(self.later_entries + other.later_entries)),
            sources=tuple(dict.fromkeys(self.sources + other.sources)),
            ruled_out=self.ruled_out | other.ruled_out,
            idle_imports=self.idle_imports | other.idle_imports,
        )


@dataclass(frozen=True, kw_only=True)
class Launch:
    command: str  # for display
    engine: str | None = None  # the distribution, such as "vllm"; None when the command starts no engine
    workload: str | None = None  # the service or the container of a deployment, for display
    options: tuple[Option, ...] = ()  # those of --config files first, as the engines order them
    variables: Mapping[str, str] = field(default_factory=dict)  # an image's ENV, then exports and prefixes
    folder: str | None = None  # the working folder
    model_name: str | None = None  # as the command has it, so not for display
    models: tuple[Model, ...] = ()  # those that are at hand
    complete: bool = True  # False when words that could not be worked out may hold more options
    others: tuple[Launch, ...] = ()  # further engine commands of the same script; the fields below cover them too
    roots: Roots = field(default=Roots(), repr=False)  # the cache goes by `repr`, and a set's order varies
    refusals: tuple[Refusal, ...] = ()
    slips: tuple[Slip, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()

    @property
    def commands(self) -> tuple[str, ...]:
        """Every command that was checked, for display."""
        named = (f"{each.workload}: {each.command}" if each.workload else each.command for each in (self, *self.others))
        return tuple(dict.fromkeys(named))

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

    def setting(self, flags: Iterable[str]) -> tuple[Option, str | None] | None:
        """The last use of the first of these that is set, and its text. "--flag.key" is a key of a JSON argument."""
        for spelled in flags:
            flag, *key = spelled.split(".")
            uses = [option for option in self.options if option.flag == flag]
            value = self.json(flag, *key) if key else self.value(flag)
            if uses and (isinstance(value, str) or None in uses[-1].values):
                return uses[-1], value if isinstance(value, str) else None
        return None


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
