"""`missing-compiler`: an engine will compile kernels as it runs, and the target lacks a tool for that."""

from __future__ import annotations

import os
from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.grading.node import MISSING_COMPILER
from depcheck.model import Finding
from depcheck.native.toolchain import TOOL_VARIABLES, is_absent, places
from depcheck.settings.node import node_rules

RULE = "missing-compiler"
_NAMES = {"cc": "a C compiler", "Python.h": "Python.h", "nvcc": "nvcc"}


def check(context: Context) -> Iterator[Finding]:
    environment, launch, program = context.environment, context.launch, context.program
    if not launch or not launch.engine or not environment.has_system_libraries:
        return
    # A local target starts from a shell like ours.
    shell = () if environment.kind in ("image", "rootfs") else os.environ.keys() & TOOL_VARIABLES
    variables = {**{name: os.environ[name] for name in shell}, **environment.variables, **launch.variables}
    severity, reason = MISSING_COMPILER
    for compiler in node_rules().compilers:
        module = program.reached.get(compiler.module)
        if not module or not module.owner or (compiler.unless and environment.distribution(compiler.unless)):
            continue
        for tool in compiler.needs:
            paths = places(environment, variables, tool)
            if not is_absent(environment, paths) or (tool == "nvcc" and context.devices.vendor):
                continue
            if route := program.route(module.name, "RuntimeError"):
                is_one_place = len(set(paths)) == 1
                yield Finding(
                    rule=RULE,
                    severity=severity,
                    reason=reason,
                    message=f"{module.owner.package} compiles kernels at run time, and does not find {_NAMES[tool]}",
                    when="first-use",
                    importer=module.owner.package,
                    module=module.name,
                    symbol=tool,
                    file=module.file,
                    chain=route.chain,
                    hints=(f"it looks for {paths[0]}",) if is_one_place else (),
                )
