"""Every check, in the order in which they run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from depcheck.checks import (
    abstract_method,
    broken_entry_point,
    broken_reference,
    broken_script,
    call_mismatch,
    class_definition,
    clobbered_file,
    damaged_binary,
    duplicate_distribution,
    generated_code,
    gpu_count,
    hook_mismatch,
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
    missing_operator,
    native_abi,
    node,
    object_attribute,
    object_call,
    override_mismatch,
    patch_mismatch,
    refused_call,
    result_shape,
    star_import,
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
from depcheck.objects.analysis import Objects

# Of one module's code. Their findings serve later scans, so they learn of the target through the view alone.
MODULE_CHECKS: tuple[Callable[[View, Module], Iterable[Evidence | OptionalImport | None]], ...] = (
    version_guard.check,
    missing_module.check,
    missing_name.check,
    missing_attribute.check,
    call_mismatch.check,
    syntax_error.check,
)
# The same, for the code in which a module deals with another distribution's objects.
OBJECT_CHECKS: tuple[Callable[[Objects, Module], Iterable[Evidence]], ...] = (
    abstract_method.check,
    broken_reference.check,
    class_definition.check,
    generated_code.check,
    hook_mismatch.check,
    missing_operator.check,
    object_attribute.check,
    object_call.check,
    override_mismatch.check,
    patch_mismatch.check,
    refused_call.check,
    result_shape.check,
    star_import.check,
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
