"""Every check, in the order in which they run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from depcheck.checks import (
    broken_entry_point,
    broken_script,
    call_mismatch,
    clobbered_file,
    damaged_binary,
    duplicate_distribution,
    gpu_count,
    invalid_option_value,
    known_issue,
    lost_module,
    missing_attribute,
    missing_compiler,
    missing_file,
    missing_library,
    missing_module,
    missing_name,
    missing_native_symbol,
    native_abi,
    node,
    syntax_error,
    unknown_architecture,
    unknown_option,
    unknown_variable,
    unmet_requirement,
    version_guard,
)
from depcheck.checks.context import Context
from depcheck.grading.evidence import Evidence, OptionalImport
from depcheck.graph.view import View
from depcheck.model import Finding
from depcheck.modules.module import Module

# Of one module's code. Their findings serve later scans, so they learn of the target through the view alone.
MODULE_CHECKS: tuple[Callable[[View, Module], Iterable[Evidence | OptionalImport | None]], ...] = (
    version_guard.check,
    missing_module.check,
    missing_name.check,
    missing_attribute.check,
    call_mismatch.check,
    syntax_error.check,
)
# Of the whole target. Each sees the findings of those before it.
CHECKS: tuple[Callable[[Context], Iterable[Finding]], ...] = (
    missing_library.check,
    missing_native_symbol.check,
    native_abi.check,
    damaged_binary.check,
    node.check,
    missing_compiler.check,
    lost_module.check,
    broken_script.check,
    clobbered_file.check,
    missing_file.check,
    duplicate_distribution.check,
    broken_entry_point.check,
    known_issue.check,
    unknown_option.check,
    invalid_option_value.check,
    unknown_architecture.check,
    gpu_count.check,
    unknown_variable.check,
    unmet_requirement.check,
)
