"""One Python program that a launch starts, with its arguments and variables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from depcheck.engines.places import Places
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.engines.shell.script import Argument, Invocation
from depcheck.settings.engines import CommandRule, Engine, load_engines


@dataclass(frozen=True, kw_only=True)
class Program:
    """One run of Python."""

    kind: Literal["console-script", "module", "file"]
    name: str
    invocation: Invocation  # from the program's own word on
    arguments: tuple[Argument, ...]
    inherited: Mapping[str, str]
    places: Places
    is_guessed: bool = False  # its name may be a mere argument, as in `sudo systemctl restart vllm`
    referenced: frozenset[str] = frozenset()  # the variables that the scripts around it read themselves
    # Of a deployment's container: its name, and where the deployment has its variables and files.
    workload: str | None = None
    substituted: Mapping[str, str] = field(default_factory=dict)
    variable_lines: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    held_lines: Mapping[str, tuple[str, int]] = field(default_factory=dict)

    @property
    def variables(self) -> Mapping[str, str]:
        return {**self.inherited, **self.invocation.variables}

    @property
    def own_variables(self) -> dict[str, str]:
        """The image's and the script's, less what is unknown. A search path keeps the entries that are known."""
        known = {}
        for name, value in {**self.places.environment.variables, **self.invocation.variables}.items():
            entries = value.split(":") if name.endswith(("PATH", "_PRELOAD")) else [value]
            if kept := [entry for entry in entries if UNKNOWN not in entry]:
                known[name] = ":".join(kept)
        return known

    def engine_command(self) -> tuple[Engine, CommandRule] | None:
        first = self.arguments[0].text if self.arguments else None
        for engine in load_engines():
            for command in engine.commands:
                name = command.module if self.kind == "module" else command.script
                if self.name == name and command.subcommand in (None, first):
                    return engine, command
        return None
