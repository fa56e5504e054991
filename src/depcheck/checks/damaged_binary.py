"""`damaged-binary`: a file that a reached load finds, and that no loader can load."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.checks.native import finding_for, once_each, owner_of
from depcheck.grading.native import graded
from depcheck.graph.routes import Route
from depcheck.model import Finding
from depcheck.native.faults import DamagedBinary

RULE = "damaged-binary"


def check(context: Context) -> Iterator[Finding]:
    faults = context.native.faults
    return once_each(_finding(context, fault, route) for fault, route in faults if isinstance(fault, DamagedBinary))


def _finding(context: Context, fault: DamagedBinary, route: Route) -> Finding:
    finding = graded(finding_for(context, fault, route, RULE), route, fault.doubt)
    owner = owner_of(context.environment, fault.binary) if fault.binary else None
    file, refusal = posixpath.basename(finding.file or ""), fault.damage.refusal
    return replace(
        finding,
        message=f"{f'{file} of {owner}' if owner else finding.file} cannot be loaded: {fault.damage.problem}",
        provider=owner,
        raises=f"{fault.load.exception}: {file}: {refusal}" if refusal else "SIGBUS: Bus error",
        hints=(f"pip install --force-reinstall --no-deps {owner.name}=={owner.version}",) if owner else (),
    )
