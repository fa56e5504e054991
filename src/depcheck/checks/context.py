"""What the checks of the whole target are given."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from depcheck.engines.launch import Launch
from depcheck.environment.model import Environment
from depcheck.graph.program import Program
from depcheck.graph.view import View
from depcheck.model import Finding, Unchecked
from depcheck.native.analysis import NativeCode, analyse
from depcheck.native.loader import ProcessStart
from depcheck.native.node import Devices
from depcheck.native.shipped import Shipped
from depcheck.objects.analysis import Objects
from depcheck.request import Request


@dataclass(frozen=True, eq=False)
class Context:
    environment: Environment
    request: Request
    program: Program
    launch: Launch | None = None
    unchecked: list[Unchecked] = field(default_factory=list)
    found: list[Finding] = field(default_factory=list)  # by the checks that ran before

    def in_use(self, distribution: str) -> bool:
        """With chosen roots, whether they lead into a distribution."""
        return self.program.starts.are_default or distribution in self._dist_names

    @property
    def is_code_only(self) -> bool:
        return self.request.focus is not None and self.request.focus.is_code_only

    @cached_property
    def view(self) -> View:
        return View(self.program)

    @cached_property
    def objects(self) -> Objects:
        return Objects(self.program, self.request.sieve)

    @cached_property
    def native(self) -> NativeCode:
        """The loads of native code, linked once for all the checks that read them."""
        if self.is_code_only:
            return NativeCode(Shipped(self.environment))
        variables = {**self.environment.variables, **(self.launch.variables if self.launch else {})}
        folders = (self.launch.folder if self.launch else None, self.environment.working_folder)
        start = ProcessStart(variables, tuple(filter(None, folders)))
        return analyse(self.environment, self.program, start, self.request.sieve)

    @cached_property
    def devices(self) -> Devices:
        return Devices(self.environment, self.program, self.native)

    @cached_property
    def _dist_names(self) -> frozenset[str]:
        return self.program.roots | {module.dist_name for module in self.program.reached.values()}
