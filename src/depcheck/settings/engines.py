"""Engine rules: where each engine keeps its registries, and in what shape. docs/engine-rules.md explains each key.

A place is "module:name", or "module:Class.name". Where a key lists several, a release has any of them.
"""

from __future__ import annotations

from functools import cache
from typing import Literal

import msgspec

from depcheck.errors import CannotCheck
from depcheck.settings.locations import shipped_rules
from depcheck.settings.toml import tomllib


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab", kw_only=True):
    pass


class CommandRule(_Table, frozen=True, kw_only=True):
    """One way to start the server."""

    module: str
    script: str | None = None
    subcommand: str | None = None
    loads: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    own_options: tuple[str, ...] = ()
    other_server: str | None = None


class HandOff(_Table, frozen=True, kw_only=True):
    """A flag that passes the whole command to another program."""

    flag: str
    unless: tuple[str, ...] = ()


class OptionsRule(_Table, frozen=True, kw_only=True):
    builder: str
    underscores: bool = False
    dotted_keys: bool = False
    attached: tuple[str, ...] = ()
    config_flag: str | None = None
    config_readers: tuple[str, ...] = ()
    early_checks: tuple[str, ...] = ()
    field_tables: tuple[str, ...] = ()
    annotated_fields: tuple[str, ...] = ()
    field_classes: tuple[str, ...] = ()
    inverse_prefixes: tuple[str, ...] = ()
    refusal_keyword: str | None = None
    plain_converters: tuple[str, ...] = ()
    plugin_calls: tuple[str, ...] = ()
    choice_calls: tuple[str, ...] = ()
    rewritten_in: tuple[str, ...] = ()
    always_built: tuple[str, ...] = ()
    hand_offs: tuple[HandOff, ...] = ()


class RegistryRule(_Table, frozen=True, kw_only=True):
    """Names that a flag chooses among, and the modules that they stand for."""

    name: str
    flags: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    exported_as: str | None = None
    package_variable: str | None = None
    modules: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    any_case: bool = False
    quantizes: bool = False
    checked_with: str | None = None
    plugin_file_flag: str | None = None
    loads: Literal["startup", "first-use", "when-reached"] = "when-reached"
    unset: Literal["any"] | tuple[str, ...] = "any"
    exclusive: bool = True
    base: tuple[str, ...] = ()


class LibraryRule(_Table, frozen=True, kw_only=True):
    """The library that reads config.json, and whose classes the engine falls back to."""

    package: str
    model_types: str
    classes: str
    suitable_mark: str = ""


class ModelsRule(_Table, frozen=True, kw_only=True):
    registry: RegistryRule
    library: LibraryRule
    flag: str
    config_flag: str | None = None
    revision_flag: str | None = None
    download_flag: str | None = None
    overrides_flag: str | None = None
    trust_flag: str
    implementation_flag: str | None = None
    format_flags: tuple[str, ...] = ()
    tokenizer_flags: tuple[str, ...] = ()
    other_formats: tuple[str, ...] = ()
    draft_flags: tuple[str, ...] = ()
    method_flags: tuple[str, ...] = ()
    draft_prefixes: dict[str, str] = {}
    suffixes: tuple[str, ...] = ()
    renamed_in: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    moved_to_plugins: tuple[str, ...] = ()
    fallback: str
    remote_classes: str
    remote_needs_trust: bool = True


class ParallelRule(_Table, frozen=True, kw_only=True):
    """The flags that decide how many GPUs one node needs."""

    sizes: tuple[str, ...]
    replicas: str | None = None
    replicas_unless: tuple[str, ...] = ()
    nodes: str | None = None
    cluster_flags: tuple[str, ...] = ()
    local_backend: str = ""
    cluster_package: str | None = None


class VariablesRule(_Table, frozen=True, kw_only=True):
    prefix: str
    tables: tuple[str, ...]
    read_at_start: tuple[str, ...] = ()


class CheckRule(_Table, frozen=True, kw_only=True):
    """A function that the engine runs as it starts, always or when a flag has one of some values."""

    places: tuple[str, ...]
    flag: str | None = None
    values: tuple[str, ...] = ()
    given: dict[str, str] = {}
    needs: tuple[str, ...] = ()
    serves: str | None = None


class Engine(_Table, frozen=True, kw_only=True):
    schema: Literal[1]
    distribution: str
    package: str
    plugin_groups: tuple[str, ...] = ()
    startup_groups: tuple[str, ...] = ()
    platform_group: str | None = None
    plugins_variable: str | None = None
    built_in_platform: tuple[str, ...] = ()
    unrelated: tuple[str, ...] = ()
    platforms: dict[str, tuple[str, ...]] = {}
    commands: tuple[CommandRule, ...]
    options: OptionsRule
    models: ModelsRule
    registries: tuple[RegistryRule, ...] = ()
    parallel: ParallelRule | None = None
    variables: VariablesRule | None = None
    checks: tuple[CheckRule, ...] = ()


@cache
def load_engines() -> tuple[Engine, ...]:
    engines = []
    for path in sorted((shipped_rules() / "engines").glob("*.toml")):
        try:
            engines.append(msgspec.convert(tomllib.loads(path.read_text("utf-8")), Engine))
        except (OSError, ValueError, msgspec.ValidationError) as problem:
            raise CannotCheck(f"{path}: {problem}") from problem
    return tuple(engines)
